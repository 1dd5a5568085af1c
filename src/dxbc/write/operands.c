/* Reading an instruction's sources, and assigning its results.
 *
 * Results are queued and then committed together, since an instruction reads all its sources before
 * it writes. Two things keep the text short. A move of a value that cannot change writes nothing:
 * its result is another name for the value. And a short expression that is read once, nearby, is
 * written where it is read. */
#include <string.h>

#include "base/size.h"
#include "dxbc/numbers.h"
#include "dxbc/write/writer.h"

enum {
    MOST_INLINED = 56 /* characters */
};

/* Sources */

wf_dx_value wf_dx_read_index(wf_dx_writer *w, const wf_dx_index *index, uint32_t first) {
    uint32_t offset = index->offset - first;
    uint32_t known[LANE_COUNT] = {0};
    if (!index->relative || wf_dx_read_known(w, index->relative, 1, known))
        return wf_dx_uint(w, known[0] + offset);
    wf_dx_value value = wf_dx_read(w, index->relative, 1, TYPE_U32);
    return offset ? wf_dx_binary(w, value, "+", wf_dx_uint(w, offset)) : value;
}

static wf_dx_value array_element(wf_dx_writer *w, const wf_dx_operand *operand) {
    const wf_dx_array *array = operand->array;
    const wf_dx_index *index = wf_dx_last_index(operand);
    uint32_t known[LANE_COUNT] = {0};
    const char *text;
    /* Past the end Direct3D leaves the result undefined, but WGSL rejects a constant index. */
    if (!index->relative || wf_dx_read_known(w, index->relative, 1, known))
        text = FORMAT(w, "%u", (uint32_t)wf_min(known[0] + index->offset, array->length - 1));
    else
        text = wf_dx_read_index(w, index, 0).text;
    return wf_dx_named(FORMAT(w, "%s[%s]", array->name, text), array->type, array->width);
}

static wf_dx_atom input_atom(wf_dx_writer *w, int index, int lane) {
    const wf_dx_shader *shader = w->shader;
    const wf_dx_port *port = shader->inputs.lanes[index][lane].port;
    if (!port)
        return (wf_dx_atom){0};
    const char *text =
        shader->program.stage == STAGE_COMPUTE ? port->name : FORMAT(w, "input.%s", port->name);
    wf_dx_value value = wf_dx_named(text, port->type, (int)port->attribute.components);
    bool is_id = port->system_value == SV_VERTEX_ID || port->system_value == SV_INSTANCE_ID;
    if (is_id && shader->draw_offsets.used) {
        wf_dx_value bases = wf_dx_named(shader->draw_offsets.name, TYPE_U32, 2);
        value = wf_dx_binary(w, value, "-",
                             wf_dx_component(w, bases, port->system_value == SV_INSTANCE_ID));
    }
    if (port->system_value == SV_POSITION && lane == LANE_COUNT - 1) /* WGSL has its reciprocal */
        value = wf_dx_binary(w, wf_dx_splat(w, ONE_BITS, 1, TYPE_F32), "/",
                             wf_dx_component(w, value, lane));
    return (wf_dx_atom){value, value.width > 1 ? lane : 0};
}

wf_dx_atom wf_dx_atom_of(wf_dx_writer *w, const wf_dx_operand *source, int lane) {
    int component = source->swizzle[lane];
    wf_dx_atom atom = {0}; /* what was never written is zero */
    if (source->array)
        atom = (wf_dx_atom){array_element(w, source), component, .changes = true};
    else if (source->file == REG_IMMEDIATE)
        atom.bits = source->immediate[component];
    else if (wf_dx_is_constants(source))
        atom = wf_dx_constant_atom(w, source, component, wf_dx_read_index);
    else if (wf_dx_register_of(source) < 0)
        atom = input_atom(w, wf_dx_io_index(source), component);
    else if (source->webs[lane] && source->webs[lane]->value)
        atom = *source->webs[lane]->value;
    w->reads_changing |= atom.changes;
    return atom;
}

static int atoms_of(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                    wf_dx_atom atoms[LANE_COUNT]) {
    int count = 0;
    FOR_EACH_LANE (lane, lanes)
        atoms[count++] = wf_dx_atom_of(w, source, lane);
    return count;
}

static bool same_whole(const wf_dx_atom *a, const wf_dx_atom *b) {
    return a->whole.text && b->whole.text && strcmp(a->whole.text, b->whole.text) == 0;
}

static bool all_one_atom(const wf_dx_atom *atoms, int count) {
    for (int i = 1; i < count; i++) {
        bool same_bits =
            !atoms[i].whole.text && !atoms[0].whole.text && atoms[i].bits == atoms[0].bits;
        if (!same_bits &&
            !(same_whole(&atoms[i], &atoms[0]) && atoms[i].component == atoms[0].component))
            return false;
    }
    return true;
}

wf_dx_value wf_dx_gather(wf_dx_writer *w, const wf_dx_atom *atoms, int count, wf_dx_type type) {
    if (count > 1 && all_one_atom(atoms, count))
        return wf_dx_widen(w, wf_dx_gather(w, atoms, 1, type), count);
    wf_dx_value parts[LANE_COUNT] = {0};
    int part_count = 0;
    for (int i = 0; i < count;) {
        const wf_dx_atom *first = &atoms[i];
        int components[LANE_COUNT];
        int run = 0;
        do
            components[run++] = atoms[i++].component;
        while (i < count && same_whole(first, &atoms[i]));
        parts[part_count++] =
            first->whole.text
                ? wf_dx_reinterpret(w, wf_dx_swizzle(w, first->whole, components, run), type)
                : wf_dx_splat(w, first->bits, 1, type);
    }
    return wf_dx_construct(w, parts, part_count);
}

bool wf_dx_read_known(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                      uint32_t *bits) {
    wf_dx_atom atoms[LANE_COUNT];
    int count = atoms_of(w, source, lanes, atoms);
    for (int i = 0; i < count; i++)
        if (atoms[i].whole.text)
            return false;
    for (int i = 0; i < count; i++) {
        bits[i] = source->absolute ? atoms[i].bits & ~SIGN_BIT : atoms[i].bits;
        if (source->negate)
            bits[i] = source->type == TYPE_F32 ? bits[i] ^ SIGN_BIT : 0 - bits[i];
    }
    return true;
}

wf_dx_value wf_dx_read_narrow(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                              wf_dx_type type) {
    wf_dx_atom atoms[LANE_COUNT];
    uint32_t bits[LANE_COUNT];
    int count = atoms_of(w, source, lanes, atoms);
    if (all_one_atom(atoms, count))
        count = 1;
    if (wf_dx_read_known(w, source, lanes, bits))
        return wf_dx_literals(w, bits, count, type);
    wf_dx_value value = wf_dx_gather(w, atoms, count, type);
    if (source->absolute)
        value = wf_dx_builtin(w, "abs", &value, 1);
    return source->negate ? wf_dx_prefix(w, "-", value) : value;
}

wf_dx_value wf_dx_read(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes,
                       wf_dx_type type) {
    return wf_dx_widen(w, wf_dx_read_narrow(w, source, lanes, type), wf_dx_lane_count(lanes));
}

/* The type that all the lanes are kept in, or TYPE_ANY. */
wf_dx_type wf_dx_held_type(wf_dx_writer *w, const wf_dx_operand *source, unsigned lanes) {
    wf_dx_atom atoms[LANE_COUNT] = {0};
    int count = atoms_of(w, source, lanes, atoms);
    for (int i = 1; i < count; i++)
        if (atoms[i].whole.type != atoms[0].whole.type)
            return TYPE_ANY;
    return atoms[0].whole.type;
}

/* Variables */

static void keep(wf_dx_writer *w, wf_dx_variable *variable, wf_dx_atom atom) {
    FOR_EACH_LANE (lane, variable->lanes) {
        variable->webs[lane]->value = wf_arena_copy(w->arena, &atom, sizeof atom);
        atom.component++;
    }
}

/* Variables are named after their register: r0, r0_1, r0_2. */
static void name_variable(wf_dx_writer *w, wf_dx_variable *variable) {
    bool is_output = variable->index >= MOST_TEMPS;
    int version = w->versions[variable->index]++;
    const char *name = FORMAT(w, "%c%d", is_output ? 'o' : 'r', variable->index % MOST_TEMPS);
    if (variable->storage == STORAGE_PRIVATE)
        name = wf_dx_name_global(w->arena, &w->globals, FORMAT(w, "shared_%s", name));
    else if (version > 0)
        name = FORMAT(w, "%s_%d", name, version);
    variable->name = name;
    wf_dx_value value = wf_dx_named(name, variable->type, wf_dx_lane_count(variable->lanes));
    keep(w, variable, (wf_dx_atom){value, .changes = variable->storage != STORAGE_LET});
}

void wf_dx_declare_variables(wf_dx_writer *w, wf_dx_variable *list) {
    for (wf_dx_variable *variable = list; variable; variable = variable->next) {
        name_variable(w, variable);
        wf_dx_line(w, "var%s %s: %s;", variable->storage == STORAGE_PRIVATE ? "<private>" : "",
                   variable->name,
                   wf_dx_type_name(variable->type, wf_dx_lane_count(variable->lanes)));
    }
}

/* Results */

static wf_dx_variable *variable_of(const wf_dx_operand *result, unsigned lanes) {
    return result->array ? NULL : result->webs[wf_dx_lowest_lane(lanes)]->variable;
}

int wf_dx_lane_groups(const wf_dx_operand *result, unsigned groups[LANE_COUNT]) {
    int count = 0;
    for (unsigned rest = result->lanes; rest; rest &= ~groups[count++])
        groups[count] = result->array ? rest : variable_of(result, rest)->lanes;
    return count;
}

wf_dx_type wf_dx_target_type(const wf_dx_operand *result, unsigned lanes) {
    return result->array ? result->array->type : variable_of(result, lanes)->type;
}

bool wf_dx_alias(wf_dx_writer *w, const wf_dx_operand *result, unsigned lanes,
                 const wf_dx_operand *source) {
    const wf_dx_variable *variable = variable_of(result, lanes);
    if (!variable || variable->storage != STORAGE_LET)
        return false;
    wf_dx_atom atoms[LANE_COUNT];
    FOR_EACH_LANE (lane, lanes) {
        atoms[lane] = wf_dx_atom_of(w, source, lane);
        if (atoms[lane].changes || atoms[lane].computed)
            return false;
    }
    FOR_EACH_LANE (lane, lanes)
        variable->webs[lane]->value = wf_arena_copy(w->arena, &atoms[lane], sizeof atoms[lane]);
    return true;
}

void wf_dx_assign_group(wf_dx_writer *w, const wf_dx_operand *result, unsigned lanes,
                        wf_dx_value value) {
    if (w->step->instruction->token & TOKEN_SATURATE)
        value = wf_dx_saturate(w, value);
    value = wf_dx_reinterpret(w, value, wf_dx_target_type(result, lanes));
    value = wf_dx_widen(w, value, wf_dx_lane_count(lanes));
    w->results[w->result_count++] = (wf_dx_result){result, lanes, value};
}

/* `value` has a component for each of the result's lanes, or one for all. */
void wf_dx_assign(wf_dx_writer *w, const wf_dx_operand *result, wf_dx_value value) {
    unsigned groups[LANE_COUNT];
    int group_count = wf_dx_lane_groups(result, groups);
    if (group_count > 1)
        value = wf_dx_reusable(w, value);
    for (int i = 0; i < group_count; i++) {
        int components[LANE_COUNT];
        int count = 0;
        FOR_EACH_LANE (lane, groups[i])
            components[count++] = wf_dx_lane_count(result->lanes & wf_dx_first_lanes(lane));
        wf_dx_assign_group(w, result, groups[i],
                           value.width == 1 ? value : wf_dx_swizzle(w, value, components, count));
    }
}

static bool can_inline(const wf_dx_writer *w, const wf_dx_variable *variable, wf_dx_value value) {
    wf_dx_kind kind = wf_dx_kind_of(w->step->instruction);
    if ((kind != KIND_LANES && kind != KIND_DOT) || variable->readers != 1 || value.constant ||
        strlen(value.text) > MOST_INLINED)
        return false;
    const wf_dx_step *reader = &w->shader->steps.items[variable->reader_step];
    if (reader->block != w->step->block || wf_dx_register_of(variable->reader) >= MOST_TEMPS)
        return false;
    if (w->reads_changing && (reader != w->step + 1 || w->result_count > 1))
        return false;
    unsigned groups[LANE_COUNT]; /* each of the reader's groups would repeat the expression */
    if (wf_dx_is_lanewise(reader->instruction) && value.width > 1 &&
        wf_dx_lane_groups(&reader->instruction->operands[0], groups) > 1)
        return false;
    int own_lanes = 0;
    FOR_EACH_LANE (lane, variable->reader->lanes)
        own_lanes += variable->reader->webs[lane]->variable == variable;
    bool is_short_part = own_lanes == 1 && strlen(value.text) <= MOST_INLINED / 2;
    return is_short_part || own_lanes == wf_dx_lane_count(variable->reader->lanes);
}

static void store_in_variable(wf_dx_writer *w, wf_dx_variable *variable, wf_dx_value value) {
    if (variable->name) {
        wf_dx_line(w, "%s = %s;", variable->name, value.text);
    } else if (variable->storage == STORAGE_LET && can_inline(w, variable, value)) {
        keep(w, variable, (wf_dx_atom){value, .changes = w->reads_changing, .computed = true});
    } else {
        name_variable(w, variable);
        wf_dx_line(w, "%s %s = %s;", variable->storage == STORAGE_LET ? "let" : "var",
                   variable->name, value.text);
    }
}

static void store_in_array(wf_dx_writer *w, wf_dx_value element, const wf_dx_result *result) {
    if (result->value.width == element.width) {
        wf_dx_line(w, "%s = %s;", element.text, result->value.text);
        return;
    }
    int component = 0;
    FOR_EACH_LANE (lane, result->lanes)
        wf_dx_line(w, "%s = %s;", wf_dx_component(w, element, lane).text,
                   wf_dx_component(w, result->value, component++).text);
}

/* Names an array's element in a way that the instruction's own writes cannot change. */
static wf_dx_value fixed_element(wf_dx_writer *w, const wf_dx_result *result) {
    const wf_dx_operand *target = result->target;
    wf_dx_value element = array_element(w, target);
    bool in_parts = result->value.width > 1 && result->value.width < element.width;
    if (!wf_dx_last_index(target)->relative || (!in_parts && w->result_count == 1))
        return element;
    wf_dx_value index = wf_dx_read_index(w, wf_dx_last_index(target), 0);
    if (!index.constant)
        element.text = FORMAT(w, "%s[%s]", target->array->name, wf_dx_bind(w, index).text);
    return element;
}

void wf_dx_commit(wf_dx_writer *w) {
    wf_dx_value elements[WF_COUNT(w->results)] = {0};
    bool overwritten = false;
    for (int i = 0; i < w->result_count; i++) {
        wf_dx_result *result = &w->results[i];
        const wf_dx_variable *variable = variable_of(result->target, result->lanes);
        if (!variable)
            elements[i] = fixed_element(w, result);
        bool in_parts =
            !variable && result->value.width > 1 && result->value.width < elements[i].width;
        if (in_parts || (overwritten && w->reads_changing && !result->value.constant))
            result->value = wf_dx_bind(w, result->value);
        overwritten |= !variable || variable->name;
    }
    for (int i = 0; i < w->result_count; i++) {
        const wf_dx_result *result = &w->results[i];
        if (result->target->array)
            store_in_array(w, elements[i], result);
        else
            store_in_variable(w, variable_of(result->target, result->lanes), result->value);
    }
    w->result_count = 0;
}
