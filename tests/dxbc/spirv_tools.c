/* The little SPIR-V that the comparison writes and edits. The numbers are the specification's. */
#include <stdlib.h>
#include <string.h>

#include "vulkan_run.h"

/* clang-format off */
enum { NAME = 5, MEMORY_MODEL = 14, ENTRY_POINT = 15, EXECUTION_MODE = 16, CAPABILITY = 17,
       TYPE_VOID = 19, TYPE_INT = 21, TYPE_FLOAT = 22, TYPE_VECTOR = 23, TYPE_POINTER = 32,
       TYPE_FUNCTION = 33, FUNCTION = 54, FUNCTION_END = 56, VARIABLE = 59, LOAD = 61, STORE = 62,
       DECORATE = 71, LABEL = 248, RETURN = 253 };
enum { BUILT_IN = 11, FLAT = 14, LOCATION = 30, BINDING = 33 };
enum { SHADER = 1, LOGICAL = 0, GLSL_450 = 1, VERTEX = 0, FRAGMENT = 4, ORIGIN_UPPER_LEFT = 7,
       INPUT = 1, OUTPUT = 3, POSITION = 0, FRAG_COORD = 15 };
enum { MAGIC = 0x07230203, VERSION_1_0 = 0x10000, HEADER_WORDS = 5, MOST_WORDS = 4096,
       MAIN_AS_WORD = 0x6e69616d, LENGTH_SHIFT = 16 };

/* Three ids for each kind of type, by weft_dxbc_scalar; then three for each copy. */
enum { ID_VOID = 1, ID_SIGNATURE, ID_MAIN, ID_LABEL, ID_SCALAR, ID_VECTOR = ID_SCALAR + 3,
       ID_IN = ID_VECTOR + 3, ID_OUT = ID_IN + 3, ID_COPIES = ID_OUT + 3 };
/* clang-format on */

#define EMIT(code, ...) emit(code, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void emit(spirv *code, const uint32_t *words, size_t size) {
    memcpy(code->words + code->count, words, size);
    code->words[code->count] |= (uint32_t)(size / sizeof *words) << LENGTH_SHIFT;
    code->count += size / sizeof *words;
}

static void place(spirv *code, uint32_t id, int location, uint32_t builtin) {
    if (location == SPIRV_POSITION)
        EMIT(code, DECORATE, id, BUILT_IN, builtin);
    else
        EMIT(code, DECORATE, id, LOCATION, (uint32_t)location);
}

static void declare_types(spirv *code) {
    EMIT(code, TYPE_VOID, ID_VOID);
    EMIT(code, TYPE_FUNCTION, ID_SIGNATURE, ID_VOID);
    EMIT(code, TYPE_FLOAT, ID_SCALAR + WEFT_DXBC_FLOAT, 32);
    EMIT(code, TYPE_INT, ID_SCALAR + WEFT_DXBC_INT, 32, true);
    EMIT(code, TYPE_INT, ID_SCALAR + WEFT_DXBC_UINT, 32, false);
    for (uint32_t type = WEFT_DXBC_FLOAT; type <= WEFT_DXBC_UINT; type++) {
        EMIT(code, TYPE_VECTOR, ID_VECTOR + type, ID_SCALAR + type, 4);
        EMIT(code, TYPE_POINTER, ID_IN + type, INPUT, ID_VECTOR + type);
        EMIT(code, TYPE_POINTER, ID_OUT + type, OUTPUT, ID_VECTOR + type);
    }
}

spirv spirv_stand_in(weft_dxbc_stage stage, const spirv_copy *copies, int count) {
    static uint32_t words[MOST_WORDS];
    const uint32_t end = ID_COPIES + 3 * (uint32_t)count;
    memcpy(words, (uint32_t[]){MAGIC, VERSION_1_0, 0, end, 0}, HEADER_WORDS * sizeof *words);
    spirv code = {words, HEADER_WORDS};
    EMIT(&code, CAPABILITY, SHADER);
    EMIT(&code, MEMORY_MODEL, LOGICAL, GLSL_450);
    uint32_t *entry_point = &words[code.count];
    EMIT(&code, ENTRY_POINT, stage == WEFT_DXBC_VERTEX ? VERTEX : FRAGMENT, ID_MAIN, MAIN_AS_WORD,
         0);
    for (uint32_t id = ID_COPIES; id < end; id += 3) {
        words[code.count++] = id;
        words[code.count++] = id + 1;
        *entry_point += 2 << LENGTH_SHIFT;
    }
    if (stage == WEFT_DXBC_PIXEL)
        EMIT(&code, EXECUTION_MODE, ID_MAIN, ORIGIN_UPPER_LEFT);
    for (uint32_t i = 0, id = ID_COPIES; id < end; i++, id += 3) {
        place(&code, id, copies[i].from, FRAG_COORD);
        place(&code, id + 1, copies[i].to, POSITION);
        if (stage == WEFT_DXBC_PIXEL && copies[i].type != WEFT_DXBC_FLOAT)
            EMIT(&code, DECORATE, id, FLAT);
    }
    declare_types(&code);
    for (uint32_t i = 0, id = ID_COPIES; id < end; i++, id += 3) {
        EMIT(&code, VARIABLE, ID_IN + copies[i].type, id, INPUT);
        EMIT(&code, VARIABLE, ID_OUT + copies[i].type, id + 1, OUTPUT);
    }
    EMIT(&code, FUNCTION, ID_VOID, ID_MAIN, 0, ID_SIGNATURE);
    EMIT(&code, LABEL, ID_LABEL);
    for (uint32_t i = 0, id = ID_COPIES; id < end; i++, id += 3) {
        EMIT(&code, LOAD, ID_VECTOR + copies[i].type, id + 2, id);
        EMIT(&code, STORE, id + 1, id + 2);
    }
    EMIT(&code, RETURN);
    EMIT(&code, FUNCTION_END);
    return code;
}

bool spirv_rebind(spirv code, const char *variable, uint32_t binding) {
    uint32_t id = 0;
    for (uint32_t *word = code.words + HEADER_WORDS; word < code.words + code.count;
         word += word[0] >> LENGTH_SHIFT) {
        if ((uint16_t)word[0] == NAME && strcmp((const char *)(word + 2), variable) == 0)
            id = word[1];
        if ((uint16_t)word[0] == DECORATE && word[1] == id && word[2] == BINDING)
            word[3] = binding;
    }
    return id != 0;
}
