#include "io/os/child.h"

#include "base/size.h"
#include "base/text.h"

#include "io/os/environment.h"
#include "io/os/error.h"
#include "io/os/library.h"
#include "wide.h"

#include <psapi.h> /* after windows.h */

enum {
    PIPE_BYTES = 1 << 20,
    PAUSE_MILLISECONDS = 1
};

/* Only the folders that are named from their root, so never the working folder. */
static const wchar_t *find_program(wf_arena *arena, const char *name) {
    const char *runtime = wf_runtime_folder(arena), *others = wf_environment("PATH");
    const char *list = wf_format(arena, "%s;%s", runtime ? runtime : "", others ? others : "");
    for (size_t length; *(list += strspn(list, ";\"")); list += length) {
        length = strcspn(list, ";\"");
        const char *path = wf_format(arena, "%.*s\\%s.exe", (int)length, list, name);
        if (wf_path_is_absolute(path) && wf_path_describe(path).kind == WF_PATH_FILE)
            return wf_wide_path(arena, path);
    }
    return NULL;
}

/* As the C runtime splits it: backslashes are doubled only where a quote follows them. */
static wchar_t *command_line(wf_arena *arena, const char *const *arguments) {
    wf_text line = {0};
    for (; *arguments; arguments++) {
        wf_text_printf(&line, "%s\"", line.length > 0 ? " " : "");
        for (const char *at = *arguments; *at; at++) {
            const char next = at[strspn(at, "\\")];
            wf_text_printf(&line, "%s%c", next == '"' || next == '\0' ? "\\" : "", *at);
        }
        wf_text_printf(&line, "\"");
    }
    errno = ENOMEM;
    wchar_t *wide = line.failed ? NULL : wf_widen(arena, line.data);
    wf_text_free(&line);
    return wide;
}

/* The child gets these three handles, and none that another thread has just made for its own. */
static bool spawn(wf_arena *arena, const wchar_t *path, wchar_t *line, HANDLE streams[3],
                  wf_child *child) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {{sizeof startup, .dwFlags = STARTF_USESTDHANDLES,
                               .hStdInput = streams[0], streams[1], streams[2]},
                              wf_arena_alloc(arena, size, 1)};
    errno = ENOMEM;
    if (!startup.lpAttributeList ||
        !InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size))
        return false;
    for (int i = 0; i < 3; i++)
        SetHandleInformation(streams[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    PROCESS_INFORMATION made = {0};
    const bool started = wf_note_failure(
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  streams, 3 * sizeof *streams, NULL, NULL) &&
        CreateProcessW(path, line, NULL, NULL, TRUE, EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                       &startup.StartupInfo, &made));
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    if (started) {
        CloseHandle(made.hThread);
        child->id = (intptr_t)made.hProcess;
    }
    return started;
}

static bool open_pipe(intptr_t *reader, HANDLE *writer) {
    HANDLE end;
    if (!wf_note_failure(CreatePipe(&end, writer, NULL, PIPE_BYTES)))
        return false;
    *reader = (intptr_t)end;
    return true;
}

bool wf_child_start(wf_arena *arena, const char *const *arguments, wf_child *child) {
    const wchar_t *path = find_program(arena, arguments[0]);
    errno = arena->failed ? ENOMEM : ENOENT;
    wchar_t *line = path ? command_line(arena, arguments) : NULL;
    if (!line)
        return false;
    HANDLE streams[] = {wf_open_path("NUL", GENERIC_READ, OPEN_EXISTING, 0), NULL, NULL};
    const bool started = streams[0] && open_pipe(&child->pipes[0], &streams[1]) &&
                         open_pipe(&child->pipes[1], &streams[2]) &&
                         spawn(arena, path, line, streams, child);
    for (size_t i = 0; i < WF_COUNT(streams); i++)
        if (streams[i])
            CloseHandle(streams[i]);
    return started;
}

/* Nothing can wait for either of two such pipes, so it looks at them in turn. */
size_t wf_child_read(wf_child *child, char *block, size_t room, int *pipe) {
    for (*pipe = 0; *pipe < WF_CHILD_PIPES; ++*pipe) {
        if (child->pipes[*pipe] < 0)
            continue;
        HANDLE source = (HANDLE)child->pipes[*pipe];
        DWORD size = 0;
        if (!PeekNamedPipe(source, NULL, 0, NULL, &size, NULL) ||
            (size > 0 && !ReadFile(source, block, (DWORD)room, &size, NULL)))
            wf_child_close_pipe(child, *pipe);
        else if (size > 0)
            return size;
    }
    Sleep(PAUSE_MILLISECONDS);
    return 0;
}

void wf_child_close_pipe(wf_child *child, int pipe) {
    if (child->pipes[pipe] >= 0)
        CloseHandle((HANDLE)child->pipes[pipe]);
    child->pipes[pipe] = -1;
}

uint64_t wf_child_memory(const wf_child *child) {
    PROCESS_MEMORY_COUNTERS counters;
    const bool known = K32GetProcessMemoryInfo((HANDLE)child->id, &counters, sizeof counters);
    return known ? counters.PagefileUsage : 0;
}

bool wf_child_collect(wf_child *child, int *exit_status) {
    HANDLE process = (HANDLE)child->id;
    if (WaitForSingleObject(process, 0) == WAIT_TIMEOUT)
        return true;
    DWORD code = 0;
    const bool known = wf_note_failure(GetExitCodeProcess(process, &code));
    *exit_status = (int)code;
    CloseHandle(process);
    child->id = 0;
    return known;
}

void wf_child_kill(wf_child *child) {
    HANDLE process = (HANDLE)child->id;
    if (TerminateProcess(process, 1))
        WaitForSingleObject(process, INFINITE);
    CloseHandle(process);
}
