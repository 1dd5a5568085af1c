/* Clipping and the optimizers, as ordinary ops. Each parameter's update fuses into one kernel,
 * which those of one size then share. */
#include "train/optimizer.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "graph/model.h"
#include "train/moments.h"
#include "train/muon.h"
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

weft_tensor wf_gradient_variable(weft_graph *graph, const weft_variable *parameter) {
    const char *name = wf_format(&graph->arena, "gradient.%s", parameter->name);
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    return wf_declare(graph, &(weft_variable){name, WEFT_ROLE_GRADIENT, WEFT_F32, parameter->shape},
                      NULL);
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

static wf_moment moment_of(const update *self, const weft_variable *parameter, const char *kind,
                           bool of_squares) {
    return wf_moment_of(self->graph, parameter, kind, of_squares, self->options->quantize_moments);
}

static weft_tensor blend(weft_tensor old, weft_tensor value, double beta) {
    return weft_add(weft_mul_scalar(old, beta), weft_mul_scalar(value, 1 - beta));
}

/* Moves a moment towards `value`, and gives its new value. */
static weft_tensor follow(const update *self, wf_moment moment, weft_tensor value, double beta) {
    return wf_moment_set(&moment, blend(moment.value, value, beta), self->finite);
}

static weft_tensor adam_direction(const update *self, const weft_variable *info,
                                  weft_tensor gradient) {
    const weft_train_options *options = self->options;
    weft_tensor first =
        follow(self, moment_of(self, info, "first", false), gradient, options->beta1);
    weft_tensor second =
        follow(self, moment_of(self, info, "second", true), weft_square(gradient), options->beta2);
    weft_tensor spread = weft_add_scalar(
        weft_mul(weft_sqrt(second), NUMBER(self, second_correction)), options->epsilon);
    return weft_div(weft_mul(first, NUMBER(self, first_correction)), spread);
}

static weft_tensor sgd_direction(const update *self, const weft_variable *info,
                                 weft_tensor gradient) {
    double momentum = self->options->momentum;
    if (momentum == 0)
        return gradient;
    wf_moment moment = moment_of(self, info, "velocity", false);
    weft_tensor velocity = wf_moment_set(
        &moment, weft_add(weft_mul_scalar(moment.value, momentum), gradient), self->finite);
    return self->options->nesterov ? weft_add(gradient, weft_mul_scalar(velocity, momentum))
                                   : velocity;
}

static weft_tensor muon_direction(const update *self, const weft_variable *info,
                                  weft_tensor gradient) {
    double momentum = self->options->momentum;
    weft_tensor mean = follow(self, moment_of(self, info, "first", false), gradient, momentum);
    return wf_orthogonalize(blend(mean, gradient, momentum));
}

static weft_tensor direction_of(const update *self, const wf_trained *trained,
                                weft_tensor gradient) {
    if (self->options->optimizer == WEFT_SGD)
        return sgd_direction(self, trained->parameter, gradient);
    if (self->options->optimizer == WEFT_MUON && !trained->rule.no_muon)
        return muon_direction(self, trained->parameter, gradient);
    return adam_direction(self, trained->parameter, gradient);
}

static weft_tensor with_decay(weft_tensor x, weft_tensor parameter, double decay) {
    return decay != 0 ? weft_add(x, weft_mul_scalar(parameter, decay)) : x;
}

static void measure(const update *self, const weft_variable *info, weft_tensor parameter,
                    weft_tensor change) {
    weft_tensor gradient = weft_mul(wf_gradient_variable(self->graph, info), NUMBER(self, share));
    weft_tensor norms[WF_STATISTICS] = {parameter, gradient, change};
    for (int i = 0; i < WF_STATISTICS; i++)
        norms[i] = weft_sqrt(weft_sum(weft_square(norms[i]), WEFT_ALL_AXES, false));
    weft_output(weft_stack(norms, WF_STATISTICS, 0),
                wf_format(&self->graph->arena, WF_STATISTICS_OF, info->name));
}

static void descend(const update *self, const wf_trained *trained, weft_tensor gradient) {
    weft_optimizer optimizer = self->options->optimizer;
    bool is_decoupled = optimizer == WEFT_ADAMW || optimizer == WEFT_MUON;
    double decay = trained->rule.weight_decay;
    weft_tensor parameter = wf_declare(self->graph, trained->parameter, NULL);
    weft_tensor direction =
        direction_of(self, trained, with_decay(gradient, parameter, is_decoupled ? 0 : decay));
    direction = with_decay(direction, parameter, is_decoupled ? decay : 0);
    weft_tensor change =
        weft_mul_scalar(weft_mul(direction, NUMBER(self, rate)), trained->rule.rate_scale);
    if (self->options->statistics)
        measure(self, trained->parameter, parameter, change);
    wf_assign_if(self->finite, parameter, weft_sub(parameter, change));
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
