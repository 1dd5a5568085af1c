/* Flash attention: the scores never reach device memory.
 *
 * Each of its three kernels gives a workgroup some *own* rows, and runs over all *other* rows that
 * those can see. Both sides have up to two operands:
 *
 *   kernel            own0   own1      other0  other1    sum0        sum1
 *   WF_FLASH          query            key     value                 the result
 *   WF_FLASH_QUERIES  query  upstream  key     value     to queries
 *   WF_FLASH_KEYS     key    value     query   upstream  to keys     to values
 *
 * own0 . other0 is a score and leads to a weight; own1 . other1 leads to the score's gradient, its
 * slope. sum0 adds up slopes times other0, and sum1 weights times other1. No sum crosses
 * workgroups, so results repeat. */
#ifndef WF_KERNELS_ATTENTION_FLASH_H
#define WF_KERNELS_ATTENTION_FLASH_H

#include "kernels/fused.h"

enum {
    WF_FEWEST_QUERIES = 16, /* that are worth sharing a workgroup */
    WF_WIDEST_HEAD = 128    /* but in registers.c */
};

typedef struct wf_flash {
    int64_t batches, own, others; /* how many of each */
    bool backward, owns_keys;
    bool is_causal, has_mask, has_dropout;
    bool is_banded; /* the mask is each query's first key */
    bool has_bias;  /* an additive mask, which is not what `has_mask` means */
    /* On a paged KV cache, only the device knows where the queries stand, and `others` is a bound.
     * A window and a soft cap, sizes.cap, are for that alone. */
    bool is_paged, has_window, has_cap;
    double scale;
    int widths[2];
    bool sums[2];
} wf_flash;

/* Whether flash kernels can take a WF_ATTENTION or its gradient on this device. */
bool wf_suits_flash(const wf_target *target, const wf_node *attention);

wf_generator wf_generate_flash;

/* The ways of doing the arithmetic. Each writes main(), and calls these:
 *
 *   fn own0(batch, row, column) -> vec4f, and own1, other0 and other1
 *   fn own0_halves(batch, row, column) -> vec4u, and so on, on tensor cores
 *   fn precedes(own, other) -> bool, which is true unless a causal mask hides the pair
 *   fn in_band(batch, own, other) -> bool, only in banded attention
 *   fn visible(batch, own, other) -> bool, with any mask but an additive one
 *   fn bias(batch, own, other) -> f32, only with an additive mask
 *   fn factor(batch, own, other) -> f32, of the dropout
 *   fn query_terms(batch, query) -> vec3f, going backward: its peak, its log sum and its mean
 *   fn store0(batch, row, column, value: vec4f), and store1
 *   fn store_normalizer(batch, row, peak: f32, log_sum: f32)
 *   fn position_of(query), first_seen(query) and text_length() -> u32, on a paged cache */
typedef void wf_flash_way(wf_kernel *kernel, const wf_flash *flash);
wf_flash_way wf_emit_flash_lanes, wf_emit_flash_registers, wf_emit_flash_opaque,
    wf_emit_flash_query;

bool wf_flash_fits_lanes(const wf_target *target, const int widths[2]);
bool wf_flash_fits_registers(const wf_target *target, const int widths[2], double scale);
bool wf_flash_fits_opaque(const wf_target *target, const int widths[2]);
bool wf_flash_fits_query(const wf_target *target, const int widths[2], int64_t keys);

/* The best way for many queries; NULL if none fits. */
wf_flash_way *wf_flash_way_for(const wf_target *target, const int widths[2], double scale);

static inline bool wf_flash_takes_halves(wf_flash_way *way) {
    return way == wf_emit_flash_registers || way == wf_emit_flash_opaque;
}

/* Declares sizes.own, sizes.others and sizes.scale. */
void wf_size_flash(wf_kernel *kernel, const wf_flash *flash);

/* Defines $LOWEST, the peak of no scores, and $HIDDEN, a masked score, which is below every finite
 * one. So a row of the lowest f32 has equal weights, and a row that is all masked has none. */
void wf_define_flash_extremes(wf_kernel *kernel);

/* Opens main(). It defines `batch`, `first` of the own rows, and `begin` and `end` of the others.
 * `shares` workgroups in a row get the same rows. */
void wf_begin_flash(wf_kernel *kernel, const wf_flash *flash, int rows, int shares, int threads);

/* Emits <name>_halves(), which gives eight columns of a tensor as a vec4u. `place` has its
 * parameters, of which the column is the last. It may call <name>(), which gives four. */
void wf_emit_halves(wf_kernel *kernel, const wf_node *tensor, const char *name,
                    const wf_position *place);

/* An expression for cap * tanh(scores / cap). */
const char *wf_capped(wf_kernel *kernel, int width, const char *scores, const char *cap);

#endif
