#include "lm/model/base.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "graph/model.h"
#include "lm/config/settings.h"
#include "lm/model/lm.h"

/* It rises whenever a weight may have changed. */
static uint64_t version_of(const weft_lm *lm) {
    uint64_t version = 0;
    for (int i = 0; i < lm->parameters; i++)
        version += lm->model->variables.items[i]->version;
    return version;
}

static bool is_as_imported(const weft_lm *lm) {
    return lm->base_version > 0 && lm->base_version == version_of(lm);
}

void wf_set_base(weft_lm *lm, uint64_t hash, const char *quantize) {
    lm->base = (weft_lm_base){.hash = (int64_t)(hash & WF_JSON_MOST_INTEGER)};
    snprintf(lm->base.quantize, sizeof lm->base.quantize, "%s", quantize ? quantize : "");
    lm->base_version = version_of(lm);
}

weft_status weft_lm_name_base(weft_lm *lm, const char *name, const char *commit) {
    WF_REQUIRE(lm);
    WF_REQUIRE(name);
    weft_lm_base *base = &lm->base;
    commit = commit ? commit : "";
    if (strlen(name) >= sizeof base->name || strlen(commit) >= sizeof base->commit)
        return wf_fail(WEFT_ERROR_LIMIT, "a base's name has at most %zu bytes, and its commit %zu",
                       sizeof base->name - 1, sizeof base->commit - 1);
    snprintf(base->name, sizeof base->name, "%s", name);
    snprintf(base->commit, sizeof base->commit, "%s", commit);
    return WEFT_OK;
}

const weft_lm_base *weft_lm_get_base(const weft_lm *lm) {
    return lm->base.name[0] && is_as_imported(lm) ? &lm->base : NULL;
}

weft_status wf_match_base(weft_lm *lm, const weft_host *host, const weft_safetensors *file,
                          bool *has_base) {
    weft_lm_base stored;
    WF_TRY(weft_lm_checkpoint_base(host, file, &stored));
    *has_base = stored.name[0] != '\0';
    if (!*has_base)
        return WEFT_OK;
    if (!is_as_imported(lm))
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the checkpoint holds an adapter alone, and needs a decoder loaded from %s",
                       stored.name);
    if (stored.hash != lm->base.hash)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s has other weights than %s had when the adapter was trained on it",
                       lm->base.name[0] ? lm->base.name : "the decoder", stored.name);
    if (!wf_ascii_same(stored.quantize, lm->base.quantize))
        return wf_fail(WEFT_ERROR_ARGUMENT, "the checkpoint has quantize \"%s\", not \"%s\"",
                       stored.quantize, lm->base.quantize);
    if (!lm->base.name[0])
        lm->base = stored;
    return WEFT_OK;
}
