/* Sequences in a context, each against one plain run of the decoder over its whole text. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "device/device.h"
#include "support/support.h"
#include "weft/context.h"

enum {
    VOCABULARY = 50,
    CONTEXT = 256,
    PAGE = 64,
    MOST_TOKENS = 80,
    LIKELIEST = 3
};

#define TOLERANCE 2e-4

/* Sharp attention makes each token matter. */
static const weft_lm_config config = {VOCABULARY,
                                      CONTEXT,
                                      2,
                                      2,
                                      64,
                                      .positions = WEFT_LM_ROPE,
                                      .key_value_heads = 1,
                                      .mlp_width = 16,
                                      .untied_head = true,
                                      .attention_scale = 10};

typedef struct bed {
    weft_lm *lm;
    weft_lm_context *context;
    const weft_lm_context_info *info;
    wf_random random;
    double tolerance;
} bed;

/* A sequence, and what it has drawn since it was started. */
typedef struct talk {
    weft_lm_sequence *sequence;
    const weft_lm_sequence_info *info;
    int count;
    int32_t ids[MOST_TOKENS];
    double log_probabilities[MOST_TOKENS];
    weft_lm_candidate likeliest[LIKELIEST]; /* of the last */
    bool alternates;                        /* allows even and odd ids by turns */
} talk;

static bed begin(weft_device *device, weft_lm_context_options options) {
    bed self = {.tolerance = TOLERANCE};
    options.chunk = options.chunk ? options.chunk : 16;
    assert_ok(weft_lm_create(device, &config, NULL, &self.lm));
    assert_ok(weft_lm_context_create(self.lm, NULL, &options, &self.context));
    self.info = weft_lm_context_describe(self.context);
    return self;
}

static void end(bed *self) {
    weft_lm_context_destroy(self->context);
    weft_lm_destroy(self->lm);
}

static void add_random(bed *self, talk *to, int count) {
    for (int i = 0; i < count; i++) {
        int32_t id = (int32_t)wf_random_below(&self->random, VOCABULARY);
        assert_ok(weft_lm_sequence_append(to->sequence, &id, 1));
    }
}

static talk new_talk(bed *self, const char *adapter, int length) {
    talk made = {0};
    assert_ok(weft_lm_sequence_create(self->context, &(weft_lm_sequence_options){adapter},
                                      &made.sequence));
    made.info = weft_lm_sequence_describe(made.sequence);
    add_random(self, &made, length);
    return made;
}

/* The same first tokens, but no pages. */
static talk retype(bed *self, const char *adapter, const talk *from, size_t length) {
    talk made = new_talk(self, adapter, 0);
    assert_ok(weft_lm_sequence_append(made.sequence, from->info->tokens, length));
    return made;
}

static talk fork_talk(const talk *from) {
    talk made = {0};
    assert_ok(weft_lm_sequence_fork(from->sequence, &made.sequence));
    made.info = weft_lm_sequence_describe(made.sequence);
    return made;
}

static bool keep(const weft_lm_token *token, void *user) {
    talk *self = user;
    self->ids[self->count] = token->id;
    self->log_probabilities[self->count++] = token->log_probability;
    for (int i = 0; i < token->likeliest_count; i++)
        self->likeliest[i] = token->likeliest[i];
    const uint32_t mask = token->id % 2 ? 0x55555555 : 0xaaaaaaaa;
    if (self->alternates && self->count > 1)
        assert_ok(weft_lm_sequence_allow(self->sequence, &mask, 1));
    return true;
}

static void start(talk *self, weft_generate_options options) {
    self->count = 0;
    options.on_token = keep;
    options.user = self;
    assert_ok(weft_lm_sequence_start(self->sequence, &options));
}

static void finish(bed *self) {
    while (self->info->live > 0)
        assert_ok(weft_lm_context_step(self->context));
}

static void say(bed *self, talk *who, int tokens) {
    start(who, (weft_generate_options){.tokens = tokens, .seed = wf_random_next(&self->random)});
    finish(self);
}

/* [CONTEXT, VOCABULARY]: always of one length, so that it compiles once. */
static const float *plain_logits(const bed *self, const talk *who) {
    static float logits[CONTEXT * VOCABULARY];
    int32_t ids[CONTEXT] = {0};
    memcpy(ids, who->info->tokens,
           (size_t)wf_min((int64_t)who->info->length, CONTEXT) * sizeof *ids);
    assert_ok(weft_lm_inspect(self->lm, ids, CONTEXT, &(weft_lm_inspection){logits}));
    return logits;
}

static double log_probability(const float *logits, int32_t id) {
    double total = 0;
    for (int i = 0; i < VOCABULARY; i++)
        total += exp((double)logits[i] - logits[id]);
    return -log(total);
}

static void expect_plain_chances(const bed *self, const talk *who) {
    const float *logits = plain_logits(self, who);
    size_t first = who->info->length - (size_t)who->count;
    assert_true(who->count > 0);
    for (int i = 0; i < who->count; i++) {
        double expected =
            log_probability(logits + (first + (size_t)i - 1) * VOCABULARY, who->ids[i]);
        assert_int_equal(who->info->tokens[first + (size_t)i], who->ids[i]);
        if (!(fabs(who->log_probabilities[i] - expected) < self->tolerance))
            fail_with("token %d has %g, not %g", i, who->log_probabilities[i], expected);
    }
}

static void expect_plain_logits(const bed *self, const talk *who) {
    float found[VOCABULARY];
    assert_ok(weft_lm_sequence_logits(who->sequence, found, VOCABULARY));
    const float *expected = plain_logits(self, who) + (who->info->length - 1) * VOCABULARY;
    for (int id = 0; id < VOCABULARY; id++)
        assert_true(fabsf(found[id] - expected[id]) < self->tolerance);
}

/* ---- The tests ---- */

static void draws_in_a_batch_are_those_made_alone(void **state) {
    const weft_generate_options options[] = {
        {.tokens = 20, .top_k = 1, .repetition_penalty = 3},
        {.tokens = 9, .seed = 1, .likeliest = LIKELIEST},
        {.tokens = 30, .seed = 2, .top_k = 10, .top_p = 0.8, .frequency_penalty = 0.2},
        {.tokens = 12, .seed = 3, .temperature = 0.1},
        {.tokens = 14, .seed = 4}};
    bed self = begin(*state, (weft_lm_context_options){.capacity = 512, .batch = 4});
    talk talks[WF_COUNT(options)];
    for (size_t i = 0; i < WF_COUNT(talks); i++) {
        talks[i] = new_talk(&self, NULL, (int[]){1, 3, 55, 20, 4}[i]);
        talks[i].alternates = i == 3;
        start(&talks[i], options[i]);
        assert_ok(weft_lm_context_step(self.context));
    }
    finish(&self);
    for (size_t i = 0; i < WF_COUNT(talks); i++) {
        assert_int_equal(talks[i].info->state, WEFT_LM_ENDED_BY_COUNT);
        expect_plain_chances(&self, &talks[i]);
        talk alone = retype(&self, NULL, &talks[i], talks[i].info->length - (size_t)talks[i].count);
        alone.alternates = talks[i].alternates;
        start(&alone, options[i]);
        finish(&self);
        assert_memory_equal(alone.ids, talks[i].ids, sizeof alone.ids);
    }
    for (int i = 2; i < talks[3].count; i++)
        assert_true(talks[3].ids[i] < 32 && (talks[3].ids[i] + talks[3].ids[i - 1]) % 2 == 1);
    const float *last = plain_logits(&self, &talks[1]) + (talks[1].info->length - 2) * VOCABULARY;
    for (int rank = 0; rank < LIKELIEST; rank++) {
        weft_lm_candidate found = talks[1].likeliest[rank];
        int better = 0;
        for (int id = 0; id < VOCABULARY; id++)
            better += last[id] > last[found.id];
        assert_int_equal(better, rank);
        assert_true(fabs(found.log_probability - log_probability(last, found.id)) < TOLERANCE);
    }
    end(&self);
}

/* The cache grows on the way. */
static void the_tenth_turn_reads_only_its_new_tokens(void **state) {
    bed self = begin(*state, (weft_lm_context_options){0});
    talk chat = new_talk(&self, NULL, 0);
    for (int turn = 0; turn < 10; turn++) {
        talk next = retype(&self, NULL, &chat, chat.info->length);
        weft_lm_sequence_destroy(chat.sequence);
        chat = next;
        add_random(&self, &chat, 11);
        say(&self, &chat, 5);
        assert_int_equal(chat.info->read, turn > 0 ? 12 : 11); /* and the last that was drawn */
        assert_int_equal(chat.info->reused, turn > 0 ? turn * 16 - 1 : 0);
    }
    expect_plain_chances(&self, &chat);
    assert_int_equal(self.info->capacity, 3 * PAGE);
    end(&self);
}

static void a_shared_beginning_is_read_once(void **state) {
    bed self = begin(*state, (weft_lm_context_options){.capacity = 512, .batch = 4});
    talk talks[3];
    talks[0] = new_talk(&self, NULL, 140);
    for (int i = 1; i < 3; i++) {
        talks[i] = retype(&self, NULL, &talks[0], 139);
        int32_t other = (talks[0].info->tokens[139] + i) % VOCABULARY;
        assert_ok(weft_lm_sequence_append(talks[i].sequence, (int32_t[]){other, 1, 2}, 3));
    }
    for (int i = 0; i < 3; i++)
        start(&talks[i], (weft_generate_options){.tokens = 3});
    finish(&self);
    assert_int_equal(self.info->read, 140 + 3 + 3);
    assert_int_equal(self.info->used, (2 + 3) * PAGE);
    for (int i = 0; i < 3; i++)
        expect_plain_chances(&self, &talks[i]);
    end(&self);
}

/* Five pages do not hold all four, so pages keep changing hands. */
static void no_sequence_sees_anothers_text_whatever_is_done(void **state) {
    bed self = begin(*state, (weft_lm_context_options){.capacity = 5 * (int64_t)PAGE, .batch = 4});
    talk talks[4];
    for (int i = 0; i < 4; i++)
        talks[i] = new_talk(&self, NULL, 60);
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 4; i++) {
            talk *own = &talks[i], *other = &talks[(i + 1 + round % 3) % 4];
            uint64_t choice = wf_random_below(&self.random, 4);
            if (choice < 2) {
                weft_lm_sequence_destroy(own->sequence);
                *own = choice ? fork_talk(other) : retype(&self, NULL, other, other->info->length);
            }
            weft_lm_sequence_truncate(own->sequence, 1 + wf_random_below(&self.random, 200));
            add_random(&self, own, (int)wf_random_below(&self.random, 2) * 30);
        }
        for (int i = 0; i < 4; i++)
            start(&talks[i], (weft_generate_options){.tokens = 8, .seed = (uint64_t)i});
        finish(&self);
        for (int i = 0; i < 4; i++)
            expect_plain_chances(&self, &talks[i]);
    }
    expect_plain_logits(&self, &talks[0]);
    assert_true(self.info->reused > self.info->read / 2);
    for (int i = 0; i < 4; i++)
        weft_lm_sequence_destroy(talks[i].sequence);
    assert_int_equal(self.info->used, 0);
    end(&self);
}

static void a_full_cache_loses_nothing(void **state) {
    bed self = begin(*state, (weft_lm_context_options){.capacity = 2 * (int64_t)PAGE, .batch = 4});
    talk first = new_talk(&self, NULL, 60), second = new_talk(&self, NULL, 50);
    start(&first, (weft_generate_options){.tokens = MOST_TOKENS});
    start(&second, (weft_generate_options){.tokens = 20});
    assert_fails(weft_lm_sequence_append(first.sequence, first.ids, 1), WEFT_ERROR_ARGUMENT,
                 "live");
    finish(&self);
    assert_int_equal(first.info->state, WEFT_LM_ENDED_FULL);
    assert_fails(weft_lm_sequence_finish(first.sequence), WEFT_ERROR_LIMIT, "KV cache holds 128");
    assert_int_equal(first.info->length, 2 * PAGE + 1);
    assert_int_equal(second.count, 20);
    expect_plain_chances(&self, &first);
    expect_plain_chances(&self, &second);
    assert_fails(weft_lm_sequence_append(second.sequence, first.ids, 59), WEFT_ERROR_LIMIT,
                 "the prompt has 129 tokens, and the KV cache holds 128");
    assert_fails(weft_lm_sequence_start(first.sequence, NULL), WEFT_ERROR_LIMIT, "KV cache");
    assert_fails(weft_lm_sequence_allow(second.sequence, (uint32_t[]){0, 1u << 18}, 2),
                 WEFT_ERROR_ARGUMENT, "allows no token");
    expect_plain_logits(&self, &second);
    end(&self);
}

/* The cache has one page, and the budget has no room for two more. */
static void with_no_memory_to_grow_sequences_take_turns(void **state) {
    weft_device *device = *state;
    bed self = begin(device, (weft_lm_context_options){.batch = 1});
    talk first = new_talk(&self, NULL, 10), second = new_talk(&self, NULL, 10);
    say(&self, &first, 1);
    uint64_t budget = device->usage.budget;
    device->usage.budget = device->usage.bytes + self.info->cache_bytes;
    start(&first, (weft_generate_options){.tokens = 60});
    start(&second, (weft_generate_options){.tokens = 5});
    weft_status status = WEFT_OK;
    while (status == WEFT_OK && self.info->live > 0)
        status = weft_lm_context_step(self.context);
    device->usage.budget = budget;
    assert_fails(status, WEFT_ERROR_MEMORY, "for a KV cache of 128 tokens");
    assert_int_equal(first.info->length, PAGE + 1);
    assert_int_equal(second.count, 0);
    finish(&self);
    assert_int_equal(first.count + second.count, 65);
    expect_plain_chances(&self, &first);
    expect_plain_chances(&self, &second);
    end(&self);
}

static void write_random(bed *self, const char *name, double deviation) {
    static float values[VOCABULARY * 64];
    weft_model *model = weft_lm_model(self->lm);
    int64_t count = weft_shape_count(weft_model_find(model, name)->shape);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(deviation * wf_random_normal(&self->random));
    assert_ok(weft_model_write(model, name, values, (size_t)count * sizeof *values));
}

static void each_sequence_has_its_adapter_and_follows_new_weights(void **state) {
    static const char *const names[] = {"", "one", "two"};
    bed self = begin(*state, (weft_lm_context_options){.capacity = 256});
    talk talks[3];
    talks[0] = new_talk(&self, "", 10);
    for (int i = 1; i < 3; i++) {
        weft_lm_adapter adapter = {.rank = 2, .targets = "value"};
        snprintf(adapter.name, sizeof adapter.name, "%s", names[i]);
        assert_ok(weft_lm_adapter_add(self.lm, &adapter));
        write_random(&self, "blocks.0.attention.value.lora_b", 0.1);
        talks[i] = retype(&self, names[i], &talks[0], 10);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            start(&talks[i], (weft_generate_options){.tokens = 3});
        finish(&self);
        for (int i = 0; i < 3; i++) {
            assert_ok(weft_lm_adapter_attach(self.lm, i > 0 ? names[i] : NULL));
            expect_plain_chances(&self, &talks[i]);
        }
        write_random(&self, "tokens.weight", 0.02);
    }
    assert_fails(weft_lm_adapter_merge(self.lm, "one"), WEFT_ERROR_ARGUMENT, "has a sequence");
    weft_lm_sequence_destroy(talks[1].sequence);
    assert_ok(weft_lm_adapter_merge(self.lm, "one"));
    expect_plain_logits(&self, &talks[2]);
    end(&self);
}

static void logits_that_are_not_finite_end_one_sequence_and_spoil_no_other(void **state) {
    static float table[VOCABULARY][64];
    bed self = begin(*state, (weft_lm_context_options){.capacity = PAGE});
    assert_ok(weft_model_read(weft_lm_model(self.lm), "tokens.weight", table, sizeof table));
    table[7][0] = NAN;
    assert_ok(weft_model_write(weft_lm_model(self.lm), "tokens.weight", table, sizeof table));
    talk bad = new_talk(&self, NULL, 0), good = new_talk(&self, NULL, 0);
    start(&bad, (weft_generate_options){.prompt_ids = (int32_t[]){1, 2, 7, 7, 7, 7}, 6});
    start(&good, (weft_generate_options){.prompt_ids = (int32_t[]){3, 2}, 2, .tokens = 1});
    finish(&self);
    assert_int_equal(bad.info->state, WEFT_LM_ENDED_NOT_FINITE);
    assert_int_equal(bad.count, 0);
    assert_int_equal(good.info->state, WEFT_LM_ENDED_BY_COUNT);
    end(&self);
}

static void narrow_caches_are_smaller_and_give_nearly_the_same(void **state) {
    static const struct {
        weft_lm_context_options options;
        uint64_t block_bytes;
        double tolerance;
    } cases[] = {{{256, .precision = WEFT_PRECISION_MIXED}, 64, 5e-3},
                 {{256, .cache_type = WEFT_LM_CACHE_Q8_0}, 34, 3e-2}};
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        bed self = begin(*state, cases[i].options);
        self.tolerance = cases[i].tolerance;
        assert_int_equal(self.info->cache_bytes, cases[i].block_bytes * 256 * 2 * 2);
        talk first = new_talk(&self, NULL, 20);
        say(&self, &first, 2);
        talk second = fork_talk(&first);
        start(&first, (weft_generate_options){.tokens = 4});
        say(&self, &second, 4);
        expect_plain_chances(&self, &first);
        expect_plain_chances(&self, &second);
        end(&self);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_in_a_batch_are_those_made_alone),
        cmocka_unit_test(the_tenth_turn_reads_only_its_new_tokens),
        cmocka_unit_test(a_shared_beginning_is_read_once),
        cmocka_unit_test(no_sequence_sees_anothers_text_whatever_is_done),
        cmocka_unit_test(a_full_cache_loses_nothing),
        cmocka_unit_test(with_no_memory_to_grow_sequences_take_turns),
        cmocka_unit_test(each_sequence_has_its_adapter_and_follows_new_weights),
        cmocka_unit_test(logits_that_are_not_finite_end_one_sequence_and_spoil_no_other),
        cmocka_unit_test(narrow_caches_are_smaller_and_give_nearly_the_same),
    };
    return cmocka_run_group_tests(tests, set_up_device, tear_down_device);
}
