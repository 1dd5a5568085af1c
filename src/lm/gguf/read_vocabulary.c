#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "lm/config/selection.h"
#include "lm/gguf/architectures.h"
#include "lm/gguf/vocabulary.h"
#include "tokenizer/tokenizer.h"

#define BYTE_LEVEL                                                                                 \
    "{\"type\": \"ByteLevel\", \"add_prefix_space\": false, \"trim_offsets\": true, "              \
    "\"use_regex\": false}"
#define REPLACE(from, to)                                                                          \
    "{\"type\": \"Replace\", \"pattern\": {\"String\": \"" from "\"}, \"content\": \"" to "\"}"

enum {
    LONGEST_MERGED_TOKEN = 1024 /* each of its cuts is looked up */
};

typedef struct token {
    wf_gguf_string name;
    wf_token_type type;
} token;

typedef struct vocabulary {
    const weft_gguf *file;
    const wf_pre_tokenizer *pre_tokenizer; /* NULL for SentencePiece */
    wf_arena arena;
    token *tokens;
    int32_t count;
    wf_table ids;
    wf_text json;
} vocabulary;

static bool flag(const vocabulary *self, const char *key, bool usual) {
    return wf_gguf_number(wf_gguf_find(self->file, key), usual) != 0;
}

/* WEFT_NO_TOKEN unless the key names a token of the vocabulary. */
static int32_t id_under(const vocabulary *self, const char *key, int32_t usual) {
    double id = wf_gguf_number(wf_gguf_find(self->file, key), usual);
    return id >= 0 && id < self->count ? (int32_t)id : WEFT_NO_TOKEN;
}

static int32_t id_in_role(const vocabulary *self, const char *name) {
    const wf_token_role *role = wf_token_role_at(0);
    for (int i = 1; strcmp(role->name, name) != 0; i++)
        role = wf_token_role_at(i);
    return id_under(self, role->key, self->pre_tokenizer ? WEFT_NO_TOKEN : role->usual);
}

/* Writes JSON, and then a string. */
static void put(vocabulary *self, const char *before, wf_gguf_string string) {
    wf_text_append(&self->json, before, strlen(before));
    wf_text_json_string(&self->json, string.text, string.size);
}

/* ---- Tokens ---- */

static weft_status find_list(const vocabulary *self, const char *key, bool of_strings,
                             const wf_gguf_value **list) {
    *list = wf_gguf_find(self->file, key);
    if (!*list || !(*list)->is_list || ((*list)->kind == WF_GGUF_STRING) != of_strings ||
        (!of_strings && (*list)->count != (size_t)self->count))
        return wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is not a list of %s", key,
                       of_strings ? "strings" : "a number for each token");
    return WEFT_OK;
}

static weft_status read_tokens(vocabulary *self) {
    const wf_gguf_value *names, *types = NULL;
    WF_TRY(find_list(self, WF_VOCABULARY_KEY("tokens"), true, &names));
    if (names->count > WF_MOST_TOKENS)
        return wf_fail(WEFT_ERROR_LIMIT, "it has more than %d tokens", WF_MOST_TOKENS);
    self->count = (int32_t)names->count;
    if (wf_gguf_find(self->file, WF_VOCABULARY_KEY("token_type")))
        WF_TRY(find_list(self, WF_VOCABULARY_KEY("token_type"), false, &types));
    self->tokens = WF_NEW(&self->arena, token, self->count + 1);
    const char *place = names->data;
    for (int32_t id = 0; id < self->count && self->tokens; id++) {
        wf_gguf_string name = wf_gguf_next_string(&place);
        double type = wf_gguf_item(types, (size_t)id);
        if (!wf_utf8_is_valid(name.text, name.size))
            return wf_fail(WEFT_ERROR_FORMAT, "the token %" PRId32 " is not UTF-8", id);
        /* A tokenizer.json can have neither, and no text gives them. */
        if (name.size == 0 || wf_table_get(&self->ids, name.text, name.size) != WF_NOWHERE) {
            name.text = wf_format(&self->arena, "[PAD%" PRId32 "]", id);
            name.size = strlen(name.text);
            type = WF_TOKEN_UNUSED;
        }
        bool is_known = type >= WF_TOKEN_NORMAL && type <= WF_TOKEN_BYTE;
        self->tokens[id] = (token){name, is_known ? (wf_token_type)type : WF_TOKEN_NORMAL};
        wf_table_set(&self->arena, &self->ids, name.text, name.size, id);
    }
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static void add_end(vocabulary *self, int32_t id, weft_lm_end_tokens *ends) {
    for (int i = 0; i < ends->count; i++)
        if (ends->ids[i] == id)
            return;
    if (id < 0 || ends->count == WEFT_LM_MOST_END_TOKENS)
        return;
    ends->ids[ends->count++] = id;
    if (self->tokens[id].type == WF_TOKEN_USER_DEFINED)
        self->tokens[id].type = WF_TOKEN_CONTROL;
}

/* A file names at most three. llama.cpp knows the others by their spelling. */
static void find_ends(vocabulary *self, weft_lm_end_tokens *ends) {
    static const char *const spellings[] = {"<|eot_id|>",    "<|eom_id|>", "<|im_end|>",
                                            "<end_of_turn>", "<|end|>",    "<|endoftext|>",
                                            "<eos>",         "</s>",       "<|end_of_text|>"};
    add_end(self, id_in_role(self, "eos_token"), ends);
    add_end(self, id_under(self, WF_VOCABULARY_KEY("eot_token_id"), WEFT_NO_TOKEN), ends);
    add_end(self, id_under(self, WF_VOCABULARY_KEY("eom_token_id"), WEFT_NO_TOKEN), ends);
    for (size_t i = 0; i < WF_COUNT(spellings); i++) {
        int32_t id = wf_table_get(&self->ids, spellings[i], strlen(spellings[i]));
        if (id != WF_NOWHERE && self->tokens[id].type == WF_TOKEN_CONTROL)
            add_end(self, id, ends);
    }
}

/* Phi-3's added tokens take the spaces after them along, which no key says. */
static bool strips_right(const vocabulary *self, wf_gguf_string name) {
    return !self->pre_tokenizer &&
           wf_gguf_string_is(wf_gguf_text(wf_gguf_find(self->file, WF_ARCHITECTURE_KEY)), "phi3") &&
           !wf_gguf_string_is(name, "<unk>") && !wf_gguf_string_is(name, "<s>") &&
           !wf_gguf_string_is(name, "<|endoftext|>");
}

static void put_added(vocabulary *self) {
    const char *separator = "";
    wf_text_printf(&self->json, "\"added_tokens\": [");
    for (int32_t id = 0; id < self->count; id++) {
        token at = self->tokens[id];
        bool special = at.type == WF_TOKEN_CONTROL || at.type == WF_TOKEN_UNKNOWN;
        if (!special && at.type != WF_TOKEN_USER_DEFINED)
            continue;
        wf_text_printf(&self->json, "%s\n{\"id\": %" PRId32, separator, id);
        put(self, ", \"content\": ", at.name);
        wf_text_printf(&self->json,
                       ", \"special\": %s, \"single_word\": false, \"lstrip\": false, "
                       "\"rstrip\": %s, \"normalized\": false}",
                       special ? "true" : "false", strips_right(self, at.name) ? "true" : "false");
        separator = ",";
    }
    wf_text_printf(&self->json, "],\n");
}

static void put_start_token(vocabulary *self) {
    bool usual = !self->pre_tokenizer || self->pre_tokenizer->ignores_merges;
    int32_t id = id_in_role(self, "bos_token");
    if (id == WEFT_NO_TOKEN || !flag(self, WF_VOCABULARY_KEY("add_bos_token"), usual))
        return;
    wf_gguf_string name = self->tokens[id].name;
    put(self,
        "\"post_processor\": {\"type\": \"TemplateProcessing\", "
        "\"single\": [{\"SpecialToken\": {\"type_id\": 0, \"id\": ",
        name);
    put(self,
        "}}, {\"Sequence\": {\"id\": \"A\", \"type_id\": 0}}], "
        "\"pair\": [{\"Sequence\": {\"id\": \"A\", \"type_id\": 0}}, "
        "{\"Sequence\": {\"id\": \"B\", \"type_id\": 1}}], \"special_tokens\": {",
        name);
    put(self, ": {\"id\": ", name);
    put(self, ", \"tokens\": [", name);
    wf_text_printf(&self->json, "], \"ids\": [%" PRId32 "]}}},\n", id);
}

/* ---- Byte-level BPE ---- */

static weft_status find_pre_tokenizer(vocabulary *self) {
    wf_gguf_string name = wf_gguf_text(wf_gguf_find(self->file, WF_VOCABULARY_KEY("pre")));
    for (int i = 0; (self->pre_tokenizer = wf_pre_tokenizer_at(i)); i++) {
        wf_entry entry;
        for (const char *list = self->pre_tokenizer->names; wf_next_entry(&list, &entry);)
            if (entry.size == name.size && memcmp(entry.text, name.text, name.size) == 0)
                return WEFT_OK;
    }
    if (name.size == 0)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "it does not say how a text is split into words; "
                                               "convert the model again with today's llama.cpp");
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft does not know its pre-tokenizer \"%.*s\"",
                   WF_GGUF_SHOWN(name));
}

static weft_status put_byte_level(vocabulary *self) {
    const wf_pre_tokenizer *pre = self->pre_tokenizer;
    wf_text_printf(&self->json, "\"normalizer\": %s,\n",
                   pre->composes ? "{\"type\": \"NFC\"}" : "null");
    wf_text_printf(&self->json, "\"pre_tokenizer\": {\"type\": \"Sequence\", \"pretokenizers\": [");
    for (int i = 0; i < WF_MOST_SPLITS && pre->patterns[i]; i++) {
        put(self, "{\"type\": \"Split\", \"pattern\": {\"Regex\": ",
            (wf_gguf_string){pre->patterns[i], strlen(pre->patterns[i])});
        wf_text_printf(&self->json, "}, \"behavior\": \"Isolated\", \"invert\": false}, ");
    }
    wf_text_printf(&self->json,
                   BYTE_LEVEL "]},\n\"decoder\": " BYTE_LEVEL ",\n"
                              "\"model\": {\"type\": \"BPE\", \"ignore_merges\": %s, \"merges\": [",
                   pre->ignores_merges ? "true" : "false");
    const wf_gguf_value *merges;
    WF_TRY(find_list(self, WF_VOCABULARY_KEY("merges"), true, &merges));
    const char *place = merges->data;
    for (size_t rank = 0; rank < merges->count; rank++)
        put(self, rank > 0 ? ",\n" : "\n", wf_gguf_next_string(&place));
    return WEFT_OK;
}

/* ---- SentencePiece's BPE, which joins the two neighbours that give the best score ---- */

typedef struct merge {
    double score;
    int32_t result;
    size_t cut;
} merge;

typedef WF_LIST(merge) merge_list;

static int by_score(const void *first, const void *second) {
    const merge *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->result != b->result)
        return a->result < b->result ? -1 : 1;
    return (a->cut < b->cut) - (a->cut > b->cut);
}

static weft_status list_merges(vocabulary *self, merge_list *merges) {
    const wf_gguf_value *scores;
    WF_TRY(find_list(self, WF_VOCABULARY_KEY("scores"), false, &scores));
    for (int32_t id = 0; id < self->count; id++) {
        wf_gguf_string name = self->tokens[id].name;
        double score = wf_gguf_item(scores, (size_t)id);
        if (self->tokens[id].type != WF_TOKEN_NORMAL)
            continue;
        if (isnan(score) || name.size > LONGEST_MERGED_TOKEN)
            return wf_fail(WEFT_ERROR_FORMAT,
                           "the token %" PRId32 " has no score, or more than %d bytes", id,
                           LONGEST_MERGED_TOKEN);
        for (size_t cut = 1; cut < name.size; cut++)
            if (wf_table_get(&self->ids, name.text, cut) != WF_NOWHERE &&
                wf_table_get(&self->ids, name.text + cut, name.size - cut) != WF_NOWHERE &&
                !WF_PUSH(&self->arena, merges, (merge){score, id, cut}))
                return wf_fail_memory();
    }
    if (merges->count > 0)
        qsort(merges->items, (size_t)merges->count, sizeof(merge), by_score);
    return WEFT_OK;
}

static weft_status put_sentencepiece(vocabulary *self) {
    bool prefixes = flag(self, WF_VOCABULARY_KEY("add_space_prefix"), true);
    wf_text_printf(
        &self->json,
        "\"normalizer\": {\"type\": \"Sequence\", \"normalizers\": [%s%s]},\n"
        "\"decoder\": {\"type\": \"Sequence\", \"decoders\": [%s, {\"type\": \"ByteFallback\"}, "
        "{\"type\": \"Fuse\"}%s]},\n"
        "\"model\": {\"type\": \"BPE\", \"byte_fallback\": true, \"fuse_unk\": true",
        prefixes ? "{\"type\": \"Prepend\", \"prepend\": \"" WF_SPACE_MARK "\"}, " : "",
        REPLACE(" ", WF_SPACE_MARK), REPLACE(WF_SPACE_MARK, " "),
        prefixes ? ", {\"type\": \"Strip\", \"content\": \" \", \"start\": 1, \"stop\": 0}" : "");
    int32_t unknown = id_in_role(self, "unk_token");
    if (unknown != WEFT_NO_TOKEN && self->tokens[unknown].type != WF_TOKEN_NORMAL)
        put(self, ", \"unk_token\": ", self->tokens[unknown].name);
    wf_text_printf(&self->json, ", \"merges\": [");
    merge_list merges = {0};
    WF_TRY(list_merges(self, &merges));
    for (int rank = 0; rank < merges.count; rank++) {
        size_t cut = merges.items[rank].cut;
        wf_gguf_string name = self->tokens[merges.items[rank].result].name;
        put(self, rank > 0 ? ",\n[" : "\n[", (wf_gguf_string){name.text, cut});
        put(self, ", ", (wf_gguf_string){name.text + cut, name.size - cut});
        wf_text_printf(&self->json, "]");
    }
    return WEFT_OK;
}

/* ---- The two files ---- */

static weft_status write_tokenizer(vocabulary *self) {
    wf_text_printf(&self->json, "{\"version\": \"1.0\",\n");
    put_added(self);
    put_start_token(self);
    WF_TRY(self->pre_tokenizer ? put_byte_level(self) : put_sentencepiece(self));
    wf_text_printf(&self->json, "],\n\"vocab\": {");
    for (int32_t id = 0; id < self->count; id++) {
        put(self, id > 0 ? ",\n" : "\n", self->tokens[id].name);
        wf_text_printf(&self->json, ": %" PRId32, id);
    }
    wf_text_printf(&self->json, "}}}\n");
    return self->json.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status write_settings(vocabulary *self) {
    wf_text_printf(&self->json, "{");
    const wf_token_role *role;
    for (int i = 0; (role = wf_token_role_at(i)); i++) {
        int32_t id = id_in_role(self, role->name);
        if (id == WEFT_NO_TOKEN || self->tokens[id].type == WF_TOKEN_NORMAL)
            continue;
        put(self, wf_format(&self->arena, "\"%s\": ", role->name), self->tokens[id].name);
        wf_text_printf(&self->json, ", ");
    }
    wf_gguf_string usual = wf_gguf_text(wf_gguf_find(self->file, WF_TEMPLATE_KEY));
    wf_gguf_string for_tools = wf_gguf_text(wf_gguf_find(self->file, WF_TOOL_TEMPLATE_KEY));
    if (usual.size > 0)
        put(self, "\"chat_template\": [{\"name\": \"default\", \"template\": ", usual);
    if (usual.size > 0 && for_tools.size > 0)
        put(self, "}, {\"name\": \"tool_use\", \"template\": ", for_tools);
    wf_text_printf(&self->json, "%s", usual.size > 0 ? "}]}" : "\"chat_template\": null}");
    return self->json.failed || self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status read_tokenizer(vocabulary *self, const weft_host *host,
                                  weft_tokenizer **tokenizer, weft_lm_end_tokens *ends) {
    wf_gguf_string model = wf_gguf_text(wf_gguf_find(self->file, WF_VOCABULARY_KEY("model")));
    if (wf_gguf_string_is(model, "none") || wf_gguf_string_is(model, "no_vocab"))
        return WEFT_OK;
    if (wf_gguf_string_is(model, "gpt2"))
        WF_TRY(find_pre_tokenizer(self));
    else if (!wf_gguf_string_is(model, "llama"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "its model \"%.*s\" is none of gpt2, llama, none",
                       WF_GGUF_SHOWN(model));
    WF_TRY(read_tokens(self));
    find_ends(self, ends);
    WF_TRY(write_tokenizer(self));
    WF_TRY(weft_tokenizer_read(host, self->json.data, self->json.length, tokenizer));
    self->json.length = 0;
    WF_TRY(write_settings(self));
    return weft_tokenizer_configure(*tokenizer, host, self->json.data, self->json.length);
}

weft_status wf_gguf_read_tokenizer(const weft_host *host, const weft_gguf *file,
                                   weft_tokenizer **tokenizer, weft_lm_end_tokens *ends) {
    vocabulary self = {file};
    weft_status status = read_tokenizer(&self, host, tokenizer, ends);
    wf_text_free(&self.json);
    wf_arena_free(&self.arena);
    return status == WEFT_OK ? WEFT_OK
                             : wf_fail(status, "cannot read the tokenizer: %s", weft_last_error());
}
