#include "io/os/library.h"

#include <string.h>

#include "wide.h"

enum {
    LONGEST_PATH = 32768
};

/* Here the runtime lies beside Weft's own binaries. */
const char *wf_runtime_folder(wf_arena *arena) {
    static const char anchor;
    const DWORD how =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE self;
    wchar_t *wide = WF_NEW(arena, wchar_t, LONGEST_PATH);
    if (!wide || !GetModuleHandleExA(how, &anchor, &self) ||
        !GetModuleFileNameW(self, wide, LONGEST_PATH))
        return NULL;
    const char *path = wf_narrow_path(arena, wide);
    return path ? wf_path_folder(arena, path) : NULL;
}

/* It never looks in the working folder, which may be someone else's download. */
static HMODULE load(const char *file) {
    wf_arena arena = {0};
    const char *runtime = wf_runtime_folder(&arena);
    const char *own = runtime ? wf_path_join(&arena, runtime, file) : "";
    const wchar_t *wide = wf_path_exists(own) ? wf_wide_path(&arena, own) : NULL;
    const DWORD where = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    HMODULE loaded = wide ? LoadLibraryExW(wide, NULL, where | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
                          : LoadLibraryExA(file, NULL, where);
    const DWORD reason = GetLastError();
    wf_arena_free(&arena);
    SetLastError(reason);
    return loaded;
}

weft_status wf_library_load(const wf_library *library, const char *const *names, void *table,
                            const char *purpose) {
    HMODULE loaded = load(library->dll);
    if (!loaded)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s needs %s: %s", purpose, library->dll,
                       wf_windows_error(GetLastError()));
    for (size_t i = 0; names[i]; i++) {
        const FARPROC function = GetProcAddress(loaded, names[i]);
        if (!function)
            return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s needs %s: it lacks %s", purpose,
                           library->dll, names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return WEFT_OK;
}
