#include "base/arena.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/print.h"
#include "base/size.h"

/* tests/faults compiles this file with both at 1, so that every request reaches the allocator. */
#ifndef WF_ARENA_BLOCK_SIZE
#define WF_ARENA_BLOCK_SIZE (16 * 1024)
#define WF_FIRST_CAPACITY 8
#endif

enum {
    BLOCK_SIZE = WF_ARENA_BLOCK_SIZE,
    FIRST_CAPACITY = WF_FIRST_CAPACITY,
    SHORT_TEXT = 512
};

struct wf_arena_block {
    struct wf_arena_block *next;
    size_t used, size;
    max_align_t bytes[];
};

/* A large block comes as zeros, often for free. A shared one is cleared only as far as it is used.
 */
static bool is_zeroed(size_t block_size) {
    return block_size > BLOCK_SIZE;
}

static struct wf_arena_block *add_block(wf_arena *arena, size_t wanted) {
    size_t size = wanted > BLOCK_SIZE ? wanted : BLOCK_SIZE;
    size_t total;
    if (!wf_size_add(size, sizeof(struct wf_arena_block), &total))
        return NULL;
    struct wf_arena_block *block = is_zeroed(size) ? calloc(1, total) : malloc(total);
    if (!block)
        return NULL;
    block->used = 0;
    block->size = size;
    /* A block for one large request goes second, so that the first keeps filling. */
    struct wf_arena_block **link =
        arena->blocks && wanted > BLOCK_SIZE ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    *link = block;
    return block;
}

void *wf_arena_alloc(wf_arena *arena, size_t count, size_t item_size) {
    const size_t alignment = _Alignof(max_align_t);
    struct wf_arena_block *block = NULL;
    size_t size = 0;
    if (wf_size_mul(count, item_size, &size) && wf_size_add(size, alignment - 1, &size)) {
        size -= size % alignment;
        block = arena->blocks;
        if (!block || block->size - block->used < size)
            block = add_block(arena, size);
    }
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    void *result = (char *)block->bytes + block->used;
    block->used += size;
    return is_zeroed(block->size) ? result : memset(result, 0, size);
}

void *wf_arena_copy(wf_arena *arena, const void *bytes, size_t size) {
    void *copy = wf_arena_alloc(arena, size, 1);
    if (copy && size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

const char *wf_vformat(wf_arena *arena, const char *format, va_list arguments) {
    if (strcmp(format, "%s") == 0)
        return wf_concatenate(arena, va_arg(arguments, const char *), "");
    char first_try[SHORT_TEXT];
    va_list again;
    va_copy(again, arguments);
    size_t size = wf_vprint(first_try, sizeof first_try, format, again) + 1;
    va_end(again);
    char *text = wf_arena_alloc(arena, size, 1);
    if (!text)
        return "";
    if (size <= sizeof first_try)
        memcpy(text, first_try, size);
    else
        wf_vprint(text, size, format, arguments);
    return text;
}

const char *wf_format(wf_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = wf_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

const char *wf_concatenate(wf_arena *arena, const char *first, const char *second) {
    size_t start = strlen(first), rest = strlen(second) + 1;
    char *text = wf_arena_alloc(arena, start + rest, 1);
    if (!text)
        return "";
    memcpy(text, first, start + 1);
    memcpy(text + start, second, rest);
    return text;
}

void wf_arena_free(wf_arena *arena) {
    while (arena->blocks) {
        struct wf_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->failed = false;
}

bool wf_list_reserve(wf_arena *arena, void *items_pointer, int count, int *capacity,
                     size_t item_size) {
    if (count < *capacity)
        return true;
    if (count > INT_MAX / 2) {
        arena->failed = true;
        return false;
    }
    int wanted = count > 0 ? 2 * count : FIRST_CAPACITY;
    void *grown = wf_arena_alloc(arena, (size_t)wanted, item_size);
    if (!grown)
        return false;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    if (count > 0)
        memcpy(grown, items, (size_t)count * item_size);
    memcpy(items_pointer, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}
