/* Every lane-wise instruction on edge values, against reference.c: as vectors read at run time, and
 * as scalars with immediate operands, for which the writer takes other paths. */
#include <float.h>
#include <math.h>

#include "base/random.h"
#include "reference.h"
#include "support.h"

enum {
    THREADS = 64,
    GROUPS = 16,
    CASES = THREADS * GROUPS * 4,
    IMMEDIATE_CASES = 24,
    MOST_SOURCES = 4
};

static const uint32_t integers[] = {
    0,          1,          2,          3,          7,          8,          15,
    16,         24,         31,         32,         33,         63,         255,
    0x03ff,     0x0400,     0x3c00,     0x7bff,     0x7c00,     0x7e00,     0x8001,
    0xfc00,     0xffff,     0x10000,    0x00ff00ff, 0x01000001, 0x12345678, 0x7fffffff,
    0x80000000, 0x80000001, 0xdeadbeef, 0xffff0000, 0xfffffffe, 0xffffffff};

/* No subnormals: Direct3D and WGSL both let a device flush them or not. */
static const float floats[] = {0.0F,
                               -0.0F,
                               1,
                               -1,
                               0.5F,
                               -0.5F,
                               1.5F,
                               2.5F,
                               -2.5F,
                               0.75F,
                               0.1F,
                               3,
                               -7.25F,
                               1e-7F,
                               6e-5F,
                               1.0009F,
                               65504,
                               65535,
                               1e5F,
                               8388609,
                               2147483520.0F,
                               2147483648.0F,
                               -2147483648.0F,
                               -2147483904.0F,
                               4294967040.0F,
                               4294967296.0F,
                               1e20F,
                               FLT_MAX,
                               -FLT_MAX,
                               INFINITY,
                               -INFINITY,
                               NAN,
                               -NAN};

/* An instruction, with its modifiers. */
typedef struct subject {
    wf_dx_opcode opcode;
    bool saturates;
    bool modifies; /* each source is negated where it may be, and a float is made absolute first */
} subject;

static const char *source_roles(wf_dx_opcode opcode) {
    const char *roles = wf_dx_opcodes[opcode].operands;
    return roles + strspn(roles, "FIUNBX");
}

static int result_count(wf_dx_opcode opcode) {
    return (int)(source_roles(opcode) - wf_dx_opcodes[opcode].operands);
}

static bool takes_float(subject s, int index) {
    char role = source_roles(s.opcode)[index];
    return role == 'f' || (role == 'x' && (s.saturates || s.modifies));
}

static bool is_modified(subject s, int index) {
    return s.modifies && strchr("fxink", source_roles(s.opcode)[index]);
}

/* The first two sources run through all pairs of edge values; the others are drawn at random. */
static void choose_sources(subject s, size_t number, wf_random *random, uint32_t *sources) {
    for (int i = 0; source_roles(s.opcode)[i]; i++) {
        size_t count = takes_float(s, i) ? WF_COUNT(floats) : WF_COUNT(integers);
        size_t index = i < 2 ? number % count : wf_random_below(random, count);
        sources[i] = takes_float(s, i) ? bits_of(floats[index]) : integers[index];
        number /= count;
    }
}

/* A device may divide as a * (1 / b), and flush that reciprocal where it is subnormal. */
static bool is_two_step_quotient(subject s, double a, double b, double actual) {
    float product = (float)a * copysignf(0, (float)b);
    uint32_t bits = s.saturates ? reference_saturate(bits_of(product)) : bits_of(product);
    return fabs(1 / b) < FLT_MIN &&
           (bits_of((float)actual) == bits || (isnan(actual) && isnan(wf_dx_float_of(bits))));
}

/* The specification leaves the last bits of these results to the device. Sines are only defined
 * for moderate angles, and a mad may or may not round its product. */
static bool is_near(subject s, const uint32_t *sources, double actual, double expected) {
    const double precision = 1.0 / (1 << 20);
    const double sine_error = 0.0008;
    const double largest_angle = 314.16;
    double a = wf_dx_float_of(sources[0]);
    double b = wf_dx_float_of(sources[1]);
    double fused = fmaf((float)a, (float)b, wf_dx_float_of(sources[2]));
    switch (s.opcode) {
    case OP_SINCOS:
        return fabs(actual - expected) <= sine_error || (isfinite(a) && fabs(a) > largest_angle);
    case OP_MAD:
        return bits_of((float)actual) ==
               (s.saturates ? reference_saturate(bits_of((float)fused)) : bits_of((float)fused));
    case OP_LOG:
        return fabs(actual - expected) <= precision * fmax(1, fabs(expected));
    case OP_DIV:
        return is_two_step_quotient(s, a, b, actual) ||
               (isfinite(expected) && fabs(actual - expected) <= precision * fabs(expected));
    case OP_RCP:
    case OP_RSQ:
    case OP_SQRT:
    case OP_EXP:
        return isfinite(expected) && fabs(actual - expected) <= precision * fabs(expected);
    default:
        return false;
    }
}

/* WGSL lets a compiler drop a product with a constant zero, even if the other factor is infinite.
 */
static bool may_be_folded(subject s, const uint32_t *sources) {
    float a = wf_dx_float_of(sources[0]);
    float b = wf_dx_float_of(sources[1]);
    return (s.opcode == OP_MUL || s.opcode == OP_MAD) && (a == 0 || b == 0) && isnan(a * b);
}

static void check(subject s, const uint32_t *given, int result, uint32_t actual) {
    uint32_t sources[MOST_SOURCES] = {0};
    for (int i = 0; source_roles(s.opcode)[i]; i++) {
        sources[i] = given[i];
        if (is_modified(s, i))
            sources[i] = takes_float(s, i) ? given[i] | SIGN_BIT : 0 - given[i];
    }
    uint32_t expected = reference(s.opcode, result, sources);
    if (s.saturates)
        expected = reference_saturate(expected);
    float x = wf_dx_float_of(actual);
    float y = wf_dx_float_of(expected);
    char role = wf_dx_opcodes[s.opcode].operands[0];
    bool is_float = role == 'F' || (role == 'X' && (s.saturates || s.modifies));
    if (actual == expected ||
        (is_float && ((isnan(x) && isnan(y)) || (fabsf(x) < FLT_MIN && fabsf(y) < FLT_MIN) ||
                      is_near(s, sources, x, y))))
        return;
    fail_msg("%s%s, result %d, of 0x%x 0x%x 0x%x 0x%x: 0x%x, not 0x%x",
             wf_dx_opcodes[s.opcode].name, s.saturates ? "_sat" : "", result, sources[0],
             sources[1], sources[2], sources[3], actual, expected);
}

static void write_operation(wf_text *text, subject s, const char *mask) {
    wf_text_printf(text, "%s%s", wf_dx_opcodes[s.opcode].name, s.saturates ? "_sat" : "");
    for (int k = 0; k < result_count(s.opcode); k++)
        wf_text_printf(text, " r%d.%s,", MOST_SOURCES + k, mask);
}

static void write_source(wf_text *text, subject s, int index, const char *form, uint32_t value) {
    const char *bar = is_modified(s, index) && takes_float(s, index) ? "|" : "";
    wf_text_printf(text, " %s%s", is_modified(s, index) ? "-" : "", bar);
    wf_text_printf(text, form, value);
    wf_text_printf(text, "%s,", bar);
}

/* Thread 0 also runs some cases with all their sources, or some, as immediates. */
static void write_immediate_cases(wf_text *text, subject s, uint32_t (*cases)[MOST_SOURCES],
                                  const size_t *chosen) {
    wf_text_printf(text, "if_z vThreadID.x\n");
    for (uint32_t n = 0; n < IMMEDIATE_CASES; n++) {
        wf_text_printf(text, "ld_structured r0.xyzw, l(%zu), l(%zu), t0.xyzw\n", chosen[n] / 4,
                       chosen[n] % 4 * sizeof cases[0]);
        write_operation(text, s, "x");
        for (int i = 0; source_roles(s.opcode)[i]; i++) {
            if ((n + 1) >> i & 1 || n % 2)
                write_source(text, s, i, "l(0x%x)", cases[chosen[n]][i]);
            else
                write_source(text, s, i, "r0.%c", (uint32_t)"xyzw"[i]);
        }
        wf_text_printf(
            text,
            "\nstore_structured u1.x, l(%u), l(0), r4.x\nstore_structured u1.x, l(%u), l(4), r5.x\n",
            n, n);
    }
    wf_text_printf(text, "endif\n");
}

/* A thread loads four cases, and moves them so that each register holds one source of all four. */
static void write_shader(wf_text *text, subject s) {
    wf_text_printf(
        text,
        "cs_5_0\ndcl_resource_structured t0, 64\ndcl_uav_structured u0, 32\n"
        "dcl_uav_structured u1, 8\ndcl_input vThreadID.x\ndcl_temps 7\ndcl_thread_group %d, 1, 1\n",
        THREADS);
    for (int lane = 0; lane < 4; lane++) {
        wf_text_printf(text, "ld_structured r6.xyzw, vThreadID.x, l(%d), t0.xyzw\n", 16 * lane);
        for (int i = 0; i < MOST_SOURCES; i++)
            wf_text_printf(text, "mov r%d.%c, r6.%c\n", i, "xyzw"[lane], "xyzw"[i]);
    }
    write_operation(text, s, "xyzw");
    for (int i = 0; source_roles(s.opcode)[i]; i++)
        write_source(text, s, i, "r%u.xyzw", (uint32_t)i);
    wf_text_printf(text, "\nstore_structured u0.xyzw, vThreadID.x, l(0), r4.xyzw\n"
                         "store_structured u0.xyzw, vThreadID.x, l(16), r5.xyzw\n");
}

static void test_subject(subject s) {
    static uint32_t cases[CASES][MOST_SOURCES];
    static uint32_t results[CASES / 4][2][4];
    uint32_t immediate_results[IMMEDIATE_CASES][2] = {0};
    size_t chosen[IMMEDIATE_CASES];
    wf_random random = wf_random_stream(s.opcode, s.modifies);
    for (size_t n = 0; n < CASES; n++)
        choose_sources(s, n, &random, cases[n]);
    for (int n = 0; n < IMMEDIATE_CASES; n++)
        chosen[n] = wf_random_below(&random, CASES);

    wf_text text = {0};
    write_shader(&text, s);
    write_immediate_cases(&text, s, cases, chosen);
    gpu_data data[] = {DATA(cases), DATA(results), DATA(immediate_results)};
    run(translate(text.data, NULL), (gpu_job){.data = data, .workgroups = {GROUPS}});
    wf_text_free(&text);
    for (int k = 0; k < result_count(s.opcode); k++) {
        for (size_t n = 0; n < CASES; n++)
            check(s, cases[n], k, results[n / 4][k][n % 4]);
        for (int n = 0; n < IMMEDIATE_CASES; n++)
            if (!may_be_folded(s, cases[chosen[n]]))
                check(s, cases[chosen[n]], k, immediate_results[n][k]);
    }
}

static void every_instruction(void **state) {
    (void)state;
    for (wf_dx_opcode opcode = 0; opcode < OPCODE_COUNT; opcode++)
        if (wf_dx_opcodes[opcode].kind == KIND_LANES)
            test_subject((subject){opcode});
}

static void source_modifiers(void **state) {
    (void)state;
    static const wf_dx_opcode opcodes[] = {OP_MOV,  OP_MOVC, OP_ADD,  OP_MAD,  OP_MIN,
                                           OP_LT,   OP_FTOI, OP_IADD, OP_IMAD, OP_IMUL,
                                           OP_IMAX, OP_INEG, OP_ISHL, OP_ITOF};
    for (size_t i = 0; i < WF_COUNT(opcodes); i++)
        test_subject((subject){opcodes[i], .modifies = true});
}

static void saturation(void **state) {
    (void)state;
    static const wf_dx_opcode opcodes[] = {OP_MOV, OP_MOVC, OP_MUL, OP_MAX};
    for (size_t i = 0; i < WF_COUNT(opcodes); i++)
        test_subject((subject){opcodes[i], .saturates = true});
}

/* The examples in the specification's own text, so that reference.c cannot be wrong with it. */
static void values_from_the_specification(void **state) {
    (void)state;
    uint32_t out[12] = {0};
    run_compute(
        "cs_5_0\ndcl_uav_raw u0\ndcl_temps 3\ndcl_thread_group 1, 1, 1\n"
        "firstbit_hi r0.x, l(0x10000000)\nfirstbit_lo r0.y, l(1)\nfirstbit_shi r0.z, l(-1)\n"
        "udiv r0.w, r1.x, l(7), l(0)\nftou r1.y, l(0x7fc00000)\nftoi r1.z, l(0x7f800000)\n"
        "f32tof16 r1.w, l(100000.0)\n"
        "dp2 r2.x, l(1.0, 2.0, 3.0, 4.0), l(5.0, 6.0, 7.0, 8.0)\n"
        "dp3 r2.y, l(1.0, 2.0, 3.0, 4.0), l(5.0, 6.0, 7.0, 8.0)\n"
        "dp4 r2.z, l(1.0, 2.0, 3.0, 4.0), l(5.0, 6.0, 7.0, 8.0)\n"
        "dp2_sat r2.w, l(1.0), l(1.0)\n"
        "store_raw u0.xyzw, l(0), r0.xyzw\nstore_raw u0.xyzw, l(16), r1.xyzw\n"
        "store_raw u0.xyzw, l(32), r2.xyzw\n",
        &DATA(out));
    ASSERT_WORDS(out, 3, 0, 0xffffffff, 0xffffffff, 0xffffffff, 0, 0x7fffffff, 0x7bff, bits_of(17),
                 bits_of(38), bits_of(70), bits_of(1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction),
        cmocka_unit_test(source_modifiers),
        cmocka_unit_test(saturation),
        cmocka_unit_test(values_from_the_specification),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
