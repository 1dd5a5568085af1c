/* A schema's logic is multiplied out: $ref and allOf add parts to a conjunction, and anyOf and
 * oneOf make a conjunction for each branch. Keywords beside those thus hold in every branch. */
#include <stdlib.h>
#include <string.h>

#include "lm/schema/compiler.h"
#include "lm/schema/keywords.h"

enum {
    BUDGET = 1 << 22 /* a fraction of a second, and some tens of megabytes */
};

static const char *const combinators[] = {"$ref", "allOf", "anyOf", "oneOf"};

enum {
    REF,
    ALL_OF,
    ANY_OF,
    ONE_OF,
    COMBINATORS
};

static weft_status add_part(wf_schema_compiler *compiler, wf_conjunction *all,
                            const wf_json *part) {
    if (all->count == WF_MOST_PARTS - 1) /* one more may be needed for a map's keys */
        return wf_fail_at(part, WEFT_ERROR_LIMIT,
                          "it refers to itself, or joins more than %d schemas", WF_MOST_PARTS - 1);
    all->parts[all->count++] = part;
    WF_TRY(wf_charge(&compiler->schema->budget, 1 + (int64_t)part->size));
    return wf_check_keywords(part);
}

static weft_status multiply_out(wf_schema_compiler *compiler, wf_conjunction all, int next);

static weft_status branch(wf_schema_compiler *compiler, const wf_conjunction *all, int next,
                          const wf_json *branches, bool exclusive) {
    wf_exclusion rules = {branches->parent, compiler->schema->rules.count};
    for (size_t i = 0; i < branches->size; i++) {
        wf_conjunction chosen = *all;
        rules.start = compiler->schema->rules.count;
        WF_TRY(add_part(compiler, &chosen, &branches->items[i]));
        WF_TRY(multiply_out(compiler, chosen, next));
        rules.end = compiler->schema->rules.count;
        if (exclusive && !WF_PUSH(&compiler->scratch, &compiler->exclusions, rules))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* Goes on from the combinator `next`, which counts through those of each part in turn. */
static weft_status multiply_out(wf_schema_compiler *compiler, wf_conjunction all, int next) {
    for (; next < all.count * COMBINATORS; next++) {
        const int kind = next % COMBINATORS;
        const wf_json *given = wf_json_member(all.parts[next / COMBINATORS], combinators[kind]);
        if (given && (kind == ANY_OF || kind == ONE_OF))
            return branch(compiler, &all, next + 1, given, kind == ONE_OF);
        for (size_t i = 0; given && kind == ALL_OF && i < given->size; i++)
            WF_TRY(add_part(compiler, &all, &given->items[i]));
        if (given && kind == REF) {
            const wf_json *target;
            WF_TRY(wf_resolve_reference(given, &target));
            WF_TRY(add_part(compiler, &all, target));
        }
    }
    return wf_add_rules(compiler, &all);
}

static weft_status fill_choice(wf_schema_compiler *compiler, int choice) {
    const wf_pending_choice pending = compiler->pending.items[choice];
    weft_schema *schema = compiler->schema;
    wf_conjunction all = {0};
    for (int i = 0; i < pending.count; i++)
        WF_TRY(add_part(compiler, &all, pending.parts[i]));
    const int first = schema->rules.count;
    WF_TRY(multiply_out(compiler, all, 0));
    schema->choices.items[choice].first_rule = first;
    schema->choices.items[choice].rule_count = schema->rules.count - first;
    return WEFT_OK;
}

static weft_status compile(wf_schema_compiler *compiler, const weft_host *host, const char *json,
                           size_t size) {
    static const char any_string[] = "{\"type\": \"string\"}";
    wf_conjunction root = {.count = 1};
    WF_TRY(wf_json_parse_value(host, json, size, &compiler->scratch, &root.parts[0]));
    WF_TRY(wf_json_parse(host, any_string, strlen(any_string), &compiler->scratch,
                         &compiler->any_string));
    WF_TRY(wf_choice_for(compiler, &root, &(int){0}));
    for (int choice = 0; choice < compiler->pending.count; choice++)
        WF_TRY(fill_choice(compiler, choice));
    return wf_settle_grammar(compiler->schema, compiler->exclusions.items,
                             compiler->exclusions.count);
}

weft_status weft_schema_compile(const weft_host *host, const char *json, size_t size,
                                weft_schema **schema) {
    WF_REQUIRE(schema);
    *schema = NULL;
    WF_REQUIRE(json);
    wf_schema_compiler compiler = {calloc(1, sizeof(weft_schema))};
    if (!compiler.schema)
        return wf_fail_memory();
    compiler.schema->budget = BUDGET;
    weft_status status = compile(&compiler, host, json, size);
    wf_arena_free(&compiler.scratch);
    if (status == WEFT_OK)
        *schema = compiler.schema;
    else
        weft_schema_destroy(compiler.schema);
    return status;
}

void weft_schema_destroy(weft_schema *schema) {
    if (schema)
        wf_arena_free(&schema->arena);
    free(schema);
}
