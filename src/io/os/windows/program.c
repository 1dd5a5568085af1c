#include "io/os/program.h"

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "wide.h"

/* This needs the types of windows.h. */
#include <shellapi.h>

enum {
    HANG_UP = 1 /* the number of SIGHUP, which the C runtime lacks */
};

static void (*chosen_handler)(int signal);
static bool catches_closings;
static atomic_bool was_interrupted;

void wf_program_begin(int *count, char ***arguments) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    setvbuf(stderr, NULL, _IONBF, 0);

    static wf_arena arena;
    int wide_count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &wide_count);
    char **narrow = wide ? WF_NEW(&arena, char *, wide_count + 1) : NULL;
    for (int i = 0; narrow && i < wide_count; i++)
        narrow[i] = wf_narrow(&arena, wide[i]);
    LocalFree(wide);
    if (narrow && !arena.failed) {
        *count = wide_count;
        *arguments = narrow;
    }
}

static BOOL WINAPI on_event(DWORD event) {
    if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
        if (atomic_exchange(&was_interrupted, true))
            return FALSE;
        chosen_handler(event == CTRL_C_EVENT ? SIGINT : SIGTERM);
        return TRUE;
    }
    if (!catches_closings)
        return FALSE;
    /* The process ends when this returns, or else after the few seconds that Windows allows. */
    chosen_handler(HANG_UP);
    Sleep(INFINITE);
    return TRUE;
}

void wf_catch_interrupts(void (*handler)(int signal), bool closings) {
    chosen_handler = handler;
    catches_closings = closings;
    SetConsoleCtrlHandler(on_event, TRUE);
}

void wf_release_interrupts(void) {
    SetConsoleCtrlHandler(on_event, FALSE);
}
