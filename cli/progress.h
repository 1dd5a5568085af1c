/* Progress on standard error: a bar with rate and time left on a terminal, plain lines otherwise.
 */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cli_progress {
    const char *unit; /* such as "step" */
    int64_t first, total;
    double started, shown; /* clock readings */
    bool timing;           /* `first` and `started` are set */
    bool terminal;
    bool bar_drawn;
} cli_progress;

/* The rate counts from the first showing on, since what comes before it is slowed by compiling. */
cli_progress cli_progress_start(const char *unit, int64_t total);

/* Shows the state if it is time to. A `lasting` one is always shown, and stays on the screen. */
void cli_progress_show(cli_progress *progress, int64_t done, const char *detail, bool lasting);

/* An `on_download` callback. `user` is a cli_progress, zeroed at first. */
void cli_progress_download(const char *file, int64_t done, int64_t total, void *user);

/* Takes the bar away, before anything else is printed. */
void cli_progress_clear(cli_progress *progress);

#endif
