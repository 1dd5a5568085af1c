#include "blas/step.h"

#include <inttypes.h>
#include <string.h>

#include "blas/step.wgsl.h"
#include "kernels/encoding.h"
#include "kernels/encoding.wgsl.h"
#include "kernels/reduction_group.h"
#include "runtime/launch.h"

typedef struct wf_known_kernel {
    wf_shader shader;
    wf_pipeline *pipeline; /* NULL until a call that has it is queued */
} known_kernel;

typedef struct wf_step_operand operand;

int wf_step_threads(const wf_call *call) {
    return wf_row_reducers(call->target, 1, 1).threads;
}

bool wf_can_widen(const wf_call *call, const wf_array *array, const wf_array *written) {
    return wf_has_vectors(call->blas->numbers) && wf_is_aligned(array, WF_VECTOR) &&
           !(written && wf_share_buffer(array, written));
}

wf_step wf_begin_step(wf_call *call, const char *name) {
    return (wf_step){call, name, {.target = call->target}};
}

void wf_step_operand(wf_step *step, const char *name, const wf_array *array, wf_view_as as) {
    as.verbatim = as.verbatim || as.type || !step->call->blas->numbers.is_complex;
    step->operands[step->operand_count++] = (operand){name, *array, as};
}

void wf_step_scalar(wf_step *step, const char *name, wf_scalar value) {
    wf_kernel *kernel = &step->kernel;
    wf_define(kernel, name, "%s", wf_size_number(kernel, step->call->blas->numbers, name, value));
}

static wf_range range_of(const wf_array *array) {
    wf_span extent = wf_extent_of(array);
    int64_t begin =
        extent.begin * array->element_bytes / WF_BINDING_ALIGNMENT * WF_BINDING_ALIGNMENT;
    return (wf_range){
        array->buffer, (uint64_t)begin,
        (uint64_t)(wf_round_up(extent.end * array->element_bytes, sizeof(uint32_t)) - begin)};
}

bool wf_fits_binding(const wf_call *call, const wf_array *array) {
    return range_of(array).size <= (uint64_t)call->target->max_binding_bytes;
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

static void size_field(wf_kernel *kernel, const operand *self, const char *prefix, int64_t value) {
    wf_size_u32(kernel, kernel->known ? "" : wf_concatenate(&kernel->arena, prefix, self->name),
                value);
}

static bool has_halves(const operand *self) {
    return self->array.storage != WEFT_STORAGE_PLAIN;
}

static const char *binding_type(const wf_step *step, const operand *self) {
    if (self->as.type)
        return self->as.type;
    if (!has_halves(self))
        return wf_stored_type(step->call->blas->numbers, self->as.width > 0);
    if (self->as.width > 0)
        return wf_bits_type(self->as.width * self->array.element_bytes);
    return self->as.written ? "atomic<u32>" : "u32";
}

static void bind_operand(wf_step *step, const operand *self) {
    wf_kernel *kernel = &step->kernel;
    const wf_array *array = &self->array;
    wf_binding binding = {self->range, .width = 1,
                          .access = self->as.written ? WF_READ_WRITE : WF_READ,
                          .type = binding_type(step, self)};
    const char *buffer = wf_bind(kernel, binding);
    if (!kernel->known)
        wf_define(kernel, self->name, "%s", buffer);

    int width = self->as.width > 0 ? self->as.width : 1;
    int64_t first = (int64_t)step->call->ranges.items[self->range].offset / array->element_bytes;
    int64_t strides[] = {array->stride[WF_ROWS], array->stride[WF_COLUMNS]};
    strides[array->major] /= width;
    size_field(kernel, self, "offset_", (array->offset - first) / width);
    size_field(kernel, self, "row_", strides[WF_ROWS]);
    if (!self->as.verbatim)
        size_field(kernel, self, "conjugated_", array->conjugated);
    if (!self->as.matrix)
        return;
    size_field(kernel, self, "column_", strides[WF_COLUMNS]);
    size_field(kernel, self, "batch_", array->batch_stride / width);
    size_field(kernel, self, "lowest_", array->lowest);
    size_field(kernel, self, "highest_", array->highest);
    if (!self->as.verbatim)
        size_field(kernel, self, "real_diagonal_", array->hermitian ? array->diagonal : INT32_MIN);
    if (self->as.plain)
        return;
    size_field(kernel, self, "row_bend_", array->bend[WF_ROWS]);
    size_field(kernel, self, "column_bend_", array->bend[WF_COLUMNS]);
}

/* Templates for what a function of the operand gives, and for the statement that stores `value`. */
typedef struct accessors {
    const char *got, *put;
} accessors;

static accessors access_to_halves(wf_kernel *kernel, const operand *self) {
    bool bf16 = self->array.storage == WEFT_STORAGE_BF16;
    wf_declare_once(kernel, bf16 ? bf16_wgsl : packed_f16_wgsl);
    wf_define(kernel, "halves", "%s", bf16 ? "bf16" : "halves");
    if (self->as.width > 0)
        return (accessors){"unpack_$halves($buffer[at])", "$buffer[at] = pack_$halves(value)"};
    return (accessors){
        self->as.written ? "unpack_$halves(vec2u(atomicLoad(&$buffer[at / 2]) >> (at % 2 * 16))).x"
                         : "unpack_$halves(vec2u($buffer[at / 2] >> (at % 2 * 16))).x",
        put_half_wgsl};
}

static accessors access_to(wf_kernel *kernel, const operand *self) {
    if (has_halves(self) && self->as.width < WF_HALVES)
        return access_to_halves(kernel, self);
    if (self->as.type || self->as.width > 0)
        return (accessors){"$buffer[at]", "$buffer[at] = value"};
    accessors plain = {"unpack($buffer[at])", "$buffer[at] = pack(value)"};
    if (self->as.verbatim)
        return plain;
    plain.got = "conjugate_if(unpack($buffer[at]), sizes.conjugated_$name != 0)";
    if (!self->as.matrix)
        return plain;
    const char *is_real = "column - row == sizes.real_diagonal_$name";
    return (accessors){wf_string(kernel, "real_if(%s, %s)", plain.got, is_real),
                       wf_string(kernel, "$buffer[at] = pack(real_if(value, %s))", is_real)};
}

static void declare_operand(wf_kernel *kernel, const operand *self) {
    const wf_view_as *as = &self->as;
    const char *type = as->width == WF_HALVES ? "vec4u" : as->width > 0 ? "quad" : "number";
    wf_define(kernel, "name", "%s", self->name);
    wf_define(kernel, "buffer", "%s", wf_expand(kernel, wf_string(kernel, "$%s", self->name)));
    wf_define(kernel, "type", "%s", as->type ? as->type : type);
    wf_define(kernel, "parameters", "%s",
              as->matrix ? "batch: u32, row: u32, column: u32" : "index: u32");
    wf_define(kernel, "place", "%s", as->matrix ? "batch, row, column" : "index");
    wf_define(kernel, "bends", "%s", as->plain ? "" : wf_expand(kernel, bends_wgsl));
    accessors templates = access_to(kernel, self);
    wf_define(kernel, "got", "%s", wf_expand(kernel, templates.got));
    wf_define(kernel, "put", "%s", wf_expand(kernel, templates.put));
    wf_declare_once(kernel, as->matrix ? matrix_address_wgsl : vector_address_wgsl);
    wf_declare_once(kernel, get_value_wgsl);
    if (as->written)
        wf_declare_once(kernel, put_value_wgsl);
}

static void add_word(wf_text *key, const char *word) {
    wf_text_append(key, word, strlen(word) + 1);
}

static void write_key(const wf_step *step, wf_text *key) {
    const wf_kernel *kernel = &step->kernel;
    add_word(key, step->name);
    for (int i = 0; i < kernel->definitions.count; i++) {
        add_word(key, kernel->definitions.items[i].name);
        add_word(key, kernel->definitions.items[i].text);
    }
    wf_text_append(key, step->choices, (size_t)step->choice_count * sizeof *step->choices);
    for (const operand *each = step->operands; each < step->operands + step->operand_count;
         each++) {
        const char form[] = {(char)(each->range - step->operands->range), (char)each->array.storage,
                             (char)each->as.width, (char)each->as.verbatim};
        wf_text_append(key, form, sizeof form);
        add_word(key, each->name);
        add_word(key, binding_type(step, each));
    }
}

static known_kernel *look_up(const wf_step *step) {
    weft_blas *blas = step->call->blas;
    wf_text *key = &blas->key;
    key->length = 0;
    key->failed = false;
    write_key(step, key);
    if (key->failed || step->kernel.arena.failed)
        return NULL;
    int place = wf_table_get(&blas->places, key->data, key->length);
    if (place != WF_NOWHERE)
        return blas->known.items[place];
    known_kernel *known = WF_NEW(&blas->arena, known_kernel, 1);
    const char *copy = wf_arena_copy(&blas->arena, key->data, key->length);
    bool added =
        known && copy && WF_PUSH(&blas->arena, &blas->known, known) &&
        wf_table_set(&blas->arena, &blas->places, copy, key->length, blas->known.count - 1);
    return added ? known : NULL;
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
    wf_size_groups(kernel, groups);
    step->known = look_up(step);
    if (!step->known)
        return wf_note_status(call, wf_fail_memory());
    if (step->known->shader.wgsl)
        kernel->known = &step->known->shader;
    for (int i = 0; i < step->operand_count; i++)
        bind_operand(step, &step->operands[i]);
    if (kernel->known)
        return false;
    wf_declare_numbers(kernel, blas->numbers);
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
