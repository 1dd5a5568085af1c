/* Non-maximum suppression. Each choice depends on those before it, so after a sort one workgroup
 * walks the boxes, and holds each against those kept so far. */
#include <math.h>

#include "graph/ops/compose.h"
#include "graph/ops/custom.h"
#include "weft/image.h"

static const char source[] =
    "@group(0) @binding(0) var<storage, read> boxes: array<vec4f>;\n"
    "@group(0) @binding(1) var<storage, read> order: array<i32>; // the best first; -1 for none\n"
    "@group(0) @binding(2) var<storage, read> sizes: vec2i; // of order and kept\n"
    "@group(0) @binding(3) var<storage, read> overlap: f32;\n"
    "@group(0) @binding(4) var<storage, read_write> kept: array<i32>;\n"
    "\n"
    "const threads = 64;\n"
    "var<workgroup> clashes: atomic<u32>;\n"
    "var<workgroup> is_kept: bool;\n"
    "\n"
    "fn overlaps(a: vec4f, b: vec4f) -> bool {\n"
    "    let low = max(min(a.xy, a.zw), min(b.xy, b.zw));\n"
    "    let high = min(max(a.xy, a.zw), max(b.xy, b.zw));\n"
    "    let both = max(high.x - low.x, 0) * max(high.y - low.y, 0);\n"
    "    let areas = abs((a.z - a.x) * (a.w - a.y)) + abs((b.z - b.x) * (b.w - b.y));\n"
    "    return both > overlap * (areas - both);\n"
    "}\n"
    "\n"
    "// A thread reads and writes only its own slots of `kept`.\n"
    "@compute @workgroup_size(threads)\n"
    "fn main(@builtin(local_invocation_index) index: u32) {\n"
    "    let thread = i32(index);\n"
    "    for (var slot = thread; slot < sizes.y; slot += threads) { kept[slot] = -1; }\n"
    "    if thread == 0 { atomicStore(&clashes, 0); }\n"
    "    workgroupBarrier();\n"
    "    var count = 0;\n"
    "    for (var turn = 0; turn < sizes.x && count < sizes.y; turn++) {\n"
    "        let candidate = order[turn];\n"
    "        if candidate < 0 { continue; }\n"
    "        for (var slot = thread; slot < count; slot += threads) {\n"
    "            if overlaps(boxes[candidate], boxes[kept[slot]]) { atomicStore(&clashes, 1); }\n"
    "        }\n"
    "        workgroupBarrier();\n"
    "        if thread == 0 { is_kept = atomicExchange(&clashes, 0) == 0; }\n"
    "        if workgroupUniformLoad(&is_kept) {\n"
    "            if count % threads == thread { kept[count] = candidate; }\n"
    "            count++;\n"
    "        }\n"
    "    }\n"
    "}\n";

static bool overlaps(const float *a, const float *b, float overlap) {
    float both = 1;
    for (int axis = 0; axis < 2; axis++) {
        float low = fmaxf(fminf(a[axis], a[axis + 2]), fminf(b[axis], b[axis + 2]));
        float high = fminf(fmaxf(a[axis], a[axis + 2]), fmaxf(b[axis], b[axis + 2]));
        both *= fmaxf(high - low, 0);
    }
    float areas = fabsf((a[2] - a[0]) * (a[3] - a[1])) + fabsf((b[2] - b[0]) * (b[3] - b[1]));
    return both > overlap * (areas - both);
}

/* The same for the CPU backend. */
static void suppress(const wf_host_kernel *self, void *const *bindings, wf_pool *pool) {
    (void)self, (void)pool;
    const float (*boxes)[4] = (const float (*)[4])bindings[0];
    const float overlap = *(const float *)bindings[3];
    const int32_t *order = bindings[1], *sizes = bindings[2];
    int32_t *kept = bindings[4], count = 0;
    for (int32_t turn = 0; turn < sizes[0] && count < sizes[1]; turn++) {
        bool is_kept = order[turn] >= 0;
        for (int32_t slot = 0; slot < count && is_kept; slot++)
            is_kept = !overlaps(boxes[order[turn]], boxes[kept[slot]], overlap);
        if (is_kept)
            kept[count++] = order[turn];
    }
    while (count < sizes[1])
        kept[count++] = -1;
}

static const wf_host_kernel on_host = {suppress};

weft_tensor weft_non_max_suppression(weft_tensor boxes, weft_tensor scores, int64_t most,
                                     double overlap) {
    const char *op = "non_max_suppression";
    WF_OPERANDS(op, boxes, scores);
    weft_graph *graph = boxes->graph;
    WF_CHECK(boxes, wf_check_dtype(op, "boxes", boxes, WEFT_F32) &&
                        wf_check_dtype(op, "scores", scores, WEFT_F32) &&
                        wf_check_count(graph, op, "most", most));
    if (scores->shape.rank != 1 || !wf_shape_equal(&boxes->shape, &WEFT_SHAPE(scores->count, 4)))
        return wf_mistake(graph, WEFT_ERROR_SHAPE,
                          "%s: boxes %s and scores %s must be [n, 4] and [n]", op,
                          wf_shape_text(&boxes->shape).text, wf_shape_text(&scores->shape).text);
    if (!(overlap >= 0 && overlap <= 1))
        return wf_mistake(graph, WEFT_ERROR_ARGUMENT, "%s: overlap is %g, not from 0 to 1", op,
                          overlap);
    if (scores->count == 0 || most == 0)
        return weft_full(graph, WEFT_I32, WEFT_SHAPE(most), -1);

    weft_tensor order = weft_argsort(scores, 0, true);
    weft_tensor sorted = weft_gather(scores, 0, order);
    order = wf_fill(order, weft_logical_or(weft_is_nan(sorted), wf_is(sorted, -INFINITY)), -1);
    const int32_t counts[] = {(int32_t)scores->count, (int32_t)most};
    weft_tensor sizes = weft_constant(graph, WEFT_I32, WEFT_SHAPE(2), counts);
    const weft_tensor inputs[] = {boxes, order, sizes, weft_scalar(graph, overlap)};
    weft_custom_kernel kernel = {.name = op,
                                 .wgsl = source,
                                 .inputs = inputs,
                                 .input_count = WF_COUNT(inputs),
                                 .outputs = &(weft_custom_output){WEFT_I32, WEFT_SHAPE(most)},
                                 .output_count = 1};
    return wf_custom(graph, &kernel, &on_host);
}
