/* What the ways of doing flash attention's arithmetic share. */
#include <math.h>

#include "kernels/attention/flash.h"
#include "kernels/elementwise.h"

void wf_size_flash(wf_kernel *kernel, const wf_flash *flash) {
    wf_size_u32(kernel, "own", flash->own);
    wf_size_u32(kernel, "others", flash->others);
    wf_size_f32(kernel, "scale", flash->scale);
}

void wf_define_flash_extremes(wf_kernel *kernel) {
    wf_define(kernel, "LOWEST", "-0x1.fffffep127f");
    wf_define(kernel, "HIDDEN", "-%s", wf_size_f32(kernel, "infinity", INFINITY));
}

/* Under a causal mask the blocks differ in length, and the longest start first. */
void wf_begin_flash(wf_kernel *kernel, const wf_flash *flash, int rows, int shares, int threads) {
    int64_t blocks = wf_ceil_div(flash->own, rows);
    wf_begin_main(kernel, flash->batches * blocks * shares, threads);
    wf_define(kernel, "rows", "%d", rows);
    wf_line(kernel, "let batch = group / %d %% %s;", shares,
            wf_size_u32(kernel, "batches", flash->batches));
    wf_line(kernel, "let first = %s / %d / sizes.batches * %d;",
            flash->owns_keys ? "group" : "(sizes.groups - 1 - group)", shares, rows);
    if (flash->is_paged) {
        wf_emit(kernel, "let begin = first_seen(first);\n"
                        "let end = select(0, min(position_of(first + $rows), text_length()),\n"
                        "    position_of(first) < text_length());\n");
        return;
    }
    bool causal = flash->is_causal;
    wf_line(kernel, "let begin = %s;",
            causal && flash->owns_keys ? "max(first + sizes.queries, sizes.keys) - sizes.keys"
                                       : "0u");
    if (causal && !flash->owns_keys)
        wf_emit(kernel, "let last = min(first + $rows, sizes.queries) + sizes.keys;\n"
                        "let end = max(last, sizes.queries) - sizes.queries;\n");
    else
        wf_line(kernel, "let end = sizes.others;");
}

void wf_emit_halves(wf_kernel *kernel, const wf_node *tensor, const char *name,
                    const wf_position *place) {
    const char *parameters = "", *front = "";
    for (int i = 0; i < place->shape.rank - 1; i++) {
        parameters = wf_string(kernel, "%s%s: u32, ", parameters, place->coordinates[i]);
        front = wf_string(kernel, "%s%s, ", front, place->coordinates[i]);
    }
    wf_operand operand = wf_node_operand(kernel, tensor);
    const char *halves = wf_read_halves(kernel, &operand, place);
    if (!halves) {
        wf_declare_halves(kernel);
        halves =
            wf_string(kernel, "halves(%s(%scolumn), %s(%scolumn + 4))", name, front, name, front);
    }
    wf_line(kernel, "fn %s_halves(%scolumn: u32) -> vec4u { return %s; }\n", name, parameters,
            halves);
}

const char *wf_capped(wf_kernel *kernel, int width, const char *scores, const char *cap) {
    const char *ratio = wf_string(kernel, "(%s / %s)", scores, cap);
    return wf_string(kernel, "%s * %s", cap,
                     wf_elementwise(kernel, WF_TANH, WEFT_F32, width, &ratio, 1));
}
