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
    const wf_node *node;
    bool backward, owns_keys;
    bool has_mask, has_dropout;
    int widths[2];
    bool sums[2];
    int own_inputs[2], other_inputs[2]; /* of the node */
} wf_flash;

/* Whether flash kernels can take a WF_ATTENTION or its gradient on this device. */
bool wf_suits_flash(const wf_target *target, const wf_node *attention);

wf_generator wf_generate_flash;

/* The ways of doing the arithmetic. Each writes main(), and calls these:
 *
 *   fn own0(batch, row, column) -> vec4f, and own1, other0 and other1
 *   fn precedes(own, other) -> bool, which is true unless a causal mask hides the pair
 *   fn visible(batch, own, other) -> bool, with any mask, and factor(batch, own, other) -> f32 of
 * the dropout fn log_sum(batch, query) -> f32 and mean(batch, query) -> f32, going backward fn
 * store0(batch, row, column, value: vec4f), store1, and store_log_sum(batch, row, value: f32)
 */
bool wf_flash_fits_lanes(const wf_target *target, const int widths[2]);
bool wf_flash_fits_registers(const wf_target *target, const int widths[2], double scale);
bool wf_flash_fits_opaque(const wf_target *target, const int widths[2]);
bool wf_flash_fits_query(const wf_target *target, const int widths[2], int64_t keys);
void wf_emit_flash_lanes(wf_kernel *kernel, const wf_flash *flash);
void wf_emit_flash_registers(wf_kernel *kernel, const wf_flash *flash);
void wf_emit_flash_opaque(wf_kernel *kernel, const wf_flash *flash);
void wf_emit_flash_query(wf_kernel *kernel, const wf_flash *flash);

/* Defines $LOWEST, the peak of no scores, and $HIDDEN, a masked score, which is below every finite
 * one. So a row of the lowest f32 has equal weights, and a row that is all masked has none. */
void wf_define_flash_extremes(wf_kernel *kernel);

/* Opens main(). It defines `batch`, `first` of the own rows, and `begin` and `end` of the others;
 * sizes.own and sizes.others count all of them. `shares` workgroups in a row get the same rows. */
void wf_begin_flash(wf_kernel *kernel, const wf_flash *flash, int rows, int shares, int threads);

/* Emits own0_halves, own1_halves, other0_halves and other1_halves, which give eight columns as a
 * vec4u. Rows past the end repeat the last, but those of the others only if they are clamped. */
void wf_emit_flash_halves(wf_kernel *kernel, const wf_flash *flash, bool clamps_others);

#endif
