/* Most changes to the bytes of JSON break its syntax, and test only jansson. So libFuzzer mostly
 * changes one value here. What follows a NUL stays as it is. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

enum {
    LONGEST_STRING = 128,
    MOST_BITS = 34, /* of a number that is near a power of two */
    ONE_PLAIN_IN = 4
};

typedef enum change {
    REMOVE,
    COPY_ANOTHER,
    REPEAT,
    RENAME,
    VARY,
    CHANGES = VARY + 4 /* so half of them vary a value */
} change;

/* A member of an object, or an item of an array. */
typedef struct place {
    json_t *holder, *value;
    const char *key;
    size_t index;
} place;

/* Leaves each place in `chosen` with the same chance. */
static void choose(json_t *holder, wf_random *random, uint64_t *seen, place *chosen) {
    void *member = json_object_iter(holder);
    for (size_t i = 0; member || i < json_array_size(holder); i++) {
        json_t *value = member ? json_object_iter_value(member) : json_array_get(holder, i);
        if (wf_random_below(random, ++*seen) == 0)
            *chosen = (place){holder, value, json_object_iter_key(member), i};
        choose(value, random, seen, chosen);
        member = json_object_iter_next(holder, member);
    }
}

/* NULL if the result is not UTF-8. */
static json_t *vary_string(const char *text) {
    char changed[LONGEST_STRING];
    snprintf(changed, sizeof changed, "%s", text);
    return json_stringn(changed,
                        LLVMFuzzerMutate((uint8_t *)changed, strlen(changed), sizeof changed));
}

static json_t *vary(const json_t *value, wf_random *random) {
    if (json_is_string(value))
        return vary_string(json_string_value(value));
    if (!json_is_number(value))
        return json_boolean(!json_is_true(value));
    const double number = json_number_value(value);
    const double power = (double)((int64_t)1 << wf_random_below(random, MOST_BITS));
    const double choices[] = {number - 1, number + 1,     power,
                              power - 1,  number * power, number / power};
    return json_real(choices[wf_random_below(random, WF_COUNT(choices))]);
}

/* With no value it removes the one that is there. */
static void replace(place at, json_t *value) {
    if (at.key)
        (void)(value ? json_object_set_new(at.holder, at.key, value)
                     : json_object_del(at.holder, at.key));
    else
        (void)(value ? json_array_set_new(at.holder, at.index, value)
                     : json_array_remove(at.holder, at.index));
}

static void change_one_value(json_t *root, wf_random *random) {
    place at = {0}, other = {0};
    choose(root, random, &(uint64_t){0}, &at);
    choose(root, random, &(uint64_t){0}, &other);
    change kind = (change)wf_random_below(random, CHANGES);
    if (kind == REMOVE || kind == COPY_ANOTHER) {
        replace(at, kind == REMOVE ? NULL : json_deep_copy(other.value));
    } else if ((kind == REPEAT || kind == RENAME) && at.key) {
        json_t *key = vary_string(at.key);
        json_object_set_new(at.holder, json_string_value(key), json_deep_copy(at.value));
        json_decref(key);
        if (kind == RENAME)
            replace(at, NULL);
    } else if (kind == REPEAT) {
        json_array_append_new(at.holder, json_deep_copy(at.value));
    } else {
        replace(at, vary(at.value, random));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    wf_random random = {seed};
    const uint8_t *nul = memchr(bytes, '\0', size);
    size_t before = nul ? (size_t)(nul - bytes) : size, tail = size - before;
    json_t *root = wf_random_below(&random, ONE_PLAIN_IN) == 0
                       ? NULL
                       : json_loadb((const char *)bytes, before, JSON_ALLOW_NUL, NULL);
    if (!root)
        return LLVMFuzzerMutate(bytes, size, room);
    change_one_value(root, &random);
    size_t after = json_dumpb(root, NULL, 0, JSON_COMPACT);
    bool fits = after > 0 && after + tail <= room;
    if (fits) {
        memmove(bytes + after, bytes + before, tail);
        json_dumpb(root, (char *)bytes, after, JSON_COMPACT);
    }
    json_decref(root);
    return fits ? after + tail : LLVMFuzzerMutate(bytes, size, room);
}
