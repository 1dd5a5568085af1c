/* The reflection as JSON. Each binding is a GPUBindGroupLayoutEntry as it stands, with more keys
 * that WebGPU ignores. */
#include <string.h>

#include "dxbc/reflect.h"

static const char *const scalar_names[] = {
    [WEFT_DXBC_FLOAT] = "float",   [WEFT_DXBC_INT] = "int",       [WEFT_DXBC_UINT] = "uint",
    [WEFT_DXBC_BOOL] = "bool",     [WEFT_DXBC_DOUBLE] = "double", [WEFT_DXBC_STRUCT] = "struct",
    [WEFT_DXBC_OBJECT] = "object",
};

static const char *const binding_types[] = {
    [WEFT_DXBC_UNIFORM_BUFFER] = "uniform",
    [WEFT_DXBC_STORAGE_BUFFER] = "storage",
    [WEFT_DXBC_READ_ONLY_STORAGE_BUFFER] = "read-only-storage",
    [WEFT_DXBC_FILTERING_SAMPLER] = "filtering",
    [WEFT_DXBC_NON_FILTERING_SAMPLER] = "non-filtering",
    [WEFT_DXBC_COMPARISON_SAMPLER] = "comparison",
    [WEFT_DXBC_WRITE_ONLY_STORAGE_TEXTURE] = "write-only",
    [WEFT_DXBC_READ_ONLY_STORAGE_TEXTURE] = "read-only",
    [WEFT_DXBC_READ_WRITE_STORAGE_TEXTURE] = "read-write",
};

static const char *const views[] = {
    [WEFT_DXBC_VIEW_2D] = "2d",     [WEFT_DXBC_VIEW_2D_ARRAY] = "2d-array",
    [WEFT_DXBC_VIEW_CUBE] = "cube", [WEFT_DXBC_VIEW_CUBE_ARRAY] = "cube-array",
    [WEFT_DXBC_VIEW_3D] = "3d",
};

static const char *const sample_types[] = {
    [WEFT_DXBC_SAMPLE_FLOAT] = "float",
    [WEFT_DXBC_SAMPLE_UNFILTERABLE_FLOAT] = "unfilterable-float",
    [WEFT_DXBC_SAMPLE_DEPTH] = "depth",
    [WEFT_DXBC_SAMPLE_SINT] = "sint",
    [WEFT_DXBC_SAMPLE_UINT] = "uint",
};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void write_text(wf_text *json, const char *before, const char *key, const char *text) {
    wf_text_printf(json, "%s\"%s\": ", before, key);
    wf_text_json_string(json, text, strlen(text));
}

/* Starts a list's item on a line of its own. */
static void start_item(wf_text *json, size_t index, int depth) {
    wf_text_printf(json, "%s\n%*s", index > 0 ? "," : "", 2 * depth, "");
}

static void end_list(wf_text *json, size_t count, int depth) {
    if (count > 0)
        start_item(json, 0, depth - 1);
    wf_text_printf(json, "]");
}

static void write_members(wf_text *json, const weft_dxbc_member *members, size_t count, int depth) {
    wf_text_printf(json, ", \"members\": [");
    for (size_t i = 0; i < count; i++) {
        const weft_dxbc_member *member = &members[i];
        start_item(json, i, depth);
        write_text(json, "{", "name", member->name);
        wf_text_printf(json, ", \"offset\": %u, \"size\": %u, \"type\": \"%s\", \"elements\": %u",
                       member->offset, member->size, scalar_names[member->type], member->elements);
        if (member->type == WEFT_DXBC_STRUCT)
            write_members(json, member->members, member->member_count, depth + 1);
        else
            wf_text_printf(json, ", \"rows\": %u, \"columns\": %u, \"columnMajor\": %s",
                           member->rows, member->columns, truth(member->column_major));
        wf_text_printf(json, "}");
    }
    end_list(json, count, depth);
}

static void write_layout(wf_text *json, const weft_dxbc_binding *binding) {
    const char *type = binding_types[binding->type];
    if (binding->type == WEFT_DXBC_TEXTURE)
        wf_text_printf(json,
                       "\"texture\": {\"sampleType\": \"%s\", \"viewDimension\": \"%s\", "
                       "\"multisampled\": %s}",
                       sample_types[binding->sample_type], views[binding->view],
                       truth(binding->multisampled));
    else if (binding->view)
        wf_text_printf(json,
                       "\"storageTexture\": {\"access\": \"%s\", \"format\": \"%s\", "
                       "\"viewDimension\": \"%s\"}",
                       type, binding->format, views[binding->view]);
    else if (binding->source.kind == WEFT_DXBC_CLASS_S)
        wf_text_printf(json, "\"sampler\": {\"type\": \"%s\"}", type);
    else
        wf_text_printf(json, "\"buffer\": {\"type\": \"%s\", \"minBindingSize\": %u}", type,
                       binding->min_size);
}

static void write_binding(wf_text *json, const weft_dxbc_binding *binding, int depth) {
    write_text(json, "{", "name", binding->name);
    wf_text_printf(json, ", \"register\": \"%s%u\", \"space\": %u",
                   wf_dx_class_prefix(binding->source.kind), binding->source.index,
                   binding->source.space);
    wf_text_printf(json, ", \"group\": %u, \"binding\": %u, \"visibility\": %u, ", binding->group,
                   binding->binding, binding->visibility);
    write_layout(json, binding);
    if (binding->stride)
        wf_text_printf(json, ", \"stride\": %u", binding->stride);
    if (binding->format && !binding->view)
        write_text(json, ", ", "format", binding->format);
    if (binding->member_count > 0)
        write_members(json, binding->members, binding->member_count, depth + 1);
    wf_text_printf(json, "}");
}

static void write_attribute(wf_text *json, const weft_dxbc_attribute *attribute, bool is_fetched) {
    static const char *const vertex_formats[] = {
        [WEFT_DXBC_FLOAT] = "float32", [WEFT_DXBC_INT] = "sint32", [WEFT_DXBC_UINT] = "uint32"};
    write_text(json, "{", "semantic", attribute->semantic);
    wf_text_printf(json, ", \"semanticIndex\": %u", attribute->semantic_index);
    if (attribute->builtin)
        write_text(json, ", ", "builtin", attribute->builtin);
    else
        wf_text_printf(json, ", \"location\": %u", attribute->location);
    wf_text_printf(json, ", \"type\": \"%s\", \"components\": %u", scalar_names[attribute->type],
                   attribute->components);
    if (attribute->interpolation)
        write_text(json, ", ", "interpolation", attribute->interpolation);
    if (is_fetched && !attribute->builtin) {
        wf_text_printf(json, ", \"format\": \"%s", vertex_formats[attribute->type]);
        if (attribute->components > 1)
            wf_text_printf(json, "x%u", attribute->components);
        wf_text_printf(json, "\"");
    }
    wf_text_printf(json, "}");
}

static void write_entry_point(wf_text *json, const weft_dxbc_entry_point *entry, int depth) {
    static const char *const stages[] = {[WEFT_DXBC_VERTEX] = "vertex",
                                         [WEFT_DXBC_PIXEL] = "fragment",
                                         [WEFT_DXBC_COMPUTE] = "compute"};
    wf_text_printf(json, "{\"name\": \"%s\", \"stage\": \"%s\", \"model\": \"%u.%u\"", entry->name,
                   stages[entry->stage], entry->model_major, entry->model_minor);
    if (entry->stage == WEFT_DXBC_COMPUTE)
        wf_text_printf(json, ", \"workgroupSize\": [%u, %u, %u]", entry->workgroup_size[0],
                       entry->workgroup_size[1], entry->workgroup_size[2]);
    wf_text_printf(json, ", \"inputs\": [");
    for (size_t i = 0; i < entry->input_count; i++) {
        start_item(json, i, depth + 1);
        write_attribute(json, &entry->inputs[i], entry->stage == WEFT_DXBC_VERTEX);
    }
    end_list(json, entry->input_count, depth + 1);
    wf_text_printf(json, ", \"outputs\": [");
    for (size_t i = 0; i < entry->output_count; i++) {
        start_item(json, i, depth + 1);
        write_attribute(json, &entry->outputs[i], false);
    }
    end_list(json, entry->output_count, depth + 1);
    wf_text_printf(json, ", \"lines\": [");
    for (size_t i = 0; i < entry->line_count; i++)
        wf_text_printf(json, "%s[%u, %u, %u]", i > 0 ? ", " : "", entry->lines[i].line,
                       entry->lines[i].instruction, entry->lines[i].offset);
    wf_text_printf(json, "]}");
}

void wf_dx_write_json(wf_text *json, const weft_dxbc_reflection *reflection) {
    const int depth = 2;
    wf_text_printf(json, "{\n  \"requiredFeatures\": [");
    for (size_t i = 0; i < reflection->feature_count; i++)
        wf_text_printf(json, "%s\"%s\"", i > 0 ? ", " : "", reflection->features[i]);
    wf_text_printf(json, "],\n  \"requiredLimits\": {");
    for (size_t i = 0; i < reflection->limit_count; i++)
        wf_text_printf(json, "%s\"%s\": %u", i > 0 ? ", " : "", reflection->limits[i].name,
                       reflection->limits[i].value);
    wf_text_printf(json, "},\n  \"bindings\": [");
    for (size_t i = 0; i < reflection->binding_count; i++) {
        start_item(json, i, depth);
        write_binding(json, &reflection->bindings[i], depth);
    }
    end_list(json, reflection->binding_count, depth);
    wf_text_printf(json, ",\n  \"entryPoints\": [");
    for (size_t i = 0; i < reflection->entry_point_count; i++) {
        start_item(json, i, depth);
        write_entry_point(json, &reflection->entry_points[i], depth);
    }
    end_list(json, reflection->entry_point_count, depth);
    wf_text_printf(json, "\n}\n");
}
