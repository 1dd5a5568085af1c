/* One kernel of a call.
 *
 * Writing WGSL takes longer than a small call's work, so a handle remembers its kernels. A step
 * first gives its operands, sizes and definitions, and writes code only if wf_step_is_new says so.
 * The code may depend on the step's name, definitions and operand types, and on nothing else. */
#ifndef WF_BLAS_STEP_H
#define WF_BLAS_STEP_H

#include "blas/call.h"

/* How a kernel sees an operand `a`. Its buffer is $a, and a_at() gives an element's index. */
typedef struct wf_view_as {
    bool written;
    bool matrix;      /* a_at(batch, row, column) and a_holds(row, column), not a_at(index) */
    bool plain;       /* a matrix that is not packed, which saves work in a_at() */
    bool wide;        /* as vec4s, which indices along a line then count; it must be aligned */
    const char *type; /* NULL: as the handle's elements are stored */
} wf_view_as;

typedef struct wf_step {
    wf_call *call;
    const char *name;
    wf_kernel kernel;
    struct wf_step_operand {
        const char *name;
        wf_array array;
        wf_view_as as;
        int range;
    } operands[WF_MOST_OPERANDS + 1];
    int operand_count;
    struct wf_known_kernel *known;
} wf_step;

wf_step wf_begin_step(wf_call *call, const char *name);

/* An operand in the buffer of one that is written must come after it, and have the same type. */
void wf_step_operand(wf_step *step, const char *name, const wf_array *array, wf_view_as as);

/* Defines $<name> as a `real`. */
void wf_step_scalar(wf_step *step, const char *name, double value);

/* If it is, the kernel has the functions of numbers.h and those of its operands. */
bool wf_step_is_new(wf_step *step, int64_t groups);
void wf_end_step(wf_step *step);

/* Compiles the call's new kernels, and queues all. */
weft_status wf_queue_steps(wf_call *call);

/* Whether an operand can be read as vec4s by a kernel that writes `written` element by element. */
bool wf_can_widen(const wf_call *call, const wf_array *array, const wf_array *written);

bool wf_fits_binding(const wf_call *call, const wf_array *array);

/* Cuts at least two things in two, at a multiple of four where they are enough. */
void wf_halve(int64_t count, wf_span halves[2]);

/* The threads of a workgroup, for kernels that stream through memory. */
int wf_step_threads(const wf_call *call);

#endif
