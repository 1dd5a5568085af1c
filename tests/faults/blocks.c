#include "faults/blocks.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
char *__wrap_strdup(const char *text);
void __wrap_free(void *block);

enum {
    BUCKETS = 1 << 16
};

/* A count would not do: Weft also frees blocks that libc made, such as realpath's. */
typedef struct entry {
    struct entry *next;
    uintptr_t address;
} entry;

static entry *buckets[BUCKETS];
static size_t live;

static entry **bucket_of(uintptr_t address) {
    return &buckets[address / _Alignof(max_align_t) % BUCKETS];
}

static void *remember(void *block) {
    if (!block)
        return NULL;
    entry *added = __real_malloc(sizeof *added);
    if (!added)
        abort();
    entry **bucket = bucket_of((uintptr_t)block);
    *added = (entry){*bucket, (uintptr_t)block};
    *bucket = added;
    live++;
    return block;
}

static void forget(uintptr_t address) {
    for (entry **link = bucket_of(address); *link; link = &(*link)->next) {
        entry *found = *link;
        if (found->address == address) {
            *link = found->next;
            __real_free(found);
            live--;
            return;
        }
    }
}

static void *refuse(void) {
    errno = ENOMEM;
    return NULL;
}

size_t live_blocks(void) {
    return live;
}

void *__wrap_malloc(size_t size) {
    return allocation_must_fail() ? refuse() : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return allocation_must_fail() ? refuse() : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (allocation_must_fail())
        return refuse();
    const uintptr_t address = (uintptr_t)block;
    void *moved = __real_realloc(block, size);
    if (moved || size == 0)
        forget(address);
    return remember(moved);
}

char *__wrap_strdup(const char *text) {
    const size_t size = strlen(text) + 1;
    char *copy = __wrap_malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void __wrap_free(void *block) {
    forget((uintptr_t)block);
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */
