#include "blas/cblas/device.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "blas/cblas/host.h"
#include "blas/cblas/tiles.h"
#include "blas/kernels.h"

/* A trial product that is quicker than this says more of the launch than of the device. */
#define LEAST_TRIAL_SECONDS 2e-3

enum {
    MOST_ARRAYS = 3,
    MOST_KEPT_BYTES = 64 * 1024 * 1024, /* for an operand, from call to call */
    KEPT_SHARE = 16,                    /* and no more than such a share of the budget */
    TRIAL_BYTES = 8 * 1024 * 1024,
    SMALLEST_TRIAL = 256,
    LARGEST_TRIAL = 2048
};

/* An operand of the call under way. A small buffer and its mirror stay for later calls. */
typedef struct slot {
    wf_array host, device;
    char *data;
    wf_use use;
    bool direct; /* the caller's bytes are the device's, with no gaps, so they need no mirror */
    size_t bytes;
    weft_buffer *buffer;
    char *mirror;
    size_t mirror_bytes;
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    wf_host host;
    weft_device *device;
    weft_blas *handles[WF_KINDS];
    /* Why each handle cannot be made. Only a lack of memory is worth another try. */
    char failures[WF_KINDS][WF_MESSAGE_SIZE];
    bool has_given_up[WF_KINDS];

    /* Of the call under way. */
    weft_blas *current;
    slot slots[MOST_ARRAYS];
    int slot_count;
    bool is_tiled;
    char trouble[WF_MESSAGE_SIZE];
} shared;

bool wf_take_device(bool waits) {
    return (waits ? pthread_mutex_lock : pthread_mutex_trylock)(&lock) == 0;
}

static void empty(slot *self) {
    weft_buffer_destroy(self->buffer);
    free(self->mirror);
    *self = (slot){0};
}

/* Other programs may need the memory of large operands, and so may tiles. */
void wf_leave_device(void) {
    for (slot *self = shared.slots; self < shared.slots + shared.slot_count; self++) {
        uint64_t size = weft_buffer_size(self->buffer);
        if (size > (uint64_t)MOST_KEPT_BYTES || size > shared.device->usage.budget / KEPT_SHARE)
            empty(self);
    }
    pthread_mutex_unlock(&lock);
}

/* ---- Operands that go whole ---- */

static void copy_lines(const slot *self, bool to_mirror) {
    wf_copy_lines(&self->host, self->data, &self->device, self->mirror, to_mirror);
}

static bool is_direct(const wf_array *host, const wf_array *device) {
    int64_t rows = host->size[WF_ROWS];
    int64_t columns = host->size[WF_COLUMNS];
    int64_t count = rows * columns * (host->batch_stride != 0 ? host->batches : 1);
    bool same = host->offset == device->offset && host->batch_stride == device->batch_stride &&
                (rows == 1 || host->stride[WF_ROWS] == device->stride[WF_ROWS]) &&
                (columns == 1 || host->stride[WF_COLUMNS] == device->stride[WF_COLUMNS]);
    bool packed = host->bend[host->major] != 0;
    return same && (packed || (wf_is_dense(host) && wf_extent_of(host).end == count));
}

static weft_status make_room(slot *self) {
    if (weft_buffer_size(self->buffer) < self->bytes) {
        weft_buffer_destroy(self->buffer);
        WF_TRY(weft_buffer_create(shared.device, self->bytes, &self->buffer));
    }
    if (!self->direct && self->mirror_bytes < self->bytes) {
        free(self->mirror);
        self->mirror = calloc(self->bytes, 1);
        self->mirror_bytes = self->mirror ? self->bytes : 0;
        if (!self->mirror)
            return wf_fail_memory();
    }
    return WEFT_OK;
}

static weft_status check_elements(const slot *self) {
    const char *data = self->direct ? self->data : self->mirror;
    int bytes = self->host.element_bytes / (self->host.is_complex ? 2 : 1);
    for (size_t at = 0; at < self->bytes; at += (size_t)bytes)
        WF_TRY(wf_check_safe_in_double_double(self->host.name,
                                              creal(wf_load_scalar(data + at, bytes, false))));
    return WEFT_OK;
}

static weft_status stage(wf_host *host, wf_array *array, wf_use use) {
    (void)host;
    if (shared.is_tiled)
        return WEFT_OK;
    slot *self = &shared.slots[shared.slot_count++];
    self->host = *array;
    self->device = wf_compacted(*array, WF_VECTOR);
    self->data = wf_data_of(array);
    self->use = use;
    self->direct = is_direct(&self->host, &self->device);
    self->bytes = (size_t)(wf_extent_of(&self->device).end * array->element_bytes);
    WF_TRY(make_room(self));
    *array = self->device;
    array->buffer = self->buffer;
    if (!(use & WF_IN))
        return WEFT_OK;
    bool is_checked = shared.current->numbers.precision == WEFT_BLAS_DOUBLE_DOUBLE;
    if (!self->direct && is_checked)
        memset(self->mirror, 0, self->bytes);
    if (!self->direct)
        copy_lines(self, true);
    if (is_checked)
        WF_TRY(check_elements(self));
    return weft_buffer_write(self->buffer, 0, self->direct ? self->data : self->mirror,
                             self->bytes);
}

weft_status wf_end_on_device(void) {
    if (shared.slot_count == 0)
        return WEFT_OK;
    /* A call that double-double refuses must leave the caller's arrays as they were. */
    if (shared.current->numbers.precision == WEFT_BLAS_DOUBLE_DOUBLE)
        WF_TRY(weft_blas_wait(shared.current));
    slot *results[MOST_ARRAYS];
    int count = 0;
    for (slot *self = shared.slots; self < shared.slots + shared.slot_count; self++)
        if (self->use & WF_OUT)
            results[count++] = self;
    for (int i = 0; i < count; i++) {
        slot *self = results[i];
        /* So must one whose later result cannot be read. */
        self->direct = self->direct && i == count - 1;
        WF_TRY(make_room(self));
        WF_TRY(weft_buffer_read(self->buffer, 0, self->direct ? self->data : self->mirror,
                                self->bytes));
    }
    for (int i = 0; i < count; i++)
        if (!results[i]->direct)
            copy_lines(results[i], false);
    return WEFT_OK;
}

/* ---- Operands that go in tiles ---- */

static void multiply_in_tiles(wf_call *call, wf_scalar alpha, wf_array a, wf_array b,
                              wf_scalar beta, wf_array c) {
    if (wf_multiply_in_tiles(call, alpha, a, b, beta, c) != WEFT_OK)
        snprintf(shared.trouble, sizeof shared.trouble, "%s", weft_last_error());
}

static const wf_blas_kernels *in_tiles(wf_host *host, const wf_array *a, const wf_array *c) {
    (void)host;
    static const wf_blas_kernels tiled = {.product = multiply_in_tiles};
    shared.is_tiled = wf_suits_tiles(shared.current, a, c);
    return shared.is_tiled ? &tiled : NULL;
}

const char *wf_trouble_with_tiles(void) {
    return shared.trouble[0] ? shared.trouble : NULL;
}

/* ---- Handles ---- */

static weft_status open_handle(wf_numbers numbers, weft_blas **handle) {
    if (!shared.device)
        WF_TRY(weft_device_open(NULL, &shared.device));
    WF_TRY(weft_blas_create(shared.device,
                            &(weft_blas_options){numbers.precision, numbers.is_complex}, handle));
    (*handle)->host = &shared.host;
    return WEFT_OK;
}

weft_blas *wf_begin_on_device(wf_numbers numbers) {
    int kind = wf_kind_of(numbers);
    weft_blas **handle = &shared.handles[kind];
    weft_status status =
        *handle || shared.has_given_up[kind] ? WEFT_OK : open_handle(numbers, handle);
    if (status != WEFT_OK) {
        snprintf(shared.failures[kind], WF_MESSAGE_SIZE, "%s", weft_last_error());
        shared.has_given_up[kind] = status != WEFT_ERROR_MEMORY;
    }
    if (!*handle)
        wf_set_error("%s", shared.failures[kind]);
    shared.host = (wf_host){stage, in_tiles};
    shared.current = *handle;
    shared.slot_count = 0;
    shared.is_tiled = false;
    shared.trouble[0] = '\0';
    return *handle;
}

/* ---- Measuring. Each trial runs twice, since the first allocates and compiles. ---- */

double wf_seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static weft_status time_round_trip(size_t bytes, double *seconds) {
    weft_buffer *buffer;
    WF_TRY(weft_buffer_create(shared.device, bytes, &buffer));
    char *data = calloc(bytes, 1);
    weft_status status = data ? WEFT_OK : wf_fail_memory();
    for (int i = 0; i < 2 && status == WEFT_OK; i++) {
        double started = wf_seconds_now();
        status = weft_buffer_write(buffer, 0, data, bytes);
        if (status == WEFT_OK)
            status = weft_buffer_read(buffer, 0, data, bytes);
        *seconds = fmax(wf_seconds_now() - started, 0);
    }
    free(data);
    weft_buffer_destroy(buffer);
    return status;
}

static weft_status time_product(weft_blas *blas, int64_t side, double *seconds) {
    wf_array a = wf_dense_array(side, side, side);
    a.name = "a trial";
    a.element_bytes = wf_number_bytes(blas->numbers);
    a.is_complex = blas->numbers.is_complex;
    wf_array c = a;
    uint64_t bytes = (uint64_t)(side * side * a.element_bytes);
    WF_TRY(weft_buffer_create(shared.device, bytes, &a.buffer));
    weft_status status = weft_buffer_create(shared.device, bytes, &c.buffer);
    for (int i = 0; i < 2 && status == WEFT_OK; i++) {
        double started = wf_seconds_now();
        wf_call call = wf_begin_call(blas, "weft_blas_gemm");
        call.kernels->product(&call, 1, a, a, 0, c);
        status = wf_end_call(&call);
        if (status == WEFT_OK)
            status = weft_device_wait(shared.device);
        *seconds = fmax(wf_seconds_now() - started, 0);
    }
    weft_buffer_destroy(a.buffer);
    weft_buffer_destroy(c.buffer);
    return status;
}

weft_status wf_measure_device(weft_blas *blas, wf_costs *costs) {
    double seconds = 0;
    WF_TRY(time_round_trip(sizeof(float), &costs->latency));
    WF_TRY(time_round_trip(TRIAL_BYTES, &seconds));
    costs->per_byte = seconds / (2 * TRIAL_BYTES);
    seconds = 0;
    for (int64_t side = SMALLEST_TRIAL; side <= LARGEST_TRIAL && seconds < LEAST_TRIAL_SECONDS;
         side *= 2) {
        WF_TRY(time_product(blas, side, &seconds));
        costs->per_work = seconds / (double)(side * side * side);
    }
    return WEFT_OK;
}
