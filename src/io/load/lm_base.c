#include "io/load/lm_base.h"

#include <string.h>

#include "io/load/lm_folder.h"
#include "io/load/lm_gguf.h"

/* On the hub, "owner/name@commit" with any ":file" after it. */
static const char *source_of(const weft_lm_base *base, wf_arena *arena) {
    if (!base->commit[0])
        return base->name;
    int repository = (int)strcspn(base->name, ":");
    return wf_format(arena, "%.*s@%s%s", repository, base->name, base->commit,
                     base->name + repository);
}

static weft_status load(weft_device *device, const char *source,
                        const weft_lm_load_options *options, weft_lm **lm) {
    weft_tokenizer *tokenizer = NULL;
    weft_status status = (wf_names_gguf(source) ? wf_lm_load_gguf : wf_lm_load_transformers)(
        device, source, options, lm, &tokenizer);
    weft_tokenizer_destroy(tokenizer);
    WF_TRY(status);
    const weft_lm_adapter *beside = weft_lm_adapter_attached(*lm);
    return beside ? weft_lm_adapter_remove(*lm, beside->name) : WEFT_OK;
}

weft_status wf_lm_load_base(weft_device *device, const weft_lm_base *base,
                            const weft_lm_load_options *options, weft_lm **lm) {
    const weft_lm_load_options how = {.on_download = options->on_download,
                                      .user = options->user,
                                      .quantize = base->quantize[0] ? base->quantize : NULL};
    bool has_moved = options->base && strcmp(options->base, base->name) != 0;
    wf_arena arena = {0};
    const char *source = has_moved ? options->base : source_of(base, &arena);
    weft_status status = arena.failed ? wf_fail_memory() : load(device, source, &how, lm);
    wf_arena_free(&arena);
    if (status == WEFT_ERROR_IO && !has_moved)
        return wf_fail(status,
                       "the run holds an adapter for %s; if that has moved, give its place with "
                       "--base: %s",
                       base->name, weft_last_error());
    return status;
}
