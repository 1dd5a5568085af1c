/* Running Poppler's programs and qpdf, and reading what they print.
 *
 * Poppler is under the GPL, so it is run and not linked. That also keeps a file that makes it crash
 * or hang from harming the caller, and lets several pages be decoded at once. */
#ifndef WF_IO_PDF_PROGRAMS_H
#define WF_IO_PDF_PROGRAMS_H

#include "base/arena.h"
#include "base/text.h"
#include "io/os/process.h"

/* As wf_process_run, but says how to get a program that is missing. */
weft_status wf_pdf_run(const char *const *arguments, wf_process_limits most, weft_writer output,
                       wf_process_end *end);

/* The last line of a program's standard error, fit to be shown; NULL if it printed none. */
const char *wf_pdf_complaint(wf_process_end *end);

/* One of Poppler's programs at work on some pages, which count from 1. */
typedef struct wf_poppler_call {
    const char *program;
    const char *path; /* from the root, or else it could be taken for a flag or an address */
    int first, last;
    const char *flags[8]; /* they follow the path, and end with NULL */
    double pixels;        /* that it is to decode and draw, for which it gets more memory */
    wf_process_end end;
} wf_poppler_call;

/* Fails unless the program succeeds, within limits that bound what the file's streams unpack to. */
weft_status wf_poppler_run(wf_poppler_call *call, weft_writer output);

/* The same, with the output as a text that the caller frees. */
weft_status wf_poppler_print(wf_poppler_call *call, wf_text *output);

/* Ends the first line of `rest` with a NUL, and moves past it. NULL when none is left. */
char *wf_scan_line(char **rest);

/* Moves past blanks and a decimal number, in any locale. NaN if there is none. */
double wf_scan_number(char **rest);

/* Moves past blanks and a word, if that is next. */
bool wf_scan_word(char **rest, const char *word);

#endif
