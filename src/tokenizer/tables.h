/* The hash tables of tokenizers. A zeroed one is empty and ready. */
#ifndef WF_TOKENIZER_TABLES_H
#define WF_TOKENIZER_TABLES_H

#include <stdint.h>

#include "base/arena.h"

enum {
    WF_ABSENT = -1,
    WF_BYTE_VALUES = 256
};

/* From 64-bit keys to numbers that are not negative. */
typedef struct wf_number_map {
    struct wf_number_slot *slots;
    size_t count, capacity;
} wf_number_map;

/* The key's number, or WF_ABSENT. */
int32_t wf_number_map_get(const wf_number_map *map, uint64_t key);
weft_status wf_number_map_set(wf_number_map *map, uint64_t key, int32_t number);
void wf_number_map_free(wf_number_map *map);

static inline uint64_t wf_pair_key(int32_t left, int32_t right) {
    return (uint64_t)left * ((uint64_t)UINT32_MAX + 1) + (uint64_t)right;
}

typedef struct wf_word {
    const char *bytes; /* with a NUL after them */
    size_t size;
    int64_t value; /* the owner's; it starts at 0 */
} wf_word;

/* Distinct strings of bytes, in the order of their arrival. */
typedef struct wf_words {
    wf_arena arena;
    WF_LIST(wf_word) list;
    wf_number_map places;
    size_t bytes; /* of them all */
} wf_words;

/* NULL if the word is absent. */
const wf_word *wf_words_find(const wf_words *words, const char *bytes, size_t size);

/* Finds a word, or adds a copy of it. The entry moves with the next addition; its bytes stay. */
weft_status wf_words_add(wf_words *words, const char *bytes, size_t size, wf_word **word);
void wf_words_free(wf_words *words);

#endif
