#include "lm/config/selection.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define DIVIDERS ", "
#define BLOCKS "blocks."

enum {
    DECIMAL = 10
};

bool wf_next_entry(const char **list, wf_entry *entry) {
    entry->text = *list + strspn(*list, DIVIDERS);
    entry->size = strcspn(entry->text, DIVIDERS);
    *list = entry->text + entry->size;
    return entry->size > 0;
}

bool wf_entry_is(wf_entry entry, const char *text) {
    return strlen(text) == entry.size && memcmp(entry.text, text, entry.size) == 0;
}

wf_parameter_name wf_split_parameter_name(const char *name) {
    int block = -1;
    if (strncmp(name, BLOCKS, strlen(BLOCKS)) == 0) {
        char *end;
        block = (int)strtol(name + strlen(BLOCKS), &end, DECIMAL);
        name = end + 1;
    }
    const char *dot = strrchr(name, '.');
    return (wf_parameter_name){block, {name, (size_t)(dot - name)}, dot + 1};
}

static bool is_number(const char *text) {
    return isdigit((unsigned char)text[0]) != 0;
}

/* Reads "7" or "7-9". */
static bool read_range(wf_entry entry, long *first, long *last) {
    if (!is_number(entry.text))
        return false;
    char *end;
    *first = strtol(entry.text, &end, DECIMAL);
    *last = end[0] == '-' && is_number(end + 1) ? strtol(end + 1, &end, DECIMAL) : *first;
    return end == entry.text + entry.size;
}

static bool range_holds(wf_entry entry, long number) {
    long first, last;
    return read_range(entry, &first, &last) && first <= number && number <= last;
}

/* Both are what stands between two dots. */
static bool part_matches(wf_entry pattern, wf_entry part) {
    if (wf_entry_is(pattern, "*"))
        return true;
    if (!is_number(pattern.text) || !is_number(part.text))
        return pattern.size == part.size && memcmp(pattern.text, part.text, part.size) == 0;
    return range_holds(pattern, strtol(part.text, NULL, DECIMAL));
}

static bool matches(wf_entry entry, const char *name) {
    if (is_number(entry.text)) {
        if (strncmp(name, BLOCKS, strlen(BLOCKS)) != 0)
            return false;
        name += strlen(BLOCKS);
    }
    for (size_t at = 0; at < entry.size;) {
        wf_entry pattern = {entry.text + at, strcspn(entry.text + at, "." DIVIDERS)};
        wf_entry part = {name, strcspn(name, ".")};
        if (part.size == 0 || !part_matches(pattern, part))
            return false;
        at += pattern.size + 1;
        name += part.size + (name[part.size] == '.');
    }
    return true;
}

bool wf_is_selected(const char *list, const char *parameter) {
    bool empty = true;
    for (wf_entry entry; wf_next_entry(&list, &entry); empty = false)
        if (matches(entry, parameter))
            return true;
    return empty;
}

weft_status wf_check_selection(const char *list, const weft_model *model, int first, int end) {
    for (wf_entry entry; wf_next_entry(&list, &entry);) {
        int index = first;
        while (index < end && !matches(entry, weft_model_variable(model, index)->name))
            index++;
        if (index == end)
            return wf_fail(
                WEFT_ERROR_ARGUMENT,
                "\"%.*s\" names no parameter that can be trained; they run from %s to %s",
                (int)entry.size, entry.text, weft_model_variable(model, first)->name,
                weft_model_variable(model, end - 1)->name);
    }
    return WEFT_OK;
}

bool wf_lists_layer(const char *list, int layer) {
    for (wf_entry entry; wf_next_entry(&list, &entry);)
        if (range_holds(entry, layer))
            return true;
    return false;
}

weft_status wf_check_layers(const char *field, const char *list, int64_t layers) {
    for (wf_entry entry; wf_next_entry(&list, &entry);) {
        long first, last;
        if (!read_range(entry, &first, &last) || first > last || last >= layers)
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "in %s, \"%.*s\" is not a layer or a range of layers from 0 to %" PRId64,
                           field, (int)entry.size, entry.text, layers - 1);
    }
    return WEFT_OK;
}

bool wf_list_layers(const bool *chosen, int64_t layers, char *list, size_t size) {
    size_t used = 0;
    list[0] = '\0';
    for (int layer = 0; layer < layers && used < size; layer++) {
        bool follows = layer > 0 && chosen[layer - 1];
        if (!chosen[layer] || (follows && layer + 1 < layers && chosen[layer + 1]))
            continue;
        const char *divider = follows ? "-" : ",";
        used += (size_t)snprintf(list + used, size - used, "%s%d", used > 0 ? divider : "", layer);
    }
    return used < size;
}
