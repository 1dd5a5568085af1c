/* Which files of a data set make up a split. Its card may list them by patterns. If it does not,
 * their names tell, by the rules of Hugging Face's `datasets`. */
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "io/host/words.h"
#include "io/hub/data_set.h"

#define DEFAULT_SPLIT "train"
#define WORD_ENDS "-._ 0123456789"
#define SHARD "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*.*"

enum {
    MOST_PATTERN_BYTES = 1024,
    MOST_NAMES_SHOWN = 20
};

typedef struct choice {
    wf_data_set *set;
    wf_arena *arena;
    const char *split;
    const char *folder; /* that the patterns start from, with its slash; or "" */
    wf_names files;     /* the files of data in it, by their names from there on */
    wf_names chosen;
    wf_names offered; /* the subsets or splits that there are, for a message */
} choice;

/* ---- Patterns ---- */

/* Whether a letter fits the start of a pattern, which it moves past: itself, "?" or a class. */
static bool take_letter(const char **pattern, char letter) {
    const char *at = *pattern, *close = at[0] == '[' && at[1] ? strchr(at + 2, ']') : NULL;
    *pattern = (close ? close : at) + 1;
    if (!close)
        return *at == letter || (*at == '?' && letter != '/');
    const bool negated = *++at == '!';
    bool found = false;
    for (at += negated; at < close; at++) {
        const char *last = at[1] == '-' && at + 2 < close ? at + 2 : at;
        found |= letter >= *at && letter <= *last;
        at = last;
    }
    return found != negated;
}

/* As fsspec's glob: "*" stays within a folder, and "**" does not. It follows all the places in the
 * pattern at once, so its time is that of the two lengths multiplied. */
static bool matches(const char *pattern, const char *path) {
    const size_t size = strlen(pattern);
    bool reached[MOST_PATTERN_BYTES + 1] = {true};
    for (const char *start = path; size <= MOST_PATTERN_BYTES; path++) {
        bool next[MOST_PATTERN_BYTES + 1] = {0};
        for (size_t at = 0; at < size; at++) {
            const size_t stars = strspn(pattern + at, "*");
            const char *rest = pattern + at;
            if (reached[at] && stars > 0) {
                next[at] |= stars > 1 || *path != '/';
                reached[at + stars] = true;
                if (stars > 1 && rest[stars] == '/' && (path == start || path[-1] == '/'))
                    reached[at + stars + 1] = true;
            } else if (reached[at] && take_letter(&rest, *path)) {
                next[rest - pattern] = true;
            }
        }
        if (!*path)
            return reached[size];
        memcpy(reached, next, sizeof next);
    }
    return false;
}

static void choose_matching(choice *self, const char *pattern) {
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : 0;
    for (int i = 0; i < self->files.count; i++)
        if (matches(pattern, self->files.items[i]))
            (void)WF_PUSH(self->arena, &self->chosen, self->files.items[i]);
}

/* ---- Kinds of files ---- */

/* The earlier one wins a draw. From "pdf" on, a file is one document. */
static const char *const extensions[] = {
    "parquet", "jsonl", "json", "ndjson", "csv", "tsv", "txt",  "zip",  "tar", "arrow", "pdf",
    "docx",    "html",  "htm",  "md",     "png", "jpg", "jpeg", "webp", "tif", "tiff",  "bmp"};

/* The place of the first of a name's extensions that is in the list, as in a.jsonl.zst; or -1. */
static int kind_of(wf_arena *arena, const char *path) {
    for (const char *dot = wf_path_name(path); (dot = strchr(dot, '.'));) {
        dot++;
        const char *extension = wf_format(arena, "%.*s", (int)strcspn(dot, "."), dot);
        for (size_t i = 0; i < WF_COUNT(extensions); i++)
            if (wf_ascii_same(extension, extensions[i]))
                return (int)i;
    }
    return -1;
}

static int place_of(const char *extension) {
    int place = 0;
    while (strcmp(extensions[place], extension) != 0)
        place++;
    return place;
}

static bool is_data(wf_arena *arena, const char *path) {
    return path[0] != '.' && !strstr(path, "/.") && !matches("**/__*/**", path) &&
           !wf_is_among(wf_path_name(path),
                        WF_WORDS("README.md", "config.json", "dataset_info.json",
                                 "dataset_infos.json", "dataset_dict.json", "dummy_data.zip")) &&
           kind_of(arena, path) >= 0;
}

/* Beside the shards there may be a licence, or the same data in another format. So only the
 * commonest kind is kept, where documents count as one kind and notes as none. */
static void keep_commonest(choice *self) {
    const int documents = place_of("pdf"), notes = place_of("md");
    int counts[WF_COUNT(extensions)] = {0}, best = documents, kept = 0;
    for (int i = 0; i < self->chosen.count; i++) {
        int kind = kind_of(self->arena, self->chosen.items[i]);
        counts[wf_min(wf_max(kind, 0), documents)] += kind != notes;
    }
    for (int kind = documents - 1; kind >= 0; kind--)
        best = counts[kind] >= wf_max(counts[best], 1) ? kind : best;
    for (int i = 0; i < self->chosen.count; i++)
        if (wf_min(kind_of(self->arena, self->chosen.items[i]), documents) == best)
            self->chosen.items[kept++] = self->chosen.items[i];
    self->chosen.count = kept;
    self->set->is_documents = best == documents;
}

/* ---- Splits by the names of files ---- */

static void offer(choice *self, const char *name) {
    for (int i = 0; i < self->offered.count; i++)
        if (strcmp(self->offered.items[i], name) == 0)
            return;
    if (self->offered.count <= MOST_NAMES_SHOWN)
        (void)WF_PUSH(self->arena, &self->offered, name);
}

/* As in data/train-00000-of-00002.parquet. */
static void choose_shards(choice *self) {
    for (int i = 0; i < self->files.count; i++) {
        const char *path = self->files.items[i], *name = wf_path_name(path);
        if (matches("data/*" SHARD, path))
            offer(self, wf_format(self->arena, "%.*s", (int)strcspn(name, "-"), name));
    }
    if (self->offered.count > 0)
        choose_matching(self, wf_format(self->arena, "data/%s" SHARD, self->split));
}

/* Whether one of the words stands by itself in a folder's name, or else in the file's. */
static bool has_word(const char *path, const char *const *words, bool in_folder) {
    const char *name = wf_path_name(path);
    for (; *words; words++)
        for (const char *at = path; (at = strstr(at, *words)); at++) {
            const char after = at[strlen(*words)];
            if ((at < name) == in_folder && (at == path || strchr(WORD_ENDS "/", at[-1])) &&
                after != '\0' && strchr(WORD_ENDS "/", after))
                return true;
        }
    return false;
}

static void choose_by_words(choice *self, bool in_folder) {
    const char *const *const splits[] = {WF_WORDS("train", "training"),
                                         WF_WORDS("validation", "valid", "dev", "val"),
                                         WF_WORDS("test", "testing", "eval", "evaluation")};
    for (size_t split = 0; split < WF_COUNT(splits); split++)
        for (int i = 0; i < self->files.count; i++) {
            if (!has_word(self->files.items[i], splits[split], in_folder))
                continue;
            offer(self, splits[split][0]);
            if (strcmp(self->split, splits[split][0]) == 0)
                (void)WF_PUSH(self->arena, &self->chosen, self->files.items[i]);
        }
}

static void choose_listed(choice *self, const char *split, const json_t *patterns) {
    offer(self, split);
    for (size_t i = 0; strcmp(split, self->split) == 0 && (i == 0 || i < json_array_size(patterns));
         i++) {
        const json_t *pattern = json_is_array(patterns) ? json_array_get(patterns, i) : patterns;
        if (json_is_string(pattern))
            choose_matching(self, json_string_value(pattern));
    }
}

static void choose_by_names(choice *self) {
    choose_shards(self);
    if (self->offered.count == 0)
        choose_by_words(self, true);
    if (self->offered.count == 0)
        choose_by_words(self, false);
    if (self->offered.count > 0)
        return;
    offer(self, DEFAULT_SPLIT);
    if (strcmp(self->split, DEFAULT_SPLIT) == 0)
        choose_matching(self, "**");
}

/* ---- The card ---- */

static const char *string_at(const json_t *object, const char *key, const char *otherwise) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : otherwise;
}

/* "data_files" is the patterns of the one split, or a list or a table of splits. */
static void choose_by_card(choice *self, json_t *listed) {
    if (json_is_object(listed)) {
        for (void *at = json_object_iter(listed); at; at = json_object_iter_next(listed, at))
            choose_listed(self, json_object_iter_key(at), json_object_iter_value(at));
    } else if (json_is_object(json_array_get(listed, 0))) {
        for (size_t i = 0; i < json_array_size(listed); i++) {
            const json_t *entry = json_array_get(listed, i);
            choose_listed(self, string_at(entry, "split", ""), json_object_get(entry, "path"));
        }
    } else {
        choose_listed(self, DEFAULT_SPLIT, listed);
    }
}

static weft_status fail_to_choose(const choice *self, const char *what, const char *wanted) {
    wf_text names = {0};
    for (int i = 0; i < self->offered.count; i++) {
        wf_text_printf(&names, "%s", i > 0 ? ", " : "");
        if (i == MOST_NAMES_SHOWN)
            wf_text_printf(&names, "and more");
        else
            wf_text_json_string(&names, self->offered.items[i], strlen(self->offered.items[i]));
    }
    wf_set_error("%s has no %s%s%s%s; choose its %s among %s", self->set->repository.name,
                 wanted ? what : "default", wanted ? " \"" : "", wanted ? wanted : "",
                 wanted ? "\"" : "", what, wf_text_string(&names));
    wf_text_free(&names);
    return WEFT_ERROR_ARGUMENT;
}

/* A card that lists no subsets has the one named "default", for which `subset` is NULL. */
static weft_status find_subset(choice *self, const json_t *subsets, const json_t **subset) {
    const char *wanted = self->set->subset;
    const size_t count = json_array_size(subsets);
    for (size_t i = 0; i < (size_t)wf_max((int64_t)count, 1); i++) {
        *subset = json_array_get(subsets, i);
        const char *name = string_at(*subset, "config_name", "default");
        bool is_default = count <= 1 || strcmp(name, "default") == 0 ||
                          json_is_true(json_object_get(*subset, "default"));
        if (wanted ? strcmp(name, wanted) == 0 : is_default) {
            self->offered.count = 0;
            return WEFT_OK;
        }
        offer(self, name);
    }
    return fail_to_choose(self, "subset", wanted);
}

static void list_folder(choice *self, const wf_names *files, const char *folder) {
    folder += strncmp(folder, "./", 2) == 0 ? 2 : 0;
    self->folder =
        folder[0] && strcmp(folder, ".") != 0 ? wf_path_join(self->arena, folder, "") : "";
    const size_t size = strlen(self->folder);
    for (int i = 0; i < files->count; i++)
        if (strncmp(files->items[i], self->folder, size) == 0 &&
            is_data(self->arena, files->items[i]))
            (void)WF_PUSH(self->arena, &self->files, files->items[i] + size);
}

static weft_status choose_split(choice *self, const wf_names *files, const json_t *subsets) {
    const json_t *subset = NULL;
    WF_TRY(find_subset(self, subsets, &subset));
    list_folder(self, files, string_at(subset, "data_dir", ""));
    json_t *listed = json_object_get(subset, "data_files");
    if (listed && !json_is_null(listed))
        choose_by_card(self, listed);
    else
        choose_by_names(self);
    for (int i = 0; i < self->offered.count; i++)
        if (strcmp(self->offered.items[i], self->split) == 0)
            return WEFT_OK;
    return self->chosen.count > 0 || self->arena->failed
               ? WEFT_OK
               : fail_to_choose(self, "split", self->split);
}

static weft_status choose_path(choice *self, const wf_names *files, const char *pattern) {
    if (self->set->subset || self->set->split)
        return wf_fail(WEFT_ERROR_ARGUMENT, "a path in a data set goes with no subset or split");
    list_folder(self, files, "");
    for (int i = 0; i < self->files.count; i++)
        if (strcmp(self->files.items[i], pattern) == 0)
            (void)WF_PUSH(self->arena, &self->chosen, self->files.items[i]);
    if (self->chosen.count == 0)
        choose_matching(self, pattern);
    if (self->chosen.count == 0)
        choose_matching(self, wf_path_join(self->arena, pattern, "**"));
    return WEFT_OK;
}

weft_status wf_data_set_choose(wf_data_set *self, const wf_names *files, const json_t *subsets,
                               const char *pattern, wf_names *chosen) {
    wf_arena *arena = self->repository.arena;
    choice state = {self, arena, self->split ? self->split : DEFAULT_SPLIT};
    WF_TRY(pattern ? choose_path(&state, files, pattern) : choose_split(&state, files, subsets));
    keep_commonest(&state);
    for (int i = 0; i < state.chosen.count; i++)
        (void)WF_PUSH(arena, chosen, wf_format(arena, "%s%s", state.folder, state.chosen.items[i]));
    if (arena->failed)
        return wf_fail_memory();
    if (chosen->count == 0)
        return wf_fail(WEFT_ERROR_FORMAT,
                       "%s has no file of data for \"%s\"; Weft runs no script that loads one",
                       self->repository.name, pattern ? pattern : state.split);
    if (kind_of(arena, chosen->items[0]) == place_of("arrow"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "%s is in Arrow files, which Weft does not read",
                       self->repository.name);
    return WEFT_OK;
}
