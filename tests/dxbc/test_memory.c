/* Constants, buffers, group-shared memory, atomics and barriers, run on the device. */
#include <stdio.h>

#include "support.h"

#define ONE_THREAD "dcl_temps 4\ndcl_thread_group 1, 1, 1\n"

enum {
    SOURCE_SIZE = 2048
};

static void count_up(uint32_t *words, size_t count, uint32_t first) {
    for (uint32_t i = 0; i < count; i++)
        words[i] = first + i;
}

/* HLSL packs a float3 after a float, and a float after an array's last element. */
static void named_constants_keep_their_bytes(void **state) {
    (void)state;
    uint32_t constants[32];
    uint32_t out[16] = {0};
    count_up(constants, WF_COUNT(constants), 100);
    weft_dxbc *shader = translate(
        "cs_5_0\n.bind Scene b0\n.member a 4 4 uint 1 1 0\n.member odd 20 12 uint 1 3 0\n"
        ".member list 32 20 uint 1 1 2\n.member after 52 4 int 1 1 0\n.member pair 56 8 uint 1 2 0\n"
        ".member turn 80 44 uint 3 3 0\n"
        "dcl_constantbuffer cb0[8], immediateIndexed\ndcl_uav_raw u0\n" ONE_THREAD
        "mov r0.x, cb0[0].y\nmov r0.yzw, cb0[1].xyzw\nstore_raw u0.xyzw, l(0), r0.xyzw\n"
        "store_raw u0.xyzw, l(16), cb0[3].wzyx\nstore_raw u0.x, l(32), cb0[2].x\n"
        "store_raw u0.xyz, l(36), cb0[7].xyzx\n",
        NULL);
    assert_contains(weft_dxbc_wgsl(shader), "Scene.odd_z");
    assert_contains(weft_dxbc_wgsl(shader), "Scene.turn[2]");
    run(shader, (gpu_job){.data = (gpu_data[]){DATA(constants), DATA(out)}});
    ASSERT_WORDS(out, 101, 105, 106, 107, 115, 114, 113, 112, 108, 128, 129, 130, 0);
}

static void rows_past_the_end_are_zero(void **state) {
    (void)state;
    uint32_t constants[8];
    uint32_t out[4][4];
    count_up(constants, WF_COUNT(constants), 1);
    run_compute(
        "cs_5_0\ndcl_immediateConstantBuffer { { 10, 0x7fc00000, 0, 0}, { 20, 0xff800000, 0, 0} }\n"
        "dcl_constantbuffer cb0[2], dynamicIndexed\ndcl_uav_structured u0, 16\n"
        "dcl_input vThreadID.x\ndcl_temps 2\ndcl_thread_group 4, 1, 1\n"
        "iadd r1.x, vThreadID.x, l(-2)\nmov r0.x, cb0[r1.x + 1].y\nmov r0.yz, icb[r1.x + 2].xxyx\n"
        "mov r0.w, icb[1].x\nstore_structured u0.xyzw, vThreadID.x, l(0), r0.xyzw\n",
        (gpu_data[]){DATA(constants), DATA(out)});
    ASSERT_WORDS(out[0], 0, 10, 0x7fc00000, 20);
    ASSERT_WORDS(out[1], 2, 20, 0xff800000, 20);
    ASSERT_WORDS(out[2], 6, 0, 0, 20);
    ASSERT_WORDS(out[3], 0, 0, 0, 20);
}

static void outside_a_buffer_reads_zero_and_writes_nothing(void **state) {
    (void)state;
    uint32_t raw[3] = {1, 2, 3};
    uint32_t structured[4] = {4, 5, 6, 7};
    uint32_t out[14] = {0};
    uint32_t small[2] = {8, 9};
    run_compute(
        "cs_5_0\ndcl_resource_raw t0\ndcl_resource_structured t1, 8\ndcl_uav_raw u0\n"
        "dcl_uav_structured u1, 8\n" ONE_THREAD
        "ld_raw r0.xyzw, l(4), t0.wzyx\nstore_raw u0.xyzw, l(0), r0.xyzw\n"
        "ld_structured r0.x, l(1), l(4), t1.x\nld_structured r0.y, l(2), l(0), t1.x\n"
        /* This element's offset wraps to 0 in 32 bits. */
        "ld_structured r0.z, l(0x80000000), l(0), t1.x\nld_raw r0.w, l(-4), t0.x\n"
        "store_raw u0.xyzw, l(16), r0.xyzw\n"
        "bufinfo r0.x, t0.x\nbufinfo r0.y, t1.x\nimm_atomic_iadd r0.z, u1, l(1, 0, 0, 0), l(5)\n"
        "store_raw u0.xyz, l(32), r0.xyzx\nstore_raw u0.xyzw, l(48), l(11, 12, 13, 14)\n"
        "store_structured u1.xy, l(1), l(0), l(77)\nstore_structured u1.x, l(0x80000000), l(0), l(77)\n",
        (gpu_data[]){DATA(raw), DATA(structured), DATA(out), DATA(small)});
    ASSERT_WORDS(out, 0, 0, 3, 2, 7, 0, 0, 0, 12, 2, 0, 0, 11, 12);
    ASSERT_WORDS(small, 8, 9);
}

/* Each is tried with a result on a buffer, and without one in group-shared memory. */
static void every_atomic(void **state) {
    (void)state;
    static const struct {
        const char *with_result, *without, *values;
        uint32_t after; /* of a word that held -6 */
    } cases[] = {
        {"and", "and", "l(0xff)", 0xfa},
        {"or", "or", "l(1)", 0xfffffffb},
        {"xor", "xor", "l(-1)", 5},
        {"iadd", "iadd", "l(10)", 4},
        {"imax", "imax", "l(3)", 3},
        {"imax", "imax", "l(-7)", 0xfffffffa},
        {"imin", "imin", "l(3)", 0xfffffffa},
        {"imin", "imin", "l(-7)", 0xfffffff9},
        {"umax", "umax", "l(3)", 0xfffffffa},
        {"umin", "umin", "l(3)", 3},
        {"exch", "and", "l(8)", 8},
        {"cmp_exch", "cmp_store", "l(-6), l(9)", 9},
        {"cmp_exch", "cmp_store", "l(6), l(9)", 0xfffffffa},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        char source[SOURCE_SIZE];
        snprintf(
            source, sizeof source,
            "cs_5_0\ndcl_uav_raw u0\ndcl_tgsm_raw g0, 8\n" ONE_THREAD
            "imm_atomic_%s r0.x, u0, l(4), %s\nstore_raw g0.x, l(4), l(-6)\natomic_%s g0, l(4), %s\n"
            "ld_raw r0.y, l(4), g0.x\nstore_raw u0.xy, l(8), r0.xyxx\n",
            cases[i].with_result, cases[i].values, cases[i].without, cases[i].values);
        uint32_t words[4] = {1, 0xfffffffa};
        run_compute(source, &DATA(words));
        ASSERT_WORDS(words, 1, cases[i].after, 0xfffffffa, cases[i].after);
    }
}

static void counters_append_and_consume(void **state) {
    (void)state;
    uint32_t taken[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    uint32_t given[8] = {0};
    uint32_t counters[2] = {6, 1};
    run_compute("cs_5_0\ndcl_uav_structured u0, 4\ndcl_uav_structured_opc u1, 4\ndcl_temps 1\n"
                "dcl_thread_group 4, 1, 1\nimm_atomic_consume r0.x, u0\n"
                "ld_structured r0.y, r0.x, l(0), u0.x\nimm_atomic_alloc r0.x, u1\n"
                "store_structured u1.x, r0.x, l(0), r0.y\n",
                (gpu_data[]){DATA(taken), DATA(given), DATA(counters[0]), DATA(counters[1])});
    ASSERT_WORDS(counters, 2, 5);
    assert_int_equal(given[1] + given[2] + given[3] + given[4], 4 + 8 + 16 + 32);
}

static void a_reduction_through_shared_memory(void **state) {
    (void)state;
    uint32_t words[64];
    count_up(words, WF_COUNT(words), 1);
    weft_dxbc *shader = translate(
        "cs_5_0\ndcl_uav_structured u0, 4\ndcl_input vThreadIDInGroupFlattened\ndcl_temps 2\n"
        "dcl_tgsm_structured g0, 4, 64\ndcl_thread_group 8, 4, 2\n"
        "mov r1.x, vThreadIDInGroupFlattened\nld_structured r0.x, r1.x, l(0), u0.x\n"
        "store_structured g0.x, r1.x, l(0), r0.x\nmov r1.y, l(32)\n"
        "loop\nsync_g_t\nbreakc_z r1.y\nult r0.y, r1.x, r1.y\nif_nz r0.y\n"
        "iadd r0.y, r1.x, r1.y\nld_structured r0.y, r0.y, l(0), g0.x\niadd r0.x, r0.x, r0.y\n"
        "store_structured g0.x, r1.x, l(0), r0.x\nendif\nushr r1.y, r1.y, l(1)\nendloop\n"
        "ld_structured r0.x, l(0), l(0), g0.x\nsync_ugroup_t\nstore_structured u0.x, r1.x, l(0), r0.x\n",
        NULL);
    assert_lacks(weft_dxbc_wgsl(shader), "d3d_agree");
    run(shader, (gpu_job){.data = &DATA(words)});
    assert_int_equal(words[0], 64 * 65 / 2);
    assert_int_equal(words[63], 64 * 65 / 2);
}

/* fxc trusts a count that all threads read from shared memory after a barrier. WGSL does not. */
static void a_barrier_under_a_shared_count(void **state) {
    (void)state;
    uint32_t words[16] = {0};
    weft_dxbc *shader = translate(
        "cs_5_0\ndcl_uav_raw u0\ndcl_input vThreadID.x\ndcl_temps 2\ndcl_tgsm_raw g0, 8\n"
        "dcl_thread_group 16, 1, 1\nif_z vThreadID.x\nstore_raw g0.xy, l(0), l(0)\nendif\nsync_g_t\n"
        "and r0.x, vThreadID.x, l(1)\natomic_iadd g0, l(0), r0.x\nsync_g_t\n"
        "ld_raw r0.x, l(0), g0.x\nswitch r0.x\ncase l(8)\nloop\nbreakc_z r0.x\ncall l0\n"
        "iadd r0.x, r0.x, l(-1)\nendloop\nbreak\nendswitch\n"
        "ld_raw r0.x, l(4), g0.x\nishl r0.y, vThreadID.x, l(2)\nstore_raw u0.x, r0.y, r0.x\nret\n"
        "label l0\natomic_iadd g0, l(4), l(1)\nsync_g_t\nret\n",
        NULL);
    assert_contains(weft_dxbc_wgsl(shader), "workgroupUniformLoad");
    run(shader, (gpu_job){.data = &DATA(words)});
    assert_int_equal(words[0], 8 * 16);
    assert_int_equal(words[15], 8 * 16);
}

/* Element 1 is written and then read back. All else must stay as it was. */
static void typed_buffers_convert(void **state) {
    (void)state;
    static const struct {
        const char *format, *type, *value;
        uint32_t memory[4], loaded[4];
    } cases[] = {
        {"r32float",
         "float",
         "2.0, 9.0, 9.0, 9.0",
         {0x55555555, 0x40000000, 0x55555555, 0x55555555},
         {0x40000000, 0, 0, 0x3f800000}},
        {"rg32sint",
         "sint",
         "-1, 2, 9, 9",
         {0x55555555, 0x55555555, 0xffffffff, 2},
         {0xffffffff, 2, 0, 1}},
        {"rgba8unorm",
         "unorm",
         "-1.0, 0.2, 2.0, 0x7fc00000",
         {0x55555555, 0x00ff3300, 0x55555555, 0x55555555},
         {0, 0x3e4ccccd, 0x3f800000, 0}},
        {"rg8snorm",
         "snorm",
         "-3.0, 1.0, 0, 0",
         {0x7f815555, 0x55555555, 0x55555555, 0x55555555},
         {0xbf800000, 0x3f800000, 0, 0x3f800000}},
        {"r8uint",
         "uint",
         "300, 0, 0, 0",
         {0x5555ff55, 0x55555555, 0x55555555, 0x55555555},
         {255, 0, 0, 1}},
        {"rgba16sint",
         "sint",
         "-40000, 40000, -2, 3",
         {0x55555555, 0x55555555, 0x7fff8000, 0x0003fffe},
         {0xffff8000, 0x7fff, 0xfffffffe, 3}},
        {"rg16float",
         "float",
         "1.0, -0.5, 0, 0",
         {0x55555555, 0xb8003c00, 0x55555555, 0x55555555},
         {0x3f800000, 0xbf000000, 0, 0x3f800000}},
        {"rgb10a2uint",
         "uint",
         "1, 2, 5000, 7",
         {0x55555555, 0xfff00801, 0x55555555, 0x55555555},
         {1, 2, 1023, 3}},
        {"rg11b10ufloat",
         "float",
         "1.0, -1.0, 2.0, 0",
         {0x55555555, 0x800003c0, 0x55555555, 0x55555555},
         {0x3f800000, 0, 0x40000000, 0x3f800000}},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        char source[SOURCE_SIZE];
        snprintf(source, sizeof source,
                 "cs_5_0\ndcl_uav_typed_buffer (%s) u0\ndcl_uav_raw u1\n" ONE_THREAD
                 "store_uav_typed u0.xyzw, l(1), l(%s)\nstore_uav_typed u0.xyzw, l(16), l(0)\n"
                 "ld_uav_typed r0.xyzw, l(1), u0.xyzw\nld_uav_typed r1.x, l(16), u0.x\n"
                 "store_raw u1.xyzw, l(0), r0.xyzw\nstore_raw u1.x, l(16), r1.x\n",
                 cases[i].type, cases[i].value);
        uint32_t memory[4];
        uint32_t loaded[5];
        memset(memory, 0x55, sizeof memory);
        weft_dxbc_override format = {{WEFT_DXBC_CLASS_U, 0}, .format = cases[i].format};
        run(translate(source, &(weft_dxbc_options){&format, 1}),
            (gpu_job){.data = (gpu_data[]){DATA(memory), DATA(loaded)}});
        assert_words(memory, cases[i].memory, 4);
        assert_words(loaded, cases[i].loaded, 4);
        assert_int_equal(loaded[4], 0);
    }
}

static void registers_of_a_range_are_chosen_at_run_time(void **state) {
    (void)state;
    uint32_t constants[2][4] = {{10}, {20}};
    uint32_t inputs[2] = {1, 2};
    uint32_t outputs[2][3] = {0};
    run_compute(
        "cs_5_1\ndcl_constantbuffer CB0[3:4][1], immediateIndexed, space=0\n"
        "dcl_resource_raw T0[5:6], space=1\ndcl_uav_structured U7[2:3], 4, space=2\n"
        "dcl_input vThreadID.x\ndcl_temps 1\ndcl_thread_group 3, 1, 1\n"
        "mov r0.x, vThreadID.x\nld_raw r0.y, l(0), T0[r0.x + 5].x\n"
        "iadd r0.y, r0.y, CB0[r0.x + 3][0].x\niadd r0.y, r0.y, l(100)\nand r0.z, r0.x, l(1)\n"
        "store_structured U7[r0.z + 2].x, r0.x, l(0), r0.y\n",
        (gpu_data[]){DATA(constants[0]), DATA(constants[1]), DATA(inputs[0]), DATA(inputs[1]),
                     DATA(outputs[0]), DATA(outputs[1])});
    ASSERT_WORDS(outputs[0], 111, 0, 100);
    ASSERT_WORDS(outputs[1], 0, 122, 0);
}

static void thread_ids(void **state) {
    (void)state;
    uint32_t out[4] = {0};
    weft_dxbc *shader = translate(
        "cs_5_0\ndcl_uav_raw u0\ndcl_input vThreadID.xyz\ndcl_input vThreadGroupID.y\n"
        "dcl_input vThreadIDInGroup.xz\ndcl_input vThreadIDInGroupFlattened\ndcl_temps 1\n"
        "dcl_thread_group 2, 3, 4\nieq r0.xyz, vThreadID.xyzx, l(1, 7, 2, 0)\nand r0.x, r0.x, r0.y\n"
        "and r0.x, r0.x, r0.z\nretc_z r0.x\nmov r0.x, vThreadGroupID.y\nmov r0.yz, vThreadIDInGroup.xxzx\n"
        "mov r0.w, vThreadIDInGroupFlattened\nstore_raw u0.xyzw, l(0), r0.xyzw\n",
        NULL);
    run(shader, (gpu_job){.data = &DATA(out), .workgroups = {1, 3, 1}});
    ASSERT_WORDS(out, 2, 1, 2, 15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_constants_keep_their_bytes),
        cmocka_unit_test(rows_past_the_end_are_zero),
        cmocka_unit_test(outside_a_buffer_reads_zero_and_writes_nothing),
        cmocka_unit_test(every_atomic),
        cmocka_unit_test(counters_append_and_consume),
        cmocka_unit_test(a_reduction_through_shared_memory),
        cmocka_unit_test(a_barrier_under_a_shared_count),
        cmocka_unit_test(typed_buffers_convert),
        cmocka_unit_test(registers_of_a_range_are_chosen_at_run_time),
        cmocka_unit_test(thread_ids),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
