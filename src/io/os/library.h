/* Shared libraries that are loaded when they are first needed, so that nothing else pays for them.
 *
 *     #define FUNCTIONS(X) X(ZSTD_createDStream) X(ZSTD_decompressStream)
 *     struct { FUNCTIONS(WF_FUNCTION_FIELD) } zstd;
 *     static const char *const names[] = {FUNCTIONS(WF_FUNCTION_NAME) NULL};
 *     static const wf_library library = {"libzstd.so.1", "libzstd.1.dylib", "zstd.dll"};
 *     WF_TRY(wf_library_load(&library, names, &zstd, "reading Zstandard"));
 */
#ifndef WF_IO_OS_LIBRARY_H
#define WF_IO_OS_LIBRARY_H

#include "base/arena.h"

/* The name of its file on Linux, on macOS and on Windows. */
typedef struct wf_library {
    const char *so, *dylib, *dll;
} wf_library;

#define WF_FUNCTION_FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define WF_FUNCTION_NAME(name) #name,

/* Looks in Weft's runtime and then in the system. It fills `table`, a struct of one function
 * pointer for each of `names`, which end with NULL. The library stays loaded, so a second call is
 * quick. A failure is WEFT_ERROR_UNSUPPORTED, with "<purpose> needs <file>: <reason>". */
weft_status wf_library_load(const wf_library *library, const char *const *names, void *table,
                            const char *purpose);

/* The folder of the libraries that came with Weft; NULL if it cannot be told. */
const char *wf_runtime_folder(wf_arena *arena);

#endif
