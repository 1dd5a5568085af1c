/* Files of data as separate texts, with no tokenizer. */
#include <string.h>

#include "io/data/file.h"
#include "io/data/reader.h"

typedef struct splitter {
    weft_status (*on_text)(const char *text, size_t size, void *user);
    void *user;
    wf_text held; /* the text so far */
} splitter;

/* A row with a blank text keeps its place, so that the results line up with the table. */
static weft_status hand_over(splitter *self, bool is_row) {
    size_t size = self->held.length, blank = 0;
    if (self->held.failed)
        return wf_fail_memory();
    while (blank < size && wf_is_blank(self->held.data[blank]))
        blank++;
    self->held.length = 0;
    return is_row || blank < size ? self->on_text(self->held.data, size, self->user) : WEFT_OK;
}

/* Prose comes in parts, which may end within a line. */
static weft_status take(const wf_data_record *record, void *state) {
    splitter *self = state;
    if (record->kind == WF_RECORD_MESSAGE)
        return wf_fail(WEFT_ERROR_FORMAT, "it holds a conversation, and not a text");
    const char *rest = record->text, *end = rest + record->size, *line_end;
    while (record->kind == WF_RECORD_PROSE && rest < end &&
           (line_end = memchr(rest, '\n', (size_t)(end - rest)))) {
        wf_text_append(&self->held, rest, (size_t)(line_end - rest));
        WF_TRY(hand_over(self, false));
        rest = line_end + 1;
    }
    wf_text_append(&self->held, rest, (size_t)(end - rest));
    return record->last ? hand_over(self, record->kind == WF_RECORD_TEXT) : WEFT_OK;
}

weft_status weft_texts_read(const char *const *paths, int count, const weft_corpus_options *options,
                            weft_status (*on_text)(const char *text, size_t size, void *user),
                            void *user) {
    WF_REQUIRE(paths);
    WF_REQUIRE(on_text);
    const weft_corpus_options chosen = options ? *options : (weft_corpus_options){0};
    splitter self = {on_text, user};
    wf_data_files files = {0};
    weft_status status = wf_data_files_find(paths, count, &chosen, &files);
    if (status == WEFT_OK)
        status = wf_data_read(&files, &chosen, WEFT_CORPUS_ENCODING,
                              (wf_record_sink){take, &self, true});
    wf_data_files_free(&files);
    wf_text_free(&self.held);
    return status;
}
