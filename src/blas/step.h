/* One kernel of a call: a wf_kernel, with the operands that it binds.
 *
 * Writing WGSL takes longer than a small call's work, so a handle remembers its kernels. A step
 * first gives its operands, sizes, definitions and choices, and writes code only if wf_step_is_new
 * says so. The code may depend on the step's name, definitions, choices and operand types, and on
 * nothing else. */
#ifndef WF_BLAS_STEP_H
#define WF_BLAS_STEP_H

#include "blas/call.h"

enum {
    WF_MOST_CHOICES = 16
};

/* How a kernel sees an operand `a`: through get_a() and, if it is written, put_a(). */
typedef struct wf_view_as {
    bool written;
    bool
        matrix; /* they take (batch, row, column), not (index); holds_a(row, column) is there too */
    bool plain; /* a matrix that is not packed, which saves work */
    bool verbatim; /* it is neither conjugated nor Hermitian, which saves work too */
    /* 0 for numbers, WF_VECTOR for quads, or WF_HALVES for the bits of so many halves. Indices
     * along a line then count vectors, so it must be aligned. */
    int width;
    const char *type; /* to get and put elements as this type, in place of numbers */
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
    int choices[WF_MOST_CHOICES], choice_count;
    struct wf_known_kernel *known;
} wf_step;

wf_step wf_begin_step(wf_call *call, const char *name);

/* An operand in the buffer of one that is written must come after it, and have the same type. */
void wf_step_operand(wf_step *step, const char *name, const wf_array *array, wf_view_as as);

/* Defines $<name> as a `number`. */
void wf_step_scalar(wf_step *step, const char *name, wf_scalar value);

/* Notes a number that the code depends on. */
static inline void wf_step_choice(wf_step *step, int value) {
    step->choices[step->choice_count++] = value;
}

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
