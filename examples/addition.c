/* A transformer learns to add two-digit numbers, is tested on sums that it has not seen, and shows
 * what it attends to. It reads the four digits, and fills three blanks with those of the sum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

enum {
    BASE = 10,
    BLANK = BASE, /* the one token that is no digit */
    QUESTION = 4,
    ANSWER = 3,
    LENGTH = QUESTION + ANSWER,
    SUMS = 10000,
    UNSEEN = 1000, /* the first sums, after shuffling */
    WIDTH = 32,
    HEADS = 4,
    BATCH = 64,
    STEPS = 600,
    STEPS_PER_REPORT = 100
};

static void check(weft_status status) {
    if (status == WEFT_OK)
        return;
    fprintf(stderr, "%s\n", weft_last_error());
    exit(EXIT_FAILURE);
}

static weft_tensor trace_logits(weft_graph *graph, int64_t batch, const char *capture) {
    weft_tensor tokens = weft_input(graph, "tokens", WEFT_I32, WEFT_SHAPE(batch, LENGTH));
    weft_tensor x =
        weft_add(weft_embedding(tokens, "tokens", BASE + 1, WIDTH, NULL),
                 weft_embedding(weft_arange(graph, LENGTH), "positions", LENGTH, WIDTH, NULL));
    weft_tensor blanks = weft_slice(x, 1, QUESTION, LENGTH, 1);
    weft_multi_head_options attention = {.source = weft_slice(x, 1, 0, QUESTION, 1),
                                         .capture = capture};
    x = weft_add(blanks, weft_multi_head_attention(blanks, "attention", HEADS, &attention));
    weft_tensor hidden =
        weft_linear(weft_rms_norm(x, "mlp_norm", NULL), "up", 4 * (int64_t)WIDTH, NULL);
    x = weft_add(x, weft_linear(weft_relu(hidden), "down", WIDTH, NULL));
    return weft_linear(weft_rms_norm(x, "norm", NULL), "head", BASE, NULL);
}

/* The sum 47 + 85 is the number 4785. */
static void spell(int sum, int32_t tokens[LENGTH], int32_t answer[ANSWER]) {
    int total = sum / (BASE * BASE) + sum % (BASE * BASE);
    for (int i = QUESTION - 1; i >= 0; i--, sum /= BASE)
        tokens[i] = sum % BASE;
    for (int i = ANSWER - 1; i >= 0; i--, total /= BASE) {
        tokens[QUESTION + i] = BLANK;
        answer[i] = total % BASE;
    }
}

static void train(weft_model *model, const int *sums, int count) {
    weft_graph *graph = weft_graph_create(model);
    weft_tensor targets = weft_input(graph, "answers", WEFT_I32, WEFT_SHAPE(BATCH, ANSWER));
    weft_tensor loss = weft_cross_entropy(trace_logits(graph, BATCH, NULL), targets, NULL);
    weft_train_options options = {
        .learning_rate = 1e-2,
        .beta2 = 0.98,
        .weight_decay = 0.1,
        .clip_norm = 1,
        .schedule = {.kind = WEFT_SCHEDULE_LINEAR, .warmup_steps = 50, .total_steps = STEPS}};
    weft_trainer *trainer;
    check(weft_trainer_create(loss, &options, &trainer));
    weft_graph_destroy(graph);

    for (int step = 1; step <= STEPS; step++) {
        int32_t tokens[BATCH][LENGTH], answers[BATCH][ANSWER];
        for (int i = 0; i < BATCH; i++)
            spell(sums[(step * BATCH + i) % count], tokens[i], answers[i]);
        check(weft_program_set(weft_trainer_program(trainer), "tokens", tokens, sizeof tokens));
        check(weft_program_set(weft_trainer_program(trainer), "answers", answers, sizeof answers));
        check(weft_trainer_step(trainer));
        if (step % STEPS_PER_REPORT == 0) {
            weft_train_report report;
            check(weft_trainer_report(trainer, &report));
            printf("step %d: loss %.4f\n", step, report.loss);
        }
    }
    weft_trainer_destroy(trainer);
}

static void print_attention(const int32_t *tokens, float weights[HEADS][ANSWER][QUESTION]) {
    static const char *const places[ANSWER] = {"hundreds", "tens", "ones"};
    printf("attention in %d%d + %d%d, in percent of each head:\n%8s", tokens[0], tokens[1],
           tokens[2], tokens[3], "");
    for (int i = 0; i < HEADS * QUESTION; i++)
        printf("%s%4d", i % QUESTION == 0 ? " |" : "", tokens[i % QUESTION]);
    for (int place = 0; place < ANSWER; place++) {
        printf("\n%8s", places[place]);
        for (int i = 0; i < HEADS * QUESTION; i++)
            printf("%s%4.0f", i % QUESTION == 0 ? " |" : "",
                   100 * weights[i / QUESTION][place][i % QUESTION]);
    }
    printf("\n");
}

/* A second program, with another batch size, uses the same parameters. */
static void test(weft_model *model, const int *sums) {
    weft_graph *graph = weft_graph_create(model);
    weft_output(weft_argmax(trace_logits(graph, UNSEEN, "attention"), -1, false), "guesses");
    weft_program *program;
    check(weft_program_create(graph, NULL, &program));
    weft_graph_destroy(graph);

    static int32_t tokens[UNSEEN][LENGTH], answers[UNSEEN][ANSWER], guesses[UNSEEN][ANSWER];
    static float weights[UNSEEN][HEADS][ANSWER][QUESTION];
    for (int i = 0; i < UNSEEN; i++)
        spell(sums[i], tokens[i], answers[i]);
    check(weft_program_set(program, "tokens", tokens, sizeof tokens));
    check(weft_program_run(program));
    check(weft_program_read(program, "guesses", guesses, sizeof guesses));
    check(weft_program_read(program, "attention", weights, sizeof weights));
    weft_program_destroy(program);

    int right = 0;
    for (int i = 0; i < UNSEEN; i++)
        right += memcmp(guesses[i], answers[i], sizeof answers[i]) == 0;
    printf("right: %d of %d unseen sums\n", right, UNSEEN);
    print_attention(tokens[0], weights[0]);
}

int main(void) {
    static int sums[SUMS];
    for (int i = 0; i < SUMS; i++) {
        int other = rand() % (i + 1);
        sums[i] = sums[other];
        sums[other] = i;
    }
    weft_device *device;
    weft_model *model;
    check(weft_device_open(NULL, &device));
    check(weft_model_create(device, NULL, &model));
    train(model, sums + UNSEEN, SUMS - UNSEEN);
    test(model, sums);
    weft_model_destroy(model);
    weft_device_close(device);
    return EXIT_SUCCESS;
}
