/* A model's variables: what graphs declared of them, and their buffers once a program needs them.
 */
#ifndef WF_GRAPH_MODEL_H
#define WF_GRAPH_MODEL_H

#include "base/table.h"
#include "device/device.h"
#include "graph/shape.h"
#include "weft/graph.h"

typedef struct wf_variable {
    weft_variable info;
    int index;
    uint64_t name_hash;
    weft_init init;
    wf_range *pieces;
    int piece_count;                /* 0 until it is on the device */
    int users;                      /* the bindings of programs that hold those pieces */
    uint64_t version;               /* rises whenever its values may have changed */
    weft_storage_type init_storage; /* how init.data lies */
} wf_variable;

struct weft_model {
    weft_device *device;
    uint64_t seed;
    wf_arena arena;
    WF_LIST(wf_variable *) variables;
    wf_table by_name;
    int borrowed; /* how many of the first variables belong to another model */
    /* What the compiler worked out from frozen variables. Each has its recipe as its name_hash. */
    WF_LIST(wf_variable *) derived;
    wf_table by_recipe;
    struct wf_scratch *scratch; /* optional: the buffers that its programs share */
};

static inline size_t wf_host_bytes(const weft_variable *variable) {
    return (size_t)weft_shape_count(variable->shape) * weft_dtype_size(variable->dtype);
}

/* Takes a variable off the device. */
void wf_variable_release(wf_variable *variable);

/* A model that shares the variables of `owner`, which must outlive it. Those that it uses must be
 * on the device already. What it declares anew is its own, and stays out of the owner's
 * checkpoints. */
weft_status wf_model_borrow(const weft_model *owner, weft_model **model);

/* Shares one more variable's buffers, in place of those of its name, if any. The model must have no
 * variable of its own when a new name is added. */
weft_status wf_model_borrow_one(weft_model *model, const wf_variable *variable);

wf_variable *wf_model_find(const weft_model *model, const char *name);

/* Each gives NULL: if there is no such one; if there is no memory. The values are copied. */
wf_variable *wf_model_find_derived(const weft_model *model, uint64_t recipe);
wf_variable *wf_model_add_derived(weft_model *model, uint64_t recipe, weft_shape shape,
                                  const float *values);

/* Adds a variable of f32 whose first values lie in its storage type. Gives the zeroed room for
 * their bytes, or NULL if there is no memory. */
void *wf_model_add_stored(weft_model *model, const weft_variable *info);

/* Declares a variable under its whole name, and gives its latest value in this graph. */
weft_tensor wf_declare(weft_graph *graph, const weft_variable *info, const weft_init *init);

/* Fills `data` with the variable's first values, as in host memory. */
void wf_variable_first_values(const weft_model *model, const wf_variable *variable, void *data);

#endif
