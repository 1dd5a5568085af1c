/* Undoes Unicode's bidirectional algorithm for a line with no formatting characters: words and
 * numbers that run against the line keep their own order, and brackets are mirrored. */
#include "ocr/layout/bidi.h"

#include <string.h>

#include "base/size.h"
#include "base/utf8.h"

typedef enum kind {
    NEUTRAL,
    RIGHTWARD,
    LEFTWARD,
    NUMBER
} kind;

/* The first range that has a character decides, and the rest are neutral. */
static const struct {
    uint32_t first, last;
    kind kind;
} ranges[] = {
    {'0', '9', NUMBER},        {'A', 'Z', RIGHTWARD},      {'a', 'z', RIGHTWARD},
    {0xd7, 0xd7, NEUTRAL},     {0xf7, 0xf7, NEUTRAL},      {0x60c, 0x60c, NEUTRAL},
    {0x660, 0x669, NUMBER},    {0x66a, 0x66c, NEUTRAL},    {0x6f0, 0x6f9, NUMBER},
    {0x590, 0x8ff, LEFTWARD},  {0xfb1d, 0xfdff, LEFTWARD}, {0xfe70, 0xfefe, LEFTWARD},
    {0x2000, 0x303f, NEUTRAL}, {0xc0, 0xffff, RIGHTWARD},
};

static const uint32_t separators[] = {'.', ',', ':', '/', '-', '+', 0x60c, 0x66b, 0x66c};
static const uint32_t units[] = {'%', '$', '#', 0xa3, 0xa5, 0xb0, 0x66a, 0x20aa, 0x20ac};
static const uint32_t brackets[] = {'(', ')', '[', ']', '{', '}', '<', '>', 0xab, 0xbb};

typedef struct character {
    uint32_t code;
    kind kind;
    wf_glyph glyph;
} character;

static int place_in(const uint32_t *list, size_t count, uint32_t code) {
    for (size_t i = 0; i < count; i++)
        if (list[i] == code)
            return (int)i;
    return -1;
}

#define PLACE_IN(list, code) place_in(list, WF_COUNT(list), code)

/* Moves `text` past it. */
static character next_character(const char **text) {
    character next = {0};
    *text += wf_max((int64_t)wf_utf8_decode(*text, WF_UTF8_MOST_BYTES, &next.code), 1);
    for (size_t i = 0; i < WF_COUNT(ranges); i++)
        if (next.code >= ranges[i].first && next.code <= ranges[i].last)
            return (character){next.code, ranges[i].kind};
    return next;
}

void wf_count_letters(const char *text, wf_letter_counts *counts) {
    while (*text) {
        kind found = next_character(&text).kind;
        counts->rightward += found == RIGHTWARD;
        counts->leftward += found == LEFTWARD;
    }
}

/* 1,234.50 and 15% are each one number. */
static void join_numbers(character *line, int count) {
    for (int i = 0; i < count; i++) {
        bool follows = i > 0 && line[i - 1].kind == NUMBER;
        bool leads = i + 1 < count && line[i + 1].kind == NUMBER;
        if ((follows && leads && PLACE_IN(separators, line[i].code) >= 0) ||
            ((follows || leads) && PLACE_IN(units, line[i].code) >= 0))
            line[i].kind = NUMBER;
    }
}

static void reverse(character *line, int count) {
    for (int i = 0; i < count / 2; i++) {
        character other = line[count - 1 - i];
        line[count - 1 - i] = line[i];
        line[i] = other;
    }
    for (int i = 0; i < count; i++) {
        int place = PLACE_IN(brackets, line[i].code);
        if (place >= 0)
            line[i].code = brackets[place ^ 1];
    }
}

/* How many characters go with the first, which is a letter or a number, as `step` walks the `count`
 * that are left: more letters of its kind, numbers after them, and what lies between those. */
static int run_length(const character *first, int count, int step) {
    int length = 1;
    for (int i = 1; i < count; i++) {
        kind next = first[(ptrdiff_t)i * step].kind;
        if (next == first->kind || next == NUMBER)
            length = i + 1;
        else if (next != NEUTRAL || first->kind == NUMBER)
            break;
    }
    return length;
}

/* Each run is reversed twice, and so stays as it is. */
static void turn_leftward(character *line, int count) {
    for (int i = 0, length; i < count; i += length) {
        bool is_run = line[i].kind == RIGHTWARD || line[i].kind == NUMBER;
        length = is_run ? run_length(line + i, count - i, 1) : 1;
        if (is_run)
            reverse(line + i, length);
    }
    reverse(line, count);
}

static void turn_leftward_runs(character *line, int count) {
    for (int end = count, length; end > 0; end -= length) {
        bool is_run = line[end - 1].kind == LEFTWARD;
        length = is_run ? run_length(line + end - 1, end, -1) : 1;
        if (is_run)
            turn_leftward(line + end - length, length);
    }
}

const char *wf_logical_order(const char *visual, wf_glyph *glyphs, wf_letter_counts page,
                             wf_arena *arena) {
    wf_letter_counts own = {0};
    wf_count_letters(visual, &own);
    if (own.leftward == 0)
        return visual;
    size_t size = strlen(visual);
    character *line = WF_NEW(arena, character, size);
    char *logical = WF_NEW(arena, char, (size + 1) * WF_UTF8_MOST_BYTES);
    if (!line || !logical)
        return NULL;
    int count = 0;
    while (*visual)
        line[count++] = next_character(&visual);
    for (int i = 0; glyphs && i < count; i++)
        line[i].glyph = glyphs[i];
    join_numbers(line, count);
    bool runs_leftward = own.leftward >= own.rightward || page.leftward > page.rightward;
    (runs_leftward ? turn_leftward : turn_leftward_runs)(line, count);
    size = 0;
    for (int i = 0; i < count; i++)
        size += wf_utf8_encode(line[i].code, logical + size);
    for (int i = 0; glyphs && i < count; i++)
        glyphs[i] = line[i].glyph;
    return logical;
}
