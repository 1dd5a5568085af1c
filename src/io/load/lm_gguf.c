#include "io/load/lm_gguf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/hub/repository.h"
#include "io/load/lm_place.h"
#include "io/os/file.h"

#define ENDING ".gguf"
#define PART_ENDING "-00001-of-00002" ENDING /* as llama-gguf-split names them */
#define DIGITS "0123456789"

enum {
    DECIMAL = 10,
    PART_DIGITS = 5,
    MOST_NAME_BYTES = 512
};

typedef struct loader {
    const weft_lm_load_options *options;
    wf_arena arena;
    wf_hub_repository hub; /* its name is NULL for files on the disk */
    const char *chosen;    /* the file that was named */
    WF_LIST(weft_gguf *) files;
} loader;

/* ---- Names ---- */

static bool has_ending(const char *name) {
    size_t length = strlen(name);
    return length >= strlen(ENDING) && wf_ascii_same(name + length - strlen(ENDING), ENDING);
}

/* The ':' of "owner/name:CHOICE"; NULL if the source is not of that form, or is a path. */
static const char *find_choice(const char *source) {
    const char *colon = strchr(source, ':');
    char repository[MOST_NAME_BYTES];
    if (!colon || colon - source >= MOST_NAME_BYTES || wf_path_exists(source))
        return NULL;
    snprintf(repository, sizeof repository, "%.*s", (int)(colon - source), source);
    return wf_is_hub_name(repository) ? colon : NULL;
}

/* The caches of other programs keep such files under their checksums. */
static bool starts_as_gguf(const char *path) {
    weft_bytes bytes;
    if (wf_path_describe(path).kind != WF_PATH_FILE || wf_file_map(path, &bytes) != WEFT_OK)
        return false;
    bool answer = bytes.size >= strlen("GGUF") && memcmp(bytes.data, "GGUF", strlen("GGUF")) == 0;
    bytes.release(&bytes);
    return answer;
}

weft_status wf_point_to_gguf(const char *folder, wf_arena *arena) {
    wf_names names = {0};
    WF_TRY(wf_folder_list(arena, folder, &names));
    for (int i = 0; i < names.count; i++)
        if (has_ending(names.items[i]))
            return wf_fail(WEFT_ERROR_ARGUMENT, "%s has no config.json; name its file %s instead",
                           folder, names.items[i]);
    return WEFT_OK;
}

bool wf_names_gguf(const char *source) {
    return !wf_path_is_folder(source) &&
           (has_ending(source) || find_choice(source) || starts_as_gguf(source));
}

/* A file's name without its ending, and how many parts the model has; 0 if it is not split. */
typedef struct stem {
    const char *text;
    int length, parts;
} stem;

static stem stem_of(const char *name) {
    size_t length = strlen(name);
    if (has_ending(name) && length >= strlen(PART_ENDING)) {
        const char *dash = name + length - strlen(PART_ENDING), *of = dash + 1 + PART_DIGITS;
        const char *count = of + strlen("-of-");
        if (*dash == '-' && strspn(dash + 1, DIGITS) == PART_DIGITS &&
            strncmp(of, "-of-", strlen("-of-")) == 0 && strspn(count, DIGITS) == PART_DIGITS)
            return (stem){name, (int)(dash - name), (int)strtol(count, NULL, DECIMAL)};
    }
    return (stem){name, (int)(length - (has_ending(name) ? strlen(ENDING) : 0))};
}

static bool is_same_model(stem a, stem b) {
    return a.length == b.length && a.parts == b.parts &&
           memcmp(a.text, b.text, (size_t)a.length) == 0;
}

/* ---- Choosing among a repository's files ---- */

/* A file of a vision model's projector has a type in its name too. */
static bool is_model(const char *name) {
    return has_ending(name) && !strstr(wf_path_name(name), "mmproj");
}

/* Whether the choice is a word of the file's name, as "q4_k_m" is of "Model.Q4_K_M.gguf". */
static bool is_chosen(const char *name, const char *choice, wf_arena *arena) {
    const char *own = wf_path_name(name);
    size_t length = strlen(choice);
    for (const char *at = own; length > 0 && strlen(at) > length; at++)
        if ((at == own || strchr("-._", at[-1])) && strchr("-.", at[length]) &&
            wf_ascii_same(wf_format(arena, "%.*s", (int)length, at), choice))
            return true;
    return false;
}

/* One file of each model that the choice fits; with no choice, of all. */
static wf_names list_models(wf_names files, const char *choice, wf_arena *arena) {
    wf_names models = {0};
    for (int i = 0; i < files.count; i++) {
        const char *name = files.items[i];
        bool wanted = is_model(name) && (!choice || is_chosen(name, choice, arena));
        for (int k = 0; wanted && k < models.count; k++)
            wanted = !is_same_model(stem_of(name), stem_of(models.items[k]));
        if (wanted)
            (void)WF_PUSH(arena, &models, name);
    }
    return models;
}

static weft_status fail_to_choose(const loader *self, const char *choice, wf_names fitting,
                                  wf_names all) {
    wf_names shown = fitting.count > 0 ? fitting : all;
    wf_text list = {0};
    for (int i = 0; i < shown.count; i++)
        wf_text_printf(&list, "%s%s", i > 0 ? ", " : "", shown.items[i]);
    if (fitting.count > 0)
        wf_set_error("%s has several files for \"%s\"; put one of these after the colon: %s",
                     self->hub.name, choice, wf_text_string(&list));
    else
        wf_set_error("%s has no GGUF file for \"%s\"%s%s", self->hub.name, choice,
                     shown.count > 0 ? "; it has " : "", wf_text_string(&list));
    wf_text_free(&list);
    return WEFT_ERROR_IO;
}

/* The caches come first, so that a model there needs no network. */
static weft_status choose_file(loader *self, const char *choice, const char **name) {
    wf_arena *arena = &self->arena;
    wf_names files = {0};
    WF_TRY(wf_hub_list_cached(&self->hub, &files));
    wf_names fitting = list_models(files, choice, arena);
    if (fitting.count == 0) {
        files.count = 0;
        WF_TRY(wf_hub_list(&self->hub, &files));
        fitting = list_models(files, choice, arena);
    }
    wf_names all = list_models(files, NULL, arena);
    if (arena->failed)
        return wf_fail_memory();
    if (fitting.count != 1)
        return fail_to_choose(self, choice, fitting, all);
    *name = fitting.items[0];
    return WEFT_OK;
}

/* ---- Loading ---- */

static weft_status check_download(const char *path) {
    weft_gguf *file;
    weft_status status = weft_gguf_load(path, &file);
    weft_gguf_close(file);
    /* One that Weft cannot follow may be whole all the same, and its loader says why. */
    return status == WEFT_ERROR_UNSUPPORTED ? WEFT_OK : status;
}

static weft_status open_file(loader *self, const char *name) {
    const char *path = name;
    if (!WF_PUSH(&self->arena, &self->files, NULL) || self->arena.failed)
        return wf_fail_memory();
    if (self->hub.name)
        WF_TRY(wf_hub_fetch(&self->hub, &(wf_hub_file){name, .check = check_download}, &path));
    return weft_gguf_load(path, &self->files.items[self->files.count - 1]);
}

static weft_status open_files(loader *self, const char *source) {
    wf_arena *arena = &self->arena;
    const char *colon = find_choice(source), *name = colon ? colon + 1 : source;
    if (colon) {
        self->hub = (wf_hub_repository){arena, .on_progress = self->options->on_download,
                                        .user = self->options->user};
        const char *repository = wf_format(arena, "%.*s", (int)(colon - source), source);
        WF_TRY(arena->failed ? wf_fail_memory() : wf_hub_open(&self->hub, repository));
        if (!has_ending(name))
            WF_TRY(choose_file(self, name, &name));
    }
    self->chosen = name;
    stem model = stem_of(name);
    if (model.parts == 0)
        WF_TRY(open_file(self, name));
    for (int part = 1; part <= model.parts; part++)
        WF_TRY(open_file(self, wf_format(arena, "%.*s-%05d-of-%05d%s", model.length, name, part,
                                         model.parts, strrchr(name, '.'))));
    return colon ? wf_hub_remember(&self->hub) : WEFT_OK;
}

static weft_status finish(loader *self, weft_status status) {
    for (int i = 0; i < self->files.count; i++)
        weft_gguf_close(self->files.items[i]);
    wf_arena_free(&self->arena);
    return status;
}

static weft_status name_base(loader *self, const char *source, weft_lm *lm) {
    if (!self->hub.name)
        return wf_lm_name_local_base(lm, source);
    const char *name = wf_format(&self->arena, "%s:%s", self->hub.name, self->chosen);
    return self->arena.failed ? wf_fail_memory() : weft_lm_name_base(lm, name, self->hub.commit);
}

weft_status wf_lm_load_gguf(weft_device *device, const char *source,
                            const weft_lm_load_options *options, weft_lm **lm,
                            weft_tokenizer **tokenizer) {
    loader self = {options};
    weft_status status = open_files(&self, source);
    if (status == WEFT_OK)
        status = wf_blame_file(
            source,
            weft_lm_import_gguf(device, weft_native_host(),
                                (const weft_gguf *const *)self.files.items, self.files.count,
                                &(weft_lm_import_options){options->quantize}, lm, tokenizer));
    if (status == WEFT_OK)
        status = name_base(&self, source, *lm);
    return finish(&self, status);
}

weft_status wf_lm_load_gguf_adapter(weft_lm *lm, const char *name, const char *source,
                                    const weft_lm_load_options *options) {
    loader self = {options};
    weft_status status = open_files(&self, source);
    if (status == WEFT_OK && self.files.count != 1)
        status = wf_fail(WEFT_ERROR_UNSUPPORTED, "%s is split, and an adapter is one file", source);
    if (status == WEFT_OK)
        status = wf_blame_file(source, weft_lm_adapter_import_gguf(lm, name, self.files.items[0]));
    return finish(&self, status);
}

/* ---- Storing ---- */

typedef struct stored {
    weft_lm *lm;
    const weft_tokenizer *tokenizer;
    const weft_gguf_export_options *options;
    const char *adapter;
} stored;

static weft_status produce_model(weft_writer writer, void *user) {
    const stored *job = user;
    return weft_lm_export_gguf(job->lm, job->tokenizer, weft_native_host(), job->options, writer);
}

static weft_status produce_adapter(weft_writer writer, void *user) {
    const stored *job = user;
    return weft_lm_adapter_export_gguf(job->lm, job->adapter, writer);
}

weft_status weft_lm_store_gguf(weft_lm *lm, const weft_tokenizer *tokenizer,
                               const weft_gguf_export_options *options, const char *path) {
    WF_REQUIRE(path);
    return wf_file_produce(path, produce_model, &(stored){lm, tokenizer, options});
}

weft_status weft_lm_adapter_store_gguf(weft_lm *lm, const char *name, const char *path) {
    WF_REQUIRE(path);
    return wf_file_produce(path, produce_adapter, &(stored){lm, .adapter = name});
}
