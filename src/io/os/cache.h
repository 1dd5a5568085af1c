/* Where Weft keeps what it can get again, and how the tokens there are kept from growing for ever.
 */
#ifndef WF_IO_OS_CACHE_H
#define WF_IO_OS_CACHE_H

#include "base/arena.h"
#include "io/os/environment.h"

/* The user's folder of caches, and Weft's own; NULL if no variable says. */
const char *wf_user_cache_folder(wf_arena *arena);
const char *wf_cache_folder(wf_arena *arena);

/* A file's time of change is that of its last use. Both functions pass over what they cannot do,
 * since the cache may be another user's. A process that has a removed file mapped keeps its tokens.
 */
void wf_cache_touch(const char *path);
void wf_cache_prune(const char *folder);

#endif
