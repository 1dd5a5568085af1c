/* Reading Hugging Face's tokenizer.json: its vocabulary and its model. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "tokenizer/file/parts.h"
#include "tokenizer/models/bpe.h"

enum {
    ALPHABET_END = 2 * WF_BYTE_VALUES, /* above every character that stands for a byte */
    /* WordPiece and Unigram try every length of token at each place in a word. */
    LONGEST_TRIED_TOKEN = 256,
    USUAL_WORD_CHARACTERS = 100
};

typedef struct reading {
    const weft_host *host;
    weft_tokenizer *tokenizer;
    int64_t id_limit;
    int bytes[ALPHABET_END]; /* by character: the byte that it stands for plus one, or 0 */
    wf_text spelling;
} reading;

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
    const wf_json *content = wf_json_member(entry, "content");
    if (!wf_json_is(content, WEFT_JSON_STRING) || content->size == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "an added token has no content");
    int64_t id;
    if (!wf_json_count(wf_json_member(entry, "id"), &id) || id >= state->id_limit ||
        defined(state, id))
        return fail_id(state, content->string);
    wf_piece piece = {content->string,
                      content->size,
                      .special = wf_part_has(entry, "special"),
                      .normalized = wf_part_has(entry, "normalized"),
                      .single_word = wf_part_has(entry, "single_word"),
                      .strips_left = wf_part_has(entry, "lstrip"),
                      .strips_right = wf_part_has(entry, "rstrip")};
    return wf_tokenizer_define_added(state->tokenizer, (int32_t)id, piece);
}

static weft_status read_token(reading *state, const char *name, size_t size, int64_t id) {
    weft_tokenizer *tokenizer = state->tokenizer;
    if (size == 0 || id < 0 || id >= state->id_limit)
        return fail_id(state, name);
    wf_piece earlier = defined(state, id) ? tokenizer->pieces.items[id] : (wf_piece){0};
    if (earlier.bytes &&
        (!earlier.added || earlier.size != size || memcmp(earlier.bytes, name, size) != 0))
        return fail_id(state, name);
    if (!tokenizer->numbers && size > LONGEST_TRIED_TOKEN)
        return wf_fail(WEFT_ERROR_LIMIT, "the token %" PRId64 " is past the limit of %d bytes", id,
                       LONGEST_TRIED_TOKEN);
    state->spelling.length = 0;
    WF_TRY(spell(state, name, size));
    const wf_text *spelling = &state->spelling;
    if (earlier.added && wf_words_find(&tokenizer->spellings, spelling->data, spelling->length))
        return WEFT_OK;
    WF_TRY(wf_tokenizer_define(tokenizer, (int32_t)id, spelling->data, spelling->length));
    if (earlier.added)
        tokenizer->pieces.items[id] = earlier;
    return WEFT_OK;
}

/* Unigram's vocabulary is a list of names with their scores. The others' map names to ids. */
static weft_status read_entry(reading *state, const wf_json *vocabulary, size_t index) {
    weft_tokenizer *tokenizer = state->tokenizer;
    const wf_json *entry = &vocabulary->items[index];
    if (tokenizer->model != WF_MODEL_UNIGRAM) {
        int64_t id = -1;
        wf_json_count(entry, &id);
        return read_token(state, entry->key, strlen(entry->key), id);
    }
    if (wf_part_count(entry) != 2 || !entry->items[0].string ||
        entry->items[1].kind != WEFT_JSON_NUMBER)
        return wf_fail(WEFT_ERROR_FORMAT, "the token %zu is not a name and a score", index);
    double score = tokenizer->scores[index] = entry->items[1].number;
    if (index == 0 || score < tokenizer->lowest_score)
        tokenizer->lowest_score = score;
    return read_token(state, entry->items[0].string, entry->items[0].size, (int64_t)index);
}

static weft_status read_tokens(reading *state, const wf_json *added, const wf_json *vocabulary) {
    weft_tokenizer *tokenizer = state->tokenizer;
    bool scored = tokenizer->model == WF_MODEL_UNIGRAM;
    if (!wf_json_is(vocabulary, scored ? WEFT_JSON_ARRAY : WEFT_JSON_OBJECT) ||
        vocabulary->size == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "it has no model with a vocabulary");
    if (vocabulary->size > WF_MOST_TOKENS)
        return wf_fail(WEFT_ERROR_LIMIT, "its vocabulary passes the limit of %d tokens",
                       WF_MOST_TOKENS);
    if (scored && !(tokenizer->scores = WF_NEW(&tokenizer->arena, double, vocabulary->size)))
        return wf_fail_memory();
    state->id_limit = wf_min((int64_t)(vocabulary->size + wf_part_count(added)), WF_MOST_TOKENS);
    for (size_t i = 0; i < wf_part_count(added); i++)
        WF_TRY(read_added(state, &added->items[i]));
    for (size_t i = 0; i < vocabulary->size; i++)
        WF_TRY(read_entry(state, vocabulary, i));
    for (int32_t id = 0; id < tokenizer->pieces.count; id++)
        if (!defined(state, id))
            return wf_fail(WEFT_ERROR_FORMAT, "no token has the id %" PRId32, id);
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
    } else if (wf_part_count(merge) == 2 && merge->items[0].string && merge->items[1].string) {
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
    for (size_t rank = 0; rank < wf_part_count(merges); rank++)
        WF_TRY(read_merge(state, merges, rank));
    if (!wf_part_has(model, "ignore_merges"))
        return tokenizer->model == WF_MODEL_BYTE_BPE ? wf_bpe_mark_whole(tokenizer) : WEFT_OK;
    for (int32_t id = 0; id < tokenizer->pieces.count; id++)
        tokenizer->pieces.items[id].whole = !tokenizer->pieces.items[id].added;
    return WEFT_OK;
}

/* ---- The model ---- */

static int32_t id_named(const weft_tokenizer *tokenizer, const char *name) {
    const wf_word *word = wf_words_find(&tokenizer->spellings, name, strlen(name));
    return word ? (int32_t)word->value : WEFT_NO_TOKEN;
}

static void read_unknown(weft_tokenizer *tokenizer, const wf_json *model) {
    int64_t id;
    if (wf_json_count(wf_json_member(model, "unk_id"), &id) && id < tokenizer->pieces.count)
        tokenizer->unknown = (int32_t)id;
    else if (tokenizer->model != WF_MODEL_BYTE_BPE) /* which must not lose a byte silently */
        tokenizer->unknown = id_named(tokenizer, wf_part_string(model, "unk_token", ""));
    tokenizer->fuses_unknown = wf_part_has(model, "fuse_unk");
    for (int byte = 0; wf_part_has(model, "byte_fallback") && byte < WF_BYTE_VALUES; byte++) {
        char name[sizeof "<0xFFFFFFFF>"];
        snprintf(name, sizeof name, "<0x%02X>", (unsigned char)byte);
        tokenizer->fallbacks[byte] = id_named(tokenizer, name) + 1;
    }
}

static weft_status read_model(reading *state, const wf_json *model) {
    weft_tokenizer *tokenizer = state->tokenizer;
    read_unknown(tokenizer, model);
    if (tokenizer->model == WF_MODEL_UNIGRAM)
        return WEFT_OK;
    if (tokenizer->model == WF_MODEL_WORDPIECE) {
        tokenizer->continuing_prefix = wf_format(
            &tokenizer->arena, "%s", wf_part_string(model, "continuing_subword_prefix", "##"));
        tokenizer->most_word_characters = USUAL_WORD_CHARACTERS;
        wf_json_count(wf_json_member(model, "max_input_chars_per_word"),
                      &tokenizer->most_word_characters);
        return tokenizer->arena.failed ? wf_fail_memory() : WEFT_OK;
    }
    static const char *const lacking[] = {"dropout", "continuing_subword_prefix",
                                          "end_of_word_suffix"};
    for (size_t i = 0; i < WF_COUNT(lacking); i++)
        if (wf_part_has(model, lacking[i]))
            return wf_part_refuse(lacking[i], NULL);
    return read_merges(state, model);
}

/* Older files, such as GPT-2's and BERT's, name no type. */
static weft_status choose_model(const wf_json *root, wf_model *chosen) {
    const wf_json *model = wf_json_member(root, "model");
    const char *implied = wf_json_is(wf_json_member(model, "vocab"), WEFT_JSON_ARRAY) ? "Unigram"
                          : wf_json_member(model, "max_input_chars_per_word")         ? "WordPiece"
                                                                                      : "BPE";
    const char *type = wf_part_string(model, "type", implied);
    bool byte_level = wf_is_byte_level(wf_json_member(root, "pre_tokenizer"));
    if (strcmp(type, "BPE") == 0)
        *chosen = byte_level ? WF_MODEL_BYTE_BPE : WF_MODEL_BPE;
    else if (strcmp(type, "WordPiece") == 0 && !byte_level)
        *chosen = WF_MODEL_WORDPIECE;
    else if (strcmp(type, "Unigram") == 0 && !byte_level)
        *chosen = WF_MODEL_UNIGRAM;
    else
        return wf_part_refuse(byte_level ? "byte-level model" : "model", model);
    return WEFT_OK;
}

/* ---- The file ---- */

static weft_status read_tokenizer(reading *state, const wf_json *root) {
    wf_model kind = WF_MODEL_BPE;
    WF_TRY(choose_model(root, &kind));
    uint32_t alphabet[WF_BYTE_VALUES];
    wf_byte_alphabet(alphabet);
    for (int byte = 0; kind == WF_MODEL_BYTE_BPE && byte < WF_BYTE_VALUES; byte++)
        state->bytes[alphabet[byte]] = byte + 1;
    WF_TRY(wf_tokenizer_create(kind, &state->tokenizer));
    weft_tokenizer *tokenizer = state->tokenizer;
    tokenizer->host = *state->host;
    const wf_json *model = wf_json_member(root, "model");
    WF_TRY(wf_read_normalizer(tokenizer, wf_json_member(root, "normalizer")));
    WF_TRY(wf_read_pre_tokenizer(tokenizer, wf_json_member(root, "pre_tokenizer")));
    WF_TRY(
        read_tokens(state, wf_json_member(root, "added_tokens"), wf_json_member(model, "vocab")));
    WF_TRY(read_model(state, model));
    WF_TRY(wf_read_post_processor(tokenizer, wf_json_member(root, "post_processor")));
    return wf_read_decoder(tokenizer, wf_json_member(root, "decoder"));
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
