/* What the two halves of the compiler share: compile.c, which takes a schema's logic apart, and
 * rules.c, which makes rules of what is left. */
#ifndef WF_LM_SCHEMA_COMPILER_H
#define WF_LM_SCHEMA_COMPILER_H

#include "base/table.h"
#include "lm/schema/grammar.h"

enum {
    WF_MOST_PARTS = 64
};

/* Schemas that one value must all follow. With none it may be anything. */
typedef struct wf_conjunction {
    const wf_json *parts[WF_MOST_PARTS];
    int count;
} wf_conjunction;

/* A choice that still needs its rules. */
typedef struct wf_pending_choice {
    const wf_json *const *parts;
    int count;
} wf_pending_choice;

typedef struct wf_schema_compiler {
    weft_schema *schema;
    wf_arena scratch;
    WF_LIST(wf_pending_choice) pending; /* by choice */
    wf_table choices;                   /* by their parts */
    WF_LIST(wf_exclusion) exclusions;
    const wf_json *any_string; /* the schema of a map's keys */
} wf_schema_compiler;

/* The choice for a conjunction, whose rules are made later. The same parts give the same choice,
 * which ends a schema's recursion. */
weft_status wf_choice_for(wf_schema_compiler *compiler, const wf_conjunction *all, int *choice);

/* Adds the rules for a conjunction, without regard to its $ref, allOf, anyOf and oneOf. */
weft_status wf_add_rules(wf_schema_compiler *compiler, const wf_conjunction *all);

#endif
