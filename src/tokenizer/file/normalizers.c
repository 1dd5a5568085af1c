/* Reading normalizers. Those of `tokenizers` that filter or map characters become replacements. */
#include <limits.h>
#include <string.h>

#include "base/size.h"
#include "tokenizer/file/parts.h"

#define CONTROLS "[\\x00\ufffd]|(?![\\t\\n\\r])[\\p{Cc}\\p{Cf}\\p{Co}]"
#define IDEOGRAPHS                                                                                 \
    "[\u4e00-\u9fff\u3400-\u4dbf\U00020000-\U0002a6df\U0002a700-\U0002b81f"                        \
    "\U0002b920-\U0002ceaf\uf900-\ufaff\U0002f800-\U0002fa1f]"
#define NMT_CONTROLS "[\\x01-\\x08\\x0b\\x0e-\\x1f\\x7f\\x8f\\x9f]"
#define NMT_SPACES "[\\t\\n\\f\\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd]"

static weft_status add_step(weft_tokenizer *tokenizer, wf_normalizer_step step) {
    return wf_normalizer_add(&tokenizer->normalizer, &tokenizer->host, step);
}

static weft_status add_form(weft_tokenizer *tokenizer, weft_text_form form) {
    if (!tokenizer->host.normalize)
        return wf_fail(WEFT_ERROR_ARGUMENT, "this tokenizer needs a host with normalize");
    return add_step(tokenizer, (wf_normalizer_step){WF_NORMALIZE_FORM, .form = form});
}

static weft_status add_regex(weft_tokenizer *tokenizer, const char *expression, const char *content,
                             bool surrounds) {
    wf_normalizer_step step = {WF_NORMALIZE_REPLACE,
                               {.content = content, strlen(content), surrounds}};
    WF_TRY(wf_pattern_compile(&tokenizer->host, expression, &step.replacement.pattern));
    return add_step(tokenizer, step);
}

static weft_status keep_content(weft_tokenizer *tokenizer, const wf_json *part, const char *key,
                                wf_replacement *replacement) {
    const wf_json *content = wf_json_member(part, key);
    if (!wf_json_is(content, WEFT_JSON_STRING))
        return wf_part_refuse(key, part);
    replacement->content = wf_arena_copy(&tokenizer->arena, content->string, content->size + 1);
    replacement->size = content->size;
    return replacement->content ? WEFT_OK : wf_fail_memory();
}

weft_status wf_read_replace(weft_tokenizer *tokenizer, const wf_json *part, wf_normalizer *steps) {
    wf_normalizer_step step = {WF_NORMALIZE_REPLACE};
    WF_TRY(keep_content(tokenizer, part, "content", &step.replacement));
    WF_TRY(wf_read_pattern(tokenizer, part, &step.replacement.pattern));
    return wf_normalizer_add(steps, &tokenizer->host, step);
}

static weft_status add_bert(weft_tokenizer *tokenizer, const wf_json *part) {
    if (wf_part_has(part, "clean_text")) {
        WF_TRY(add_regex(tokenizer, CONTROLS, "", false));
        WF_TRY(add_regex(tokenizer, "(?! )\\s", " ", false));
    }
    if (wf_part_has(part, "handle_chinese_chars"))
        WF_TRY(add_regex(tokenizer, IDEOGRAPHS, " ", true));
    bool decided = wf_json_is(wf_json_member(part, "strip_accents"), WEFT_JSON_BOOL);
    if (wf_part_has(part, decided ? "strip_accents" : "lowercase")) {
        WF_TRY(add_form(tokenizer, WEFT_TEXT_NFD));
        WF_TRY(add_regex(tokenizer, "\\p{Mn}", "", false));
    }
    return wf_part_has(part, "lowercase") ? add_form(tokenizer, WEFT_TEXT_LOWERCASE) : WEFT_OK;
}

/* The table is written in base64. */
static weft_status add_precompiled(weft_tokenizer *tokenizer, const wf_json *part) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum {
        DIGIT_BITS = 6
    };
    const char *written = wf_part_string(part, "precompiled_charsmap", "");
    char *table = WF_NEW(&tokenizer->arena, char, strlen(written) + 1);
    if (!table)
        return wf_fail_memory();
    wf_normalizer_step step = {WF_NORMALIZE_PRECOMPILED, {.content = table}};
    for (uint32_t bits = 0, count = 0; *written && *written != '='; written++) {
        const char *digit = strchr(digits, *written);
        if (!digit)
            return wf_fail(WEFT_ERROR_FORMAT, "its \"precompiled_charsmap\" is not base64");
        bits = bits << DIGIT_BITS | (uint32_t)(digit - digits);
        count += DIGIT_BITS;
        if (count >= CHAR_BIT) {
            count -= CHAR_BIT;
            table[step.replacement.size++] = (char)(bits >> count);
        }
    }
    WF_TRY(wf_pattern_compile(&tokenizer->host, "\\X", &step.replacement.pattern));
    return add_step(tokenizer, step);
}

static weft_status add_strip(weft_tokenizer *tokenizer, const wf_json *part) {
    if (wf_part_has(part, "strip_left"))
        WF_TRY(add_step(tokenizer, (wf_normalizer_step){WF_NORMALIZE_STRIP_START}));
    if (wf_part_has(part, "strip_right"))
        WF_TRY(add_step(tokenizer, (wf_normalizer_step){WF_NORMALIZE_STRIP_END}));
    return WEFT_OK;
}

weft_status wf_read_normalizer(weft_tokenizer *tokenizer, const wf_json *part) {
    static const char *const forms[] = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase"};
    if (!wf_part_in_use(part))
        return WEFT_OK;
    for (size_t i = 0; i < WF_COUNT(forms); i++)
        if (wf_part_is(part, forms[i]))
            return add_form(tokenizer, (weft_text_form)i);
    if (wf_part_is(part, "Sequence")) {
        const wf_json *steps = wf_json_member(part, "normalizers");
        for (size_t i = 0; i < wf_part_count(steps); i++)
            WF_TRY(wf_read_normalizer(tokenizer, &steps->items[i]));
        return WEFT_OK;
    }
    if (wf_part_is(part, "Replace"))
        return wf_read_replace(tokenizer, part, &tokenizer->normalizer);
    if (wf_part_is(part, "Prepend")) {
        wf_normalizer_step step = {WF_NORMALIZE_PREPEND};
        WF_TRY(keep_content(tokenizer, part, "prepend", &step.replacement));
        return add_step(tokenizer, step);
    }
    if (wf_part_is(part, "Strip"))
        return add_strip(tokenizer, part);
    if (wf_part_is(part, "StripAccents"))
        return add_regex(tokenizer, "\\p{M}", "", false);
    if (wf_part_is(part, "BertNormalizer"))
        return add_bert(tokenizer, part);
    if (wf_part_is(part, "Precompiled"))
        return add_precompiled(tokenizer, part);
    if (!wf_part_is(part, "Nmt"))
        return wf_part_refuse("normalizer", part);
    WF_TRY(add_regex(tokenizer, NMT_CONTROLS, "", false));
    return add_regex(tokenizer, NMT_SPACES, " ", false);
}
