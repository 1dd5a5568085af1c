/* Reading and writing tensors through their views. */
#ifndef WF_KERNELS_OPERAND_H
#define WF_KERNELS_OPERAND_H

#include "graph/graph.h"
#include "graph/view.h"
#include "kernels/encoding.h"

enum {
    WF_MAX_COORDINATES = 4
};

typedef struct wf_operand {
    const char *name; /* starts the names of its sizes */
    weft_dtype dtype;
    wf_view view;
    int buffer;
    const wf_node *generator; /* a generated op, which stands in for the buffer */
    weft_storage_type storage;
} wf_operand;

/* Where a thread is, in a shape with as many elements as the operand. */
typedef struct wf_position {
    weft_shape shape;
    const char *coordinates[WF_MAX_COORDINATES]; /* u32 expressions that bind tightly */
    int width; /* 1, or WF_VECTOR neighbours along `lane_axis`, starting at a multiple of that */
    int lane_axis;
} wf_position;

wf_operand wf_buffer_operand(wf_kernel *kernel, int buffer, weft_dtype dtype, wf_view view);

/* A node that is stored or generated, or a WF_VIEW of one. Its buffer's number is the id of
 * wf_storage_of(node). */
wf_operand wf_node_operand(wf_kernel *kernel, const wf_node *node);

/* The view through which an input reads its buffer. */
static inline wf_view wf_view_of(const wf_node *input) {
    return input->op == WF_VIEW ? *input->attributes.view : wf_view_dense(input->count);
}

/* The node whose buffer holds this one's elements. */
const wf_node *wf_storage_of(const wf_node *node);

/* An expression for the value at a position. It is one vector load where alignment allows. */
const char *wf_read(wf_kernel *kernel, const wf_operand *operand, const wf_position *position);

/* For a node that the kernel reads at this one position. */
static inline const char *wf_read_node(wf_kernel *kernel, const wf_node *node,
                                       wf_position position) {
    wf_operand operand = wf_node_operand(kernel, node);
    return wf_read(kernel, &operand, &position);
}

/* As wf_read for a position of WF_HALVES, as a vec4u; NULL unless that is one load. */
const char *wf_read_halves(wf_kernel *kernel, const wf_operand *operand,
                           const wf_position *position);

/* As wf_read for a position of WF_RUN, as a Run16; NULL unless that is one run of a block. */
const char *wf_read_run(wf_kernel *kernel, const wf_operand *operand, const wf_position *position);

/* Emits the statements that store `value`, a name, at a position. */
void wf_write(wf_kernel *kernel, const wf_operand *operand, const wf_position *position,
              const char *value);

/* The position's index in row-major order. `name` starts the names of the sizes that it needs. */
const char *wf_flat_index(wf_kernel *kernel, const char *name, const wf_position *position);

/* How far apart in the buffer neighbours along an axis are; -1 if the view has no such axis. */
int64_t wf_stride_along(const wf_view *view, const weft_shape *shape, int axis);

#endif
