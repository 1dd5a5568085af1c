/* Sampling, gathers, loads, stores and queries, run on the device.
 *
 * A texel of the test's texture holds its own place: (x, y, layer, level), each over 255. */
#include <math.h>
#include <stdio.h>

#include "support.h"

enum {
    SIDE = 8,
    LEVELS = 3,
    MOST_LAYERS = 12,
    SOURCE_SIZE = 1024
};

typedef struct texture_case {
    const char *dimension, *code; /* the code leaves its result in r0 */
    float expected[4];
} texture_case;

static uint8_t texels[2 * SIDE * SIDE * MOST_LAYERS][4];
static gpu_image image;

/* One triangle that covers the target. */
static const float cover[3][4] = {{-1, -1, 0, 1}, {3, -1, 0, 1}, {-1, 3, 0, 1}};

static gpu_data placed_texels(const char *dimension) {
    bool is_3d = strstr(dimension, "3d");
    gpu_data data = {texels, .width = SIDE, .height = strstr(dimension, "1d") ? 1 : SIDE};
    data.layers = (strstr(dimension, "cube") ? 6 : 1) * (strstr(dimension, "array") ? 2
                                                         : is_3d                    ? 4
                                                                                    : 1);
    data.levels = strstr(dimension, "ms") ? 1 : LEVELS;
    size_t next = 0;
    for (uint32_t level = 0; level < data.levels; level++)
        for (uint32_t layer = 0; layer < data.layers >> (is_3d ? level : 0); layer++)
            for (uint32_t y = 0; y < wf_max(data.height >> level, 1); y++)
                for (uint32_t x = 0; x < data.width >> level; x++)
                    memcpy(texels[next++], &(uint32_t){x | y << 8 | layer << 16 | level << 24}, 4);
    if (data.levels == 1)
        memcpy(texels, (uint8_t[]){1, 2, 3, 4}, 4);
    return data;
}

/* Runs the code in a pixel shader, where r1 is the pixel's position. Pixel 0 is checked. */
static void check_case(const texture_case *c, const char *type, const char *mode, gpu_data texture,
                       float scale) {
    char source[SOURCE_SIZE];
    snprintf(
        source, sizeof source,
        "ps_5_0\ndcl_sampler s0, mode_default\ndcl_sampler s1, %s\ndcl_resource_%s (%s) t0\n"
        "dcl_input_ps_siv linear noperspective v0.xy, position\ndcl_output o0.xyzw\ndcl_temps 2\n"
        "mov r1.xy, v0.xyxx\n%s\nmov o0.xyzw, r0.xyzw\n",
        mode, c->dimension, type, c->code);
    gpu_data data[] = {texture, {0}, {0}};
    run(translate(source, NULL),
        (gpu_job){.data = data, .vertices = cover, .vertex_count = 3, .image = &image});
    for (int lane = 0; lane < 4; lane++) {
        float actual = wf_dx_float_of(image.targets[0][0][lane]) * scale;
        if (actual != c->expected[lane] && !(fabsf(actual - c->expected[lane]) < 1e-3F))
            fail_msg("lane %d is %g, not %g, for %s:\n%s", lane, actual, c->expected[lane],
                     c->dimension, c->code);
    }
}

static void check_cases(const texture_case *cases, size_t count, const char *type, float scale) {
    for (size_t i = 0; i < count; i++)
        check_case(&cases[i], type, "mode_default", placed_texels(cases[i].dimension), scale);
}

static void samples(void **state) {
    (void)state;
    static const texture_case cases[] = {
        {"texture2d", "sample_l r0.xyzw, l(0.3, 0.8, 0, 0), t0.xyzw, s0, l(0.0)", {2, 6, 0, 0}},
        {"texture2d", "sample_l r0.xyzw, l(0.3, 0.8, 0, 0), t0.wzyx, s0, l(1.0)", {1, 0, 3, 1}},
        {"texture2d",
         "sample_l_aoffimmi(-3,1,0) r0.xyzw, l(0.3, 0.8, 0, 0), t0.xyzw, s0, l(0.0)",
         {7, 7, 0, 0}},
        /* A step of a quarter for each pixel is two texels, which picks level 1. */
        {"texture2d",
         "mad r1.xy, r1.xyxx, l(0.25), l(0.25)\nsample r0.xyzw, r1.xyxx, t0.xyzw, s0",
         {1, 1, 0, 1}},
        {"texture2d",
         "mul r1.xy, r1.xyxx, l(0.25)\nsample_b r0.xyzw, r1.xyxx, t0.xyzw, s0, l(1.0)",
         {0, 0, 0, 2}},
        {"texture2d",
         "sample_d r0.xyzw, l(0.6, 0.1, 0, 0), t0.xyzw, s0, l(0.5, 0, 0, 0), l(0, 0.5, 0, 0)",
         {1, 0, 0, 2}},
        {"texture1d",
         "sample_l_aoffimmi(1,5,0) r0.xyzw, l(0.3, 9.0, 9.0, 0), t0.xyzw, s0, l(1.0)",
         {2, 0, 0, 1}},
        {"texture1darray",
         "sample_l r0.xyzw, l(0.3, 0.6, 0, 0), t0.xyzw, s0, l(0.0)",
         {2, 0, 1, 0}},
        /* A layer rounds to even and is clamped. */
        {"texture2darray",
         "sample_l r0.xyzw, l(0.3, 0.8, 0.5, 0), t0.xyzw, s0, l(0.0)",
         {2, 6, 0, 0}},
        {"texture2darray",
         "sample_l r0.xyzw, l(0.3, 0.8, 7.0, 0), t0.xyzw, s0, l(0.0)",
         {2, 6, 1, 0}},
        {"texture2darray",
         "sample_l r0.xyzw, l(0.3, 0.8, -3.0, 0), t0.xyzw, s0, l(0.0)",
         {2, 6, 0, 0}},
        {"texture3d",
         "sample_l_aoffimmi(0,0,1) r0.xyzw, l(0.3, 0.8, 0.6, 0), t0.xyzw, s0, l(0.0)",
         {2, 6, 3, 0}},
        {"texturecube",
         "sample_l r0.xyzw, l(0.1, -0.6, 1.0, 0), t0.xyzw, s0, l(0.0)",
         {4, 6, 4, 0}},
        {"texturecubearray",
         "sample_l r0.xyzw, l(0.1, -0.6, 1.0, 1.0), t0.xyzw, s0, l(0.0)",
         {4, 6, 10, 0}},
        /* A gather starts at the lower left, and goes counter-clockwise. */
        {"texture2d", "gather4 r0.xyzw, l(0.25, 0.75, 0, 0), t0.xyzw, s0.x", {1, 2, 2, 1}},
        {"texture2d",
         "gather4_aoffimmi(0,-2,0) r0.xyzw, l(0.25, 0.75, 0, 0), t0.xyzw, s0.y",
         {4, 4, 3, 3}},
        {"texture2d",
         "gather4_po r0.xyzw, l(0.25, 0.75, 0, 0), l(67, 0, 0, 0), t0.xyzw, s0.x",
         {4, 5, 5, 4}},
    };
    check_cases(cases, WF_COUNT(cases), "float", UINT8_MAX);
}

static void loads(void **state) {
    (void)state;
#define AS_FLOATS "\nutof r0.xyzw, r0.xyzw"
    static const texture_case cases[] = {
        {"texture2d", "ld r0.xyzw, l(3, 2, 9, 1), t0.xyzw" AS_FLOATS, {3, 2, 0, 1}},
        {"texture2d",
         "ld_aoffimmi(-1,2,0) r0.xyzw, l(3, 2, 0, 0), t0.yxzw" AS_FLOATS,
         {4, 2, 0, 0}},
        {"texture2d", "ld r0.xyzw, l(4, 2, 0, 1), t0.xyzw" AS_FLOATS, {0, 0, 0, 0}},
        {"texture2d", "ld r0.xyzw, l(0, 0, 0, 3), t0.xyzw" AS_FLOATS, {0, 0, 0, 0}},
        {"texture2d",
         "ld_aoffimmi(-1,0,0) r0.xyzw, l(0, 5, 0, 0), t0.xyzw" AS_FLOATS,
         {0, 0, 0, 0}},
        {"texture1darray", "ld r0.xyzw, l(3, 1, 9, 1), t0.xyzw" AS_FLOATS, {3, 0, 1, 1}},
        {"texture2darray", "ld r0.xyzw, l(3, 2, 2, 0), t0.xyzw" AS_FLOATS, {0, 0, 0, 0}},
        {"texture3d", "ld r0.xyzw, l(3, 2, 1, 1), t0.xyzw" AS_FLOATS, {3, 2, 1, 1}},
        {"texture2dms(4)", "ldms r0.xyzw, l(3, 2, 0, 0), t0.xyzw, l(3)" AS_FLOATS, {1, 2, 3, 4}},
        {"texture2dms(4)", "ldms r0.xyzw, l(8, 2, 0, 0), t0.xyzw, l(0)" AS_FLOATS, {0, 0, 0, 0}},
        {"texture2d",
         "gather4 r0.xyzw, l(0.25, 0.75, 0, 0), t0.xyzw, s0.y" AS_FLOATS,
         {6, 6, 5, 5}},
    };
    check_cases(cases, WF_COUNT(cases), "uint", 1);
}

static void queries(void **state) {
    (void)state;
    static const texture_case cases[] = {
        {"texture1d", "resinfo r0.xyzw, l(1), t0.xyzw", {4, 0, 0, 3}},
        {"texture1darray", "resinfo r0.xyzw, l(0), t0.xyzw", {8, 2, 0, 3}},
        {"texture2d", "resinfo_uint r0.xyzw, l(2), t0.wzyx" AS_FLOATS, {3, 0, 2, 2}},
        {"texture2d", "resinfo r0.xyzw, l(3), t0.xyzw", {0, 0, 0, 3}},
        {"texture2darray", "resinfo_rcpFloat r0.xyzw, l(1), t0.xyzw", {0.25F, 0.25F, 2, 3}},
        {"texture3d", "resinfo_rcpFloat r0.xyzw, l(5), t0.xyzw", {INFINITY, INFINITY, INFINITY, 3}},
        {"texturecubearray", "resinfo r0.xyzw, l(0), t0.xyzw", {8, 8, 2, 3}},
        {"texture2dms(4)", "resinfo r0.xyzw, l(0), t0.xyzw", {8, 8, 0, 1}},
        {"texture2dms(4)",
         "sampleinfo r0.xyz, t0.yxxx\nsampleinfo r0.w, rasterizer.x",
         {0, 4, 4, 1}},
    };
    check_cases(cases, WF_COUNT(cases), "float", 1);
}

/* The left half of the texture has depth 0.25 and the right half 0.75. The test is "less". */
static void comparisons(void **state) {
    (void)state;
    static const texture_case cases[] = {
        {"texture2d",
         "sample_c r0.xy, l(0.9, 0.5, 0, 0), t0.xxxx, s1, l(0.5)\n"
         "sample_c_lz r0.zw, l(0.1, 0.5, 0, 0), t0.xxxx, s1, l(0.5)",
         {1, 1, 0, 0}},
        {"texture2d", "gather4_c r0.xyzw, l(0.5, 0.5, 0, 0), t0.xyzw, s1.x, l(0.5)", {0, 1, 1, 0}},
        {"texture2d",
         "gather4_po_c r0.xyzw, l(0.25, 0.5, 0, 0), l(2, 0, 0, 0), t0.xyzw, s1.x, l(0.5)",
         {0, 1, 1, 0}},
        {"texture2darray",
         "sample_c_lz r0.x, l(0.9, 0.5, 1.0, 0), t0.x, s1, l(0.5)\n"
         "sample_l r0.yz, l(0.9, 0.5, 0, 0), t0.xxwx, s0, l(0.0)\n"
         "ld r0.w, l(0, 0, 0, 0), t0.x",
         {1, 0.75F, 1, 0.25F}},
    };
    uint16_t depths[2 * SIDE * SIDE];
    for (size_t i = 0; i < WF_COUNT(depths); i++)
        depths[i] = i % SIDE < SIDE / 2 ? 0x4000 : 0xc000;
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        gpu_data texture = {depths, .width = SIDE, .height = SIDE,
                            .layers = strstr(cases[i].dimension, "array") ? 2 : 1};
        check_case(&cases[i], "float", "mode_comparison", texture, 1);
    }
}

static void storage_textures(void **state) {
    (void)state;
    uint32_t counts[2][2] = {{5, 6}, {7, 8}};
    uint32_t colours[2][2] = {0};
    run_compute(
        "cs_5_0\ndcl_uav_typed_texture2d (uint,uint,uint,uint) u0\n"
        "dcl_uav_typed_texture1darray (unorm,unorm,unorm,unorm) u1\n"
        "dcl_input vThreadID.xy\ndcl_temps 2\ndcl_thread_group 3, 3, 1\n"
        "ld_uav_typed r0.x, vThreadID.xyyy, u0.x\nresinfo_uint r0.y, l(0), u0.y\n"
        "imul null, r0.x, r0.x, r0.y\nstore_uav_typed u0.xyzw, vThreadID.xyyy, r0.xxxx\n"
        "utof r1.xy, vThreadID.xyxx\nmov r1.zw, l(0, 0, 0.2, 1.0)\n"
        "store_uav_typed u1.xyzw, vThreadID.xyyy, r1.xyzw\n",
        (gpu_data[]){{counts, .width = 2, .height = 2}, {colours, .width = 2, .layers = 2}});
    ASSERT_WORDS(counts[0], 10, 12);
    ASSERT_WORDS(counts[1], 14, 16);
    ASSERT_WORDS(colours[0], 0xff330000, 0xff3300ff);
    ASSERT_WORDS(colours[1], 0xff33ff00, 0xff33ffff);
}

static void a_texture_and_a_sampler_chosen_at_run_time(void **state) {
    (void)state;
    uint32_t first[2] = {0x00, 0xff};
    uint32_t second[2] = {0x33, 0x33};
    gpu_data data[] = {{first, .width = 2}, {second, .width = 2}, {0}, {.filters = true}};
    weft_dxbc *shader = translate(
        "ps_5_1\ndcl_sampler S0[0:1], mode_default, space=0\n"
        "dcl_resource_texture2d (float,float,float,float) T0[4:5], space=0\n"
        "dcl_input_ps_siv linear noperspective v0.xy, position\ndcl_output o0.x\ndcl_temps 1\n"
        "ftou r0.xy, v0.xyxx\nsample o0.x, l(0.625, 0.5, 0, 0), T0[r0.y + 4].x, S0[r0.x + 0]\n",
        NULL);
    assert_contains(weft_dxbc_wgsl(shader), "diagnostic(off");
    run(shader, (gpu_job){.data = data, .vertices = cover, .vertex_count = 3, .image = &image});
    const float precision = 1.0F / UINT8_MAX;
    assert_float_equal(wf_dx_float_of(image.targets[0][0][0]), 1, precision);
    assert_float_equal(wf_dx_float_of(image.targets[0][1][0]), 0.75F, precision);
    assert_float_equal(wf_dx_float_of(image.targets[0][GPU_SIDE][0]), 0.2F, precision);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples),
        cmocka_unit_test(loads),
        cmocka_unit_test(queries),
        cmocka_unit_test(comparisons),
        cmocka_unit_test(storage_textures),
        cmocka_unit_test(a_texture_and_a_sampler_chosen_at_run_time),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
