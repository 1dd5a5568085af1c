/* The tiles that were found fastest on a device. */
#ifndef WF_DEVICE_TILE_CHOICES_H
#define WF_DEVICE_TILE_CHOICES_H

#include "base/arena.h"
#include "weft/tune.h"

typedef struct wf_tuning {
    uint64_t key; /* of the kernel with its usual tile: a hash of its source and its sizes */
    const char *kernel, *tile; /* their names */
    bool is_fresh;             /* it was timed on this device, and not read */
} wf_tuning;

typedef struct wf_tunings {
    wf_arena arena;
    WF_LIST(wf_tuning) known;
    bool is_tuning;
    void (*visit)(const weft_tuning *tuning, void *user);
    void *user;
} wf_tunings;

/* NULL if there is none, or if `tunings` is NULL. */
wf_tuning *wf_find_tuning(const wf_tunings *tunings, uint64_t key);

/* Copies the names. It replaces a tuning with the same key. */
weft_status wf_keep_tuning(wf_tunings *tunings, wf_tuning tuning);

#endif
