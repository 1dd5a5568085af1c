/* The host's memory runs out while a shader is translated or listed. */
#include <string.h>

#include "base/size.h"
#include "dxbc/assembler.h"
#include "faults/faults.h"
#include "weft/dxbc.h"

static const char vertex[] =
    "vs_5_0\n"
    "dcl_immediateConstantBuffer { { 1.0, 0, -2, 0x7fc00000}, { 0, 0.5, 0, 0} }\n"
    "dcl_constantbuffer cb0[4], dynamicIndexed\n"
    ".bind Bones b0\n.member pose 0 64 float 4 4 0\n"
    "dcl_input v0.xyzw\ndcl_input v1.xyzw\ndcl_input_sgv v2.x, vertex_id\n"
    "dcl_output_siv o0.xyzw, position\ndcl_output o1.xy\ndcl_output_siv o2.x, clip_distance\n"
    "dcl_temps 1\n"
    "mov r0.x, v2.x\nmad o0.xyzw, v[r0.x + 0].xyzw, cb0[r0.x + 1].xyzw, icb[r0.x + 0].xyzw\n"
    "min o[r0.x + 1].xy, v1.xyxx, l(0x7f800000)\nmov o2.x, v0.x\nret\n";

static const char pixel[] =
    "ps_5_0\n"
    "dcl_constantbuffer cb0[3], immediateIndexed\n"
    ".bind Light b0\n.member direction 4 12 float 1 3 0\n.member filter 16 32 float 1 4 2\n"
    "dcl_sampler s0, mode_default\n.bind select s0\n"
    "dcl_resource_texture2darray (float,float,float,float) t0\n"
    "dcl_input_ps_siv linear noperspective sample v0.xyzw, position\ndcl_input_ps linear v1.xy\n"
    "dcl_output o0.xyzw\ndcl_output oDepth\ndcl_temps 2\n"
    "dp2 r0.x, v1.xyxx, cb0[0].yzyy\n"
    "if_nz r0.x\nsample_aoffimmi(1,2,0) r1.xyzw, v1.xyxx, t0.xyzw, s0\n"
    "else\nld r1.xyzw, v0.xyzw, t0.xyzw\nendif\n"
    "resinfo_rcpFloat r0.xy, l(0), t0.xyzw\nlt r0.z, r0.x, cb0[2].x\nand r0.y, r0.z, r0.y\n"
    "discard_z r0.y\nmul_sat o0.xyzw, r1.xyzw, -|r0.xyxy|\nmov oDepth, v0.w\n";

static const char compute[] =
    "cs_5_1\n"
    "dcl_constantbuffer CB0[0:1][2], immediateIndexed, space=1\n"
    "dcl_resource_raw T0[0:1], space=0\n"
    "dcl_uav_structured U0[0:0], 8, space=0\n"
    "dcl_uav_typed_buffer (unorm,unorm,unorm,unorm) U1[1:1], space=0\n"
    "dcl_uav_typed_texture2d (float,float,float,float) U2[2:2], space=0\n"
    "dcl_tgsm_raw g0, 16\ndcl_indexableTemp x0[4], 4\ndcl_input vThreadID.xy\n"
    "dcl_temps 3\ndcl_thread_group 8, 1, 1\n"
    "ld_raw r0.xy, vThreadID.x, T0[vThreadID.y + 0].xyxx\n"
    "loop\nld_raw r1.x, l(0), g0.x\nbreakc_z r1.x\nsync_g_t\nendloop\n"
    "switch r0.x\ncase l(1)\ncase l(2)\nmov x0[r0.y + 0].xy, r0.yxxx\n"
    "default\nimm_atomic_alloc r0.y, U0[0]\nbreak\nendswitch\n"
    "callc_nz r0.y, l0\nudiv r0.x, r0.y, x0[1].x, r2.x\natomic_imax U0[0], r0.xyxx, r0.y\n"
    "store_structured U0[0].xy, r0.x, l(0), CB0[r0.x + 0][1].xyxx\n"
    "ld_uav_typed r1.xyzw, r0.x, U1[1].xyzw\nstore_uav_typed U1[1].xyzw, r0.y, r1.wzyx\n"
    "store_uav_typed U2[2].xyzw, r0.xyxx, r1.xyzw\nret\n"
    "label l0\niadd r2.x, r2.x, l(1)\n";

static const weft_dxbc_options options = {.extensions = true};

static weft_status note_translation(weft_status status, weft_dxbc *shader) {
    if (status != WEFT_OK) {
        assert_null(shader);
        return status;
    }
    note_result(weft_dxbc_wgsl(shader), strlen(weft_dxbc_wgsl(shader)));
    note_result(weft_dxbc_json(shader), strlen(weft_dxbc_json(shader)));
    weft_dxbc_destroy(shader);
    return WEFT_OK;
}

static weft_status translate_one(void *user) {
    const wf_text *file = user;
    weft_dxbc *shader;
    weft_status status = weft_dxbc_translate(file->data, file->length, &options, &shader);
    return note_translation(status, shader);
}

static weft_status translate_pair(void *user) {
    const wf_text *files = user;
    weft_dxbc *shader;
    weft_status status = weft_dxbc_translate_pair(files[0].data, files[0].length, files[1].data,
                                                  files[1].length, &options, &shader);
    return note_translation(status, shader);
}

static weft_status list(void *user) {
    const wf_text *file = user;
    char *listing;
    WF_TRY(weft_dxbc_disassemble(file->data, file->length, &listing));
    note_result(listing, strlen(listing));
    weft_dxbc_free_listing(listing);
    return WEFT_OK;
}

/* The message may lose its quotation, but not its cause. */
static weft_status refuse(void *user) {
    weft_status status = translate_one(user);
    if (status != WEFT_ERROR_UNSUPPORTED)
        return status;
    note_result(weft_last_error(), strcspn(weft_last_error(), ":"));
    return WEFT_OK;
}

static void translating_and_listing(void **state) {
    (void)state;
    wf_text files[] = {assemble(vertex), assemble(pixel), assemble(compute),
                       assemble("ps_5_0\ndcl_temps 1\ndadd r0.xy, r0.xyxy, r0.xyxy\n")};
    sweep_allocations("a vertex shader", translate_one, &files[0], (sweep_options){0});
    sweep_allocations("a pair of shaders", translate_pair, files, (sweep_options){0});
    sweep_allocations("a compute shader", translate_one, &files[2], (sweep_options){0});
    sweep_allocations("a listing", list, &files[1], (sweep_options){0});
    sweep_allocations("a refusal", refuse, &files[3], (sweep_options){0});
    for (size_t i = 0; i < WF_COUNT(files); i++)
        wf_text_free(&files[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(translating_and_listing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
