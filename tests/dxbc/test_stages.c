/* Vertex and pixel shaders, alone and in pairs: system values, varyings and targets. */
#include <math.h>

#include "support.h"

#define POSITION "dcl_input_ps_siv linear noperspective v0.xyzw, position\n"

static gpu_image image;

/* One clockwise triangle that covers the target, with w = 2. */
static const float cover[3][4] = {{-2, -2, 1, 2}, {-2, 6, 1, 2}, {6, -2, 1, 2}};

static const uint32_t *pixel(int target, int x, int y) {
    return image.targets[target][y * GPU_SIDE + x];
}

static void assert_pixel(const uint32_t *actual, float x, float y, float z, float w) {
    const float expected[] = {x, y, z, w};
    for (int lane = 0; lane < 4; lane++)
        assert_float_equal(wf_dx_float_of(actual[lane]), expected[lane], 1e-4F);
}

static void draw(weft_dxbc *shader, const void *vertices, gpu_data *data) {
    run(shader, (gpu_job){.data = data, .vertices = vertices, .vertex_count = 3, .image = &image});
}

static void system_values_targets_and_depth(void **state) {
    (void)state;
    draw(
        translate(
            "ps_5_0\n" POSITION "dcl_input_ps_sgv constant v1.x, is_front_face\n"
            "dcl_input_ps_sgv constant v1.y, sampleIndex\ndcl_input vCoverage\n"
            "dcl_output o0.xyzw\ndcl_output o2.xyz : SV_Target2 uint\n"
            "dcl_output o3.x : SV_Target3 int\ndcl_output oDepthGE\ndcl_output oMask\ndcl_temps 1\n"
            "mov o0.xyzw, v0.xyzw\nmov o2.xy, v1.xyxx\nmov o2.z, vCoverage\nftoi o3.x, -v0.x\n"
            "mov oDepthGE, l(0.75)\nlt oMask, v0.y, l(8.0)\nlt r0.x, v0.x, l(8.0)\ndiscard_z r0.x\n",
            NULL),
        cover, NULL);
    assert_pixel(pixel(0, 3, 5), 3.5F, 5.5F, 0.5F, 2);
    ASSERT_WORDS(pixel(2, 3, 5), 0xffffffff, 0, 1, 0);
    ASSERT_WORDS(pixel(3, 3, 5), 0xfffffffd, 0, 0, 0);
    assert_true(image.depth[0] == 0.75F);
    assert_pixel(pixel(0, 9, 5), 0, 0, 0, 0); /* discarded */
    assert_pixel(pixel(0, 3, 9), 0, 0, 0, 0); /* masked */
}

static void derivatives(void **state) {
    (void)state;
    draw(translate(
             "ps_5_0\n" POSITION "dcl_output o0.xyzw\ndcl_output o1.xy\ndcl_temps 1\n"
             "mul r0.x, v0.x, v0.y\nmad r0.y, v0.x, l(3.0), -v0.y\n"
             "deriv_rtx_fine o0.x, r0.x\nderiv_rty_fine o0.y, r0.x\nderiv_rtx_coarse o0.z, r0.y\n"
             "deriv_rty_coarse o0.w, r0.y\nderiv_rtx o1.x, r0.y\nderiv_rty o1.y, r0.y\n",
             NULL),
         cover, NULL);
    assert_pixel(pixel(0, 2, 4), 4.5F, 2.5F, 3, -1);
    assert_pixel(pixel(1, 2, 4), 3, -1, 0, 0);
}

/* The vertex shader cannot know the modes; the pair takes them from the pixel shader. */
static void a_pair_shares_its_varyings(void **state) {
    (void)state;
    static const float vertices[3][8] = {{-1, -1, 0, 1, 0}, {-1, 3, 0, 1, 0}, {12, -4, 0, 4, 1}};
    float constants[2][4] = {{7}, {100}};
    weft_dxbc *pair = translate_pair(
        "vs_5_0\ndcl_constantbuffer cb0[1], immediateIndexed\ndcl_input v0.xyzw\ndcl_input v1.x\n"
        "dcl_output_siv o0.xyzw, position\ndcl_output o1.x\ndcl_output o2.x\ndcl_output o3.x : A0 float\n"
        "dcl_output o3.y : B0 int\ndcl_output o4.x\ndcl_output o5.xyzw\n"
        "mov o0.xyzw, v0.xyzw\nmov o1.x, v1.x\nmov o2.x, v1.x\nadd o3.x, v1.x, cb0[0].x\nmov o3.y, l(-5)\n"
        "mov o4.x, v1.x\nmov o5.xyzw, v0.xyzw\n",
        "ps_5_0\ndcl_constantbuffer cb0[1], immediateIndexed\ndcl_input_ps linear v1.x\n"
        "dcl_input_ps linear noperspective v2.x\ndcl_input_ps constant v3.x : a0 float\n"
        "dcl_input_ps constant v3.y : b0 int\ndcl_input_ps linear centroid v4.x\n"
        "dcl_input_ps_siv constant v6.x, rendertarget_array_index\ndcl_output o0.xyzw\ndcl_output o1.xy\n"
        "mov o0.x, v1.x\nmov o0.y, v2.x\nadd o0.z, v3.x, cb0[0].x\nitof o0.w, v3.y\nmov o1.x, v4.x\n"
        "utof o1.y, v6.x\n",
        NULL);
    assert_lacks(weft_dxbc_wgsl(pair), "TEXCOORD5");
    draw(pair, vertices, (gpu_data[]){DATA(constants[0]), DATA(constants[1])});
    float screen = 7.5F / (2 * GPU_SIDE);
    float perspective = (screen / 4) / (1 - screen + screen / 4);
    assert_pixel(pixel(0, 7, 3), perspective, screen, 107, -5);
    assert_pixel(pixel(1, 7, 3), perspective, 0, 0, 0);
}

static void ids_leave_out_the_base(void **state) {
    (void)state;
    uint32_t bases[2] = {30, 9};
    weft_dxbc *shader =
        translate("vs_5_0\ndcl_input_sgv v0.x, vertex_id\ndcl_input_sgv v1.x, instance_id\n"
                  "dcl_output_siv o0.xyzw, position\ndcl_output o1.xy : ID0 uint\ndcl_temps 1\n"
                  "ieq r0.xy, v0.xxxx, l(1, 2, 0, 0)\nmovc o0.xy, r0.xyxx, l(3.0), l(-1.0)\n"
                  "mov o0.zw, l(0, 0, 0, 1.0)\niadd o1.x, v0.x, l(1)\niadd o1.y, v1.x, l(2)\n",
                  NULL);
    run(shader, (gpu_job){.data = &DATA(bases),
                          .vertex_count = 3,
                          .first_vertex = bases[0],
                          .first_instance = bases[1],
                          .image = &image});
    ASSERT_WORDS(pixel(2, 5, 5), 1, 2, 0, 0);
}

static void a_promise_of_zero_bases_leaves_their_buffer_out(void **state) {
    (void)state;
    weft_dxbc *shader = translate("vs_5_0\ndcl_input_sgv v0.x, vertex_id\n"
                                  "dcl_output_siv o0.xyzw, position\nutof o0.xyzw, v0.xxxx\n",
                                  &(weft_dxbc_options){.zero_bases = true});
    assert_lacks(weft_dxbc_wgsl(shader), "@binding");
    weft_dxbc_destroy(shader);
}

#define REFACTORED "dcl_globalFlags refactoringAllowed\n"
#define SQUARED(flags, suffix)                                                                     \
    "vs_5_0\n" flags "dcl_input v0.xyzw\ndcl_output_siv o0.xyzw, position\ndcl_temps 1\n"          \
    "mul" suffix " r0.xyzw, v0.xyzw, v0.wwww\nmov o0.xyzw, r0.xyzw\n"

static void a_precise_position_is_invariant(void **state) {
    (void)state;
    const char *const sources[] = {SQUARED(REFACTORED, ""), SQUARED(REFACTORED, "_precise"),
                                   SQUARED("", "")};
    for (int i = 0; i < 3; i++) {
        weft_dxbc *shader = translate(sources[i], NULL);
        (i > 0 ? assert_contains : assert_lacks)(weft_dxbc_wgsl(shader),
                                                 "@invariant @builtin(position)");
        draw(shader, cover, NULL);
    }
}

static void inputs_and_outputs_can_be_indexed(void **state) {
    (void)state;
    float vertices[3][16];
    for (int i = 0; i < 3; i++) {
        memcpy(vertices[i], (float[16]){0, 0, 0, 0, 10, 11, 12, 13, 20, 21, 22, 23, 1},
               sizeof vertices[i]);
        memcpy(vertices[i], cover[i], sizeof cover[i]);
    }
    draw(
        translate(
            "vs_5_0\ndcl_input v0.xyzw\ndcl_input v1.xyzw\ndcl_input v2.xyzw\ndcl_input v3.x\n"
            "dcl_output_siv o0.xyzw, position\ndcl_output o1.xyzw\ndcl_output o2.xyzw\ndcl_temps 1\n"
            "dcl_indexrange v1.xyzw 2\ndcl_indexrange o1.xyzw 2\nmov o0.xyzw, v0.xyzw\nftou r0.x, v3.x\n"
            "mov o1.xyzw, l(5.0)\ncall l0\nret\nlabel l0\nmov o[r0.x + 1].yzw, v[r0.x + 1].wzyx\n",
            NULL),
        vertices, NULL);
    assert_pixel(pixel(2, 1, 1), 5, 5, 5, 5);
    assert_pixel(pixel(3, 1, 1), 0, 22, 21, 20);
}

static void a_vertex_shader_with_no_position_draws_nothing(void **state) {
    (void)state;
    draw(translate("vs_5_0\ndcl_input v0.xyzw\ndcl_output o0.xyzw\nmov o0.xyzw, v0.xyzw\n", NULL),
         cover, NULL);
    for (int i = 0; i < GPU_PIXELS; i++)
        assert_true(image.depth[i] == 1);
}

static void a_pixel_shader_can_write_buffers(void **state) {
    (void)state;
    uint32_t count = 0;
    draw(translate("ps_5_0\ndcl_uav_raw u1\n" POSITION "dcl_temps 1\nlt r0.x, v0.x, l(4.0)\n"
                   "discard_nz r0.x\natomic_iadd u1, l(0), l(1)\n",
                   NULL),
         cover, &DATA(count));
    assert_int_equal(count, (GPU_SIDE - 4) * GPU_SIDE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(system_values_targets_and_depth),
        cmocka_unit_test(derivatives),
        cmocka_unit_test(a_pair_shares_its_varyings),
        cmocka_unit_test(ids_leave_out_the_base),
        cmocka_unit_test(a_promise_of_zero_bases_leaves_their_buffer_out),
        cmocka_unit_test(a_precise_position_is_invariant),
        cmocka_unit_test(inputs_and_outputs_can_be_indexed),
        cmocka_unit_test(a_vertex_shader_with_no_position_draws_nothing),
        cmocka_unit_test(a_pixel_shader_can_write_buffers),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
