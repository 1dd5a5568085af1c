/* Telling what a file is, from its name and its first bytes. */
#ifndef WF_IO_DATA_KINDS_H
#define WF_IO_DATA_KINDS_H

#include "weft/io.h"

enum {
    WF_SNIFFED_BYTES = 4096
};

typedef enum wf_file_kind {
    WF_FILE_PLAIN, /* text, a table or JSON */
    WF_FILE_GZIP,
    WF_FILE_COMPRESSED, /* in another way */
    WF_FILE_ARCHIVE,
    WF_FILE_PARQUET,
    WF_FILE_HTML,
    WF_FILE_DOCX,
    WF_FILE_PDF,
    WF_FILE_IMAGE,
    WF_FILE_REFUSED
} wf_file_kind;

typedef struct wf_file_identity {
    wf_file_kind kind;
    weft_data_format format; /* of a plain one */
    const char *objection;   /* to a refused one, such as "is empty" */
} wf_file_identity;

/* `start` has WF_SNIFFED_BYTES or more, unless the file ends before. A pipe's `name` is NULL. A NUL
 * in a file that was `named` is left to the reader, which gives its line. */
wf_file_identity wf_file_identify(const char *name, const weft_bytes *start, bool named,
                                  const weft_corpus_options *options);

/* Whether a name ends as those of the files that Weft reads do. */
bool wf_has_data_extension(const char *name);

#endif
