#include "io/checkpoints/log.h"

#include <float.h>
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

weft_status wf_run_log_append(wf_run_log *log, const char *line) {
    bool past;
    WF_TRY(wf_journal_append(&log->file, line, strlen(line)));
    return recall_line(log, line, strlen(line), INT64_MAX, &past);
}

weft_status wf_run_log_sync(wf_run_log *log) {
    return wf_journal_flush(&log->file);
}
