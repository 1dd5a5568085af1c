#include "lm/schema/frames.h"

_Static_assert(sizeof(wf_frame) == 32, "a frame must have no padding");

int32_t wf_frame_store(wf_frames *frames, const wf_frame *frame) {
    int place = wf_table_get(&frames->places, frame, sizeof *frame);
    if (place != WF_NOWHERE)
        return place;
    const wf_frame *copy = wf_arena_copy(&frames->arena, frame, sizeof *frame);
    place = frames->all.count;
    bool stored = copy && WF_PUSH(&frames->arena, &frames->all, copy) &&
                  wf_table_set(&frames->arena, &frames->places, copy, sizeof *copy, place);
    return stored ? place : 0;
}

void wf_frame_keep(wf_frames *frames, const wf_frame *frame) {
    int32_t stack = wf_frame_store(frames, frame);
    (void)WF_PUSH(&frames->arena, &frames->next, stack);
}

void wf_frame_finish(wf_frames *frames, const wf_frame *frame) {
    (void)WF_PUSH(&frames->arena, &frames->next, frame->parent);
}
