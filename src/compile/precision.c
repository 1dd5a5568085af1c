/* Mixed precision: which intermediates are stored in 16 bits, as halves. Kernels still compute in
 * f32.
 *
 * The result of a product is halves, and so is what follows from it by tame ops. Anything that
 * takes in a whole f32 tensor, as a residual stream does, is f32 again, and gets a copy in halves
 * for the products that read it. That copy fuses into the kernel that makes the tensor. What only
 * leaves the program, as a weight's gradient does, stays f32. */
#include "compile/passes.h"
#include "graph/window.h"
#include "kernels/attention/flash.h"
#include "kernels/matmul/matvec.h"

enum {
    /* A copy of what is in memory already pays if a product reads each element this often. */
    LEAST_REUSE = 512,
    /* And for blocks, which a product can decode itself, but once for each tile of rows. */
    LEAST_REUSE_OF_BLOCKS = 1536,
    MOST_DECODED_VALUES = 1 << 27
};

typedef struct marks {
    bool half;   /* its own storage is halves */
    bool exact;  /* it must stay f32 */
    bool onward; /* it leads to some anchor */
    bool copied; /* a product wants it as halves */
    weft_tensor copy;
} marks;

typedef struct narrower {
    const wf_target *target;
    marks *nodes; /* of the old graph, by id */
} narrower;

/* These do not leave the range of their inputs by much. */
static const bool tame[WF_OP_COUNT] = {
    [WF_COPY] = true,      [WF_NEG] = true,
    [WF_ABS] = true,       [WF_TANH] = true,
    [WF_SIGMOID] = true,   [WF_RELU] = true,
    [WF_GELU] = true,      [WF_GELU_SLOPE] = true,
    [WF_ADD] = true,       [WF_SUB] = true,
    [WF_MUL] = true,       [WF_WHERE] = true,
    [WF_PLACE] = true,     [WF_HARD_SWISH] = true,
    [WF_GELU_TANH] = true, [WF_GELU_TANH_SLOPE] = true,
    [WF_DILATE] = true,    [WF_DILATE_GRADIENT] = true,
};

/* With many queries. Decoding keeps its few activations in f32. */
static bool is_flash(const wf_node *node) {
    return (node->op == WF_FLASH && node->shape.dims[1] >= WF_FEWEST_QUERIES) ||
           node->op == WF_FLASH_QUERIES || node->op == WF_FLASH_KEYS;
}

static bool is_half(const narrower *self, const wf_node *node) {
    if (node->op == WF_RESULT)
        return node->inputs[0]->op == WF_FLASH_KEYS;
    if (node->op == WF_MATMUL || node->op == WF_CONV || node->op == WF_CONV_TRANSPOSED)
        return node->attributes.parts <= 1 && !(node->op == WF_MATMUL && wf_suits_matvec(node));
    if (is_flash(node) || node->op == WF_PAGED_FLASH || node->op == WF_STANDARDIZE)
        return true;
    bool some = false;
    for (int i = 0; i < node->input_count && tame[node->op]; i++) {
        const wf_node *source = wf_source_of(node->inputs[i]);
        if (self->nodes[source->id].half)
            some = true;
        else if (source->dtype == WEFT_F32 && source->count >= node->count &&
                 wf_class_of(source) != WF_CLASS_GENERATED)
            return false;
    }
    return some;
}

/* How often a kernel multiplies each element of an input by others; 0 if it is no product. */
static int64_t reuse_of(const wf_node *node, int input) {
    if (node->op == WF_MATMUL && !wf_suits_matvec(node))
        return node->shape.dims[input % 2 == 0 ? 2 : 1];
    if (node->attributes.has_channels_last)
        return LEAST_REUSE;
    bool is_matrix = input <= WF_VALUE || input == WF_UPSTREAM;
    return is_flash(node) && is_matrix ? weft_dim(node->inputs[input == WF_QUERY], -2) : 0;
}

static bool wants_copy(const narrower *self, const wf_node *node, int input) {
    const wf_node *source = wf_source_of(node->inputs[input]);
    int64_t reuse = reuse_of(node, input);
    if (reuse == 0 || self->nodes[source->id].half || source->storage != WEFT_STORAGE_PLAIN ||
        wf_class_of(source) == WF_CLASS_GENERATED)
        return false;
    if (wf_class_of(source) != WF_CLASS_STORED && !wf_overwrites(source))
        return true;
    return wf_uses_tensor_cores(self->target) &&
           reuse * node->inputs[input]->count >= LEAST_REUSE * source->count;
}

static void mark(narrower *self, const weft_graph *graph) {
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const wf_node *node = graph->nodes.items[id];
        for (int i = 0; i < node->input_count; i++) {
            marks *input = &self->nodes[wf_source_of(node->inputs[i])->id];
            input->exact |= node->op == WF_CUSTOM; /* a user's kernel knows only f32 */
            /* Training does not hold down what only a norm reads: Gemma 3's passes f16's range. */
            input->exact |= node->op == WF_STANDARDIZE && !wf_uses_bf16(self->target);
            input->onward |= self->nodes[id].onward || wf_class_of(node) == WF_CLASS_ANCHOR;
        }
    }
    for (int id = 0; id < graph->nodes.count; id++) {
        const wf_node *node = graph->nodes.items[id];
        self->nodes[id].half = node->dtype == WEFT_F32 && self->nodes[id].onward &&
                               !self->nodes[id].exact && is_half(self, node);
        for (int i = 0; i < node->input_count; i++)
            if (wants_copy(self, node, i))
                self->nodes[wf_source_of(node->inputs[i])->id].copied = true;
    }
}

/* Such a copy serves one product, so that only a matrix or two are ever decoded at once. */
static bool wants_decoding(const narrower *self, const wf_node *node, int input) {
    const wf_node *source = wf_source_of(node->inputs[input]);
    return node->op == WF_MATMUL && wf_is_quantized(source->storage) &&
           wf_uses_tensor_cores(self->target) && source->count <= MOST_DECODED_VALUES &&
           reuse_of(node, input) * node->inputs[input]->count >=
               LEAST_REUSE_OF_BLOCKS * source->count;
}

static weft_tensor halves_of(const narrower *self, weft_tensor x) {
    return wf_add(x->graph,
                  &(wf_node){.op = WF_COPY, .inputs = {x}, .storage = wf_half_of(self->target)});
}

static void narrow_node(wf_rewriter *rewriter, wf_node *node, weft_tensor *results) {
    const narrower *self = rewriter->context;
    const wf_node *original = rewriter->original;
    for (int i = 0; i < node->input_count; i++) {
        weft_tensor copy = self->nodes[wf_source_of(original->inputs[i])->id].copy;
        wf_view view = wf_view_of(node->inputs[i]);
        if (wants_decoding(self, original, i))
            copy = halves_of(self, wf_source_of(node->inputs[i]));
        if (copy && reuse_of(original, i) > 0)
            node->inputs[i] = wf_add_view(copy, node->inputs[i]->shape, &view);
    }
    wf_keep(rewriter, node, results);
    for (int i = 0; i < node->result_count && results[0]->op != WF_FAILED; i++) {
        marks *marked = &self->nodes[original->id + i];
        if (marked->half)
            results[i]->storage = wf_half_of(self->target);
        if (marked->copied)
            marked->copy = halves_of(self, results[i]);
    }
}

weft_graph *wf_narrow(const weft_graph *graph, const wf_target *target) {
    wf_arena scratch = {0};
    narrower self = {target, WF_NEW(&scratch, marks, graph->nodes.count)};
    weft_graph *result = NULL;
    if (self.nodes) {
        mark(&self, graph);
        result = wf_rewrite(graph, narrow_node, &self, NULL);
    }
    wf_arena_free(&scratch);
    return result;
}
