/* Failures, memory, extensions and the device's features. */
#include "wgsl/compiler.h"

#include <stdio.h>
#include <string.h>

#include "base/size.h"

static const struct {
    const char *name;
    unsigned bit;
    uint32_t feature;
} extensions[] = {
    {"f16", WF_WG_ENABLE_F16, WF_WGSL_F16},
    {"subgroups", WF_WG_ENABLE_SUBGROUPS, WF_WGSL_SUBGROUPS},
    {"chromium_experimental_subgroup_matrix", WF_WG_ENABLE_MATRICES, WF_WGSL_MATRICES},
    {"weft_bf16", WF_WG_ENABLE_BF16, WF_WGSL_BF16},
    {"weft_matrix_elements", WF_WG_ENABLE_MATRIX_ELEMENTS, WF_WGSL_MATRICES},
    {"weft_matrix_math", WF_WG_ENABLE_MATRIX_MATH, WF_WGSL_MATRIX_MATH},
    {"weft_loop_hints", WF_WG_ENABLE_LOOP_HINTS, 0},
};

static void report(wf_wg_compiler *c, weft_status status, const char *format, va_list arguments)
    WF_PRINTF(3, 0);

static void report(wf_wg_compiler *c, weft_status status, const char *format, va_list arguments) {
    if (c->status)
        return;
    if (!wf_wg_allocated(c, !c->arena.failed))
        return;
    int line = 1, column = 1;
    for (uint32_t i = 0; i < c->at; i++) {
        const char byte = c->source[i];
        if (byte == '\n' || (byte == '\r' && c->source[i + 1] != '\n')) {
            line++;
            column = 1;
        } else {
            column += (byte & 0xc0) != 0x80; /* a character of UTF-8 counts once */
        }
    }
    char message[WF_MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    c->status = wf_fail(status, "%d:%d: %s", line, column, message);
}

wf_wg_value wf_wg_fail(wf_wg_compiler *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(c, WEFT_ERROR_SHADER, format, arguments);
    va_end(arguments);
    return wf_wg_nothing(c);
}

wf_wg_value wf_wg_refuse(wf_wg_compiler *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(c, WEFT_ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
    return wf_wg_nothing(c);
}

wf_wg_value wf_wg_past_limit(wf_wg_compiler *c, const char *what, int limit) {
    return wf_wg_refuse(c, "past the limit of %d %s", limit, what);
}

bool wf_wg_allocated(wf_wg_compiler *c, bool succeeded) {
    if (!succeeded && !c->status)
        c->status = wf_fail_memory();
    return succeeded;
}

void *wf_wg_allocate(wf_wg_compiler *c, size_t count, size_t size) {
    void *memory = wf_arena_alloc(&c->arena, count, size);
    wf_wg_allocated(c, memory != NULL);
    return memory;
}

bool wf_wg_remember(wf_wg_compiler *c, wf_table *table, const void *key, size_t size, int place) {
    const void *copy = wf_arena_copy(&c->arena, key, size);
    return wf_wg_allocated(c, copy && wf_table_set(&c->arena, table, copy, size, place));
}

void wf_wg_enable(wf_wg_compiler *c, const char *name) {
    for (size_t i = 0; i < WF_COUNT(extensions); i++) {
        if (strcmp(extensions[i].name, name) != 0)
            continue;
        if (extensions[i].feature & ~c->options->features)
            wf_wg_refuse(c, "the device lacks the extension %s", name);
        c->enabled |= extensions[i].bit;
        return;
    }
    wf_wg_refuse(c, "the extension %s is not supported", name);
}

bool wf_wg_require(wf_wg_compiler *c, unsigned extension, const char *what) {
    for (size_t i = 0; i < WF_COUNT(extensions); i++)
        if (extensions[i].bit & extension & ~c->enabled)
            wf_wg_fail(c, "%s needs \"enable %s;\"", what, extensions[i].name);
    return !c->status;
}

void wf_wg_use_feature(wf_wg_compiler *c, wf_wgsl_feature feature) {
    if (c->module.finished)
        return;
    c->module.features |= feature;
    /* The other features come with an extension, whose directive has asked for them. */
    if (!(c->options->features & feature))
        wf_wg_refuse(c, "the device lacks %s", feature == WF_WGSL_F64 ? "f64" : "subgroups");
}
