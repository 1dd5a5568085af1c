#include "tokenizer/tables.h"

#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"

#define SCATTER UINT64_C(0x9e3779b97f4a7c15)

enum {
    FIRST_CAPACITY = 64,
    HALF_KEY_BITS = 32
};

typedef struct wf_number_slot {
    uint64_t key;
    int32_t number;
    bool used;
} slot;

/* The key's slot, or the free one where it belongs. At least half of them are free. */
static slot *probe(const wf_number_map *map, uint64_t key) {
    size_t mask = map->capacity - 1;
    size_t at = (size_t)(((key ^ key >> HALF_KEY_BITS) * SCATTER) >> HALF_KEY_BITS) & mask;
    while (map->slots[at].used && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

int32_t wf_number_map_get(const wf_number_map *map, uint64_t key) {
    const slot *found = map->slots ? probe(map, key) : NULL;
    return found && found->used ? found->number : WF_ABSENT;
}

static weft_status grow(wf_number_map *map) {
    wf_number_map larger = {NULL, map->count, map->slots ? map->capacity * 2 : FIRST_CAPACITY};
    larger.slots = calloc(larger.capacity, sizeof(slot));
    if (!larger.slots)
        return wf_fail_memory();
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].used)
            *probe(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return WEFT_OK;
}

weft_status wf_number_map_set(wf_number_map *map, uint64_t key, int32_t number) {
    if (map->count >= map->capacity / 2)
        WF_TRY(grow(map));
    slot *found = probe(map, key);
    map->count += !found->used;
    *found = (slot){key, number, true};
    return WEFT_OK;
}

void wf_number_map_free(wf_number_map *map) {
    free(map->slots);
    *map = (wf_number_map){0};
}

/* A word's key is its hash, or the next one up that no other word has. */
static wf_word *locate(const wf_words *words, const char *bytes, size_t size, uint64_t *key) {
    for (*key = wf_checksum(0, bytes, size);; ++*key) {
        int32_t place = wf_number_map_get(&words->places, *key);
        if (place == WF_ABSENT)
            return NULL;
        wf_word *word = &words->list.items[place];
        if (word->size == size && memcmp(word->bytes, bytes, size) == 0)
            return word;
    }
}

const wf_word *wf_words_find(const wf_words *words, const char *bytes, size_t size) {
    uint64_t key;
    return locate(words, bytes, size, &key);
}

weft_status wf_words_add(wf_words *words, const char *bytes, size_t size, wf_word **word) {
    uint64_t key;
    *word = locate(words, bytes, size, &key);
    if (*word)
        return WEFT_OK;
    char *copy = WF_NEW(&words->arena, char, size + 1);
    if (!copy || !WF_PUSH(&words->arena, &words->list, (wf_word){copy, size}))
        return wf_fail_memory();
    memcpy(copy, bytes, size);
    words->bytes += size;
    *word = &words->list.items[words->list.count - 1];
    return wf_number_map_set(&words->places, key, words->list.count - 1);
}

void wf_words_free(wf_words *words) {
    wf_arena_free(&words->arena);
    wf_number_map_free(&words->places);
    *words = (wf_words){0};
}
