#include "tokenizer/stages/normalize.h"

#include <limits.h>
#include <string.h>

weft_status wf_normalizer_add(wf_normalizer *normalizer, const weft_host *host,
                              wf_normalizer_step step) {
    if (normalizer->count == WF_MOST_NORMALIZERS) {
        wf_pattern_free(host, &step.replacement.pattern);
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than %d steps of normalizing or of decoding",
                       WF_MOST_NORMALIZERS);
    }
    normalizer->host = *host;
    normalizer->steps[normalizer->count++] = step;
    return WEFT_OK;
}

void wf_normalizer_free(wf_normalizer *normalizer) {
    for (int i = 0; i < normalizer->count; i++)
        wf_pattern_free(&normalizer->host, &normalizer->steps[i].replacement.pattern);
    normalizer->count = 0;
}

/* ---- SentencePiece's table ----
 * It is a 32-bit size, a double-array trie of that many bytes, and the replacements, each ending
 * with a NUL. All of it comes from a file, so each place is checked. */

enum {
    UNIT_SIZE = 4,
    HAS_LEAF = 1 << 8,
    FAR_OFFSET = 1 << 9,
    OFFSET_SHIFT = 10,
    LONGEST_GRAPHEME = 5 /* that `tokenizers` looks up as a whole */
};

#define IS_LEAF (UINT32_C(1) << 31)

typedef struct mapping {
    const wf_replacement *table;
    const char *text;
    size_t most;
    wf_text *result;
} mapping;

/* The table's nth number, where the trie's first unit is number 1. Past its end it is a leaf. */
static uint32_t number_at(const wf_replacement *table, uint64_t index) {
    if (index >= table->size / UNIT_SIZE)
        return UINT32_MAX;
    uint32_t number = 0;
    for (int i = UNIT_SIZE - 1; i >= 0; i--)
        number = number << CHAR_BIT | (unsigned char)table->content[index * UNIT_SIZE + i];
    return number;
}

static uint32_t offset_of(uint32_t unit) {
    return unit >> OFFSET_SHIFT << (unit & FAR_OFFSET ? CHAR_BIT : 0);
}

/* Appends the replacement of the shortest start of the key that has one. */
static bool append_mapped(const mapping *self, const char *key, size_t size) {
    const wf_replacement *table = self->table;
    uint64_t node = offset_of(number_at(table, 1));
    for (size_t i = 0; i < size && key[i]; i++) {
        node ^= (unsigned char)key[i];
        uint32_t unit = number_at(table, node + 1);
        if ((unit & (IS_LEAF | UCHAR_MAX)) != (unsigned char)key[i])
            return false;
        node ^= offset_of(unit);
        if (!(unit & HAS_LEAF))
            continue;
        uint64_t at =
            (uint64_t)UNIT_SIZE + number_at(table, 0) + (number_at(table, node + 1) & ~IS_LEAF);
        const char *end =
            at < table->size ? memchr(table->content + at, 0, table->size - at) : NULL;
        if (end)
            wf_text_append(self->result, table->content + at, (size_t)(end - table->content - at));
        return end != NULL;
    }
    return false;
}

static weft_status map_grapheme(size_t start, size_t end, void *state) {
    const mapping *self = state;
    if (end - start <= LONGEST_GRAPHEME && append_mapped(self, self->text + start, end - start))
        return wf_check_growth(self->result, self->most);
    for (size_t at = start, next; at < end; at = next) {
        next = wf_next_character(self->text, end, at);
        if (!append_mapped(self, self->text + at, next - at))
            wf_text_append(self->result, self->text + at, next - at);
        WF_TRY(wf_check_growth(self->result, self->most));
    }
    return WEFT_OK;
}

/* ---- The steps ---- */

static weft_status run_step(const weft_host *host, const wf_normalizer_step *step,
                            const wf_text *given, wf_place place, size_t most, wf_text *result) {
    const char *text = given->data;
    size_t start = 0, end = given->length;
    switch (step->action) {
    case WF_NORMALIZE_FORM:
        return wf_append_in_form(host, step->form, text, end, result);
    case WF_NORMALIZE_REPLACE:
        return wf_replace(host, &step->replacement, text, end, most, result);
    case WF_NORMALIZE_PRECOMPILED:
        WF_TRY(wf_pattern_match(host, &step->replacement.pattern, text, end, map_grapheme,
                                &(mapping){&step->replacement, text, most, result}));
        return wf_check_utf8(result->data, result->length);
    case WF_NORMALIZE_PREPEND:
        if (place != WF_GOING_ON)
            wf_text_append(result, step->replacement.content, step->replacement.size);
        break;
    case WF_NORMALIZE_STRIP_START:
        start = place == WF_GOING_ON ? 0 : wf_leading(text, end, wf_is_space);
        break;
    case WF_NORMALIZE_STRIP_END:
        end -= wf_trailing(text, end, wf_is_space);
        break;
    }
    wf_text_append(result, text + start, end - start);
    return WEFT_OK;
}

weft_status wf_normalize(const wf_normalizer *normalizer, const char *text, size_t size,
                         wf_place place, wf_text *result) {
    size_t most = wf_most_growth(size);
    result->length = 0;
    wf_text_append(result, text, size);
    weft_status status = wf_check_growth(result, most);
    wf_text spare = {0};
    for (int i = 0; i < normalizer->count && status == WEFT_OK && result->length > 0; i++) {
        wf_text given = *result;
        *result = spare;
        result->length = 0;
        status = run_step(&normalizer->host, &normalizer->steps[i], &given, place, most, result);
        if (status == WEFT_OK)
            status = wf_check_growth(result, most);
        spare = given;
    }
    wf_text_free(&spare);
    return status;
}
