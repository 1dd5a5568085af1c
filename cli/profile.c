#include "profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/size.h"

#define MILLI 1e3
#define GIGA 1e9
#define PERCENT 100.0

/* All dispatches of one name. */
typedef struct row {
    const char *name;
    int calls;
    double seconds, operations, bytes;
} row;

typedef WF_LIST(row) row_list;

weft_status cli_profile_check(const weft_device *device) {
    const weft_device_info *info = weft_device_describe(device);
    if (!(info->features & WEFT_FEATURE_TIMESTAMPS))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "--profile needs timestamps, and %s runs without",
                       info->name);
    return WEFT_OK;
}

static weft_status add_program(wf_arena *arena, row_list *rows, weft_program *program) {
    const weft_plan *plan = weft_program_plan(program);
    int count = weft_plan_step_count(plan);
    double *seconds = WF_NEW(arena, double, count + 1);
    if (!seconds)
        return wf_fail_memory();
    WF_TRY(weft_program_profile(program, seconds, count));
    for (int i = 0; i < count; i++) {
        const weft_plan_step *step = weft_plan_get_step(plan, i);
        int at = 0;
        while (at < rows->count && strcmp(rows->items[at].name, step->name) != 0)
            at++;
        bool listed = at < rows->count || WF_PUSH(arena, rows, (row){step->name});
        if (!listed)
            return wf_fail_memory();
        rows->items[at].calls++;
        rows->items[at].seconds += seconds[i];
        rows->items[at].operations += step->operations;
        rows->items[at].bytes += step->bytes;
    }
    return WEFT_OK;
}

static int slowest_first(const void *first, const void *second) {
    const row *a = first, *b = second;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void print_row(const row *kernel, double total_seconds) {
    double giga_seconds = kernel->seconds * GIGA;
    fprintf(stderr, "%10.3f %5.1f%% %6d %9.1f %8.1f  %s\n", kernel->seconds * MILLI,
            total_seconds > 0 ? kernel->seconds / total_seconds * PERCENT : 0, kernel->calls,
            giga_seconds > 0 ? kernel->operations / giga_seconds : 0,
            giga_seconds > 0 ? kernel->bytes / giga_seconds : 0, kernel->name);
}

static void print_rows(row_list *rows) {
    qsort(rows->items, (size_t)rows->count, sizeof *rows->items, slowest_first);
    row total = {"all kernels"};
    for (int i = 0; i < rows->count; i++) {
        total.calls += rows->items[i].calls;
        total.seconds += rows->items[i].seconds;
        total.operations += rows->items[i].operations;
        total.bytes += rows->items[i].bytes;
    }
    fprintf(stderr, "%10s %6s %6s %9s %8s  %s\n", "ms", "share", "calls", "GFLOPS", "GB/s",
            "kernel");
    for (int i = 0; i < rows->count; i++)
        print_row(&rows->items[i], total.seconds);
    print_row(&total, total.seconds);
}

weft_status cli_profile(weft_program *const *programs, int count) {
    wf_arena arena = {0};
    row_list rows = {0};
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++)
        status = add_program(&arena, &rows, programs[i]);
    if (status == WEFT_OK && rows.items)
        print_rows(&rows);
    wf_arena_free(&arena);
    return status;
}

weft_status cli_profile_trainer(weft_trainer *trainer) {
    weft_program *phases[] = {weft_trainer_program(trainer), weft_trainer_update_program(trainer)};
    return cli_profile(phases, WF_COUNT(phases));
}
