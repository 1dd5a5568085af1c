/* A shader's inputs and outputs, and the entry point's signature. */
#include <string.h>

#include "base/size.h"
#include "dxbc/write/writer.h"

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
void wf_dx_declare_interface(wf_dx_writer *w) {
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

void wf_dx_open_entry_point(wf_dx_writer *w) {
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
