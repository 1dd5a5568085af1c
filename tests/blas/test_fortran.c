/* libweft_cblas against OpenBLAS, at sizes past those of Netlib's testers. All of Fortran's
 * arguments are addresses, so one table describes each call. Arguments: the letters of the types to
 * try, the greatest size, and optionally "products" for those that can go in tiles alone. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/random.h"
#include "base/size.h"
#include "weft/cblas.h"

enum {
    TRIALS = 4,
    ARRAYS = 3,
    MOST_ARGUMENTS = 16
};

/* A letter for each argument. t, u, s, d: a transposition, triangle, side or diagonal; T, H: a
 * transposition that is not C, or not T; n: a size; k: a band's width; f, r: a factor, and a real
 * one; a: the next array; l: a leading dimension; i: an increment. */
typedef struct routine {
    const char *real, *complex_name, *arguments;
    bool is_product;
} routine;

static const routine routines[] = {
    {"axpy", "axpy", "nfaiai"},
    {"scal", "scal", "nfaI"},
    {"swap", "swap", "naiai"},
    {"copy", "copy", "naiai"},
    {"rotg", "rotg", "aaar"},
    {"gemv", "gemv", "tnnfalaifai"},
    {"gbmv", "gbmv", "tnnkkfalaifai"},
    {"symv", "hemv", "unfalaifai"},
    {"sbmv", "hbmv", "unkfalaifai"},
    {"spmv", "hpmv", "unfaaifai"},
    {"trmv", "trmv", "utdnalai"},
    {"trsv", "trsv", "utdnalai"},
    {"ger", "gerc", "nnfaiaial"},
    {"syr", "her", "unraial"},
    {"spr2", "hpr2", "unfaiaia"},
    {"gemm", "gemm", "ttnnnfalalfal", true},
    {"syrk", "syrk", "uTnnfalfal", true},
    {NULL, "herk", "uHnnralral", true},
    {"syr2k", "her2k", "uHnnfalalral", true},
    {"symm", "hemm", "sunnfalalfal"},
    {"trmm", "trmm", "sutdnnfalal"},
    {"trsm", "trsm", "sutdnnfalal"},
};

typedef void function(void *, void *, void *, void *, void *, void *, void *, void *, void *,
                      void *, void *, void *, void *, void *, void *, void *);

typedef union value {
    char letter;
    int64_t integer; /* which a little-endian machine also reads as an int */
    float floats[2];
    double doubles[2];
} value;

static const char *types = "sdcz";
static int64_t most = 70;
static bool products_alone;
static wf_random seeded;

static int64_t below(int64_t bound) {
    return (int64_t)wf_random_below(&seeded, (uint64_t)bound);
}

static bool has_doubles(char type) {
    return type == 'd' || type == 'z';
}

static double get(char type, const void *reals, int64_t i) {
    return has_doubles(type) ? ((const double *)reals)[i] : ((const float *)reals)[i];
}

static void put(char type, void *reals, int64_t i, double real) {
    if (has_doubles(type))
        ((double *)reals)[i] = real;
    else
        ((float *)reals)[i] = (float)real;
}

static value choose(char kind, char type) {
    static const char *const letters[] = {"tNtC", "uUl", "sLR", "dNU", "TNT", "HNC"};
    for (size_t i = 0; i < WF_COUNT(letters); i++)
        if (letters[i][0] == kind)
            return (value){letters[i][1 + below((int64_t)strlen(letters[i]) - 1)]};
    if (kind == 'f' || kind == 'r') {
        value factor = {.doubles = {0}};
        put(type, &factor, 0, below(4) == 0 ? 0 : -0.75);
        put(type, &factor, 1, get(type, &factor, 0) * (double)(below(3) - 1));
        return factor;
    }
    static const int64_t increments[] = {1, 1, 2, -3};
    if (kind == 'i' || kind == 'I')
        return (value){.integer = increments[below(kind == 'i' ? 4 : 3)]};
    return (value){.integer = kind == 'l'   ? most + 1
                              : kind == 'k' ? below(most / 2)
                                            : most - below(most / 2)};
}

static void call(void *library, const char *name, const char *kinds, value *values, char *arrays,
                 size_t bytes) {
    static const size_t length = 1;
    void *at[MOST_ARGUMENTS], *symbol = dlsym(library, name);
    for (size_t i = 0, next = 0; i < MOST_ARGUMENTS; i++) {
        if (i < strlen(kinds))
            at[i] = kinds[i] == 'a' ? arrays + bytes * next++ : (void *)&values[i];
        else
            memcpy((void *)&at[i], &length, sizeof length);
    }
    function *run;
    memcpy((void *)&run, (void *)&symbol, sizeof run);
    if (!run)
        fail_msg("there is no %s", name);
    else
        run(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], at[10], at[11],
            at[12], at[13], at[14], at[15]);
}

static void try_once(void *openblas, const routine *tested, char type, bool has_64_bits) {
    int64_t parts = type == 'c' || type == 'z' ? 2 : 1, count = most * (most + 1) * parts;
    size_t bytes = (size_t)count * (has_doubles(type) ? sizeof(double) : sizeof(float));
    char *ours = test_malloc(ARRAYS * bytes), *theirs = test_malloc(ARRAYS * bytes);
    /* A heavy diagonal keeps the first array well conditioned, as does a unit one. */
    for (int64_t i = 0; i < ARRAYS * count; i++) {
        double real = 1.5 * wf_random_uniform(&seeded) - 0.5;
        bool on_diagonal = i / parts % (most + 2) == 0;
        put(type, ours, i, i >= count ? real : on_diagonal ? 2 + real : real / (double)most);
    }
    memcpy(theirs, ours, ARRAYS * bytes);
    value values[MOST_ARGUMENTS];
    for (size_t i = 0; tested->arguments[i]; i++)
        values[i] = choose(tested->arguments[i], type);
    char name[32];
    const char *stem = parts == 2 ? tested->complex_name : tested->real;
    snprintf(name, sizeof name, "%c%s_", type, stem);
    call(openblas, name, tested->arguments, values, theirs, bytes);
    snprintf(name, sizeof name, "%c%s_%s", type, stem, has_64_bits ? "64_" : "");
    call(RTLD_DEFAULT, name, tested->arguments, values, ours, bytes);

    double scale = 0, tolerance = !has_doubles(type)              ? 1e-5
                                  : weft_cblas_double_bits() < 53 ? 1e-12
                                                                  : 2e-14;
    for (int64_t i = 0; i < ARRAYS * count; i++)
        scale = fmax(scale, fabs(get(type, theirs, i)));
    for (int64_t i = 0; i < ARRAYS * count; i++)
        if (!(fabs(get(type, ours, i) - get(type, theirs, i)) <= tolerance * scale))
            fail_msg("%s: real %d is %.17g, not %.17g", name, (int)i, get(type, ours, i),
                     get(type, theirs, i));
    test_free(ours);
    test_free(theirs);
}

static void each_routine_agrees_with_openblas(void **state) {
    (void)state;
    void *openblas = dlopen(OPENBLAS_PATH, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(openblas);
    seeded = wf_random_stream(1, 0);
    for (const char *type = types; *type; type++)
        for (const routine *tested = routines; tested < routines + WF_COUNT(routines); tested++)
            for (int i = 0; i < TRIALS; i++)
                if ((tested->is_product || !products_alone) &&
                    (tested->real || strchr("cz", *type)))
                    try_once(openblas, tested, *type, i % 2 == 1);
}

int main(int count, char **arguments) {
    types = count > 1 ? arguments[1] : types;
    most = count > 2 ? strtol(arguments[2], NULL, 10) : most;
    products_alone = count > 3;
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_routine_agrees_with_openblas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
