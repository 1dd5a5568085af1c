/* The two kinds of text file that `weft dxbc` reads. docs/dxbc-bindings.md describes them. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "dxbc/dxbc.h"
#include "io/os/file.h"

enum {
    MOST_LIST_SIZE = 4 * 1024 * 1024
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct list_reader {
    wf_arena *arena;
    const char *path;
    WF_LIST(weft_dxbc_override) overrides;
    dxbc_jobs *jobs;
} list_reader;

typedef weft_status line_reader(list_reader *reader, char *line);

static char *trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* Gives each line that is not blank or a comment. */
static weft_status read_lines(list_reader *reader, line_reader *read_line) {
    wf_text file = {0};
    weft_status status = wf_file_read(reader->path, MOST_LIST_SIZE, &file);
    char *next =
        status == WEFT_OK ? wf_arena_copy(reader->arena, file.data, file.length + 1) : NULL;
    size_t length = file.length;
    wf_text_free(&file);
    WF_TRY(status);
    if (!next)
        return wf_fail_memory();
    if (strlen(next) != length)
        return wf_fail(WEFT_ERROR_FORMAT, "%s is not UTF-8 text; save it as such", reader->path);
    if (strncmp(next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        next += strlen(BYTE_ORDER_MARK);
    for (int number = 1; *next; number++) {
        char *line = next;
        char *end = line + strcspn(line, "\r\n");
        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        line = trim(line);
        if (line[strspn(line, " \t,;")] != '\0' && line[0] != '#')
            status = read_line(reader, line);
        if (status != WEFT_OK)
            return wf_fail(status, "%s, line %d: %s", reader->path, number, weft_last_error());
    }
    return WEFT_OK;
}

/* Overrides */

#define WORD_SEPARATORS " \t,;="

typedef struct named_value {
    const char *name;
    int value;
} named_value;

static const named_value stages[] = {
    {"vs", WEFT_DXBC_VERTEX}, {"ps", WEFT_DXBC_PIXEL}, {"cs", WEFT_DXBC_COMPUTE}, {0}};

static const named_value classes[] = {
    {"b", WEFT_DXBC_CLASS_B},       {"cb", WEFT_DXBC_CLASS_B},
    {"t", WEFT_DXBC_CLASS_T},       {"s", WEFT_DXBC_CLASS_S},
    {"u", WEFT_DXBC_CLASS_U},       {"counter", WEFT_DXBC_CLASS_COUNTER},
    {"draw", WEFT_DXBC_CLASS_DRAW}, {0}};

static const named_value sample_types[] = {
    {"float", WEFT_DXBC_SAMPLE_FLOAT},
    {"unfilterable-float", WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT},
    {"depth", WEFT_DXBC_SAMPLE_DEPTH},
    {0}};

static const named_value *find_name(const named_value *table, const char *word, size_t length) {
    for (; table->name; table++)
        if (strlen(table->name) == length && strncmp(table->name, word, length) == 0)
            return table;
    return NULL;
}

static bool read_number(const char *text, uint32_t *number) {
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    *number = (uint32_t)value;
    return isdigit((unsigned char)text[0]) && *end == '\0' && value <= UINT32_MAX;
}

static weft_status read_whole(const char *key, const char *value, uint32_t *number) {
    if (read_number(value, number))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_FORMAT, "%s takes a whole number, not \"%s\"", key, value);
}

static weft_status read_setting(weft_dxbc_override *override, const char *key, const char *value) {
    if (!value)
        return wf_fail(WEFT_ERROR_FORMAT, "%s needs a value", key);
    if (strcmp(key, "space") == 0)
        return read_whole(key, value, &override->target.space);
    if (strcmp(key, "group") == 0)
        return read_whole(key, value, &override->group);
    if (strcmp(key, "binding") == 0)
        return read_whole(key, value, &override->binding);
    if (strcmp(key, "format") == 0) {
        override->format = value;
        return WEFT_OK;
    }
    if (strcmp(key, "sample") != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is not space, group, binding, format or sample",
                       key);
    const named_value *type = find_name(sample_types, value, strlen(value));
    if (!type)
        return wf_fail(WEFT_ERROR_FORMAT,
                       "sample is float, unfilterable-float or depth, not \"%s\"", value);
    override->sample_type = type->value;
    return WEFT_OK;
}

static weft_status read_override(list_reader *reader, char *line) {
    weft_dxbc_override override = {.group = UINT32_MAX, .binding = UINT32_MAX};
    line[strcspn(line, "#")] = '\0';
    for (char *letter = line; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char *rest;
    const char *word = strtok_r(line, WORD_SEPARATORS, &rest);
    for (const named_value *stage; word && (stage = find_name(stages, word, strlen(word)));) {
        override.stages |= (unsigned)stage->value;
        word = strtok_r(NULL, WORD_SEPARATORS, &rest);
    }
    size_t letters = word ? strcspn(word, "0123456789") : 0;
    const named_value *kind = word ? find_name(classes, word, letters) : NULL;
    if (!kind || !read_number(word + letters, &override.target.index))
        return wf_fail(WEFT_ERROR_FORMAT, "expected a register such as t0, not \"%s\"",
                       word ? word : "");
    override.target.kind = kind->value;
    while ((word = strtok_r(NULL, WORD_SEPARATORS, &rest)) != NULL)
        WF_TRY(read_setting(&override, word, strtok_r(NULL, WORD_SEPARATORS, &rest)));
    override.placed = override.group != UINT32_MAX;
    if (override.placed != (override.binding != UINT32_MAX))
        return wf_fail(WEFT_ERROR_FORMAT, "group and binding go together");
    return WF_PUSH(reader->arena, &reader->overrides, override) ? WEFT_OK : wf_fail_memory();
}

weft_status dxbc_read_overrides(wf_arena *arena, const char *path, weft_dxbc_options *options) {
    list_reader reader = {arena, path};
    WF_TRY(read_lines(&reader, read_override));
    if (reader.overrides.count == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "%s names no register", path);
    options->overrides = reader.overrides.items;
    options->override_count = (size_t)reader.overrides.count;
    return WEFT_OK;
}

/* Pairs */

static char *unquote(char *text) {
    text = trim(text);
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static const char *beside_list(const list_reader *reader, const char *path) {
    const int length =
        wf_path_is_absolute(path) ? 0 : (int)(wf_path_name(reader->path) - reader->path);
    return wf_format(reader->arena, "%.*s%s", length, reader->path, path);
}

static weft_status read_pair(list_reader *reader, char *line) {
    for (char *slash = line; (slash = strchr(slash, '\\')) != NULL;)
        *slash = '/';
    /* Names may hold spaces when something else sets them apart. */
    const char *separators = strpbrk(line, "\t,;") ? "\t,;" : " ";
    char *rest;
    char *vertex = strtok_r(line, separators, &rest);
    char *pixel = strtok_r(NULL, separators, &rest);
    if (!pixel || strtok_r(NULL, separators, &rest))
        return wf_fail(WEFT_ERROR_FORMAT, "expected a vertex shader's path and a pixel shader's");
    vertex = unquote(vertex);
    pixel = unquote(pixel);
    dxbc_job job = {beside_list(reader, vertex), beside_list(reader, pixel)};
    const char *joined = wf_format(reader->arena, "%s+%s", vertex, pixel);
    char *name = wf_arena_copy(reader->arena, joined, strlen(joined) + 1);
    for (char *at = name; at && *at; at++) {
        const bool ends_drive = *at == ':' && at > name && wf_path_is_absolute(at - 1);
        if (*at == '/' || ends_drive)
            *at = '_';
    }
    job.name = name;
    return name && WF_PUSH(reader->arena, &reader->jobs->list, job) ? WEFT_OK : wf_fail_memory();
}

weft_status dxbc_read_pairs(wf_arena *arena, const char *path, dxbc_jobs *jobs) {
    list_reader reader = {arena, path, .jobs = jobs};
    return read_lines(&reader, read_pair);
}
