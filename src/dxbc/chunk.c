/* Reading words and names within a chunk's bounds. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "dxbc/program.h"

enum {
    MOST_NAME_LENGTH = 1024
};

void wf_dx_report_offset(uint64_t offset, const char *format, ...) {
    char detail[WF_DX_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    wf_set_error("malformed bytecode: %s, at byte %" PRIu64, detail, offset);
}

uint32_t wf_dx_word_at(wf_dx_chunk *chunk, uint64_t at) {
    if (chunk->status == WEFT_OK && at + WORD_SIZE > chunk->size)
        chunk->status =
            wf_dx_malformed_at(chunk->offset + at, "a read past the end of the %s", chunk->name);
    if (chunk->status != WEFT_OK)
        return 0;
    const uint8_t *bytes = chunk->bytes + at;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* HLSL's names are ASCII. Any other byte becomes '?', so that a name is safe in all text. */
const char *wf_dx_name_at(wf_arena *arena, wf_dx_chunk *chunk, uint64_t pointer_at) {
    uint32_t at = wf_dx_word_at(chunk, pointer_at);
    if (chunk->status != WEFT_OK)
        return "";
    size_t room = at < chunk->size ? (size_t)wf_min(chunk->size - at, MOST_NAME_LENGTH) : 0;
    if (room == 0 || !memchr(chunk->bytes + at, '\0', room)) {
        chunk->status = wf_dx_malformed_at(chunk->offset + pointer_at,
                                           "a name in the %s that does not end within %d bytes",
                                           chunk->name, MOST_NAME_LENGTH - 1);
        return "";
    }
    const char *original = (const char *)chunk->bytes + at;
    char *name = wf_arena_copy(arena, original, strlen(original) + 1);
    if (!name) {
        chunk->status = wf_fail_memory();
        return "";
    }
    for (char *letter = name; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
    return name;
}
