/* The formats of typed buffers and storage textures, and the shapes of textures. */
#ifndef WF_DXBC_FORMATS_H
#define WF_DXBC_FORMATS_H

#include "dxbc/program.h"

/* What a format needs to be a storage texture. The tiers are WebGPU's texture-formats features. */
typedef enum wf_dx_support {
    SUPPORT_CORE,
    SUPPORT_TIER_1,
    SUPPORT_TIER_2,
    SUPPORT_NEVER
} wf_dx_support;

typedef struct wf_dx_format {
    const char *name;
    wf_dx_return_type encoding;
    uint8_t bits[LANE_COUNT]; /* of each channel, from the lowest; 0 where there is none */
    wf_dx_support one_way;    /* to be read or written */
    wf_dx_support both_ways;
} wf_dx_format;

/* NULL if there is no such format. */
const wf_dx_format *wf_dx_format_named(const char *name);

/* 32 bits a channel; or, for the normalized encodings, four channels of 8. */
const wf_dx_format *wf_dx_default_format(wf_dx_return_type encoding, int channels);

wf_dx_support wf_dx_support_needed(const wf_dx_format *format, weft_dxbc_binding_type access);
uint32_t wf_dx_format_size(const wf_dx_format *format);
wf_dx_type wf_dx_type_returned(wf_dx_return_type encoding);

typedef struct wf_dx_shape {
    int axes; /* of its coordinates, without the layer */
    bool layered, cube;
    weft_dxbc_view view;
    const char *suffix; /* of its WGSL type */
} wf_dx_shape;

extern const wf_dx_shape wf_dx_shapes[DIM_COUNT];

#endif
