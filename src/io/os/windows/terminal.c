/* A console obeys escape sequences only in a mode, which is turned off while the command runs. */
#include "io/os/terminal.h"

#include <io.h>
#include <stdio.h>
#include <stdlib.h>

#include "wide.h"

enum {
    CONTROL_Z = 0x1a /* at the start of a line, it ends the input */
};

static struct {
    HANDLE console;
    DWORD mode;
    UINT code_page;
} before;

static HANDLE handle_of(wf_standard_stream stream) {
    return (HANDLE)_get_osfhandle((int)stream);
}

bool wf_is_terminal(wf_standard_stream stream) {
    return GetConsoleMode(handle_of(stream), &(DWORD){0});
}

static void restore(void) {
    fflush(NULL);
    SetConsoleMode(before.console, before.mode);
    SetConsoleOutputCP(before.code_page);
}

static BOOL WINAPI restore_on_event(DWORD event) {
    (void)event;
    restore();
    return FALSE;
}

void wf_terminal_guard(void) {
    before.console =
        handle_of(wf_is_terminal(WF_STANDARD_OUTPUT) ? WF_STANDARD_OUTPUT : WF_STANDARD_ERROR);
    if (!GetConsoleMode(before.console, &before.mode))
        return;
    before.code_page = GetConsoleOutputCP();
    atexit(restore);
    SetConsoleCtrlHandler(restore_on_event, TRUE);
    SetConsoleMode(before.console, ENABLE_PROCESSED_OUTPUT | ENABLE_WRAP_AT_EOL_OUTPUT);
    SetConsoleOutputCP(CP_UTF8);
}

int wf_terminal_columns(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(WF_STANDARD_ERROR), &screen) ? screen.dwSize.X : 0;
}

void wf_terminal_erase_line(void) {
    HANDLE console = handle_of(WF_STANDARD_ERROR);
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(console, &screen))
        return;
    const COORD start = {0, screen.dwCursorPosition.Y};
    FillConsoleOutputCharacterW(console, L' ', (DWORD)screen.dwSize.X, start, &(DWORD){0});
    SetConsoleCursorPosition(console, start);
}

/* A console gives what is typed beyond its code page only as UTF-16. */
static void read_typed(wf_text *line) {
    wf_arena arena = {0};
    WF_LIST(wchar_t) typed = {0};
    wchar_t unit = 0;
    DWORD count;
    while (unit != L'\n' && ReadConsoleW(handle_of(WF_STANDARD_INPUT), &unit, 1, &count, NULL) &&
           count > 0)
        (void)WF_PUSH(&arena, &typed, unit);
    const char *text = WF_PUSH(&arena, &typed, L'\0') ? wf_narrow(&arena, typed.items) : NULL;
    if (text && text[0] != CONTROL_Z)
        wf_text_printf(line, "%s", text);
    line->failed |= arena.failed;
    wf_arena_free(&arena);
}

static void read_piped(wf_text *line) {
    for (int byte = 0; byte != '\n' && (byte = getchar()) != EOF;)
        wf_text_append(line, &(char){(char)byte}, 1);
}

bool wf_read_line(wf_text *line) {
    line->length = 0;
    if (wf_is_terminal(WF_STANDARD_INPUT))
        read_typed(line);
    else
        read_piped(line);
    return line->length > 0 && !line->failed;
}
