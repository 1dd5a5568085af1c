/* One translation or listing, from files. */
#include "dxbc/dxbc.h"
#include "io/os/file.h"

static weft_status read_shader(const char *path, wf_text *bytes) {
    weft_status status = wf_file_read(path, WEFT_DXBC_MAX_SIZE, bytes);
    if (status == WEFT_OK)
        return WEFT_OK;
    return wf_fail(status, "%s: %s",
                   status == WEFT_ERROR_LIMIT ? "past a limit" : "unreadable file",
                   weft_last_error());
}

weft_status dxbc_translate(const dxbc_job *job, const weft_dxbc_options *options,
                           weft_dxbc **shader) {
    wf_text first = {0};
    wf_text second = {0};
    weft_status status = read_shader(job->path, &first);
    if (status == WEFT_OK && job->pixel_path)
        status = read_shader(job->pixel_path, &second);
    if (status == WEFT_OK && job->pixel_path)
        status = weft_dxbc_translate_pair(first.data, first.length, second.data, second.length,
                                          options, shader);
    else if (status == WEFT_OK)
        status = weft_dxbc_translate(first.data, first.length, options, shader);
    wf_text_free(&first);
    wf_text_free(&second);
    return status;
}

weft_status dxbc_disassemble(const char *path, char **listing) {
    wf_text bytes = {0};
    weft_status status = read_shader(path, &bytes);
    if (status == WEFT_OK)
        status = weft_dxbc_disassemble(bytes.data, bytes.length, listing);
    wf_text_free(&bytes);
    return status;
}
