/* Memory that is freed all at once. A zeroed wf_arena is empty and ready. */
#ifndef WF_BASE_ARENA_H
#define WF_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct wf_arena {
    struct wf_arena_block *blocks;
    bool failed; /* an allocation has failed; stays set */
} wf_arena;

/* Zeroed room for `count` items, aligned for any type; NULL if there is no memory. */
void *wf_arena_alloc(wf_arena *arena, size_t count, size_t item_size);
#define WF_NEW(arena, type, count) ((type *)wf_arena_alloc(arena, (size_t)(count), sizeof(type)))

void *wf_arena_copy(wf_arena *arena, const void *bytes, size_t size);

/* A formatted string. With no memory it gives "" and sets `failed`, so that code which builds
 * much text checks once at its end. */
const char *wf_format(wf_arena *arena, const char *format, ...) WF_PRINTF(2, 3);
const char *wf_vformat(wf_arena *arena, const char *format, va_list arguments) WF_PRINTF(2, 0);

/* As wf_format with "%s%s", at a fraction of its cost. */
const char *wf_concatenate(wf_arena *arena, const char *first, const char *second);

void wf_arena_free(wf_arena *arena);

/* A growable array in an arena. Growing moves the items. */
#define WF_LIST(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        int count, capacity;                                                                       \
    }

/* Appends a value to a WF_LIST; false if there is no memory. */
#define WF_PUSH(arena, list, ...)                                                                  \
    (((list)->count < (list)->capacity ||                                                          \
      wf_list_reserve(arena, &(list)->items, (list)->count, &(list)->capacity,                     \
                      sizeof(__typeof__(*(list)->items)))) &&                                      \
     ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count += 1, true))

bool wf_list_reserve(wf_arena *arena, void *items_pointer, int count, int *capacity,
                     size_t item_size);

#endif
