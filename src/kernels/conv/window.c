#include "kernels/conv/window.h"

#include "kernels/conv/window.wgsl.h"

#include <inttypes.h>

bool wf_has_depth(const wf_window *window) {
    return window->input[0] > 1 || window->kernel[0] > 1 || window->output[0] > 1 ||
           window->stride[0] > 1 || window->padding[0] != 0;
}

void wf_define_extents(wf_kernel *kernel, const wf_window *window, const char *name,
                       const int64_t *values) {
    const char *x = wf_size_u32(kernel, wf_string(kernel, "%s_x", name), values[2]);
    const char *y = wf_size_u32(kernel, wf_string(kernel, "%s_y", name), values[1]);
    if (wf_has_depth(window))
        wf_define(kernel, name, "vec3u(%s, %s, %s)", x, y,
                  wf_size_u32(kernel, wf_string(kernel, "%s_z", name), values[0]));
    else
        wf_define(kernel, name, "vec2u(%s, %s)", x, y);
}

void wf_declare_window(wf_kernel *kernel, const wf_window *window) {
    wf_define(kernel, "V", "vec%du", wf_has_depth(window) ? 3 : 2);
    wf_declare_once(kernel, wf_has_depth(window) ? deep_wgsl : flat_wgsl);
    wf_define_extents(kernel, window, "input", window->input);
    wf_define_extents(kernel, window, "kernel", window->kernel);
    wf_define_extents(kernel, window, "output", window->output);
    wf_define_extents(kernel, window, "stride", window->stride);
    wf_define_extents(kernel, window, "dilation", window->dilation);
    wf_define_extents(kernel, window, "padding", window->padding);
    wf_size_u32(kernel, "inputs", wf_volume(window->input));
    wf_size_u32(kernel, "taps", wf_volume(window->kernel));
    wf_size_u32(kernel, "outputs", wf_volume(window->output));
}

void wf_emit_image_read(wf_kernel *kernel, const char *name, const wf_node *x, wf_image_side side,
                        const char *outside) {
    wf_position position = {x->shape, {"image", "channel", "position"}, 1};
    wf_define(kernel, "read", "%s", wf_read_node(kernel, x, position));
    wf_define(kernel, "extent", "%s",
              wf_expand(kernel, side == WF_READS_INPUT ? "$input" : "$output"));
    wf_define(kernel, "name", "%s", name);
    wf_define(kernel, "T", "%s", wf_value_type(x->dtype, 1));
    wf_define(kernel, "outside", "%s", outside);
    wf_emit(kernel, "fn $name(image: u32, channel: u32, at: $V) -> $T {\n");
    if (side == WF_READS_SPREAD_OUTPUT)
        wf_emit(kernel, "let place = at / $stride;\n"
                        "let inside = all((place < $extent) & (place * $stride == at));\n");
    else
        wf_emit(kernel, "let place = at;\n"
                        "let inside = all(place < $extent);\n");
    /* A guarded load makes ResNet's step a tenth faster than one that is clamped and selected. */
    wf_emit(kernel, "let position = index_in($extent, place);\n"
                    "var value = $outside;\n"
                    "if inside { value = $read; }\n"
                    "return value;\n"
                    "}\n\n");
}

void wf_define_taps(wf_kernel *kernel, const wf_window *window) {
    const int64_t *taps = window->kernel;
    const char *depth = wf_has_depth(window) ? wf_string(kernel, ", %" PRId64, taps[0]) : "";
    wf_define(kernel, "taps", "%" PRId64, wf_volume(taps));
    wf_define(kernel, "kernel", "%s(%" PRId64 ", %" PRId64 "%s)", wf_expand(kernel, "$V"), taps[2],
              taps[1], depth);
}
