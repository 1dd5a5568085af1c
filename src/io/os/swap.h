/* Replacing several entries of a folder together, so that it never holds old ones beside new ones.
 *
 * The new entries are written in the hidden folder .weft-new. Then the old ones move to .weft-old,
 * .weft-new is renamed .weft-ready, and its entries move into place. That one rename decides: what
 * a crash leaves before it is undone by the next swap in the folder, and what it leaves after it is
 * finished. Until then wf_swap_find shows readers the one whole set. */
#ifndef WF_IO_OS_SWAP_H
#define WF_IO_OS_SWAP_H

#include "io/os/lock.h"
#include "io/os/path.h"

typedef struct wf_swap {
    wf_arena arena;
    const char *folder;
    const char *staging; /* where the caller writes the new entries */
    const char *old, *ready;
    wf_names dropped;
    wf_lock lock;
} wf_swap;

/* Starts a zeroed swap, and creates the folder if it is missing. Call wf_swap_end whatever comes.
 */
weft_status wf_swap_begin(wf_swap *swap, const char *folder);

/* Names an old entry that is to go although no new one has its name. */
weft_status wf_swap_drop(wf_swap *swap, const char *name);

/* A new folder replaces the entries that it has, and leaves the old folder's others. */
weft_status wf_swap_commit(wf_swap *swap);

/* Removes what was written and not committed. It leaves the last error's message as it is. */
void wf_swap_end(wf_swap *swap);

/* Finishes or undoes the swap that a crash left in a folder, if there is one. */
weft_status wf_swap_recover(const char *folder);

/* The path of a folder's entry, which is elsewhere during a swap or after a crash in one. */
const char *wf_swap_find(wf_arena *arena, const char *folder, const char *name);

#endif
