/* Constant buffers and immediate constants.
 *
 * A buffer whose rows are all named by constants becomes a struct with HLSL's byte layout, and with
 * RDEF's names if there are any. One that is indexed at run time stays an array of rows, since the
 * index may reach any of them. */
#include <string.h>

#include "base/size.h"
#include "dxbc/write/writer.h"

enum {
    MOST_FIELDS = 1023 /* of a struct, as WGSL guarantees */
};

typedef struct field {
    const char *name;
    uint32_t offset;
    wf_dx_type type;
    int width;
    uint32_t rows; /* if it is an array of them */
} field;

typedef struct wf_dx_layout {
    const wf_dx_resource *buffer;
    WF_LIST(field) fields;
    wf_dx_names names;
    uint32_t end;
    uint16_t *field_of_word; /* counted from 1 */
} layout;

static uint32_t field_size(const field *f) {
    return f->rows ? f->rows * ROW_SIZE : (uint32_t)f->width * WORD_SIZE;
}

static uint32_t field_alignment(const field *f) {
    return (uint32_t)wf_next_power_of_two(f->width) * WORD_SIZE;
}

static void add_field(wf_dx_writer *w, layout *l, field f) {
    uint32_t end = f.offset + field_size(&f);
    if (l->fields.count == MOST_FIELDS || f.offset < l->end || end > l->buffer->rows * ROW_SIZE)
        return;
    if (f.type == TYPE_ANY) {
        wf_dx_evidence evidence = 0;
        for (uint32_t row = f.offset / ROW_SIZE; row * ROW_SIZE < end; row++)
            evidence |= l->buffer->row_evidence[row];
        f.type = wf_dx_type_for(evidence);
    }
    f.name = wf_dx_name_member(w->arena, &l->names, f.name);
    if (!WF_PUSH(w->arena, &l->fields, f))
        return;
    for (uint32_t at = f.offset; at < end; at += WORD_SIZE)
        l->field_of_word[at / WORD_SIZE] = (uint16_t)l->fields.count;
    l->end = end;
}

/* HLSL packs vectors where WGSL's alignment forbids it. Those are split into scalars. */
static void add_vector(wf_dx_writer *w, layout *l, field f) {
    if (f.offset % field_alignment(&f) == 0) {
        add_field(w, l, f);
        return;
    }
    for (int i = 0; i < f.width; i++)
        add_field(w, l,
                  (field){FORMAT(w, "%s_%c", f.name, "xyzw"[i]), f.offset + (uint32_t)i * WORD_SIZE,
                          f.type, 1});
}

/* Matrices and arrays become arrays of rows. `room` ends where the next member starts. */
static void add_rows(wf_dx_writer *w, layout *l, field f, uint32_t size, uint32_t room) {
    uint32_t whole_rows = (uint32_t)wf_ceil_div(size, ROW_SIZE);
    bool shares_last_row = whole_rows * ROW_SIZE > room;
    f.width = LANE_COUNT;
    f.rows = whole_rows - shares_last_row;
    if (f.rows > 0)
        add_field(w, l, f);
    if (shares_last_row && size % ROW_SIZE != 0)
        add_field(w, l,
                  (field){FORMAT(w, "%s_last", f.name), f.offset + f.rows * ROW_SIZE, f.type,
                          (int)(size % ROW_SIZE / WORD_SIZE)});
}

static void add_members(wf_dx_writer *w, layout *l, const weft_dxbc_member *members, size_t count,
                        const char *prefix, uint32_t start, uint32_t end) {
    for (size_t i = 0; i < count; i++) {
        const weft_dxbc_member *member = &members[i];
        if (member->offset >= end - start || member->offset % WORD_SIZE ||
            member->size % WORD_SIZE || member->size == 0)
            continue;
        field f = {FORMAT(w, "%.64s%s", prefix, member->name), start + member->offset,
                   wf_dx_type_of_member(member)};
        uint32_t room = end - f.offset;
        uint32_t size = (uint32_t)wf_min(member->size, room);
        if (i + 1 < count && members[i + 1].offset > member->offset)
            room = (uint32_t)wf_min(room, members[i + 1].offset - member->offset);
        if (member->type == WEFT_DXBC_STRUCT && member->elements == 0) {
            add_members(w, l, member->members, member->member_count, FORMAT(w, "%s_", f.name),
                        f.offset, f.offset + room);
        } else if (member->size <= ROW_SIZE - f.offset % ROW_SIZE) {
            f.width = (int)(member->size / WORD_SIZE);
            add_vector(w, l, f);
        } else if (f.offset % ROW_SIZE == 0) {
            add_rows(w, l, f, size, room);
        }
    }
}

static bool has_one_type(const wf_dx_resource *buffer) {
    for (uint32_t row = 0; row < buffer->rows; row++)
        if (buffer->row_lanes[row] && wf_dx_type_for(buffer->row_evidence[row]) != buffer->type)
            return false;
    return true;
}

static bool covers_all_reads(const layout *l) {
    for (uint32_t row = 0; row < l->buffer->rows; row++)
        FOR_EACH_LANE (lane, l->buffer->row_lanes[row])
            if (!l->field_of_word[row * LANE_COUNT + (uint32_t)lane])
                return false;
    return true;
}

/* NULL if the buffer is to be an array. */
static layout *plan_layout(wf_dx_writer *w, const wf_dx_resource *buffer) {
    const wf_dx_definition *definition = buffer->definition;
    bool has_names = definition && definition->member_count > 0;
    if (buffer->uses & USE_INDEXED || (!has_names && has_one_type(buffer)))
        return NULL;
    layout *l = WF_NEW(w->arena, layout, 1);
    uint16_t *field_of_word = WF_NEW(w->arena, uint16_t, buffer->rows *LANE_COUNT);
    if (!l || !field_of_word)
        return NULL;
    *l = (layout){.buffer = buffer, .field_of_word = field_of_word};
    if (has_names)
        add_members(w, l, definition->members, definition->member_count, "", 0,
                    buffer->rows * ROW_SIZE);
    for (uint32_t row = 0; !has_names && row < buffer->rows; row++)
        if (buffer->row_lanes[row])
            add_field(w, l, (field){FORMAT(w, "c%u", row), row * ROW_SIZE, TYPE_ANY, LANE_COUNT});
    return l->fields.items && covers_all_reads(l) ? l : NULL;
}

static const char *declare_struct(wf_dx_writer *w, layout *l, const char *wanted) {
    const char *name = wf_dx_name_global(w->arena, &w->globals, FORMAT(w, "%s_type", wanted));
    const field *fields = l->fields.items;
    wf_dx_start_part(w);
    wf_dx_line(w, "struct %s {", name);
    if (fields[0].offset > 0)
        wf_dx_line(w, "@size(%u) %s: u32,", fields[0].offset,
                   wf_dx_name_member(w->arena, &l->names, "unused"));
    for (const field *f = fields; f < fields + l->fields.count; f++) {
        const field *next = f + 1 < fields + l->fields.count ? f + 1 : NULL;
        bool has_gap =
            next && wf_round_up(f->offset + field_size(f), field_alignment(next)) != next->offset;
        const char *type = wf_dx_type_name(f->type, f->width);
        wf_dx_line(w, "%s%s: %s,", has_gap ? FORMAT(w, "@size(%u) ", next->offset - f->offset) : "",
                   f->name, f->rows ? FORMAT(w, "array<%s, %u>", type, f->rows) : type);
    }
    wf_dx_line(w, "}");
    wf_dx_start_part(w);
    return name;
}

/* An array has no names of its own, so a comment lists them. */
static void list_members(wf_dx_writer *w, const wf_dx_resource *buffer) {
    const wf_dx_definition *definition = buffer->definition;
    wf_dx_names names = {0};
    for (size_t i = 0; definition && i < definition->member_count; i++) {
        const weft_dxbc_member *member = &definition->members[i];
        if (member->offset / ROW_SIZE < buffer->rows)
            wf_dx_line(w, "// [%u].%c: %s", member->offset / ROW_SIZE,
                       "xyzw"[member->offset % ROW_SIZE / WORD_SIZE],
                       wf_dx_name_member(w->arena, &names, member->name));
    }
}

static void declare_immediates(wf_dx_writer *w, const wf_dx_resource *table) {
    if (!(table->uses & USE_INDEXED)) /* each is written where it is read */
        return;
    wf_dx_line(w, "const %s = array(", table->slots[0].name);
    for (size_t row = 0; row < table->rows; row++) {
        const uint32_t *bits = &table->declaration->words[row * LANE_COUNT];
        wf_dx_line(w, "    %s,", wf_dx_literals(w, bits, LANE_COUNT, table->type).text);
    }
    wf_dx_line(w, ");");
}

void wf_dx_declare_constants(wf_dx_writer *w, wf_dx_resource *resource) {
    if (resource->file == REG_IMMEDIATE_CONSTANTS) {
        declare_immediates(w, resource);
        return;
    }
    const char *type =
        FORMAT(w, "array<%s, %u>", wf_dx_type_name(resource->type, LANE_COUNT), resource->rows);
    resource->layout = plan_layout(w, resource);
    if (resource->layout)
        type = declare_struct(w, resource->layout,
                              resource->definition ? resource->definition->name
                                                   : FORMAT(w, "cb%u", resource->first.index));
    else
        list_members(w, resource);
    for (const wf_dx_slot *slot = resource->slots; slot < resource->slots + resource->count; slot++)
        if (slot->used)
            wf_dx_declare_binding(w, slot->place, "<uniform>", slot->name, type);
}

/* Reading */

/* A row past the end is zero. */
static const char *row_function(wf_dx_writer *w, const wf_dx_resource *buffer, wf_dx_slot *slot) {
    const char *type = wf_dx_type_name(buffer->type, LANE_COUNT);
    const char *name;
    if (wf_dx_name_accessor(w, slot, ACCESSOR_LOAD, "row", &name)) {
        wf_text_line(&w->helpers, "fn %s(row: u32) -> %s {", name, type);
        wf_text_line(&w->helpers, "return select(%s(), %s[min(row, %uu)], row < %uu);", type,
                     slot->name, buffer->rows - 1, buffer->rows);
        wf_text_line(&w->helpers, "}");
    }
    return name;
}

static const char *range_function(wf_dx_writer *w, const wf_dx_resource *range) {
    const char *type = wf_dx_type_name(range->type, LANE_COUNT);
    const char *rows[MOST_RANGE];
    for (uint32_t i = 0; i < range->count; i++)
        rows[i] = row_function(w, range, &range->slots[i]);
    const char *name;
    if (wf_dx_name_accessor(w, &range->slots[0], ACCESSOR_RANGE, "range", &name)) {
        wf_text_line(&w->helpers, "fn %s(slot: u32, row: u32) -> %s {", name, type);
        wf_text_line(&w->helpers, "switch slot {");
        for (uint32_t i = 0; i < range->count; i++)
            wf_text_line(&w->helpers, "case %uu { return %s(row); }", i, rows[i]);
        wf_text_line(&w->helpers, "default { return %s(); }", type);
        wf_text_line(&w->helpers, "}");
        wf_text_line(&w->helpers, "}");
    }
    return name;
}

static wf_dx_atom field_atom(wf_dx_writer *w, const layout *l, const char *buffer, uint32_t word) {
    const field *f = &l->fields.items[l->field_of_word[word] - 1];
    uint32_t inside = word - f->offset / WORD_SIZE;
    const char *text = f->rows ? FORMAT(w, "%s.%s[%u]", buffer, f->name, inside / LANE_COUNT)
                               : FORMAT(w, "%s.%s", buffer, f->name);
    return (wf_dx_atom){wf_dx_named(text, f->type, f->width), (int)(inside % LANE_COUNT)};
}

wf_dx_atom wf_dx_constant_atom(wf_dx_writer *w, const wf_dx_operand *source, int lane,
                               wf_dx_index_reader *read_index) {
    const wf_dx_resource *buffer = source->resource;
    const wf_dx_index *slot = wf_dx_slot_index(source);
    const wf_dx_index *row = wf_dx_last_index(source);
    wf_dx_atom atom = {wf_dx_named(NULL, buffer->type, LANE_COUNT), lane, .computed = true};
    if (slot && slot->relative) {
        const char *chosen = read_index(w, slot, buffer->first.index).text;
        atom.whole.text =
            FORMAT(w, "%s(%s, %s)", range_function(w, buffer), chosen, read_index(w, row, 0).text);
        return atom;
    }
    if (row->relative) {
        const char *function = row_function(w, buffer, wf_dx_chosen_slot(w, source));
        atom.whole.text = FORMAT(w, "%s(%s)", function, read_index(w, row, 0).text);
        return atom;
    }
    uint32_t word = row->offset * LANE_COUNT + (uint32_t)lane;
    if (buffer->file == REG_IMMEDIATE_CONSTANTS)
        return (wf_dx_atom){.bits = buffer->declaration->words[word]};
    const char *name = wf_dx_chosen_slot(w, source)->name;
    if (buffer->layout)
        return field_atom(w, buffer->layout, name, word);
    atom.whole.text = FORMAT(w, "%s[%u]", name, row->offset);
    atom.computed = false;
    return atom;
}
