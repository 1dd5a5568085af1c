/* The device's queue is in order and nothing here waits for a kernel, so the host gathers and sends
 * the next tiles while the device multiplies the last. A tile of c is fetched while the next is
 * made. Tiles of a and b stay on the device for as long as there is room. */
#include "blas/cblas/tiles.h"

#include <stdlib.h>

#include "blas/cblas/host.h"
#include "blas/kernels.h"

enum {
    LARGEST_SIDE = 2048, /* its product fills a large GPU */
    SMALLEST_SIDE = 32,
    LEAST_TILES = 4,
    MOST_TILES = 64 /* of one operand, on the device at once */
};

#define MOST_ROOM (2 * WF_GIB)

/* The tiles of an operand that are on the device. */
typedef struct cache {
    weft_buffer *buffers[MOST_TILES];
    int64_t held[MOST_TILES]; /* the tile's number, from 1 */
    int64_t size;
} cache;

typedef struct job {
    weft_blas *blas;
    const char *routine;
    wf_scalar alpha, beta;
    wf_array a, b, c;
    int64_t side, tile_bytes;
    int64_t across, deep, count; /* tiles along n, along k, and of c */
    cache of_a, of_b, of_c;
    char *outgoing, *incoming;
    int64_t finished; /* the tiles of c before this one have their results */
} job;

/* Half of what is free, which leaves the kernels their scratch. */
static int64_t room_on(const weft_device *device) {
    uint64_t left = device->usage.budget - device->usage.bytes;
    if (device->info.free_bytes > 0 && device->info.free_bytes < left)
        left = device->info.free_bytes;
    return left / 2 < (uint64_t)MOST_ROOM ? (int64_t)(left / 2) : MOST_ROOM;
}

static int64_t side_for(const weft_device *device, int element_bytes) {
    int64_t most = wf_min(room_on(device) / LEAST_TILES, device->target.max_binding_bytes);
    int64_t side = LARGEST_SIDE;
    while (side > SMALLEST_SIDE && side * side * element_bytes > most)
        side /= 2;
    return side;
}

/* Double-double must see all elements before it writes any, and the CPU backend has no bus. */
bool wf_suits_tiles(const weft_blas *blas, const wf_array *a, const wf_array *c) {
    int64_t longest = wf_max(wf_max(c->size[WF_ROWS], c->size[WF_COLUMNS]), a->size[WF_COLUMNS]);
    return a->structure == WF_GENERAL && c->batches == 1 && !blas->device->target.is_host &&
           blas->numbers.precision != WEFT_BLAS_DOUBLE_DOUBLE &&
           longest > side_for(blas->device, c->element_bytes);
}

static wf_array tile_of(const job *self, const wf_array *array, int64_t row, int64_t column) {
    int64_t side = self->side;
    return wf_block_of(
        *array, (wf_span){row * side, wf_min((row + 1) * side, array->size[WF_ROWS])},
        (wf_span){column * side, wf_min((column + 1) * side, array->size[WF_COLUMNS])});
}

static wf_array result_tile(const job *self, int64_t number) {
    return tile_of(self, &self->c, number / self->across, number % self->across);
}

static size_t bytes_of(const wf_array *compact) {
    return (size_t)(wf_extent_of(compact).end * compact->element_bytes);
}

/* Describes a tile anew, as it is on the device. */
static weft_status place(job *self, cache *tiles, int64_t number, bool is_read, wf_array *tile) {
    const wf_array on_host = *tile;
    int64_t slot = number % tiles->size;
    if (!tiles->buffers[slot])
        WF_TRY(weft_buffer_create(self->blas->device, (uint64_t)self->tile_bytes,
                                  &tiles->buffers[slot]));
    *tile = wf_compacted(on_host, WF_VECTOR);
    tile->buffer = tiles->buffers[slot];
    if (!is_read || tiles->held[slot] == number + 1)
        return WEFT_OK;
    tiles->held[slot] = number + 1;
    wf_copy_lines(&on_host, wf_data_of(&on_host), tile, self->outgoing, true);
    return weft_buffer_write(tile->buffer, 0, self->outgoing, bytes_of(tile));
}

static weft_status queue_products(job *self, int64_t number, wf_array *c) {
    int64_t row = number / self->across, column = number % self->across;
    WF_TRY(place(self, &self->of_c, number, self->beta != 0, c));
    if (self->alpha == 0) {
        wf_call call = wf_begin_call(self->blas, self->routine);
        call.kernels->scaling(&call, self->beta, c);
        return wf_end_call(&call);
    }
    for (int64_t step = 0; step < self->deep; step++) {
        wf_array a = tile_of(self, &self->a, row, step), b = tile_of(self, &self->b, step, column);
        WF_TRY(place(self, &self->of_a, row * self->deep + step, true, &a));
        WF_TRY(place(self, &self->of_b, column * self->deep + step, true, &b));
        wf_call call = wf_begin_call(self->blas, self->routine);
        call.kernels->product(&call, self->alpha, a, b, step == 0 ? self->beta : 1, *c);
        WF_TRY(wf_end_call(&call));
    }
    return WEFT_OK;
}

static weft_status receive(job *self, int64_t number) {
    wf_array tile = result_tile(self, number), compact = wf_compacted(tile, WF_VECTOR);
    bool arrived;
    WF_TRY(
        weft_device_poll_fetch(self->blas->device, self->incoming, bytes_of(&compact), &arrived));
    if (!arrived)
        WF_TRY(weft_device_wait(self->blas->device));
    wf_copy_lines(&tile, wf_data_of(&tile), &compact, self->incoming, false);
    self->finished = number + 1;
    return WEFT_OK;
}

static weft_status run_on_device(job *self) {
    if (!self->outgoing || !self->incoming)
        return wf_fail_memory();
    int64_t fetched = -1;
    for (int64_t number = 0; number < self->count; number++) {
        wf_array c = result_tile(self, number);
        if (wf_is_empty(&c))
            continue;
        WF_TRY(queue_products(self, number, &c));
        if (fetched >= 0)
            WF_TRY(receive(self, fetched));
        WF_TRY(weft_buffer_fetch(c.buffer, 0, self->incoming, bytes_of(&c)));
        fetched = number;
    }
    return receive(self, fetched);
}

static void finish_on_host(wf_call *call, const job *self) {
    for (int64_t number = self->finished; number < self->count; number++) {
        wf_array c = result_tile(self, number);
        int64_t row = number / self->across * self->side,
                column = number % self->across * self->side;
        if (!wf_is_empty(&c))
            wf_multiply_on_host(
                call, self->alpha,
                wf_slice_of(self->a, WF_ROWS, (wf_span){row, row + c.size[WF_ROWS]}),
                wf_slice_of(self->b, WF_COLUMNS, (wf_span){column, column + c.size[WF_COLUMNS]}),
                self->beta, c);
    }
}

weft_status wf_multiply_in_tiles(wf_call *call, wf_scalar alpha, wf_array a, wf_array b,
                                 wf_scalar beta, wf_array c) {
    weft_device *device = call->blas->device;
    if (alpha == 0 && beta == 1)
        return WEFT_OK;
    job self = {call->blas, call->routine, alpha, beta, a, b, c, side_for(device, c.element_bytes)};
    self.tile_bytes = self.side * self.side * c.element_bytes;
    self.across = wf_ceil_div(c.size[WF_COLUMNS], self.side);
    self.deep = wf_ceil_div(a.size[WF_COLUMNS], self.side);
    self.count = wf_ceil_div(c.size[WF_ROWS], self.side) * self.across;
    /* One row of a's tiles is used again at once, and all of b for the next row. */
    int64_t spare = wf_max(room_on(device) / self.tile_bytes, LEAST_TILES) - 1;
    self.of_c.size = 1;
    self.of_a.size = wf_min(wf_min(self.deep, spare - 1), MOST_TILES);
    self.of_b.size = wf_min(spare - self.of_a.size, MOST_TILES);
    self.outgoing = calloc((size_t)self.tile_bytes, 1);
    self.incoming = malloc((size_t)self.tile_bytes);

    weft_status status = run_on_device(&self);
    if (status != WEFT_OK) {
        (void)weft_device_wait(device); /* a fetch may be under way */
        finish_on_host(call, &self);
    }
    for (int i = 0; i < MOST_TILES; i++) {
        weft_buffer_destroy(self.of_a.buffers[i]);
        weft_buffer_destroy(self.of_b.buffers[i]);
    }
    weft_buffer_destroy(self.of_c.buffers[0]);
    free(self.outgoing);
    free(self.incoming);
    return status;
}
