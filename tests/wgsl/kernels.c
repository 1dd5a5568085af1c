#include "kernels.h"

#include <string.h>

#include "base/size.h"
#include "io/os/file.h"

const char *const all_kernels[] = {"portable/operators",
                                   "portable/builtins",
                                   "portable/control_flow",
                                   "portable/declarations",
                                   "portable/workgroups",
                                   "portable/bounds",
                                   "portable/subgroups",
                                   "portable/f16",
                                   "vulkan_only/language",
                                   "vulkan_only/f64",
                                   "vulkan_only/matrices",
                                   "extensions",
                                   NULL};

static weft_status read_file(const char *name, wf_text *text) {
    wf_text path = {0};
    wf_text_printf(&path, "%s/%s.wgsl", WGSL_TESTS, name);
    const weft_status status = wf_file_read(wf_text_string(&path), WF_MIB, text);
    wf_text_free(&path);
    return status;
}

weft_status read_kernel(const char *name, bool folded, unsigned matrix_side, test_kernel *kernel) {
    static const char check[] = "check(";
    *kernel = (test_kernel){0};
    wf_text file = {0}, *source = &kernel->source;
    WF_TRY(read_file(name, &file));
    int line = 1;
    for (const char *next = wf_text_string(&file); *next && line < KERNEL_LINES;) {
        if (strncmp(next, check, strlen(check)) == 0) {
            wf_text_printf(source, "check_at(%d, ", line);
            kernel->checks[line] = true;
            next += strlen(check);
        } else {
            line += *next == '\n';
            wf_text_append(source, next++, 1);
        }
    }
    wf_text_free(&file);
    if (line == KERNEL_LINES)
        return wf_fail(WEFT_ERROR_LIMIT, "%s has too many lines", name);
    wf_text_printf(source, "const SIDE = %uu;\n%s", matrix_side,
                   folded ? "alias I = i32;\nalias U = u32;\nalias F = f32;\n"
                          : "fn I(x: i32) -> i32 { return hidden_i(x); }\n"
                            "fn U(x: u32) -> u32 { return hidden_u(x); }\n"
                            "fn F(x: f32) -> f32 { return hidden_f(x); }\n");
    return read_file("prelude", source);
}
