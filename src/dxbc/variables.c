/* Webs to variables. Lanes that are always written together become one vector, so that each write
 * assigns whole variables; WGSL cannot assign to a swizzle. Each is declared in the innermost scope
 * that holds its whole life. */
#include "base/size.h"
#include "dxbc/shader.h"

typedef void result_visitor(wf_dx_shader *shader, const wf_dx_operand *result);

static void visit_results(wf_dx_shader *shader, result_visitor *visit) {
    for (int i = 0; i < shader->steps.count; i++) {
        const wf_dx_instruction *instruction = shader->steps.items[i].instruction;
        for (int k = 0; k < wf_dx_result_count(instruction); k++)
            if (wf_dx_register_of(&instruction->operands[k]) >= 0)
                visit(shader, &instruction->operands[k]);
    }
}

static void note_partners(wf_dx_shader *shader, const wf_dx_operand *result) {
    (void)shader;
    FOR_EACH_LANE (lane, result->lanes) {
        wf_dx_web *web = result->webs[lane];
        bool is_first_write = !web->partners[lane];
        for (int other = 0; other < LANE_COUNT; other++)
            if (is_first_write)
                web->partners[other] = result->webs[other];
            else if (web->partners[other] != result->webs[other])
                web->partners[other] = NULL;
    }
}

/* The step before which something that lives from `first` to `last` must be declared. */
static int declaration_step(const wf_dx_shader *shader, int first, int last) {
    int step = first / 2;
    const wf_dx_scope *from = shader->steps.items[step].scope;
    const wf_dx_scope *to = shader->steps.items[last / 2].scope;
    while (from != to) {
        if (from->depth >= to->depth) {
            step = from->opener;
            from = from->parent;
        } else {
            to = to->parent;
        }
    }
    return step;
}

static wf_dx_storage storage_of(const wf_dx_shader *shader, const wf_dx_web *web) {
    if (web->global)
        return STORAGE_PRIVATE;
    bool starts_with_write = web->first % 2 == 1;
    if (!starts_with_write || declaration_step(shader, web->first, web->last) != web->first / 2)
        return STORAGE_HOISTED;
    return web->writes == 1 ? STORAGE_LET : STORAGE_VAR;
}

static void declare(wf_dx_shader *shader, wf_dx_variable *variable) {
    wf_dx_variable **list = &shader->globals;
    if (variable->storage == STORAGE_HOISTED) {
        int first = INT32_MAX;
        int last = 0;
        FOR_EACH_LANE (lane, variable->lanes) {
            first = (int)wf_min(first, variable->webs[lane]->first);
            last = (int)wf_max(last, variable->webs[lane]->last);
        }
        list = &shader->steps.items[declaration_step(shader, first, last)].declares;
    }
    variable->next = *list;
    *list = variable;
}

static void make_variables(wf_dx_shader *shader, const wf_dx_operand *result) {
    FOR_EACH_LANE (lane, result->lanes) {
        wf_dx_web *web = result->webs[lane];
        wf_dx_variable *variable = web->variable ? NULL : WF_NEW(shader->arena, wf_dx_variable, 1);
        if (!variable)
            continue;
        variable->index = wf_dx_register_of(result);
        variable->type = web->type;
        variable->storage = storage_of(shader, web);
        for (int other = lane; other < LANE_COUNT; other++) {
            wf_dx_web *partner = web->partners[other];
            if (partner && partner->partners[lane] == web && partner->type == web->type &&
                storage_of(shader, partner) == variable->storage) {
                partner->variable = variable;
                variable->webs[other] = partner;
                variable->lanes |= 1U << other;
            }
        }
        if (variable->storage >= STORAGE_HOISTED)
            declare(shader, variable);
    }
}

static void count_readers(const wf_dx_step *step, int index) {
    for (int i = 0; i < step->reads.count; i++) {
        const wf_dx_operand *source = step->reads.items[i];
        FOR_EACH_LANE (lane, source->lanes) {
            wf_dx_variable *variable = source->webs[lane] ? source->webs[lane]->variable : NULL;
            if (!variable || variable->reader == source)
                continue;
            variable->readers++;
            variable->reader = source;
            variable->reader_step = index;
        }
    }
}

weft_status wf_dx_place_variables(wf_dx_shader *shader) {
    visit_results(shader, note_partners);
    visit_results(shader, make_variables);
    for (int i = 0; i < shader->steps.count; i++)
        count_readers(&shader->steps.items[i], i);
    return wf_dx_memory_status(shader);
}
