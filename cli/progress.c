#include "progress.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/size.h"
#include "base/text.h"
#include "io/os/clock.h"
#include "io/os/terminal.h"

#define SECONDS_BETWEEN_BARS 0.1
#define SECONDS_BETWEEN_LINES 10.0

enum {
    BAR_WIDTH = 16,
    USUAL_COLUMNS = 80,
    SECONDS_PER_MINUTE = 60
};

cli_progress cli_progress_start(const char *unit, int64_t total) {
    return (cli_progress){
        .unit = unit, .total = total, .terminal = wf_is_terminal(WF_STANDARD_ERROR)};
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->bar_drawn)
        wf_terminal_erase_line();
    progress->bar_drawn = false;
}

/* The line is cut to the terminal, because one that wraps cannot be erased. */
static void draw_bar(cli_progress *progress, int64_t done, const char *text) {
    char bar[BAR_WIDTH + 1] = "";
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < done * BAR_WIDTH / progress->total ? '#' : '.';
    const int columns = wf_terminal_columns();
    int room = (columns > 0 ? columns : USUAL_COLUMNS) - (int)sizeof "[] " - BAR_WIDTH;
    wf_terminal_erase_line();
    fprintf(stderr, "[%s] %.*s", bar, room > 0 ? room : 0, text);
    progress->bar_drawn = true;
}

static void write_pace(const cli_progress *progress, int64_t done, double now, wf_text *text) {
    double rate = (double)(done - progress->first) / (now - progress->started);
    int64_t left = (int64_t)((double)(progress->total - done) / rate);
    wf_text_printf(text, "  %.*f %ss/s  %" PRId64 ":%02" PRId64 " left", rate < 1 ? 2 : 1, rate,
                   progress->unit, left / SECONDS_PER_MINUTE, left % SECONDS_PER_MINUTE);
}

void cli_progress_show(cli_progress *progress, int64_t done, const char *detail, bool lasting) {
    double now = wf_clock_seconds();
    double pause = progress->terminal ? SECONDS_BETWEEN_BARS : SECONDS_BETWEEN_LINES;
    if (!progress->timing) {
        progress->timing = true;
        progress->first = done;
        progress->started = now;
    } else if (!lasting && now - progress->shown < pause) {
        return;
    }
    progress->shown = now;
    wf_text text = {0};
    wf_text_printf(&text, "%s %" PRId64 "/%" PRId64 "  %s", progress->unit, done, progress->total,
                   detail);
    if (done > progress->first)
        write_pace(progress, done, now, &text);
    if (progress->terminal && !lasting) {
        draw_bar(progress, done, wf_text_string(&text));
    } else {
        cli_progress_clear(progress);
        fprintf(stderr, "%s\n", wf_text_string(&text));
    }
    wf_text_free(&text);
}

void cli_progress_download(const char *file, int64_t done, int64_t total, void *user) {
    cli_progress *bar = user;
    if (total < WF_MIB)
        return;
    if (bar->total != total / WF_MIB)
        *bar = cli_progress_start("MiB", total / WF_MIB);
    cli_progress_show(bar, done / WF_MIB, file, false);
}
