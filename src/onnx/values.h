/* A session's inputs and outputs, between the caller's forms and the model's. */
#ifndef WF_ONNX_VALUES_H
#define WF_ONNX_VALUES_H

#include "onnx/stage.h"

/* Fills the zeroed `inputs` in the model's order, with its names and types. */
weft_status wf_onnx_match_inputs(const weft_onnx_info *info, const weft_device *device,
                                 const weft_onnx_value *given, int count, wf_arena *arena,
                                 weft_onnx_value *inputs);

/* Sets the flag of each output that is named. */
weft_status wf_onnx_match_outputs(const weft_onnx_info *info, const char *const *names, int count,
                                  bool *is_named);

/* Gives each output, which comes as its plan has it, its data or its buffer. After a failure none
 * has a buffer. */
weft_status wf_onnx_take_outputs(const wf_onnx_run *run, const bool *is_kept, int count,
                                 wf_arena *arena, weft_onnx_value *outputs);

#endif
