#include "kernels/fused.h"

#include "kernels/elementwise.h"

typedef struct known_value {
    const wf_node *node;
    const char *name;
} known_value;

/* The body of one function. */
typedef struct body {
    wf_kernel *kernel;
    const wf_group *group;
    const wf_position *position;
    wf_position flat; /* the same place as one coordinate, `index` */
    WF_LIST(known_value) values;
} body;

const wf_node *wf_unshaped(const wf_node *node) {
    if (node->op != WF_VIEW)
        return node;
    return wf_view_is_dense(node->attributes.view, node->inputs[0]->count) ? node->inputs[0] : NULL;
}

const wf_member *wf_find_member(const wf_group *group, const wf_node *node) {
    for (int i = 0; i < group->members.count; i++)
        if (group->members.items[i].node == node)
            return &group->members.items[i];
    return NULL;
}

static const char *value_of(body *function, const wf_node *node);

static const char *compute(body *function, const wf_node *node) {
    const char *inputs[WF_MAX_INPUTS] = {0};
    unsigned special = wf_ops[node->op].special_inputs;
    for (int i = 0; i < node->input_count; i++) {
        bool overwritten = node->op == WF_ASSIGN && i == 0;
        inputs[i] = special & WF_BIT(i) || overwritten ? "" : value_of(function, node->inputs[i]);
    }
    int width = function->position->width;
    if (special)
        return wf_indexed(function->kernel, node, width, "index", inputs[0]);
    return wf_elementwise(function->kernel, node->op, node->dtype, width, inputs,
                          node->input_count);
}

/* Emits whatever the node needs, once, and gives the name of its value. */
static const char *value_of(body *function, const wf_node *node) {
    wf_kernel *kernel = function->kernel;
    const wf_node *whole = wf_unshaped(node);
    if (whole)
        node = whole;
    const wf_member *member = wf_find_member(function->group, node);
    /* Users in this kernel must see the same value as those that read it from memory. */
    weft_storage_type storage = member && member->stored && member != function->group->members.items
                                    ? node->storage
                                    : WEFT_STORAGE_PLAIN;
    if (node == function->group->anchor)
        return wf_rounded(kernel, storage, function->position->width, "value");
    for (int i = 0; i < function->values.count; i++)
        if (function->values.items[i].node == node)
            return function->values.items[i].name;

    const char *expression;
    if (member) {
        expression =
            wf_rounded(kernel, storage, function->position->width, compute(function, node));
        kernel->operations += (double)node->count;
    } else {
        expression = wf_read_node(kernel, node, whole ? function->flat : *function->position);
    }
    known_value value = {node, wf_string(kernel, "v%d", function->values.count)};
    wf_line(kernel, "let %s = %s;", value.name, expression);
    (void)WF_PUSH(&kernel->arena, &function->values, value);
    return value.name;
}

/* `rest` follows the coordinates in the function's head. */
static body begin_function(wf_kernel *kernel, const wf_group *group, const char *name,
                           const wf_position *position, const char *rest) {
    const char *parameters = "";
    for (int i = 0; i < position->shape.rank; i++)
        parameters = wf_string(kernel, "%s%s%s: u32", parameters, i > 0 ? ", " : "",
                               position->coordinates[i]);
    wf_line(kernel, "fn %s(%s%s {", name, parameters, rest);
    wf_line(kernel, "let index = %s;", wf_flat_index(kernel, name, position));
    wf_position flat = {WEFT_SHAPE(weft_shape_count(position->shape)), {"index"}, position->width};
    return (body){kernel, group, position, flat};
}

void wf_emit_input(wf_kernel *kernel, const wf_group *group, int index, const char *name,
                   const wf_position *position) {
    const wf_node *input = group->anchor->inputs[index];
    const char *rest = wf_string(kernel, ") -> %s", wf_value_type(input->dtype, position->width));
    body function = begin_function(kernel, group, name, position, rest);
    const char *value = value_of(&function, input);
    wf_line(kernel, "return %s;", value);
    wf_line(kernel, "}\n");
}

void wf_emit_store(wf_kernel *kernel, const wf_group *group, const char *name,
                   const wf_position *position) {
    const char *rest = group->anchor
                           ? wf_string(kernel, ", value: %s)",
                                       wf_value_type(group->anchor->dtype, position->width))
                           : ")";
    body function = begin_function(kernel, group, name, position, rest);
    /* Every read comes before any write, since a variable may be both read and overwritten. */
    const wf_member *members = group->members.items;
    for (int i = group->members.count - 1; i >= 0; i--)
        if (members[i].stored)
            value_of(&function, members[i].node);
    for (int i = group->members.count - 1; i >= 0; i--) {
        if (!members[i].stored)
            continue;
        wf_operand destination = wf_node_operand(kernel, members[i].node);
        wf_write(kernel, &destination, &function.flat, value_of(&function, members[i].node));
    }
    wf_line(kernel, "}\n");
}

void wf_generate_map(wf_kernel *kernel, const wf_group *group) {
    int64_t count = group->members.items[0].node->count;
    int width = wf_width_for(count);
    wf_emit_store(kernel, group, "compute", &(wf_position){WEFT_SHAPE(count), {"element"}, width});
    wf_begin_main(kernel, wf_ceil_div(count / width, WF_THREADS), WF_THREADS);
    wf_line(kernel, "let element = (group * %d + thread) * %d;", WF_THREADS, width);
    wf_line(kernel, "if element < %s { compute(element); }", wf_size_u32(kernel, "count", count));
    wf_line(kernel, "}");
}
