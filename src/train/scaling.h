/* Dynamic loss scaling, which keeps small gradients from vanishing in f16. The device decides all
 * of it: an update whose gradients overflowed changes nothing and halves the scale. */
#ifndef WF_TRAIN_SCALING_H
#define WF_TRAIN_SCALING_H

#include "graph/graph.h"

#define WF_LOSS_SCALE "optimizer.loss_scale"

/* Gradients that overflow even at this scale are not its fault. */
#define WF_LEAST_LOSS_SCALE 1.0

/* The scalar that the loss is multiplied by, and its gradients divided by. */
weft_tensor wf_loss_scale(weft_graph *graph);

/* Gives the model the scale's variables. With bf16 nothing uses them, but they travel in the
 * checkpoint, so that a run in mixed precision resumes on any device. */
void wf_declare_loss_scaling(weft_graph *graph);

/* Sets the next scale, given whether this update's gradients are finite. */
void wf_adjust_loss_scale(weft_tensor finite);

#endif
