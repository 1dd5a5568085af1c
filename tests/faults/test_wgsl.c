/* The host's memory runs out while WGSL is compiled to SPIR-V. */
#include "faults/faults.h"
#include "wgsl/kernels.h"
#include "wgsl/validate.h"

static weft_status compile(void *source) {
    wf_arena arena = {0};
    wf_spirv module;
    const wf_wgsl_options options = {.features = ALL_FEATURES, .checked = true};
    const weft_status status = wf_wgsl_compile(source, &options, &arena, &module);
    if (status == WEFT_OK)
        note_result(module.words, module.word_count * sizeof *module.words);
    wf_arena_free(&arena);
    return status;
}

static void compiling(void **state) {
    (void)state;
    for (const char *const *name = all_kernels; *name; name++) {
        test_kernel kernel;
        assert_ok(read_kernel(*name, true, 8, &kernel));
        sweep_allocations(*name, compile, kernel.source.data, (sweep_options){.by_stack = true});
        wf_text_free(&kernel.source);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiling)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
