/* A file with no tensor, one for each of several types, and one with all of those and metadata. */
#include "base/size.h"
#include "fuzz.h"
#include "weft/io.h"

static void store(const char *name, weft_safetensors_contents contents) {
    REQUIRE(weft_safetensors_store(&contents, name) == WEFT_OK);
}

void make_seeds(void) {
    static const char data[24] = {1, 0, 0, 0, 0, 0, 0x7c, 0x3f};
    static const weft_stored_tensor tensors[] = {
        {"matrix", "F32", {2, {2, 3}}, data, 24}, {"step", "I64", {0}, data, 8},
        {"mask", "BOOL", {1, {5}}, data, 5},      {"half", "F16", {1, {4}}, data, 8},
        {"brain", "BF16", {1, {4}}, data, 8},     {"double", "F64", {1, {1}}, data, 8},
        {"packed", "F4", {1, {6}}, data, 3},      {"empty", "U8", {3, {3, 0, 2}}},
    };
    store("none", (weft_safetensors_contents){0});
    for (size_t i = 0; i < WF_COUNT(tensors); i++)
        store(tensors[i].name, (weft_safetensors_contents){&tensors[i], 1});
    store("all", (weft_safetensors_contents){tensors, WF_COUNT(tensors),
                                             &(weft_metadata){"caf\xc3\xa9", "\"a\"\n"}, 1});
}
