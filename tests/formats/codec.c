/* For test_blocks.py: `codec decode TYPE` turns blocks on standard input into f32 values on
 * standard output, and `codec encode TYPE` does the reverse. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storage/types.h"

enum {
    LARGEST_BLOCK = 256
};

int main(int argc, char **argv) {
    weft_storage_type type;
    if (argc != 3 || !wf_storage_named(argv[2], &type))
        return EXIT_FAILURE;
    const wf_storage_traits *traits = &wf_storage_types[type];
    size_t values_size = (size_t)traits->block_values * sizeof(float);
    size_t block_size = (size_t)traits->block_bytes;
    float values[LARGEST_BLOCK];
    char block[LARGEST_BLOCK];
    bool decodes = strcmp(argv[1], "decode") == 0;
    while (decodes && fread(block, block_size, 1, stdin) == 1) {
        traits->decode(block, values, traits->block_values);
        fwrite(values, values_size, 1, stdout);
    }
    while (!decodes && fread(values, values_size, 1, stdin) == 1) {
        traits->encode(values, block, traits->block_values);
        fwrite(block, block_size, 1, stdout);
    }
    return EXIT_SUCCESS;
}
