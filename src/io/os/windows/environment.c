#include "io/os/environment.h"

#include <string.h>

#include "wide.h"

/* libcurl asks Windows itself. A folder \etc could be any user's. */
const char *const wf_certificate_files[] = {NULL};

/* Each value that has been given out is kept, once, for as long as the process. */
static const char *keep(const char *value) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static wf_arena arena;
    static wf_names values;
    AcquireSRWLockExclusive(&lock);
    int i = 0;
    while (i < values.count && strcmp(values.items[i], value) != 0)
        i++;
    if (i == values.count)
        (void)WF_PUSH(&arena, &values, wf_format(&arena, "%s", value));
    const char *kept = i < values.count && values.items[i][0] ? values.items[i] : NULL;
    ReleaseSRWLockExclusive(&lock);
    return kept;
}

const char *wf_environment(const char *name) {
    wf_arena arena = {0};
    const wchar_t *wide_name = wf_widen(&arena, name);
    const DWORD count = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = count > 0 ? WF_NEW(&arena, wchar_t, count) : NULL;
    const char *value =
        wide && GetEnvironmentVariableW(wide_name, wide, count) ? wf_narrow(&arena, wide) : NULL;
    value = value ? keep(value) : NULL;
    wf_arena_free(&arena);
    return value;
}

const char *wf_home_folder(void) {
    return wf_environment("USERPROFILE");
}
