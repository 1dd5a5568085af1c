/* Arrays of several types, shapes and layouts, as Weft writes them. */
#include <stdio.h>

#include "base/size.h"
#include "fuzz.h"
#include "weft/io.h"

void make_seeds(void) {
    static const char data[] = "twenty-four bytes of it.";
    static const weft_stored_tensor tensors[] = {
        {"", "F32", {2, {2, 3}}, data, 24}, {"", "I64", {0}, data, 8},
        {"", "BOOL", {1, {5}}, data, 5},    {"", "F16", {8, {1, 2, 1, 3, 1, 1, 2, 1}}, data, 24},
        {"", "U8", {3, {3, 0, 2}}},
    };
    for (size_t i = 0; i < WF_COUNT(tensors); i++) {
        char name[sizeof "BOOL.npy"];
        snprintf(name, sizeof name, "%s.npy", tensors[i].dtype);
        REQUIRE(weft_npy_store(&tensors[i], &(weft_npy_options){i % 2, i % 3}, name) == WEFT_OK);
    }
}
