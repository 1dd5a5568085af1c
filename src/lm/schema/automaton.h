/* The strings that a schema allows, as finite automata over code points. */
#ifndef WF_LM_SCHEMA_AUTOMATON_H
#define WF_LM_SCHEMA_AUTOMATON_H

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

/* Only an automaton that comes straight from a pattern has edges that read nothing. */
typedef enum wf_edge_kind {
    WF_EDGE_CHARACTER, /* reads one from `least` to `most` */
    WF_EDGE_EMPTY,
    WF_EDGE_AT_START,
    WF_EDGE_AT_END
} wf_edge_kind;

typedef struct wf_edge {
    wf_edge_kind kind;
    int32_t target;
    int32_t least, most;
} wf_edge;

typedef struct wf_automaton_state {
    WF_LIST(wf_edge) edges;
    bool accepts;
} wf_automaton_state;

/* It starts in state 0, to which no edge leads in a pattern's. */
typedef struct wf_automaton {
    WF_LIST(wf_automaton_state) states;
} wf_automaton;

/* Takes steps from a budget. A small schema can stand for a huge grammar, so all loops pay. */
static inline weft_status wf_charge(int64_t *budget, int64_t steps) {
    *budget -= steps;
    return *budget >= 0 ? WEFT_OK : wf_fail(WEFT_ERROR_LIMIT, "the schema is too complex");
}

/* Every text of Unicode's scalar values but NUL, which ends a string in C. */
const wf_automaton *wf_any_text(void);

/* The texts in which an ECMAScript regular expression finds a match. */
weft_status wf_parse_pattern(const char *pattern, wf_arena *arena, int64_t *budget,
                             wf_automaton *automaton);

/* Narrows `texts`, which starts as wf_any_text, to those that match a pattern. Each edge of the
 * result reads a character and leads on to a state that accepts. */
weft_status wf_intersect_pattern(const wf_automaton **texts, const char *pattern, wf_arena *arena,
                                 int64_t *budget);

#endif
