#include "blas/step.h"

#include <inttypes.h>
#include <string.h>

#include "blas/numbers.h"
#include "runtime/launch.h"

enum {
    /* A CPU adapter runs a workgroup on one core, and its barriers are slow. */
    CPU_THREADS = 32
};

typedef struct wf_known_kernel {
    const char *key;
    wf_shader shader;
    wf_pipeline *pipeline; /* NULL until a call that has it is queued */
} known_kernel;

typedef struct wf_step_operand operand;

int wf_step_threads(const wf_call *call) {
    return call->blas->device->target.device_class == WF_CLASS_CPU ? CPU_THREADS : WF_THREADS;
}

bool wf_can_widen(const wf_call *call, const wf_array *array, const wf_array *written) {
    return call->blas->precision != WEFT_BLAS_DOUBLE_DOUBLE && wf_is_aligned(array) &&
           !(written && wf_share_buffer(array, written));
}

wf_step wf_begin_step(wf_call *call, const char *name) {
    return (wf_step){call, name, {.target = &call->blas->device->target}};
}

void wf_step_operand(wf_step *step, const char *name, const wf_array *array, wf_view_as as) {
    if (!as.type)
        as.type = wf_stored_type(step->call->blas->precision, as.wide);
    step->operands[step->operand_count++] = (operand){name, *array, as};
}

void wf_step_scalar(wf_step *step, const char *name, double value) {
    wf_kernel *kernel = &step->kernel;
    wf_define(kernel, name, "%s", wf_size_real(kernel, step->call->blas->precision, name, value));
}

static wf_range range_of(const wf_array *array) {
    wf_span extent = wf_extent_of(array);
    int64_t begin =
        extent.begin * array->element_bytes / WF_BINDING_ALIGNMENT * WF_BINDING_ALIGNMENT;
    return (wf_range){array->buffer, (uint64_t)begin,
                      (uint64_t)(extent.end * array->element_bytes - begin)};
}

bool wf_fits_binding(const wf_call *call, const wf_array *array) {
    return range_of(array).size <= (uint64_t)call->blas->device->target.max_binding_bytes;
}

void wf_halve(int64_t count, wf_span halves[2]) {
    int64_t middle = wf_round_up(count / 2, count > WF_VECTOR ? WF_VECTOR : 1);
    halves[0] = (wf_span){0, middle};
    halves[1] = (wf_span){middle, count};
}

static void join_range(wf_range *range, wf_range other) {
    uint64_t end = (uint64_t)wf_max((int64_t)(range->offset + range->size),
                                    (int64_t)(other.offset + other.size));
    range->offset = (uint64_t)wf_min((int64_t)range->offset, (int64_t)other.offset);
    range->size = end - range->offset;
}

/* WebGPU lets a kernel see a buffer that it writes through no second binding that overlaps or that
 * only reads. So all operands in such a buffer share one. */
static weft_status choose_range(wf_step *step, operand *self) {
    wf_call *call = step->call;
    const operand *writer = step->operands;
    while (writer < self && !(writer->as.written && wf_share_buffer(&writer->array, &self->array)))
        writer++;
    self->range = writer < self ? writer->range : call->ranges.count;
    if (writer < self)
        join_range(&call->ranges.items[self->range], range_of(&self->array));
    else if (!WF_PUSH(&call->arena, &call->ranges, range_of(&self->array)))
        return wf_fail_memory();
    uint64_t size = call->ranges.items[self->range].size;
    int64_t limit = step->kernel.target->max_binding_bytes;
    if (size > (uint64_t)limit)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "%s: %s spans %" PRIu64 " bytes, past the device's limit "
                       "maxStorageBufferBindingSize, %" PRId64,
                       call->routine, self->array.name, size, limit);
    return WEFT_OK;
}

/* Addresses are unsigned in WGSL, and negative strides work because they wrap. */
static void size_field(wf_kernel *kernel, const operand *self, const char *field, int64_t value) {
    wf_size_u32(kernel, wf_string(kernel, "%s_%s", self->name, field), value);
}

static void bind_operand(wf_step *step, const operand *self) {
    wf_kernel *kernel = &step->kernel;
    const wf_array *array = &self->array;
    wf_binding binding = {self->range, .width = 1,
                          .access = self->as.written ? WF_READ_WRITE : WF_READ,
                          .type = self->as.type};
    wf_define(kernel, self->name, "%s", wf_bind(kernel, binding));

    int width = self->as.wide ? WF_VECTOR : 1;
    int64_t first = (int64_t)step->call->ranges.items[self->range].offset / array->element_bytes;
    int64_t strides[] = {array->stride[WF_ROWS], array->stride[WF_COLUMNS]};
    strides[array->major] /= width;
    size_field(kernel, self, "offset", (array->offset - first) / width);
    size_field(kernel, self, "row", strides[WF_ROWS]);
    if (!self->as.matrix)
        return;
    size_field(kernel, self, "column", strides[WF_COLUMNS]);
    size_field(kernel, self, "batch", array->batch_stride / width);
    size_field(kernel, self, "lowest", array->lowest);
    size_field(kernel, self, "highest", array->highest);
    if (self->as.plain)
        return;
    size_field(kernel, self, "row_bend", array->bend[WF_ROWS]);
    size_field(kernel, self, "column_bend", array->bend[WF_COLUMNS]);
}

static void declare_operand(wf_kernel *kernel, const operand *self) {
    const char *name = self->name;
    if (!self->as.matrix) {
        wf_declare_once(kernel, wf_string(kernel,
                                          "fn %s_at(index: u32) -> u32 {\n"
                                          "    return sizes.%s_offset + index * sizes.%s_row;\n"
                                          "}\n",
                                          name, name, name));
        return;
    }
    const char *bends = self->as.plain
                            ? ""
                            : wf_string(kernel,
                                        " +\n row * (row + 1) / 2 * sizes.%s_row_bend + "
                                        "column * (column + 1) / 2 * sizes.%s_column_bend",
                                        name, name);
    wf_declare_once(
        kernel, wf_string(kernel,
                          "fn %s_at(batch: u32, row: u32, column: u32) -> u32 {\n"
                          "    let first = sizes.%s_offset + batch * sizes.%s_batch;\n"
                          "    return first + row * sizes.%s_row + column * sizes.%s_column%s;\n"
                          "}\n",
                          name, name, name, name, name, bends));
    wf_declare_once(
        kernel,
        wf_string(
            kernel,
            "fn %s_holds(row: u32, column: u32) -> bool {\n"
            "    let diagonal = i32(column - row);\n"
            "    return diagonal >= i32(sizes.%s_lowest) && diagonal <= i32(sizes.%s_highest);\n"
            "}\n",
            name, name, name));
}

static void add_word(wf_text *key, const char *word) {
    wf_text_append(key, word, strlen(word));
    wf_text_append(key, ";", 1);
}

static known_kernel *find_or_add(weft_blas *blas, const wf_text *key) {
    for (int i = 0; i < blas->known.count; i++)
        if (strcmp(blas->known.items[i]->key, key->data) == 0)
            return blas->known.items[i];
    known_kernel *known = WF_NEW(&blas->arena, known_kernel, 1);
    const char *copy = wf_arena_copy(&blas->arena, key->data, key->length + 1);
    if (!known || !copy || !WF_PUSH(&blas->arena, &blas->known, known))
        return NULL;
    known->key = copy;
    return known;
}

static known_kernel *look_up(const wf_step *step) {
    const wf_kernel *kernel = &step->kernel;
    wf_text key = {0};
    add_word(&key, step->name);
    for (int i = 0; i < kernel->definitions.count; i++) {
        add_word(&key, kernel->definitions.items[i].name);
        add_word(&key, kernel->definitions.items[i].text);
    }
    for (int i = 0; i < kernel->bindings.count; i++)
        add_word(&key, kernel->bindings.items[i].type);
    known_kernel *known =
        key.failed || kernel->arena.failed ? NULL : find_or_add(step->call->blas, &key);
    wf_text_free(&key);
    return known;
}

bool wf_step_is_new(wf_step *step, int64_t groups) {
    wf_call *call = step->call;
    const weft_blas *blas = call->blas;
    wf_kernel *kernel = &step->kernel;
    if (blas->outside) {
        wf_array word = wf_vector_array(1, 1);
        word.buffer = blas->outside;
        word.element_bytes = sizeof(uint32_t);
        wf_step_operand(step, "outside", &word,
                        (wf_view_as){.written = true, .type = "atomic<u32>"});
        wf_size_u32(kernel, "zero", 0);
    }
    for (int i = 0; i < step->operand_count && call->status == WEFT_OK; i++)
        wf_note_status(call, choose_range(step, &step->operands[i]));
    if (call->status != WEFT_OK)
        return false;
    for (int i = 0; i < step->operand_count; i++)
        bind_operand(step, &step->operands[i]);
    wf_size_groups(kernel, groups);

    step->known = look_up(step);
    if (!step->known)
        return wf_note_status(call, wf_fail_memory());
    if (step->known->shader.wgsl) {
        kernel->known = &step->known->shader;
        return false;
    }
    wf_declare_numbers(kernel, blas->precision, blas->fused);
    for (int i = 0; i < step->operand_count - (blas->outside != NULL); i++)
        declare_operand(kernel, &step->operands[i]);
    return true;
}

static weft_status add_launch(wf_step *step, wf_launch *launch) {
    wf_call *call = step->call;
    wf_shader *shader = &step->known->shader;
    if (!shader->wgsl) {
        const char *wgsl = launch->shader.wgsl;
        *shader = launch->shader;
        shader->wgsl = wf_arena_copy(&call->blas->arena, wgsl, strlen(wgsl) + 1);
    }
    bool added = shader->wgsl && WF_PUSH(&call->arena, &call->launches, *launch) &&
                 WF_PUSH(&call->arena, &call->known, step->known);
    return added ? WEFT_OK : wf_fail_memory();
}

void wf_end_step(wf_step *step) {
    wf_call *call = step->call;
    wf_launch launch;
    if (wf_note_status(call, wf_kernel_finish(&step->kernel, step->name, &call->arena, &launch)))
        wf_note_status(call, add_launch(step, &launch));
}

/* All in one batch, so that they compile side by side. */
static weft_status compile_missing(wf_call *call) {
    int most = call->known.count;
    known_kernel **missing = WF_NEW(&call->arena, known_kernel *, most);
    wf_shader *shaders = WF_NEW(&call->arena, wf_shader, most);
    wf_pipeline **pipelines = WF_NEW(&call->arena, wf_pipeline *, most);
    if (!missing || !shaders || !pipelines)
        return wf_fail_memory();
    int count = 0;
    for (int i = 0; i < most; i++) {
        if (call->known.items[i]->pipeline)
            continue;
        missing[count] = call->known.items[i];
        shaders[count++] = call->known.items[i]->shader;
    }
    if (count > 0)
        WF_TRY(wf_device_pipelines(call->blas->device, shaders, count, pipelines));
    for (int i = 0; i < count; i++)
        missing[i]->pipeline = pipelines[i];
    return WEFT_OK;
}

weft_status wf_queue_steps(wf_call *call) {
    WF_TRY(compile_missing(call));
    int count = call->launches.count;
    wf_pipeline **pipelines = WF_NEW(&call->arena, wf_pipeline *, count);
    if (!pipelines)
        return wf_fail_memory();
    for (int i = 0; i < count; i++)
        pipelines[i] = call->known.items[i]->pipeline;
    return wf_launch_compiled(call->blas->device, call->launches.items, pipelines, count,
                              call->ranges.items);
}
