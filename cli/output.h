/* The one way in which a command writes a file. No output replaces a file that the command reads,
 * by any path or link, and what was there stays until the new file is whole. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "io/os/file.h"

/* From this call on, each file that the command or the library reads counts as an input. */
void cli_inputs_watch(void);
void cli_inputs_forget(void);

/* Counts a file as an input before it is read. */
weft_status cli_input(const char *path);

/* Fails if the path leads to an input, or to the output that is being written. Call it before the
 * library stores to a path, and to refuse a call before long work. */
weft_status cli_output_check(const char *path);

/* The rule for a file that the user names: it also fails if that exists, but for --overwrite. */
weft_status cli_output_claim(const char *path, bool overwrite);

/* Checks the path, and replaces the file in one step. */
weft_status cli_output(const char *path, wf_producer produce, void *user);
weft_status cli_output_text(const char *path, const char *text);

#endif
