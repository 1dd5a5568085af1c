#include "lm/gguf/vocabulary.h"

#include "base/size.h"
#include "lm/model/origin.h"
#include "tokenizer/stages/split.h"

/* The patterns are spelled as in the models' own tokenizer.json, by which an export knows them. */
#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define BEFORE_WORD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define GPT4_PATTERN(digits)                                                                       \
    CONTRACTION "|" BEFORE_WORD "\\p{L}+|" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES
#define CASED_PATTERN(ending, digits)                                                              \
    BEFORE_WORD UPPER "*" LOWER "+" ending "|" BEFORE_WORD UPPER "+" LOWER "*" ending "|" digits   \
                      "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES

static const wf_pre_tokenizer pre_tokenizers[] = {
    {"gpt-2 phi-2 mellum granite-docling trillion jais", {WF_GPT2_PATTERN}},
    {"olmo mpt", {WF_GPT2_PATTERN}, .composes = true},
    {"smollm starcoder refact codeshell minerva-7b", {"\\p{N}", WF_GPT2_PATTERN}},
    {"llama-bpe llama3 llama-v3 falcon3 pixtral", {GPT4_PATTERN("\\p{N}{1,3}")}, true},
    {"dbrx smaug-bpe glm4 chatglm-bpe", {GPT4_PATTERN("\\p{N}{1,3}")}},
    {"qwen2 deepseek-r1-qwen megrez", {GPT4_PATTERN("\\p{N}")}, .composes = true},
    {"stablelm2", {GPT4_PATTERN("\\p{N}")}},
    {"tekken", {CASED_PATTERN("", "\\p{N}")}, true},
    {"gpt-4o llama4", {CASED_PATTERN(CONTRACTION "?", "\\p{N}{1,3}")}},
    {"deepseek-coder",
     {"[\r\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+",
      "\\p{N}"}},
    {"default", {"[\\p{P}\\$\\+<=>\\^~\\|]+", WF_GPT2_PATTERN, "\\p{N}+", "[0-9][0-9][0-9]"}},
};

static const wf_token_role token_roles[] = {
    {"bos_token", WF_VOCABULARY_KEY("bos_token_id"), 1},
    {"eos_token", WF_VOCABULARY_KEY("eos_token_id"), 2},
    {"unk_token", WF_VOCABULARY_KEY("unknown_token_id"), 0},
    {"pad_token", WF_VOCABULARY_KEY("padding_token_id"), WEFT_NO_TOKEN},
};

#define SAMPLING(name, key) {#name, "general.sampling." key, offsetof(wf_generation_defaults, name)}
static const wf_sampling_key sampling_keys[] = {
    SAMPLING(top_k, "top_k"),      SAMPLING(top_p, "top_p"),
    SAMPLING(min_p, "min_p"),      SAMPLING(repetition_penalty, "penalty_repeat"),
    SAMPLING(temperature, "temp"),
};

const wf_pre_tokenizer *wf_pre_tokenizer_at(int index) {
    return (size_t)index < WF_COUNT(pre_tokenizers) ? &pre_tokenizers[index] : NULL;
}

const wf_token_role *wf_token_role_at(int index) {
    return (size_t)index < WF_COUNT(token_roles) ? &token_roles[index] : NULL;
}

const wf_sampling_key *wf_sampling_key_at(int index) {
    return (size_t)index < WF_COUNT(sampling_keys) ? &sampling_keys[index] : NULL;
}
