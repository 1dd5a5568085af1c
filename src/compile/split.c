/* Ops on tensors that are larger than one binding.
 *
 * An op is a loop over its result's axes and, for some, over one more that it sums. Each piece of
 * the result is a box of that loop. Where the box would read two pieces of an input it is cut in
 * two, and the halves are joined or, if the cut was across the sum, combined. */
#include <inttypes.h>

#include "compile/passes.h"
#include "compile/pieces.h"

enum {
    SUMMED = WEFT_MAX_RANK, /* the loop's last axis */
    WHOLE = -1,             /* an input's axis that the loop does not run over */
    MOST_BOXES = 4096       /* of one piece */
};

/* The loop axis that each axis of each input follows. An op that is not here follows the result. */
static const struct {
    bool listed;
    signed char axes[3][3];
} loops[WF_OP_COUNT] = {
    [WF_GATHER] = {true, {{0, SUMMED, 2}, {1}}},
    [WF_SCATTER_ADD] = {true, {{0, SUMMED, 2}, {SUMMED}}},
    [WF_REDUCE] = {true, {{0, SUMMED, 2}}},
    [WF_MATMUL] = {true, {{0, 1, SUMMED}, {0, SUMMED, 2}}},
    [WF_ROUTED_MATMUL] = {true, {{SUMMED, 2, WHOLE}, {0}, {0, 1, WHOLE}}},
    [WF_CONV] = {true, {{0, WHOLE, WHOLE}, {WHOLE, WHOLE, WHOLE}}},
    [WF_CONV_TRANSPOSED] = {true, {{0, WHOLE, WHOLE}, {WHOLE, WHOLE, WHOLE}}},
    [WF_CONV_WEIGHTS] = {true, {{SUMMED, WHOLE, WHOLE}, {SUMMED, WHOLE, WHOLE}}},
    [WF_DILATE] = {true, {{0, WHOLE, WHOLE}, {WHOLE, WHOLE, WHOLE}}},
    [WF_DILATE_GRADIENT] = {true, {{0, WHOLE, WHOLE}, {0, WHOLE, WHOLE}}},
    [WF_SOFTMAX] = {true, {{0, WHOLE}}},
    [WF_STANDARDIZE] = {true, {{0, WHOLE}}},
    [WF_STANDARDIZE_GRADIENT] = {true, {{0, WHOLE}, {0, WHOLE}, {0, WHOLE}}},
    [WF_CROSS_ENTROPY] = {true, {{0, WHOLE}, {0, WHOLE}}},
    [WF_SORT] = {true, {{0, WHOLE}}},
    [WF_SCAN] = {true, {{0, WHOLE, 2}}},
    [WF_SEARCH] = {true, {{0, 1}, {0, WHOLE}}},
};

typedef struct splitter {
    wf_rewriter *rewriter;
    wf_arena scratch;
    int64_t most_bytes;
    weft_tensor **pieces; /* of each large node of the old graph, by id */
    int boxes;
} splitter;

static void compute(splitter *self, const wf_node *node, const wf_box *box, weft_tensor *results);

/* A softmax of one column has a normalizer of twice its size, which is cut along with it. */
static int64_t most_bytes_of(const splitter *self, const wf_node *node) {
    return self->most_bytes / (node->op == WF_SOFTMAX && node->shape.dims[1] == 1 ? 2 : 1);
}

static bool is_large(const splitter *self, const wf_node *node) {
    return wf_bytes_of(node) > most_bytes_of(self, node) &&
           wf_class_of(node) != WF_CLASS_GENERATED && node->op != WF_VIEW;
}

static wf_cut cut_of(const splitter *self, const wf_node *node) {
    return wf_cut_tensor(&node->shape, node->dtype, most_bytes_of(self, node));
}

static weft_tensor fail_limit(const splitter *self, const wf_node *node) {
    return wf_mistake(self->rewriter->graph, WEFT_ERROR_LIMIT,
                      "%s: cannot cut %s, or its inputs, to fit the device's limit "
                      "maxStorageBufferBindingSize, %" PRId64,
                      wf_ops[node->op].name, wf_shape_text(&node->shape).text, self->most_bytes);
}

static weft_shape shape_of(const wf_box *box, int rank) {
    weft_shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = box->size[axis];
    return shape;
}

static int loop_axis(const wf_node *node, int input, int axis) {
    return loops[node->op].listed ? loops[node->op].axes[input][axis] : axis;
}

/* What a box of the loop reads of one input. */
static wf_box input_box(const wf_node *node, int input, const wf_box *box) {
    const weft_shape *shape = &node->inputs[input]->shape;
    wf_box read = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        int follows = loop_axis(node, input, axis);
        read.start[axis] = follows == WHOLE ? 0 : box->start[follows];
        read.size[axis] = follows == WHOLE ? shape->dims[axis] : box->size[follows];
    }
    if (node->op == WF_PLACE && input == 1) {
        int64_t first = box->start[1] - node->attributes.start;
        read.start[1] = wf_max(first, 0);
        read.size[1] = wf_max(wf_min(first + box->size[1], shape->dims[1]) - read.start[1], 0);
    }
    return read;
}

/* Neither the input nor what it looks at is larger than one binding. */
static bool is_small(const splitter *self, weft_tensor input) {
    return wf_bytes_of(input) <= self->most_bytes && !is_large(self, wf_source_of(input));
}

/* A box of an input as a view of one buffer; false if it is none. */
static bool locate(const splitter *self, weft_tensor input, const wf_box *box, weft_tensor *buffer,
                   wf_view *view) {
    const wf_node *source = wf_source_of(input);
    weft_shape shape = input->shape;
    *view = wf_view_of(input);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (box->size[axis] < shape.dims[axis] &&
            !wf_view_slice(view, &shape, axis, box->start[axis], 1, box->size[axis]))
            return false;
        shape.dims[axis] = box->size[axis];
    }
    if (!is_large(self, source)) {
        *buffer = self->rewriter->replacements[source->id];
        return true;
    }
    int64_t lowest = view->offset;
    int64_t highest = view->offset;
    for (int i = 0; i < view->rank; i++)
        *(view->strides[i] < 0 ? &lowest : &highest) += view->strides[i] * (view->sizes[i] - 1);
    wf_cut cut = cut_of(self, source);
    int piece = wf_piece_at(&cut, lowest);
    *buffer = self->pieces[source->id][piece];
    view->offset -= wf_piece_start(&cut, piece);
    return piece == wf_piece_at(&cut, highest);
}

static bool fits(const splitter *self, const wf_node *node, const wf_box *box) {
    for (int i = 0; i < node->input_count; i++) {
        wf_box read = input_box(node, i, box);
        weft_tensor buffer;
        wf_view view;
        if (!is_small(self, node->inputs[i]) &&
            weft_shape_count(shape_of(&read, node->inputs[i]->shape.rank)) > 0 &&
            !locate(self, node->inputs[i], &read, &buffer, &view))
            return false;
    }
    return true;
}

/* Where to cut a box that does not fit: after the longest start of it that does. If no one axis
 * brings that about, the first that makes a difference gives up one index. */
static bool find_cut(const splitter *self, const wf_node *node, const wf_box *box, int *axis,
                     int64_t *length) {
    bool by_rows = loops[node->op].axes[0][1] == WHOLE;
    int rows = by_rows ? loop_axis(node, 0, 0) : 0;
    for (int pass = 0; pass < 2; pass++) {
        wf_box trial = *box;
        for (*axis = rows; *axis <= (by_rows ? rows : SUMMED); ++*axis) {
            if (box->size[*axis] <= 1)
                continue;
            trial.size[*axis] = 1;
            if (!fits(self, node, &trial)) {
                trial.size[*axis] = pass == 0 ? box->size[*axis] : 1;
                continue;
            }
            *length = 1;
            for (int64_t beyond = box->size[*axis]; beyond - *length > 1;) {
                trial.size[*axis] = (*length + beyond) / 2;
                *(fits(self, node, &trial) ? length : &beyond) = trial.size[*axis];
            }
            return true;
        }
    }
    *axis = rows;
    *length = 1;
    return by_rows && box->size[rows] > 1;
}

/* A box of an input as one tensor, copied together if it lies in several pieces. */
static weft_tensor assemble(splitter *self, weft_tensor input, const wf_box *box) {
    weft_tensor result = self->rewriter->replacements[input->id];
    if (is_small(self, input)) {
        for (int axis = 0; axis < input->shape.rank; axis++)
            result = wf_slice(result, axis, box->start[axis], box->size[axis]);
        return result;
    }
    wf_view view;
    if (locate(self, input, box, &result, &view))
        return wf_add_view(result, shape_of(box, input->shape.rank), &view);
    const wf_node copy = {.op = WF_COPY,
                          .dtype = input->dtype,
                          .shape = input->shape,
                          .inputs = {input},
                          .input_count = 1,
                          .result_count = 1};
    if (weft_shape_count(shape_of(box, input->shape.rank)) * wf_dtype_device_size(input->dtype) >
        self->most_bytes)
        return fail_limit(self, self->rewriter->original);
    compute(self, &copy, box, &result);
    return result;
}

/* The op itself, on one box. */
static void apply(splitter *self, const wf_node *node, const wf_box *box, weft_tensor *results) {
    wf_node part = *node;
    part.shape = shape_of(box, node->shape.rank);
    for (int i = 0; i < node->input_count; i++) {
        wf_box read = input_box(node, i, box);
        if (node->op == WF_PLACE && read.size[1] == 0) {
            results[0] = part.inputs[0];
            return;
        }
        part.inputs[i] = assemble(self, node->inputs[i], &read);
    }
    /* An index outside this box's rows gathers zeros and scatters nothing. */
    if (node->op == WF_GATHER || node->op == WF_SCATTER_ADD) {
        int64_t first_row = box->start[node->op == WF_GATHER ? SUMMED : 1];
        if (first_row > 0)
            part.inputs[1] = weft_add_scalar(part.inputs[1], (double)-first_row);
        part.attributes.length = node->op == WF_GATHER ? 0 : box->size[1];
    }
    if (node->op == WF_ROUTED_MATMUL && box->start[SUMMED] > 0)
        part.inputs[1] = weft_add_scalar(part.inputs[1], (double)-box->start[SUMMED]);
    if (node->op == WF_PLACE)
        part.attributes.start = wf_max(node->attributes.start - box->start[1], 0);
    if (node->op == WF_MATMUL && (box->start[1] > 0 || box->start[2] > 0 || box->start[SUMMED] > 0))
        part.attributes.triangle = WF_FULL;
    wf_keep(self->rewriter, &part, results);
}

static weft_tensor combine(const wf_node *node, weft_tensor first, weft_tensor second) {
    if (node->op == WF_REDUCE && node->attributes.combiner == WF_COMBINE_PRODUCT)
        return weft_mul(first, second);
    if (node->op == WF_REDUCE && node->attributes.combiner != WF_COMBINE_SUM)
        return (node->attributes.combiner == WF_COMBINE_MAX ? weft_maximum : weft_minimum)(first,
                                                                                           second);
    return node->dtype == WEFT_BOOL ? weft_logical_or(first, second) : weft_add(first, second);
}

/* The front of a box that was cut in two. */
typedef struct front {
    struct front *earlier;
    int axis;
    weft_tensor results[WF_MAX_RESULTS];
} front;

/* Cuts fronts off the box until the rest fits, and then joins them on, the last first. */
static void compute(splitter *self, const wf_node *node, const wf_box *box, weft_tensor *results) {
    weft_graph *graph = self->rewriter->graph;
    wf_box rest = *box;
    front *latest = NULL;
    while (graph->status == WEFT_OK) {
        int axis;
        int64_t length;
        bool whole = fits(self, node, &rest);
        bool can_cut = !whole && find_cut(self, node, &rest, &axis, &length);
        if (++self->boxes > MOST_BOXES || (!whole && !can_cut && node->op == WF_COPY))
            fail_limit(self, self->rewriter->original);
        if (!can_cut || graph->status != WEFT_OK)
            break;
        latest = wf_arena_copy(&self->scratch, &(front){latest, axis}, sizeof *latest);
        if (!latest) {
            wf_out_of_memory(graph);
            break;
        }
        wf_box first = rest;
        first.size[axis] = length;
        rest.start[axis] += length;
        rest.size[axis] -= length;
        compute(self, node, &first, latest->results);
    }
    for (int i = 0; i < node->result_count; i++)
        results[i] = &graph->failed;
    if (graph->status == WEFT_OK)
        apply(self, node, &rest, results);
    for (; latest && graph->status == WEFT_OK; latest = latest->earlier) {
        for (int i = 0; i < node->result_count; i++) {
            const weft_tensor halves[] = {latest->results[i], results[i]};
            results[i] = latest->axis == SUMMED ? combine(node, halves[0], halves[1])
                                                : weft_concat(halves, 2, latest->axis);
        }
    }
}

/* Ops whose pieces are each one node with a buffer that the outside knows. */
static weft_tensor add_stored_piece(splitter *self, const wf_node *node, const wf_cut *cut,
                                    int piece) {
    wf_box box = wf_piece_box(cut, piece);
    wf_node part = *node;
    part.shape = shape_of(&box, node->shape.rank);
    part.attributes.piece = piece;
    if (node->op == WF_DATA)
        part.attributes.elements =
            (const char *)node->attributes.elements +
            (size_t)wf_piece_start(cut, piece) * weft_dtype_size(node->dtype);
    for (int i = 0; i < node->input_count; i++)
        part.inputs[i] = assemble(self, node->inputs[i], &box);
    return wf_add(self->rewriter->graph, &part);
}

static void add_piece(splitter *self, const wf_node *node, const wf_cut *cut, int piece,
                      weft_tensor *results) {
    self->boxes = 0;
    if (wf_class_of(node) == WF_CLASS_STORED || node->op == WF_OUTPUT || node->op == WF_ASSIGN) {
        results[0] = add_stored_piece(self, node, cut, piece);
        return;
    }
    wf_box box = wf_piece_box(cut, piece);
    for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++)
        if (loop_axis(node, 0, axis) == SUMMED)
            box.size[SUMMED] = node->inputs[0]->shape.dims[axis];
    compute(self, node, &box, results);
}

static bool can_split(const wf_node *node, const wf_cut *cut) {
    if (node->op == WF_CONV_WEIGHTS)
        return cut->count == 1;
    if (loops[node->op].listed)
        return loops[node->op].axes[0][1] != WHOLE || cut->axis == 0;
    if (node->op == WF_PLACE)
        return node->attributes.step == 1;
    return wf_class_of(node) == WF_CLASS_STORED || wf_class_of(node) == WF_CLASS_ELEMENTWISE;
}

/* An op that cannot be cut may still read a small part of a large tensor. */
static void keep_whole(splitter *self, wf_node *node, weft_tensor *results) {
    const wf_node *original = self->rewriter->original;
    for (int i = 0; i < node->result_count; i++)
        if (is_large(self, original->graph->nodes.items[original->id + i]))
            fail_limit(self, original);
    for (int i = 0; i < node->input_count; i++) {
        wf_box all = wf_piece_box(&(wf_cut){.shape = original->inputs[i]->shape, .count = 1}, 0);
        self->boxes = 0;
        node->inputs[i] = assemble(self, original->inputs[i], &all);
    }
    wf_keep(self->rewriter, node, results);
}

static void split_op(splitter *self, const wf_node *node, const wf_cut *cut, weft_tensor *results) {
    weft_graph *graph = self->rewriter->graph;
    weft_tensor *pieces = WF_NEW(&graph->arena, weft_tensor, cut->count * node->result_count);
    if (!pieces) {
        wf_out_of_memory(graph);
        return;
    }
    for (int piece = 0; piece < cut->count && graph->status == WEFT_OK; piece++) {
        weft_tensor parts[WF_MAX_RESULTS] = {0};
        add_piece(self, node, cut, piece, parts);
        for (int i = 0; i < node->result_count; i++)
            pieces[i * cut->count + piece] = parts[i];
    }
    /* A further result is either cut like the first, or has one value for each row. */
    for (int i = 0; i < node->result_count; i++, pieces += cut->count) {
        if (is_large(self, node->graph->nodes.items[node->id + i]))
            self->pieces[node->id + i] = pieces;
        else
            results[i] = cut->count == 1 ? pieces[0] : weft_concat(pieces, cut->count, 0);
    }
}

static void split_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    splitter *self = rewriter->context;
    self->rewriter = rewriter;
    const wf_node *original = rewriter->original;
    bool touched = is_large(self, original);
    for (int i = 0; i < original->input_count; i++)
        touched = touched || is_large(self, wf_source_of(original->inputs[i]));
    if (node->op == WF_VIEW && touched)
        return; /* its readers look through it */
    wf_cut cut = cut_of(self, original);
    if (node->op == WF_CUSTOM || (touched && !can_split(original, &cut)))
        keep_whole(self, node, results);
    else if (touched)
        split_op(self, original, &cut, results);
    else
        wf_keep(rewriter, node, results);
}

bool wf_may_need_split(const wf_node *node, const wf_target *target) {
    return node->op == WF_CUSTOM ||
           is_large(&(splitter){.most_bytes = target->max_binding_bytes}, node);
}

weft_graph *wf_split(const weft_graph *graph, const wf_target *target) {
    splitter self = {.most_bytes = target->max_binding_bytes};
    self.pieces = WF_NEW(&self.scratch, weft_tensor *, graph->nodes.count);
    weft_graph *result = self.pieces ? wf_rewrite(graph, split_node, &self, NULL) : NULL;
    wf_arena_free(&self.scratch);
    return result;
}
