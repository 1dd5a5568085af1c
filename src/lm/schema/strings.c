/* Steps through a string. A character may take several bytes, in UTF-8 or as an escape. Each byte
 * narrows the range of code points that it can be, which must still meet the automaton's edge. */
#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "lm/schema/frames.h"

enum phase {
    START,
    BETWEEN, /* characters */
    IN_UTF8,
    AFTER_SLASH,
    IN_HEXADECIMAL,
    IN_PAIR /* of surrogates */
};

enum {
    FIRST_ASTRAL = 0x10000,
    HEXADECIMAL_DIGITS = 4,
    SETTLED = -1 /* as `bits`: the edge takes any ending, so frames need not differ by it */
};

static int hexadecimal_value(uint8_t byte) {
    static const char digits[] = "0123456789abcdef";
    const char *found = byte ? strchr(digits, wf_ascii_lower((char)byte)) : NULL;
    return found ? (int)(found - digits) : -1;
}

static const wf_edge *edge_of(const wf_rule *rule, const wf_frame *frame) {
    return &rule->characters->states.items[frame->string.state].edges.items[frame->string.edge];
}

static bool meets(const wf_edge *edge, int32_t least, int32_t most) {
    return wf_max(least, edge->least) <= wf_min(most, edge->most);
}

static bool covers(const wf_edge *edge, int32_t least, int32_t most) {
    return edge->least <= least && most <= edge->most;
}

static void end_character(wf_frames *frames, const wf_rule *rule, wf_frame frame) {
    const int32_t target = edge_of(rule, &frame)->target;
    memset(&frame.string, 0, sizeof frame.string);
    frame.string.state = target;
    frame.phase = BETWEEN;
    /* Where more characters change nothing they are not counted, so that frames recur. */
    frame.count += rule->most != WF_UNBOUNDED || frame.count < rule->least;
    wf_frame_keep(frames, &frame);
}

/* Takes the next bits of a character, of which each later byte brings `width` more. It must be at
 * least `shortest`, as UTF-8 has only one spelling for each. */
static void take_bits(wf_frames *frames, const wf_rule *rule, wf_frame frame, int value, int width,
                      int32_t shortest) {
    const wf_edge *edge = edge_of(rule, &frame);
    const int unknown = width * --frame.string.left;
    if (frame.string.bits != SETTLED) {
        frame.string.bits = frame.string.bits << width | value;
        const int32_t least = frame.string.bits << unknown, most = least + (1 << unknown) - 1;
        if (!meets(edge, (int32_t)wf_max(least, shortest), most))
            return;
        if (least >= shortest && covers(edge, least, most))
            frame.string.bits = SETTLED;
    }
    if (frame.string.left == 0)
        end_character(frames, rule, frame);
    else
        wf_frame_keep(frames, &frame);
}

static void take_utf8(wf_frames *frames, const wf_rule *rule, wf_frame frame, int value) {
    static const int32_t shortest[] = {0, 0, 0x80, 0x800, FIRST_ASTRAL};
    take_bits(frames, rule, frame, value, 6, shortest[frame.string.size]);
}

/* Escapes are not offered for plain ASCII, where a model that wants a line break would be left to
 * spell some letter in hexadecimal. */
static bool has_use_for_escapes(const wf_edge *edge) {
    return meets(edge, 0, ' ' - 1) || meets(edge, '"', '"') || meets(edge, '\\', '\\') ||
           meets(edge, '~' + 1, FIRST_ASTRAL - 1);
}

static void start_character(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    if (byte == '\\') {
        frame.phase = AFTER_SLASH;
        if (has_use_for_escapes(edge_of(rule, &frame)))
            wf_frame_keep(frames, &frame);
        return;
    }
    const int size = byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
    if (byte < ' ' || (byte & 0xC0) == 0x80 || byte >= 0xF8)
        return;
    frame.phase = IN_UTF8;
    frame.string.size = frame.string.left = (uint16_t)size;
    take_utf8(frames, rule, frame, size == 1 ? byte : byte & (0x7F >> size));
}

static void step_between(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    const wf_automaton_state *state = &rule->characters->states.items[frame.string.state];
    if (byte == '"') {
        if (state->accepts && frame.count >= rule->least)
            wf_frame_finish(frames, &frame);
        return;
    }
    for (; frame.count < rule->most && frame.string.edge < state->edges.count; frame.string.edge++)
        start_character(frames, rule, frame, byte);
}

static void step_escape(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = byte ? strchr(letters, byte) : NULL;
    if (letter &&
        covers(edge_of(rule, &frame), meanings[letter - letters], meanings[letter - letters])) {
        end_character(frames, rule, frame);
    } else if (byte == 'u') {
        frame.phase = IN_HEXADECIMAL;
        frame.string.left = HEXADECIMAL_DIGITS;
        wf_frame_keep(frames, &frame);
    }
}

/* A pair of surrogates is allowed only where any character past U+FFFF is. */
static void step_hexadecimal(wf_frames *frames, const wf_rule *rule, wf_frame frame, int digit) {
    if (frame.string.left == HEXADECIMAL_DIGITS && digit == 0xD &&
        covers(edge_of(rule, &frame), FIRST_ASTRAL, WF_CODE_POINTS - 1)) {
        wf_frame pair = frame;
        pair.phase = IN_PAIR;
        pair.string.left = 0;
        wf_frame_keep(frames, &pair);
    }
    take_bits(frames, rule, frame, digit, 4, 0);
}

/* Here `left` counts up, through what follows the first "\ud". */
static void step_pair(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    static const char digit[] = "0123456789abcdefABCDEF";
    static const char *const rest[] = {"89abAB", digit,      digit, "\\", "u",
                                       "dD",     "cdefCDEF", digit, digit};
    if (!byte || !strchr(rest[frame.string.left], byte))
        return;
    if (++frame.string.left == WF_COUNT(rest))
        end_character(frames, rule, frame);
    else
        wf_frame_keep(frames, &frame);
}

void wf_step_string(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    switch ((enum phase)frame.phase) {
    case START:
        frame.phase = BETWEEN;
        if (byte == '"')
            wf_frame_keep(frames, &frame);
        break;
    case BETWEEN:
        step_between(frames, rule, frame, byte);
        break;
    case IN_UTF8:
        if ((byte & 0xC0) == 0x80)
            take_utf8(frames, rule, frame, byte & 0x3F);
        break;
    case AFTER_SLASH:
        step_escape(frames, rule, frame, byte);
        break;
    case IN_HEXADECIMAL:
        if (hexadecimal_value(byte) >= 0)
            step_hexadecimal(frames, rule, frame, hexadecimal_value(byte));
        break;
    case IN_PAIR:
        step_pair(frames, rule, frame, byte);
        break;
    }
}
