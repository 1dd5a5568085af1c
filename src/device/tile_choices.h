/* The tiles that were found fastest on a device. */
#ifndef WF_DEVICE_TILE_CHOICES_H
#define WF_DEVICE_TILE_CHOICES_H

#include "base/arena.h"
#include "weft/tune.h"

typedef struct wf_tile_choice {
    uint64_t key; /* of the kernel with its usual tile: a hash of its source and its sizes */
    const char *kernel, *tile; /* their names */
    bool is_fresh;             /* it was timed on this device, and not read */
} wf_tile_choice;

typedef struct wf_tile_choices {
    wf_arena arena;
    WF_LIST(wf_tile_choice) known;
    bool is_tuning;
    void (*visit)(const weft_tuning *tuning, void *user);
    void *user;
} wf_tile_choices;

/* NULL if there is none, or if `tile_choices` is NULL. */
wf_tile_choice *wf_find_tile_choice(const wf_tile_choices *tile_choices, uint64_t key);

/* Copies the names. It replaces a tuning with the same key. */
weft_status wf_keep_tile_choice(wf_tile_choices *tile_choices, wf_tile_choice tuning);

#endif
