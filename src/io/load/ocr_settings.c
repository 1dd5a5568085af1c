#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "io/load/ocr_settings.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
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

typedef weft_status event_taker(void *state, const yaml_event_t *event);

static bool opens(const yaml_event_t *event) {
    return event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT;
}

static bool closes(const yaml_event_t *event) {
    return event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT;
}

/* Event by event, so that no alias is ever expanded. */
static weft_status take_events(yaml_parser_t *parser, event_taker *take, void *state) {
    int depth = 0;
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return parser->problem ? wf_fail(WEFT_ERROR_FORMAT, "line %zu: %s",
                                             parser->problem_mark.line + 1, parser->problem)
                                   : wf_fail_memory();
        ended = event.type == YAML_STREAM_END_EVENT;
        depth += opens(&event) - closes(&event);
        weft_status status = depth > MOST_DEPTH ? wf_fail(WEFT_ERROR_LIMIT,
                                                          "it is nested deeper than %d", MOST_DEPTH)
                                                : take(state, &event);
        yaml_event_delete(&event);
        WF_TRY(status);
    }
    return WEFT_OK;
}

static weft_status walk_yaml(const wf_text *file, event_taker *take, void *state) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return wf_fail_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)wf_text_string(file),
                                 file->length);
    weft_status status = take_events(&parser, take, state);
    yaml_parser_delete(&parser);
    return status;
}

/* ---- Dictionaries ---- */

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

static weft_status seek_dictionary(void *state, const yaml_event_t *event) {
    walk *self = state;
    bool enters = self->enters || self->depth == 0;
    self->enters = false;
    if (closes(event)) {
        self->depth--;
        self->matched = (int)wf_min(self->matched, self->depth);
    } else if (self->matched == LIST_DEPTH) {
        return add_entry(self, event);
    } else if (opens(event)) {
        self->matched += enters;
        self->depth++;
    } else if (event->type == YAML_SCALAR_EVENT && self->matched == self->depth &&
               self->depth > 0) {
        self->enters = strcmp((const char *)event->data.scalar.value, keys[self->depth]) == 0;
    }
    return WEFT_OK;
}

static weft_status read_yaml(const wf_text *file, wf_text *entries) {
    WF_TRY(walk_yaml(file, seek_dictionary, &(walk){.entries = entries}));
    if (entries->length == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "it has no list %s.%s", keys[1], keys[2]);
    return WEFT_OK;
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

/* ---- Normalisation ---- */

const weft_ocr_normalization wf_imagenet_normalization = {{0.485, 0.456, 0.406},
                                                          {0.229, 0.224, 0.225}};

typedef struct search {
    weft_ocr_normalization found;
    double top; /* what a level of 255 is multiplied to */
    bool is_found;
    int depth;                          /* within NormalizeImage */
    char key[sizeof "NormalizeImage?"]; /* the start of the scalar before this event */
    double *list;                       /* that is being read */
    size_t count;
} search;

/* As Python reads "0.5" or "255.", in any locale; NaN if it is no number. */
static double number_in(const char *text, size_t size) {
    json_t *number =
        json_loadb(text, size - (size > 0 && text[size - 1] == '.'), JSON_DECODE_ANY, NULL);
    double value = json_is_number(number) ? json_number_value(number) : NAN;
    json_decref(number);
    return value;
}

/* PaddleOCR writes its scale as "1./255.". */
static double quotient_in(const char *text) {
    size_t size = strcspn(text, "/");
    double divisor = text[size] ? number_in(text + size + 1, strlen(text + size + 1)) : 1;
    return number_in(text, size) / divisor;
}

static bool take_setting(search *self, const yaml_event_t *event, const char *text) {
    const size_t channels = WF_COUNT(self->found.mean);
    if (self->list && self->count == channels) {
        self->list = NULL;
        return closes(event);
    }
    if (self->list)
        return isfinite(self->list[self->count++] = quotient_in(text));
    if (strcmp(self->key, "scale") == 0)
        return isnormal(self->top = UINT8_MAX * quotient_in(text));
    self->count = 0;
    if (strcmp(self->key, "mean") == 0 || strcmp(self->key, "std") == 0)
        self->list = self->key[0] == 'm' ? self->found.mean : self->found.deviation;
    return !self->list || event->type == YAML_SEQUENCE_START_EVENT;
}

static weft_status seek_normalization(void *state, const yaml_event_t *event) {
    search *self = state;
    const char *text =
        event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : "";
    if (self->depth > 0 && !take_setting(self, event, text))
        return wf_fail(WEFT_ERROR_FORMAT,
                       "line %zu: NormalizeImage takes a number as its scale, and three each as "
                       "its mean and std",
                       event->start_mark.line + 1);
    if (self->depth > 0 || strcmp(self->key, "NormalizeImage") == 0) {
        self->is_found = true;
        self->depth += opens(event) - (self->depth > 0 && closes(event));
    }
    if (strcmp(self->key, "img_mode") == 0)
        self->found.red_first = strcmp(text, "RGB") == 0;
    snprintf(self->key, sizeof self->key, "%s", text);
    return WEFT_OK;
}

weft_status wf_normalization_load(const char *path, weft_ocr_normalization *normalization) {
    search self = {wf_imagenet_normalization, .top = 1};
    self.found.red_first = normalization->red_first;
    wf_text file = {0};
    weft_status status = wf_file_read(path, MOST_BYTES, &file);
    if (status == WEFT_OK)
        status = wf_blame_file(path, walk_yaml(&file, seek_normalization, &self));
    wf_text_free(&file);
    for (size_t i = 0; i < WF_COUNT(self.found.mean); i++) {
        self.found.mean[i] /= self.top;
        self.found.deviation[i] /= self.top;
    }
    if (status == WEFT_OK && self.is_found)
        *normalization = self.found;
    return status;
}
