/* Files of the Hugging Face hub, kept in a cache on the disk. docs/models.md lists the settings. */
#ifndef WF_IO_HUB_DOWNLOAD_H
#define WF_IO_HUB_DOWNLOAD_H

#include <stdint.h>

#include "base/arena.h"

typedef struct wf_hub_file {
    const char *repository; /* "owner/name" */
    const char *name;       /* its path there */
    const char *sha256;     /* in hexadecimal, for a server that announces none; optional */
    bool optional;          /* if it is not to be had, its path is NULL */
    bool cache_only;        /* never download it */
    /* Optional. `total` is 0 while it is unknown. */
    void (*on_progress)(const char *name, int64_t done, int64_t total, void *user);
    void *user;
    size_t most_bytes; /* the default is 256 GiB */
} wf_hub_file;

/* Whether a text has the form "owner/name". */
bool wf_is_hub_name(const char *text);

/* Gives the file's path in the cache, and downloads it first if it is not there. A file appears in
 * the cache only when it is whole and matches its checksum. */
weft_status wf_hub_fetch(const wf_hub_file *file, wf_arena *arena, const char **path);

#endif
