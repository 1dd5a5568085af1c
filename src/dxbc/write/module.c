/* The module: its directives, then each shader's declarations and functions, then the helpers. */
#include <string.h>

#include "base/size.h"
#include "dxbc/write/writer.h"

enum {
    MOST_WGSL_SIZE = 32 * 1024 * 1024
};

void wf_dx_line(wf_dx_writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wf_text_vline(&w->code, format, arguments);
    va_end(arguments);
    w->line_count++;
    if (w->step) {
        const wf_dx_instruction *instruction = w->step->instruction;
        weft_dxbc_line line = {w->line_count, instruction->number, instruction->offset};
        (void)WF_PUSH(w->arena, &w->shader->lines, line);
    }
}

void wf_dx_start_part(wf_dx_writer *w) {
    const wf_text *code = &w->code;
    if (code->length < 2 || code->data[code->length - 2] == '\n')
        return;
    wf_text_append(&w->code, "\n", 1);
    w->line_count++;
}

bool wf_dx_is_full(const wf_dx_writer *w) {
    return w->arena->failed || w->code.failed || w->helpers.failed ||
           w->code.length + w->helpers.length > MOST_WGSL_SIZE;
}

/* Inputs and outputs */

static const char *port_type(wf_dx_writer *w, const wf_dx_port *port) {
    if (port->system_value == SV_CLIP_DISTANCE)
        return FORMAT(w, "array<f32, %u>", port->attribute.components);
    return wf_dx_type_name(port->type, (int)port->attribute.components);
}

/* The mark is on the arithmetic that leads to a precise value, and need not be on its last move.
 * In a shader that does not allow refactoring, everything is precise. */
static bool has_precise_values(const wf_dx_shader *shader) {
    for (int i = 0; i < shader->steps.count; i++)
        if (wf_dx_bits(shader->steps.items[i].instruction->token, FIELD_PRECISE))
            return true;
    return !shader->allows_refactoring;
}

static const char *port_attributes(wf_dx_writer *w, const wf_dx_port *port, bool blends) {
    const weft_dxbc_attribute *attribute = &port->attribute;
    bool is_invariant = port->system_value == SV_POSITION &&
                        w->shader->program.stage == STAGE_VERTEX && has_precise_values(w->shader);
    if (attribute->builtin)
        return FORMAT(w, "%s@builtin(%s)", is_invariant ? "@invariant " : "", attribute->builtin);
    if (blends)
        return FORMAT(w, "@location(0) @blend_src(%u)", attribute->location);
    if (attribute->interpolation)
        return FORMAT(w, "@location(%u) @interpolate(%s)", attribute->location,
                      attribute->interpolation);
    return FORMAT(w, "@location(%u)", attribute->location);
}

/* Gives the struct's name, or NULL if it would be empty. */
static const char *declare_ports(wf_dx_writer *w, const wf_dx_side *side, const char *suffix) {
    const wf_dx_shader *shader = w->shader;
    if (side->ports.count == 0)
        return NULL;
    bool is_pixel = shader->program.stage == STAGE_PIXEL;
    bool blends = is_pixel && side == &shader->outputs && shader->options->dual_source;
    const char *name = wf_dx_name_global(w->arena, &w->globals,
                                         FORMAT(w, "%s%s", is_pixel ? "Pixel" : "Vertex", suffix));
    wf_dx_names members = {0};
    wf_dx_start_part(w);
    wf_dx_line(w, "struct %s {", name);
    for (int i = 0; i < side->ports.count; i++) {
        wf_dx_port *port = side->ports.items[i];
        port->name = wf_dx_name_member(w->arena, &members, port->name);
        wf_dx_line(w, "%s %s: %s,", port_attributes(w, port, blends), port->name,
                   port_type(w, port));
    }
    wf_dx_line(w, "}");
    return name;
}

/* Subroutines take the entry point's parameters. A compute shader's are kept apart, since one
 * struct would make the workgroup's id as varying as the thread's. */
static void declare_interface(wf_dx_writer *w) {
    const wf_dx_shader *shader = w->shader;
    w->parameters = w->arguments = "";
    w->output_type = NULL;
    if (shader->program.stage != STAGE_COMPUTE) {
        const char *input_type = declare_ports(w, &shader->inputs, "Input");
        w->output_type = declare_ports(w, &shader->outputs, "Output");
        if (input_type) {
            w->parameters = FORMAT(w, "input: %s", input_type);
            w->arguments = "input";
        }
        return;
    }
    for (int i = 0; i < shader->inputs.ports.count; i++) {
        const wf_dx_port *port = shader->inputs.ports.items[i];
        const char *comma = i > 0 ? ", " : "";
        w->parameters =
            FORMAT(w, "%s%s%s: %s", w->parameters, comma, port->name, port_type(w, port));
        w->arguments = FORMAT(w, "%s%s%s", w->arguments, comma, port->name);
    }
}

static wf_dx_atom output_atom(wf_dx_writer *w, int index, int lane) {
    for (int i = 0; i < w->step->reads.count; i++) {
        const wf_dx_operand *output = w->step->reads.items[i];
        if (output->role == 'x' && wf_dx_io_index(output) == index)
            return wf_dx_atom_of(w, output, lane);
    }
    return (wf_dx_atom){0};
}

static const char *clip_distances(wf_dx_writer *w, const wf_dx_port *port) {
    wf_dx_value distances[MOST_CLIP_DISTANCES];
    int count = 0;
    for (int index = 0; index < IO_NUMBERED; index++) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            if (w->shader->outputs.lanes[index][lane].port != port)
                continue;
            wf_dx_atom atom = output_atom(w, index, lane);
            distances[count++] = wf_dx_gather(w, &atom, 1, TYPE_F32);
        }
    }
    return wf_dx_call(w, port_type(w, port), TYPE_F32, 1, distances, count).text;
}

static const char *port_value(wf_dx_writer *w, const wf_dx_port *port) {
    if (port->system_value == SV_CLIP_DISTANCE)
        return clip_distances(w, port);
    wf_dx_atom atoms[LANE_COUNT] = {0};
    FOR_EACH_LANE (lane, port->lanes)
        atoms[lane] = output_atom(w, port->index, lane);
    return wf_dx_gather(w, atoms, (int)port->attribute.components, port->type).text;
}

void wf_dx_write_return(wf_dx_writer *w) {
    const wf_dx_step *step = w->step;
    const wf_dx_side *outputs = &w->shader->outputs;
    if (step->function != 0 || !w->output_type) {
        if (step != &w->shader->steps.items[w->shader->functions.items[step->function].end - 1])
            wf_dx_line(w, "return;");
        return;
    }
    if (outputs->ports.count == 1) {
        wf_dx_line(w, "return %s(%s);", w->output_type, port_value(w, outputs->ports.items[0]));
        return;
    }
    wf_dx_line(w, "return %s(", w->output_type);
    for (int i = 0; i < outputs->ports.count; i++)
        wf_dx_line(w, "    %s,", port_value(w, outputs->ports.items[i]));
    wf_dx_line(w, ");");
}

/* Functions */

static void declare_arrays(wf_dx_writer *w, const char *space) {
    for (int i = 0; i < w->shader->arrays.count; i++) {
        wf_dx_array *array = w->shader->arrays.items[i];
        array->name = wf_dx_name_global(w->arena, &w->globals, array->name);
        wf_dx_line(w, "var%s %s: array<%s, %u>;", space, array->name,
                   wf_dx_type_name(array->type, array->width), array->length);
    }
}

static void fill_input_array(wf_dx_writer *w, const wf_dx_array *array) {
    wf_dx_operand input = {.file = REG_INPUT, .index_count = 1, .swizzle = {0, 1, 2, 3}};
    for (; input.index[0].offset < array->length; input.index[0].offset++) {
        wf_dx_value value = wf_dx_read(w, &input, ALL_LANES, array->type);
        if (!value.constant)
            wf_dx_line(w, "%s[%u] = %s;", array->name, input.index[0].offset, value.text);
    }
}

static void open_entry_point(wf_dx_writer *w) {
    const wf_dx_shader *shader = w->shader;
    const uint32_t *size = shader->workgroup_size;
    if (shader->program.stage != STAGE_COMPUTE) {
        wf_dx_line(w, shader->program.stage == STAGE_VERTEX ? "@vertex" : "@fragment");
        wf_dx_line(w, "fn %s(%s)%s {", shader->entry_name, w->parameters,
                   w->output_type ? FORMAT(w, " -> %s", w->output_type) : "");
        return;
    }
    wf_dx_line(w, "@compute @workgroup_size(%u, %u, %u)", size[0], size[1], size[2]);
    wf_dx_line(w, shader->inputs.ports.count > 0 ? "fn %s(" : "fn %s() {", shader->entry_name);
    for (int i = 0; i < shader->inputs.ports.count; i++) {
        const wf_dx_port *port = shader->inputs.ports.items[i];
        wf_dx_line(w, "    %s %s: %s,", port_attributes(w, port, false), port->name,
                   port_type(w, port));
    }
    if (shader->inputs.ports.count > 0)
        wf_dx_line(w, ") {");
}

/* Not every compiler sees that all ways through a loop or a falling switch return. */
static bool seems_to_run_on(const wf_dx_shader *shader, const wf_dx_function *function) {
    const wf_dx_step *steps = shader->steps.items;
    for (int i = function->first; i < function->end; i++)
        if (steps[i].instruction->opcode == OP_LOOP || steps[i].falls_through)
            return steps[function->end - 1].instruction->opcode != OP_RET;
    return false;
}

static void write_entry_point(wf_dx_writer *w) {
    const wf_dx_shader *shader = w->shader;
    const wf_dx_function *function = &shader->functions.items[0];
    wf_dx_start_part(w);
    open_entry_point(w);
    if (shader->functions.count == 1)
        declare_arrays(w, "");
    if (shader->inputs.array)
        fill_input_array(w, shader->inputs.array);
    wf_dx_write_steps(w, function);
    if (w->output_type && seems_to_run_on(shader, function))
        wf_dx_line(w, "return %s();", w->output_type);
    wf_dx_line(w, "}");
}

static void write_shader(wf_dx_writer *w, wf_dx_shader *shader) {
    w->shader = shader;
    w->temporary_count = 0;
    w->versions = WF_NEW(w->arena, int, REGISTER_COUNT);
    w->function_names = WF_NEW(w->arena, const char *, shader->functions.count);
    if (!w->versions || !w->function_names)
        return;
    wf_dx_start_part(w);
    wf_dx_line(w, "// Translated from %s_%u_%u.", wf_dx_stage_prefixes[shader->program.stage],
               shader->program.major, shader->program.minor);
    wf_dx_start_part(w);
    wf_dx_declare_resources(w);
    declare_interface(w);
    for (int i = 1; i < shader->functions.count; i++)
        w->function_names[i] = wf_dx_name_global(
            w->arena, &w->globals, FORMAT(w, "label%u", shader->functions.items[i].label));
    if (shader->functions.count > 1) {
        wf_dx_start_part(w);
        wf_dx_declare_variables(w, shader->globals);
        declare_arrays(w, "<private>");
    }
    write_entry_point(w);
    for (int i = 1; i < shader->functions.count; i++) {
        wf_dx_start_part(w);
        wf_dx_line(w, "fn %s(%s) {", w->function_names[i], w->parameters);
        wf_dx_write_steps(w, &shader->functions.items[i]);
        wf_dx_line(w, "}");
    }
}

static void write_directives(wf_dx_writer *w, const wf_dx_shader *shaders, int count) {
    for (const wf_dx_shader *shader = shaders; shader < shaders + count; shader++) {
        if (wf_dx_has_system_value(&shader->outputs, SV_CLIP_DISTANCE))
            wf_dx_line(w, "enable clip_distances;");
        if (wf_dx_has_system_value(&shader->inputs, SV_PRIMITIVE_ID))
            wf_dx_line(w, "enable primitive_index;");
        if (shader->program.stage == STAGE_PIXEL && shader->options->dual_source)
            wf_dx_line(w, "enable dual_source_blending;");
        if (shader->varying_derivatives)
            wf_dx_line(w, "diagnostic(off, derivative_uniformity);");
    }
}

weft_status wf_dx_write_module(wf_arena *arena, wf_dx_shader *shaders, int count, wf_text *wgsl) {
    wf_dx_writer w = {.arena = arena};
    write_directives(&w, shaders, count);
    for (int i = 0; i < count; i++)
        write_shader(&w, &shaders[i]);
    bool is_full = wf_dx_is_full(&w);
    bool failed = arena->failed || w.helpers.failed;
    wf_text_append(&w.code, w.helpers.data, w.helpers.length);
    wf_text_free(&w.helpers);
    *wgsl = w.code;
    if (failed || w.code.failed)
        return wf_fail_memory();
    return is_full ? wf_fail(WEFT_ERROR_LIMIT, "past a limit: more than %d bytes of WGSL",
                             MOST_WGSL_SIZE)
                   : WEFT_OK;
}
