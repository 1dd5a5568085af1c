/* The recognizer does not mask the padding after a line, so what it reads depends on the input's
 * width. Each line therefore gets a width that follows from its own length alone, and shares a
 * batch only with lines of that width. Few widths also mean few programs. */
#include "ocr/lines.h"

#include <math.h>
#include <stdlib.h>

#include "ocr/spans.h"
#include "ocr/stage.h"

#define SURELY_UPSIDE_DOWN 0.9f
#define LEAST_BINDING (128 * WF_MIB)
#define FREE_FOR_A_BATCH (2 * WF_GIB)

enum {
    HEIGHT_AXIS = 2,
    WIDTH_AXIS = 3,
    USUAL_HEIGHT = 48,
    CLASSIFIER_WIDTH = 192,
    UPSIDE_DOWN = 1,                 /* the classifier's class */
    OVERLAP = 320,                   /* of the parts of a line that is wider than any input */
    BUDGET_FOR_A_COLUMN = 64 * 1024, /* PP-OCRv6 small takes about a third of that */
    BATCH_COLUMNS = 7680,  /* keeps the probabilities of 18,710 classes within the least binding */
    MOST_BATCH_GROWTH = 4, /* on a card with the bindings and the free memory for it */
    COLUMNS_FOR_A_RUN = 1920 /* that take about as long as launching a run's hundred kernels */
};

static const int widths[] = {320, 480, 640, 800, 960, 1120, 1280, 1600, 1920, 2240, 2560, 3200};
static const int batch_sizes[] = {1, 2, 4, 6, 8, 12, 16, 24, 32};

/* One image of a batch: a line, or a part of a long one. */
typedef struct part {
    wf_crop crop;
    int width;                /* of its input */
    const wf_choice *choices; /* once it has run */
    int steps;
} part;

typedef WF_LIST(part) part_list;

/* The first of some rising sizes that is at least `wanted`, or else the last. */
static int round_up_to(const int *sizes, size_t count, int wanted) {
    size_t i = 0;
    while (i + 1 < count && sizes[i] < wanted)
        i++;
    return sizes[i];
}

static int narrowest_first(const void *first, const void *second) {
    const part *a = *(part *const *)first, *b = *(part *const *)second;
    return a->width != b->width ? a->width - b->width : (a > b) - (a < b);
}

/* A CPU gains nothing from a batch, and a small budget has no room for a large one. */
static int64_t most_columns(const weft_device *device) {
    if (device->target.device_class == WF_CLASS_CPU)
        return 0;
    int64_t growth = 1;
    if (device->target.device_class == WF_CLASS_DISCRETE)
        growth = wf_min((int64_t)(device->info.max_binding_bytes / LEAST_BINDING),
                        (int64_t)(device->info.free_bytes / FREE_FOR_A_BATCH));
    return wf_min(BATCH_COLUMNS * wf_min(wf_max(growth, 1), MOST_BATCH_GROWTH),
                  (int64_t)(device->usage.budget / BUDGET_FOR_A_COLUMN));
}

/* How many of the sorted parts go in the next batch. It has empty places only where those cost less
 * than another run. */
static int fill_batch(const weft_device *device, part *const *parts, int count) {
    const int64_t width = parts[0]->width;
    int alike = 1, taken = 1;
    while (alike < count && parts[alike]->width == width)
        alike++;
    for (size_t i = 0; i < WF_COUNT(batch_sizes); i++)
        if (batch_sizes[i] * width <= most_columns(device) &&
            (batch_sizes[i] - alike) * width <= COLUMNS_FOR_A_RUN)
            taken = (int)wf_min(batch_sizes[i], alike);
    return taken;
}

/* All the parts for one network, sorted into batches. */
typedef struct schedule {
    part **parts;
    wf_input_size *sizes; /* of each batch */
    int *counts;          /* of the parts in each, which may be fewer than it has room for */
    int batches;
} schedule;

static weft_status make_schedule(const wf_line_context *context, wf_input_size size,
                                 const part_list *parts, schedule *plan) {
    int count = parts->count;
    *plan = (schedule){WF_NEW(context->arena, part *, count),
                       WF_NEW(context->arena, wf_input_size, count),
                       WF_NEW(context->arena, int, count)};
    if (!plan->parts || !plan->sizes || !plan->counts)
        return wf_fail_memory();
    for (int i = 0; i < count; i++)
        plan->parts[i] = &parts->items[i];
    qsort(plan->parts, (size_t)count, sizeof(part *), narrowest_first);
    for (int first = 0; first < count; plan->batches++) {
        int taken = fill_batch(context->networks->device, plan->parts + first, count - first);
        size.batch = round_up_to(batch_sizes, WF_COUNT(batch_sizes), taken);
        size.width = plan->parts[first]->width;
        plan->sizes[plan->batches] = size;
        plan->counts[plan->batches] = taken;
        first += taken;
    }
    return WEFT_OK;
}

static weft_status upload_crops(const wf_line_context *context, part *const *parts, int count) {
    wf_crop *crops = WF_NEW(context->arena, wf_crop, count);
    if (!crops)
        return wf_fail_memory();
    for (int i = 0; i < count; i++)
        crops[i] = parts[i]->crop;
    size_t size = (size_t)count * sizeof *crops;
    WF_TRY(wf_stage_reserve(context->networks->device, (int64_t)size, context->scratch));
    return weft_buffer_write(*context->scratch, 0, crops, size);
}

static weft_status queue_batch(const wf_line_context *context, const schedule *plan, int batch,
                               int first) {
    int count = plan->counts[batch];
    wf_network *network;
    WF_TRY(wf_networks_get(context->networks, plan->sizes[batch], &network));
    size_t steps = (size_t)network->steps;
    wf_choice *choices = WF_NEW(context->arena, wf_choice, (size_t)count * steps);
    if (!choices)
        return wf_fail_memory();
    for (int i = 0; i < count; i++) {
        plan->parts[first + i]->choices = choices + (size_t)i * steps;
        plan->parts[first + i]->steps = network->steps;
    }
    WF_TRY(wf_crops_cut(context->page, *context->scratch, first, count, network));
    WF_TRY(weft_program_run(network->program));
    return weft_buffer_fetch(network->output, 0, choices, (size_t)count * steps * sizeof *choices);
}

/* Queues all batches, and waits once. */
static weft_status run_parts(const wf_line_context *context, wf_role role, int height,
                             const part_list *parts) {
    if (parts->count == 0)
        return WEFT_OK;
    schedule plan;
    WF_TRY(make_schedule(context, (wf_input_size){role, .height = height}, parts, &plan));
    WF_TRY(wf_networks_prepare(context->networks, plan.sizes, plan.batches));
    WF_TRY(upload_crops(context, plan.parts, parts->count));
    weft_status status = WEFT_OK;
    for (int i = 0, first = 0; i < plan.batches && status == WEFT_OK; first += plan.counts[i++])
        status = queue_batch(context, &plan, i, first);
    if (status == WEFT_OK && context->meanwhile)
        context->meanwhile(context->user);
    /* After a failure too, so that nothing arrives in memory that has been freed. */
    weft_status waited = weft_device_wait(context->networks->device);
    return status == WEFT_OK ? waited : status;
}

weft_status wf_lines_classify(const wf_line_context *context, wf_ocr_line *lines, int count) {
    int height = wf_networks_side(context->networks, WF_CLASSIFIER, HEIGHT_AXIS, USUAL_HEIGHT);
    int width = wf_networks_side(context->networks, WF_CLASSIFIER, WIDTH_AXIS, CLASSIFIER_WIDTH);
    part_list parts = {0};
    for (int i = 0; i < count; i++) {
        part whole = {wf_crop_of(&lines[i].box, lines[i].turns, height), width};
        if (whole.crop.columns > (float)width || wf_is_normalized(context->networks, WF_CLASSIFIER))
            whole.crop.columns = (float)width;
        if (!WF_PUSH(context->arena, &parts, whole))
            return wf_fail_memory();
    }
    WF_TRY(run_parts(context, WF_CLASSIFIER, height, &parts));
    for (int i = 0; i < parts.count; i++) {
        const wf_choice *choice = parts.items[i].choices;
        if (choice->index == UPSIDE_DOWN && choice->probability > SURELY_UPSIDE_DOWN)
            wf_line_flip(&lines[i]);
    }
    return WEFT_OK;
}

static weft_status add_parts(wf_crop crop, wf_arena *arena, part_list *parts) {
    wf_spans spans = wf_spans_cover((int)crop.columns, widths[WF_COUNT(widths) - 1], OVERLAP);
    int width = round_up_to(widths, WF_COUNT(widths), spans.length);
    for (int i = 0; i < spans.count; i++) {
        crop.first_column = (float)(i * spans.step);
        if (!WF_PUSH(arena, parts, (part){crop, width}))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

static weft_status decode_parts(const wf_line_context *context, const part *parts, int count,
                                wf_reading *reading) {
    int steps = parts->steps, length = 0;
    wf_choice *line = WF_NEW(context->arena, wf_choice, (size_t)count * (size_t)steps);
    if (!line)
        return wf_fail_memory();
    for (int i = 0; i < count; i++) {
        if (parts[i].steps != steps)
            return wf_fail(WEFT_ERROR_SHAPE, "the recognizer's steps change with its batch");
        int start = (int)((int64_t)parts[i].crop.first_column * steps / parts->width);
        length = wf_ctc_join(line, length, parts[i].choices, start, steps);
    }
    WF_TRY(wf_ctc_decode(&context->networks->dictionary, line, length, context->arena, reading));
    const float step = (float)parts->width / (float)steps / parts->crop.columns;
    for (int i = 0; i < reading->glyph_count; i++) {
        wf_glyph *glyph = &reading->glyphs[i];
        glyph->from = fminf(fmaxf(glyph->from * step, 0), 1);
        glyph->to = fminf(glyph->to * step, 1);
    }
    return WEFT_OK;
}

weft_status wf_lines_recognize(const wf_line_context *context, wf_ocr_line *lines, int count) {
    int height = wf_networks_side(context->networks, WF_RECOGNIZER, HEIGHT_AXIS, USUAL_HEIGHT);
    part_list parts = {0};
    for (int i = 0; i < count; i++)
        WF_TRY(
            add_parts(wf_crop_of(&lines[i].box, lines[i].turns, height), context->arena, &parts));
    WF_TRY(run_parts(context, WF_RECOGNIZER, height, &parts));
    for (int first = 0, end; first < parts.count; first = end) {
        end = first + 1;
        while (end < parts.count && parts.items[end].crop.first_column > 0)
            end++;
        WF_TRY(decode_parts(context, &parts.items[first], end - first, &lines++->reading));
    }
    return WEFT_OK;
}
