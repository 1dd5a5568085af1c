/* The buffers that a handle keeps for partial results and copies. */
#include "blas/call.h"

static weft_status grow_scratch(wf_call *call, weft_buffer **buffer, uint64_t size) {
    if (*buffer && !WF_PUSH(&call->arena, &call->outgrown, *buffer))
        return wf_fail_memory();
    return weft_buffer_create(call->blas->device, size, buffer);
}

wf_array wf_in_scratch(wf_call *call, wf_scratch purpose, wf_array array) {
    weft_buffer **buffer = &call->blas->scratch[purpose];
    if (!array.name)
        array.name = "a partial result";
    if (array.element_bytes == 0) {
        array.element_bytes = call->element_bytes;
        array.is_complex = call->blas->numbers.is_complex;
    }
    uint64_t size = (uint64_t)(wf_extent_of(&array).end * array.element_bytes);
    if (call->status == WEFT_OK && weft_buffer_size(*buffer) < size)
        wf_note_status(call, grow_scratch(call, buffer, size));
    array.buffer = *buffer;
    return array;
}
