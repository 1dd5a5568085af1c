#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/run_log.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/file.h"

static bool is_past(const char *line, size_t size, int64_t step) {
    json_t *entry = json_loadb(line, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    bool past = json_number_value(json_object_get(entry, "step")) > (double)step;
    json_decref(entry);
    return past;
}

static weft_status drop_lines_past(const char *path, int64_t step) {
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    const char *text = bytes.data;
    size_t kept = 0;
    while (kept < bytes.size) {
        const char *line = text + kept;
        const char *end = memchr(line, '\n', bytes.size - kept);
        if (!end || is_past(line, (size_t)(end - line), step))
            break;
        kept = (size_t)(end + 1 - text);
    }
    bytes.release(&bytes);
    if (kept < bytes.size && truncate(path, (off_t)kept) != 0)
        return wf_fail_errno("write", path);
    return WEFT_OK;
}

weft_status wf_run_log_open(wf_run_log *log, const char *path, int64_t step) {
    if (wf_path_exists(path))
        WF_TRY(drop_lines_past(path, step));
    *log = (wf_run_log){path, fopen(path, "ab")};
    return log->stream ? WEFT_OK : wf_fail_errno("write", path);
}

void wf_run_log_close(wf_run_log *log) {
    if (log->stream)
        fclose(log->stream);
}

static void add_number(wf_text *line, const char *key, double value) {
    wf_text_printf(line, ", \"%s\": ", key);
    wf_text_json_number(line, value);
}

weft_status wf_run_log_append(wf_run_log *log, const wf_log_line *entry) {
    const weft_train_report *report = entry->report;
    wf_text line = {0};
    wf_text_printf(&line, "{\"step\": %" PRId64, report->step);
    add_number(&line, "loss", report->loss);
    add_number(&line, "perplexity", exp(report->loss));
    if (entry->training)
        add_number(&line, "accuracy", entry->training->accuracy);
    if (entry->validation) {
        add_number(&line, "val_loss", entry->validation->loss);
        add_number(&line, "val_perplexity", entry->validation->perplexity);
        add_number(&line, "val_accuracy", entry->validation->accuracy);
    }
    add_number(&line, "gradient_norm", report->gradient_norm);
    add_number(&line, "learning_rate", report->learning_rate);
    add_number(&line, "tokens_per_second", entry->tokens_per_second);
    if (entry->sample) {
        wf_text_printf(&line, ", \"sample\": ");
        wf_text_json_string(&line, wf_text_string(entry->sample), entry->sample->length);
    }
    wf_text_printf(&line, "}\n");
    weft_status status = line.failed ? wf_fail_memory() : WEFT_OK;
    if (status == WEFT_OK && (fputs(line.data, log->stream) < 0 || fflush(log->stream) != 0))
        status = wf_fail_errno("write", log->path);
    wf_text_free(&line);
    return status;
}

weft_status wf_run_log_sync(wf_run_log *log) {
    return fsync(fileno(log->stream)) == 0 ? WEFT_OK : wf_fail_errno("write", log->path);
}
