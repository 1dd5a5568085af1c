/* Reading tensors through their views, whatever they are stored as or generated from. */
#ifndef WF_CPU_SOURCE_H
#define WF_CPU_SOURCE_H

#include "cpu/loops.h"
#include "kernels/fused.h"

/* A kernel on its way into a plan. Running out of memory shows in the arena. */
typedef struct wf_cpu_builder {
    const wf_group *group;
    wf_arena *arena;
    wf_launch *launch;
} wf_cpu_builder;

enum {
    WF_NO_BINDING = -1,
    WF_LARGEST_BLOCK = 256 /* values, of any storage type */
};

/* The binding of the buffer that holds the node. */
int wf_cpu_bind(wf_cpu_builder *builder, const wf_node *node, wf_access access);

/* An input of a kernel. It does not refer to the graph. */
typedef struct wf_source {
    wf_op op;    /* of the node behind the view */
    int binding; /* of that node, or of a random op's key */
    weft_storage_type storage;
    uint32_t constant;
    wf_random_key random; /* whose words are added to those of the binding */
    wf_view view;
} wf_source;

/* An input's view as a source needs it, with at least one dimension. */
wf_view wf_view_to_walk(const wf_node *input);

/* NULL if there is no memory. */
const wf_source *wf_source_create(wf_cpu_builder *builder, const wf_node *input);

/* Both give `count` elements from `first` on: where they lie, if they are words side by side in a
 * buffer, and otherwise in `room`. The second gives just one if all are the same. */
const wf_word *wf_read_source(const wf_source *source, void *const *bindings, int64_t first,
                              int64_t count, wf_word *room);
wf_run wf_read_operand(const wf_source *source, void *const *bindings, int64_t first, int64_t count,
                       wf_word *room);

/* The same, always to `out`. */
void wf_copy_source(const wf_source *source, void *const *bindings, int64_t first, int64_t count,
                    wf_word *out);

/* Stores elements in a buffer from `first` on. They fill whole blocks of its type. */
void wf_write_elements(void *buffer, weft_storage_type storage, int64_t first, int64_t count,
                       const wf_word *elements);

/* An element of this type with a constant's value. */
uint32_t wf_word_of(weft_dtype dtype, double value);

#endif
