#include "container_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define PUT(list, ...) put_all(list, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

enum {
    WORD = sizeof(uint32_t),
    HALF = 16 /* bits */
};

size_t put(words *list, uint32_t word) {
    if ((list->count & (list->count - 1)) == 0) { /* its room doubles at each power of two */
        uint32_t *grown = realloc(list->items, 2 * (list->count + 1) * WORD);
        if (!grown)
            abort();
        list->items = grown;
    }
    list->items[list->count] = word;
    return list->count++;
}

static size_t put_all(words *list, const uint32_t *values, size_t size) {
    size_t first = list->count;
    for (size_t i = 0; i < size / WORD; i++)
        put(list, values[i]);
    return first;
}

/* Gives the text's byte offset. */
static uint32_t put_text(words *list, const char *text) {
    size_t size = strlen(text) + 1;
    size_t first = list->count;
    for (size_t done = 0; done < size; done += WORD)
        put(list, 0);
    memcpy(list->items + first, text, size);
    return (uint32_t)(first * WORD);
}

void add_element(container *file, bool is_output, const element *added) {
    file->signatures[is_output][file->element_counts[is_output]++] = *added;
}

void add_definition(container *file, const char *line) {
    definition d = {.count = 1, .components = 4};
    /* NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the text is the tests' own */
    if (sscanf(line, "member %1024s %u %u %7s %u %u %u", d.name, &d.offset, &d.size, d.kind,
               &d.rows, &d.columns, &d.elements) > 0) {
        file->members[file->member_count++] = d;
        file->bindings[file->binding_count - 1].member_count++;
    } else if (sscanf(line, "bind %1024s %c%u %u %u", d.name, d.kind, &d.index, &d.count,
                      &d.components) > 0) {
        file->bindings[file->binding_count++] = d;
    }
    /* NOLINTEND(bugprone-unchecked-string-to-number-conversion) */
}

static words write_signature(const element *elements, uint32_t count) {
    enum {
        UINT = 1,
        INT,
        FLOAT,
        ELEMENT_WORDS = 6
    };
    words chunk = {0};
    PUT(&chunk, count, 2 * WORD);
    for (const element *e = elements; e < elements + count; e++)
        PUT(&chunk, 0, e->semantic_index, e->system_value,
            e->type[0] == 'f'   ? FLOAT
            : e->type[0] == 'i' ? INT
                                : UINT,
            e->index, e->mask);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t name = put_text(&chunk, elements[i].semantic);
        chunk.items[2 + i * ELEMENT_WORDS] = name;
    }
    return chunk;
}

/* Gives the byte offset of the variables. Matrices are column-major, as HLSL's are by default. */
static uint32_t write_members(words *chunk, const definition *members, uint32_t count) {
    enum {
        VECTOR = 1,
        COLUMN_MAJOR = 3,
        INT = 2,
        FLOAT = 3,
        UINT = 19
    };
    uint32_t names[MOST_RECORDS];
    uint32_t types[MOST_RECORDS];
    for (uint32_t i = 0; i < count; i++) {
        const definition *m = &members[i];
        uint32_t scalar = m->kind[0] == 'f' ? FLOAT : m->kind[0] == 'i' ? INT : UINT;
        names[i] = put_text(chunk, m->name);
        types[i] =
            WORD * (uint32_t)PUT(chunk, (m->rows > 1 ? COLUMN_MAJOR : VECTOR) | scalar << HALF,
                                 m->rows | m->columns << HALF, m->elements, 0);
    }
    uint32_t start = WORD * (uint32_t)chunk->count;
    for (uint32_t i = 0; i < count; i++)
        PUT(chunk, names[i], members[i].offset, members[i].size, 0, types[i], 0);
    return start;
}

/* In the form of shader model 4, which every model's reader must know. */
static words write_definitions(const container *file) {
    enum {
        VERSION_4_0 = 0x400,
        COMPONENTS_SHIFT = 2
    };
    static const char kinds[] = "b-tsu"; /* by D3D_SHADER_INPUT_TYPE */
    words chunk = {0};
    uint32_t names[MOST_RECORDS];
    uint32_t variables[MOST_RECORDS];
    const definition *members = file->members;
    PUT(&chunk, 0, 0, file->binding_count, 0, VERSION_4_0, 0, 0);
    for (uint32_t i = 0; i < file->binding_count; i++) {
        names[i] = put_text(&chunk, file->bindings[i].name);
        variables[i] = write_members(&chunk, members, file->bindings[i].member_count);
        members += file->bindings[i].member_count;
    }
    chunk.items[1] = WORD * (uint32_t)chunk.count;
    for (uint32_t i = 0; i < file->binding_count; i++) {
        if (file->bindings[i].kind[0] == 'b') {
            PUT(&chunk, names[i], file->bindings[i].member_count, variables[i], 0, 0, 0);
            chunk.items[0]++;
        }
    }
    chunk.items[3] = WORD * (uint32_t)chunk.count;
    for (uint32_t i = 0; i < file->binding_count; i++) {
        const definition *d = &file->bindings[i];
        PUT(&chunk, names[i], (uint32_t)strcspn(kinds, d->kind), 0, 0, 0, d->index, d->count,
            (d->components - 1) << COMPONENTS_SHIFT);
    }
    return chunk;
}

wf_text finish_container(const container *file, words *code) {
    enum {
        CHECKSUM_WORDS = 4,
        CHUNK_HEADER = 2 * WORD
    };
    static const char *const tags[] = {"ISGN", "OSGN", "SHEX", "RDEF"};
    words chunks[] = {write_signature(file->signatures[0], file->element_counts[0]),
                      write_signature(file->signatures[1], file->element_counts[1]), *code,
                      write_definitions(file)};
    uint32_t count = WF_COUNT(chunks) - (file->binding_count == 0);
    words header = {0};
    size_t total_at = PUT(&header, 0, 0, 0, 0, 1, 0, count) + CHECKSUM_WORDS + 1;
    uint32_t offset = WORD * (1 + (uint32_t)header.count + count);
    for (uint32_t i = 0; i < count; i++) {
        put(&header, offset);
        offset += CHUNK_HEADER + WORD * (uint32_t)chunks[i].count;
    }
    header.items[total_at] = offset;

    wf_text bytes = {0};
    wf_text_append(&bytes, "DXBC", WORD);
    wf_text_append(&bytes, header.items, header.count * WORD);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = WORD * (uint32_t)chunks[i].count;
        wf_text_append(&bytes, tags[i], WORD);
        wf_text_append(&bytes, &size, WORD);
        wf_text_append(&bytes, chunks[i].items, size);
    }
    for (size_t i = 0; i < WF_COUNT(chunks); i++)
        free(chunks[i].items);
    free(header.items);
    return bytes;
}
