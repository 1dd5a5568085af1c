/* Clipping and the optimizers, as ordinary ops. Each parameter's update fuses into one kernel,
 * which those of one size then share. */
#include "train/optimizer.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"
#include "train/scaling.h"

/* Keeps the clipping factor finite when all gradients are zero. PyTorch adds the same. */
#define CLIP_EPSILON 1e-6

typedef struct update {
    weft_graph *graph;
    const weft_train_options *options;
    weft_tensor numbers;
    weft_tensor finite; /* with a scaled loss, whether the gradients are; else NULL */
} update;

#define NUMBER(self, field)                                                                        \
    weft_reshape(                                                                                  \
        wf_slice((self)->numbers, 0, offsetof(wf_update_numbers, field) / sizeof(float), 1),       \
        WEFT_SCALAR)

wf_update_numbers wf_update_numbers_at(const weft_train_options *options, int64_t step,
                                       int64_t batches) {
    return (wf_update_numbers){
        .rate = (float)wf_learning_rate(options, step),
        .share = (float)(1 / (double)batches),
        .first_correction = (float)(1 / (1 - pow(options->beta1, (double)step + 1))),
        .second_correction = (float)(1 / sqrt(1 - pow(options->beta2, (double)step + 1))),
    };
}

/* The variable "<prefix>.<parameter>", of the parameter's shape. */
static weft_tensor beside(weft_graph *graph, const weft_variable *parameter, const char *prefix,
                          weft_role role) {
    const char *name = wf_format(&graph->arena, "%s.%s", prefix, parameter->name);
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    return wf_declare(graph, &(weft_variable){name, role, WEFT_F32, parameter->shape}, NULL);
}

weft_tensor wf_gradient_variable(weft_graph *graph, const weft_variable *parameter) {
    return beside(graph, parameter, "gradient", WEFT_ROLE_GRADIENT);
}

static int64_t size_of(const wf_trained *trained) {
    return weft_shape_count(trained->parameter->shape);
}

static int compare_sizes(const void *left, const void *right) {
    const wf_trained *a = left;
    const wf_trained *b = right;
    if (size_of(a) != size_of(b))
        return size_of(a) < size_of(b) ? -1 : 1;
    return strcmp(a->parameter->name, b->parameter->name);
}

/* The squares of gradients of one size are added up before they are reduced. */
static weft_tensor joint_norm(const update *self, const wf_trained *sorted, int count) {
    weft_tensor total = weft_scalar(self->graph, 0);
    weft_tensor squares = NULL;
    for (int i = 0; i < count; i++) {
        weft_tensor gradient = wf_gradient_variable(self->graph, sorted[i].parameter);
        weft_tensor square = weft_square(gradient);
        squares = squares ? weft_add(weft_reshape(squares, weft_shape_of(square)), square) : square;
        if (i + 1 < count && size_of(&sorted[i + 1]) == size_of(&sorted[i]))
            continue;
        total = weft_add(total, weft_sum(squares, WEFT_ALL_AXES, false));
        squares = NULL;
    }
    return weft_mul(weft_sqrt(total), NUMBER(self, share));
}

static weft_tensor assign(const update *self, weft_tensor variable, weft_tensor value) {
    return weft_assign(variable, self->finite ? weft_where(self->finite, value, variable) : value);
}

/* Moves a moment towards `value`, and gives its new value. */
static weft_tensor follow(const update *self, weft_tensor moment, weft_tensor value, double beta) {
    return assign(self, moment,
                  weft_add(weft_mul_scalar(moment, beta), weft_mul_scalar(value, 1 - beta)));
}

static weft_tensor adam_direction(const update *self, const weft_variable *info,
                                  weft_tensor gradient) {
    const weft_train_options *options = self->options;
    weft_tensor first =
        follow(self, beside(self->graph, info, "optimizer.first", WEFT_ROLE_OPTIMIZER), gradient,
               options->beta1);
    weft_tensor second =
        follow(self, beside(self->graph, info, "optimizer.second", WEFT_ROLE_OPTIMIZER),
               weft_square(gradient), options->beta2);
    weft_tensor spread = weft_add_scalar(
        weft_mul(weft_sqrt(second), NUMBER(self, second_correction)), options->epsilon);
    return weft_div(weft_mul(first, NUMBER(self, first_correction)), spread);
}

static weft_tensor sgd_direction(const update *self, const weft_variable *info,
                                 weft_tensor gradient) {
    double momentum = self->options->momentum;
    if (momentum == 0)
        return gradient;
    weft_tensor velocity = beside(self->graph, info, "optimizer.velocity", WEFT_ROLE_OPTIMIZER);
    velocity = assign(self, velocity, weft_add(weft_mul_scalar(velocity, momentum), gradient));
    return self->options->nesterov ? weft_add(gradient, weft_mul_scalar(velocity, momentum))
                                   : velocity;
}

static weft_tensor with_decay(weft_tensor x, weft_tensor parameter, double decay) {
    return decay != 0 ? weft_add(x, weft_mul_scalar(parameter, decay)) : x;
}

static void descend(const update *self, const wf_trained *trained, weft_tensor gradient) {
    weft_optimizer optimizer = self->options->optimizer;
    weft_tensor parameter = wf_declare(self->graph, trained->parameter, NULL);
    if (optimizer != WEFT_ADAMW)
        gradient = with_decay(gradient, parameter, trained->rule.weight_decay);
    weft_tensor direction = (optimizer == WEFT_SGD ? sgd_direction : adam_direction)(
        self, trained->parameter, gradient);
    if (optimizer == WEFT_ADAMW)
        direction = with_decay(direction, parameter, trained->rule.weight_decay);
    weft_tensor change =
        weft_mul_scalar(weft_mul(direction, NUMBER(self, rate)), trained->rule.rate_scale);
    assign(self, parameter, weft_sub(parameter, change));
}

void wf_trace_update(weft_graph *graph, const weft_train_options *options, bool scales_loss,
                     wf_trained *trained, int count) {
    qsort(trained, (size_t)count, sizeof *trained, compare_sizes);
    const int64_t number_count = sizeof(wf_update_numbers) / sizeof(float);
    update self = {graph, options,
                   weft_input(graph, WF_UPDATE_NUMBERS, WEFT_F32, WEFT_SHAPE(number_count))};
    weft_tensor norm = weft_output(joint_norm(&self, trained, count), WF_GRADIENT_NORM);
    if (options->compile.precision != WEFT_PRECISION_F32)
        wf_declare_loss_scaling(graph);
    if (scales_loss) {
        self.finite = weft_is_finite(norm);
        weft_output(wf_loss_scale(graph), WF_LOSS_SCALE);
        wf_adjust_loss_scale(self.finite);
    }
    weft_tensor scale = NUMBER(&self, share);
    if (options->clip_norm > 0) {
        weft_tensor allowed =
            weft_div(weft_scalar(graph, options->clip_norm), weft_add_scalar(norm, CLIP_EPSILON));
        scale = weft_mul(scale, weft_minimum(allowed, weft_scalar(graph, 1)));
    }
    for (int i = 0; i < count; i++)
        descend(&self, &trained[i],
                weft_mul(wf_gradient_variable(graph, trained[i].parameter), scale));
}
