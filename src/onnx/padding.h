/* A decoder's past is longer in each run. So its plan is made for a longer one still, and serves
 * every past up to that.
 *
 * In such a plan some tensors have a padded axis. Each of those is too long by the same number, the
 * slack, which only the device is told. The trace therefore cannot depend on it, and is right for
 * any. An op that does not know how to leave the padding out fails the trace (padded_ops.c), and
 * the session then plans for the exact sizes. */
#ifndef WF_ONNX_PADDING_H
#define WF_ONNX_PADDING_H

#include "onnx/call.h"

/* ---- padding.c ---- */

/* Which axis of each of a session's inputs grows with the past, counted from the back, or 0. */
typedef struct wf_onnx_growth {
    int *axes;
    int past; /* an input that is one, or WF_NO_INPUT if the model has none */
} wf_onnx_growth;

weft_status wf_onnx_find_growth(const weft_onnx *onnx, wf_arena *arena, wf_onnx_growth *growth);

/* The slack of these inputs; false if they are not to be padded. */
bool wf_onnx_choose_slack(const wf_onnx_growth *growth, const weft_onnx_value *inputs, int count,
                          int32_t *slack);

/* With `extra` more places on an axis that is counted from the back, unless that is 0. */
weft_shape wf_onnx_lengthened(weft_shape shape, int axis, int64_t extra);

/* Inputs and outputs have their padding behind all their elements, where a copy leaves it out.
 * wf_onnx_unpack moves it to the end of the axis, which becomes `length` long. */
weft_tensor wf_onnx_unpack(const wf_onnx_tracer *tracer, weft_tensor packed, int axis,
                           int64_t length);
void wf_onnx_unpack_input(const wf_onnx_tracer *tracer, int axis, wf_onnx_value *input);
void wf_onnx_pack_output(const wf_onnx_tracer *tracer, wf_onnx_value *output);

/* As i32 on the device: how many of the places of a padded axis count. */
weft_tensor wf_onnx_true_length(const wf_onnx_tracer *tracer, int64_t length);

/* Takes the slack out of a list of sizes, which the host then no longer knows. */
void wf_onnx_drop_slack(const wf_onnx_tracer *tracer, wf_onnx_value *value);

/* ---- padded_ops.c ---- */

/* Whether any input has a padded axis, or counts the slack. */
bool wf_call_has_padding(const wf_call *call);

/* In the place of the op's builder, for such a call. */
weft_tensor wf_call_build_padded(wf_call *call);

/* Has the op's checks, which are those from this one on, pass over the padding of its result. */
void wf_call_check_no_padding(const wf_call *call, int first_check);

#endif
