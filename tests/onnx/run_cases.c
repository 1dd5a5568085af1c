/* Runs cases that are laid out as ONNX's backend tests are: a folder with model.onnx, and with
 * input_N.pb and output_N.pb in each test_data_set_N. It needs neither Python nor ONNX.
 *
 * Usage: run_onnx_cases FOLDER...
 *
 * Each case gets a line: its name, "passed", "refused" or "FAILED", its ops and any message, with
 * tabs between. The tolerances are those of ONNX's own runner. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "graph/shape.h"
#include "io/os/file.h"
#include "onnx/file.h"
#include "support/support.h"
#include "weft/io.h"

#define RELATIVE 1e-3
#define RELATIVE_FOR_BF16 0x1p-6
#define ABSOLUTE 1e-7
#define WRONG WEFT_ERROR_SHAPE

typedef struct test_case {
    const char *folder;
    weft_onnx holder; /* of the tensors that are read */
    weft_onnx *onnx;
    weft_onnx_session *session;
} test_case;

static weft_status read_tensor(test_case *self, const char *data_set, const char *kind, int index,
                               weft_stored_tensor *tensor) {
    wf_arena *arena = &self->holder.arena;
    weft_bytes bytes;
    WF_TRY(wf_file_map(wf_format(arena, "%s/%s_%d.pb", data_set, kind, index), &bytes));
    const wf_wire message = {wf_arena_copy(arena, bytes.data, bytes.size), bytes.size};
    bytes.release(&bytes);
    wf_onnx_reader reader = {{arena, message.next}, &self->holder};
    const wf_onnx_tensor *read = message.next ? wf_onnx_read_tensor(&reader, message) : NULL;
    if (!read)
        return WEFT_ERROR_FORMAT;
    *tensor = read->stored;
    tensor->name = NULL;
    return WEFT_OK;
}

static weft_status compare(wf_arena *arena, const weft_stored_tensor *found,
                           const weft_stored_tensor *expected) {
    if (strcmp(found->dtype, expected->dtype) != 0 ||
        !wf_shape_equal(&found->shape, &expected->shape))
        return wf_fail(WRONG, "%s is %s %s, not %s %s", found->name, found->dtype,
                       wf_shape_text(&found->shape).text, expected->dtype,
                       wf_shape_text(&expected->shape).text);
    int64_t count = weft_shape_count(found->shape);
    double *ours = WF_NEW(arena, double, count), *theirs = WF_NEW(arena, double, count);
    WF_TRY(ours && theirs ? wf_onnx_to_doubles(found, ours) : wf_fail_memory());
    WF_TRY(wf_onnx_to_doubles(expected, theirs));
    double relative = strcmp(found->dtype, "BF16") == 0 ? RELATIVE_FOR_BF16 : RELATIVE;
    for (int64_t i = 0; i < count; i++) {
        bool is_close = isfinite(theirs[i])
                            ? fabs(ours[i] - theirs[i]) <= ABSOLUTE + relative * fabs(theirs[i])
                            : ours[i] == theirs[i] || (isnan(ours[i]) && isnan(theirs[i]));
        if (!is_close)
            return wf_fail(WRONG, "element %" PRId64 " of %s is %.9g, not %.9g", i, found->name,
                           ours[i], theirs[i]);
    }
    return WEFT_OK;
}

static weft_status run_data_set(test_case *self, const char *data_set) {
    const weft_onnx_info *info = weft_onnx_describe(self->onnx);
    weft_stored_tensor *inputs = WF_NEW(&self->holder.arena, weft_stored_tensor, info->input_count);
    for (int i = 0; i < info->input_count; i++)
        WF_TRY(inputs ? read_tensor(self, data_set, "input", i, &inputs[i]) : wf_fail_memory());
    const weft_stored_tensor *outputs;
    WF_TRY(weft_onnx_session_run(self->session, inputs, info->input_count, &outputs));
    for (int i = 0; i < info->output_count; i++) {
        weft_stored_tensor expected;
        WF_TRY(read_tensor(self, data_set, "output", i, &expected));
        WF_TRY(compare(&self->holder.arena, &outputs[i], &expected));
    }
    return WEFT_OK;
}

static weft_status run_case(test_case *self, weft_device *device) {
    wf_arena *arena = &self->holder.arena;
    WF_TRY(weft_onnx_load(wf_format(arena, "%s/model.onnx", self->folder), &self->onnx));
    WF_TRY(weft_onnx_session_create(self->onnx, device, NULL, &self->session));
    for (int set = 0;; set++) {
        const char *data_set = wf_format(arena, "%s/test_data_set_%d", self->folder, set);
        if (set > 0 && !wf_path_exists(data_set))
            return WEFT_OK;
        WF_TRY(run_data_set(self, data_set));
    }
}

enum {
    PASSED,
    REFUSED,
    FAILED,
    VERDICTS
};

static int report(const test_case *self, weft_status status) {
    static const char *const words[VERDICTS] = {"passed", "refused", "FAILED"};
    bool is_refused = status == WEFT_ERROR_UNSUPPORTED || status == WEFT_ERROR_LIMIT;
    int verdict = status == WEFT_OK ? PASSED : is_refused ? REFUSED : FAILED;
    const char *slash = strrchr(self->folder, '/');
    printf("%s\t%s\t", slash ? slash + 1 : self->folder, words[verdict]);
    const weft_onnx_info *info = weft_onnx_describe(self->onnx);
    for (int i = 0; info && i < info->op_count; i++)
        printf("%s%s", i > 0 ? " " : "", info->ops[i].name);
    printf("\t%s\n", status == WEFT_OK ? "" : weft_last_error());
    fflush(stdout);
    return verdict;
}

int main(int argc, char **argv) {
    weft_device *device = open_device((weft_device_options){0});
    int counts[VERDICTS] = {0};
    for (int i = 1; i < argc; i++) {
        test_case self = {argv[i]};
        counts[report(&self, run_case(&self, device))]++;
        weft_onnx_session_destroy(self.session);
        weft_onnx_close(self.onnx);
        wf_arena_free(&self.holder.arena);
    }
    fprintf(stderr, "%d passed, %d refused, %d failed, with %d pipelines on %s\n", counts[PASSED],
            counts[REFUSED], counts[FAILED], weft_device_get_usage(device).pipelines,
            weft_device_describe(device)->name);
    weft_device_close(device);
    return counts[FAILED] > 0 || counts[PASSED] == 0;
}
