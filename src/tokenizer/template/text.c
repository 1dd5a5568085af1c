#include "tokenizer/template/text.h"

#include <string.h>

enum {
    FIRST_SEPARATOR = 0x1c,
    LAST_SEPARATOR = 0x1f,
    FIRST_CAPACITY = 32
};

/* ---- Building ---- */

static bool move_origins(wf_builder *text) {
    wf_origin *origins = wf_room(text->run, text->capacity, sizeof *origins);
    for (size_t i = 0; origins && i < text->size; i++)
        origins[i] = text->origins ? text->origins[i] : text->origin;
    text->origins = origins;
    return origins != NULL;
}

static bool make_room(wf_builder *text, size_t extra) {
    if (text->size + extra > (uint64_t)text->run->most_text)
        wf_raise(text->run, WEFT_ERROR_LIMIT, "a text passes the limit of its length");
    if (!wf_spend_bytes(text->run, extra))
        return false;
    if (text->size + extra <= text->capacity)
        return true;
    size_t capacity = 2 * text->size + extra + FIRST_CAPACITY;
    char *bytes = wf_room(text->run, capacity, 1);
    if (!bytes)
        return false;
    if (text->size > 0)
        memcpy(bytes, text->bytes, text->size);
    text->bytes = bytes;
    text->capacity = capacity;
    return !text->origins || move_origins(text);
}

void wf_put(wf_builder *text, wf_string more) {
    if (more.size == 0 || !make_room(text, more.size))
        return;
    if (text->size == 0)
        text->origin = more.origin;
    if (!text->origins && (more.origins || more.origin != text->origin) && !move_origins(text))
        return;
    memcpy(text->bytes + text->size, more.bytes, more.size);
    for (size_t i = 0; text->origins && i < more.size; i++)
        text->origins[text->size + i] = wf_origin_at(more, i);
    text->size += more.size;
}

void wf_put_literal(wf_builder *text, const char *more) {
    wf_put(text, wf_literal(more));
}

wf_value wf_built(const wf_builder *text) {
    if (text->size == 0 || text->run->status != WEFT_OK)
        return wf_string_value(wf_literal(""));
    return wf_string_value((wf_string){text->bytes, text->size, text->origins, text->origin});
}

/* ---- Reading ---- */

wf_origin wf_origin_at(wf_string text, size_t at) {
    return text.origins ? text.origins[at] : text.origin;
}

bool wf_string_is(wf_string text, const char *literal) {
    return text.size == strlen(literal) && memcmp(text.bytes, literal, text.size) == 0;
}

size_t wf_character_count(wf_rendering *run, wf_string text) {
    size_t count = 0;
    if (wf_spend_bytes(run, text.size))
        for (size_t at = 0; at < text.size; count++)
            at = wf_next_character(text.bytes, text.size, at);
    return count;
}

/* The search may compare the whole part at each place, so it goes in stretches that are paid for.
 */
size_t wf_string_find(wf_rendering *run, wf_string text, size_t at, wf_string part) {
    enum {
        STRETCH = 64
    };
    for (; at < text.size && part.size <= text.size - at; at += STRETCH) {
        if (!wf_spend_bytes(run, STRETCH + part.size))
            break;
        size_t end = text.size - at - part.size < STRETCH ? text.size : at + STRETCH + part.size;
        size_t found = wf_find(text.bytes, end, at, part.bytes, part.size);
        if (found < end)
            return found;
    }
    return text.size;
}

bool wf_is_python_space(uint32_t code_point) {
    return wf_is_space(code_point) ||
           (code_point >= FIRST_SEPARATOR && code_point <= LAST_SEPARATOR);
}

/* ---- Changing ---- */

wf_string wf_string_in_case(wf_rendering *run, wf_string text, weft_text_form form) {
    wf_builder changed = {run};
    wf_text stretch = {0};
    for (size_t at = 0, end; at < text.size && wf_spend(run, 1); at = end) {
        wf_origin origin = wf_origin_at(text, at);
        for (end = at; end < text.size && wf_origin_at(text, end) == origin;)
            end++;
        stretch.length = 0;
        run->status = wf_append_in_form(run->host, form, text.bytes + at, end - at, &stretch);
        wf_put(&changed, (wf_string){stretch.data, stretch.length, .origin = origin});
    }
    wf_text_free(&stretch);
    return wf_built(&changed).string;
}

wf_string wf_escaped_for_html(wf_rendering *run, wf_string text) {
    static const char plain[] = "&<>'\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
    if (text.is_markup)
        return text;
    wf_builder escaped = {run};
    size_t done = 0;
    for (size_t at = 0; at < text.size; at++) {
        const char *found = memchr(plain, text.bytes[at], sizeof plain - 1);
        if (!found)
            continue;
        wf_string entity = wf_literal(entities[found - plain]);
        entity.origin = wf_origin_at(text, at);
        wf_put(&escaped, wf_substring(text, done, at));
        wf_put(&escaped, entity);
        done = at + 1;
    }
    wf_put(&escaped, wf_substring(text, done, text.size));
    text = wf_built(&escaped).string;
    text.is_markup = true;
    return text;
}
