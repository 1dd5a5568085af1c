/* Following a chain's instructions, a block at a time. */
#include <string.h>

#include "cpu/instruction.h"
#include "storage/types.h"

enum {
    INDICES_AT_ONCE = 256
};

/* Some elements in a row, and what a chain needs to work on them. */
typedef struct block {
    void *const *bindings;
    int64_t first, count;
    const wf_word *anchor; /* its results from `first` on */
} block;

/* Where an element of a gather or a place is. */
typedef struct spot {
    int64_t outer, slot, inner;
} spot;

static spot spot_of(const wf_indexing *shape, int64_t index) {
    int64_t line = index / shape->inner;
    return (spot){line / shape->slots, line % shape->slots, index % shape->inner};
}

static void advance(const wf_indexing *shape, spot *here, int64_t slots) {
    here->inner = 0;
    here->slot += slots;
    if (here->slot == shape->slots)
        *here = (spot){here->outer + 1};
}

static void copy_from_row(const wf_instruction *self, const block *part, spot here, int64_t row,
                          int64_t count, wf_word *out) {
    const wf_indexing *shape = self->indexing;
    int64_t first = (here.outer * shape->rows + row) * shape->inner + here.inner;
    wf_copy_source(self->source, part->bindings, first, count, out);
}

/* An index outside the table gives zeros. */
static void gather(const wf_instruction *self, const block *part, wf_word *out) {
    const wf_indexing *shape = self->indexing;
    const wf_word *end = out + part->count;
    for (spot here = spot_of(shape, part->first); out < end;) {
        wf_word room[INDICES_AT_ONCE];
        int64_t slots = wf_min(wf_ceil_div(here.inner + (end - out), shape->inner),
                               wf_min(shape->slots - here.slot, INDICES_AT_ONCE));
        const wf_word *rows =
            wf_read_source(shape->indices, part->bindings, here.slot, slots, room);
        for (int64_t i = 0; i < slots; i++, advance(shape, &here, 1)) {
            int64_t count = wf_min(shape->inner - here.inner, end - out);
            if (rows[i] < shape->rows)
                copy_from_row(self, part, here, rows[i], count, out);
            else
                memset(out, 0, (size_t)count * sizeof *out);
            out += count;
        }
    }
}

/* `out` holds the base. With a step of 1, slots that are covered, or not, are taken together. */
static void place(const wf_instruction *self, const block *part, wf_word *out) {
    const wf_indexing *shape = self->indexing;
    const wf_word *end = out + part->count;
    for (spot here = spot_of(shape, part->first); out < end;) {
        int64_t distance = here.slot - shape->start, row = distance / shape->step, slots = 1;
        bool is_covered = row >= 0 && row < shape->rows && distance % shape->step == 0;
        if (shape->step == 1)
            slots = is_covered ? shape->rows - row : row < 0 ? -row : shape->slots - here.slot;
        int64_t count = wf_min(slots * shape->inner - here.inner, end - out);
        if (is_covered)
            copy_from_row(self, part, here, row, count, out);
        out += count;
        advance(shape, &here, slots);
    }
}

static void round_as_stored(weft_storage_type storage, const wf_word *elements, int64_t count,
                            wf_word *out) {
    const wf_storage_traits *type = &wf_storage_types[storage];
    for (int64_t at = 0; at < count; at += type->block_values) {
        float stored[WF_LARGEST_BLOCK];
        type->encode((const float *)elements + at, stored, type->block_values);
        type->decode(stored, (float *)out + at, type->block_values);
    }
}

static wf_run follow(const wf_instruction *self, const wf_run *operands, const block *part,
                     wf_word *out) {
    switch (self->kind) {
    case WF_DO_READ:
        return wf_read_operand(self->source, part->bindings, part->first, part->count, out);
    case WF_DO_ANCHOR:
        return (wf_run){part->anchor};
    case WF_DO_MAP:
        self->loop(out, operands, part->count);
        break;
    case WF_DO_GATHER:
        gather(self, part, out);
        break;
    case WF_DO_PLACE:
        if (operands[0].elements != out || operands[0].is_single)
            wf_best_loops()->copy(out, operands, part->count);
        place(self, part, out);
        break;
    case WF_DO_ROUND:
        wf_best_loops()->copy(out, operands, part->count);
        round_as_stored(self->storage, out, part->count, out);
        break;
    case WF_DO_STORE:
        wf_write_elements(part->bindings[self->destination], self->storage, part->first,
                          part->count, operands[0].elements);
        break;
    }
    return (wf_run){out};
}

/* The last instruction's value goes to `result`, unless that is NULL. */
static void run_block(const wf_chain *chain, const block *part, wf_word *result) {
    _Alignas(WF_CACHE_LINE) wf_word registers[WF_REGISTER_FILE];
    /* Not one array of wf_run: a load of two fields at once would wait for all earlier stores. */
    const wf_word *elements[WF_MOST_INSTRUCTIONS];
    bool are_single[WF_MOST_INSTRUCTIONS];
    for (int i = 0; i < chain->count; i++) {
        const wf_instruction *next = &chain->instructions[i];
        wf_run operands[WF_MOST_OPERANDS] = {0};
        for (int k = 0; k < next->operand_count; k++)
            operands[k] = (wf_run){elements[next->operands[k]], are_single[next->operands[k]]};
        wf_word *out = registers + next->home * chain->block;
        if (next->destination != WF_NO_BINDING && next->kind != WF_DO_STORE)
            out = (wf_word *)part->bindings[next->destination] + part->first;
        wf_run value = follow(next, operands, part, result && i == chain->count - 1 ? result : out);
        elements[i] = value.elements;
        are_single[i] = value.is_single;
    }
}

bool wf_chain_is_empty(const wf_chain *chain) {
    return chain->count == 0;
}

const wf_word *wf_run_prologue(const wf_chain *chain, void *const *bindings, int64_t first,
                               int64_t count, wf_word *room) {
    const wf_instruction *last = &chain->instructions[chain->count - 1];
    if (last->kind == WF_DO_READ)
        return wf_read_source(last->source, bindings, first, count, room);
    for (int64_t done = 0; done < count; done += chain->block)
        run_block(chain, &(block){bindings, first + done, wf_min(chain->block, count - done)},
                  room + done);
    return room;
}

void wf_run_epilogue(const wf_chain *chain, void *const *bindings, int64_t first, int64_t count,
                     const wf_word *results) {
    for (int64_t done = 0; done < count && chain->count > 0; done += chain->block)
        run_block(chain,
                  &(block){bindings, first + done, wf_min(chain->block, count - done),
                           results ? results + done : NULL},
                  NULL);
}
