/* The assembler's container: signatures, the RDEF chunk and the table of chunks. */
#ifndef TESTS_DXBC_CONTAINER_WRITER_H
#define TESTS_DXBC_CONTAINER_WRITER_H

#include <stdint.h>

#include "base/text.h"

enum {
    NAME_SIZE = 1025,
    MOST_RECORDS = 64
};

typedef struct words {
    uint32_t *items;
    size_t count;
} words;

typedef struct element {
    char semantic[NAME_SIZE];
    uint32_t semantic_index, system_value, index, mask;
    char type[8];
} element;

/* A .bind line, or a .member line of the constant buffer that was bound last. */
typedef struct definition {
    char name[NAME_SIZE], kind[8];
    unsigned index, count, components;
    unsigned offset, size, rows, columns, elements;
    unsigned member_count;
} definition;

typedef struct container {
    element signatures[2][MOST_RECORDS];
    uint32_t element_counts[2];
    definition bindings[MOST_RECORDS], members[MOST_RECORDS];
    uint32_t binding_count, member_count;
} container;

/* Appends a word, and gives its index. */
size_t put(words *list, uint32_t word);

void add_element(container *file, bool is_output, const element *added);
void add_definition(container *file, const char *line);

/* Frees `code`. */
wf_text finish_container(const container *file, words *code);

#endif
