#include "dxbc/formats.h"

#include <limits.h>
#include <string.h>

#include "base/size.h"

/* The rgb32 formats are Direct3D's alone; they serve for buffers. */
static const wf_dx_format formats[] = {
    {"r32float", RETURN_FLOAT, {32}, SUPPORT_CORE, SUPPORT_CORE},
    {"r32uint", RETURN_UINT, {32}, SUPPORT_CORE, SUPPORT_CORE},
    {"r32sint", RETURN_SINT, {32}, SUPPORT_CORE, SUPPORT_CORE},
    {"rg32float", RETURN_FLOAT, {32, 32}, SUPPORT_CORE, SUPPORT_NEVER},
    {"rg32uint", RETURN_UINT, {32, 32}, SUPPORT_CORE, SUPPORT_NEVER},
    {"rg32sint", RETURN_SINT, {32, 32}, SUPPORT_CORE, SUPPORT_NEVER},
    {"rgb32float", RETURN_FLOAT, {32, 32, 32}, SUPPORT_NEVER, SUPPORT_NEVER},
    {"rgb32uint", RETURN_UINT, {32, 32, 32}, SUPPORT_NEVER, SUPPORT_NEVER},
    {"rgb32sint", RETURN_SINT, {32, 32, 32}, SUPPORT_NEVER, SUPPORT_NEVER},
    {"rgba32float", RETURN_FLOAT, {32, 32, 32, 32}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba32uint", RETURN_UINT, {32, 32, 32, 32}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba32sint", RETURN_SINT, {32, 32, 32, 32}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"r16float", RETURN_FLOAT, {16}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r16uint", RETURN_UINT, {16}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r16sint", RETURN_SINT, {16}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r16unorm", RETURN_UNORM, {16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"r16snorm", RETURN_SNORM, {16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg16float", RETURN_FLOAT, {16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg16uint", RETURN_UINT, {16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg16sint", RETURN_SINT, {16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg16unorm", RETURN_UNORM, {16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg16snorm", RETURN_SNORM, {16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rgba16float", RETURN_FLOAT, {16, 16, 16, 16}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba16uint", RETURN_UINT, {16, 16, 16, 16}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba16sint", RETURN_SINT, {16, 16, 16, 16}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba16unorm", RETURN_UNORM, {16, 16, 16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rgba16snorm", RETURN_SNORM, {16, 16, 16, 16}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"r8uint", RETURN_UINT, {8}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r8sint", RETURN_SINT, {8}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r8unorm", RETURN_UNORM, {8}, SUPPORT_TIER_1, SUPPORT_TIER_2},
    {"r8snorm", RETURN_SNORM, {8}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg8uint", RETURN_UINT, {8, 8}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg8sint", RETURN_SINT, {8, 8}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg8unorm", RETURN_UNORM, {8, 8}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg8snorm", RETURN_SNORM, {8, 8}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rgba8uint", RETURN_UINT, {8, 8, 8, 8}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba8sint", RETURN_SINT, {8, 8, 8, 8}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba8unorm", RETURN_UNORM, {8, 8, 8, 8}, SUPPORT_CORE, SUPPORT_TIER_2},
    {"rgba8snorm", RETURN_SNORM, {8, 8, 8, 8}, SUPPORT_CORE, SUPPORT_NEVER},
    {"rgb10a2unorm", RETURN_UNORM, {10, 10, 10, 2}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rgb10a2uint", RETURN_UINT, {10, 10, 10, 2}, SUPPORT_TIER_1, SUPPORT_NEVER},
    {"rg11b10ufloat", RETURN_FLOAT, {11, 11, 10}, SUPPORT_TIER_1, SUPPORT_NEVER},
};

const wf_dx_shape wf_dx_shapes[DIM_COUNT] = {
    [DIM_BUFFER] = {1},
    [DIM_RAW] = {1},
    [DIM_STRUCTURED] = {2}, /* an element, and a byte in it */
    [DIM_1D] = {1, .view = WEFT_DXBC_VIEW_2D, .suffix = "2d"},
    [DIM_1D_ARRAY] = {1, .layered = true, .view = WEFT_DXBC_VIEW_2D_ARRAY, .suffix = "2d_array"},
    [DIM_2D] = {2, .view = WEFT_DXBC_VIEW_2D, .suffix = "2d"},
    [DIM_2D_ARRAY] = {2, .layered = true, .view = WEFT_DXBC_VIEW_2D_ARRAY, .suffix = "2d_array"},
    [DIM_2D_MS] = {2, .view = WEFT_DXBC_VIEW_2D, .suffix = "multisampled_2d"},
    [DIM_2D_MS_ARRAY] = {2, .layered = true},
    [DIM_3D] = {3, .view = WEFT_DXBC_VIEW_3D, .suffix = "3d"},
    [DIM_CUBE] = {3, .cube = true, .view = WEFT_DXBC_VIEW_CUBE, .suffix = "cube"},
    [DIM_CUBE_ARRAY] = {3, true, true, WEFT_DXBC_VIEW_CUBE_ARRAY, "cube_array"},
};

const wf_dx_format *wf_dx_format_named(const char *name) {
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

const wf_dx_format *wf_dx_default_format(wf_dx_return_type encoding, int channels) {
    if (encoding == RETURN_UNORM || encoding == RETURN_SNORM)
        return wf_dx_format_named(encoding == RETURN_UNORM ? "rgba8unorm" : "rgba8snorm");
    for (size_t i = 0; i < WF_COUNT(formats); i++)
        if (formats[i].encoding == encoding &&
            wf_dx_format_size(&formats[i]) == (uint32_t)channels * WORD_SIZE)
            return &formats[i];
    return NULL;
}

wf_dx_support wf_dx_support_needed(const wf_dx_format *format, weft_dxbc_binding_type access) {
    return access == WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE ? format->both_ways : format->one_way;
}

uint32_t wf_dx_format_size(const wf_dx_format *format) {
    return (format->bits[0] + format->bits[1] + format->bits[2] + format->bits[3]) / CHAR_BIT;
}

wf_dx_type wf_dx_type_returned(wf_dx_return_type encoding) {
    if (encoding == RETURN_SINT)
        return TYPE_I32;
    return encoding == RETURN_UINT ? TYPE_U32 : TYPE_F32;
}
