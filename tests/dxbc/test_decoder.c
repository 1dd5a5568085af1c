/* Listings, broken files and refusals. Nothing here needs a device. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "support.h"

#define COMPUTE "cs_5_0\ndcl_temps 2\ndcl_thread_group 1, 1, 1\n"
#define PIXEL "ps_5_0\ndcl_temps 2\n"
#define VERTEX "vs_5_0\ndcl_temps 2\n"
#define TEXTURE                                                                                    \
    "dcl_resource_texture2d (float,float,float,float) t0\ndcl_sampler s0, mode_default\n"

static const char listing_5_0[] =
    "ps_5_0\n"
    "dcl_globalFlags refactoringAllowed\n"
    "dcl_immediateConstantBuffer { { 1.000000, 0, -2, 0x7fc00000},\n"
    "                              { 0, 0.500000, 0, 0} }\n"
    "dcl_constantbuffer cb2[12], dynamicIndexed\n"
    "dcl_sampler s1, mode_comparison\n"
    "dcl_resource_texture2darray (float,float,float,float) t3\n"
    "dcl_resource_texture2dms(4) (uint,uint,uint,uint) t4\n"
    "dcl_resource_structured t5, 48\n"
    "dcl_uav_structured_glc_opc u1, 16\n"
    "dcl_input_ps linear noperspective centroid v1.xy\n"
    "dcl_input_ps_sgv constant v2.x, is_front_face\n"
    "dcl_output o0.xyzw\n"
    "dcl_output oDepthLE\n"
    "dcl_temps 2\n"
    "dcl_indexableTemp x0[4], 4\n"
    "mad_sat r0.xz, -|v1.xxyx|, cb2[r1.w + 3].wzyx, l(0.250000, 0.000000, -8.000000, 0.000000)\n"
    "loop\n"
    "  breakc_z r0.x\n"
    "  switch icb[r0.z + 0].y\n"
    "    case l(-3)\n"
    "    and x0[r0.x + 1].y, r0.x, l(0x00ff00ff)\n"
    "    break\n"
    "  endswitch\n"
    "endloop\n"
    "sample_c_lz_aoffimmi_indexable(-8,7,0)(texture2darray)(float,float,float,float) r0.x, v1.xyxx, t3.xxxx, s1, r0.y\n"
    "ld_structured_indexable(structured_buffer, stride=48)(mixed,mixed,mixed,mixed) r1.xy, r0.x, l(16), t5.xyxx\n"
    "resinfo_uint r1.zw, l(0), t4.xxxy\n"
    "udiv null, r0.y, r1.x, l(3)\n"
    "mov oDepthLE, r0.x\n"
    "ret\n";

static const char listing_5_1[] =
    "cs_5_1\n"
    "dcl_constantbuffer CB0[2:5][7], immediateIndexed, space=3\n"
    "dcl_uav_typed_texture3d (unorm,unorm,unorm,unorm) U1[4:*], space=0\n"
    "dcl_tgsm_structured g0, 8, 64\n"
    "dcl_input vThreadIDInGroupFlattened\n"
    "dcl_thread_group 8, 4, 2\n"
    "store_uav_typed U1[r0.x + 4].xyzw, r0.xyzz, CB0[r0.y + 2][6].xyzw\n"
    "sync_uglobal_g_t\n"
    "callc_nz r0.x, l3\n"
    "ret\n";

static void listings_give_back_their_source(void **state) {
    (void)state;
    const char *const sources[] = {listing_5_0, listing_5_1, "gs_4_1\ndcl_maxout 3\nemit\nret\n"};
    for (size_t i = 0; i < WF_COUNT(sources); i++) {
        wf_text bytes = assemble(sources[i]);
        char *listing;
        assert_int_equal(weft_dxbc_disassemble(bytes.data, bytes.length, &listing), WEFT_OK);
        assert_string_equal(listing, sources[i]);
        weft_dxbc_free_listing(listing);
        wf_text_free(&bytes);
    }
}

/* Worked out by hand from the token format, so the assembler and the decoder cannot err together.
 */
static void tokens_follow_the_format(void **state) {
    (void)state;
    static const uint32_t expected[] = {0x00000050, 13,         0x0b002000, 0x00100032, 1,
                                        0x80101e46, 0x00000041, 2,          0x06208006, 3,
                                        4,          0x0010003a, 5};
    wf_text bytes = assemble("ps_5_0\nadd_sat r1.xy, -v2.xyzw, cb3[r5.w + 4].xxxx\n");
    uint32_t actual[WF_COUNT(expected)];
    memcpy(actual, bytes.data + bytes.length - sizeof actual, sizeof actual);
    assert_words(actual, expected, WF_COUNT(expected));
    wf_text_free(&bytes);
}

typedef struct failure {
    const char *source, *message;
} failure;

static void expect_failures(const failure *cases, size_t count, weft_status expected) {
    for (size_t i = 0; i < count; i++) {
        weft_dxbc *shader;
        weft_status status = try_translate(cases[i].source, NULL, &shader);
        if (status != expected)
            fail_msg("status %d (%s) for:\n%s", status, status ? weft_last_error() : "",
                     cases[i].source);
        assert_null(shader);
        assert_contains(weft_last_error(), cases[i].message);
        assert_contains(weft_last_error(), "at byte ");
    }
}

static void malformed_code_is_named(void **state) {
    (void)state;
    static const failure cases[] = {
        {COMPUTE "mov r0.x, r1.x, r1.y\n", "leftover tokens in mov"},
        {COMPUTE "add r0.x, r1.x\n", "too few tokens in add"},
        {COMPUTE "mov -r0.x, r1.x\n", "a negation where none may be"},
        {COMPUTE "and r0.x, -r1.x, r1.x\n", "a negation where none may be"},
        {COMPUTE "iadd r0.x, |r1.x|, r1.x\n", "an absolute-value modifier where none may be"},
        {COMPUTE "iadd_sat r0.x, r1.x, r1.x\n", "saturation of what is not a float"},
        {COMPUTE "mov r0.x, r[r1.x + 0].x\n", "a relative index where none may be"},
        {COMPUTE "dcl_uav_raw u0\nstore_raw u[r0.x + 0].x, l(0), l(0)\n",
         "a relative index where none may be"},
        {COMPUTE "dcl_indexableTemp x0[2], 4\nmov r0.x, x0[x0[r0.x + 0].x + 0].x\n",
         "a relative index where none may be"},
        {COMPUTE "mov r2.x, l(0)\n", "a temporary that is not declared"},
        {COMPUTE "mov r0.x, vThreadID.x\n", "an input or output that is not declared"},
        {COMPUTE "mov l(0), r0.x\n", "a register that cannot be written"},
        {COMPUTE "mov r0.x, cb0[0].x\n", "a handle that is not declared"},
        {COMPUTE "dcl_constantbuffer cb0[2], immediateIndexed\nmov r0.x, cb0[2].x\n",
         "a row past the declared size"},
        {COMPUTE "dcl_indexableTemp x0[2], 2\nmov x0[0].z, l(0)\n",
         "a lane past the declared width"},
        {COMPUTE "dcl_uav_raw u0\ndcl_uav_raw u0\n", "declared twice"},
        {COMPUTE "dcl_uav_raw u0\nld_structured r0.x, l(0), l(0), u0.x\n",
         "a handle that disagrees"},
        {COMPUTE "dcl_resource_raw t0\nstore_raw t0.x, l(0), l(0)\n", "a handle that disagrees"},
        {COMPUTE "dcl_uav_raw u0\nstore_raw u0.xz, l(0), l(0)\n", "a store whose mask has gaps"},
        {COMPUTE "dcl_uav_structured u0, 6\n", "a stride that is not a multiple of 4"},
        {COMPUTE TEXTURE "ld_indexable(texture3d)(float,float,float,float) r0.x, l(0), t0.x\n",
         "a handle that disagrees"},
        {COMPUTE TEXTURE "ld_indexable(texture2d)(uint,uint,uint,uint) r0.x, l(0), t0.x\n",
         "a handle that disagrees"},
        {COMPUTE TEXTURE "sample_c_lz r0.x, l(0), t0.x, s0, l(0)\n", "a sampler that disagrees"},
        {COMPUTE TEXTURE "sample r0.x, l(0), t0.x, s0\n", "an instruction of another stage"},
        {"ps_5_1\ndcl_temps 1\ndcl_resource_raw T0[2:3], space=0\nld_raw r0.x, l(0), T0[4].x\n",
         "outside its declared range"},
        {"cs_5_0\nret\n", "no dcl_thread_group"},
        {PIXEL "dcl_input_ps linear v0.x : A0 uint\n", "an integer that is interpolated"},
        {COMPUTE "else\n", "an else that belongs to no if"},
        {COMPUTE "loop\nendif\n", "the end of no if"},
        {COMPUTE "if_z r0.x\n", "ends inside its if"},
        {COMPUTE "break\n", "a jump out of no loop"},
        {COMPUTE "switch r0.x\ncase l(1)\ncase l(1)\nendswitch\n", "a case that comes twice"},
        {COMPUTE "call l7\n", "a call of no label"},
        {COMPUTE "call l0\nret\nlabel l0\ncall l0\nret\n", "calls that recurse"},
    };
    expect_failures(cases, WF_COUNT(cases), WEFT_ERROR_FORMAT);
}

static void what_webgpu_lacks_is_refused(void **state) {
    (void)state;
    static const failure cases[] = {
        {"gs_4_0\nret\n", "geometry shader: "},
        {"hs_5_0\nret\n", "hull shader: "},
        {"ds_5_0\nret\n", "domain shader: "},
        {COMPUTE "dadd r0.xy, r0.xyxy, r1.xyxy\n",
         "double precision: WebGPU cannot express it, in \"dadd r0.xy, r0.xyxy, r1.xyxy\""},
        {PIXEL "dcl_function_body 0\n", "interfaces: "},
        {PIXEL TEXTURE "ld_s r0.x, r1.x, l(0), t0.x\n", "sparse feedback: "},
        {PIXEL TEXTURE "lod r0.x, r1.xyxx, t0.x, s0\n", "level-of-detail query: "},
        {PIXEL "dcl_input_ps linear v0.x\neval_centroid r0.x, v0.x\n", "attribute evaluation: "},
        {"ps_5_1\ndcl_resource_raw T0[0:*], space=0\n", "unbounded range: "},
        {"ps_5_1\ndcl_temps 1\ndcl_resource_raw T0[0:0], space=9\nld_raw r0.x, l(0), T0[0].x\n",
         "no default binding: t0 in space 9"},
        {PIXEL "dcl_uav_raw_rov u1\n", "rasterizer-ordered view: "},
        {PIXEL "dcl_output oStencilRef\n", "stencil reference output: "},
        {PIXEL "dcl_globalFlags forceEarlyDepthStencil\ndiscard_nz r0.x\n",
         "forced early depth test: "},
        {PIXEL "dcl_input_ps_sgv constant v0.x, primitive_id\n", "primitive id: "},
        {VERTEX "dcl_output_siv o1.x, clip_distance\n", "clip distance: "},
        {VERTEX "dcl_output_siv o1.x, cull_distance\n", "cull distance: "},
        {VERTEX "dcl_output_siv o1.x, rendertarget_array_index\n", "choice of layer or viewport: "},
        {VERTEX "dcl_uav_raw u1\nstore_raw u1.x, l(0), l(0)\n", "write from a vertex shader: "},
        {COMPUTE "dcl_uav_typed_texture2d (uint,uint,uint,uint) u0\natomic_or u0, l(0), l(1)\n",
         "atomics on a texture: "},
        {COMPUTE "dcl_input vThreadID.x\nretc_z vThreadID.x\nsync_g_t\n",
         "barrier in varying control flow: "},
        {COMPUTE "loop\nendloop\n", "loop with no way out: "},
    };
    expect_failures(cases, WF_COUNT(cases), WEFT_ERROR_UNSUPPORTED);
}

static void expect_file(const void *bytes, size_t size, weft_status status, const char *message) {
    weft_dxbc *shader;
    assert_int_equal(weft_dxbc_translate(bytes, size, NULL, &shader), status);
    assert_contains(weft_last_error(), message);
}

static void other_files_are_named(void **state) {
    (void)state;
    expect_file("", 0, WEFT_ERROR_FORMAT, "not a DXBC file");
    expect_file("float4 main()", 13, WEFT_ERROR_FORMAT, "not a DXBC file");
    expect_file("\x00\x03\xff\xff\xff\xff\x00\x00", 8, WEFT_ERROR_UNSUPPORTED, "Direct3D 9");
    expect_file(NULL, 0, WEFT_ERROR_ARGUMENT, "bytes is NULL");

    enum {
        CODE_CHUNK_SIZE = 20
    };
    wf_text bytes = assemble("ps_5_0\nret\n");
    char *tag = bytes.data + bytes.length - CODE_CHUNK_SIZE;
    memcpy(tag, (char[]){'D', 'X', 'I', 'L'}, 4);
    expect_file(bytes.data, bytes.length, WEFT_ERROR_UNSUPPORTED, "DXIL: ");
    tag[0] = '?';
    expect_file(bytes.data, bytes.length, WEFT_ERROR_FORMAT, "no shader code");
    wf_text_free(&bytes);
}

static void offsets_point_at_the_fault(void **state) {
    (void)state;
    wf_text bytes = assemble(COMPUTE "mov r0.x, r1.x, r1.y\n");
    char message[64];
    snprintf(message, sizeof message, "at byte %zu", bytes.length - 2 * sizeof(uint32_t));
    expect_file(bytes.data, bytes.length, WEFT_ERROR_FORMAT, message);
    wf_text_free(&bytes);
}

/* Each copy is of just the right size, so that the sanitizers see any read past its end. */
static void damaged_files_fail_cleanly(void **state) {
    (void)state;
    enum {
        ROUNDS = 3000
    };
    wf_text bytes = assemble(listing_5_0);
    wf_random random = {1};
    int translated = 0;
    for (size_t round = 0; round < bytes.length + ROUNDS; round++) {
        size_t size = round < bytes.length ? round : bytes.length;
        char *copy = malloc(size + (size == 0));
        memcpy(copy, bytes.data, size);
        if (round >= bytes.length)
            ((uint8_t *)copy)[wf_random_below(&random, size)] ^= 1U << wf_random_below(&random, 8);
        weft_dxbc *shader;
        weft_status status = weft_dxbc_translate(copy, size, NULL, &shader);
        assert_true(status == WEFT_OK ? size == bytes.length
                                      : strstr(weft_last_error(), ": ") != NULL);
        translated += status == WEFT_OK;
        weft_dxbc_destroy(shader);
        free(copy);
    }
    assert_int_in_range(translated, 1, ROUNDS - 1);
    wf_text_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listings_give_back_their_source),
        cmocka_unit_test(tokens_follow_the_format),
        cmocka_unit_test(malformed_code_is_named),
        cmocka_unit_test(what_webgpu_lacks_is_refused),
        cmocka_unit_test(other_files_are_named),
        cmocka_unit_test(offsets_point_at_the_fault),
        cmocka_unit_test(damaged_files_fail_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
