#include "kernels/operand.h"

#include "base/random.h"
#include "kernels/blocks/blocks.h"
#include "kernels/operand.wgsl.h"

/* How the lanes of a vector lie in the buffer. */
typedef enum lanes {
    LANES_ALIGNED, /* they are one vector of it */
    LANES_ADJACENT,
    LANES_SAME,
    LANES_SCATTERED
} lanes;

wf_operand wf_buffer_operand(wf_kernel *kernel, int buffer, weft_dtype dtype, wf_view view) {
    return (wf_operand){wf_string(kernel, "x%d", kernel->operand_count++), dtype, view, buffer};
}

const wf_node *wf_storage_of(const wf_node *node) {
    while (node->op == WF_VIEW || wf_overwrites(node))
        node = node->inputs[0];
    return node;
}

wf_operand wf_node_operand(wf_kernel *kernel, const wf_node *node) {
    const wf_node *storage = wf_storage_of(node);
    wf_operand operand = wf_buffer_operand(kernel, storage->id, node->dtype, wf_view_of(node));
    operand.storage = storage->storage;
    if (wf_class_of(storage) == WF_CLASS_GENERATED)
        operand.generator = storage;
    return operand;
}

int64_t wf_stride_along(const wf_view *view, const weft_shape *shape, int axis) {
    wf_aligned_view aligned;
    if (!wf_view_align(view, shape, &aligned) || aligned.first[axis] == aligned.first[axis + 1])
        return -1;
    return aligned.view.strides[aligned.first[axis + 1] - 1];
}

static const char *size_of(wf_kernel *kernel, const char *owner, const char *what, int number,
                           int64_t value) {
    return wf_size_u32(kernel, wf_string(kernel, "%s_%s%d", owner, what, number), value);
}

const char *wf_flat_index(wf_kernel *kernel, const char *name, const wf_position *position) {
    const char *index = position->coordinates[0];
    for (int axis = 1; axis < position->shape.rank; axis++)
        index = wf_string(kernel, "(%s * %s + %s)", index,
                          size_of(kernel, name, "axis", axis, position->shape.dims[axis]),
                          position->coordinates[axis]);
    return index;
}

/* The name of a stride or an offset that counts items of `unit` elements. */
static const char *in_units(wf_kernel *kernel, const char *what, int unit) {
    return unit > 1 ? wf_string(kernel, "vec%d_%s", unit, what) : what;
}

/* Adds one axis's terms to a sum. */
static const char *add_terms(wf_kernel *kernel, const char *name, const wf_aligned_view *aligned,
                             int axis, const char *coordinate, int unit, const char *sum) {
    const wf_view *view = &aligned->view;
    int64_t below = 1;
    for (int i = aligned->first[axis + 1] - 1; i >= aligned->first[axis]; i--) {
        if (view->strides[i] != 0) {
            const char *term = coordinate;
            if (below > 1)
                term = wf_string(kernel, "%s / %s", term, size_of(kernel, name, "below", i, below));
            if (i > aligned->first[axis])
                term = wf_string(kernel, "%s %% %s", term,
                                 size_of(kernel, name, "size", i, view->sizes[i]));
            /* A negative stride wraps around, and the sum comes out right. */
            if (view->strides[i] != 1)
                term = wf_string(kernel, "%s * %s", term,
                                 size_of(kernel, name, in_units(kernel, "stride", unit), i,
                                         view->strides[i] / unit));
            else if (unit > 1)
                term = wf_string(kernel, "(%s) / %d", term, unit);
            sum = sum ? wf_string(kernel, "%s + %s", sum, term) : term;
        }
        below *= view->sizes[i];
    }
    return sum;
}

/* The index in an array whose items hold `unit` elements, to which the position must be aligned.
 * Each term is divided apart, so that a driver can move those that do not change out of a loop. */
static const char *index_in(wf_kernel *kernel, const wf_operand *operand, wf_position position,
                            int unit) {
    wf_aligned_view aligned;
    if (!wf_view_align(&operand->view, &position.shape, &aligned)) {
        position = (wf_position){WEFT_SHAPE(weft_shape_count(position.shape)),
                                 {wf_flat_index(kernel, operand->name, &position)}};
        wf_view_align(&operand->view, &position.shape, &aligned);
    }
    const char *sum = NULL;
    if (operand->view.offset != 0)
        sum = wf_size_u32(
            kernel, wf_string(kernel, "%s_%s", operand->name, in_units(kernel, "offset", unit)),
            operand->view.offset / unit);
    for (int axis = 0; axis < position.shape.rank; axis++)
        sum =
            add_terms(kernel, operand->name, &aligned, axis, position.coordinates[axis], unit, sum);
    return sum ? sum : "0u";
}

/* The index in the buffer of one lane. */
static const char *index_of(wf_kernel *kernel, const wf_operand *operand, wf_position position,
                            int lane) {
    const char **along = &position.coordinates[position.lane_axis];
    if (lane > 0)
        *along = wf_string(kernel, "(%s + %d)", *along, lane);
    return index_in(kernel, operand, position, 1);
}

static lanes classify(const wf_operand *operand, const wf_position *position) {
    wf_aligned_view aligned;
    const wf_view *view = &operand->view;
    int innermost = view->rank - 1;
    if (wf_view_align(view, &position->shape, &aligned)) {
        view = &aligned.view;
        innermost = aligned.first[position->lane_axis + 1] - 1;
    } else if (position->lane_axis != position->shape.rank - 1) {
        return LANES_SCATTERED;
    }
    if (view->sizes[innermost] % position->width != 0)
        return LANES_SCATTERED;
    if (view->strides[innermost] != 1)
        return view->strides[innermost] == 0 ? LANES_SAME : LANES_SCATTERED;
    bool is_aligned = view->offset % position->width == 0;
    for (int i = 0; i < view->rank; i++)
        is_aligned = is_aligned && (i == innermost || view->strides[i] % position->width == 0);
    return is_aligned ? LANES_ALIGNED : LANES_ADJACENT;
}

static const char *indices_of(wf_kernel *kernel, const wf_operand *operand,
                              const wf_position *position) {
    const char *first = index_of(kernel, operand, *position, 0);
    if (position->width == 1)
        return first;
    lanes layout = classify(operand, position);
    if (layout == LANES_SAME)
        return wf_string(kernel, "vec4u(%s)", first);
    if (layout != LANES_SCATTERED)
        return wf_string(kernel, "%s + vec4u(0, 1, 2, 3)", first);
    const char *indices = first;
    for (int lane = 1; lane < WF_VECTOR; lane++)
        indices = wf_string(kernel, "%s, %s", indices, index_of(kernel, operand, *position, lane));
    return wf_string(kernel, "vec4u(%s)", indices);
}

static const char *constant_of(wf_kernel *kernel, const wf_operand *operand, int width) {
    double value = operand->generator->attributes.value;
    const char *type = wf_value_type(operand->dtype, width);
    if (operand->dtype == WEFT_BOOL)
        return wf_string(kernel, "%s(%s)", type, value != 0 ? "true" : "false");
    if (operand->dtype == WEFT_F32)
        return wf_string(kernel, "%s(%s)", type, wf_size_f32(kernel, operand->name, value));
    return wf_string(kernel, "%s(i32(%s))", type,
                     wf_size_u32(kernel, operand->name, (int64_t)value));
}

static const char *random_of(wf_kernel *kernel, const wf_operand *operand,
                             const wf_position *position) {
    const wf_attributes *attributes = &operand->generator->attributes;
    const char *type = wf_value_type(WEFT_F32, position->width);
    wf_define(kernel, "width", "%d", position->width);
    wf_define(kernel, "U", "%s", wf_unsigned_type(position->width));
    wf_define(kernel, "F", "%s", type);
    wf_declare_once(kernel, random_wgsl);

    const char *key =
        wf_bind(kernel, (wf_binding){operand->generator->inputs[0]->id, 1, WF_READ, "i32"});
    wf_random stream = wf_random_stream(0, (uint64_t)attributes->start);
    const char *salt = wf_dynamic_u32(kernel, wf_string(kernel, "%s_stream", operand->name),
                                      (uint32_t)wf_random_next(&stream));
    const char *uniform =
        wf_string(kernel, "random%d(%s, vec2u(vec2i(%s[0], %s[1])) + %s)", position->width,
                  indices_of(kernel, operand, position), key, key, salt);
    if (attributes->distribution == WF_RANDOM_UNIFORM)
        return uniform;
    const char *rate =
        wf_size_f32(kernel, wf_string(kernel, "%s_rate", operand->name), attributes->value);
    const char *scale = wf_size_f32(kernel, wf_string(kernel, "%s_scale", operand->name),
                                    1 / (1 - attributes->value));
    return wf_string(kernel, "select(%s(%s), %s(), %s < %s(%s))", type, scale, type, uniform, type,
                     rate);
}

static wf_elements elements_of(const wf_operand *operand, int width) {
    return (wf_elements){operand->buffer, operand->dtype, operand->storage, width};
}

const char *wf_read(wf_kernel *kernel, const wf_operand *operand, const wf_position *position) {
    const char *type = wf_value_type(operand->dtype, position->width);
    if (operand->generator && operand->generator->op == WF_CONSTANT)
        return constant_of(kernel, operand, position->width);
    if (operand->generator && operand->generator->op == WF_RANDOM)
        return random_of(kernel, operand, position);
    if (operand->generator)
        return wf_string(kernel, "%s(%s)", type, indices_of(kernel, operand, position));

    lanes layout = position->width > 1 ? classify(operand, position) : LANES_SAME;
    if (layout == LANES_ALIGNED)
        return wf_load(kernel, elements_of(operand, WF_VECTOR),
                       index_in(kernel, operand, *position, WF_VECTOR));
    const char *list = NULL;
    for (int lane = 0; lane < (layout == LANES_SAME ? 1 : WF_VECTOR); lane++) {
        const char *value =
            wf_load(kernel, elements_of(operand, 1), index_of(kernel, operand, *position, lane));
        list = list ? wf_string(kernel, "%s, %s", list, value) : value;
    }
    return position->width > 1 ? wf_string(kernel, "%s(%s)", type, list) : list;
}

const char *wf_read_halves(wf_kernel *kernel, const wf_operand *operand,
                           const wf_position *position) {
    if (operand->storage != wf_half_of(kernel->target) ||
        position->shape.dims[position->lane_axis] % WF_HALVES != 0 ||
        classify(operand, position) != LANES_ALIGNED)
        return NULL;
    const char *array = wf_bind(kernel, (wf_binding){operand->buffer, WF_HALVES, WF_READ, "vec4u"});
    return wf_string(kernel, "%s[%s]", array, index_in(kernel, operand, *position, WF_HALVES));
}

const char *wf_read_run(wf_kernel *kernel, const wf_operand *operand, const wf_position *position) {
    if (!wf_is_quantized(operand->storage) ||
        position->shape.dims[position->lane_axis] % WF_RUN != 0 ||
        classify(operand, position) != LANES_ALIGNED)
        return NULL;
    return wf_load_run(kernel, operand->buffer, operand->storage,
                       index_in(kernel, operand, *position, WF_RUN));
}

void wf_write(wf_kernel *kernel, const wf_operand *operand, const wf_position *position,
              const char *value) {
    if (position->width == 1 || classify(operand, position) == LANES_ALIGNED) {
        wf_store(kernel, elements_of(operand, position->width),
                 index_in(kernel, operand, *position, position->width), value);
        return;
    }
    for (int lane = 0; lane < WF_VECTOR; lane++)
        wf_store(kernel, elements_of(operand, 1), index_of(kernel, operand, *position, lane),
                 wf_string(kernel, "%s[%d]", value, lane));
}
