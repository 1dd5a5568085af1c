/* For each vector of positions and each tap, this works out once where the lanes lie in a channel,
 * and then copies those places from every channel. */
#include "cpu/math/patches.h"

/* On each axis, where tap 0 of each lane falls. The numbers wrap, so that one comparison finds
 * what is off either side. */
typedef struct origins {
    wf_words axes[WF_WINDOW_RANK];
} origins;

typedef struct places {
    wf_ints offsets;
    wf_ints inside; /* the other lanes are padding */
} places;

/* Of the next vector of positions, which it then leaves behind. */
WF_INLINE origins take_origins(const wf_window *w, int64_t *position) {
    origins result = {0};
    for (int32_t lane = 0, count; lane < WF_LANES; lane += count) {
        count = (int32_t)wf_min(w->output[WF_ROW_AXIS] - position[WF_ROW_AXIS], WF_LANES - lane);
        wf_ints ahead = wf_lane_numbers() - lane;
        wf_words in_row = (wf_words)((ahead >= 0) & (ahead < count));
        WF_UNROLLED (axis, WF_WINDOW_RANK) {
            wf_words at =
                (uint32_t)position[axis] + (wf_words)ahead * (axis == WF_ROW_AXIS ? 1u : 0u);
            result.axes[axis] |=
                in_row & (at * (uint32_t)w->stride[axis] - (uint32_t)w->padding[axis]);
        }
        wf_advance(position, w->output, count);
    }
    return result;
}

WF_INLINE places places_of(const wf_window *w, origins from, const int64_t *tap) {
    wf_words offsets = {0};
    wf_ints inside = ~(wf_ints){0};
    WF_UNROLLED (axis, WF_WINDOW_RANK) {
        wf_words at = from.axes[axis] + (uint32_t)(tap[axis] * w->dilation[axis]);
        inside &= at < (uint32_t)w->input[axis];
        offsets = offsets * (uint32_t)w->input[axis] + at;
    }
    return (places){(wf_ints)offsets & inside, inside};
}

/* Whether the lanes inside are `step` apart in memory. If so, gives the offset of lane 0. */
WF_INLINE bool are_evenly_spaced(places at, int32_t step, int64_t *first) {
    unsigned inside = wf_lane_bits(at.inside);
    wf_ints starts = at.offsets - wf_lane_numbers() * step;
    *first = starts[inside ? __builtin_ctz(inside) : 0];
    return (wf_lane_bits(starts != (int32_t)*first) & inside) == 0;
}

WF_INLINE wf_floats gather(const float *from, wf_ints i) {
#if WF_LANES == 16
    return (wf_floats)_mm512_i32gather_ps((__m512i)i, from, sizeof(float));
#elif WF_LANES == 8
    return (wf_floats)_mm256_i32gather_ps(from, (__m256i)i, sizeof(float));
#else
    return (wf_floats){from[i[0]], from[i[1]], from[i[2]], from[i[3]]};
#endif
}

/* Copies the places from `count` channels. A whole vector may be loaded wherever it lies within
 * the images, even in another channel, since its lanes of padding are then cleared. */
WF_INLINE void copy_channels(const wf_patches *p, int64_t channel, int64_t count, places at,
                             float *to, int64_t stride) {
    const float *images = p->images;
    const int64_t size = wf_volume(p->window.input);
    const int32_t step = p->window.stride[WF_ROW_AXIS] == 2 ? 2 : 1;
    int64_t first;
    const int64_t loads_end = are_evenly_spaced(at, step, &first)
                                  ? p->batch * p->channels * size - (int64_t)step * (WF_LANES - 1)
                                  : 0;
    for (int64_t start = channel * size; count > 0; count--, start += size, to += stride) {
        int64_t place = start + first;
        wf_floats x = place < 0 || place >= loads_end ? gather(images + start, at.offsets)
                      : step == 1                     ? wf_load_floats(images + place)
                                                      : wf_load_every_other(images + place);
        wf_store_floats(to, (wf_floats)((wf_ints)x & at.inside));
    }
}

void wf_read_patches(const void *source, wf_rectangle part, float *to, int64_t stride) {
    const wf_patches patches = *(const wf_patches *)source;
    const wf_window *w = &patches.window;
    const int64_t taps = wf_volume(w->kernel), vectors = wf_ceil_div(part.columns, WF_LANES);
    int64_t position[WF_WINDOW_RANK], tap[WF_WINDOW_RANK];
    origins from[WF_TILE_VECTORS];
    wf_locate(part.column, w->output, position);
    for (int64_t i = 0; i < vectors; i++)
        from[i] = take_origins(w, position);

    wf_locate(part.row % taps, w->kernel, tap);
    for (int64_t row = 0; row < wf_min(part.rows, taps); row++, wf_advance(tap, w->kernel, 1)) {
        int64_t channel = part.batch * patches.channels + (part.row + row) / taps;
        int64_t count = wf_ceil_div(part.rows - row, taps);
        for (int64_t i = 0; i < vectors; i++)
            copy_channels(&patches, channel, count, places_of(w, from[i], tap),
                          to + row * stride + i * WF_LANES, taps * stride);
    }
}
