/* How the WGSL reads, and what the reflection says. Dawn later compiles all that is made here. */
#include <stdio.h>

#include "support.h"

#define TEXTURED                                                                                   \
    "ps_5_0\ndcl_constantbuffer cb0[1], immediateIndexed\ndcl_sampler s0, mode_default\n"          \
    "dcl_resource_texture2d (float,float,float,float) t0\ndcl_input_ps linear v1.xy\n"             \
    "dcl_output o0.xyzw\ndcl_temps 2\n"
#define SAMPLE "sample o0.xyzw, v1.xyxx, t0.xyzw, s0\n"
#define VERTEX                                                                                     \
    "vs_5_0\ndcl_constantbuffer cb0[2], immediateIndexed\ndcl_output_siv o0.xyzw, position\n"      \
    "dcl_output o1.xy\nmov o0.xyzw, cb0[1].xyzw\nmov o1.xy, cb0[0].xyxx\n"

enum {
    SOURCE_SIZE = 1024
};

static void float_code_reads_as_float_code(void **state) {
    (void)state;
    weft_dxbc *shader = translate(
        TEXTURED
        ".bind Light b0\n.member direction 0 12 float 1 3 0\n.member steps 12 4 int 1 1 0\n"
        "mov r0.xy, l(0, 0, 0, 0)\nloop\nige r1.x, r0.y, cb0[0].w\nbreakc_nz r1.x\n"
        "dp2 r1.x, v1.xyxx, cb0[0].xyxx\nlt r1.y, l(0.0), r1.x\nand r1.x, r1.y, r1.x\n"
        "mad r0.x, r0.x, l(0.5), -r1.x\niadd r0.y, r0.y, l(1)\nendloop\n"
        "mov o0.xyz, r0.xxxx\nmov o0.w, l(1.0)\nret\n",
        NULL);
    assert_contains(weft_dxbc_wgsl(shader),
                    "fn main(input: PixelInput) -> PixelOutput {\n"
                    "    var r0 = 0.0;\n"
                    "    var r0_1 = 0i;\n"
                    "    loop {\n"
                    "        if r0_1 >= Light.steps {\n"
                    "            break;\n"
                    "        }\n"
                    "        let r1 = dot(input.TEXCOORD1.xy, Light.direction.xy);\n"
                    "        r0 = r0 * 0.5 - select(0.0, r1, 0.0 < r1);\n"
                    "        r0_1 = r0_1 + 1i;\n"
                    "    }\n");
    assert_lacks(weft_dxbc_wgsl(shader), "bitcast");
    weft_dxbc_destroy(shader);
}

static void merged_values_are_declared_in_the_nearest_scope(void **state) {
    (void)state;
    weft_dxbc *shader =
        translate(TEXTURED "if_nz cb0[0].x\nif_nz cb0[0].y\nmov r0.xy, v1.xyxx\nelse\n"
                           "mov r0.xy, v1.yxxx\nendif\nsqrt o0.xy, r0.xyxx\nendif\n",
                  NULL);
    assert_contains(weft_dxbc_wgsl(shader), "    if cb0[0].x != 0u {\n"
                                            "        var r0: vec2f;\n"
                                            "        if cb0[0].y != 0u {\n");
    weft_dxbc_destroy(shader);
}

static void names_are_made_safe(void **state) {
    (void)state;
    static const char *const names[] = {"$Globals",      "filter",  "select",     "main",  "r0",
                                        "tmp0",          "d3d_max", "2d",         "__x",   "a[0].b",
                                        "*/\"\\",        "t0_load", "PixelInput", "vec4f", "input",
                                        "textureSample", "level",   "caf\xc3\xa9"};
    for (size_t i = 0; i < WF_COUNT(names); i++) {
        char source[SOURCE_SIZE];
        snprintf(
            source, sizeof source,
            TEXTURED
            ".bind %s b0\n.member %s 0 4 float 1 1 0\n.member %s 4 4 float 1 1 0\n.bind %s s0\n"
            "max r0.xy, v1.xyxx, cb0[0].xyxx\nsample r1.xyzw, r0.xyxx, t0.xyzw, s0\n"
            "ld r0.xyzw, r0.xyxx, t0.xyzw\nmovc o0.xyzw, r1.xxxx, r1.xyzw, r0.xyzw\n",
            names[i], names[i], names[i], names[i]);
        weft_dxbc *shader = translate(source, NULL);
        const char *error = gpu_check_module(weft_dxbc_wgsl(shader));
        if (error)
            fail_msg("%s", error);
        weft_dxbc_destroy(shader);
    }
}

static void the_derivative_opt_out_is_only_where_needed(void **state) {
    (void)state;
    static const struct {
        const char *code;
        bool is_needed;
    } cases[] = {
        {SAMPLE, false},
        {"if_nz cb0[0].x\n" SAMPLE "endif\n", false},
        {"if_nz v1.x\n" SAMPLE "endif\n", true},
        {"if_nz v1.x\nsample_l o0.xyzw, v1.xyxx, t0.xyzw, s0, l(0)\nendif\n", false},
        {"if_nz v1.x\nmov r0.x, l(1)\nendif\n" SAMPLE, false},
        {"if_nz v1.x\nmov r0.x, l(1)\nendif\nif_nz r0.x\n" SAMPLE "endif\n", true},
        {"mov r0.x, v1.x\nmov o0.x, r0.x\nmov r0.x, cb0[0].x\nif_nz r0.x\n" SAMPLE "endif\n",
         false},
        {"discard_nz v1.x\n" SAMPLE, false},
        {"retc_nz v1.x\n" SAMPLE, true},
        {"retc_nz cb0[0].x\n" SAMPLE, false},
        {"loop\n" SAMPLE "breakc_nz v1.x\nendloop\n", true},
        {"loop\nbreakc_nz v1.x\nendloop\n" SAMPLE, false},
        {"switch v1.x\ncase l(0)\nret\nendswitch\nderiv_rtx o0.x, v1.x\n", true},
        {"callc_nz v1.x, l0\nret\nlabel l0\n" SAMPLE, true},
        {"callc_nz cb0[0].x, l0\nret\nlabel l0\n" SAMPLE, false},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        char source[SOURCE_SIZE];
        snprintf(source, sizeof source, TEXTURED "%s", cases[i].code);
        weft_dxbc *shader = translate(source, NULL);
        (cases[i].is_needed ? assert_contains : assert_lacks)(weft_dxbc_wgsl(shader),
                                                              "diagnostic(off");
        weft_dxbc_destroy(shader);
    }
}

static void assert_place(const weft_dxbc *shader, size_t index, uint32_t group, uint32_t binding,
                         unsigned visibility) {
    const weft_dxbc_binding *entry = &weft_dxbc_reflect(shader)->bindings[index];
    ASSERT_WORDS(((uint32_t[]){entry->group, entry->binding, entry->visibility}), group, binding,
                 visibility);
}

static void default_bindings_are_stable(void **state) {
    (void)state;
    weft_dxbc *shader = translate(
        "cs_5_1\ndcl_constantbuffer CB0[3:3][1], immediateIndexed, space=0\n"
        "dcl_resource_texture2d (float,float,float,float) T0[127:127], space=0\n"
        "dcl_resource_raw T1[0:0], space=0\ndcl_sampler S0[2:2], mode_default, space=1\n"
        "dcl_uav_structured U0[4:9], 4, space=3\ndcl_temps 1\ndcl_thread_group 512, 1, 1\n"
        "sample_l r0.x, CB0[3][0].xyxx, T0[127].x, S0[2], l(0)\nimm_atomic_alloc r0.y, U0[5]\n"
        "store_structured U0[5].x, r0.y, l(0), r0.x\n",
        NULL);
    const weft_dxbc_reflection *reflection = weft_dxbc_reflect(shader);
    assert_int_equal(reflection->binding_count, 5); /* nothing that is not used */
    assert_place(shader, 0, 0, 3, WEFT_DXBC_COMPUTE);
    assert_place(shader, 1, 0, 255, WEFT_DXBC_COMPUTE);
    assert_place(shader, 2, 1, 258, WEFT_DXBC_COMPUTE);
    assert_place(shader, 3, 3, 325, WEFT_DXBC_COMPUTE);
    assert_place(shader, 4, 3, 389, WEFT_DXBC_COMPUTE);
    assert_int_equal(reflection->entry_points[0].workgroup_size[0], 512);
    assert_contains(weft_dxbc_json(shader),
                    "\"requiredLimits\": {\"maxComputeInvocationsPerWorkgroup\": 512, "
                    "\"maxComputeWorkgroupSizeX\": 512}");
    weft_dxbc_destroy(shader);
}

static void a_pair_has_one_layout(void **state) {
    (void)state;
    const char *pixel = TEXTURED "sample o0.xyzw, cb0[0].xyxx, t0.xyzw, s0\n";
    weft_dxbc *apart = translate_pair(VERTEX, pixel, NULL);
    assert_place(apart, 0, 0, 0, WEFT_DXBC_VERTEX);
    assert_place(apart, 1, 0, 512, WEFT_DXBC_PIXEL);
    weft_dxbc_destroy(apart);

    weft_dxbc *shared =
        translate_pair(VERTEX, pixel, &(weft_dxbc_options){.shared_registers = true});
    assert_place(shared, 0, 0, 0, WEFT_DXBC_VERTEX | WEFT_DXBC_PIXEL);
    assert_int_equal(weft_dxbc_reflect(shared)->bindings[0].min_size, 32);
    weft_dxbc_destroy(shared);

    weft_dxbc *none;
    assert_int_equal(try_translate_pair(pixel, VERTEX, NULL, &none), WEFT_ERROR_ARGUMENT);
    assert_contains(weft_last_error(), "it must be vs and ps, not ps and vs");
    assert_int_equal(
        try_translate_pair(VERTEX, "ps_4_0\ndcl_input_ps linear v1.x : FOG0 float\n", NULL, &none),
        WEFT_ERROR_ARGUMENT);
    assert_contains(weft_last_error(),
                    "takes FOG0 from register 1, where the vertex shader gives TEXCOORD1");
}

static void overrides_move_and_describe(void **state) {
    (void)state;
    const weft_dxbc_override overrides[] = {
        {{WEFT_DXBC_CLASS_T, 0}, .placed = true, .group = 5, .binding = 5},
        {{WEFT_DXBC_CLASS_T, 0}, WEFT_DXBC_PIXEL, true, 2, 7},
        {{WEFT_DXBC_CLASS_T, 0}, WEFT_DXBC_VERTEX, true, 3, 3},
        {{WEFT_DXBC_CLASS_T, 0}, .sample_type = WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT},
    };
    weft_dxbc *shader =
        translate(TEXTURED SAMPLE, &(weft_dxbc_options){overrides, WF_COUNT(overrides)});
    assert_place(shader, 1, 2, 7, WEFT_DXBC_PIXEL);
    assert_int_equal(weft_dxbc_reflect(shader)->bindings[0].type, WEFT_DXBC_NON_FILTERING_SAMPLER);
    weft_dxbc_destroy(shader);

    static const struct {
        weft_dxbc_override override;
        const char *message;
    } wrong[] = {
        {{{WEFT_DXBC_CLASS_T, 0}, .placed = true, .binding = 768}, "binding clash"},
        {{{WEFT_DXBC_CLASS_T, 0}, .format = "rgba9000"}, "no format is named \"rgba9000\""},
        {{{WEFT_DXBC_CLASS_T, 0}, .format = "r8uint"}, "r8uint holds another type"},
        {{{WEFT_DXBC_CLASS_T, 0}, .sample_type = WEFT_DXBC_SAMPLE_UINT},
         "the sample type does not fit"},
    };
    for (size_t i = 0; i < WF_COUNT(wrong); i++) {
        assert_int_equal(
            try_translate(TEXTURED SAMPLE, &(weft_dxbc_options){&wrong[i].override, 1}, &shader),
            WEFT_ERROR_ARGUMENT);
        assert_contains(weft_last_error(), wrong[i].message);
    }
}

static void optional_features_are_reported(void **state) {
    (void)state;
    weft_dxbc *pair = translate_pair(
        "vs_5_0\ndcl_input v0.xyzw\ndcl_output_siv o0.xyzw, position\ndcl_output_siv o1.xyz, clip_distance\n"
        "mov o0.xyzw, v0.xyzw\nmov o1.xyz, v0.zyxx\n",
        "ps_5_0\ndcl_input_ps_siv linear v1.y, clip_distance\ndcl_input_ps_sgv constant v2.x, primitive_id\n"
        "dcl_output o0.xyzw\ndcl_output o1.xyzw\nmov_sat o0.xyzw, v1.yyyy\nutof o1.xyzw, v2.xxxx\n",
        &(weft_dxbc_options){.extensions = true, .dual_source = true, .assume_no_nan = true});
    assert_contains(weft_dxbc_json(pair),
                    "[\"clip-distances\", \"primitive-index\", \"dual-source-blending\"]");
    assert_contains(weft_dxbc_wgsl(pair),
                    "array<f32, 3>(input.TEXCOORD0.z, input.TEXCOORD0.y, input.TEXCOORD0.x)");
    assert_lacks(weft_dxbc_wgsl(pair), "d3d_saturate");
    weft_dxbc_destroy(pair);

    weft_dxbc_override format = {{WEFT_DXBC_CLASS_U, 0}, .format = "r8unorm"};
    weft_dxbc *shader =
        translate("cs_5_0\ndcl_uav_typed_texture2d (unorm,unorm,unorm,unorm) u0\n"
                  "dcl_thread_group 1, 1, 1\nstore_uav_typed u0.xyzw, l(0), l(1.0)\n",
                  &(weft_dxbc_options){&format, 1});
    assert_string_equal(weft_dxbc_reflect(shader)->features[0], "texture-formats-tier1");
    weft_dxbc_destroy(shader);
}

static void members_and_lines_are_reflected(void **state) {
    (void)state;
    weft_dxbc *shader = translate(
        TEXTURED ".bind Bones b0\n.member pose 0 96 float 4 3 2\n"
                 "mul r0.xy, v1.xyxx, cb0[0].xyxx\nsample o0.xyzw, r0.xyxx, t0.xyzw, s0\nret\n",
        NULL);
    assert_contains(weft_dxbc_json(shader),
                    "{\"name\": \"pose\", \"offset\": 0, \"size\": 96, \"type\": \"float\", "
                    "\"elements\": 2, \"rows\": 4, \"columns\": 3, \"columnMajor\": true}");
    const weft_dxbc_entry_point *entry = weft_dxbc_reflect(shader)->entry_points;
    assert_int_equal(entry->line_count, 2);
    assert_int_equal(entry->lines[0].instruction, 1);
    const char *line = weft_dxbc_wgsl(shader);
    for (uint32_t number = 1; number < entry->lines[0].line; number++)
        line = strchr(line, '\n') + 1;
    const char *expected = "    let o0 = textureSample(";
    assert_memory_equal(line, expected, strlen(expected));
    weft_dxbc_destroy(shader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float_code_reads_as_float_code),
        cmocka_unit_test(merged_values_are_declared_in_the_nearest_scope),
        cmocka_unit_test(names_are_made_safe),
        cmocka_unit_test(the_derivative_opt_out_is_only_where_needed),
        cmocka_unit_test(default_bindings_are_stable),
        cmocka_unit_test(a_pair_has_one_layout),
        cmocka_unit_test(overrides_move_and_describe),
        cmocka_unit_test(optional_features_are_reported),
        cmocka_unit_test(members_and_lines_are_reflected),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
