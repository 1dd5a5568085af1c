/* Runs the kernels that check themselves, on the backend that $WEFT_BACKEND names. */
#include <string.h>

#include "base/size.h"
#include "kernels.h"
#include "support/support.h"

enum {
    NUMBERS = 64,
    HELD = 1,
    FAILED = 2
};

static weft_device *device;

static int count_faults(const char *name, bool folded) {
    test_kernel kernel;
    const uint32_t side = weft_device_describe(device)->matrix_size;
    assert_ok(read_kernel(name, folded, side, &kernel));
    fixture test = begin_fixture(device);
    int32_t numbers[NUMBERS], verdicts[KERNEL_LINES];
    for (int i = 0; i < NUMBERS; i++)
        numbers[i] = i;
    weft_tensor input = weft_constant(test.graph, WEFT_I32, WEFT_SHAPE(NUMBERS), numbers);
    const weft_custom_output outputs[] = {{WEFT_I32, WEFT_SHAPE(KERNEL_LINES)},
                                          {WEFT_I32, WEFT_SHAPE(NUMBERS)}};
    const weft_custom_kernel custom = {name,
                                       wf_text_string(&kernel.source),
                                       .inputs = (weft_tensor[]){input, input, input},
                                       .input_count = 3,
                                       .uniform_inputs = 1 << 2,
                                       .outputs = outputs,
                                       .output_count = 2};
    weft_output(weft_custom(test.graph, &custom), "verdicts");
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "verdicts", verdicts, sizeof verdicts));
    int faults = 0;
    for (int line = 0; line < KERNEL_LINES; line++) {
        if (verdicts[line] == (kernel.checks[line] ? HELD : 0))
            continue;
        print_error("%s.wgsl:%d: the check %s, with %s\n", name, line,
                    verdicts[line] & FAILED ? "failed" : "did not run",
                    folded ? "constants" : "hidden values");
        faults++;
    }
    end_fixture(&test);
    wf_text_free(&kernel.source);
    return faults;
}

static void run_folder(const char *folder) {
    int faults = 0;
    for (const char *const *name = all_kernels; *name; name++)
        if (strncmp(*name, folder, strlen(folder)) == 0)
            faults += count_faults(*name, false) + count_faults(*name, true);
    assert_int_equal(faults, 0);
}

static void portable_kernels_hold(void **state) {
    (void)state;
    run_folder("portable/");
}

static void kernels_that_need_vulkan_hold(void **state) {
    (void)state;
    run_folder("vulkan_only/");
}

int main(void) {
    const struct CMUnitTest portable[] = {cmocka_unit_test(portable_kernels_hold)};
    const struct CMUnitTest vulkan_only[] = {cmocka_unit_test(kernels_that_need_vulkan_hold)};
    device = open_device((weft_device_options){0});
    int failed = cmocka_run_group_tests(portable, NULL, NULL);
    if (weft_device_describe(device)->backend_id == WEFT_BACKEND_VULKAN)
        failed += cmocka_run_group_tests(vulkan_only, NULL, NULL);
    weft_device_close(device);
    return failed;
}
