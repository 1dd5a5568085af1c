#include "wgsl/wgsl.h"

#include <string.h>

#include "wgsl/walk.h"

/* The one that the options name, or else the only one. */
static wf_wg_global *find_entry_point(wf_wg_compiler *c) {
    const char *wanted = c->options->entry_point;
    wf_wg_global *found = NULL;
    for (int i = 0; i < c->globals.count; i++) {
        const wf_wg_node *node = c->globals.items[i]->node;
        if (node->kind != WF_WG_FN || !wf_wg_attribute(node, "compute") ||
            (wanted && strcmp(node->name->text, wanted) != 0))
            continue;
        c->at = node->at;
        if (found)
            wf_wg_fail(c, "there are several entry points, and none was chosen");
        found = c->globals.items[i];
    }
    c->at = 0;
    if (!found)
        wf_wg_fail(c, "there is no @compute entry point%s%s", wanted ? " named " : "",
                   wanted ? wanted : "");
    return found;
}

/* The module holds what the entry point reaches. The other functions are checked after it is done.
 */
static void write_module(wf_wg_compiler *c, wf_arena *arena, wf_spirv *module) {
    wf_wg_global *entry = find_entry_point(c);
    WF_WG_PUSH(c, &c->variants, (wf_wg_variant){entry, .id = WF_WG_MAIN_ID});
    for (int i = 0; i < c->variants.count && !c->status; i++)
        wf_wg_write_function(c, c->variants.items[i]);
    wf_wg_assemble(c, arena, module);
    c->module.finished = true;
    for (int i = 0; i < c->globals.count && !c->status; i++) {
        wf_wg_global *global = c->globals.items[i];
        if (global->node->kind == WF_WG_FN && !global->checked)
            wf_wg_write_function(c, (wf_wg_variant){global, .id = wf_wg_new_id(c)});
    }
    wf_wg_check_for_recursion(c);
}

weft_status wf_wgsl_compile(const char *source, const wf_wgsl_options *options, wf_arena *arena,
                            wf_spirv *module) {
    wf_wg_compiler c = {source, options, .spare_name = {""}, .module = {.last_id = WF_WG_MAIN_ID}};
    wf_wg_begin_types(&c);
    wf_wg_tokenize(&c);
    if (!c.status)
        wf_wg_parse(&c);
    if (!c.status)
        wf_wg_resolve_globals(&c);
    if (!c.status)
        write_module(&c, arena, module);
    wf_wg_allocated(&c, !c.arena.failed);
    wf_arena_free(&c.arena);
    return c.status;
}
