/* The files of one commit of a repository on the Hugging Face hub, and the caches that hold them.
 * docs/models.md describes both. */
#ifndef WF_IO_HUB_REPOSITORY_H
#define WF_IO_HUB_REPOSITORY_H

#include <jansson.h>

#include "io/hub/request.h"
#include "io/os/path.h"

typedef struct wf_hub_download {
    const char *name;
    const char *path; /* NULL if the hub has said that the repository lacks it */
} wf_hub_download;

/* The caller fills in the first group, and then calls wf_hub_open. */
typedef struct wf_hub_repository {
    wf_arena *arena; /* holds all of it, and the paths that it gives */
    bool cache_only; /* never download */
    /* Optional. `total` is 0 while it is unknown. */
    void (*on_progress)(const char *name, int64_t done, int64_t total, void *user);
    void *user;
    bool is_data_set; /* and not a model */

    const char *name;     /* "owner/name" */
    const char *revision; /* a branch, a tag or a commit */
    /* Empty until the caller, a cache or the hub has named it. All later files are of this commit.
     */
    char commit[WF_COMMIT_DIGITS + 1];
    bool commit_is_new;
    const char *own_cache, *shared_cache; /* its folders there; the second may be NULL */
    /* The folder of files whose commit is unknown: those of a mirror that names none, and those
     * that Weft 0.1 downloaded. `skips_loose` passes over the ones that are there. */
    const char *loose_folder;
    bool skips_loose;
    WF_LIST(wf_hub_download) downloads;
    WF_LIST(const char *) unanswered; /* optional files that the hub could not be asked for */
    bool has_answered;                /* until it has, an optional file is not waited for long */
    const char *trouble;              /* why the hub is asked no more, or NULL */
} wf_hub_repository;

typedef struct wf_hub_file {
    const char *name;   /* its path in the repository */
    const char *sha256; /* in hexadecimal; optional. It overrules the server's. */
    /* Optional. Fails unless the file parses, which a part of it must not. */
    weft_status (*check)(const char *path);
    size_t most_bytes; /* the default is 256 GiB */
    bool optional;
} wf_hub_file;

/* Whether a text has the form "owner/name" or "owner/name@revision". */
bool wf_is_hub_name(const char *text);

weft_status wf_hub_open(wf_hub_repository *self, const char *name);

/* Gives the file's path in a cache, and downloads it first if none has it. A file enters the cache
 * only when it is whole, matches its checksum and parses.
 *
 * The path of an optional file is NULL if the repository lacks it. So that a model in a cache needs
 * no network, it is also NULL if the hub fails; then every later download fails with that cause. */
weft_status wf_hub_fetch(wf_hub_repository *self, const wf_hub_file *file, const char **path);

/* Add the paths of the repository's files: those that the caches have, of which one may come twice,
 * and all that the hub has. */
weft_status wf_hub_list_cached(wf_hub_repository *self, wf_names *files);
weft_status wf_hub_list(wf_hub_repository *self, wf_names *files);

/* Asks the hub's API, at `route` below the repository's address there. `next_query` is optional,
 * and receives that of the next page, or NULL. */
weft_status wf_hub_ask(wf_hub_repository *self, const char *route, json_t **answer,
                       const char **next_query);

/* The commit, or else the revision as one part of a path or of a URL. */
const char *wf_hub_version(const wf_hub_repository *self);

/* Writes a small file of the cache, which other processes may be writing too. */
weft_status wf_hub_write_note(const char *path, const char *text, wf_arena *arena);

/* Why it is unknown whether the repository has a file whose path was NULL. It is NULL if the file
 * was found, or if the hub has said that it is missing. */
const char *wf_hub_doubt(const wf_hub_repository *self, const char *file);

/* Notes the commit and the missing files, so that the next time the hub is asked nothing. Call it
 * once all that is needed has been fetched. */
weft_status wf_hub_remember(wf_hub_repository *self);

#endif
