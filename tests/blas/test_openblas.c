/* Every routine against OpenBLAS: each combination of choices at small sizes, and some at sizes of
 * up to a few thousand. Arguments: "single" or "double", and optionally how many times as many
 * larger trials to make, which also makes some large in every dimension. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "blas/trial.h"

enum {
    COMBINATIONS = 32, /* of layout, side, triangle, transposition and diagonal */
    SMALL = 12,
    MOST_ROUTINES = 64
};

typedef struct sizes {
    int m, n, k;
    bool aligned;
} sizes;

/* None is on a tile's grid. */
static const sizes larger[][5] = {
    [1] = {{1, 5003, 0, true}, {2, 70001}, {3, 1000003, 0, true}, {0, 257}, {1, 3000001}},
    [2] = {{132, 196, 5, true},
           {67, 259, 70},
           {2051, 1031, 150},
           {12, 2060, 0, true},
           {3004, 3020, 1501, true}},
    [3] = {{132, 76, 100, true},
           {259, 261, 263},
           {2051, 37, 130},
           {20, 28, 3004, true},
           {2051, 1539, 1027}},
};

static int effort = 1;

static void run_trial(bench *self, const routine *tested, int choices, sizes size, double alpha,
                      double beta) {
    trial t = {self,
               self->blas,
               .layout = WEFT_ROW_MAJOR + (choices & 1),
               .trans = WEFT_NO_TRANS + (choices >> 1 & 1),
               .uplo = WEFT_UPPER + (choices >> 2 & 1),
               .side = WEFT_LEFT + (choices >> 3 & 1),
               .diag = WEFT_NON_UNIT + (choices >> 4 & 1),
               .trans_b = WEFT_NO_TRANS + (choices >> 4 & 1),
               .m = size.m,
               .n = size.n,
               .k = size.k,
               .alpha = alpha,
               .beta = beta,
               .aligned = size.aligned};
    char what[100];
    snprintf(what, sizeof what, "%s with choices %d, m %d, n %d, k %d", tested->name, choices, t.m,
             t.n, t.k);
    tested->run(&t);
    check_arrays(self, what);
}

static int below(bench *self, int bound) {
    return (int)wf_random_below(&self->random, (uint64_t)bound);
}

static bench *current;

static void test_routine(void **state) {
    const routine *tested = *state;
    bench *self = current;
    drop_arrays(self);
    self->random = wf_random_stream(1, (uint64_t)(tested - routines));
    const double alphas[] = {-0.75, 1.375, 0.625, 0};
    const double betas[] = {1.25, -0.5, 0};
    for (int choices = 0; choices < COMBINATIONS; choices++) {
        sizes size = {below(self, SMALL)};
        size.n = below(self, SMALL);
        size.k = below(self, SMALL);
        double alpha = alphas[below(self, WF_COUNT(alphas))];
        run_trial(self, tested, choices, size, alpha, betas[below(self, WF_COUNT(betas))]);
    }
    /* From this size on, these multiply a copy of their triangle. */
    bool copies = strcmp(tested->name, "symm") == 0 || strcmp(tested->name, "trmm") == 0;
    for (int choices = 0; choices < COMBINATIONS && copies; choices++)
        run_trial(self, tested, choices, (sizes){257, 260}, alphas[0], betas[0]);
    int count = (int)WF_COUNT(larger[0]) - 1;
    for (int i = 0; i < count * effort; i++)
        run_trial(self, tested, below(self, COMBINATIONS), larger[tested->level][i % count],
                  alphas[0], betas[i % WF_COUNT(betas)]);
    if (effort > 1)
        run_trial(self, tested, below(self, COMBINATIONS), larger[tested->level][count], alphas[0],
                  betas[0]);
}

int main(int count, char **arguments) {
    bool single = count < 2 || strcmp(arguments[1], "single") == 0;
    if (count > 2)
        effort = (int)strtol(arguments[2], NULL, 10);
    struct CMUnitTest tests[MOST_ROUTINES];
    size_t total = 0;
    for (; routines[total].name; total++)
        tests[total] = (struct CMUnitTest){routines[total].name, test_routine,
                                           .initial_state = (void *)&routines[total]};
    void *state;
    (single ? set_up_single : set_up_double)(&state);
    current = state;
    int failed = _cmocka_run_group_tests("blas against OpenBLAS", tests, total, NULL, NULL);
    tear_down_bench(&state);
    return failed;
}
