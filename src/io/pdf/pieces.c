#include "io/pdf/pieces.h"

#include <math.h>
#include <stdlib.h>

/* In heights of a word. */
#define WIDEST_SPACE 0.75 /* between pieces of one line */
#define MOST_OVERLAP 0.2
#define MOST_STEP 0.65 /* up or down, from a word to the next */
#define NARROWEST_GUTTER 0.5
#define MOST_PITCH 3.0 /* from a line of a column to the next that starts at its edge */

#define CLEAR_ASPECT 1.5
#define WIDER 1.3 /* is a gutter than the narrowest space of its line */

enum {
    FEWEST_ROWS = 3 /* of a column's edge */
};

typedef wf_word word;
typedef wf_piece piece;

/* ---- Turning ---- */

/* Poppler lists words in the direction of their line. */
static int direction_of(const piece *self) {
    const wf_point from = wf_word_centre(self->first), to = wf_word_centre(self->last);
    if (fabs(to.x - from.x) >= fabs(to.y - from.y))
        return to.x >= from.x ? 0 : 2;
    return to.y > from.y ? 1 : 3;
}

/* One word alone shows only whether it stands on its side, and a short one not even that. */
static int guess_turns(const word *self, int usual) {
    const double width = self->box.right - self->box.left, height = wf_word_height(self);
    const bool is_clear = wf_count_characters(self->text) > 3 &&
                          fmax(width, height) > CLEAR_ASPECT * fmin(width, height);
    const int sideways = height > width;
    return is_clear && sideways != usual % 2 ? sideways : usual;
}

/* Finds how each is turned, and turns its words back about the origin. */
static void turn_upright(piece *pieces, int count) {
    int votes[WF_CORNERS] = {0}, usual = 0;
    for (piece *at = pieces; at < pieces + count; at++)
        if (at->first != at->last && ++votes[at->turns = direction_of(at)] > votes[usual])
            usual = at->turns;
    for (piece *at = pieces; at < pieces + count; at++) {
        if (at->first == at->last)
            at->turns = guess_turns(at->first, usual);
        for (word *each = at->first; each; each = each->next)
            for (int i = 0; i < at->turns; i++)
                each->box = (wf_rectangle){each->box.top, -each->box.right, each->box.bottom,
                                           -each->box.left};
    }
}

/* ---- Joining ---- */

static bool follows(const word *before, const word *after) {
    const double height = fmax(wf_word_height(before), wf_word_height(after));
    const double gap = after->box.left - before->box.right;
    return gap > -MOST_OVERLAP * height && gap < WIDEST_SPACE * height &&
           after->box.left > before->box.left &&
           2 * fmin(wf_word_height(before), wf_word_height(after)) > height &&
           fabs(wf_word_centre(after).y - wf_word_centre(before).y) < MOST_STEP * height;
}

static int left_first(const void *first, const void *second) {
    return wf_compare_numbers(&((const piece *)first)->first->box.left,
                              &((const piece *)second)->first->box.left);
}

static void join_pieces(piece *pieces, int count) {
    qsort(pieces, (size_t)count, sizeof *pieces, left_first);
    for (piece *line = pieces; line < pieces + count; line++)
        for (piece *next = line + 1; line->first && next < pieces + count; next++)
            if (next->first && next->turns == line->turns && follows(line->last, next->first)) {
                line->last->next = next->first;
                line->last = next->last;
                next->first = NULL;
            }
}

/* ---- Cutting ---- */

/* A word that starts a line, or follows a space that could be a gutter. */
typedef struct start {
    word *before, *first; /* `before` is NULL for the former */
    int turns;
} start;

typedef WF_LIST(start) start_list;

static void find_starts(const piece *line, wf_arena *arena, start_list *starts) {
    double narrowest = INFINITY;
    for (const word *at = line->first; at->next; at = at->next)
        narrowest = fmin(narrowest, at->next->box.left - at->box.right);
    (void)WF_PUSH(arena, starts, (start){NULL, line->first, line->turns});
    for (word *at = line->first; at->next; at = at->next)
        if (at->next->box.left - at->box.right >
            fmax(NARROWEST_GUTTER * wf_word_height(at), WIDER * narrowest))
            (void)WF_PUSH(arena, starts, (start){at, at->next, line->turns});
}

/* To the nearest point. */
static int compare_edges(const start *a, const start *b) {
    const double edges[] = {rint(a->first->box.left), rint(b->first->box.left)};
    return a->turns != b->turns ? a->turns - b->turns : wf_compare_numbers(&edges[0], &edges[1]);
}

static int down_each_edge(const void *first, const void *second) {
    const start *a = first, *b = second;
    const int order = compare_edges(a, b);
    return order ? order : wf_compare_numbers(&a->first->box.top, &b->first->box.top);
}

static bool is_below(const start *above, const start *below) {
    return compare_edges(above, below) == 0 && below->first->box.top - above->first->box.top <
                                                   MOST_PITCH * wf_word_height(above->first);
}

/* Cuts each line where it meets the edge of a column. */
static void cut_at_gutters(wf_pieces *lines, wf_arena *arena) {
    start_list starts = {0};
    for (int i = 0; i < lines->count; i++)
        if (lines->items[i].first)
            find_starts(&lines->items[i], arena, &starts);
    if (arena->failed || starts.count == 0)
        return;
    qsort(starts.items, (size_t)starts.count, sizeof *starts.items, down_each_edge);
    for (const start *top = starts.items, *end; top < starts.items + starts.count; top = end) {
        for (end = top + 1; end < starts.items + starts.count && is_below(end - 1, end);)
            end++;
        for (const start *at = top; end - top >= FEWEST_ROWS && at < end; at++)
            if (at->before && WF_PUSH(arena, lines, (piece){at->first, NULL, at->turns}))
                at->before->next = NULL;
    }
}

weft_status wf_pieces_make_lines(wf_pieces *pieces, wf_arena *arena) {
    if (pieces->count == 0)
        return WEFT_OK;
    turn_upright(pieces->items, pieces->count);
    join_pieces(pieces->items, pieces->count);
    cut_at_gutters(pieces, arena);
    return arena->failed ? wf_fail_memory() : WEFT_OK;
}
