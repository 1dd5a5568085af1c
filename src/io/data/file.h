/* Files of training data, and the records in them. */
#ifndef WF_IO_DATA_FILE_H
#define WF_IO_DATA_FILE_H

#include "base/arena.h"
#include "base/text.h"
#include "io/data/spool.h"
#include "io/os/path.h"
#include "weft/io.h"

/* Text, a table or JSON: a file as it is, or what was unpacked or extracted from one. */
typedef struct wf_data_file {
    const char *path;        /* for messages; a member of an archive is below the archive's path */
    weft_data_format format; /* WEFT_DATA_BY_NAME if its contents must tell */
    size_t size;
    const char *held;     /* its bytes; NULL if they are those of the file at `path` */
    size_t spooled_end;   /* where they end in the spool; 0 if they are not there */
    bool is_utf8;         /* Weft wrote it, so the user's encoding does not apply */
    bool is_parquet;      /* as JSON Lines, so a line is a row */
    bool pads_with_nulls; /* as in wf_parquet_write */
} wf_data_file;

/* An entry of the file system that was named, or that is in a folder. */
typedef struct wf_data_source {
    const char *path;
    int operand; /* the place of the path that led to it, among those that were given */
    bool named;  /* so that it is an error if it gives no data */
    bool is_pipe;
    bool is_data;          /* it gave some */
    const char *objection; /* why it is left out unread, or NULL */
    wf_text piped;         /* the bytes of a pipe, which can be neither mapped nor read twice */
} wf_data_source;

typedef struct wf_data_files {
    wf_arena arena;
    WF_LIST(wf_data_source) sources;
    wf_names data_sets; /* those of the hub, as "owner/name@commit" */
    WF_LIST(wf_data_file) list;
    wf_spool spool;   /* all that was unpacked or extracted */
    uint64_t bytes;   /* of the list */
    int left_out;     /* files, in whole or in part */
    bool has_records; /* some file is known to be a table or JSON */
} wf_data_files;

/* Lists files, those within folders and archives, and those of the hub's data sets, and takes the
 * text out of documents. One that was named and cannot be data is an error. */
weft_status wf_data_files_find(const char *const *paths, int count,
                               const weft_corpus_options *options, wf_data_files *files);
void wf_data_files_free(wf_data_files *files);

/* The second half of that, from the sources to the list. */
weft_status wf_data_files_admit(const char *const *paths, const weft_corpus_options *options,
                                wf_data_files *files);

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
    bool takes_blanks; /* the rows and records whose text is blank, which are otherwise dropped */
} wf_record_sink;

/* Hands over every record of the files, and reports its progress as that of `stage`. */
weft_status wf_data_read(const wf_data_files *files, const weft_corpus_options *options,
                         weft_corpus_stage stage, wf_record_sink sink);

#endif
