/* The module: its directives, then each shader's declarations and functions, then the helpers. */
#include "dxbc/write/writer.h"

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
    wf_dx_open_entry_point(w);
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
    wf_dx_declare_interface(w);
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
