#include "cpu/source.h"

#include <string.h>

#include "base/random.h"
#include "storage/types.h"

enum {
    SHORT_RUN = 8 /* is not worth a call */
};

int wf_cpu_bind(wf_cpu_builder *builder, const wf_node *node, wf_access access) {
    wf_launch *launch = builder->launch;
    int id = wf_storage_of(node)->id, binding = 0;
    while (binding < launch->buffer_count && launch->buffers[binding] != id)
        binding++;
    if (binding == launch->buffer_count)
        launch->buffers[launch->buffer_count++] = id;
    if (access == WF_READ_WRITE)
        launch->shader.access[binding] = access;
    return binding;
}

uint32_t wf_word_of(weft_dtype dtype, double value) {
    if (dtype != WEFT_F32)
        return dtype == WEFT_BOOL ? value != 0 : (uint32_t)(int64_t)value;
    uint32_t word;
    memcpy(&word, &(float){(float)value}, sizeof word);
    return word;
}

static wf_random_key key_of(const wf_attributes *random) {
    wf_random stream = wf_random_stream(0, (uint64_t)random->start);
    uint32_t salt = (uint32_t)wf_random_next(&stream);
    return (wf_random_key){{salt, salt},
                           random->distribution == WF_RANDOM_DROPOUT,
                           (float)random->value,
                           (float)(1 / (1 - random->value))};
}

wf_view wf_view_to_walk(const wf_node *input) {
    wf_view view = wf_view_of(input);
    bool is_level = view.rank == 0 || wf_storage_of(input)->op == WF_CONSTANT;
    return is_level ? (wf_view){1, view.offset, {input->count}, {0}} : view;
}

const wf_source *wf_source_create(wf_cpu_builder *builder, const wf_node *input) {
    const wf_node *node = wf_storage_of(input);
    wf_source self = {node->op, WF_NO_BINDING, node->storage, .view = wf_view_to_walk(input)};
    if (node->op == WF_CONSTANT) {
        self.constant = wf_word_of(node->dtype, node->attributes.value);
    } else if (node->op == WF_RANDOM) {
        self.binding = wf_cpu_bind(builder, node->inputs[0], WF_READ);
        self.random = key_of(&node->attributes);
    } else if (node->op != WF_IOTA) {
        self.binding = wf_cpu_bind(builder, node, WF_READ);
    }
    return wf_arena_copy(builder->arena, &self, sizeof self);
}

/* ---- A stretch: elements that lie a stride apart in the source ---- */

typedef struct stretch {
    int64_t at, stride, count;
} stretch;

static void copy_stretch(const wf_word *buffer, stretch part, wf_word *out) {
    const wf_word *from = buffer + part.at;
    if (part.stride == 1 && part.count > SHORT_RUN)
        memcpy(out, from, (size_t)part.count * sizeof *out);
    else if (part.stride == 0 && part.count > SHORT_RUN)
        wf_best_loops()->ramp(out, *from, 0, part.count);
    else
        for (int64_t i = 0; i < part.count; i++)
            out[i] = from[i * part.stride];
}

/* Whole blocks are decoded in place. Any other is decoded aside, for all that is wanted of it. */
static void decode_stretch(const wf_storage_traits *type, const char *buffer, stretch part,
                           wf_word *out) {
    while (part.count > 0) {
        int64_t within = part.at % type->block_values, done = 0;
        const char *block = buffer + part.at / type->block_values * type->block_bytes;
        if (within == 0 && part.stride == 1 && part.count >= type->block_values) {
            done = part.count - part.count % type->block_values;
            type->decode(block, (float *)out, done);
        } else {
            float values[WF_LARGEST_BLOCK];
            type->decode(block, values, type->block_values);
            for (; done < part.count && within >= 0 && within < type->block_values;
                 within += part.stride)
                memcpy(&out[done++], &values[within], sizeof *out);
        }
        out += done;
        part = (stretch){part.at + done * part.stride, part.stride, part.count - done};
    }
}

/* A random op gets its indices. */
static void read_stretch(const wf_source *self, void *const *bindings, stretch part, wf_word *out) {
    if (self->op == WF_CONSTANT)
        wf_best_loops()->ramp(out, self->constant, 0, part.count);
    else if (self->op == WF_IOTA || self->op == WF_RANDOM)
        wf_best_loops()->ramp(out, (uint32_t)part.at, (uint32_t)part.stride, part.count);
    else if (self->storage == WEFT_STORAGE_PLAIN)
        copy_stretch(bindings[self->binding], part, out);
    else
        decode_stretch(&wf_storage_types[self->storage], bindings[self->binding], part, out);
}

/* ---- The walk through a view ---- */

typedef struct cursor {
    int64_t at; /* in the source */
    int64_t places[WF_MAX_VIEW_RANK];
} cursor;

/* Indices fit 32 bits, in which division is several times faster. */
static void seek(const wf_view *view, int64_t index, cursor *here) {
    uint32_t rest = (uint32_t)index;
    here->at = view->offset;
    for (int i = view->rank - 1; i > 0; i--) {
        here->places[i] = rest % (uint32_t)view->sizes[i];
        here->at += here->places[i] * view->strides[i];
        rest /= (uint32_t)view->sizes[i];
    }
    here->places[0] = rest;
    here->at += rest * view->strides[0];
}

static stretch next_stretch(const wf_view *view, const cursor *here, int64_t most) {
    int last = view->rank - 1;
    return (stretch){here->at, view->strides[last],
                     wf_min(most, view->sizes[last] - here->places[last])};
}

/* Goes to the start of the next row of the innermost dimension. */
static void next_row(const wf_view *view, cursor *here) {
    for (int i = view->rank - 1; i > 0; i--) {
        here->at += view->strides[i - 1] - here->places[i] * view->strides[i];
        here->places[i] = 0;
        if (++here->places[i - 1] < view->sizes[i - 1])
            return;
    }
}

/* Copies as many whole short rows as follow each other, as in an enlarged image, in one loop for
 * each of their columns. Gives the number of elements, and leaves the cursor in the last row. */
static int64_t copy_short_rows(const wf_view *view, const wf_word *buffer, cursor *here,
                               int64_t most, wf_word *out) {
    const int last = view->rank - 1;
    const int64_t length = view->sizes[last];
    if (last == 0 || length > SHORT_RUN || here->places[last] > 0 || most < length)
        return 0;
    const int64_t step = view->strides[last - 1];
    const int64_t rows = wf_min(most / length, view->sizes[last - 1] - here->places[last - 1]);
    for (int64_t column = 0; column < length; column++) {
        const wf_word *from = buffer + here->at + column * view->strides[last];
        for (int64_t row = 0; row < rows; row++)
            out[row * length + column] = from[row * step];
    }
    here->places[last - 1] += rows - 1;
    here->at += (rows - 1) * step;
    return rows * length;
}

static const wf_word *read_from(const wf_source *self, void *const *bindings, cursor *here,
                                int64_t count, wf_word *room) {
    stretch part = next_stretch(&self->view, here, count);
    bool is_plain =
        wf_ops[self->op].op_class != WF_CLASS_GENERATED && self->storage == WEFT_STORAGE_PLAIN;
    if (is_plain && part.count == count && (part.stride == 1 || count == 1))
        return (const wf_word *)bindings[self->binding] + part.at;
    for (int64_t done = 0; done < count; next_row(&self->view, here)) {
        int64_t copied = is_plain ? copy_short_rows(&self->view, bindings[self->binding], here,
                                                    count - done, room + done)
                                  : 0;
        if (copied == 0) {
            part = next_stretch(&self->view, here, count - done);
            read_stretch(self, bindings, part, room + done);
        }
        done += copied > 0 ? copied : part.count;
    }
    if (self->op == WF_RANDOM) {
        wf_random_key key = self->random;
        key.words[0] += ((const wf_word *)bindings[self->binding])[0];
        key.words[1] += ((const wf_word *)bindings[self->binding])[1];
        wf_best_loops()->draw(room, &key, count);
    }
    return room;
}

const wf_word *wf_read_source(const wf_source *source, void *const *bindings, int64_t first,
                              int64_t count, wf_word *room) {
    cursor here;
    seek(&source->view, first, &here);
    return read_from(source, bindings, &here, count, room);
}

wf_run wf_read_operand(const wf_source *source, void *const *bindings, int64_t first, int64_t count,
                       wf_word *room) {
    if (source->op == WF_CONSTANT)
        return (wf_run){&source->constant, true};
    cursor here;
    seek(&source->view, first, &here);
    stretch part = next_stretch(&source->view, &here, count);
    bool is_single = part.stride == 0 && part.count == count;
    return (wf_run){read_from(source, bindings, &here, is_single ? 1 : count, room), is_single};
}

void wf_copy_source(const wf_source *source, void *const *bindings, int64_t first, int64_t count,
                    wf_word *out) {
    const wf_word *elements = wf_read_source(source, bindings, first, count, out);
    if (elements != out)
        memcpy(out, elements, (size_t)count * sizeof *out);
}

void wf_write_elements(void *buffer, weft_storage_type storage, int64_t first, int64_t count,
                       const wf_word *elements) {
    const wf_storage_traits *type = &wf_storage_types[storage];
    char *blocks = (char *)buffer + first / type->block_values * type->block_bytes;
    if (storage == WEFT_STORAGE_PLAIN)
        memmove(blocks, elements, (size_t)count * sizeof *elements);
    else
        type->encode((const float *)elements, blocks, count);
}
