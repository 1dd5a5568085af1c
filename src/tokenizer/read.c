/* Reading Hugging Face's tokenizer.json. A part that Weft lacks is refused by name, since to ignore
 * it would give other ids. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "formats/json.h"
#include "tokenizer/bpe.h"

enum {
    ALPHABET_END = 2 * WF_BYTE_VALUES /* above every character that stands for a byte */
};

typedef struct reading {
    const weft_host *host;
    weft_tokenizer *tokenizer;
    int64_t id_limit;
    int bytes[ALPHABET_END]; /* by character: the byte that it stands for plus one, or 0 */
    bool byte_level;         /* that pre-tokenizer has been read */
    wf_text spelling;
} reading;

static bool in_use(const wf_json *part) {
    return part && (part->number != 0 || part->size > 0);
}

static bool has_type(const wf_json *part, const char *type) {
    return wf_json_equals(wf_json_member(part, "type"), type);
}

static size_t item_count(const wf_json *list) {
    return wf_json_is(list, WEFT_JSON_ARRAY) ? list->size : 0;
}

static weft_status fail_unsupported(const char *name, const wf_json *part) {
    const wf_json *type = wf_json_member(part, "type");
    bool typed = wf_json_is(type, WEFT_JSON_STRING);
    return wf_fail(WEFT_ERROR_UNSUPPORTED,
                   "Weft reads tokenizers of characters and of byte-level BPE, but not this one's "
                   "\"%s\"%s%s",
                   name, typed ? " of type " : "", typed ? type->string : "");
}

/* Fails if any of the members is in use. Their list ends with NULL. */
static weft_status refuse(const wf_json *object, const char *const *keys) {
    for (; *keys; keys++)
        if (in_use(wf_json_member(object, *keys)))
            return fail_unsupported(*keys, wf_json_member(object, *keys));
    return WEFT_OK;
}

#define REFUSE(object, ...) refuse(object, (const char *const[]){__VA_ARGS__, NULL})

/* ---- The stages around the model ---- */

static weft_status read_pre_tokenizer(reading *state, const wf_json *stage) {
    wf_splitter *splitter = &state->tokenizer->splitter;
    if (state->byte_level) /* a later stage would see the alphabet, and not the text */
        return fail_unsupported("pre_tokenizer", stage);
    if (has_type(stage, "Sequence")) {
        const wf_json *stages = wf_json_member(stage, "pretokenizers");
        for (size_t i = 0; i < item_count(stages); i++)
            WF_TRY(read_pre_tokenizer(state, &stages->items[i]));
        return WEFT_OK;
    }
    if (has_type(stage, "ByteLevel")) {
        WF_TRY(REFUSE(stage, "add_prefix_space"));
        state->byte_level = true;
        const wf_json *use_regex = wf_json_member(stage, "use_regex");
        if (use_regex && !in_use(use_regex))
            return WEFT_OK;
        return wf_splitter_add(splitter, state->host, WF_GPT2_PATTERN);
    }
    if (has_type(stage, "Digits")) {
        bool individual = in_use(wf_json_member(stage, "individual_digits"));
        return wf_splitter_add(splitter, state->host, individual ? "\\p{N}" : "\\p{N}+");
    }
    const wf_json *pattern = wf_json_member(wf_json_member(stage, "pattern"), "Regex");
    if (has_type(stage, "Split") && wf_json_is(pattern, WEFT_JSON_STRING) &&
        wf_json_equals(wf_json_member(stage, "behavior"), "Isolated"))
        return wf_splitter_add(splitter, state->host, pattern->string);
    return fail_unsupported("pre_tokenizer", stage);
}

/* A template may put one special token before the text, and nothing else. */
static weft_status read_post_processor(weft_tokenizer *tokenizer, const wf_json *stage) {
    if (!in_use(stage) || has_type(stage, "ByteLevel")) /* which changes only offsets */
        return WEFT_OK;
    if (has_type(stage, "Sequence")) {
        const wf_json *stages = wf_json_member(stage, "processors");
        for (size_t i = 0; i < item_count(stages); i++)
            WF_TRY(read_post_processor(tokenizer, &stages->items[i]));
        return WEFT_OK;
    }
    const wf_json *parts = wf_json_member(stage, "single");
    size_t count = has_type(stage, "TemplateProcessing") ? item_count(parts) : 0;
    if (count == 1 && wf_json_member(parts->items, "Sequence"))
        return WEFT_OK;
    if (count == 2 && wf_json_member(&parts->items[1], "Sequence")) {
        const wf_json *name = wf_json_member(wf_json_member(parts->items, "SpecialToken"), "id");
        if (wf_json_is(name, WEFT_JSON_STRING))
            tokenizer->start_token = weft_tokenizer_special(tokenizer, name->string);
        if (tokenizer->start_token != WEFT_NO_TOKEN)
            return WEFT_OK;
    }
    return fail_unsupported("post_processor", stage);
}

/* ---- Tokens ---- */

/* Adds the bytes that a token's name stands for to the spelling. A name with a character outside
 * the alphabet stands for itself, as those of added tokens do. */
static weft_status spell(reading *state, const char *name, size_t size) {
    wf_text *spelling = &state->spelling;
    size_t start = spelling->length;
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t letter = 0;
        length = wf_utf8_decode(name + at, size - at, &letter);
        if (letter >= ALPHABET_END || state->bytes[letter] == 0) {
            spelling->length = start;
            wf_text_append(spelling, name, size);
            break;
        }
        wf_text_append(spelling, &(char){(char)(state->bytes[letter] - 1)}, 1);
    }
    return spelling->failed ? wf_fail_memory() : WEFT_OK;
}

/* The bytes of an id that is defined, or NULL. */
static const char *defined(const reading *state, int64_t id) {
    return weft_tokenizer_spell(state->tokenizer, (int32_t)id, &(size_t){0});
}

static weft_status fail_id(const reading *state, const char *name) {
    return wf_fail(WEFT_ERROR_FORMAT, "the token \"%s\" has no id of its own below %" PRId64, name,
                   state->id_limit);
}

/* Added tokens come first. The vocabulary may list them again. */
static weft_status read_added(reading *state, const wf_json *entry) {
    WF_TRY(REFUSE(entry, "single_word", "lstrip", "rstrip"));
    const wf_json *content = wf_json_member(entry, "content");
    if (!wf_json_is(content, WEFT_JSON_STRING) || content->size == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "an added token has no content");
    int64_t id;
    if (!wf_json_count(wf_json_member(entry, "id"), &id) || id >= state->id_limit ||
        defined(state, id))
        return fail_id(state, content->string);
    return wf_tokenizer_define_added(state->tokenizer, (int32_t)id, content->string, content->size,
                                     in_use(wf_json_member(entry, "special")));
}

static weft_status read_entry(reading *state, const wf_json *entry) {
    weft_tokenizer *tokenizer = state->tokenizer;
    size_t size = strlen(entry->key);
    int64_t id;
    if (size == 0 || !wf_json_count(entry, &id) || id >= state->id_limit)
        return fail_id(state, entry->key);
    wf_piece earlier = defined(state, id) ? tokenizer->pieces.items[id] : (wf_piece){0};
    if (earlier.bytes &&
        (!earlier.added || earlier.size != size || memcmp(earlier.bytes, entry->key, size) != 0))
        return fail_id(state, entry->key);
    if (tokenizer->kind == WEFT_TOKENIZER_CHARACTERS && !earlier.added &&
        wf_utf8_decode(entry->key, size, &(uint32_t){0}) != size)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "the token \"%s\" is not one character", entry->key);
    state->spelling.length = 0;
    WF_TRY(spell(state, entry->key, size));
    const wf_text *spelling = &state->spelling;
    if (earlier.added && wf_words_find(&tokenizer->spellings, spelling->data, spelling->length))
        return WEFT_OK;
    WF_TRY(wf_tokenizer_define(tokenizer, (int32_t)id, spelling->data, spelling->length));
    if (earlier.added)
        tokenizer->pieces.items[id] = earlier;
    return WEFT_OK;
}

/* ---- Merges ---- */

/* Spells a merge, which is "left right" or a list of the two. `cut` stays 0 if it is neither. */
static weft_status spell_merge(reading *state, const wf_json *merge, size_t *cut) {
    const char *space = merge->kind == WEFT_JSON_STRING ? strchr(merge->string, ' ') : NULL;
    wf_json halves[2];
    if (space) {
        halves[0] = (wf_json){.string = merge->string, .size = (size_t)(space - merge->string)};
        halves[1] = (wf_json){.string = space + 1, .size = merge->size - halves[0].size - 1};
    } else if (item_count(merge) == 2 && merge->items[0].string && merge->items[1].string) {
        memcpy(halves, merge->items, sizeof halves);
    } else {
        return WEFT_OK;
    }
    WF_TRY(spell(state, halves[0].string, halves[0].size));
    *cut = state->spelling.length;
    return spell(state, halves[1].string, halves[1].size);
}

static int32_t id_between(const reading *state, size_t start, size_t end) {
    const wf_word *word = wf_words_find(&state->tokenizer->spellings,
                                        wf_text_string(&state->spelling) + start, end - start);
    return word ? (int32_t)word->value : WF_ABSENT;
}

static weft_status read_merge(reading *state, const wf_json *merges, size_t rank) {
    size_t cut = 0;
    state->spelling.length = 0;
    WF_TRY(spell_merge(state, &merges->items[rank], &cut));
    size_t end = state->spelling.length;
    wf_merge merge = {id_between(state, 0, cut), id_between(state, cut, end),
                      id_between(state, 0, end)};
    if (merge.left == WF_ABSENT || merge.right == WF_ABSENT || merge.result == WF_ABSENT)
        return wf_fail(WEFT_ERROR_FORMAT, "merge %zu does not join two tokens into a third",
                       rank + 1);
    if (weft_tokenizer_is_special(state->tokenizer, merge.result)) /* no text may give one */
        return WEFT_OK;
    return wf_bpe_add_merge(state->tokenizer, merge);
}

static weft_status read_merges(reading *state, const wf_json *model) {
    weft_tokenizer *tokenizer = state->tokenizer;
    const wf_json *merges = wf_json_member(model, "merges");
    for (size_t rank = 0; rank < item_count(merges); rank++)
        WF_TRY(read_merge(state, merges, rank));
    if (!in_use(wf_json_member(model, "ignore_merges")))
        return wf_bpe_mark_whole(tokenizer);
    for (int32_t id = 0; id < tokenizer->pieces.count; id++)
        tokenizer->pieces.items[id].whole = !tokenizer->pieces.items[id].added;
    return WEFT_OK;
}

/* ---- The file ---- */

static weft_status start_bpe(reading *state, const wf_json *pre_tokenizer) {
    uint32_t alphabet[WF_BYTE_VALUES];
    wf_byte_alphabet(alphabet);
    for (int byte = 0; byte < WF_BYTE_VALUES; byte++)
        state->bytes[alphabet[byte]] = byte + 1;
    WF_TRY(wf_tokenizer_create(WEFT_TOKENIZER_BPE, &state->tokenizer));
    WF_TRY(read_pre_tokenizer(state, pre_tokenizer));
    return state->byte_level ? WEFT_OK : fail_unsupported("pre_tokenizer", pre_tokenizer);
}

static weft_status read_tokens(reading *state, const wf_json *added, const wf_json *vocabulary) {
    if (!wf_json_is(vocabulary, WEFT_JSON_OBJECT) || vocabulary->size == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "it has no BPE model with a vocabulary");
    if (vocabulary->size > WF_MOST_TOKENS)
        return wf_fail(WEFT_ERROR_LIMIT, "its vocabulary passes the limit of %d tokens",
                       WF_MOST_TOKENS);
    state->id_limit = wf_min((int64_t)(vocabulary->size + item_count(added)), WF_MOST_TOKENS);
    for (size_t i = 0; i < item_count(added); i++)
        WF_TRY(read_added(state, &added->items[i]));
    for (size_t i = 0; i < vocabulary->size; i++)
        WF_TRY(read_entry(state, &vocabulary->items[i]));
    for (int32_t id = 0; id < state->tokenizer->pieces.count; id++)
        if (!defined(state, id))
            return wf_fail(WEFT_ERROR_FORMAT, "no token has the id %" PRId32, id);
    return WEFT_OK;
}

static weft_status read_tokenizer(reading *state, const wf_json *root) {
    const wf_json *model = wf_json_member(root, "model");
    const wf_json *pre_tokenizer = wf_json_member(root, "pre_tokenizer");
    if (wf_json_member(model, "type") && !has_type(model, "BPE")) /* GPT-2's names none */
        return fail_unsupported("model", model);
    WF_TRY(REFUSE(model, "byte_fallback", "dropout", "continuing_subword_prefix",
                  "end_of_word_suffix"));
    WF_TRY(REFUSE(root, "normalizer"));
    if (in_use(pre_tokenizer)) {
        WF_TRY(start_bpe(state, pre_tokenizer));
    } else {
        WF_TRY(REFUSE(model, "merges"));
        WF_TRY(wf_tokenizer_create(WEFT_TOKENIZER_CHARACTERS, &state->tokenizer));
    }
    WF_TRY(
        read_tokens(state, wf_json_member(root, "added_tokens"), wf_json_member(model, "vocab")));
    if (state->byte_level)
        WF_TRY(read_merges(state, model));
    return read_post_processor(state->tokenizer, wf_json_member(root, "post_processor"));
}

static weft_status keep_source(weft_tokenizer *tokenizer, const char *json, size_t size) {
    size_t bom = wf_utf8_bom_size(json, size);
    tokenizer->source = wf_arena_copy(&tokenizer->arena, json + bom, size - bom);
    tokenizer->source_size = size - bom;
    return tokenizer->source ? WEFT_OK : wf_fail_memory();
}

weft_status weft_tokenizer_read(const weft_host *host, const char *json, size_t size,
                                weft_tokenizer **tokenizer) {
    WF_REQUIRE(tokenizer);
    *tokenizer = NULL;
    WF_REQUIRE(json);
    wf_arena arena = {0};
    reading state = {host};
    const wf_json *root;
    weft_status status = wf_json_parse(host, json, size, &arena, &root);
    if (status == WEFT_OK)
        status = read_tokenizer(&state, root);
    if (status == WEFT_OK)
        status = keep_source(state.tokenizer, json, size);
    if (status == WEFT_OK)
        status = wf_chat_settle(state.tokenizer, host);
    wf_text_free(&state.spelling);
    wf_arena_free(&arena);
    *tokenizer = state.tokenizer;
    return wf_tokenizer_keep_if(status, tokenizer);
}
