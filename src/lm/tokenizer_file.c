/* Hugging Face's tokenizer.json. There, characters are a BPE model with no merges. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "formats/json.h"
#include "lm/tokenizer.h"

weft_status weft_tokenizer_write(const weft_tokenizer *tokenizer, weft_writer writer) {
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(writer.write);
    wf_text text = {0};
    wf_text_printf(&text, "{\n"
                          "  \"version\": \"1.0\",\n"
                          "  \"added_tokens\": [],\n"
                          "  \"normalizer\": null,\n"
                          "  \"pre_tokenizer\": null,\n"
                          "  \"post_processor\": null,\n"
                          "  \"decoder\": {\"type\": \"Fuse\"},\n"
                          "  \"model\": {\n"
                          "    \"type\": \"BPE\",\n"
                          "    \"merges\": [],\n"
                          "    \"vocab\": {");
    for (int32_t id = 0; id < tokenizer->count; id++) {
        wf_text_printf(&text, "%s\n      ", id > 0 ? "," : "");
        wf_text_json_string(&text, tokenizer->pieces[id].bytes, tokenizer->pieces[id].size);
        wf_text_printf(&text, ": %" PRId32, id);
    }
    wf_text_printf(&text, "\n    }\n  }\n}\n");
    return wf_json_deliver(&text, writer);
}

/* Fails if a part that would change the ids is in use. */
static weft_status refuse(const wf_json *object, const char *key) {
    const wf_json *part = wf_json_member(object, key);
    if (!part || part->kind == WEFT_JSON_NULL || (part->kind == WEFT_JSON_ARRAY && part->size == 0))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "only character tokenizers are supported, and this one has \"%s\"", key);
}

static weft_status read_entry(const wf_json *entry, weft_tokenizer *tokenizer) {
    size_t size = strlen(entry->key);
    uint32_t code_point;
    if (size == 0 || wf_utf8_decode(entry->key, size, &code_point) != size)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the token \"%s\" is not one character", entry->key);
    int64_t id;
    if (!wf_json_count(entry, &id) || id >= tokenizer->count || tokenizer->pieces[id].bytes)
        return wf_fail(WEFT_ERROR_FORMAT, "U+%04" PRIX32 " has no id of its own below %" PRId32,
                       code_point, tokenizer->count);
    return wf_tokenizer_define(tokenizer, (int32_t)id, code_point);
}

static weft_status read_tokenizer(const wf_json *root, weft_tokenizer **tokenizer) {
    static const char *const stages[] = {"added_tokens", "normalizer", "pre_tokenizer",
                                         "post_processor"};
    const wf_json *model = wf_json_member(root, "model");
    const wf_json *vocabulary = wf_json_member(model, "vocab");
    if (!wf_json_equals(wf_json_member(model, "type"), "BPE") ||
        !wf_json_is(vocabulary, WEFT_JSON_OBJECT) || vocabulary->size == 0 ||
        vocabulary->size > WF_CODE_POINTS)
        return wf_fail(WEFT_ERROR_FORMAT, "it has no BPE model with a vocabulary");
    WF_TRY(refuse(model, "merges"));
    for (size_t i = 0; i < WF_COUNT(stages); i++)
        WF_TRY(refuse(root, stages[i]));
    WF_TRY(wf_tokenizer_create((int32_t)vocabulary->size, tokenizer));
    for (size_t i = 0; i < vocabulary->size; i++)
        WF_TRY(read_entry(&vocabulary->items[i], *tokenizer));
    return WEFT_OK;
}

weft_status weft_tokenizer_read(const weft_host *host, const char *json, size_t size,
                                weft_tokenizer **tokenizer) {
    WF_REQUIRE(tokenizer);
    *tokenizer = NULL;
    WF_REQUIRE(json);
    wf_arena arena = {0};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = read_tokenizer(root, tokenizer);
    wf_arena_free(&arena);
    if (status != WEFT_OK) {
        weft_tokenizer_destroy(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}
