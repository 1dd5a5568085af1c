/* Declaring the functions of functions.wgsl that a kernel calls. */
#include <string.h>

#include "kernels/elementwise.h"
#include "kernels/functions.wgsl.h"

/* A function comes after those that it calls. */
static const char *const functions[] = {
    is_nan_wgsl,
    least_wgsl,
    greatest_wgsl,
    within_wgsl,
    sigmoid_wgsl,
    normal_cdf_wgsl,
    quick_gelu_wgsl,
    quick_slope_wgsl,
    gelu_gate_wgsl,
    gelu_tanh_slope_wgsl,
    exp_less_one_wgsl,
    tanh_of_wgsl,
    erf_wgsl,
    from_bits_wgsl,
    nan_value_wgsl,
    infinity_wgsl,
    size_bits_wgsl,
    with_sign_of_wgsl,
    log_ratio_wgsl,
    log_parts_wgsl,
    logarithm_wgsl,
    log_one_plus_wgsl,
    high_product_wgsl,
    two_over_pi_wgsl,
    quarter_turns_wgsl,
    turned_sine_wgsl,
    angle_of_wgsl,
    remainder_of_wgsl,
    positive_power_wgsl,
    power_of_wgsl,
    integer_power_wgsl,
};

/* Whether the template has the function's name, with the bracket after it. */
static bool calls(const char *template, const char *function) {
    const char *name = function + strlen("fn ");
    size_t length = strcspn(name, "(") + 1;
    for (const char *at = template; (at = strchr(at, name[0])); at++)
        if (strncmp(at, name, length) == 0)
            return true;
    return false;
}

/* Declares those of the first `count` functions that the template calls. */
static void declare_callees(wf_kernel *kernel, const char *template, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (calls(template, functions[i])) {
            declare_callees(kernel, functions[i], i);
            wf_declare_once(kernel, functions[i]);
        }
    }
}

void wf_declare_callees(wf_kernel *kernel, const char *template) {
    if (strchr(template, '('))
        declare_callees(kernel, template, WF_COUNT(functions));
}
