#include "ocr/ctc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/utf8.h"

#define IDEOGRAPHIC_SPACE "\xe3\x80\x80"
#define WIDEST_GLYPH 5.0f /* in steps, of which six make the height of a line */

enum {
    BLANK = 0
};

weft_status wf_dictionary_read(const char *text, wf_arena *arena, wf_dictionary *dictionary) {
    *dictionary = (wf_dictionary){0};
    text += wf_utf8_bom_size(text, strlen(text));
    char *rest = wf_arena_copy(arena, text, strlen(text) + 1);
    if (!rest || !WF_PUSH(arena, &dictionary->classes, ""))
        return wf_fail_memory();
    while (*(rest += strspn(rest, "\r\n"))) {
        char *entry = rest;
        size_t size = strcspn(entry, "\r\n");
        if (!wf_utf8_is_valid(entry, size))
            return wf_fail(WEFT_ERROR_FORMAT, "entry %d of the dictionary is not UTF-8",
                           dictionary->classes.count);
        rest += size + (entry[size] != '\0');
        while (size > 1 && (entry[size - 1] == ' ' || entry[size - 1] == '\t'))
            size--;
        entry[size] = '\0';
        if (!WF_PUSH(arena, &dictionary->classes, entry))
            return wf_fail_memory();
    }
    return WF_PUSH(arena, &dictionary->classes, " ") ? WEFT_OK : wf_fail_memory();
}

weft_status wf_dictionary_check(const wf_dictionary *dictionary, int64_t classes) {
    int count = dictionary->classes.count;
    bool lists_the_space = strcmp(dictionary->classes.items[count - 2], " ") == 0;
    if (classes == count || (lists_the_space && classes == count - 1))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_SHAPE,
                   "the dictionary has %d entries, but the recognizer was made for %" PRId64,
                   count - 2, classes - 2);
}

/* CTC marks a character by a step or two near its middle. Each gets the line's mean width, as far
 * as its neighbours leave room. */
static void widen(wf_glyph *glyphs, int count) {
    const float pitch =
        count > 1 ? (glyphs[count - 1].from - glyphs[0].from) / (float)(count - 1) : WIDEST_GLYPH;
    const float reach = fminf(pitch, WIDEST_GLYPH) / 2;
    float before = -INFINITY;
    for (int i = 0; i < count; i++) {
        const float middle = (glyphs[i].from + glyphs[i].to) / 2;
        const float next = i + 1 < count ? (glyphs[i + 1].from + glyphs[i + 1].to) / 2 : INFINITY;
        glyphs[i].from = fmaxf(middle - reach, (before + middle) / 2);
        glyphs[i].to = fminf(middle + reach, (middle + next) / 2);
        before = middle;
    }
}

weft_status wf_ctc_decode(const wf_dictionary *dictionary, const wf_choice *steps, int count,
                          wf_arena *arena, wf_reading *reading) {
    wf_text text = {0};
    WF_LIST(wf_glyph) glyphs = {0};
    double sum = 0;
    int characters = 0;
    bool visible = false;
    for (int i = 0, end; i < count; i = end) {
        float index = steps[i].index;
        for (end = i + 1; end < count && steps[end].index == index;)
            end++;
        if (!(index > BLANK && index < (float)dictionary->classes.count))
            continue;
        const char *entry = dictionary->classes.items[(int)index];
        wf_text_append(&text, entry, strlen(entry));
        for (const char *byte = entry; *byte; byte++)
            if (wf_starts_character(*byte))
                (void)WF_PUSH(arena, &glyphs,
                              (wf_glyph){(float)i, (float)end, steps[i].probability});
        visible = visible || (strcmp(entry, " ") != 0 && strcmp(entry, IDEOGRAPHIC_SPACE) != 0);
        sum += steps[i].probability;
        characters++;
    }
    widen(glyphs.items, glyphs.count);
    *reading = (wf_reading){""};
    if (visible)
        *reading = (wf_reading){wf_format(arena, "%s", wf_text_string(&text)),
                                (float)(sum / characters), glyphs.items, glyphs.count};
    bool failed = text.failed || arena->failed;
    wf_text_free(&text);
    return failed ? wf_fail_memory() : WEFT_OK;
}

int wf_ctc_join(wf_choice *line, int length, const wf_choice *part, int start, int count) {
    /* Two parts may place one character a step apart, so the seam is where both see none. The
     * middle of the overlap is where both see best. */
    int overlap = length - start, middle = overlap / 2, seam = middle;
    for (int away = 0; away < 2 * (overlap - middle) - 1; away++) {
        int at = middle + (away % 2 ? -(away + 1) / 2 : away / 2);
        if (line[start + at].index == BLANK && part[at].index == BLANK) {
            seam = at;
            break;
        }
    }
    memcpy(line + start + seam, part + seam, (size_t)(count - seam) * sizeof *part);
    return start + count;
}
