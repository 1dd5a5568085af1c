/* The lines of the module's text, and the instruction that each came from. */
#include "dxbc/write/writer.h"

void wf_dx_line(wf_dx_writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wf_text_vline(&w->code, format, arguments);
    va_end(arguments);
    w->line_count++;
    if (w->step) {
        const wf_dx_instruction *instruction = w->step->instruction;
        weft_dxbc_line line = {w->line_count, instruction->number, instruction->offset};
        (void)WF_PUSH(w->arena, &w->shader->lines, line);
    }
}

void wf_dx_start_part(wf_dx_writer *w) {
    const wf_text *code = &w->code;
    if (code->length < 2 || code->data[code->length - 2] == '\n')
        return;
    wf_text_append(&w->code, "\n", 1);
    w->line_count++;
}

bool wf_dx_is_full(const wf_dx_writer *w) {
    return w->arena->failed || w->code.failed || w->helpers.failed ||
           w->code.length + w->helpers.length > MOST_WGSL_SIZE;
}

const char *wf_dx_type_name(wf_dx_type type, int width) {
    static const char *const names[][LANE_COUNT] = {
        [TYPE_BOOL] = {"bool", "vec2<bool>", "vec3<bool>", "vec4<bool>"},
        [TYPE_F32] = {"f32", "vec2f", "vec3f", "vec4f"},
        [TYPE_I32] = {"i32", "vec2i", "vec3i", "vec4i"},
        [TYPE_U32] = {"u32", "vec2u", "vec3u", "vec4u"},
    };
    return names[type][width - 1];
}
