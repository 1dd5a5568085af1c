/* Flash attention on tensor cores, with the scores in registers.
 *
 * Each subgroup holds some own rows and their sums as cooperative matrices, and takes the other
 * rows a chunk at a time. A thread can reach its elements of a matrix, but does not know their
 * places. So what belongs to a row, such as its peak, is a matrix with that value all along the
 * row, and a mask finds the places by loading a matrix that lists them.
 *
 * Going forward, a row's peak rises only when a score passes it by SLACK. So most chunks need no
 * reduction along the rows, and leave the sums unscaled. Peaks are dot products, before the scale;
 * but with an additive mask they are scores, since a mask divided by the scale could overflow.
 */
#ifndef WF_KERNELS_ATTENTION_REGISTERS_H
#define WF_KERNELS_ATTENTION_REGISTERS_H

#include "kernels/attention/flash.h"
#include "kernels/cooperative.h"

typedef struct wf_flash_layout {
    wf_kernel *kernel;
    const wf_flash *flash;
    wf_matrix_shape matrix;
    int subgroups, threads;
    int block;       /* the own rows of a subgroup */
    int shares;      /* workgroups that divide the columns of the sums among them */
    int step, chunk; /* other rows: in workgroup memory, and in registers */
    wf_stage others[2];
    bool has_whole_steps;
    int size;      /* of shared_memory */
    bool has_math; /* or else results reach an operand or a row's total through `scratch` */
} wf_flash_layout;

static inline int wf_sum_columns(const wf_flash_layout *self, int i) {
    return self->flash->widths[i] / self->shares;
}

/* Emits a template for each block of rows, which starts at $r. */
void wf_each_block(const wf_flash_layout *self, const char *template);

/* And for each matrix in it of so many columns, which starts at $c. $x names it. */
void wf_each_matrix(const wf_flash_layout *self, int columns, const char *template);

/* An expression for a matrix that has, all along each row, that row's sum or maximum. */
const char *wf_along_rows(const wf_flash_layout *self, bool is_sum, const char *matrix);

/* Adds the chunk of other rows from `at` on, which is at `part` of the step, to the sums. */
void wf_emit_chunk(const wf_flash_layout *self);

#endif
