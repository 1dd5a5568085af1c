/* The public functions, and the order of the passes. */
#include <stdlib.h>

#include "dxbc/reflect.h"
#include "dxbc/write/writer.h"

enum {
    MOST_SHADERS = 2,
    MOST_PLACE = 65535 /* of a group or a binding */
};

struct weft_dxbc {
    wf_arena arena; /* holds the reflection */
    wf_text wgsl, json;
    weft_dxbc_reflection reflection;
};

typedef struct bytecode {
    const void *bytes;
    size_t size;
} bytecode;

static weft_status check_options(const weft_dxbc_options *options) {
    if (options->override_count > 0 && !options->overrides)
        return wf_fail(WEFT_ERROR_ARGUMENT, "wrong override: the list is NULL");
    for (size_t i = 0; i < options->override_count; i++) {
        const weft_dxbc_override *given = &options->overrides[i];
        if (given->format && !wf_dx_format_named(given->format))
            return wf_fail(WEFT_ERROR_ARGUMENT, "wrong override: no format is named \"%s\"",
                           given->format);
        if (given->placed && (given->group > MOST_PLACE || given->binding > MOST_PLACE))
            return wf_fail(WEFT_ERROR_ARGUMENT, "wrong override: a group or binding above %d",
                           MOST_PLACE);
    }
    return WEFT_OK;
}

weft_status wf_dx_analyse(wf_dx_shader *shader, const wf_dx_shader *next) {
    WF_TRY(wf_dx_read_declarations(shader));
    WF_TRY(wf_dx_find_ports(shader, next));
    WF_TRY(wf_dx_trace_flow(shader));
    WF_TRY(wf_dx_check(shader));
    WF_TRY(wf_dx_plan_resources(shader));
    WF_TRY(wf_dx_find_webs(shader));
    WF_TRY(wf_dx_infer_types(shader));
    WF_TRY(wf_dx_place_variables(shader));
    return wf_dx_analyse_uniformity(shader);
}

/* A message about one shader of a pair says which. */
static weft_status blame(weft_status status, int index, int count) {
    if (status == WEFT_OK || count == 1)
        return status;
    return wf_fail(status, "%s (the pair's %s shader)", weft_last_error(),
                   index == 0 ? "first" : "second");
}

static weft_status run_passes(wf_arena *scratch, const bytecode *files, int count,
                              const weft_dxbc_options *options, weft_dxbc *result) {
    static const char *const pair_names[MOST_SHADERS] = {"vertex_main", "pixel_main"};
    WF_TRY(check_options(options));
    wf_dx_shader *shaders = WF_NEW(scratch, wf_dx_shader, count);
    if (!shaders)
        return wf_fail_memory();
    for (int i = 0; i < count; i++) {
        shaders[i].arena = scratch;
        shaders[i].options = options;
        shaders[i].entry_name = count == 1 ? "main" : pair_names[i];
        WF_TRY(blame(wf_dx_read_file(scratch, files[i].bytes, files[i].size, &shaders[i].program),
                     i, count));
    }
    if (count > 1 &&
        (shaders[0].program.stage != STAGE_VERTEX || shaders[1].program.stage != STAGE_PIXEL))
        return wf_fail(WEFT_ERROR_ARGUMENT, "mismatched pair: it must be vs and ps, not %s and %s",
                       wf_dx_stage_prefixes[shaders[0].program.stage],
                       wf_dx_stage_prefixes[shaders[1].program.stage]);
    /* The pixel shader goes first: it decides the varyings. */
    for (int i = count - 1; i >= 0; i--)
        WF_TRY(blame(wf_dx_analyse(&shaders[i], i + 1 < count ? &shaders[i + 1] : NULL), i, count));
    WF_TRY(wf_dx_write_module(scratch, shaders, count, &result->wgsl));
    WF_TRY(wf_dx_reflect(&result->arena, shaders, count, &result->reflection));
    wf_dx_write_json(&result->json, &result->reflection);
    return result->json.failed ? wf_fail_memory() : WEFT_OK;
}

static weft_status translate(const bytecode *files, int count, const weft_dxbc_options *options,
                             weft_dxbc **result) {
    const weft_dxbc_options defaults = {0};
    weft_dxbc *shader = calloc(1, sizeof *shader);
    if (!shader)
        return wf_fail_memory();
    wf_arena scratch = {0};
    weft_status status = run_passes(&scratch, files, count, options ? options : &defaults, shader);
    wf_arena_free(&scratch);
    if (status == WEFT_OK)
        *result = shader;
    else
        weft_dxbc_destroy(shader);
    return status;
}

weft_status weft_dxbc_translate(const void *bytes, size_t size, const weft_dxbc_options *options,
                                weft_dxbc **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(bytes);
    return translate(&(bytecode){bytes, size}, 1, options, result);
}

weft_status weft_dxbc_translate_pair(const void *vertex, size_t vertex_size, const void *pixel,
                                     size_t pixel_size, const weft_dxbc_options *options,
                                     weft_dxbc **result) {
    WF_REQUIRE(result);
    *result = NULL;
    WF_REQUIRE(vertex);
    WF_REQUIRE(pixel);
    const bytecode files[MOST_SHADERS] = {{vertex, vertex_size}, {pixel, pixel_size}};
    return translate(files, MOST_SHADERS, options, result);
}

const char *weft_dxbc_wgsl(const weft_dxbc *shader) {
    return shader ? wf_text_string(&shader->wgsl) : NULL;
}

const weft_dxbc_reflection *weft_dxbc_reflect(const weft_dxbc *shader) {
    return shader ? &shader->reflection : NULL;
}

const char *weft_dxbc_json(const weft_dxbc *shader) {
    return shader ? wf_text_string(&shader->json) : NULL;
}

void weft_dxbc_destroy(weft_dxbc *shader) {
    if (!shader)
        return;
    wf_arena_free(&shader->arena);
    wf_text_free(&shader->wgsl);
    wf_text_free(&shader->json);
    free(shader);
}
