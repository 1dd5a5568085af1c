/* The DXBC container: its table of chunks, and the signatures among them. */
#include <string.h>

#include "base/size.h"
#include "dxbc/program.h"

enum {
    TOTAL_SIZE_AT = 24,
    CHUNK_COUNT_AT = 28,
    CHUNK_TABLE_AT = 32,
    CHUNK_HEADER_SIZE = 8,
    MOST_ELEMENTS = 512,
    FEATURE_LOADS_ANY_FORMAT = 0x800,
    DIRECT3D9_VERTEX = 0xfffe, /* the upper half of such a file's first word */
    DIRECT3D9_PIXEL = 0xffff
};

typedef enum chunk_kind {
    CHUNK_CODE,
    CHUNK_INPUTS,
    CHUNK_OUTPUTS,
    CHUNK_DEFINITIONS,
    CHUNK_FEATURES,
    CHUNK_DXIL,
    CHUNK_EFFECT,
    CHUNK_LIBRARY,
    CHUNK_KIND_COUNT
} chunk_kind;

static const struct {
    const char *tag;
    chunk_kind kind;
} known_chunks[] = {
    {"SHDR", CHUNK_CODE},    {"SHEX", CHUNK_CODE},        {"ISGN", CHUNK_INPUTS},
    {"ISG1", CHUNK_INPUTS},  {"OSGN", CHUNK_OUTPUTS},     {"OSG1", CHUNK_OUTPUTS},
    {"OSG5", CHUNK_OUTPUTS}, {"RDEF", CHUNK_DEFINITIONS}, {"SFI0", CHUNK_FEATURES},
    {"DXIL", CHUNK_DXIL},    {"FX10", CHUNK_EFFECT},      {"LIBF", CHUNK_LIBRARY},
};

static weft_status read_signature(wf_arena *arena, wf_dx_chunk *chunk, wf_dx_signature *signature) {
    enum {
        NAME = 0,
        SEMANTIC_INDEX = 4,
        SYSTEM_VALUE = 8,
        TYPE = 12,
        INDEX = 16,
        MASK = 20,
        END = 24
    };
    static const wf_dx_type types[] = {TYPE_ANY, TYPE_U32, TYPE_I32, TYPE_F32};
    if (!chunk->bytes)
        return WEFT_OK;
    /* Later forms put a stream before each element, and a minimum precision after it. */
    char form = chunk->name[3];
    uint32_t before = form == 'N' ? 0 : WORD_SIZE;
    uint32_t stride = before + END + (form == '1' ? WORD_SIZE : 0);
    uint32_t count = wf_dx_word_at(chunk, 0);
    uint64_t at = (uint64_t)wf_dx_word_at(chunk, WORD_SIZE) + before;
    if (count > MOST_ELEMENTS)
        return wf_dx_malformed_at(chunk->offset, "a signature of %u elements", count);
    signature->elements = WF_NEW(arena, wf_dx_element, count);
    if (!signature->elements)
        return wf_fail_memory();
    for (; signature->count < (int)count; at += stride) {
        wf_dx_element *element = &signature->elements[signature->count++];
        uint32_t type = wf_dx_word_at(chunk, at + TYPE);
        element->type = type < WF_COUNT(types) ? types[type] : TYPE_ANY;
        element->semantic = wf_dx_name_at(arena, chunk, at + NAME);
        element->semantic_index = wf_dx_word_at(chunk, at + SEMANTIC_INDEX);
        element->system_value = wf_dx_word_at(chunk, at + SYSTEM_VALUE);
        element->index = wf_dx_word_at(chunk, at + INDEX);
        element->mask = wf_dx_word_at(chunk, at + MASK) & ALL_LANES;
    }
    return chunk->status;
}

static weft_status check_header(wf_dx_chunk *file) {
    uint32_t first = wf_dx_word_at(file, 0);
    if (first >> 16 == DIRECT3D9_VERTEX || first >> 16 == DIRECT3D9_PIXEL)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "Direct3D 9 bytecode: only shader models 4.0 to 5.1 are translated");
    if (file->status != WEFT_OK || memcmp(file->bytes, "DXBC", WORD_SIZE) != 0)
        return wf_fail(WEFT_ERROR_FORMAT, "not a DXBC file: it does not start with \"DXBC\"");
    uint32_t total = wf_dx_word_at(file, TOTAL_SIZE_AT);
    WF_TRY(file->status);
    if (total > file->size)
        return wf_dx_malformed_at(TOTAL_SIZE_AT, "a container of %u bytes in a file of %u", total,
                                  file->size);
    file->size = total; /* archives pad their files */
    return WEFT_OK;
}

static weft_status find_chunks(wf_dx_chunk *file, wf_dx_chunk chunks[CHUNK_KIND_COUNT]) {
    uint32_t count = wf_dx_word_at(file, CHUNK_COUNT_AT);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = wf_dx_word_at(file, CHUNK_TABLE_AT + i * WORD_SIZE);
        uint32_t size = wf_dx_word_at(file, at + WORD_SIZE);
        WF_TRY(file->status);
        uint32_t start = (uint32_t)at + CHUNK_HEADER_SIZE;
        if (size > file->size - start)
            return wf_dx_malformed_at(at, "a chunk that passes the end of the container");
        for (size_t k = 0; k < WF_COUNT(known_chunks); k++) {
            const char *tag = known_chunks[k].tag;
            chunk_kind kind = known_chunks[k].kind;
            if (memcmp(file->bytes + at, tag, WORD_SIZE) != 0)
                continue;
            if (chunks[kind].bytes && kind != CHUNK_LIBRARY)
                return wf_dx_malformed_at(at, "a second %s chunk", tag);
            chunks[kind] = (wf_dx_chunk){tag, file->bytes + start, size, start};
        }
    }
    return file->status;
}

static weft_status explain_missing_code(const wf_dx_chunk chunks[CHUNK_KIND_COUNT]) {
    if (chunks[CHUNK_DXIL].bytes)
        return wf_fail(WEFT_ERROR_UNSUPPORTED,
                       "DXIL: the file is for shader model 6; only 4.0 to 5.1 are translated");
    if (chunks[CHUNK_EFFECT].bytes)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "effect file: take its shaders out of it first");
    if (chunks[CHUNK_LIBRARY].bytes)
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "shader library: link it into a shader first");
    return wf_fail(WEFT_ERROR_FORMAT, "no shader code: the container has no SHDR or SHEX chunk");
}

weft_status wf_dx_read_file(wf_arena *arena, const void *bytes, size_t size,
                            wf_dx_program *program) {
    if (size > WEFT_DXBC_MAX_SIZE)
        return wf_fail(WEFT_ERROR_LIMIT, "past a limit: a file of more than %d bytes",
                       WEFT_DXBC_MAX_SIZE);
    wf_dx_chunk file = {"container", bytes, (uint32_t)size};
    wf_dx_chunk chunks[CHUNK_KIND_COUNT] = {0};
    WF_TRY(check_header(&file));
    WF_TRY(find_chunks(&file, chunks));
    if (!chunks[CHUNK_CODE].bytes)
        return explain_missing_code(chunks);
    WF_TRY(wf_dx_decode(arena, &chunks[CHUNK_CODE], program));
    WF_TRY(read_signature(arena, &chunks[CHUNK_INPUTS], &program->inputs));
    WF_TRY(read_signature(arena, &chunks[CHUNK_OUTPUTS], &program->outputs));
    if (chunks[CHUNK_DEFINITIONS].bytes)
        WF_TRY(wf_dx_read_definitions(arena, &chunks[CHUNK_DEFINITIONS], program));
    if (chunks[CHUNK_FEATURES].bytes)
        program->loads_any_format =
            wf_dx_word_at(&chunks[CHUNK_FEATURES], 0) & FEATURE_LOADS_ANY_FORMAT;
    return chunks[CHUNK_FEATURES].status;
}
