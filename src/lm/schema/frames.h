/* The pushdown automaton of a grammar. A frame tells how far one value has been read, and its
 * parents make a stack. Equal frames are stored once, so a stack is a single number. */
#ifndef WF_LM_SCHEMA_FRAMES_H
#define WF_LM_SCHEMA_FRAMES_H

#include "base/table.h"
#include "lm/schema/grammar.h"

enum {
    WF_DOCUMENT = -1 /* in place of a rule: the frame around the whole value */
};

/* It has no padding, as it is hashed by its bytes. Zeros are the start of any value. */
typedef struct wf_frame {
    int32_t parent, rule;
    int16_t depth;  /* how many arrays and objects are around it */
    uint8_t phase;  /* each kind of rule has its own */
    uint8_t blanks; /* how much of the allowed whitespace is used */
    int32_t count;  /* of a literal's bytes, characters, digits, items or properties */
    union {
        struct {
            int64_t digits; /* as an integer, with no sign and no point */
            int32_t decimals, negative;
        } number;
        struct {
            int32_t state, edge; /* of the automaton; the edge reads the unfinished character */
            int32_t bits;        /* what is known of that */
            uint16_t size, left; /* its bytes or hexadecimal digits: all, and those to come */
        } string;
    };
} wf_frame;

typedef struct wf_frames {
    const weft_schema *schema;
    wf_arena arena; /* its `failed` tells of any failure in a step */
    WF_LIST(const wf_frame *) all;
    wf_table places;
    WF_LIST(int32_t) next; /* where steps put the stacks that they lead to */
} wf_frames;

/* The number of a frame. */
int32_t wf_frame_store(wf_frames *frames, const wf_frame *frame);

/* Adds a frame to `next`, or else its parent, once its value has ended. */
void wf_frame_keep(wf_frames *frames, const wf_frame *frame);
void wf_frame_finish(wf_frames *frames, const wf_frame *frame);

/* Adds to `next` each stack to which a byte leads. A text can be finished from any of them. */
void wf_step(wf_frames *frames, wf_frame frame, uint8_t byte);
void wf_step_string(wf_frames *frames, const wf_rule *rule, wf_frame frame, uint8_t byte);
/* False if the byte is no part of the number. */
bool wf_step_number(wf_frames *frames, const wf_number_rule *rule, wf_frame frame, uint8_t byte);

/* A frame from which the same texts of up to `horizon` bytes can follow. Within a string that is
 * far from its greatest length, it is the same one at each length. */
wf_frame wf_frame_within(const wf_frames *frames, wf_frame frame, int horizon);

/* How far the text has come by this stack. */
weft_match wf_frame_match(const wf_frames *frames, const wf_frame *frame);

/* A number has no last byte of its own. It may end wherever it is whole. */
bool wf_number_is_whole(const wf_number_rule *rule, const wf_frame *frame);
bool wf_number_can_grow(const wf_number_rule *rule, const wf_frame *frame);
bool wf_allows_a_number(const wf_number_rule *rule);

#endif
