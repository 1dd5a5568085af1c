/* What all parts share, and the pre-tokenizers and post-processors. */
#include "tokenizer/file/parts.h"

#include <string.h>

#include "base/size.h"

bool wf_part_in_use(const wf_json *part) {
    return part && (part->number != 0 || part->size > 0);
}

bool wf_part_is(const wf_json *part, const char *type) {
    return wf_json_equals(wf_json_member(part, "type"), type);
}

bool wf_part_has(const wf_json *part, const char *key) {
    return wf_part_in_use(wf_json_member(part, key));
}

const char *wf_part_string(const wf_json *part, const char *key, const char *otherwise) {
    const wf_json *member = wf_json_member(part, key);
    return wf_json_is(member, WEFT_JSON_STRING) ? member->string : otherwise;
}

size_t wf_part_count(const wf_json *list) {
    return wf_json_is(list, WEFT_JSON_ARRAY) ? list->size : 0;
}

weft_status wf_part_refuse(const char *name, const wf_json *part) {
    const char *type = wf_part_string(part, "type", "");
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft does not read this tokenizer's \"%s\"%s%s", name,
                   type[0] ? " of type " : "", type);
}

weft_status wf_read_pattern(weft_tokenizer *tokenizer, const wf_json *part, wf_pattern *pattern) {
    const wf_json *given = wf_json_member(part, "pattern"),
                  *string = wf_json_member(given, "String");
    const char *expression = wf_part_string(given, "Regex", NULL);
    if (expression)
        return wf_pattern_compile(&tokenizer->host, expression, pattern);
    if (!wf_json_is(string, WEFT_JSON_STRING) || string->size == 0)
        return wf_part_refuse("pattern", part);
    *pattern = (wf_pattern){
        .string = wf_arena_copy(&tokenizer->arena, string->string, string->size), string->size};
    return pattern->string ? WEFT_OK : wf_fail_memory();
}

/* ---- Pre-tokenizers ---- */

static weft_status read_behavior(const wf_json *part, wf_split_action *action) {
    static const char *const names[] = {"Isolated", "Removed", "Contiguous", "MergedWithPrevious",
                                        "MergedWithNext"};
    for (size_t i = 0; i < WF_COUNT(names); i++) {
        *action = (wf_split_action)i;
        if (strcmp(wf_part_string(part, "behavior", "Isolated"), names[i]) == 0)
            return WEFT_OK;
    }
    return wf_part_refuse("behavior", part);
}

static bool is_on_by_default(const wf_json *part, const char *key) {
    const wf_json *flag = wf_json_member(part, key);
    return !wf_json_is(flag, WEFT_JSON_BOOL) || flag->number != 0;
}

weft_status wf_read_metaspace(weft_tokenizer *tokenizer, const wf_json *part,
                              wf_split_stage *stage) {
    const char *mark = wf_format(&tokenizer->arena, "%s", wf_part_string(part, "replacement", ""));
    const char *scheme = wf_part_string(part, "prepend_scheme", "always");
    *stage = (wf_split_stage){WF_MARK_ALWAYS, {.string = mark, strlen(mark)}};
    if (tokenizer->arena.failed)
        return wf_fail_memory();
    if (!mark[0] || wf_next_character(mark, strlen(mark), 0) != strlen(mark))
        return wf_part_refuse("replacement", part);
    if (strcmp(scheme, "never") == 0 || !is_on_by_default(part, "add_prefix_space"))
        stage->action = WF_MARK_NEVER;
    else if (strcmp(scheme, "first") == 0)
        stage->action = WF_MARK_FIRST;
    else if (strcmp(scheme, "always") != 0)
        return wf_part_refuse("prepend_scheme", part);
    return WEFT_OK;
}

static weft_status add_stage(weft_tokenizer *tokenizer, wf_split_stage stage) {
    return wf_splitter_add(&tokenizer->splitter, &tokenizer->host, stage);
}

static weft_status add_regex(weft_tokenizer *tokenizer, wf_split_action action,
                             const char *expression) {
    return wf_splitter_add_regex(&tokenizer->splitter, &tokenizer->host, action, expression);
}

static weft_status add_byte_level(weft_tokenizer *tokenizer, const wf_json *part) {
    if (wf_part_has(part, "add_prefix_space"))
        WF_TRY(add_stage(tokenizer, (wf_split_stage){WF_MARK_ALWAYS, {.string = " ", 1}}));
    bool splits = is_on_by_default(part, "use_regex");
    return splits ? add_regex(tokenizer, WF_SPLIT_ISOLATED, WF_GPT2_PATTERN) : WEFT_OK;
}

static weft_status add_metaspace(weft_tokenizer *tokenizer, const wf_json *part) {
    wf_split_stage stage;
    WF_TRY(wf_read_metaspace(tokenizer, part, &stage));
    WF_TRY(add_stage(tokenizer, stage));
    stage.action = WF_SPLIT_MERGED_WITH_NEXT;
    return is_on_by_default(part, "split") ? add_stage(tokenizer, stage) : WEFT_OK;
}

bool wf_is_byte_level(const wf_json *pre_tokenizer) {
    const wf_json *stages = wf_json_member(pre_tokenizer, "pretokenizers");
    for (size_t i = 0; wf_part_is(pre_tokenizer, "Sequence") && i < wf_part_count(stages); i++)
        if (wf_is_byte_level(&stages->items[i]))
            return true;
    return wf_part_is(pre_tokenizer, "ByteLevel");
}

static weft_status add_sequence(weft_tokenizer *tokenizer, const wf_json *stages) {
    for (size_t i = 0; i < wf_part_count(stages); i++) {
        if (i > 0 && wf_is_byte_level(&stages->items[i - 1])) /* it would see no text, but bytes */
            return wf_part_refuse("pre_tokenizer after ByteLevel", &stages->items[i]);
        WF_TRY(wf_read_pre_tokenizer(tokenizer, &stages->items[i]));
    }
    return WEFT_OK;
}

weft_status wf_read_pre_tokenizer(weft_tokenizer *tokenizer, const wf_json *part) {
    if (!wf_part_in_use(part))
        return WEFT_OK;
    if (wf_part_is(part, "Sequence"))
        return add_sequence(tokenizer, wf_json_member(part, "pretokenizers"));
    if (wf_part_is(part, "ByteLevel"))
        return add_byte_level(tokenizer, part);
    if (wf_part_is(part, "Metaspace"))
        return add_metaspace(tokenizer, part);
    if (wf_part_is(part, "Digits"))
        return add_regex(tokenizer, WF_SPLIT_ISOLATED,
                         wf_part_has(part, "individual_digits") ? "\\p{N}" : "\\p{N}+");
    if (wf_part_is(part, "WhitespaceSplit"))
        return add_regex(tokenizer, WF_SPLIT_REMOVED, "\\s+");
    if (wf_part_is(part, "Whitespace") || wf_part_is(part, "BertPreTokenizer")) {
        WF_TRY(add_regex(tokenizer, WF_SPLIT_REMOVED, "\\s+"));
        return add_regex(tokenizer, WF_SPLIT_ISOLATED,
                         wf_part_is(part, "Whitespace") ? "[" WF_WORD_CHARACTERS "]+"
                                                        : WF_PUNCTUATION);
    }
    wf_split_stage stage = {.inverted = wf_part_has(part, "invert")};
    WF_TRY(read_behavior(part, &stage.action));
    if (wf_part_is(part, "Punctuation"))
        return add_regex(tokenizer, stage.action, WF_PUNCTUATION);
    if (!wf_part_is(part, "Split"))
        return wf_part_refuse("pre_tokenizer", part);
    WF_TRY(wf_read_pattern(tokenizer, part, &stage.pattern));
    return add_stage(tokenizer, stage);
}

/* ---- Post-processors, which may put one token before a sequence and one after it ---- */

static bool take_id(const weft_tokenizer *tokenizer, const wf_json *given, int32_t *token) {
    int64_t id;
    if (*token != WEFT_NO_TOKEN || !wf_json_count(given, &id) || id >= tokenizer->pieces.count)
        return false;
    *token = (int32_t)id;
    return true;
}

/* Such as ["[CLS]", 101]. */
static bool take_pair(const weft_tokenizer *tokenizer, const wf_json *pair, int32_t *token) {
    return wf_part_count(pair) == 2 && take_id(tokenizer, &pair->items[1], token);
}

static bool take_template(weft_tokenizer *tokenizer, const wf_json *part) {
    const wf_json *items = wf_json_member(part, "single");
    int sequences = 0;
    for (size_t i = 0; i < wf_part_count(items); i++) {
        const char *name =
            wf_part_string(wf_json_member(&items->items[i], "SpecialToken"), "id", "");
        const wf_json *ids =
            wf_json_member(wf_json_member(wf_json_member(part, "special_tokens"), name), "ids");
        wf_json special = {WEFT_JSON_NUMBER, .number = weft_tokenizer_special(tokenizer, name)};
        if (wf_json_member(&items->items[i], "Sequence"))
            sequences++;
        else if (wf_part_count(ids) > 1 ||
                 !take_id(tokenizer, wf_part_count(ids) == 1 ? ids->items : &special,
                          sequences == 0 ? &tokenizer->start_token : &tokenizer->final_token))
            return false;
    }
    return sequences == 1;
}

weft_status wf_read_post_processor(weft_tokenizer *tokenizer, const wf_json *part) {
    if (!wf_part_in_use(part) || wf_part_is(part, "ByteLevel")) /* which changes only offsets */
        return WEFT_OK;
    if (wf_part_is(part, "Sequence")) {
        const wf_json *stages = wf_json_member(part, "processors");
        for (size_t i = 0; i < wf_part_count(stages); i++)
            WF_TRY(wf_read_post_processor(tokenizer, &stages->items[i]));
        return WEFT_OK;
    }
    bool taken = false;
    if (wf_part_is(part, "BertProcessing") || wf_part_is(part, "RobertaProcessing"))
        taken = take_pair(tokenizer, wf_json_member(part, "cls"), &tokenizer->start_token) &&
                take_pair(tokenizer, wf_json_member(part, "sep"), &tokenizer->final_token);
    else if (wf_part_is(part, "TemplateProcessing"))
        taken = take_template(tokenizer, part);
    return taken ? WEFT_OK : wf_part_refuse("post_processor", part);
}
