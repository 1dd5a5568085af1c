/* Times libweft_cblas beside the OpenBLAS under it, on host memory, and prints a table.
 *
 * The two take turns, and each figure is the best of the rounds. The largest size comes first, so
 * that the others see a library whose device is open, if it has one that pays. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "weft/cblas.h"

#define LEAST_ROUND_SECONDS 5e-3

enum {
    SMALLEST = 4
};

typedef void gesv_function(const int *n, const int *count, double *a, const int *lda, int *pivots,
                           double *b, const int *ldb, int *info);
gesv_function dgesv_;

typedef struct library {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
    gesv_function *dgesv;
} library;

typedef struct operands {
    int n;
    void *a, *b, *c;
} operands;

typedef void workload(const library *with, const operands *on);

static clockid_t chosen_clock = CLOCK_MONOTONIC;
static long rounds = 5;

static void sgemm(const library *with, const operands *on) {
    int n = on->n;
    with->sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, on->a, n, on->b, n, 0, on->c,
                n);
}

static void dgemm(const library *with, const operands *on) {
    int n = on->n;
    with->dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, on->a, n, on->b, n, 0, on->c,
                n);
}

/* As numpy.linalg.solve does, it works on copies. b holds the right side, and then the pivots. */
static void dgesv(const library *with, const operands *on) {
    size_t n = (size_t)on->n;
    int info;
    memcpy(on->c, on->a, n * n * sizeof(double));
    memcpy(on->b, on->a, n * sizeof(double));
    with->dgesv(&on->n, &(int){1}, on->c, &on->n, (int *)((double *)on->b + n), on->b, &on->n,
                &info);
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(chosen_clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double seconds_of(workload *run, const library *with, const operands *on, long calls) {
    double started = seconds_now();
    for (long i = 0; i < calls; i++)
        run(with, on);
    return (seconds_now() - started) / (double)calls;
}

static void *random_matrix(int n, bool of_floats) {
    size_t count = (size_t)n * (size_t)n;
    void *matrix = malloc(count * (of_floats ? sizeof(float) : sizeof(double)));
    if (!matrix) {
        perror("bench_cblas");
        exit(EXIT_FAILURE);
    }
    unsigned seed = 1;
    for (size_t i = 0; i < count; i++) {
        double value = (double)rand_r(&seed) / RAND_MAX - 0.5;
        if (of_floats)
            ((float *)matrix)[i] = (float)value;
        else
            ((double *)matrix)[i] = value;
    }
    return matrix;
}

static void print_row(const char *name, workload *run, const library sides[2], int n) {
    operands on = {n, random_matrix(n, run == sgemm), random_matrix(n, run == sgemm),
                   random_matrix(n, run == sgemm)};
    long calls = 1;
    while (seconds_of(run, &sides[0], &on, calls) * (double)calls < LEAST_ROUND_SECONDS)
        calls *= 2;
    double best[] = {INFINITY, INFINITY};
    for (long turn = 0; turn < 2 * rounds; turn++)
        best[turn % 2] = fmin(best[turn % 2], seconds_of(run, &sides[turn % 2], &on, calls));
    printf("| %s %d | %.3f | %.3f | %.2f |\n", name, n, best[0] * 1e6, best[1] * 1e6,
           best[1] / best[0]);
    fflush(stdout);
    free(on.a);
    free(on.b);
    free(on.c);
}

static void find(void *openblas, const char *name, void *function) {
    void *symbol = openblas ? dlsym(openblas, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "bench_cblas: %s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    memcpy(function, (void *)&symbol, sizeof symbol);
}

int main(int count, char **arguments) {
    long largest = 8192;
    for (int option; (option = getopt(count, arguments, "cn:r:")) != -1;) {
        if (option == 'c')
            chosen_clock = CLOCK_PROCESS_CPUTIME_ID;
        else
            *(option == 'n' ? &largest : &rounds) = option == '?' ? 0 : strtol(optarg, NULL, 10);
    }
    if (largest < SMALLEST || rounds < 1) {
        fputs("Usage: bench_cblas [-n LARGEST_SIZE] [-r ROUNDS] [-c]\n"
              "-c counts CPU time, for a busy machine with OPENBLAS_NUM_THREADS=1 and no GPU.\n",
              stderr);
        return EXIT_FAILURE;
    }
    library sides[2] = {{cblas_sgemm, cblas_dgemm, dgesv_}};
    void *openblas = dlopen(OPENBLAS_PATH, RTLD_NOW | RTLD_LOCAL);
    find(openblas, "cblas_sgemm", (void *)&sides[1].sgemm);
    find(openblas, "cblas_dgemm", (void *)&sides[1].dgemm);
    find(openblas, "dgesv_", (void *)&sides[1].dgesv);
    puts("| Routine | libweft_cblas, µs | OpenBLAS, µs | Ratio |\n|---|---|---|---|");
    for (int n = (int)largest; n >= SMALLEST; n /= 2) {
        print_row("sgemm", sgemm, sides, n);
        print_row("dgemm", dgemm, sides, n);
        print_row("dgesv", dgesv, sides, n);
    }
    return EXIT_SUCCESS;
}
