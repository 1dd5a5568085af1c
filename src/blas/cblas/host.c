#include "blas/cblas/host.h"

#include <float.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blas/numbers.h"
#include "weft/cblas.h"

enum {
    MOST_ARRAYS = 3
};

/* An operand of the call under way. The buffer and the mirror stay for later calls. */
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

static weft_status stage(wf_host *host, wf_array *array, wf_use use);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A child of fork has neither the driver's threads nor any that holds the lock, so it touches
 * nothing that is shared. */
static bool is_child;

static struct {
    wf_host host;
    weft_device *device;
    weft_blas *handles[2]; /* single and double */
    weft_blas *current;
    /* Why each handle cannot be made. Only a lack of memory is worth another try. */
    char failures[2][WF_MESSAGE_SIZE];
    bool has_given_up[2];
    weft_blas_precision precision; /* of the call */
    slot slots[MOST_ARRAYS];
    int slot_count;
} shared = {.host.stage = stage};

/* Only the elements of the operand are touched: another thread may be using those between them. */
static void copy_lines(const slot *self, bool to_mirror) {
    const wf_array *host = &self->host;
    int64_t size = host->element_bytes;
    wf_span lines = wf_lines_of(host);
    for (int64_t batch = 0; batch < (host->batch_stride != 0 ? host->batches : 1); batch++) {
        for (int64_t line = lines.begin; line < lines.end; line++) {
            int64_t place[2] = {0};
            place[host->major] = line;
            wf_span span = wf_line_of(host, line);
            place[1 - host->major] = span.begin - wf_address_of(host, place[0], place[1]);
            int64_t at = wf_address_of(&self->device, place[0], place[1]);
            char *theirs = self->data + (span.begin + batch * host->batch_stride) * size;
            char *ours = self->mirror + (at + batch * self->device.batch_stride) * size;
            memcpy(to_mirror ? ours : theirs, to_mirror ? theirs : ours,
                   (size_t)((span.end - span.begin) * size));
        }
    }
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
    for (size_t at = 0; at < self->bytes; at += (size_t)self->host.element_bytes) {
        double value = self->host.element_bytes == sizeof(float) ? *(const float *)(data + at)
                                                                 : *(const double *)(data + at);
        WF_TRY(wf_check_safe_in_double_double(self->host.name, value));
    }
    return WEFT_OK;
}

static weft_status stage(wf_host *host, wf_array *array, wf_use use) {
    (void)host;
    slot *self = &shared.slots[shared.slot_count++];
    self->host = *array;
    self->device = wf_compacted(*array, WF_VECTOR);
    self->data = (char *)((const wf_host_array *)array->buffer)->data;
    self->use = use;
    self->direct = is_direct(&self->host, &self->device);
    self->bytes = (size_t)(wf_extent_of(&self->device).end * array->element_bytes);
    WF_TRY(make_room(self));
    *array = self->device;
    array->buffer = self->buffer;
    if (!(use & WF_IN))
        return WEFT_OK;
    bool is_checked = shared.current->precision == WEFT_BLAS_DOUBLE_DOUBLE;
    if (!self->direct && is_checked)
        memset(self->mirror, 0, self->bytes);
    if (!self->direct)
        copy_lines(self, true);
    if (is_checked)
        WF_TRY(check_elements(self));
    return weft_buffer_write(self->buffer, 0, self->direct ? self->data : self->mirror,
                             self->bytes);
}

static weft_status bring_back(void) {
    if (shared.slot_count == 0)
        return WEFT_OK;
    /* A call that double-double refuses must leave the caller's arrays as they were. */
    if (shared.current->precision == WEFT_BLAS_DOUBLE_DOUBLE)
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

static weft_status open_handle(weft_blas_precision precision, weft_blas **handle) {
    if (!shared.device)
        WF_TRY(weft_device_open(NULL, &shared.device));
    WF_TRY(weft_blas_create(shared.device, &(weft_blas_options){precision}, handle));
    (*handle)->host = &shared.host;
    return WEFT_OK;
}

static void become_child(void) {
    is_child = true;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, become_child);
}

weft_blas *wf_host_begin(weft_blas_precision precision) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_child)
        return NULL;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    weft_blas **handle = &shared.handles[precision];
    weft_status status =
        *handle || shared.has_given_up[precision] ? WEFT_OK : open_handle(precision, handle);
    if (status != WEFT_OK) {
        snprintf(shared.failures[precision], WF_MESSAGE_SIZE, "%s", weft_last_error());
        shared.has_given_up[precision] = status != WEFT_ERROR_MEMORY;
    }
    shared.current = *handle;
    shared.precision = precision;
    shared.slot_count = 0;
    shared.host.refused[0] = '\0';
    return *handle;
}

static void unlock(void) {
    if (!is_child)
        pthread_mutex_unlock(&lock);
}

/* From 1; or 0 if it is not there. */
static int position_of(const char *name, const char *parameters) {
    for (int position = 1; *(parameters += strspn(parameters, "(, )")); position++) {
        size_t length = strcspn(parameters, ",)");
        if (length == strlen(name) && strncmp(parameters, name, length) == 0)
            return position;
        parameters += length;
    }
    return 0;
}

/* The reference reports some positions of a row-major call exchanged, and sets this so that
 * cblas_xerbla puts them right. Ours are right, which a handler written for it needs to be told. */
extern int RowMajorStrg __attribute__((weak, visibility("default")));

/* The caller knows the routine by its name in CBLAS. */
static const char *reason_for_failure(void) {
    const char *reason = shared.current ? weft_last_error() : shared.failures[shared.precision];
    return strncmp(reason, "weft_blas_", strlen("weft_blas_")) == 0 ? strchr(reason, ' ') + 1
                                                                    : reason;
}

bool wf_host_end(weft_status status, const char *routine, const char *parameters) {
    if (is_child) {
        wf_set_error("a child of fork cannot use its parent's device");
        return true;
    }
    if (status == WEFT_OK)
        status = bring_back();
    char message[WF_MESSAGE_SIZE];
    int position = 0;
    if (status != WEFT_OK) {
        snprintf(message, sizeof message, "%s", reason_for_failure());
        position = status == WEFT_ERROR_ARGUMENT ? position_of(shared.host.refused, parameters) : 0;
        if (position > 0 && &RowMajorStrg)
            RowMajorStrg = 0;
    }
    unlock();
    if (position > 0)
        cblas_xerbla(position, routine, "%s\n", message);
    else if (status != WEFT_OK)
        wf_set_error("%s", message);
    return status != WEFT_OK && position == 0;
}

const char *weft_cblas_device(void) {
    const weft_blas *blas = wf_host_begin(WEFT_BLAS_SINGLE);
    unlock();
    return blas ? blas->device->info.name : NULL;
}

int weft_cblas_double_bits(void) {
    const weft_blas *blas = wf_host_begin(WEFT_BLAS_DOUBLE);
    unlock();
    if (!blas)
        return 0;
    return blas->precision == WEFT_BLAS_DOUBLE ? DBL_MANT_DIG : 2 * FLT_MANT_DIG;
}
