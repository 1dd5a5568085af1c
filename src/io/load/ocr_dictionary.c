#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/load/ocr_dictionary.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/size.h"
#include "io/os/file.h"

#define MOST_BYTES ((size_t)(16 * WF_MIB))

enum {
    MOST_DEPTH = 64,
    LIST_DEPTH = 3 /* the document, PostProcess, and the list */
};

static const char *const keys[LIST_DEPTH] = {NULL, "PostProcess", "character_dict"};

/* Where the parser is, on the way to the list. */
typedef struct walk {
    int depth;   /* of the mappings and lists that are open */
    int matched; /* how many of them, from the outermost on, lie on that way */
    bool enters; /* the latest event was the next key of the way */
    wf_text *entries;
} walk;

static weft_status add_entry(walk *self, const yaml_event_t *event) {
    const char *entry = (const char *)event->data.scalar.value;
    size_t size = event->type == YAML_SCALAR_EVENT ? event->data.scalar.length : 0;
    if (size == 0 || strcspn(entry, "\r\n") != size)
        return wf_fail(WEFT_ERROR_FORMAT, "line %zu: an entry must be one line of text",
                       event->start_mark.line + 1);
    wf_text_printf(self->entries, "%s\n", entry);
    return self->entries->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status take_event(walk *self, const yaml_event_t *event) {
    bool enters = self->enters || self->depth == 0;
    self->enters = false;
    if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) {
        self->depth--;
        self->matched = (int)wf_min(self->matched, self->depth);
    } else if (self->matched == LIST_DEPTH) {
        return add_entry(self, event);
    } else if (event->type == YAML_MAPPING_START_EVENT ||
               event->type == YAML_SEQUENCE_START_EVENT) {
        self->matched += enters;
        if (++self->depth > MOST_DEPTH)
            return wf_fail(WEFT_ERROR_LIMIT, "it is nested deeper than %d", MOST_DEPTH);
    } else if (event->type == YAML_SCALAR_EVENT && self->matched == self->depth &&
               self->depth > 0) {
        self->enters = strcmp((const char *)event->data.scalar.value, keys[self->depth]) == 0;
    }
    return WEFT_OK;
}

/* Event by event, so that no alias is ever expanded. */
static weft_status walk_yaml(yaml_parser_t *parser, wf_text *entries) {
    walk self = {.entries = entries};
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return parser->problem ? wf_fail(WEFT_ERROR_FORMAT, "line %zu: %s",
                                             parser->problem_mark.line + 1, parser->problem)
                                   : wf_fail_memory();
        ended = event.type == YAML_STREAM_END_EVENT;
        weft_status status = take_event(&self, &event);
        yaml_event_delete(&event);
        WF_TRY(status);
    }
    if (entries->length == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "it has no list %s.%s", keys[1], keys[2]);
    return WEFT_OK;
}

static weft_status read_yaml(const wf_text *file, wf_text *entries) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return wf_fail_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)wf_text_string(file),
                                 file->length);
    weft_status status = walk_yaml(&parser, entries);
    yaml_parser_delete(&parser);
    return status;
}

static weft_status read_lines(const wf_text *file, wf_text *entries) {
    if (strlen(wf_text_string(file)) != file->length)
        return wf_fail(WEFT_ERROR_FORMAT, "a dictionary must be UTF-8 text, and this is not");
    wf_text_append(entries, wf_text_string(file), file->length);
    return entries->failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_dictionary_load(const char *path, wf_text *entries) {
    const char *suffix = strrchr(path, '.');
    bool is_yaml = suffix && (strcasecmp(suffix, ".yml") == 0 || strcasecmp(suffix, ".yaml") == 0);
    wf_text file = {0};
    weft_status status = wf_file_read(path, MOST_BYTES, &file);
    if (status == WEFT_OK)
        status = wf_blame_file(path, (is_yaml ? read_yaml : read_lines)(&file, entries));
    wf_text_free(&file);
    return status;
}
