/* A model holds the named tensors that outlive a run: parameters, state and the optimizer's
 * moments. Graphs declare them. All programs of one model share them, with no copy. */
#ifndef WEFT_MODEL_H
#define WEFT_MODEL_H

#include "weft/device.h"
#include "weft/shape.h"
#include "weft/storage.h"

WEFT_BEGIN_DECLS

typedef struct weft_model weft_model;

typedef struct weft_model_options {
    uint64_t seed; /* of first values and of random ops */
} weft_model_options;

/* With a NULL device, graphs can be traced and planned but not run. */
WEFT_API weft_status weft_model_create(weft_device *device, const weft_model_options *options,
                                       weft_model **model);
WEFT_API void weft_model_destroy(weft_model *model);

/* What the model was created with. */
WEFT_API weft_device *weft_model_device(const weft_model *model);
WEFT_API uint64_t weft_model_seed(const weft_model *model);

typedef enum weft_init_kind {
    WEFT_INIT_DEFAULT,  /* what the layer documents; zeros for weft_parameter and weft_state */
    WEFT_INIT_CONSTANT, /* `value` everywhere */
    WEFT_INIT_NORMAL,   /* mean 0, deviation `value` */
    WEFT_INIT_UNIFORM,  /* between -`value` and `value` */
    WEFT_INIT_VALUES,   /* a copy of `data` */
    /* For weights [outputs, inputs, kernel...], as in torch.nn.init; `value` is the gain. Kaiming's
     * deviation is gain / sqrt(fan in), with a default gain of sqrt(2), which suits ReLU. Xavier's
     * is gain / sqrt(the mean of fan in and fan out), with a default gain of 1. */
    WEFT_INIT_KAIMING_NORMAL,
    WEFT_INIT_KAIMING_UNIFORM,
    WEFT_INIT_XAVIER_NORMAL,
    WEFT_INIT_XAVIER_UNIFORM
} weft_init_kind;

/* First values. Random ones depend on the model's seed and the tensor's name alone. */
typedef struct weft_init {
    weft_init_kind kind;
    double value;
    const void *data;
} weft_init;

typedef enum weft_role {
    WEFT_ROLE_PARAMETER, /* trained */
    WEFT_ROLE_STATE,     /* changed by weft_assign */
    WEFT_ROLE_OPTIMIZER, /* a trainer's, named "optimizer.<moment>.<parameter>" */
    WEFT_ROLE_GRADIENT,  /* a trainer's, named "gradient.<parameter>" */
    WEFT_ROLE_FROZEN     /* never changes; see weft_frozen */
} weft_role;

typedef struct weft_variable {
    const char *name;
    weft_role role;
    weft_dtype dtype;
    weft_shape shape;
    weft_storage_type storage;
} weft_variable;

/* The variables, in the order of their first declaration. NULL if there is no such one. */
WEFT_API int weft_model_variable_count(const weft_model *model);
WEFT_API const weft_variable *weft_model_variable(const weft_model *model, int index);
WEFT_API const weft_variable *weft_model_find(const weft_model *model, const char *name);

/* Both move a whole variable; `size` is its bytes in host memory, where it is plain whatever its
 * storage type. Reading waits. */
WEFT_API weft_status weft_model_write(weft_model *model, const char *name, const void *data,
                                      size_t size);
WEFT_API weft_status weft_model_read(weft_model *model, const char *name, void *data, size_t size);

/* Changes how an f32 variable is stored, and converts its values if it has any yet. No program may
 * be using it. Any graph can read every type, but weft_assign cannot write blocks, and a trainer
 * makes plain the parameters that it trains. */
WEFT_API weft_status weft_model_set_storage(weft_model *model, const char *name,
                                            weft_storage_type type);

/* Both move `size` of an f32 variable's bytes as they are stored, from byte `offset` on. If the
 * variable had no values yet, the rest of it is zeros after a write. */
WEFT_API weft_status weft_model_write_stored(weft_model *model, const char *name, uint64_t offset,
                                             const void *data, size_t size);
WEFT_API weft_status weft_model_read_stored(weft_model *model, const char *name, uint64_t offset,
                                            void *data, size_t size);

/* Gives every parameter and state its first values again. A trainer has its own reset. */
WEFT_API weft_status weft_model_reset(weft_model *model);

WEFT_END_DECLS

#endif
