/* The terminal, for the command. */
#ifndef WF_IO_OS_TERMINAL_H
#define WF_IO_OS_TERMINAL_H

#include "base/text.h"

typedef enum wf_standard_stream {
    WF_STANDARD_INPUT,
    WF_STANDARD_OUTPUT,
    WF_STANDARD_ERROR
} wf_standard_stream;

bool wf_is_terminal(wf_standard_stream stream);

/* File names, data and a model's text come from others, and a terminal obeys the control codes in
 * them. After this, one on standard output or standard error shows those codes. */
void wf_terminal_guard(void);

/* The width of standard error's terminal; 0 if it is not known. */
int wf_terminal_columns(void);

/* Erases the line that standard error's cursor is on. */
void wf_terminal_erase_line(void);

/* Puts the next line of standard input, with its end, in place of `line`; false if there is none,
 * or no memory for it. */
bool wf_read_line(wf_text *line);

#endif
