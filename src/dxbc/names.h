/* Identifiers that are valid in WGSL and differ from each other. */
#ifndef WF_DXBC_NAMES_H
#define WF_DXBC_NAMES_H

#include "base/arena.h"

/* The names of one namespace: a module, or a struct. A zeroed set is empty and ready. */
typedef struct wf_dx_names {
    struct wf_dx_name *table;
    size_t count, capacity; /* the capacity is a power of two */
} wf_dx_names;

/* A name as close to `wanted` as is safe, which is now taken. A global's name also keeps clear of
 * WGSL's builtins and of the names that the writer gives to locals and helpers. */
const char *wf_dx_name_member(wf_arena *arena, wf_dx_names *names, const char *wanted);
const char *wf_dx_name_global(wf_arena *arena, wf_dx_names *names, const char *wanted);

#endif
