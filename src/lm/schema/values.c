/* Steps through literals, arrays and objects, and the whitespace between their parts. */
#include "lm/schema/frames.h"

#include "base/size.h"

enum {
    /* A model that is kept from what it wants to say would write whitespace for ever. So it is one
     * space, or a line break and this much indentation. */
    MOST_INDENT = 40,
    NO_MORE_BLANKS = MOST_INDENT + 1
};

enum phase {
    START,
    OPENED,
    AFTER_COMMA,
    AFTER_KEY,
    AFTER_COLON,
    AFTER_VALUE
};

static wf_frame in_phase(wf_frame frame, enum phase phase) {
    frame.phase = phase;
    frame.blanks = 0;
    return frame;
}

static void move_on(wf_frames *frames, wf_frame frame, enum phase phase) {
    frame = in_phase(frame, phase);
    wf_frame_keep(frames, &frame);
}

/* Whether the byte is whitespace, allowed or not. */
static bool step_blank(wf_frames *frames, wf_frame frame, uint8_t byte) {
    if (byte != ' ' && byte != '\t' && byte != '\n')
        return false;
    if (frame.blanks == 0 ? byte != '\t' : byte != '\n' && frame.blanks < NO_MORE_BLANKS) {
        frame.blanks = frame.blanks == 0 && byte == ' ' ? NO_MORE_BLANKS : frame.blanks + 1;
        wf_frame_keep(frames, &frame);
    }
    return true;
}

/* ---- Values within others ---- */

static int depth_within(const wf_frame *outer) {
    return outer->depth + (outer->rule != WF_DOCUMENT);
}

static bool has_room(const wf_frames *frames, const wf_frame *outer, int choice) {
    return depth_within(outer) + frames->schema->choices.items[choice].depth <= WF_MOST_NESTING;
}

/* Starts a value with its first byte. `outer` is as it will be after that value. */
static void enter(wf_frames *frames, wf_frame outer, int index, uint8_t byte) {
    const wf_choice *choice = &frames->schema->choices.items[index];
    wf_frame inner = {wf_frame_store(frames, &outer), .depth = (int16_t)depth_within(&outer)};
    for (int i = 0; i < choice->rule_count; i++) {
        inner.rule = choice->first_rule + i;
        if (inner.depth + frames->schema->rules.items[inner.rule].depth <= WF_MOST_NESTING)
            wf_step(frames, inner, byte);
    }
}

static void step_array(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    const int item = wf_item_choice(rule, frame.count);
    const bool may_grow = frame.count < rule->most && has_room(frames, &frame, item);
    if (byte == ']') {
        if (frame.phase != AFTER_COMMA && frame.count >= rule->least)
            wf_frame_finish(frames, &frame);
    } else if (may_grow && frame.phase != AFTER_VALUE) {
        /* Where more items change nothing they are not counted, so that frames recur. */
        frame.count +=
            rule->most != WF_UNBOUNDED || frame.count < wf_max(rule->least, rule->items.count - 1);
        enter(frames, in_phase(frame, AFTER_VALUE), item, byte);
    } else if (may_grow && byte == ',') {
        move_on(frames, frame, AFTER_COMMA);
    }
}

/* Any property may come next, up to the first one that is required. */
static void step_between_properties(wf_frames *frames, const wf_rule *rule, wf_frame frame,
                                    uint8_t byte) {
    bool may_grow = false, may_end = true;
    for (int i = frame.count; i < rule->properties.count && may_end; i++) {
        const wf_property *property = &rule->properties.items[i];
        may_end = !property->required;
        if (!has_room(frames, &frame, property->key) || !has_room(frames, &frame, property->value))
            continue;
        may_grow = true;
        wf_frame chosen = in_phase(frame, AFTER_KEY);
        chosen.count = i;
        if (byte == '"' && frame.phase != AFTER_VALUE)
            enter(frames, chosen, property->key, byte);
    }
    if (byte == '}' && may_end && frame.phase != AFTER_COMMA)
        wf_frame_finish(frames, &frame);
    if (byte == ',' && may_grow && frame.phase == AFTER_VALUE)
        move_on(frames, frame, AFTER_COMMA);
}

static void step_object(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte) {
    if (frame.phase == AFTER_KEY) {
        if (byte == ':')
            move_on(frames, frame, AFTER_COLON);
    } else if (frame.phase == AFTER_COLON) {
        const int value = rule->properties.items[frame.count].value;
        frame.count += !rule->is_map;
        enter(frames, in_phase(frame, AFTER_VALUE), value, byte);
    } else if (byte == '"' || byte == ',' || byte == '}') {
        step_between_properties(frames, rule, frame, byte);
    }
}

/* ---- Any value ---- */

static void step_literal(wf_frames *frames, const char *literal, wf_frame frame, uint8_t byte) {
    if ((uint8_t)literal[frame.count++] != byte)
        return;
    if (literal[frame.count])
        wf_frame_keep(frames, &frame);
    else
        wf_frame_finish(frames, &frame);
}

void wf_step(wf_frames *frames, wf_frame frame, uint8_t byte) {
    if (frame.rule == WF_DOCUMENT) {
        if (frame.phase == START && !step_blank(frames, frame, byte))
            enter(frames, in_phase(frame, AFTER_VALUE), WF_ROOT_CHOICE, byte);
        return;
    }
    const wf_rule *rule = &frames->schema->rules.items[frame.rule];
    const bool is_array = rule->kind == WEFT_JSON_ARRAY;
    if (rule->literal) {
        step_literal(frames, rule->literal, frame, byte);
    } else if (rule->kind == WEFT_JSON_STRING) {
        wf_step_string(frames, rule, frame, byte);
    } else if (rule->kind == WEFT_JSON_NUMBER) {
        if (!wf_step_number(frames, &rule->number, frame, byte) &&
            wf_number_is_whole(&rule->number, &frame))
            wf_step(frames, *frames->all.items[frame.parent], byte);
    } else if (frame.phase == START) {
        if (byte == (is_array ? '[' : '{'))
            move_on(frames, frame, OPENED);
    } else if (!step_blank(frames, frame, byte)) {
        (is_array ? step_array : step_object)(frames, rule, frame, byte);
    }
}

wf_frame wf_frame_within(const wf_frames *frames, wf_frame frame, int horizon) {
    const wf_rule *rule =
        frame.rule == WF_DOCUMENT ? NULL : &frames->schema->rules.items[frame.rule];
    if (rule && rule->characters && frame.count > rule->least && rule->most - frame.count > horizon)
        frame.count = rule->least;
    return frame;
}

weft_match wf_frame_match(const wf_frames *frames, const wf_frame *frame) {
    if (frame->rule == WF_DOCUMENT)
        return frame->phase == START ? WEFT_MATCH_PARTIAL : WEFT_MATCH_FINISHED;
    const wf_rule *rule = &frames->schema->rules.items[frame->rule];
    if (frame->depth > 0 || rule->literal || rule->kind != WEFT_JSON_NUMBER ||
        !wf_number_is_whole(&rule->number, frame))
        return WEFT_MATCH_PARTIAL;
    return wf_number_can_grow(&rule->number, frame) ? WEFT_MATCH_COMPLETE : WEFT_MATCH_FINISHED;
}
