#include "io/os/swap.h"

#include "base/size.h"
#include "io/os/calls.h"
#include "io/os/file.h"

#define STAGING ".weft-new"
#define OLD ".weft-old"
#define READY ".weft-ready"

typedef struct move {
    const char *from, *to;
} move;

static bool remove_tree(const char *path) {
    return wf_os_remove_tree(path) || errno == ENOENT;
}

static bool is_own_folder(const char *path) {
    wf_path_info info = wf_path_describe(path);
    return info.kind == WF_PATH_FOLDER && !info.is_link;
}

/* Adds the paths of the files under `root`, relative to it. `prefix` is "" or ends with '/'. */
static weft_status list_files(wf_arena *arena, const char *root, const char *prefix,
                              wf_names *files) {
    const char *folder = wf_path_join(arena, root, prefix);
    wf_names names;
    WF_TRY(arena->failed ? wf_fail_memory() : wf_folder_list(arena, folder, &names));
    for (int i = 0; i < names.count; i++) {
        const char *name = wf_format(arena, "%s%s", prefix, names.items[i]);
        if (is_own_folder(wf_path_join(arena, root, name)))
            WF_TRY(list_files(arena, root, wf_format(arena, "%s/", name), files));
        else
            (void)WF_PUSH(arena, files, name);
    }
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status prepare_move(wf_arena *arena, const char *from, const char *to, const char *name,
                                move *next) {
    *next = (move){wf_path_join(arena, from, name), wf_path_join(arena, to, name)};
    const char *folder = wf_path_folder(arena, next->to);
    return arena->failed ? wf_fail_memory() : wf_folder_create(folder);
}

static weft_status move_in(wf_swap *swap, const char *from) {
    wf_names files = {0};
    if (wf_path_exists(from))
        WF_TRY(list_files(&swap->arena, from, "", &files));
    for (int i = 0; i < files.count; i++) {
        move next;
        WF_TRY(prepare_move(&swap->arena, from, swap->folder, files.items[i], &next));
        WF_TRY(wf_file_rename(next.from, next.to));
    }
    return WEFT_OK;
}

/* The old files go first, since they would be put back if they were found alone. */
static weft_status settle(wf_swap *swap) {
    WF_TRY(move_in(swap, wf_path_exists(swap->ready) ? swap->ready : swap->old));
    if (!remove_tree(swap->old))
        return wf_fail_errno("remove", swap->old);
    return remove_tree(swap->ready) ? WEFT_OK : wf_fail_errno("remove", swap->ready);
}

static weft_status empty_staging(wf_swap *swap) {
    wf_names names;
    WF_TRY(wf_folder_list(&swap->arena, swap->staging, &names));
    for (int i = 0; i < names.count; i++) {
        const char *path = wf_path_join(&swap->arena, swap->staging, names.items[i]);
        if (!remove_tree(path))
            return wf_fail_errno("remove", path);
    }
    return swap->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_swap_begin(wf_swap *swap, const char *folder) {
    wf_arena *arena = &swap->arena;
    swap->folder = wf_format(arena, "%s", folder);
    swap->staging = wf_path_join(arena, folder, STAGING);
    swap->old = wf_path_join(arena, folder, OLD);
    swap->ready = wf_path_join(arena, folder, READY);
    const char *activity = wf_format(arena, "writing in %s", folder);
    if (arena->failed)
        return wf_fail_memory();
    /* A folder from someone else could have links of these names, which lead to other files. */
    const char *const hidden[] = {swap->staging, swap->old, swap->ready};
    for (size_t i = 0; i < WF_COUNT(hidden); i++)
        if (wf_path_describe(hidden[i]).is_link)
            return wf_fail(WEFT_ERROR_IO, "cannot write in %s: %s is a link", folder, hidden[i]);
    WF_TRY(wf_folder_create(folder));
    WF_TRY(wf_folder_create(swap->staging));
    WF_TRY(wf_lock_try(&swap->lock, swap->staging, activity));
    WF_TRY(settle(swap));
    return empty_staging(swap);
}

weft_status wf_swap_drop(wf_swap *swap, const char *name) {
    bool added = WF_PUSH(&swap->arena, &swap->dropped, wf_format(&swap->arena, "%s", name));
    return added && !swap->arena.failed ? WEFT_OK : wf_fail_memory();
}

static bool is_unchanged(const char *old, const char *new) {
    weft_bytes bytes;
    if (wf_path_describe(old).kind != WF_PATH_FILE || wf_file_map(new, &bytes) != WEFT_OK)
        return false;
    bool same = wf_file_holds(old, bytes.data, bytes.size);
    bytes.release(&bytes);
    return same;
}

/* The renames of a swap, worked out first so that making them takes no memory. */
typedef struct plan {
    WF_LIST(move) moves;
    wf_names arriving, leaving;
    wf_swap *swap;
    weft_status outcome;
} plan;

/* A file that stays the same is not touched. */
static weft_status list_changes(wf_swap *swap, plan *steps) {
    wf_arena *arena = &swap->arena;
    wf_names staged = {0};
    for (int i = 0; i < swap->dropped.count; i++) {
        const char *name = swap->dropped.items[i];
        if (!wf_path_exists(wf_path_join(arena, swap->staging, name)) &&
            wf_path_describe(wf_path_join(arena, swap->folder, name)).kind == WF_PATH_FILE)
            (void)WF_PUSH(arena, &steps->leaving, name);
    }
    int dropped = steps->leaving.count;
    WF_TRY(list_files(arena, swap->staging, "", &staged));
    for (int i = 0; i < staged.count && !arena->failed; i++) {
        const char *old = wf_path_join(arena, swap->folder, staged.items[i]);
        const char *new = wf_path_join(arena, swap->staging, staged.items[i]);
        if (wf_path_is_folder(old))
            return wf_fail(WEFT_ERROR_IO, "cannot write %s: it is a folder", old);
        if (is_unchanged(old, new))
            continue;
        wf_file_copy_permissions(old, new);
        (void)WF_PUSH(arena, &steps->arriving, staged.items[i]);
        if (wf_path_exists(old))
            (void)WF_PUSH(arena, &steps->leaving, staged.items[i]);
    }
    if (dropped == 0 &&
        steps->arriving.count == 1) /* one rename does it, and readers miss nothing */
        steps->leaving.count = 0;
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status plan_moves(wf_swap *swap, const wf_names *names, const char *from,
                              const char *to, plan *steps) {
    for (int i = 0; i < names->count; i++) {
        move next;
        WF_TRY(prepare_move(&swap->arena, from, to, names->items[i], &next));
        if (!WF_PUSH(&swap->arena, &steps->moves, next))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* After a failure it goes back as far as it can; the next swap does the rest. */
static void carry_out(void *user) {
    plan *steps = user;
    wf_swap *swap = steps->swap;
    const move *moves = steps->moves.items;
    int done = 0;
    while (done < steps->moves.count && wf_os_rename(moves[done].from, moves[done].to))
        done++;
    weft_status status =
        done < steps->moves.count ? wf_fail_errno("write in", swap->folder) : WEFT_OK;
    while (status != WEFT_OK && done > 0 && wf_os_rename(moves[done - 1].to, moves[done - 1].from))
        done--;
    if (status == WEFT_OK || done > steps->leaving.count)
        swap->staging = NULL; /* the name is free for another process */
    if ((status == WEFT_OK || done == 0) && remove_tree(swap->old))
        remove_tree(swap->ready);
    steps->outcome = status;
}

/* Signals wait, so that only a crash can leave the folder for the next swap to mend. */
weft_status wf_swap_commit(wf_swap *swap) {
    plan steps = {.swap = swap};
    WF_TRY(list_changes(swap, &steps));
    WF_TRY(plan_moves(swap, &steps.leaving, swap->folder, swap->old, &steps));
    if (!WF_PUSH(&swap->arena, &steps.moves, (move){swap->staging, swap->ready}))
        return wf_fail_memory();
    WF_TRY(plan_moves(swap, &steps.arriving, swap->ready, swap->folder, &steps));
    wf_os_uninterrupted(carry_out, &steps);
    return steps.outcome;
}

void wf_swap_end(wf_swap *swap) {
    if (swap->staging && wf_lock_is_held(&swap->lock))
        remove_tree(swap->staging);
    if (wf_lock_is_held(&swap->lock))
        wf_folder_remove_if_empty(swap->old);
    wf_lock_release(&swap->lock);
    wf_arena_free(&swap->arena);
    *swap = (wf_swap){0};
}

weft_status wf_swap_recover(const char *folder) {
    if (!wf_path_is_folder(folder))
        return WEFT_OK;
    wf_swap swap = {0};
    bool left = wf_path_exists(wf_path_join(&swap.arena, folder, STAGING)) ||
                wf_path_exists(wf_path_join(&swap.arena, folder, OLD)) ||
                wf_path_exists(wf_path_join(&swap.arena, folder, READY));
    weft_status status = left || swap.arena.failed ? wf_swap_begin(&swap, folder) : WEFT_OK;
    wf_swap_end(&swap);
    return status;
}

const char *wf_swap_find(wf_arena *arena, const char *folder, const char *name) {
    const char *ready = wf_path_join(arena, folder, READY);
    const char *hidden = wf_path_exists(ready) ? ready : wf_path_join(arena, folder, OLD);
    const char *moved = wf_path_join(arena, hidden, name);
    return wf_path_exists(moved) ? moved : wf_path_join(arena, folder, name);
}

static weft_status produce_in(wf_swap *swap, const wf_new_file *files, size_t count) {
    const char *folder = wf_path_folder(&swap->arena, files[0].path);
    WF_TRY(wf_swap_begin(swap, folder));
    for (size_t i = 0; i < count; i++) {
        const char *path = wf_path_join(&swap->arena, swap->staging, wf_path_name(files[i].path));
        WF_TRY(swap->arena.failed ? wf_fail_memory()
                                  : wf_file_produce(path, files[i].produce, files[i].user));
    }
    return wf_swap_commit(swap);
}

weft_status wf_files_produce(const wf_new_file *files, size_t count) {
    wf_swap swap = {0};
    weft_status status = count > 0 ? produce_in(&swap, files, count) : WEFT_OK;
    wf_swap_end(&swap);
    return status;
}
