/* A compiled schema. Each place for a value is a choice among rules, and a rule describes values of
 * one type. The grammar may be narrower than its schema, but never wider. */
#ifndef WF_LM_SCHEMA_GRAMMAR_H
#define WF_LM_SCHEMA_GRAMMAR_H

#include "formats/json.h"
#include "lm/schema/automaton.h"
#include "weft/schema.h"

enum {
    WF_MOST_NESTING = 64,
    WF_UNSATISFIABLE = WF_MOST_NESTING + 1, /* as a depth */
    WF_UNBOUNDED = INT32_MAX,               /* as a count */
    WF_ROOT_CHOICE = 0
};

/* Both bounds are inclusive, and may be infinite. */
typedef struct wf_number_rule {
    double least, most;
    int64_t multiple; /* of an integer, at least 1; 0 allows fractions */
} wf_number_rule;

typedef struct wf_property {
    int key, value; /* choices */
    bool required;
} wf_property;

typedef struct wf_rule {
    weft_json_kind kind;
    const char *literal; /* the one spelling that it allows, or NULL */
    int depth;           /* the least nesting of arrays and objects that a value needs */
    int least, most;     /* a string's characters, or an array's items */
    wf_number_rule number;
    const wf_automaton *characters; /* of a string */
    /* An array's items are a choice each, and the last stands for all the rest. */
    WF_LIST(int) items;
    /* An object's properties come in order, or else its one property is a map's, and repeats. */
    WF_LIST(wf_property) properties;
    bool is_map;
} wf_rule;

typedef struct wf_choice {
    int first_rule, rule_count;
    int depth; /* the least of its rules' */
} wf_choice;

/* The rules of a branch of a oneOf, from `start` to `end`, and those of the branches before it. No
 * value may follow one of each. */
typedef struct wf_exclusion {
    const wf_json *schema;
    int earlier, start, end;
} wf_exclusion;

struct weft_schema {
    wf_arena arena;
    WF_LIST(wf_rule) rules;
    WF_LIST(wf_choice) choices;
    int64_t budget; /* the steps that compiling may still take */
};

static inline const wf_rule *wf_choice_rule(const weft_schema *schema, int choice, int index) {
    return &schema->rules.items[schema->choices.items[choice].first_rule + index];
}

static inline int wf_item_choice(const wf_rule *array, int index) {
    return array->items.items[index < array->items.count ? index : array->items.count - 1];
}

/* Works out the depths, and refuses a schema that nothing satisfies or whose oneOf may overlap. */
weft_status wf_settle_grammar(weft_schema *schema, const wf_exclusion *exclusions, int count);

#endif
