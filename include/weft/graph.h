/* Tracing. Calling an op computes nothing: it adds a node to a graph, which owns its tensors.
 *
 * The first mistake sticks to the graph, and later calls pass it along, so model code needs no
 * checks. It comes back when the graph is compiled, or from weft_graph_status, with the op, the
 * shapes and the caller's file and line. */
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include "weft/model.h"

WEFT_BEGIN_DECLS

typedef struct weft_graph weft_graph;

/* A value in a graph; it never changes. NULL stands for an optional tensor that is left out. */
typedef struct weft_node *weft_tensor;

/* `model` may be NULL for a graph that is only planned. With no memory the result is NULL, which
 * the other functions take as a failed graph. A program does not need its graph to live on. */
WEFT_API weft_graph *weft_graph_create(weft_model *model);
WEFT_API void weft_graph_destroy(weft_graph *graph);
WEFT_API weft_status weft_graph_status(const weft_graph *graph);

/* Records a mistake that your own layer found, and gives a failed tensor to return. */
WEFT_API weft_tensor weft_graph_fail(weft_graph *graph, const char *message);

/* A tensor's graph, type and shape. NULL has no graph, and counts as an f32 of rank 0. */
WEFT_API weft_graph *weft_graph_of(weft_tensor x);
WEFT_API weft_dtype weft_dtype_of(weft_tensor x);
WEFT_API weft_shape weft_shape_of(weft_tensor x);

/* The size of one axis; 1 if there is no such axis. */
WEFT_API int64_t weft_dim(weft_tensor x, int axis);

/* A value that is set for each run. */
WEFT_API weft_tensor weft_input(weft_graph *graph, const char *name, weft_dtype dtype,
                                weft_shape shape);

/* Makes `x` readable by name after a run, and gives `x`. It costs no readback until it is read. */
WEFT_API weft_tensor weft_output(weft_tensor x, const char *name);

/* Variables of the model. Declaring a name again, in any graph, gives the same variable. */
WEFT_API weft_tensor weft_parameter(weft_graph *graph, const char *name, weft_shape shape,
                                    const weft_init *init);
WEFT_API weft_tensor weft_state(weft_graph *graph, const char *name, weft_dtype dtype,
                                weft_shape shape, const weft_init *init);

/* A variable that keeps a copy of `data` for good: it is not trained, saved or written. So the
 * compiler works out what follows from such weights alone, once for all programs of the model, and
 * uploads only what kernels still read. `data` is read only when the name is new to the model. */
WEFT_API weft_tensor weft_frozen(weft_graph *graph, const char *name, weft_dtype dtype,
                                 weft_shape shape, const void *data);

/* Between these, the names of variables start with "<name>.". Scopes nest. With an index of 0 or
 * more the prefix is "<name>.<index>.". */
WEFT_API void weft_scope_begin(weft_graph *graph, const char *name, int index);
WEFT_API void weft_scope_end(weft_graph *graph);

/* Overwrites a variable in place on each run and gives its new value. `variable` keeps meaning the
 * old value; to write again, pass the result. No gradient flows through a write. */
WEFT_API weft_tensor weft_assign(weft_tensor variable, weft_tensor value);

/* The gradients of the scalar `loss` with respect to any `count` f32 tensors of its graph. One
 * that the loss does not depend on gets zeros. */
WEFT_API weft_status weft_gradients(weft_tensor loss, const weft_tensor *tensors, int count,
                                    weft_tensor *gradients);

/* Gives `x`. If the graph has a mistake with no place yet, this becomes its place. Each op is also
 * a macro that does so; define WEFT_NO_CALL_SITES in a layer's own file to blame its caller. */
WEFT_API weft_tensor weft_called_from(weft_tensor x, const char *file, int line);

WEFT_END_DECLS

#define WEFT_GRAPH_DECLARED
#include "weft/sites.h"

#endif
