/* The fused ops on rows: a few reductions of each row, then its results. A row is read once for
 * each of them, from the cache after the first. */
#include "kernels/fused.h"
#include "kernels/moments.h"

enum {
    MOST_INPUTS = 3,
    MOST_TOTALS = 2,
    MOST_EXTRAS = 2
};

typedef struct row_total {
    const char *name;
    wf_combiner combiner;
    const char *term;
    const char *then; /* statements that follow it */
} row_total;

typedef struct row_op {
    /* Each is <name>(row, column), but the last of several is <name>(row). */
    const char *inputs[MOST_INPUTS];
    row_total totals[MOST_TOTALS];
    const char *result; /* for each element, or for the row if the op gives one value for it */
    const char *extras[MOST_EXTRAS]; /* a row of each further result, one after another */
} row_op;

/* A row that is all -infinity must not lead to infinity - infinity. */
#define PEAK                                                                                       \
    {"highest", WF_COMBINE_MAX, "x(row, column)", "let peak = max(highest, -0x1.fffffep127f);"}
#define EXPONENTIALS                                                                               \
    {"exponentials", WF_COMBINE_SUM, "exp(x(row, column) - peak)",                                 \
     "let total = select(exponentials, 1, exponentials == 0);"}

static const row_op row_ops[WF_OP_COUNT] = {
    [WF_SOFTMAX] = {{"x"},
                    {PEAK, EXPONENTIALS},
                    "exp(x(row, column) - peak) * (1 / total)",
                    {"peak", "log(total)"}},
    [WF_CROSS_ENTROPY] = {{"x", "label"},
                          {PEAK, EXPONENTIALS},
                          "log(total) + (peak - x_at(row, min(u32(label(row)), sizes.length - 1)))",
                          {"peak", "1 / total"}},
    /* Its totals are those of wf_emit_moments. */
    [WF_STANDARDIZE] = {{"x"}, {{0}}, "(x(row, column) * unit - mean) * scale", {"scale * unit"}},
    [WF_STANDARDIZE_GRADIENT] =
        {{"upstream", "y", "scale"},
         {{"sum", WF_COMBINE_SUM, "upstream(row, column)", "let mean = sum / f32(sizes.length);"},
          {"products", WF_COMBINE_SUM, "upstream(row, column) * y(row, column)",
           "let slope = products / f32(sizes.length);"}},
         "(upstream(row, column) - mean - y(row, column) * slope) * scale(row)"},
};

/* For WF_ABOUT_ZERO, which needs one total fewer. */
static const row_op gradient_about_zero = {
    {"upstream", "y", "scale"},
    {{"products", WF_COMBINE_SUM, "upstream(row, column) * y(row, column)",
      "let slope = products / f32(sizes.length);"}},
    "(upstream(row, column) - y(row, column) * slope) * scale(row)"};

static const row_op *row_op_of(const wf_node *node) {
    if (node->op == WF_STANDARDIZE_GRADIENT && node->attributes.centring == WF_ABOUT_ZERO)
        return &gradient_about_zero;
    return &row_ops[node->op];
}

static void emit_accessors(wf_kernel *kernel, const wf_group *group, int width) {
    const wf_node *node = group->anchor;
    const row_op *op = row_op_of(node);
    const weft_shape *shape = &node->inputs[0]->shape;
    const wf_position element = {*shape, {"row", "column"}, width, 1};
    const wf_position row = {WEFT_SHAPE(shape->dims[0]), {"row"}, 1};
    for (int i = 0; i < MOST_INPUTS && op->inputs[i]; i++)
        wf_emit_input(kernel, group, i, op->inputs[i],
                      i > 0 && i == node->input_count - 1 ? &row : &element);
    wf_emit_store(kernel, group, "store", node->op == WF_CROSS_ENTROPY ? &row : &element);
    if (node->op == WF_CROSS_ENTROPY)
        wf_line(kernel, "fn x_at(row: u32, column: u32) -> f32 { return %s; }\n",
                width > 1 ? "x(row, column / 4 * 4)[column % 4]" : "x(row, column)");
}

static void emit_results(wf_kernel *kernel, const wf_node *node, wf_reduction_group reducers,
                         int width) {
    const row_op *op = row_op_of(node);
    wf_line(kernel, "if own_row != row { return; }");
    const char *const *value = op->extras;
    for (int i = 1; i < node->result_count; i++) {
        const wf_node *result = node->graph->nodes.items[node->id + i];
        wf_operand extra = wf_node_operand(kernel, result);
        for (int column = 0; column < result->shape.dims[1]; column++) {
            wf_position place = {result->shape, {"row", wf_string(kernel, "%du", column)}, 1};
            wf_line(kernel, "if lane == 0 {");
            wf_write(kernel, &extra, &place, *value++);
            wf_line(kernel, "}");
        }
    }
    if (node->op == WF_CROSS_ENTROPY) {
        wf_line(kernel, "if lane == 0 { store(row, %s); }", op->result);
        return;
    }
    wf_line(kernel, "for (var column = lane * %d; column < sizes.length; column += %d) {", width,
            reducers.lanes * width);
    wf_line(kernel, "store(row, column, %s);", op->result);
    wf_line(kernel, "}");
}

void wf_generate_rows(wf_kernel *kernel, const wf_group *group) {
    const wf_node *node = group->anchor;
    const row_total *totals = row_op_of(node)->totals;
    bool is_norm = node->op == WF_STANDARDIZE;
    int total_count = !!totals[0].name + !!totals[1].name;
    int passes = 1 + (is_norm ? 1 + (node->attributes.centring == WF_ABOUT_MEAN) : total_count);
    int64_t rows = node->shape.dims[0];
    int64_t length = node->inputs[0]->shape.dims[1];
    int width = wf_width_for(length);
    wf_reduction_group reducers = wf_row_reducers(kernel->target, rows, length / width);
    kernel->operations += passes * (double)node->inputs[0]->count;

    emit_accessors(kernel, group, width);
    if (totals[0].combiner == WF_COMBINE_MAX)
        wf_declare_reducers(kernel, reducers, (wf_reduction){WF_COMBINE_MAX, WEFT_F32, 1});
    wf_declare_reducers(kernel, reducers, (wf_reduction){WF_COMBINE_SUM, WEFT_F32, 1});

    int reduction_groups = reducers.threads / reducers.lanes;
    wf_begin_main(kernel, wf_ceil_div(rows, reduction_groups), reducers.threads);
    wf_size_u32(kernel, "length", length);
    wf_line(kernel, "let lane = thread %% %d;", reducers.lanes);
    wf_line(kernel, "let own_row = group * %d + thread / %d;", reduction_groups, reducers.lanes);
    wf_line(kernel, "let row = min(own_row, %s - 1);", wf_size_u32(kernel, "rows", rows));
    if (is_norm)
        wf_emit_moments(
            kernel, node,
            &(wf_norm_row){reducers, width, "x(row, column)", "x(row, 0)", "sizes.length"});
    for (int i = 0; i < total_count; i++) {
        wf_emit_row_total(kernel, reducers, (wf_reduction){totals[i].combiner, WEFT_F32, width},
                          totals[i].name, totals[i].term, NULL, "sizes.length");
        wf_line(kernel, "%s", totals[i].then);
    }
    emit_results(kernel, node, reducers, width);
    wf_line(kernel, "}");
}
