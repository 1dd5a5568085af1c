#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "faults/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "faults/blocks.h"

enum {
    MOST_FRAMES = 24,
    OWN_FRAMES = 2, /* the harness's, at the top of a stack */
    MOST_ALLOCATIONS = 1 << 21,
    MOST_REPORTS = 20,
    NEVER = -1
};

typedef struct stack {
    void *frames[MOST_FRAMES];
    int depth;
} stack;

typedef struct site {
    uint64_t stack_hash;
    int allocation;
} site;

/* The run in progress. */
static struct {
    bool running, surveying, struck;
    int pauses, allocations, victim;
    uint64_t result;
    stack fault, crash;
} now;

static site sites[MOST_ALLOCATIONS];
static bool spared[MOST_ALLOCATIONS];
static sigjmp_buf after_crash;
static bool has_own_faults;

static bool is_victim(void) {
    if (!now.running || now.pauses > 0)
        return false;
    const int number = now.allocations++;
    if (now.surveying && number < MOST_ALLOCATIONS) {
        void *frames[MOST_FRAMES];
        const size_t size = (size_t)backtrace(frames, MOST_FRAMES) * sizeof *frames;
        sites[number] = (site){wf_hash(WF_HASH_START, frames, size), number};
    }
    if (number != now.victim)
        return false;
    now.fault.depth = backtrace(now.fault.frames, MOST_FRAMES);
    now.struck = true;
    return true;
}

bool allocation_must_fail(void) {
    return !has_own_faults && is_victim();
}

bool fault_is_due(void) {
    return has_own_faults && is_victim();
}

void note_result(const void *bytes, size_t size) {
    now.result = wf_hash(now.result, bytes, size);
}

bool fault_has_struck(void) {
    return now.struck;
}

void pause_faults(void) {
    now.pauses++;
}

void resume_faults(void) {
    now.pauses--;
}

/* As a command that names the lines. */
static void print_stack(const stack *trace) {
    Dl_info program, found;
    dladdr(&now, &program);
    print_message("    addr2line -fips -e %s", program_invocation_name);
    for (int i = OWN_FRAMES; i < trace->depth; i++)
        if (dladdr(trace->frames[i], &found) && found.dli_fbase == program.dli_fbase)
            print_message(" %tx", (char *)trace->frames[i] - 1 - (char *)program.dli_fbase);
    print_message("\n");
}

static void on_crash(int signal_number) {
    now.crash.depth = backtrace(now.crash.frames, MOST_FRAMES);
    siglongjmp(after_crash, signal_number);
}

static weft_status run_once(scenario *run, void *user, int victim, bool surveying) {
    memset(&now, 0, sizeof now);
    now.victim = victim;
    now.surveying = surveying;
    now.result = WF_HASH_START;
    weft_set_last_error("");
    now.running = true;
    const weft_status status = run(user);
    now.running = false;
    return status;
}

/* What is wrong with the run in which `victim` fails, or NULL. */
static const char *try_fault(scenario *run, void *user, int victim, uint64_t clean_result,
                             weft_status expected) {
    if (sigsetjmp(after_crash, true)) {
        now.running = false;
        return "a crash";
    }
    size_t live = live_blocks();
    weft_status status = run_once(run, user, victim, false);
    if (live_blocks() > live) { /* A backend's pools grow once, and a leak comes again. */
        live = live_blocks();
        status = run_once(run, user, victim, false);
    }
    if (!now.struck)
        return "the scenario did not get that far this time";
    if (live_blocks() > live)
        return "a leak";
    if (status == WEFT_OK)
        return now.result == clean_result ? NULL : "success, with a wrong result";
    if (status != expected)
        return weft_status_text(status);
    return *weft_last_error() ? NULL : "no message";
}

static int compare_sites(const void *left, const void *right) {
    const site *a = left, *b = right;
    if (a->stack_hash != b->stack_hash)
        return a->stack_hash < b->stack_hash ? -1 : 1;
    return a->allocation - b->allocation;
}

/* Spares all but the first and the last allocation of each stack. */
static void spare_repeats(int count) {
    qsort(sites, (size_t)count, sizeof *sites, compare_sites);
    for (int i = 1; i + 1 < count; i++)
        spared[sites[i].allocation] = sites[i - 1].stack_hash == sites[i + 1].stack_hash;
}

static void report(const char *name, int victim, const char *problem) {
    print_message("%s, allocation %d: %s (\"%s\")\n", name, victim, problem, weft_last_error());
    print_stack(&now.fault);
    if (now.crash.depth > 0)
        print_stack(&now.crash);
}

sweep_counts sweep_quietly(const char *name, scenario *run, void *user, sweep_options options) {
    const char *wish = getenv("WEFT_FAULTS");
    const bool all = wish && strcmp(wish, "all") == 0;
    const int only = wish && !all ? atoi(wish) : NEVER;
    const bool by_stack = options.by_stack && !wish;
    has_own_faults = options.own_faults != WEFT_OK;
    const weft_status expected = has_own_faults ? options.own_faults : WEFT_ERROR_MEMORY;

    assert_ok(run_once(run, user, NEVER, false));
    const size_t live = live_blocks();
    assert_ok(run_once(run, user, NEVER, by_stack));
    if (live_blocks() > live)
        fail_with("%s leaks %zu blocks with no fault", name, live_blocks() - live);
    const int count = now.allocations;
    const uint64_t clean_result = now.result;
    assert_int_in_range(count, 1, MOST_ALLOCATIONS);
    memset(spared, 0, (size_t)count * sizeof *spared);
    if (by_stack)
        spare_repeats(count);

    const struct sigaction handler = {.sa_handler = only == NEVER ? on_crash : SIG_DFL};
    struct sigaction before[2];
    sigaction(SIGSEGV, &handler, &before[0]);
    sigaction(SIGFPE, &handler, &before[1]);
    int failed = 0, bad = 0;
    for (int victim = 0; victim < count && bad < MOST_REPORTS; victim++) {
        if (spared[victim] || (only != NEVER && victim != only))
            continue;
        failed++;
        const char *problem = try_fault(run, user, victim, clean_result, expected);
        if (problem) {
            report(name, victim, problem);
            bad++;
        }
    }
    sigaction(SIGSEGV, &before[0], NULL);
    sigaction(SIGFPE, &before[1], NULL);
    if (bad > 0)
        fail_with("%s: %d runs went wrong", name, bad);
    return (sweep_counts){failed, count};
}

void sweep_allocations(const char *name, scenario *run, void *user, sweep_options options) {
    const sweep_counts counts = sweep_quietly(name, run, user, options);
    print_message("%s: failed %d of %d %s in turn\n", name, counts.failed, counts.all,
                  options.own_faults ? "calls" : "allocations");
}
