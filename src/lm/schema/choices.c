/* The choices of a grammar, one for each conjunction of schemas. */
#include "lm/schema/compiler.h"

enum {
    CHOICE_COST = 16
};

weft_status wf_choice_for(wf_schema_compiler *compiler, const wf_conjunction *all, int *choice) {
    size_t size = (size_t)all->count * sizeof(const wf_json *);
    WF_TRY(wf_charge(&compiler->schema->budget, CHOICE_COST + all->count));
    *choice = wf_table_get(&compiler->choices, all->parts, size);
    if (*choice != WF_NOWHERE)
        return WEFT_OK;
    *choice = compiler->schema->choices.count;
    wf_arena *scratch = &compiler->scratch;
    const wf_pending_choice pending = {wf_arena_copy(scratch, all->parts, size), all->count};
    bool added = pending.parts &&
                 wf_table_set(scratch, &compiler->choices, pending.parts, size, *choice) &&
                 WF_PUSH(scratch, &compiler->pending, pending) &&
                 WF_PUSH(&compiler->schema->arena, &compiler->schema->choices, (wf_choice){0});
    return added ? WEFT_OK : wf_fail_memory();
}
