/* Reading the files of one call of `weft ocr`, and writing what they say. */
#ifndef CLI_OCR_JOB_H
#define CLI_OCR_JOB_H

#include "lm/adapter.h"
#include "weft/document.h"
#include "weft/io.h"

typedef struct cli_ocr_request {
    cli_adapter adapter;
    weft_ocr_load_options models;
    weft_ocr_options reader;
    weft_document_options options;
    weft_document_format format;
    cli_operands paths;
    const char *out, *drawing; /* each may be NULL */
    bool overwrite;
} cli_ocr_request;

/* Of each format's files. */
extern const char *const cli_ocr_extensions[WEFT_DOCUMENT_PDF + 1];

/* Gives the exit status. */
int cli_ocr_run(cli_ocr_request *request);

#endif
