#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "lm/gguf/vocabulary.h"
#include "lm/model/lm.h"
#include "tokenizer/file/parts.h"

typedef struct vocabulary {
    const weft_lm *lm;
    const weft_tokenizer *tokenizer;
    weft_gguf *file;
    wf_arena arena;
    const wf_json *root; /* of the tokenizer.json */
    const char **names;  /* by id, as that spells them */
} vocabulary;

static weft_status refuse(const char *what) {
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "llama.cpp does not have this tokenizer's %s", what);
}

/* ---- What comes before the model ---- */

typedef struct stages {
    const char *patterns[WF_MOST_SPLITS];
    int count;
    bool composes, prefixes;
    bool is_foreign; /* there is one that a file cannot describe */
} stages;

static void add_pattern(stages *found, const char *pattern) {
    if (pattern && found->count < WF_MOST_SPLITS)
        found->patterns[found->count++] = pattern;
    else
        found->is_foreign = true;
}

static const char *pattern_of(const wf_json *part, const char *kind) {
    return wf_part_string(wf_json_member(part, "pattern"), kind, NULL);
}

/* Gemma splits at spaces after it has replaced them all. */
static bool is_about_spaces(const wf_json *part) {
    return pattern_of(part, "String") && strcmp(pattern_of(part, "String"), " ") == 0;
}

/* Keeping the matches is the same as removing what lies between them, if nothing does. */
static bool isolates(const wf_json *part) {
    const char *behavior = wf_part_string(part, "behavior", "Isolated");
    return strcmp(behavior, wf_part_has(part, "invert") ? "Removed" : "Isolated") == 0;
}

/* Takes a normalizer or a pre-tokenizer. */
static void list_stages(const wf_json *part, bool byte_level, stages *found) {
    const wf_json *inner = wf_json_member(part, "normalizers");
    inner = inner ? inner : wf_json_member(part, "pretokenizers");
    for (size_t i = 0; i < wf_part_count(inner); i++)
        list_stages(&inner->items[i], byte_level, found);
    if (inner || !wf_part_in_use(part))
        return;
    if (wf_part_is(part, "NFC")) {
        found->composes = true;
    } else if (wf_part_is(part, "ByteLevel")) {
        found->is_foreign |= wf_part_has(part, "add_prefix_space");
        if (!wf_json_member(part, "use_regex") || wf_part_has(part, "use_regex"))
            add_pattern(found, WF_GPT2_PATTERN);
    } else if (byte_level && wf_part_is(part, "Digits")) {
        add_pattern(found, wf_part_has(part, "individual_digits") ? "\\p{N}" : "\\p{N}+");
    } else if (byte_level) {
        add_pattern(found,
                    wf_part_is(part, "Split") && isolates(part) ? pattern_of(part, "Regex") : NULL);
    } else if (wf_part_is(part, "Metaspace")) {
        found->prefixes = strcmp(wf_part_string(part, "prepend_scheme", "always"), "never") != 0;
    } else if (wf_part_is(part, "Prepend")) {
        found->prefixes = true;
    } else {
        found->is_foreign |= !is_about_spaces(part);
    }
}

static bool has_patterns(const wf_pre_tokenizer *pre, const stages *found) {
    for (int i = 0; i < WF_MOST_SPLITS; i++)
        if (strcmp(pre->patterns[i] ? pre->patterns[i] : "",
                   found->patterns[i] ? found->patterns[i] : "") != 0)
            return false;
    return true;
}

/* Of those that split alike, it is the one that agrees in most else. */
static weft_status put_pre_tokenizer(const vocabulary *self, const stages *found) {
    bool ignores_merges = wf_part_has(wf_json_member(self->root, "model"), "ignore_merges");
    const wf_pre_tokenizer *pre, *best = NULL;
    int best_score = -1;
    for (int i = 0; (pre = wf_pre_tokenizer_at(i)); i++) {
        int score = (pre->ignores_merges == ignores_merges) + (pre->composes == found->composes);
        if (has_patterns(pre, found) && score > best_score) {
            best = pre;
            best_score = score;
        }
    }
    if (!best)
        return refuse("way of splitting a text into words");
    wf_gguf_add_text(
        self->file, WF_VOCABULARY_KEY("pre"),
        wf_format(&self->file->arena, "%.*s", (int)strcspn(best->names, " "), best->names));
    return WEFT_OK;
}

/* ---- Tokens and merges ---- */

static weft_status name_tokens(vocabulary *self) {
    const weft_tokenizer *tokenizer = self->tokenizer;
    const wf_json *entries = wf_json_member(wf_json_member(self->root, "model"), "vocab");
    if (tokenizer->pieces.count > self->lm->config.vocabulary)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the tokenizer has %d tokens, and the decoder %" PRId64,
                       tokenizer->pieces.count, self->lm->config.vocabulary);
    self->names = WF_NEW(&self->arena, const char *, self->lm->config.vocabulary);
    if (!self->names)
        return wf_fail_memory();
    for (size_t i = 0; i < entries->size; i++) {
        const char *name = entries->items[i].key;
        /* llama.cpp replaces a text's spaces, even where the tokenizer has a token for one. */
        bool is_space = strcmp(name, " ") == 0 && tokenizer->model == WF_MODEL_BPE;
        self->names[(size_t)entries->items[i].number] = is_space ? WF_SPACE_MARK : name;
    }
    for (int32_t id = 0; id < self->lm->config.vocabulary; id++) {
        if (id >= tokenizer->pieces.count)
            self->names[id] = wf_format(&self->arena, "[PAD%" PRId32 "]", id);
        else if (tokenizer->pieces.items[id].added)
            self->names[id] = tokenizer->pieces.items[id].added;
    }
    return WEFT_OK;
}

static wf_token_type type_of(const weft_tokenizer *tokenizer, int32_t id) {
    if (id >= tokenizer->pieces.count)
        return WF_TOKEN_UNUSED;
    if (id == tokenizer->unknown)
        return WF_TOKEN_UNKNOWN;
    const wf_piece *piece = &tokenizer->pieces.items[id];
    if (piece->added)
        return piece->special ? WF_TOKEN_CONTROL : WF_TOKEN_USER_DEFINED;
    bool is_byte = piece->size == 1 && tokenizer->fallbacks[(uint8_t)piece->bytes[0]] == id + 1;
    return is_byte ? WF_TOKEN_BYTE : WF_TOKEN_NORMAL;
}

static void put_tokens(const vocabulary *self) {
    size_t count = (size_t)self->lm->config.vocabulary;
    wf_text names = {0}, types = {0};
    for (size_t id = 0; id < count; id++) {
        wf_gguf_append_string(&names, self->names[id], strlen(self->names[id]));
        wf_gguf_append_number(&types, WF_GGUF_I32, type_of(self->tokenizer, (int32_t)id));
    }
    wf_gguf_add_list(self->file, WF_VOCABULARY_KEY("tokens"), WF_GGUF_STRING, count, &names);
    wf_gguf_add_list(self->file, WF_VOCABULARY_KEY("token_type"), WF_GGUF_I32, count, &types);
}

static void put_merges(vocabulary *self) {
    const weft_tokenizer *tokenizer = self->tokenizer;
    wf_text merges = {0};
    for (int rank = 0; rank < tokenizer->merges.count; rank++) {
        wf_merge merge = tokenizer->merges.items[rank];
        const char *pair =
            wf_format(&self->arena, "%s %s", self->names[merge.left], self->names[merge.right]);
        wf_gguf_append_string(&merges, pair, strlen(pair));
    }
    wf_gguf_add_list(self->file, WF_VOCABULARY_KEY("merges"), WF_GGUF_STRING,
                     (size_t)tokenizer->merges.count, &merges);
}

/* SentencePiece has scores in place of merges: the earlier a token is made, the higher. */
static void put_scores(vocabulary *self) {
    const weft_tokenizer *tokenizer = self->tokenizer;
    size_t count = (size_t)self->lm->config.vocabulary;
    int *ranks = WF_NEW(&self->arena, int, count); /* from 1 */
    for (int rank = tokenizer->merges.count; ranks && rank > 0; rank--)
        ranks[tokenizer->merges.items[rank - 1].result] = rank;
    wf_text scores = {0};
    for (size_t id = 0; ranks && id < count; id++)
        wf_gguf_append_number(&scores, WF_GGUF_F32,
                              ranks[id] > 0 ? -ranks[id] : -tokenizer->merges.count - 1);
    wf_gguf_add_list(self->file, WF_VOCABULARY_KEY("scores"), WF_GGUF_F32, count, &scores);
}

/* ---- Conversations ---- */

static void put_id(const vocabulary *self, const char *key, int32_t id) {
    if (id != WEFT_NO_TOKEN && !wf_gguf_find(self->file, key))
        wf_gguf_add_number(self->file, key, WF_GGUF_U32, id);
}

/* Generation stops at the tokens under three keys. The first is also "eos_token" to a template. */
static void put_end_tokens(const vocabulary *self, bool chats) {
    static const char *const keys[] = {WF_VOCABULARY_KEY("eos_token_id"),
                                       WF_VOCABULARY_KEY("eot_token_id"),
                                       WF_VOCABULARY_KEY("eom_token_id")};
    const char *named = weft_tokenizer_named_token(self->tokenizer, "eos_token");
    int32_t ids[3 + WEFT_LM_MOST_END_TOKENS] = {
        named ? weft_tokenizer_special(self->tokenizer, named) : WEFT_NO_TOKEN,
        chats ? weft_tokenizer_reply_end(self->tokenizer) : WEFT_NO_TOKEN};
    int count = 2, own_count;
    const int32_t *own = wf_lm_end_tokens(self->lm, &own_count);
    for (int i = 0; i < wf_min(own_count, WEFT_LM_MOST_END_TOKENS); i++)
        ids[count++] = own[i];
    ids[count++] = wf_origin_text_end(&self->lm->origin, self->tokenizer);
    size_t written = 0;
    for (int i = 0; i < count && written < WF_COUNT(keys); i++) {
        int first = 0;
        while (ids[first] != ids[i])
            first++;
        if (first == i && ids[i] != WEFT_NO_TOKEN)
            put_id(self, keys[written++], ids[i]);
    }
}

static void put_settings(const vocabulary *self) {
    const weft_tokenizer *tokenizer = self->tokenizer;
    bool chats = self->lm->origin.learned_chats || tokenizer->chat.own;
    put_end_tokens(self, chats);
    put_id(self, WF_VOCABULARY_KEY("bos_token_id"), tokenizer->start_token);
    const wf_token_role *role;
    for (int i = 0; (role = wf_token_role_at(i)); i++) {
        const char *spelling = weft_tokenizer_named_token(tokenizer, role->name);
        if (spelling)
            put_id(self, role->key, weft_tokenizer_special(tokenizer, spelling));
    }
    wf_gguf_add_number(self->file, WF_VOCABULARY_KEY("add_bos_token"), WF_GGUF_BOOL,
                       tokenizer->start_token != WEFT_NO_TOKEN);
    /* By this name alone does llama.cpp know that special tokens take the spaces after them. */
    int32_t user = weft_tokenizer_special(tokenizer, "<|user|>");
    if (user != WEFT_NO_TOKEN && tokenizer->pieces.items[user].strips_right)
        wf_gguf_add_text(self->file, "general.name", "phi3");
    if (chats && tokenizer->chat.usual.source)
        wf_gguf_add_text(self->file, WF_TEMPLATE_KEY, tokenizer->chat.usual.source);
    if (tokenizer->chat.for_tools.source)
        wf_gguf_add_text(self->file, WF_TOOL_TEMPLATE_KEY, tokenizer->chat.for_tools.source);
}

/* ---- The whole ---- */

typedef struct parsing {
    vocabulary *self;
    const weft_host *host;
} parsing;

static weft_status parse(const void *json, size_t size, void *user) {
    const parsing *job = user;
    return wf_json_parse(job->host, json, size, &job->self->arena, &job->self->root);
}

static weft_status write_tokenizer(vocabulary *self, const weft_host *host) {
    wf_model model = self->tokenizer->model;
    bool byte_level = model == WF_MODEL_BYTE_BPE;
    if (!byte_level && model != WF_MODEL_BPE)
        return refuse("model in a decoder; it has BPE");
    /* The text comes in one piece. */
    WF_TRY(weft_tokenizer_write(self->tokenizer, (weft_writer){parse, &(parsing){self, host}}));
    stages found = {0};
    list_stages(wf_json_member(self->root, "normalizer"), byte_level, &found);
    list_stages(wf_json_member(self->root, "pre_tokenizer"), byte_level, &found);
    if (found.is_foreign)
        return refuse("normalizer or pre-tokenizer");
    wf_gguf_add_text(self->file, WF_VOCABULARY_KEY("model"), byte_level ? "gpt2" : "llama");
    if (byte_level)
        WF_TRY(put_pre_tokenizer(self, &found));
    else
        wf_gguf_add_number(self->file, WF_VOCABULARY_KEY("add_space_prefix"), WF_GGUF_BOOL,
                           found.prefixes);
    WF_TRY(name_tokens(self));
    put_tokens(self);
    (byte_level ? put_merges : put_scores)(self);
    put_settings(self);
    return self->arena.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_gguf_write_tokenizer(const weft_host *host, const weft_lm *lm,
                                    const weft_tokenizer *tokenizer, weft_gguf *file) {
    if (!tokenizer) {
        wf_gguf_add_text(file, WF_VOCABULARY_KEY("model"), "none");
        return WEFT_OK;
    }
    if (tokenizer->chat.refusal) /* the file would pass for that of a model that does not chat */
        return wf_fail(WEFT_ERROR_IO, "%s", tokenizer->chat.refusal);
    vocabulary self = {lm, tokenizer, file};
    weft_status status = write_tokenizer(&self, host);
    wf_arena_free(&self.arena);
    return status;
}
