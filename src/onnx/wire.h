/* Protocol Buffers' wire format, read in place. The first fault sticks to the reader, and ends
 * every loop over fields. */
#ifndef WF_ONNX_WIRE_H
#define WF_ONNX_WIRE_H

#include <stdint.h>

#include "base/arena.h"

/* The bytes that are left of a message. */
typedef struct wf_wire {
    const unsigned char *next;
    size_t size;
} wf_wire;

typedef enum wf_wire_type {
    WF_WIRE_VARINT = 0,
    WF_WIRE_64_BITS = 1,
    WF_WIRE_BYTES = 2,
    WF_WIRE_32_BITS = 5
} wf_wire_type;

typedef struct wf_field {
    uint64_t number;
    wf_wire_type type;
    wf_wire bytes; /* of its value */
} wf_field;

typedef struct wf_wire_reader {
    wf_arena *arena;
    const unsigned char *start; /* of the file, for messages */
    weft_status status;
} wf_wire_reader;

/* Sets the thread's message, unless the reader has failed already. Gives false. */
bool wf_wire_fail(wf_wire_reader *reader, weft_status status, const char *format, ...)
    WF_PRINTF(3, 4);

/* Whether there is no fault so far, the arena's included. */
bool wf_wire_is_good(wf_wire_reader *reader);

/* Takes the next field off a message; false at its end. */
bool wf_wire_next(wf_wire_reader *reader, wf_wire *message, wf_field *field);

/* Takes the next number off a repeated field, whether it is packed or not; false at its end. */
bool wf_wire_next_number(wf_wire_reader *reader, wf_field *field, wf_wire_type type,
                         uint64_t *bits);

/* A field's value. One of another type is a fault, and gives nothing, "" or 0. In text, a byte
 * that is not UTF-8 becomes a '?'. */
wf_wire wf_wire_bytes(wf_wire_reader *reader, const wf_field *field);
const char *wf_wire_text(wf_wire_reader *reader, const wf_field *field);
int64_t wf_wire_integer(wf_wire_reader *reader, const wf_field *field);

#endif
