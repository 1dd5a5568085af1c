/* Files of training data, and the records in them. */
#ifndef WF_IO_DATA_FILE_H
#define WF_IO_DATA_FILE_H

#include "base/arena.h"
#include "base/text.h"
#include "weft/io.h"

/* The folder of cached tokens, which is never taken for data. */
#define WF_TOKEN_CACHE_NAME "weft-tokens"

typedef struct wf_data_file {
    const char *path;
    weft_data_format format; /* WEFT_DATA_BY_NAME if its contents must tell */
    size_t size;
    wf_text piped; /* the bytes of a pipe, which can be neither mapped nor read twice */
} wf_data_file;

typedef struct wf_data_files {
    wf_arena arena;
    WF_LIST(wf_data_file) list;
    uint64_t bytes;   /* of them all */
    bool has_records; /* some file is known to be a table or JSON */
} wf_data_files;

/* Lists files, and those within folders. One that was named and cannot be data is an error. */
weft_status wf_data_files_find(const char *const *paths, int count,
                               const weft_corpus_options *options, wf_data_files *files);
void wf_data_files_free(wf_data_files *files);

/* A file's bytes, until their `release` is called. */
weft_status wf_data_file_map(const wf_data_file *file, weft_bytes *bytes);

typedef enum wf_record_kind {
    WF_RECORD_PROSE, /* part of a text file */
    WF_RECORD_TEXT,  /* of a row, or of a JSON value */
    WF_RECORD_MESSAGE
} wf_record_kind;

/* A document is one record or more. Their text is UTF-8 with no NUL, and with LF ending lines. */
typedef struct wf_data_record {
    wf_record_kind kind;
    const char *text;
    size_t size;
    bool first, last; /* of its document */
    /* With a conversation's last message: all of it, as the variables of a weft_chat. */
    const char *conversation;
    bool has_tools; /* a template will write more than the messages' texts */
} wf_data_record;

typedef struct wf_record_sink {
    weft_status (*take)(const wf_data_record *record, void *state);
    void *state;
} wf_record_sink;

/* Hands over every record of the files, and reports its progress as that of `stage`. */
weft_status wf_data_read(const wf_data_files *files, const weft_corpus_options *options,
                         weft_corpus_stage stage, wf_record_sink sink);

#endif
