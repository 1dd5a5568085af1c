/* Where each call goes, and what is said about it. */
#include "blas/cblas/route.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blas/cblas/device.h"
#include "blas/cblas/host.h"
#include "blas/cblas/perform.h"
#include "blas/kernels.h"
#include "device/threads.h"
#include "weft/cblas.h"

enum {
    FORTRAN_NAME_LENGTH = 6
};

typedef enum side {
    FASTER,
    DEVICE,
    HOST
} side;

/* What became of a call on the device. */
typedef struct outcome {
    bool is_done;
    int position;                  /* of an argument that was refused, from 1 */
    char message[WF_MESSAGE_SIZE]; /* empty unless something failed */
} outcome;

static struct {
    side side;
    bool reports;
    int cores;
} settings;

/* A child of fork has neither the driver's threads nor any that holds the lock. */
static bool is_child;

static _Atomic double forgone;           /* seconds that a device might have saved so far */
static atomic_bool is_useless[WF_KINDS]; /* the device, for those numbers */
static wf_costs costs[WF_KINDS];         /* zeros until they are measured, under the lock */
static wf_symbol *_Atomic used;

/* ---- Settings, and the report ---- */

static void read_environment(void) {
    static const char *const sides[] = {[FASTER] = "auto", [DEVICE] = "device", [HOST] = "host"};
    const char *given = getenv("WEFT_BLAS"), *report = getenv("WEFT_BLAS_REPORT");
    bool is_known = !given || !given[0];
    for (size_t i = 0; i < WF_COUNT(sides) && !is_known; i++) {
        is_known = strcmp(given, sides[i]) == 0;
        settings.side = is_known ? (side)i : FASTER;
    }
    if (!is_known)
        fprintf(stderr,
                "libweft_cblas: WEFT_BLAS is \"%s\", not auto, device or host; using auto\n",
                given);
    settings.reports = report && report[0] && strcmp(report, "0") != 0;
    settings.cores = wf_usable_cores();
}

static void read_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

#ifndef _WIN32
static void become_child(void) {
    is_child = true;
    for (wf_symbol *symbol = used; symbol; symbol = symbol->next)
        symbol->on_host = symbol->on_device = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, become_child);
}
#endif

static void count(wf_symbol *symbol, _Atomic uint64_t *calls) {
    if (!settings.reports)
        return;
    ++*calls;
    if (atomic_exchange(&symbol->is_listed, true))
        return;
    symbol->next = used;
    while (!atomic_compare_exchange_weak(&used, &symbol->next, symbol))
        continue;
}

__attribute__((destructor)) static void report(void) {
    for (const wf_symbol *symbol = used; symbol; symbol = symbol->next)
        if (symbol->on_device + symbol->on_host > 0)
            fprintf(stderr,
                    "libweft_cblas: %s: %" PRIu64 " on the device, %" PRIu64 " on the host\n",
                    symbol->name, (uint64_t)symbol->on_device, (uint64_t)symbol->on_host);
}

static void tell_once(const wf_symbol *symbol, const char *failure) {
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_told))
        fprintf(stderr, "%s runs on the host, as will others that the device cannot do: %s\n",
                symbol->name, failure);
}

/* ---- Arguments ---- */

int wf_constant_of(char letter, const char *letters, int first) {
    const char *found = letter ? strchr(letters, letter & ~('a' - 'A')) : NULL;
    return found && *found ? first + (int)(found - letters) : 0;
}

static bool fits_32_bits(const wf_request *r) {
    const int64_t integers[] = {r->m,       r->n,       r->k,       r->kl,     r->ku,
                                r->batches, r->lda,     r->ldb,     r->ldc,    r->incx,
                                r->incy,    r->stridea, r->strideb, r->stridec};
    for (size_t i = 0; i < WF_COUNT(integers); i++)
        if (integers[i] < INT32_MIN || integers[i] > INT32_MAX)
            return false;
    return true;
}

/* With an increment of zero in a vector that is written, each element depends on the one before. */
static bool is_serial(const wf_request *r) {
    wf_routine routine = r->symbol->routine;
    bool writes_both = routine == WF_SWAP || routine == WF_ROT || routine == WF_ROTM;
    return ((writes_both || routine == WF_AXPY) && r->incy == 0) || (writes_both && r->incx == 0);
}

wf_workload wf_workload_of(wf_numbers numbers, double work, double elements) {
    int bytes = wf_number_bytes(numbers);
    return (wf_workload){work, elements * bytes,
                         bytes / (int)sizeof(float) * (numbers.is_complex ? 2 : 1)};
}

/* Zeros for a call that is too small to weigh. */
static wf_workload workload_of(const wf_request *r) {
    const wf_symbol *symbol = r->symbol;
    wf_routine routine = symbol->routine;
    bool is_triangle = r->uplo && !r->side, is_in_place = routine >= WF_TRMM;
    double m = (double)(is_triangle ? r->n : r->m), n = (double)r->n;
    double k = r->side == WEFT_LEFT ? m : r->side == WEFT_RIGHT ? n : (double)r->k;
    double batches = routine == WF_GEMM_BATCHED ? (double)r->batches : 1;
    bool is_halved = is_in_place || (is_triangle && routine != WF_SYR2K && routine != WF_HER2K);
    double work = batches * m * n * k / (is_halved ? 2 : 1);
    if (routine < WF_GEMM || r->alpha == 0 || work < WF_LEAST_WORK)
        return (wf_workload){0};
    double elements = m * k + k * n + m * n * (r->beta != 0 ? 2 : 1);
    return wf_workload_of(symbol->numbers, work, batches * elements);
}

/* From 1; or 0 if it is not there. */
static int position_of(const char *name, const char *parameters) {
    for (int position = 1; *parameters++; position++) {
        size_t length = strcspn(parameters, " ");
        if (length == strlen(name) && strncmp(parameters, name, length) == 0)
            return position;
        parameters += length;
    }
    return 0;
}

#ifdef __linux__
/* The reference reports some positions of a row-major call exchanged, and sets this so that
 * cblas_xerbla puts them right. Ours are right, which a handler written for it needs to be told. */
extern int RowMajorStrg __attribute__((weak, visibility("default")));

/* The program's, or its LAPACK's. One of this library's would take the place of NumPy's. */
extern void xerbla_(const char *name, const void *position, size_t length)
    __attribute__((weak, visibility("default")));

static int *const row_major_flag = &RowMajorStrg;
#else
/* Elsewhere a library does not see the program's symbols. */
static int *const row_major_flag = NULL;
static void (*const xerbla_)(const char *name, const void *position, size_t length) = NULL;
#endif

static void refuse(wf_request *request, const outcome *result) {
    const wf_symbol *symbol = request->symbol;
    wf_take_no_sum(request);
    if (symbol->is_fortran && xerbla_ && !symbol->narrowed) {
        char name[WF_ARGUMENT_NAME_SIZE];
        int length = snprintf(name, sizeof name, "%-*.*s", FORTRAN_NAME_LENGTH,
                              (int)strlen(symbol->name) - 1, symbol->name);
        for (int i = 0; i < length; i++)
            name[i] = (char)toupper((unsigned char)name[i]);
        xerbla_(name, &result->position, (size_t)length);
        return;
    }
    if (row_major_flag)
        *row_major_flag = 0;
    cblas_xerbla(result->position, symbol->name, "%s\n", result->message);
}

/* The caller knows the routine by another name than the engine's. */
static void note_failure(outcome *result, const char *reason) {
    bool is_named = strncmp(reason, "weft_blas_", strlen("weft_blas_")) == 0;
    snprintf(result->message, sizeof result->message, "%s",
             is_named ? strchr(reason, ' ') + 1 : reason);
}

static void note_status(outcome *result, const wf_symbol *symbol, const weft_blas *blas,
                        weft_status status) {
    result->is_done = status == WEFT_OK;
    if (status != WEFT_OK)
        note_failure(result, weft_last_error());
    if (status == WEFT_ERROR_ARGUMENT)
        result->position = position_of(blas->host->refused, symbol->parameters);
}

/* ---- The device ---- */

static weft_status run(weft_blas *blas, wf_request *request, outcome *result) {
    wf_scalar sum = 0;
    weft_status status = wf_perform(blas, request, &sum);
    if (status == WEFT_OK)
        status = wf_end_on_device();
    if (status == WEFT_OK)
        wf_take_sum(request, &sum);
    note_status(result, request->symbol, blas, status);
    if (wf_trouble_with_tiles())
        note_failure(result, wf_trouble_with_tiles());
    return status;
}

static void force(wf_request *request, outcome *result) {
    wf_numbers numbers = request->symbol->numbers;
    if (request->symbol->routine == WF_DSDOT || request->symbol->routine == WF_SDSDOT)
        numbers.precision = WEFT_BLAS_DOUBLE;
    if (wf_perform_at_once(request)) {
        result->is_done = true;
    } else if (is_child) {
        note_failure(result, "a child of fork cannot use its parent's device");
    } else if (is_serial(request) || !fits_32_bits(request)) {
        note_failure(
            result,
            "the device takes no integer past 32 bits, and updates no vector whose increment is 0");
    } else {
        wf_take_device(true);
        weft_blas *blas = wf_begin_on_device(numbers);
        if (blas)
            run(blas, request, result);
        else
            note_failure(result, weft_last_error());
        wf_leave_device();
    }
}

/* The CPU backend is no match for a tuned BLAS, and double-double would lose five bits unasked. */
static weft_blas *measured_handle(wf_numbers numbers) {
    int kind = wf_kind_of(numbers);
    weft_blas *blas = wf_begin_on_device(numbers);
    is_useless[kind] =
        !blas || blas->device->target.is_host ||
        blas->numbers.precision == WEFT_BLAS_DOUBLE_DOUBLE ||
        (costs[kind].per_work == 0 && wf_measure_device(blas, &costs[kind]) != WEFT_OK);
    return is_useless[kind] ? NULL : blas;
}

/* Gives the handle, and then holds the lock, if the device is free and would be faster. */
static weft_blas *take_if_faster(wf_symbol *symbol, wf_workload load) {
    int kind = wf_kind_of(symbol->numbers);
    if (is_child || is_useless[kind] ||
        !wf_is_worth_opening(&forgone, &symbol->history, load, settings.cores) ||
        !wf_take_device(false))
        return NULL;
    weft_blas *blas = measured_handle(symbol->numbers);
    if (blas && wf_device_is_faster(&symbol->history, load, settings.cores, &costs[kind]))
        return blas;
    wf_leave_device();
    return NULL;
}

bool wf_suits_device(wf_symbol *symbol, wf_workload load) {
    read_settings();
    if (settings.side != FASTER)
        return settings.side == DEVICE && !is_child;
    if (!take_if_faster(symbol, load))
        return false;
    wf_leave_device();
    return true;
}

static void run_if_faster(wf_request *request, wf_workload load, outcome *result) {
    wf_symbol *symbol = request->symbol;
    weft_blas *blas = fits_32_bits(request) ? take_if_faster(symbol, load) : NULL;
    if (!blas)
        return;
    int kind = wf_kind_of(symbol->numbers), pipelines = blas->device->usage.pipelines;
    double started = wf_seconds_now();
    weft_status status = run(blas, request, result);
    is_useless[kind] = status == WEFT_ERROR_DEVICE || status == WEFT_ERROR_DEVICE_LOST;
    /* The time of a call that compiled says nothing of the next. */
    if (blas->device->usage.pipelines == pipelines)
        wf_note_device_time(&symbol->history, load, &costs[kind], wf_seconds_now() - started);
    wf_leave_device();
    /* The host refuses it in its own way, as it does a small call. */
    if (result->position > 0)
        *result = (outcome){0};
}

/* ---- The host ---- */

static weft_status leave_in_place(wf_host *host, wf_array *array, wf_use use) {
    (void)host, (void)array, (void)use;
    return WEFT_OK;
}

static const wf_blas_kernels *with_gemm(wf_host *host, const wf_array *a, const wf_array *c) {
    (void)host, (void)a, (void)c;
    static const wf_blas_kernels kernels = {.product = wf_multiply_on_host};
    return &kernels;
}

/* Few libraries have a batched gemm or gemmtr, so the engine takes those apart for their gemm. */
static void compose_on_host(wf_request *request) {
    static weft_device none;
    wf_host host = {leave_in_place, with_gemm};
    weft_blas blas = {&none, request->symbol->numbers, .host = &host};
    outcome result = {0};
    note_status(&result, request->symbol, &blas, wf_perform(&blas, request, NULL));
    if (!result.is_done)
        refuse(request, &result);
}

/* It stands for a routine that the host lacks, so that the search is made once. */
static void absent(void) {
}

static wf_any_function *host_of(wf_symbol *symbol) {
    if (symbol->host)
        return symbol->host;
    wf_any_function *found = wf_find_on_host(symbol->name);
    symbol->host = found ? found : symbol->narrowed ? symbol->narrowed : absent;
    symbol->is_direct = found && settings.side != DEVICE && !settings.reports;
    return symbol->host;
}

wf_any_function *wf_need_host(wf_symbol *symbol) {
    if (host_of(symbol) == absent)
        wf_give_up(symbol->name, "the call is for the host");
    return symbol->host;
}

static bool is_composed(const wf_symbol *symbol) {
    return symbol->routine == WF_GEMM_BATCHED || symbol->routine == WF_GEMMTR;
}

/* The device then does the call however small, which with no GPU is the CPU backend. */
static bool lacks_host(wf_symbol *symbol) {
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    if (host_of(symbol) != absent || (is_composed(symbol) && wf_host_has_gemm(symbol->numbers)))
        return false;
    if (!atomic_flag_test_and_set(&has_told))
        fprintf(stderr,
                "%s runs on Weft's device at any size, as will others that no other BLAS has\n",
                symbol->name);
    return true;
}

double wf_start_on_host(wf_workload load) {
    return load.work > 0 ? wf_seconds_now() : 0;
}

void wf_stop_on_host(wf_symbol *symbol, wf_workload load, double started) {
    if (started > 0)
        wf_note_host_time(&symbol->history, load, wf_seconds_now() - started);
}

/* Gives whether the call is done, with no function of the host's. */
static bool turn_to_host(wf_request *request, const char *failure) {
    wf_symbol *symbol = request->symbol;
    wf_any_function *host = host_of(symbol);
    if (host == symbol->narrowed && !fits_32_bits(request))
        wf_give_up(symbol->name, "an integer is past 32 bits");
    if (host == absent && !is_composed(symbol))
        wf_give_up(symbol->name, failure[0] ? failure : "the call is for the host");
    if (host == absent) {
        compose_on_host(request);
        wf_served_by_host(request);
    }
    return host == absent;
}

bool wf_serve(wf_request *request) {
    read_settings();
    wf_symbol *symbol = request->symbol;
    wf_workload load = workload_of(request);
    outcome result = {0};
    if (settings.side == DEVICE || (settings.side == FASTER && lacks_host(symbol)))
        force(request, &result);
    else if (settings.side == FASTER && load.work > 0)
        run_if_faster(request, load, &result);
    if (result.position > 0) {
        refuse(request, &result);
        return true;
    }
    if (result.message[0])
        tell_once(symbol, result.message);
    count(symbol, result.is_done && !result.message[0] ? &symbol->on_device : &symbol->on_host);
    if (result.is_done)
        return true;
    request->started = wf_start_on_host(load);
    return turn_to_host(request, result.message);
}

void wf_served_by_host(const wf_request *request) {
    if (request->started > 0)
        wf_stop_on_host(request->symbol, workload_of(request), request->started);
}

/* ---- What a program may ask ---- */

static const weft_blas *handle_for(weft_blas_precision precision) {
    if (is_child)
        return NULL;
    wf_take_device(true);
    const weft_blas *blas = wf_begin_on_device((wf_numbers){precision});
    wf_leave_device();
    return blas;
}

const char *weft_cblas_device(void) {
    const weft_blas *blas = handle_for(WEFT_BLAS_SINGLE);
    return blas ? blas->device->info.name : NULL;
}

int weft_cblas_double_bits(void) {
    const weft_blas *blas = handle_for(WEFT_BLAS_DOUBLE);
    if (!blas)
        return 0;
    return blas->numbers.precision == WEFT_BLAS_DOUBLE ? DBL_MANT_DIG : 2 * FLT_MANT_DIG;
}
