#include "kernels/kernel.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    UNIFORM_GRANULE = 16
};

const char *wf_value_type(weft_dtype dtype, int width) {
    static const char *const types[WF_DTYPE_COUNT][2] = {[WEFT_F32] = {"f32", "vec4f"},
                                                         [WEFT_I32] = {"i32", "vec4i"},
                                                         [WEFT_BOOL] = {"bool", "vec4<bool>"}};
    return types[dtype][width > 1];
}

const char *wf_unsigned_type(int width) {
    return width > 1 ? "vec4u" : "u32";
}

static wf_definition *find_definition(const wf_kernel *kernel, const char *name, size_t length) {
    for (int i = 0; i < kernel->definitions.count; i++) {
        wf_definition *definition = &kernel->definitions.items[i];
        if (definition->length == length && memcmp(definition->name, name, length) == 0)
            return definition;
    }
    return NULL;
}

void wf_define(wf_kernel *kernel, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wf_definition definition = {name, strlen(name), wf_vformat(&kernel->arena, format, arguments)};
    va_end(arguments);
    wf_definition *known = find_definition(kernel, name, definition.length);
    if (known)
        *known = definition;
    else
        (void)WF_PUSH(&kernel->arena, &kernel->definitions, definition);
}

static bool is_in_name(char byte) {
    const int lower = wf_ascii_lower(byte);
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_';
}

/* The result lasts until the next call. */
static const char *expand(wf_kernel *kernel, const char *template) {
    wf_text *text = &kernel->expanded;
    text->length = 0;
    for (const char *mark; (mark = strchr(template, '$'));) {
        size_t length = 0;
        while (is_in_name(mark[1 + length]))
            length++;
        const wf_definition *definition = find_definition(kernel, mark + 1, length);
        /* An unknown name stays, so that the WGSL compiler points at it. */
        wf_text_append(text, template, (size_t)(mark - template) + (definition ? 0 : 1 + length));
        if (definition)
            wf_text_append(text, definition->text, strlen(definition->text));
        template = mark + 1 + length;
    }
    wf_text_append(text, template, strlen(template));
    kernel->arena.failed = kernel->arena.failed || text->failed;
    return text->failed ? "" : text->data;
}

const char *wf_expand(wf_kernel *kernel, const char *template) {
    return wf_concatenate(&kernel->arena, expand(kernel, template), "");
}

void wf_emit(wf_kernel *kernel, const char *template) {
    wf_text_lines(&kernel->code, expand(kernel, template));
}

void wf_declare_once(wf_kernel *kernel, const char *template) {
    const char *text = wf_expand(kernel, template);
    for (int i = 0; i < kernel->functions.count; i++)
        if (strcmp(kernel->functions.items[i], text) == 0)
            return;
    (void)WF_PUSH(&kernel->arena, &kernel->functions, text);
}

static const char *add_size(wf_kernel *kernel, wf_size size) {
    if (kernel->known) {
        (void)WF_PUSH(&kernel->arena, &kernel->sizes, size);
        return "";
    }
    const wf_size *known = NULL;
    for (int i = 0; i < kernel->sizes.count && !known; i++)
        if (kernel->sizes.items[i].name[0] == size.name[0] &&
            strcmp(kernel->sizes.items[i].name, size.name) == 0)
            known = &kernel->sizes.items[i];
    if (!known)
        (void)WF_PUSH(&kernel->arena, &kernel->sizes, size);
    else if (known->bits != size.bits || known->high_bits != size.high_bits ||
             known->is_float != size.is_float)
        kernel->clash = size.name;
    return wf_concatenate(&kernel->arena,
                          size.always_dynamic && kernel->fixed_sizes ? "dynamic." : "sizes.",
                          size.name);
}

const char *wf_size_u32(wf_kernel *kernel, const char *name, int64_t value) {
    return add_size(kernel, (wf_size){name, (uint32_t)value});
}

const char *wf_size_f32(wf_kernel *kernel, const char *name, double value) {
    float narrow = (float)value;
    /* WGSL has no constant that is infinite or NaN. */
    wf_size size = {.name = name, .is_float = true, .always_dynamic = !isfinite(narrow)};
    memcpy(&size.bits, &narrow, sizeof narrow);
    return add_size(kernel, size);
}

const char *wf_dynamic_u32(wf_kernel *kernel, const char *name, uint32_t value) {
    return add_size(kernel, (wf_size){name, value, .always_dynamic = true});
}

const char *wf_dynamic_f64(wf_kernel *kernel, const char *name, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return add_size(kernel, (wf_size){name, (uint32_t)bits, .always_dynamic = true,
                                      .is_double = true, .high_bits = (uint32_t)(bits >> 32)});
}

const char *wf_bind(wf_kernel *kernel, wf_binding binding) {
    int index = 0;
    while (index < kernel->bindings.count &&
           !(kernel->bindings.items[index].buffer == binding.buffer &&
             kernel->bindings.items[index].width == binding.width))
        index++;
    if (index == kernel->bindings.count)
        (void)WF_PUSH(&kernel->arena, &kernel->bindings, binding);
    else if (binding.access == WF_READ_WRITE)
        kernel->bindings.items[index].access = WF_READ_WRITE;
    return kernel->known ? "" : wf_string(kernel, "buffer%d", index);
}

const char *wf_size_groups(wf_kernel *kernel, int64_t count) {
    int64_t rows = wf_ceil_div(count, WF_MAX_WORKGROUPS);
    kernel->workgroups[0] = (uint32_t)wf_ceil_div(count, rows);
    kernel->workgroups[1] = (uint32_t)rows;
    kernel->workgroups[2] = 1;
    return wf_size_u32(kernel, "groups", count);
}

void wf_begin_main(wf_kernel *kernel, int64_t count, int threads) {
    wf_line(kernel, "@compute @workgroup_size(%d)", threads);
    wf_line(kernel,
            "fn main(@builtin(workgroup_id) cell: vec3u, @builtin(num_workgroups) grid: vec3u,");
    if (kernel->extensions & WF_ENABLE_SUBGROUPS) {
        /* No standard ties the subgroups to local_invocation_index. */
        wf_emit(kernel,
                "@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) subgroup_size: u32,\n"
                "@builtin(subgroup_invocation_id) subgroup_lane: u32) {\n"
                "let thread = subgroup * subgroup_size + subgroup_lane;\n");
    } else {
        wf_line(kernel, "        @builtin(local_invocation_index) thread: u32) {");
    }
    wf_line(kernel, "let group = cell.y * grid.x + cell.x;");
    wf_line(kernel, "if group >= %s { return; }", wf_size_groups(kernel, count));
}

static bool is_uniform(const wf_kernel *kernel, const wf_size *size) {
    return size->always_dynamic || !kernel->fixed_sizes;
}

static void write_struct(const wf_kernel *kernel, const char *name, bool uniform, wf_text *text) {
    wf_text_line(text, "struct %s {", name);
    for (int i = 0; i < kernel->sizes.count; i++) {
        const wf_size *size = &kernel->sizes.items[i];
        const char *word = size->is_float ? "f32" : "u32";
        if (is_uniform(kernel, size) == uniform)
            wf_text_line(text, "%s: %s,", size->name, size->is_double ? "f64" : word);
    }
    wf_text_line(text, "}");
}

/* Hexadecimal is exact. It is put together here because printf's follows the locale. */
static const char *float_literal(wf_kernel *kernel, float value) {
    const int fraction_bits = 24;
    int exponent;
    uint32_t digits = (uint32_t)ldexpf(frexpf(fabsf(value), &exponent), fraction_bits);
    for (exponent -= fraction_bits; digits > 0 && digits % 2 == 0; exponent++)
        digits /= 2;
    return wf_string(kernel, "%s0x%" PRIx32 "p%d", signbit(value) ? "-" : "", digits,
                     digits > 0 ? exponent : 0);
}

static void write_constants(wf_kernel *kernel, wf_text *text) {
    write_struct(kernel, "Sizes", false, text);
    wf_text_line(text, "const sizes = Sizes(");
    for (int i = 0; i < kernel->sizes.count; i++) {
        const wf_size *size = &kernel->sizes.items[i];
        if (is_uniform(kernel, size))
            continue;
        float value;
        memcpy(&value, &size->bits, sizeof value);
        if (size->is_float)
            wf_text_line(text, "    %s, // %s, %g", float_literal(kernel, value), size->name,
                         value);
        else
            wf_text_line(text, "    %" PRIu32 ", // %s", size->bits, size->name);
    }
    wf_text_line(text, ");");
}

static void write_source(wf_kernel *kernel, bool has_uniforms, wf_text *text) {
    static const char *const extensions[] = {"f16",
                                             "subgroups",
                                             "chromium_experimental_subgroup_matrix",
                                             "weft_bf16",
                                             "weft_matrix_elements",
                                             "weft_matrix_math",
                                             "weft_loop_hints"};
    for (size_t i = 0; i < WF_COUNT(extensions); i++)
        if (kernel->extensions >> i & 1)
            wf_text_line(text, "enable %s;", extensions[i]);
    if (kernel->fixed_sizes)
        write_constants(kernel, text);
    const char *uniform_type = kernel->fixed_sizes ? "Dynamic" : "Sizes";
    if (has_uniforms)
        write_struct(kernel, uniform_type, true, text);
    wf_text_append(text, "\n", 1);
    for (int i = 0; i < kernel->bindings.count; i++) {
        const wf_binding *binding = &kernel->bindings.items[i];
        wf_text_line(text, "@group(0) @binding(%d) var<storage, %s> buffer%d: array<%s>;", i,
                     binding->access == WF_READ ? "read" : "read_write", i, binding->type);
    }
    if (has_uniforms)
        wf_text_line(text, "@group(0) @binding(%d) var<uniform> %s: %s;", kernel->bindings.count,
                     kernel->fixed_sizes ? "dynamic" : "sizes", uniform_type);
    for (int i = 0; i < kernel->functions.count; i++) {
        wf_text_append(text, "\n", 1);
        wf_text_lines(text, kernel->functions.items[i]);
    }
    wf_text_append(text, "\n", 1);
    wf_text_append(text, kernel->code.data, kernel->code.length);
}

weft_status wf_check_storage_count(const wf_target *target, const char *name, int count) {
    if (count <= target->max_storage_buffers)
        return WEFT_OK;
    return wf_fail(
        WEFT_ERROR_LIMIT,
        "%s: needs %d buffers, past the device's limit maxStorageBuffersPerShaderStage, %d", name,
        count, target->max_storage_buffers);
}

/* Gives the number of words. A double takes two, from an even one. */
static int64_t write_uniforms(const wf_kernel *kernel, uint32_t *uniforms) {
    int64_t words = 0;
    for (int i = 0; i < kernel->sizes.count; i++) {
        const wf_size *size = &kernel->sizes.items[i];
        if (size->is_double) {
            words = wf_round_up(words, 2);
            uniforms[words++] = size->bits;
            uniforms[words++] = size->high_bits;
        } else if (is_uniform(kernel, size)) {
            uniforms[words++] = size->bits;
        }
    }
    return words;
}

static weft_status assemble(wf_kernel *kernel, const char *name, wf_arena *arena,
                            wf_launch *launch) {
    if (kernel->clash && !kernel->arena.failed)
        return wf_fail(WEFT_ERROR_SHADER, "%s: its size \"%s\" was given two values", name,
                       kernel->clash);
    WF_TRY(wf_check_storage_count(kernel->target, name, kernel->bindings.count));
    uint32_t *uniforms = WF_NEW(arena, uint32_t, 2 * kernel->sizes.count + UNIFORM_GRANULE);
    if (!uniforms)
        return wf_fail_memory();
    int64_t words = write_uniforms(kernel, uniforms);

    wf_text source = {0};
    if (!kernel->known)
        write_source(kernel, words > 0, &source);
    *launch = (wf_launch){
        .shader = {name, wf_arena_copy(arena, source.data, source.data ? source.length + 1 : 0),
                   "main", .trusted = true},
        .buffer_count = kernel->bindings.count,
        .uniforms = uniforms,
        .uniform_bytes = (size_t)wf_round_up(words * (int64_t)sizeof *uniforms, UNIFORM_GRANULE),
        .operations = kernel->operations,
    };
    bool failed = source.failed || kernel->code.failed || kernel->arena.failed || arena->failed;
    wf_text_free(&source);
    memcpy(launch->workgroups, kernel->workgroups, sizeof launch->workgroups);
    wf_shader *shader = &launch->shader;
    for (int i = 0; i < kernel->bindings.count; i++) {
        launch->buffers[i] = kernel->bindings.items[i].buffer;
        shader->access[shader->binding_count++] = kernel->bindings.items[i].access;
    }
    if (words > 0)
        shader->access[shader->binding_count++] = WF_UNIFORM;
    if (kernel->known)
        *shader = *kernel->known;
    return failed ? wf_fail_memory() : WEFT_OK;
}

weft_status wf_kernel_finish(wf_kernel *kernel, const char *name, wf_arena *arena,
                             wf_launch *launch) {
    weft_status status = assemble(kernel, name, arena, launch);
    wf_text_free(&kernel->code);
    wf_text_free(&kernel->expanded);
    wf_arena_free(&kernel->arena);
    return status;
}
