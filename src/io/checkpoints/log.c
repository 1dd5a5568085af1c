#include "io/checkpoints/log.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/host/json_text.h"
#include "io/os/file.h"

static const char *const loss_keys[WF_CURVES] = {"loss", "val_loss"};

/* Takes in a line, unless it is `past` the step. One that is not ours is kept, and not drawn. */
static weft_status recall_line(wf_run_log *log, const char *line, size_t size, int64_t last_step,
                               bool *past) {
    json_t *entry;
    if (wf_json_load_text(line, size, &entry) == WEFT_ERROR_MEMORY)
        return WEFT_ERROR_MEMORY;
    double step = json_number_value(json_object_get(entry, "step"));
    *past = step > (double)last_step;
    for (int curve = 0; curve < WF_CURVES && step >= 1 && !*past; curve++) {
        const json_t *loss = json_object_get(entry, loss_keys[curve]);
        if (json_is_number(loss) && fabs(json_number_value(loss)) <= FLT_MAX)
            wf_losses_add(&log->losses, (wf_curve)curve, (int64_t)step, json_number_value(loss));
    }
    json_decref(entry);
    return WEFT_OK;
}

static weft_status recall(wf_run_log *log, int64_t last_step) {
    weft_bytes bytes;
    WF_TRY(wf_file_map(log->file.path, &bytes));
    weft_status status = WEFT_OK;
    size_t kept = 0;
    for (bool past = false; !past && status == WEFT_OK;) {
        const char *line = (const char *)bytes.data + kept;
        const char *end = memchr(line, '\n', bytes.size - kept);
        if (!end)
            break;
        size_t size = (size_t)(end + 1 - line);
        status = recall_line(log, line, size, last_step, &past);
        kept += past ? 0 : size;
    }
    bytes.release(&bytes);
    return status == WEFT_OK ? wf_journal_keep(&log->file, kept) : status;
}

weft_status wf_run_log_open(wf_run_log *log, const char *path, int64_t step) {
    WF_TRY(wf_journal_open(&log->file, path));
    return recall(log, step);
}

void wf_run_log_close(wf_run_log *log) {
    wf_journal_close(&log->file);
    *log = (wf_run_log){0};
}

static void add_number(wf_text *line, const char *key, double value) {
    wf_text_printf(line, ", \"%s\": ", key);
    wf_text_json_number(line, value);
}

weft_status wf_run_log_append(wf_run_log *log, const wf_log_line *entry) {
    const weft_train_report *report = entry->report;
    wf_text line = {0};
    wf_text_printf(&line, "{\"step\": %" PRId64, report->step);
    add_number(&line, loss_keys[WF_TRAINING_CURVE], report->loss);
    add_number(&line, "perplexity", exp(report->loss));
    if (entry->training)
        add_number(&line, "accuracy", entry->training->accuracy);
    if (entry->validation) {
        add_number(&line, loss_keys[WF_VALIDATION_CURVE], entry->validation->loss);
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
    weft_status status =
        line.failed ? wf_fail_memory() : wf_journal_append(&log->file, line.data, line.length);
    wf_text_free(&line);
    WF_TRY(status);
    wf_losses_add(&log->losses, WF_TRAINING_CURVE, report->step, report->loss);
    if (entry->validation)
        wf_losses_add(&log->losses, WF_VALIDATION_CURVE, report->step, entry->validation->loss);
    return WEFT_OK;
}

weft_status wf_run_log_sync(wf_run_log *log) {
    return wf_journal_flush(&log->file);
}
