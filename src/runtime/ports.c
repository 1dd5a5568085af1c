/* A program's inputs and outputs. */
#include <inttypes.h>
#include <string.h>

#include "runtime/program.h"
#include "runtime/scratch.h"

static weft_status find_port(weft_program *program, const char *name, wf_buffer_use use, int *first,
                             wf_storage *storage) {
    const wf_plan_buffer *buffers = program->plan->buffers.items;
    *first = wf_program_find(program, name);
    if (*first < 0 || buffers[*first].use != use)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the program has no %s named \"%s\"",
                       use == WF_BUFFER_INPUT ? "input" : "output", name);
    wf_scratch_refresh(program);
    *storage =
        (wf_storage){buffers[*first].name, buffers[*first].dtype, &program->ranges[*first], 1};
    for (int i = *first + 1;
         i < program->plan->buffers.count && buffers[i].name && strcmp(buffers[i].name, name) == 0;
         i++)
        storage->count++;
    return WEFT_OK;
}

static void mark_as_set(weft_program *program, int first, int count) {
    for (int i = 0; i < count; i++)
        program->unset[first + i] = false;
}

weft_status wf_program_input(weft_program *program, const char *name, wf_storage *storage) {
    int first;
    WF_TRY(find_port(program, name, WF_BUFFER_INPUT, &first, storage));
    mark_as_set(program, first, storage->count);
    return WEFT_OK;
}

weft_status weft_program_set(weft_program *program, const char *input, const void *data,
                             size_t size) {
    WF_REQUIRE(program);
    WF_REQUIRE(input);
    int first;
    wf_storage storage;
    WF_TRY(find_port(program, input, WF_BUFFER_INPUT, &first, &storage));
    WF_TRY(wf_storage_write(&storage, data, size));
    mark_as_set(program, first, storage.count);
    return WEFT_OK;
}

weft_status wf_program_output(weft_program *program, const char *name, wf_storage *storage) {
    int first;
    WF_TRY(find_port(program, name, WF_BUFFER_OUTPUT, &first, storage));
    return wf_program_read_checks(program);
}

weft_status weft_program_read(weft_program *program, const char *output, void *data, size_t size) {
    WF_REQUIRE(program);
    WF_REQUIRE(output);
    wf_storage storage;
    WF_TRY(wf_program_output(program, output, &storage));
    return wf_storage_read(&storage, data, size);
}

weft_status weft_program_fetch(weft_program *program, const char *output, void *data, size_t size) {
    WF_REQUIRE(program);
    WF_REQUIRE(output);
    wf_storage storage;
    WF_TRY(wf_program_output(program, output, &storage));
    return wf_storage_fetch(&storage, data, size);
}

static weft_status check_binding(const weft_program *program, int index, wf_range range) {
    const wf_plan_buffer *buffers = program->plan->buffers.items;
    const char *name = buffers[index].name;
    if (range.buffer->device != program->device)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the buffer belongs to another device", name);
    if (range.offset % WF_BINDING_ALIGNMENT != 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the offset %" PRIu64 " is not a multiple of %d",
                       name, range.offset, WF_BINDING_ALIGNMENT);
    if (range.offset > range.buffer->size || range.size > range.buffer->size - range.offset)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "%s: %" PRIu64 " bytes at offset %" PRIu64
                       " do not fit a buffer of %" PRIu64,
                       name, range.size, range.offset, range.buffer->size);
    for (int i = 0; i < program->plan->buffers.count; i++) {
        bool is_bound = buffers[i].name && program->ranges[i].buffer != program->own[i];
        if (i != index && is_bound && program->ranges[i].buffer->handle == range.buffer->handle &&
            (buffers[i].use == WF_BUFFER_OUTPUT || buffers[index].use == WF_BUFFER_OUTPUT))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "%s: the buffer is bound to \"%s\" too, and one of them is an output",
                           name, buffers[i].name);
    }
    return WEFT_OK;
}

weft_status weft_program_bind(weft_program *program, const char *name, weft_buffer *buffer,
                              uint64_t offset) {
    WF_REQUIRE(program);
    WF_REQUIRE(name);
    int index = wf_program_find(program, name);
    if (index < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the program has no input or output named \"%s\"",
                       name);
    wf_storage storage;
    WF_TRY(find_port(program, name, program->plan->buffers.items[index].use, &index, &storage));
    if (!program->own[index])
        return wf_fail(WEFT_ERROR_ARGUMENT, "%s: the program's buffers belong to its session",
                       name);
    if (storage.count > 1)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "%s: is past the device's limit maxStorageBufferBindingSize, %" PRId64
                       ", so it cannot be one buffer",
                       name, program->device->target.max_binding_bytes);
    wf_range range = {buffer ? buffer : program->own[index], buffer ? offset : 0,
                      program->ranges[index].size};
    if (buffer) {
        WF_TRY(check_binding(program, index, range));
        program->unset[index] = false;
    }
    program->ranges[index] = range;
    wf_program_unbind(program, index);
    return WEFT_OK;
}
