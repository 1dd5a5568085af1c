/* What an optimizer keeps for each value of a parameter, in f32 or in 8 bits. */
#ifndef WF_TRAIN_MOMENTS_H
#define WF_TRAIN_MOMENTS_H

#include "graph/graph.h"

typedef struct wf_moment {
    weft_tensor value; /* f32, of the parameter's shape */
    /* In 8 bits, the variables that it was decoded from; else NULL, and `value` is the variable. */
    weft_tensor codes, peaks;
    bool of_squares;
} wf_moment;

/* The moment "optimizer.<kind>.<parameter>". A small one stays f32 in any case. */
wf_moment wf_moment_of(weft_graph *graph, const weft_variable *parameter, const char *kind,
                       bool of_squares, bool quantize);

/* Stores its next value, unless `finite` is given and false. Gives that value with all its bits. */
weft_tensor wf_moment_set(const wf_moment *moment, weft_tensor value, weft_tensor finite);

/* weft_assign, with the same condition. */
static inline weft_tensor wf_assign_if(weft_tensor finite, weft_tensor variable,
                                       weft_tensor value) {
    return weft_assign(variable, finite ? weft_where(finite, value, variable) : value);
}

#endif
