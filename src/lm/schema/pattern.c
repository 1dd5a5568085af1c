/* ECMAScript's regular expressions as automata, by Thompson's construction. Each parse_ function
 * builds onwards from the state `*at`, and leaves there the state in which its part ends. */
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "lm/schema/automaton.h"

#define DIGITS "0123456789"

enum {
    LAST_CODE_POINT = WF_CODE_POINTS - 1,
    MOST_GROUP_DEPTH = 64,
    MOST_REPEATS = 1 << 20,
    ENDLESS = -1,
    STATE_COST = 8 /* in steps, as it also takes memory */
};

typedef struct range {
    int32_t least, most;
} range;

typedef WF_LIST(range) ranges;

typedef struct parser {
    const char *next, *end;
    wf_arena *arena;
    int64_t *budget;
    wf_automaton *automaton;
    int depth;
} parser;

static bool take(parser *self, const char *text) {
    bool found = strncmp(self->next, text, strlen(text)) == 0;
    self->next += found ? strlen(text) : 0;
    return found;
}

static weft_status malformed(const char *fault) {
    return wf_fail(WEFT_ERROR_FORMAT, "the pattern has %s", fault);
}

static weft_status unsupported(const char *what, int size) {
    return wf_fail(WEFT_ERROR_UNSUPPORTED, "\"%.*s\" is not supported in a pattern", size, what);
}

/* ---- States ---- */

static weft_status add_edge(parser *self, int from, wf_edge edge) {
    WF_TRY(wf_charge(self->budget, 1));
    return WF_PUSH(self->arena, &self->automaton->states.items[from].edges, edge)
               ? WEFT_OK
               : wf_fail_memory();
}

static weft_status link(parser *self, int from, int to) {
    return add_edge(self, from, (wf_edge){WF_EDGE_EMPTY, to});
}

static weft_status add_state(parser *self, int *state) {
    WF_TRY(wf_charge(self->budget, STATE_COST));
    *state = self->automaton->states.count;
    return WF_PUSH(self->arena, &self->automaton->states, (wf_automaton_state){0})
               ? WEFT_OK
               : wf_fail_memory();
}

/* Moves on to a new state, by an edge that reads nothing. */
static weft_status advance(parser *self, int *at, wf_edge_kind kind) {
    int from = *at;
    WF_TRY(add_state(self, at));
    return add_edge(self, from, (wf_edge){kind, *at});
}

/* ---- Sets of characters ---- */

static int by_least(const void *a, const void *b) {
    return ((const range *)a)->least - ((const range *)b)->least;
}

/* Adds the characters of sorted ranges, or all the others. */
static void add_ranges(parser *self, ranges *set, const range *items, size_t count, bool others) {
    int32_t gap = 0;
    for (size_t i = 0; i < count; i++) {
        if (!others || gap < items[i].least)
            (void)WF_PUSH(self->arena, set, others ? (range){gap, items[i].least - 1} : items[i]);
        gap = (int32_t)wf_max(gap, items[i].most + 1);
    }
    if (others && gap <= LAST_CODE_POINT)
        (void)WF_PUSH(self->arena, set, (range){gap, LAST_CODE_POINT});
}

/* Takes \d, \w or \s, or one of their opposites. */
static bool take_shorthand(parser *self, ranges *set) {
    static const range digits[] = {{'0', '9'}};
    static const range words[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
    static const range spaces[] = {
        {'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
        {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};
    if (take(self, "\\d") || take(self, "\\D"))
        add_ranges(self, set, digits, WF_COUNT(digits), self->next[-1] == 'D');
    else if (take(self, "\\w") || take(self, "\\W"))
        add_ranges(self, set, words, WF_COUNT(words), self->next[-1] == 'W');
    else if (take(self, "\\s") || take(self, "\\S"))
        add_ranges(self, set, spaces, WF_COUNT(spaces), self->next[-1] == 'S');
    else
        return false;
    return true;
}

static weft_status parse_hexadecimal(parser *self, size_t digits, int32_t *character) {
    char copy[sizeof "FFFF"] = "";
    if (strspn(self->next, DIGITS "abcdefABCDEF") < digits)
        return unsupported(self->next - 2, 3);
    *character = (int32_t)strtol(memcpy(copy, self->next, digits), NULL, 16);
    self->next += digits;
    return WEFT_OK;
}

static weft_status parse_character(parser *self, int32_t *character) {
    static const char letters[] = "tnvfr"; /* in the order of the characters that they stand for */
    if (take(self, "\\x") || take(self, "\\u"))
        return parse_hexadecimal(self, self->next[-1] == 'x' ? 2 : 4, character);
    bool escaped = take(self, "\\");
    uint32_t read;
    size_t left = (size_t)(self->end - self->next);
    size_t size = left > 0 ? wf_utf8_decode(self->next, left, &read) : 0;
    if (size == 0)
        return malformed("an unfinished escape or class");
    const char *letter = escaped ? strchr(letters, *self->next) : NULL;
    int lower = wf_ascii_lower(*self->next);
    if (escaped && !letter && ((lower >= 'a' && lower <= 'z') || strchr(DIGITS, lower)))
        return unsupported(self->next - 1, 2);
    *character = letter ? '\t' + (int32_t)(letter - letters) : (int32_t)read;
    self->next += size;
    return WEFT_OK;
}

/* A character or a shorthand, or in a class also a range. */
static weft_status parse_member(parser *self, ranges *set, bool in_class) {
    WF_TRY(wf_charge(self->budget, 1));
    if (take_shorthand(self, set))
        return WEFT_OK;
    range member;
    WF_TRY(parse_character(self, &member.least));
    member.most = member.least;
    if (in_class && strncmp(self->next, "-]", 2) != 0 && take(self, "-"))
        WF_TRY(parse_character(self, &member.most));
    if (member.most < member.least)
        return malformed("a range that runs backwards");
    add_ranges(self, set, &member, 1, false);
    return WEFT_OK;
}

static weft_status parse_class(parser *self, ranges *set) {
    bool negated = take(self, "^");
    ranges listed = {0};
    while (!take(self, "]"))
        WF_TRY(parse_member(self, &listed, true));
    if (listed.count > 0)
        qsort(listed.items, (size_t)listed.count, sizeof(range), by_least);
    add_ranges(self, set, listed.items, (size_t)listed.count, negated);
    return WEFT_OK;
}

static weft_status parse_set(parser *self, int *at) {
    static const range line_breaks[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
    ranges set = {0};
    if (take(self, "."))
        add_ranges(self, &set, line_breaks, WF_COUNT(line_breaks), true);
    else
        WF_TRY(take(self, "[") ? parse_class(self, &set) : parse_member(self, &set, false));
    int from = *at;
    WF_TRY(add_state(self, at));
    for (int i = 0; i < set.count; i++)
        WF_TRY(add_edge(self, from,
                        (wf_edge){WF_EDGE_CHARACTER, *at, set.items[i].least, set.items[i].most}));
    return self->arena->failed ? wf_fail_memory() : WEFT_OK;
}

/* ---- Expressions ---- */

static weft_status parse_alternatives(parser *self, int *at);

static weft_status parse_group(parser *self, int *at) {
    const char *opening = self->next - 1, *name_end = strchr(self->next, '>');
    bool looks_behind = take(self, "?<=") || take(self, "?<!");
    if (!looks_behind && name_end && (take(self, "?<") || take(self, "?P<")))
        self->next = name_end + 1;
    else if (looks_behind || (!take(self, "?:") && take(self, "?")))
        return unsupported(opening, looks_behind ? 4 : 3);
    if (++self->depth > MOST_GROUP_DEPTH)
        return wf_fail(WEFT_ERROR_LIMIT, "groups are nested more than %d deep", MOST_GROUP_DEPTH);
    WF_TRY(parse_alternatives(self, at));
    self->depth--;
    return take(self, ")") ? WEFT_OK : malformed("a group that is not closed");
}

static weft_status parse_atom(parser *self, int *at) {
    if (take(self, "^") || take(self, "$"))
        return advance(self, at, self->next[-1] == '^' ? WF_EDGE_AT_START : WF_EDGE_AT_END);
    if (strchr("*+?{", *self->next))
        return malformed("a quantifier with nothing to repeat");
    return take(self, "(") ? parse_group(self, at) : parse_set(self, at);
}

static int32_t take_count(parser *self, int32_t otherwise) {
    size_t digits = strspn(self->next, DIGITS);
    self->next += digits;
    return digits > 0 ? (int32_t)wf_min(strtoll(self->next - digits, NULL, 10), MOST_REPEATS)
                      : otherwise;
}

static weft_status parse_quantifier(parser *self, range *times) {
    *times = (range){1, 1};
    if (take(self, "*") || take(self, "+")) {
        *times = (range){self->next[-1] == '+', ENDLESS};
    } else if (take(self, "?")) {
        times->least = 0;
    } else if (take(self, "{")) {
        times->least = take_count(self, ENDLESS);
        times->most = take(self, ",") ? take_count(self, ENDLESS) : times->least;
        if (!take(self, "}") || times->least == ENDLESS ||
            (times->most != ENDLESS && times->most < times->least))
            return malformed("a bad count in braces");
    }
    take(self, "?"); /* a lazy quantifier matches the same texts */
    return WEFT_OK;
}

/* An atom and its quantifier. Each further copy of the atom is made by parsing it again. */
static weft_status parse_repetition(parser *self, int *at) {
    const char *atom = self->next;
    range times = {1, 1};
    const char *after = NULL;
    int exit;
    WF_TRY(add_state(self, &exit));
    for (int copies = 0; copies < wf_max(times.least, times.most); copies++) {
        const int before = *at;
        WF_TRY(advance(self, at, WF_EDGE_EMPTY));
        const int entry = *at;
        self->next = atom;
        WF_TRY(parse_atom(self, at));
        if (copies == 0) {
            WF_TRY(parse_quantifier(self, &times));
            after = self->next;
        }
        if (copies >= times.least)
            WF_TRY(link(self, before, exit));
        if (times.most == ENDLESS && copies + 1 >= times.least)
            WF_TRY(link(self, *at, entry));
    }
    if (times.most != 0)
        WF_TRY(link(self, *at, exit));
    self->next = after;
    *at = exit;
    return WEFT_OK;
}

static weft_status parse_alternatives(parser *self, int *at) {
    const int entry = *at;
    WF_TRY(add_state(self, at));
    do {
        int branch = entry;
        while (*self->next && *self->next != '|' && *self->next != ')')
            WF_TRY(parse_repetition(self, &branch));
        WF_TRY(link(self, branch, *at));
    } while (take(self, "|"));
    return WEFT_OK;
}

/* Any text may come before and after a match. */
static weft_status skip_any_text(parser *self, int *at) {
    WF_TRY(advance(self, at, WF_EDGE_EMPTY));
    return add_edge(self, *at, (wf_edge){WF_EDGE_CHARACTER, *at, 0, LAST_CODE_POINT});
}

weft_status wf_parse_pattern(const char *pattern, wf_arena *arena, int64_t *budget,
                             wf_automaton *automaton) {
    parser self = {pattern, pattern + strlen(pattern), arena, budget, automaton};
    int at;
    WF_TRY(add_state(&self, &at));
    WF_TRY(skip_any_text(&self, &at));
    WF_TRY(parse_alternatives(&self, &at));
    if (*self.next)
        return malformed("a \")\" that closes nothing");
    WF_TRY(skip_any_text(&self, &at));
    automaton->states.items[at].accepts = true;
    return WEFT_OK;
}
