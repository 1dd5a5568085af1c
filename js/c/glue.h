/* What the package needs of libweft beyond its public headers. */
#ifndef WF_WEB_GLUE_H
#define WF_WEB_GLUE_H

#include "device/backend.h"
#include "weft/program.h"

/* weft_buffer_wrap, for a buffer that the backend has given a number. */
weft_status wf_web_wrap_buffer(weft_device *device, wf_backend_buffer *id, uint64_t size,
                               bool readable, bool writable, weft_buffer **buffer);

typedef struct wf_web_place {
    wf_backend_buffer *id; /* the backend's number for it */
    uint64_t offset;
    size_t address; /* with that offset, on the CPU backend; otherwise 0 */
} wf_web_place;

wf_web_place wf_web_place_of(const weft_buffer *buffer);

typedef struct wf_web_port {
    const char *name; /* NULL past the last */
    bool is_input;
    weft_tensor tensor;
} wf_web_port;

/* A graph's inputs and outputs, those that layers add included. */
wf_web_port wf_web_port_at(const weft_graph *graph, int index);

/* Where an input or an output is, whoever owns its buffer. */
weft_status wf_web_find_port(const weft_program *program, const char *name, wf_web_place *place);

#endif
