/* Optimizers and schedules: the update phase as a graph, and the numbers that it takes each step.
 */
#ifndef WF_TRAIN_OPTIMIZER_H
#define WF_TRAIN_OPTIMIZER_H

#include "graph/graph.h"
#include "weft/train.h"

/* What changes from one update to the next. The host works these out in double precision. */
typedef struct wf_update_numbers {
    float rate;
    float share;             /* of one batch in the mean gradient */
    float first_correction;  /* 1 / (1 - beta1^step) */
    float second_correction; /* 1 / sqrt(1 - beta2^step) */
} wf_update_numbers;

/* The update graph's input of those numbers, and its output of the gradient norm. */
#define WF_UPDATE_NUMBERS "numbers"
#define WF_GRADIENT_NORM "gradient norm"

/* The format of the name of its output for each parameter, which holds the fields of
 * weft_parameter_statistics. */
#define WF_STATISTICS_OF "statistics.%s"
enum {
    WF_STATISTICS = 3
};

typedef struct wf_trained {
    const weft_variable *parameter;
    weft_parameter_rule rule;
} wf_trained;

/* Fills in the defaults, and checks the ranges. */
weft_status wf_complete_train_options(weft_train_options *options);

/* `step` counts from 0. */
double wf_learning_rate(const weft_train_options *options, int64_t step);
wf_update_numbers wf_update_numbers_at(const weft_train_options *options, int64_t step,
                                       int64_t batches);

/* The variable that holds a parameter's summed gradient. */
weft_tensor wf_gradient_variable(weft_graph *graph, const weft_variable *parameter);

/* It puts `trained` in order of size. */
void wf_trace_update(weft_graph *graph, const weft_train_options *options, bool scales_loss,
                     wf_trained *trained, int count);

#endif
