/* What can be known only of a whole grammar. A matcher enters a rule only if there is room for its
 * depth, so it never starts a value that it cannot finish. */
#include <string.h>

#include "base/size.h"
#include "lm/schema/frames.h"
#include "lm/schema/keywords.h"

/* ---- Depths ---- */

static int depth_of(const weft_schema *schema, int choice) {
    return schema->choices.items[choice].depth;
}

static bool allows_a_string(const wf_rule *rule) {
    const wf_automaton_state *start = rule->characters->states.items;
    return start->accepts || start->edges.count > 0;
}

static int rule_depth(const weft_schema *schema, const wf_rule *rule) {
    if (rule->literal)
        return 0;
    if (rule->least > rule->most)
        return WF_UNSATISFIABLE;
    if (rule->kind == WEFT_JSON_NUMBER)
        return wf_allows_a_number(&rule->number) ? 0 : WF_UNSATISFIABLE;
    if (rule->kind == WEFT_JSON_STRING)
        return allows_a_string(rule) ? 0 : WF_UNSATISFIABLE;
    int64_t inside = 0;
    for (int i = 0; i < rule->items.count && i < rule->least; i++)
        inside = wf_max(inside, depth_of(schema, rule->items.items[i]));
    for (int i = 0; i < rule->properties.count; i++) {
        const wf_property *property = &rule->properties.items[i];
        if (property->required)
            inside = wf_max(
                inside, wf_max(depth_of(schema, property->key), depth_of(schema, property->value)));
    }
    return (int)wf_min(inside + 1, WF_UNSATISFIABLE);
}

/* Depths only fall, and each sweep finds those of one more level. */
static void find_depths(weft_schema *schema) {
    for (int i = 0; i < schema->choices.count; i++)
        schema->choices.items[i].depth = WF_UNSATISFIABLE;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = schema->choices.count - 1; i >= 0; i--) {
            wf_choice *choice = &schema->choices.items[i];
            for (int j = 0; j < choice->rule_count; j++) {
                wf_rule *rule = &schema->rules.items[choice->first_rule + j];
                rule->depth = rule_depth(schema, rule);
                changed |= rule->depth < choice->depth;
                choice->depth = (int)wf_min(choice->depth, rule->depth);
            }
        }
    }
}

/* ---- oneOf, which is anyOf where no value can be of two branches ---- */

static bool differ_plainly(const wf_rule *a, const wf_rule *b) {
    bool is_scalar = a->kind != WEFT_JSON_ARRAY && a->kind != WEFT_JSON_OBJECT;
    return a->kind != b->kind ||
           (is_scalar && a->literal && b->literal && strcmp(a->literal, b->literal) != 0);
}

static bool choices_differ(weft_schema *schema, int a, int b) {
    for (int i = 0; i < schema->choices.items[a].rule_count; i++)
        for (int j = 0; j < schema->choices.items[b].rule_count; j++)
            if (--schema->budget < 0 ||
                !differ_plainly(wf_choice_rule(schema, a, i), wf_choice_rule(schema, b, j)))
                return false;
    return true;
}

/* Whether both require a property, such as "kind", and no value of it suits both. */
static bool have_discriminator(weft_schema *schema, const wf_rule *a, const wf_rule *b) {
    for (int i = 0; i < a->properties.count; i++) {
        for (int j = 0; j < b->properties.count && --schema->budget > 0; j++) {
            const wf_property *ours = &a->properties.items[i], *theirs = &b->properties.items[j];
            if (ours->required && theirs->required &&
                !choices_differ(schema, ours->key, theirs->key) &&
                choices_differ(schema, ours->value, theirs->value))
                return true;
        }
    }
    return false;
}

static weft_status check_exclusion(weft_schema *schema, const wf_exclusion *exclusion) {
    for (int i = exclusion->start; i < exclusion->end; i++) {
        for (int j = exclusion->earlier; j < exclusion->start; j++) {
            const wf_rule *a = &schema->rules.items[i], *b = &schema->rules.items[j];
            bool apart = differ_plainly(a, b) || have_discriminator(schema, a, b);
            WF_TRY(wf_charge(&schema->budget, 1));
            if (!apart)
                return wf_fail_at(exclusion->schema, WEFT_ERROR_UNSUPPORTED,
                                  "\"oneOf\" can be enforced only if its branches differ by type "
                                  "or by a required constant; \"anyOf\" has no such limit");
        }
    }
    return WEFT_OK;
}

weft_status wf_settle_grammar(weft_schema *schema, const wf_exclusion *exclusions, int count) {
    for (int i = 0; i < count; i++)
        WF_TRY(check_exclusion(schema, &exclusions[i]));
    find_depths(schema);
    if (depth_of(schema, WF_ROOT_CHOICE) == WF_UNSATISFIABLE)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "no JSON follows the schema, within %d levels and numbers of 15 digits",
                       WF_MOST_NESTING);
    return WEFT_OK;
}
