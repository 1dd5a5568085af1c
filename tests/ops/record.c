#include "ops/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "support/support.h"

FILE *open_records(void) {
    const char *path = getenv("WEFT_TEST_RECORDS");
    FILE *records = path ? fopen(path, "w") : NULL;
    if (path && !records)
        fail_with("cannot write %s", path);
    return records;
}

static void write_list(wf_text *text, weft_shape list) {
    wf_text_printf(text, "[");
    for (int i = 0; i < list.rank; i++)
        wf_text_printf(text, "%s%" PRId64, i > 0 ? ", " : "", list.dims[i]);
    wf_text_printf(text, "]");
}

static void write_array(wf_text *text, const char *name, weft_dtype dtype, array values) {
    wf_text_printf(text, ", \"%s\": {\"dtype\": \"%s\", \"shape\": ", name, weft_dtype_name(dtype));
    write_list(text, values.shape);
    wf_text_printf(text, ", \"data\": [");
    for (int64_t i = 0; i < values.count; i++)
        wf_text_printf(text, "%s%.17g", i > 0 ? ", " : "", values.data[i]);
    wf_text_printf(text, "]}");
}

void record_case(FILE *records, const op_case *self, const array *inputs, weft_dtype dtype,
                 const case_outcome *outcome) {
    wf_text line = {0};
    wf_text_printf(&line, "{\"name\": ");
    wf_text_json_string(&line, self->name, strlen(self->name));
    wf_text_printf(&line, ", \"torch\": ");
    wf_text_json_string(&line, self->torch, strlen(self->torch));
    wf_text_printf(&line, ", \"flag\": %s, \"number\": ", self->flag ? "true" : "false");
    wf_text_json_number(&line, self->number);
    wf_text_printf(&line, ", \"list\": ");
    write_list(&line, self->list);
    write_array(&line, "result", dtype, outcome->result);
    write_array(&line, "weights", WEFT_F32, outcome->weights);
    for (int i = 0; i < MOST_CASE_INPUTS && inputs[i].data; i++) {
        const char gradient_name[] = {'d', 'x', (char)('0' + i), '\0'};
        write_array(&line, &gradient_name[1], self->inputs[i].dtype, inputs[i]);
        if (outcome->gradients[i].data)
            write_array(&line, gradient_name, WEFT_F32, outcome->gradients[i]);
    }
    fprintf(records, "%s}\n", wf_text_string(&line));
    assert_false(line.failed);
    wf_text_free(&line);
}
