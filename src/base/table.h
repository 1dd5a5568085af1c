/* A hash table from keys of any bytes to places in a list. A zeroed wf_table is empty and ready. */
#ifndef WF_BASE_TABLE_H
#define WF_BASE_TABLE_H

#include "base/arena.h"

enum {
    WF_NOWHERE = -1
};

typedef struct wf_table {
    struct wf_table_slot *slots;
    size_t count, capacity;
} wf_table;

/* The key's place, or WF_NOWHERE. */
int wf_table_get(const wf_table *table, const void *key, size_t size);

/* The key is not copied, so it must last as long as the table. False if there is no memory. */
bool wf_table_set(wf_arena *arena, wf_table *table, const void *key, size_t size, int place);

#endif
