/* The tests' assembler as a program: dxbc_assemble SOURCE OUT */
#include <stdio.h>

#include "assembler.h"
#include "io/os/file.h"
#include "weft/dxbc.h"

int main(int argc, char **argv) {
    wf_text source = {0};
    wf_text bytes = {0};
    weft_status status = argc == 3
                             ? wf_file_read(argv[1], WEFT_DXBC_MAX_SIZE, &source)
                             : wf_fail(WEFT_ERROR_ARGUMENT, "usage: dxbc_assemble SOURCE OUT");
    if (status == WEFT_OK) {
        bytes = assemble(source.data);
        status = wf_file_replace(argv[2], bytes.data, bytes.length);
    }
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_last_error());
    wf_text_free(&source);
    wf_text_free(&bytes);
    return status != WEFT_OK;
}
