#include "lm/model/selection.h"

#include <ctype.h>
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

static bool is_number(const char *text) {
    return isdigit((unsigned char)text[0]) != 0;
}

/* Both are what stands between two dots. */
static bool part_matches(wf_entry pattern, wf_entry part) {
    if (wf_entry_is(pattern, "*"))
        return true;
    if (!is_number(pattern.text) || !is_number(part.text))
        return pattern.size == part.size && memcmp(pattern.text, part.text, part.size) == 0;
    char *end;
    long first = strtol(pattern.text, &end, DECIMAL);
    long last = end[0] == '-' && is_number(end + 1) ? strtol(end + 1, &end, DECIMAL) : first;
    long number = strtol(part.text, NULL, DECIMAL);
    return end == pattern.text + pattern.size && first <= number && number <= last;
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
