/* Einstein's summation, as matmuls of two terms at a time. Each axis has a label: a letter or, for
 * one under "...", its place from the right. Axes of size 1 are dropped first and put back last. */
#include <inttypes.h>
#include <string.h>

#include "graph/ops/compose.h"

enum {
    MOST_TERMS = 16,
    LETTERS = 52,
    LABELS = WEFT_MAX_RANK + LETTERS /* those of "..." come first, as in a result with no "->" */
};

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
static const char ellipsis[] = "...";
static const char arrow[] = "->";

typedef uint64_t label_set;
#define LABEL(label) ((label_set)1 << (label))

typedef struct term {
    weft_tensor tensor;
    weft_axes labels;
} term;

typedef struct einsum {
    weft_graph *graph;
    term terms[MOST_TERMS];
    int count;
    weft_axes result;
    int64_t sizes[LABELS];
    int appearances[LABELS];
    int widest_ellipsis;
} einsum;

/* One term of the equation as it is written. */
typedef struct subscripts {
    weft_axes labels;
    int ellipsis_at; /* -1 for none */
} subscripts;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Reads up to the first thing that is not part of one term's subscripts. */
static subscripts read_subscripts(const char **text) {
    subscripts found = {.ellipsis_at = -1};
    for (;; ++*text) {
        const char *letter = **text ? strchr(letters, **text) : NULL;
        if (letter) {
            found.labels = wf_shape_append(found.labels, WEFT_MAX_RANK + (letter - letters));
        } else if (starts_with(*text, ellipsis) && found.ellipsis_at < 0) {
            found.ellipsis_at = found.labels.rank;
            *text += strlen(ellipsis) - 1;
        } else if (**text != ' ') {
            return found;
        }
    }
}

/* With `width` labels in place of "...". The rank may come out past the limit. */
static weft_axes spelled_out(subscripts given, int width) {
    if (given.ellipsis_at < 0 || given.labels.rank > WEFT_MAX_RANK)
        return given.labels;
    weft_axes labels = wf_shape_front(&given.labels, given.ellipsis_at);
    for (int label = WEFT_MAX_RANK - width; label < WEFT_MAX_RANK; label++)
        labels = wf_shape_append(labels, label);
    for (int i = given.ellipsis_at; i < given.labels.rank; i++)
        labels = wf_shape_append(labels, given.labels.dims[i]);
    return labels;
}

static const char *name_of(const einsum *self, int64_t label) {
    return label < WEFT_MAX_RANK
               ? ellipsis
               : wf_format(&self->graph->arena, "%c", letters[label - WEFT_MAX_RANK]);
}

static void add_term(einsum *self, weft_tensor x, subscripts given) {
    int index = self->count++;
    int width = (int)wf_max(x->shape.rank - given.labels.rank, 0);
    weft_axes labels = spelled_out(given, width);
    self->terms[index] = (term){x, labels};
    self->widest_ellipsis = (int)wf_max(self->widest_ellipsis, width);
    wf_check_types("einsum", wf_format(&self->graph->arena, "tensors[%d]", index), x, WF_FLOATS);
    if (labels.rank != x->shape.rank) {
        wf_mistake(self->graph, WEFT_ERROR_SHAPE,
                   "einsum: the equation gives tensors[%d] %d axes, but it is %s", index,
                   labels.rank, wf_shape_text(&x->shape).text);
        return;
    }
    for (int axis = 0; axis < labels.rank; axis++) {
        int64_t label = labels.dims[axis];
        int64_t size = x->shape.dims[axis];
        if (self->appearances[label]++ == 0 || self->sizes[label] == 1)
            self->sizes[label] = size;
        else if (size != 1 && size != self->sizes[label])
            wf_mistake(self->graph, WEFT_ERROR_SHAPE,
                       "einsum: %s is %" PRId64 " in tensors[%d] %s, but %" PRId64 " before",
                       name_of(self, label), size, index, wf_shape_text(&x->shape).text,
                       self->sizes[label]);
    }
}

static void check_result(einsum *self) {
    if (self->result.rank > WEFT_MAX_RANK)
        wf_mistake(self->graph, WEFT_ERROR_LIMIT,
                   "einsum: the equation's result is past the limit of %d axes", WEFT_MAX_RANK);
    label_set seen = 0;
    for (int i = 0; i < self->result.rank && i < WEFT_MAX_RANK; i++) {
        int64_t label = self->result.dims[i];
        if (seen & LABEL(label) || self->appearances[label] == 0)
            wf_mistake(self->graph, WEFT_ERROR_ARGUMENT, "einsum: the equation's result has %s %s",
                       name_of(self, label), seen & LABEL(label) ? "twice" : "but no operand does");
        seen |= LABEL(label);
    }
}

static bool parse(einsum *self, const char *equation, const weft_tensor *tensors, int count) {
    const char *text = equation;
    int given = 0;
    do {
        text += given > 0;
        subscripts next = read_subscripts(&text);
        if (*text && *text != ',' && !starts_with(text, arrow))
            break;
        if (given++ < count)
            add_term(self, tensors[given - 1], next);
    } while (*text == ',');
    if (starts_with(text, arrow)) {
        text += strlen(arrow);
        self->result = spelled_out(read_subscripts(&text), self->widest_ellipsis);
    } else {
        for (int label = 0; label < LABELS; label++)
            if (self->appearances[label] == 1 ||
                (self->appearances[label] && label < WEFT_MAX_RANK))
                self->result = wf_shape_append(self->result, label);
    }
    if (*text)
        wf_mistake(self->graph, WEFT_ERROR_ARGUMENT,
                   "einsum: the equation cannot be read from character %td on",
                   text - equation + 1);
    if (given != count)
        wf_mistake(self->graph, WEFT_ERROR_ARGUMENT,
                   "einsum: the equation has %d operands, but count is %d", given, count);
    check_result(self);
    return self->graph->status == WEFT_OK;
}

static label_set set_of(weft_axes labels) {
    label_set set = 0;
    for (int i = 0; i < labels.rank; i++)
        set |= LABEL(labels.dims[i]);
    return set;
}

/* Appends those of `from` that are in the set. */
static weft_axes with_labels(weft_axes list, weft_axes from, label_set set) {
    for (int i = 0; i < from.rank; i++)
        if (set & LABEL(from.dims[i]))
            list = wf_shape_append(list, from.dims[i]);
    return list;
}

static weft_shape shape_of(const einsum *self, weft_axes labels) {
    for (int i = 0; i < labels.rank && i < WEFT_MAX_RANK; i++)
        labels.dims[i] = self->sizes[labels.dims[i]];
    return labels;
}

static double size_of(const einsum *self, label_set set) {
    double size = 1;
    for (int label = 0; label < LABELS; label++)
        if (set & LABEL(label))
            size *= (double)self->sizes[label];
    return size;
}

static int axis_of(weft_axes labels, int64_t label) {
    int axis = 0;
    while (axis < labels.rank && labels.dims[axis] != label)
        axis++;
    return axis;
}

/* The term's tensor with its axes in the order of `labels`, which may name more than it has. */
static weft_tensor arranged(term x, weft_axes labels) {
    weft_axes order = {0};
    for (int i = 0; i < labels.rank; i++)
        if (axis_of(x.labels, labels.dims[i]) < x.labels.rank)
            order = wf_shape_append(order, axis_of(x.labels, labels.dims[i]));
    return weft_permute(x.tensor, order);
}

static term swapped(term x, int first, int second) {
    term result = {weft_transpose(x.tensor, first, second), x.labels};
    result.labels.dims[first] = x.labels.dims[second];
    result.labels.dims[second] = x.labels.dims[first];
    return result;
}

/* With no axis of size 1, and with the diagonal of each label that it has twice. */
static term tidied(const einsum *self, term given) {
    term x = {0};
    for (int axis = 0; axis < given.labels.rank; axis++)
        if (given.tensor->shape.dims[axis] != 1)
            x.labels = wf_shape_append(x.labels, given.labels.dims[axis]);
    x.tensor = weft_reshape(given.tensor, shape_of(self, x.labels));
    for (int axis = 1; axis < x.labels.rank; axis++) {
        int first = axis_of(x.labels, x.labels.dims[axis]);
        if (first < axis) {
            int last = x.labels.rank - 1;
            x = swapped(swapped(x, axis, last), first, last - 1);
            x.tensor = weft_diagonal(x.tensor, 0);
            x.labels.rank--;
            axis = 0;
        }
    }
    return x;
}

/* The labels of the result, and of every term but those two. */
static label_set needed_beside(const einsum *self, int first, int second) {
    label_set needed = set_of(self->result);
    for (int i = 0; i < self->count; i++)
        if (i != first && i != second)
            needed |= set_of(self->terms[i].labels);
    return needed;
}

static term summed_to(term x, label_set needed) {
    weft_axes axes = {0};
    for (int axis = 0; axis < x.labels.rank; axis++)
        if (!(needed & LABEL(x.labels.dims[axis])))
            axes = wf_shape_append(axes, axis);
    if (axes.rank == 0)
        return x;
    return (term){weft_sum(x.tensor, axes, false), with_labels(WEFT_SCALAR, x.labels, needed)};
}

/* The term as [batch, rows, columns]. Each group of labels keeps the order that it has in its list.
 */
static weft_tensor as_matrices(const einsum *self, term x, const weft_axes groups[3]) {
    weft_axes labels = {0};
    weft_shape shape = {0};
    for (int i = 0; i < 3; i++) {
        labels = with_labels(labels, groups[i], ~(label_set)0);
        shape = wf_shape_append(shape, weft_shape_count(shape_of(self, groups[i])));
    }
    return weft_reshape(arranged(x, labels), shape);
}

static term contracted(const einsum *self, term a, term b, label_set needed) {
    label_set shared = set_of(a.labels) & set_of(b.labels);
    weft_axes batch = with_labels(WEFT_SCALAR, a.labels, shared & needed);
    weft_axes summed = with_labels(WEFT_SCALAR, a.labels, shared & ~needed);
    weft_axes rows = with_labels(WEFT_SCALAR, a.labels, ~shared);
    weft_axes columns = with_labels(WEFT_SCALAR, b.labels, ~shared);
    weft_tensor left = as_matrices(self, a, (weft_axes[]){batch, rows, summed});
    weft_tensor right = as_matrices(self, b, (weft_axes[]){batch, summed, columns});
    weft_tensor product = summed.rank > 0 ? weft_matmul(left, right) : weft_mul(left, right);
    weft_axes labels = with_labels(with_labels(batch, rows, ~shared), columns, ~shared);
    return (term){weft_reshape(product, shape_of(self, labels)), labels};
}

static double size_of_pair(const einsum *self, int first, int second) {
    label_set both = set_of(self->terms[first].labels) | set_of(self->terms[second].labels);
    return size_of(self, both & needed_beside(self, first, second));
}

static void contract_smallest_pair(einsum *self) {
    int first = 0;
    int second = 1;
    for (int i = 0; i < self->count; i++) {
        for (int j = i + 1; j < self->count; j++) {
            if (size_of_pair(self, i, j) < size_of_pair(self, first, second)) {
                first = i;
                second = j;
            }
        }
    }
    self->terms[first] = contracted(self, self->terms[first], self->terms[second],
                                    needed_beside(self, first, second));
    self->terms[second] = self->terms[--self->count];
}

weft_tensor weft_einsum(const char *equation, const weft_tensor *tensors, int count) {
    WF_LIST_OF_OPERANDS("einsum", tensors, count);
    einsum self = {tensors[0]->graph};
    if (!equation)
        return wf_mistake(self.graph, WEFT_ERROR_ARGUMENT, "einsum: the equation is NULL");
    if (count > MOST_TERMS)
        return wf_mistake(self.graph, WEFT_ERROR_LIMIT, "einsum: count %d is past the limit of %d",
                          count, MOST_TERMS);
    WF_CHECK(tensors[0], parse(&self, equation, tensors, count));
    for (int i = 0; i < count; i++)
        self.terms[i] = tidied(&self, self.terms[i]);
    for (int i = 0; i < count; i++)
        self.terms[i] = summed_to(self.terms[i], needed_beside(&self, i, i));
    while (self.count > 1 && self.graph->status == WEFT_OK)
        contract_smallest_pair(&self);
    if (self.graph->status != WEFT_OK)
        return wf_blame("einsum", &self.graph->failed);
    return weft_reshape(arranged(self.terms[0], self.result), shape_of(&self, self.result));
}
