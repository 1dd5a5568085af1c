/* The kernels of tests/wgsl, whole and a line at a time. */
#include <stdio.h>
#include <string.h>

#include "fuzz.h"
#include "wgsl/kernels.h"

static void write_seed(const wf_text *text) {
    static int count;
    char name[sizeof "2147483647.wgsl"];
    snprintf(name, sizeof name, "%d.wgsl", count++);
    write_file(name, text->data, text->length);
}

/* A mutation seldom leaves a long shader valid, so each check is also a short one. */
static void write_checks(const char *source) {
    for (const char *check = source; (check = strstr(check + 1, "    check_at("));) {
        wf_text text = {0};
        wf_text_printf(
            &text,
            "enable f16; alias I = i32; fn F(x: f32) -> f32 { return x; } alias U = u32;\n"
            "fn check_at(a: u32, b: bool) {}\n"
            "@compute @workgroup_size(1) fn main() {\n%.*s\n}",
            (int)strcspn(check, "\n"), check);
        write_seed(&text);
        wf_text_free(&text);
    }
}

void make_seeds(void) {
    for (const char *const *name = all_kernels; *name; name++) {
        test_kernel kernel;
        REQUIRE(read_kernel(*name, true, 8, &kernel) == WEFT_OK);
        write_seed(&kernel.source);
        write_checks(wf_text_string(&kernel.source));
        wf_text_free(&kernel.source);
    }
}
