/* Functions of f32 against the C library's in double precision, from 2^-100 to the largest f32. It
 * prints the worst error of each, in units of 2^-23 of the result. */
#include <float.h>
#include <math.h>

#include "base/random.h"
#include "base/size.h"
#include "support/support.h"

enum {
    COUNT = 20001, /* odd, so that kernels take scalars; the table of cases has them take vectors */
    /* WGSL lets a division be off by 2.5 units, and exp(x) by 3 + 2 |x|. */
    CLOSE = 8,
    EXP_GROWTH = 2
};

/* Every pair of these comes first. The last is the f32 that is nearest to a multiple of pi / 2. */
static const float specials[] = {0,   -0.0f,   1,        -1,       2,         -2,  3,
                                 -3,  0.5f,    -0.5f,    10,       44,        -44, 89,
                                 -89, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN, 0x1.f37c8ap+95f};

typedef struct function {
    const char *name;
    weft_tensor (*unary)(weft_tensor x);
    double (*plain_unary)(double x);
    weft_tensor (*binary)(weft_tensor a, weft_tensor b);
    double (*plain_binary)(double a, double b);
    double units, growth; /* the error allowed is units + growth * |the last operand| */
} function;

#define PLAIN_1(name, expression)                                                                  \
    static double name(double x) {                                                                 \
        return expression;                                                                         \
    }
#define PLAIN_2(name, expression)                                                                  \
    static double name(double a, double b) {                                                       \
        return expression;                                                                         \
    }

PLAIN_1(sign, (x > 0) - (x < 0))
PLAIN_1(is_nan, isnan(x) != 0)
PLAIN_1(is_infinite, isinf(x) != 0)
PLAIN_1(binary_log, log(x) / log(2)) /* Wine 8 has the wrong sign for log2(-0) */
PLAIN_1(sigmoid, 1 / (1 + exp(-x)))
PLAIN_1(softplus, x > 40 ? x : log1p(exp(x)))
PLAIN_1(selu, 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x)))
PLAIN_1(relu, x < 0 ? 0 : x)
PLAIN_1(relu6, x < 0 ? 0 : x > 6 ? 6 : x)
PLAIN_1(clamp, x < -1 ? -1 : x > 1 ? 1 : x)
PLAIN_2(mod, fmod(a, b) * b < 0 ? fmod(a, b) + b : fmod(a, b))
PLAIN_2(minimum, isnan(a) || a < b ? a : b)
PLAIN_2(equal, a == b)
PLAIN_2(not_equal, a != b)
PLAIN_2(not_less, !(a < b))
PLAIN_1(is_not_itself, isnan(x) != 0)

static weft_tensor weft_clamp_to_one(weft_tensor x) {
    return weft_clamp(x, -1, 1);
}

static weft_tensor weft_not_less(weft_tensor a, weft_tensor b) {
    return weft_logical_not(weft_less(a, b));
}

static weft_tensor weft_is_not_itself(weft_tensor x) {
    return weft_not_equal(x, x);
}

#define UNARY(op, ...) {#op, weft_##op, op, .units = __VA_ARGS__}
#define BINARY(op, ...) {#op, .binary = weft_##op, op, __VA_ARGS__}

static const function functions[] = {
    UNARY(floor, 0),
    UNARY(ceil, 0),
    UNARY(trunc, 0),
    {"round", weft_round, rint},
    UNARY(sign, 0),
    UNARY(is_nan, 0),
    UNARY(is_infinite, 0),
    UNARY(is_not_itself, 0),
    UNARY(relu, 0),
    UNARY(relu6, 0),
    {"clamp", weft_clamp_to_one, clamp},
    UNARY(sqrt, CLOSE),
    UNARY(log, CLOSE),
    UNARY(log1p, CLOSE),
    {"log2", weft_log2, binary_log, .units = CLOSE},
    UNARY(log10, CLOSE),
    UNARY(erf, CLOSE),
    UNARY(sin, CLOSE),
    UNARY(cos, CLOSE),
    UNARY(tan, CLOSE),
    UNARY(asin, CLOSE),
    UNARY(acos, CLOSE),
    UNARY(atan, CLOSE),
    UNARY(tanh, CLOSE),
    UNARY(asinh, CLOSE),
    UNARY(acosh, CLOSE),
    UNARY(atanh, CLOSE),
    UNARY(selu, CLOSE),
    UNARY(exp, CLOSE, EXP_GROWTH),
    UNARY(expm1, CLOSE, EXP_GROWTH),
    UNARY(sinh, CLOSE, EXP_GROWTH),
    UNARY(cosh, CLOSE, EXP_GROWTH),
    UNARY(sigmoid, CLOSE, EXP_GROWTH),
    UNARY(softplus, CLOSE, EXP_GROWTH),
    BINARY(equal, 0),
    BINARY(not_equal, 0),
    BINARY(not_less, 0),
    BINARY(minimum, 0),
    BINARY(fmod, 0),
    BINARY(mod, 1),
    BINARY(atan2, CLOSE),
    BINARY(pow, CLOSE, EXP_GROWTH),
};

static weft_device *device;

/* Of any size that leaves a remainder a normal f32, of an everyday size, near 1, whole, or small.
 */
static float draw(wf_random *random) {
    double sign_of = wf_random_below(random, 2) ? -1 : 1;
    double fraction = wf_random_uniform(random);
    switch (wf_random_below(random, 5)) {
    case 0:
        return (float)(sign_of * exp2(228 * fraction - 100));
    case 1:
        return (float)(sign_of * exp2(14 * fraction - 7));
    case 2:
        return (float)(sign_of *
                       (1 + (wf_random_below(random, 2) ? -1 : 1) * exp2(-24 * fraction)));
    case 3:
        return (float)(sign_of * floor(20 * fraction));
    default:
        return (float)(sign_of * 4 * fraction);
    }
}

/* A device may flush a result that is too small for a normal f32. */
static double units_off(float found, double expected) {
    if (found == (float)expected || (isnan(found) && isnan(expected)))
        return 0;
    if (fabs(found - expected) <= 2 * FLT_MIN && fabs(expected) <= 2 * FLT_MIN)
        return 0;
    double units = fabs(found - expected) / (fabs(expected) * FLT_EPSILON);
    return isnan(units) ? INFINITY : units;
}

static void check_function(void **state) {
    const function *self = *state;
    static float a[COUNT], b[COUNT], found[COUNT];
    const size_t listed = WF_COUNT(specials);
    wf_random random = {1};
    for (size_t i = 0; i < COUNT; i++) {
        a[i] = i < listed * listed ? specials[i % listed] : draw(&random);
        b[i] = i < listed * listed ? specials[i / listed] : draw(&random);
    }
    fixture test = begin_fixture(device);
    weft_tensor x = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(COUNT), a);
    weft_tensor y = weft_constant(test.graph, WEFT_F32, WEFT_SHAPE(COUNT), b);
    weft_output(weft_cast(self->unary ? self->unary(x) : self->binary(x, y), WEFT_F32), "result");
    run_fixture(&test);
    assert_ok(weft_program_read(test.program, "result", found, sizeof found));
    end_fixture(&test);

    double worst = 0;
    int faults = 0;
    for (size_t i = self->unary ? listed * (listed - 1) : 0; i < COUNT; i++) {
        double expected = self->unary ? self->plain_unary(a[i]) : self->plain_binary(a[i], b[i]);
        double units = units_off(found[i], expected);
        double size = fminf(fabsf(self->unary ? a[i] : b[i]), logf(FLT_MAX));
        if (units > self->units + self->growth * size && faults++ < 10)
            print_error("%s(%.9g, %.9g) is %.9g, not %.9g\n", self->name, a[i], b[i], found[i],
                        expected);
        worst = fmax(worst, units);
    }
    print_message("%s: within %.1f\n", self->name, worst);
    assert_int_equal(faults, 0);
}

int main(void) {
    struct CMUnitTest tests[WF_COUNT(functions)];
    for (size_t i = 0; i < WF_COUNT(functions); i++)
        tests[i] = (struct CMUnitTest){functions[i].name, check_function,
                                       .initial_state = (void *)&functions[i]};
    device = open_device((weft_device_options){0});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    weft_device_close(device);
    return failures != 0;
}
