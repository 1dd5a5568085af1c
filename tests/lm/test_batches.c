/* What a trainer settles before it needs a device: rows, chosen layers and memory. */
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "lm/config/selection.h"
#include "lm/train/batches.h"
#include "support/support.h"
#include "weft/io.h"

#define MESSAGE(role, text) {WEFT_CHAT_##role, text, sizeof(text) - 1}

static const weft_chat_message talk[] = {
    MESSAGE(SYSTEM, "be brief"), MESSAGE(USER, "assistant\nAssistant:\n<|assistant|>"),
    MESSAGE(ASSISTANT, "WARP AND WEFT"), MESSAGE(USER, "and then"), MESSAGE(ASSISTANT, "CLOTH")};
static const weft_chat_message unanswered[] = {MESSAGE(USER, "hello")};

/* The special tokens of each form of conversation; the first closes a message. */
static const char *const forms[][6] = {
    {"<|end|>", "<|user|>", "<|assistant|>", "<|system|>", "<|endoftext|>"},
    {"<|im_end|>", "<|im_start|>", "<|endoftext|>"},
    {"<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>", "<|end_of_text|>"},
    {"<|endoftext|>"}};

static weft_tokenizer *tokenizer_with(const char *const *specials) {
    weft_tokenizer_learner *learner;
    weft_tokenizer *tokenizer;
    weft_tokenizer_options options = {WEFT_TOKENIZER_BPE, .host = weft_native_host()};
    const char *text = "assistant assistant Assistant Assistant WEFT WEFT";
    assert_ok(weft_tokenizer_learner_create(&options, &learner));
    assert_ok(weft_tokenizer_learner_add(learner, text, strlen(text)));
    for (; *specials; specials++)
        assert_ok(weft_tokenizer_learner_reserve(learner, *specials));
    assert_ok(weft_tokenizer_learner_finish(learner, &tokenizer));
    weft_tokenizer_learner_destroy(learner);
    return tokenizer;
}

static void spell_targets(const wf_batches *batches, const weft_tokenizer *tokenizer,
                          wf_text *text) {
    for (size_t i = 0, size; i < batches->rows * batches->length; i++) {
        if (batches->targets[i] < 0)
            continue;
        const char *bytes = weft_tokenizer_spell(tokenizer, batches->targets[i], &size);
        wf_text_append(text, bytes, size);
    }
}

static void each_token_of_a_reply_is_a_target_once_at_any_length(void **state) {
    (void)state;
    for (size_t form = 0; form < WF_COUNT(forms); form++) {
        weft_tokenizer *tokenizer = tokenizer_with(forms[form]);
        weft_tokens tokens = {0};
        wf_text expected = {0};
        for (int i = 0; i < 2; i++) {
            assert_ok(weft_tokenizer_encode_conversation(tokenizer, unanswered, 1, &tokens));
            assert_ok(weft_tokenizer_encode_conversation(tokenizer, talk, WF_COUNT(talk), &tokens));
            wf_text_printf(&expected, "WARP AND WEFT%sCLOTH%s", forms[form][0], forms[form][0]);
        }
        for (size_t length = 1; length < 200; length++) {
            wf_batches batches = {{tokens.ids, tokens.count}, length};
            assert_ok(wf_batches_split(&batches, weft_tokenizer_size(tokenizer), 1, tokenizer));
            assert_ok(wf_batches_allocate(&batches, wf_batches_held_rows(&batches) + 1));
            wf_batches_take_held(&batches, 0);
            wf_text found = {0};
            spell_targets(&batches, tokenizer, &found);
            assert_string_equal(found.data, expected.data);
            if (length == 199) {
                assert_int_equal(wf_batches_held_rows(&batches), 2);
                assert_true(batches.length < length);
            }
            wf_text_free(&found);
            wf_batches_free(&batches);
        }
        wf_text_free(&expected);
        weft_tokens_free(&tokens);
        weft_tokenizer_destroy(tokenizer);
    }
}

static void an_epoch_has_each_kept_conversation_once(void **state) {
    (void)state;
    weft_tokenizer *tokenizer = tokenizer_with(forms[0]);
    weft_tokens tokens = {0};
    for (const char *letter = "abcdefghij"; *letter; letter++)
        assert_ok(weft_tokenizer_encode_conversation(
            tokenizer, &(weft_chat_message){WEFT_CHAT_ASSISTANT, letter, 1}, 1, &tokens));
    wf_batches batches = {{tokens.ids, tokens.count}, 8};
    assert_ok(wf_batches_split(&batches, weft_tokenizer_size(tokenizer), 0.2, tokenizer));
    assert_ok(wf_batches_allocate(&batches, 8));
    char orders[2][9] = {{0}};
    for (int64_t epoch = 0; epoch < 2; epoch++) {
        wf_batches_draw(&batches, 8 * epoch, 8 * epoch + 8);
        for (size_t row = 0, size; row < 8; row++)
            orders[epoch][row] =
                *weft_tokenizer_spell(tokenizer, batches.targets[row * batches.length], &size);
        assert_int_equal(strspn("abcdefgh", orders[epoch]), 8);
        assert_int_equal(wf_batches_tally(&batches, 8 * epoch, 8 * epoch + 8).targets, 16);
    }
    assert_string_not_equal(orders[0], orders[1]);
    wf_batches_free(&batches);
    weft_tokens_free(&tokens);
    weft_tokenizer_destroy(tokenizer);
}

static void lists_choose_layers_by_whole_parts_of_their_names(void **state) {
    (void)state;
    const char *name = "blocks.10.mlp.up.weight";
    const char *yes[] = {
        "", "blocks", "10", "8-11", "norm, blocks.10.", "blocks.*.mlp", "9-10.mlp.up", name};
    const char *no[] = {
        "1", "0-9", "block", "mlp", "blocks.*.mlp_norm", "10-", "blocks.10.mlp.up.weight.x"};
    for (size_t i = 0; i < WF_COUNT(yes); i++)
        assert_true(wf_is_selected(yes[i], name));
    for (size_t i = 0; i < WF_COUNT(no); i++)
        assert_false(wf_is_selected(no[i], name));
}

static void recomputing_and_lora_lower_the_planned_memory(void **state) {
    (void)state;
    weft_lm_config config;
    weft_lm_recipe recipe;
    assert_ok(weft_lm_preset("char", &config, &recipe));
    config.vocabulary = 65;
    recipe.batch = 8;
    recipe.validation_fraction = 0;
    static const int32_t tokens[1000];
    const weft_lm_data data = {tokens, WF_COUNT(tokens)};
    weft_lm *lm;
    assert_ok(weft_lm_create(NULL, &config, NULL, &lm));
    weft_lm_memory plain, lean;
    assert_ok(weft_lm_estimate_memory(lm, &recipe, &data, NULL, &plain));
    assert_int_equal(plain.weights, 4 * weft_lm_parameter_count(lm));
    assert_int_equal(plain.optimizer, 2 * plain.weights);
    recipe.recompute = true;
    recipe.adapter.rank = 8;
    assert_ok(weft_lm_estimate_memory(lm, &recipe, &data, NULL, &lean));
    assert_true(lean.optimizer < plain.optimizer / 20);
    recipe.adapter.rank = 0;
    assert_ok(weft_lm_estimate_memory(lm, &recipe, &data, NULL, &lean));
    assert_true(lean.activations < plain.activations / 2);
    assert_null(weft_lm_adapter_at(lm, 0));
    weft_lm_destroy(lm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_token_of_a_reply_is_a_target_once_at_any_length),
        cmocka_unit_test(an_epoch_has_each_kept_conversation_once),
        cmocka_unit_test(lists_choose_layers_by_whole_parts_of_their_names),
        cmocka_unit_test(recomputing_and_lora_lower_the_planned_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
