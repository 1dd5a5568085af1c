#include "base/table.h"

#include <string.h>

#include "base/checksum.h"

enum {
    FIRST_CAPACITY = 16
};

typedef struct wf_table_slot {
    const void *key; /* NULL if the slot is free */
    size_t size;
    int place;
} slot;

/* The key's slot, or the free one where it belongs. At least half of them are free. */
static slot *probe(const wf_table *table, const void *key, size_t size) {
    for (size_t at = (size_t)wf_checksum(0, key, size);; at++) {
        slot *next = &table->slots[at % table->capacity];
        if (!next->key || (next->size == size && memcmp(next->key, key, size) == 0))
            return next;
    }
}

int wf_table_get(const wf_table *table, const void *key, size_t size) {
    const slot *found = table->count > 0 ? probe(table, key, size) : NULL;
    return found && found->key ? found->place : WF_NOWHERE;
}

static bool grow(wf_arena *arena, wf_table *table) {
    const size_t capacity = table->capacity > 0 ? 2 * table->capacity : FIRST_CAPACITY;
    const wf_table larger = {WF_NEW(arena, slot, capacity), table->count, capacity};
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].key)
            *probe(&larger, table->slots[i].key, table->slots[i].size) = table->slots[i];
    *table = larger;
    return true;
}

bool wf_table_set(wf_arena *arena, wf_table *table, const void *key, size_t size, int place) {
    if (table->count >= table->capacity / 2 && !grow(arena, table))
        return false;
    slot *found = probe(table, key, size);
    table->count += !found->key;
    *found = (slot){key, size, place};
    return true;
}
