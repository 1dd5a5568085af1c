/* The files that `weft ocr` is to read. */
#ifndef CLI_OCR_INPUTS_H
#define CLI_OCR_INPUTS_H

#include "base/arena.h"

typedef struct cli_ocr_input {
    const char *path;
    const char *name; /* its path within the folder that was named, or else its own name */
} cli_ocr_input;

typedef struct cli_ocr_inputs {
    wf_arena arena;
    WF_LIST(cli_ocr_input) files;
    const char *output; /* a folder to pass over, or NULL */
} cli_ocr_inputs;

/* Adds a file, or the PDFs and images in a folder and in those below it, with "page2" before
 * "page10". It names what else a folder has on standard error. */
weft_status cli_ocr_add_input(cli_ocr_inputs *inputs, const char *path);

/* Whether a path ends with an extension, such as ".pdf", in any letter case. */
bool cli_has_extension(const char *path, const char *extension);

#endif
