/* For test_tensor_files.py: convert FROM TO DTYPE [fortran] [big] rewrites a .npy or safetensors
 * file with its tensors in another type. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "formats/stored.h"
#include "weft/io.h"

enum {
    FROM = 1,
    TO,
    DTYPE,
    FIRST_FLAG
};

static weft_status rewrite(weft_safetensors_contents contents, int argc, char **argv,
                           wf_arena *arena) {
    weft_stored_tensor *tensors = WF_NEW(arena, weft_stored_tensor, contents.tensor_count);
    for (int i = 0; i < contents.tensor_count; i++) {
        weft_stored_tensor *tensor = &tensors[i];
        *tensor = contents.tensors[i];
        tensor->dtype = argv[DTYPE];
        wf_stored_size(wf_stored_type_named(tensor->dtype), &tensor->shape, &tensor->size);
        void *data = WF_NEW(arena, char, tensor->size + 1);
        tensor->data = data;
        WF_TRY(weft_stored_convert(&contents.tensors[i], tensor->dtype, data, tensor->size));
    }
    contents.tensors = tensors;
    if (!strstr(argv[TO], ".npy"))
        return weft_safetensors_store(&contents, argv[TO]);
    weft_npy_options options = {0};
    for (int i = FIRST_FLAG; i < argc; i++)
        *(strcmp(argv[i], "big") == 0 ? &options.big_endian : &options.fortran_order) = true;
    return weft_npy_store(tensors, &options, argv[TO]);
}

int main(int argc, char **argv) {
    weft_npy *array = NULL;
    weft_safetensors *file = NULL;
    wf_arena arena = {0};
    weft_status status = strstr(argv[FROM], ".npy") ? weft_npy_load(argv[FROM], &array)
                                                    : weft_safetensors_load(argv[FROM], &file);
    if (status == WEFT_OK) {
        weft_safetensors_contents alone = {weft_npy_tensor(array), 1};
        status = rewrite(file ? *weft_safetensors_list(file) : alone, argc, argv, &arena);
    }
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    wf_arena_free(&arena);
    weft_npy_close(array);
    weft_safetensors_close(file);
    return status == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
