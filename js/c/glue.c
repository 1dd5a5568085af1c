#include "glue.h"

#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "runtime/program.h"

weft_status wf_web_wrap_buffer(weft_device *device, wf_backend_buffer *id, uint64_t size,
                               bool readable, bool writable, weft_buffer **buffer) {
    *buffer = malloc(sizeof **buffer);
    if (!*buffer)
        return wf_fail_memory();
    **buffer = (weft_buffer){
        .device = device, .handle = id, .size = size, .readable = readable, .writable = writable};
    return WEFT_OK;
}

static wf_web_place place_in(const weft_buffer *buffer, uint64_t offset) {
    bool is_host = buffer->device->target.is_host;
    return (wf_web_place){buffer->handle, offset,
                          is_host ? (size_t)wf_memory_of(buffer) + (size_t)offset : 0};
}

wf_web_place wf_web_place_of(const weft_buffer *buffer) {
    return place_in(buffer, 0);
}

wf_web_port wf_web_port_at(const weft_graph *graph, int index) {
    for (int i = 0; i < graph->ports.count; i++) {
        weft_tensor port = graph->ports.items[i];
        bool is_input = port->op == WF_INPUT;
        if (port != graph->random_key && index-- == 0)
            return (wf_web_port){port->attributes.name, is_input,
                                 is_input ? port : port->inputs[0]};
    }
    return (wf_web_port){0};
}

weft_status wf_web_find_port(const weft_program *program, const char *name, wf_web_place *place) {
    int index = wf_program_find(program, name);
    if (index < 0)
        return wf_fail(WEFT_ERROR_ARGUMENT, "the program has nothing named \"%s\"", name);
    const wf_plan_buffer *next = &program->plan->buffers.items[index + 1];
    if (index + 1 < program->plan->buffers.count && next->name && strcmp(next->name, name) == 0)
        return wf_fail(WEFT_ERROR_LIMIT,
                       "%s: is past the device's limit maxStorageBufferBindingSize", name);
    *place = place_in(program->ranges[index].buffer, program->ranges[index].offset);
    return WEFT_OK;
}
