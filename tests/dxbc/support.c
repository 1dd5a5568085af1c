#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "io/os/file.h"

enum {
    MAX_SEED_SIZE = 16384
};

static void keep_file(uint64_t name, const char *extension, const char *bytes, size_t size) {
    const char *folder = getenv("WEFT_DXBC_KEEP");
    if (!folder)
        return;
    wf_text path = {0};
    wf_text_printf(&path, "%s/%016" PRIx64 ".%s", folder, name, extension);
    assert_int_equal(wf_folder_create(folder), WEFT_OK);
    FILE *file = fopen(path.data, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    wf_text_free(&path);
}

static weft_dxbc *keep(weft_status status, weft_dxbc *shader, const char *source) {
    if (status != WEFT_OK)
        fail_msg("%s\n%.2000s", weft_last_error(), source);
    const char *wgsl = weft_dxbc_wgsl(shader);
    uint64_t name = wf_hash(WF_HASH_START, wgsl, strlen(wgsl));
    keep_file(name, "wgsl", wgsl, strlen(wgsl));
    keep_file(name, "json", weft_dxbc_json(shader), strlen(weft_dxbc_json(shader)));
    return shader;
}

static void keep_seed(const wf_text *bytes) {
    if (bytes->length <= MAX_SEED_SIZE)
        keep_file(wf_hash(WF_HASH_START, bytes->data, bytes->length), "dxbc", bytes->data,
                  bytes->length);
}

weft_status try_translate(const char *source, const weft_dxbc_options *options,
                          weft_dxbc **shader) {
    wf_text bytes = assemble(source);
    weft_status status = weft_dxbc_translate(bytes.data, bytes.length, options, shader);
    keep_seed(&bytes);
    wf_text_free(&bytes);
    return status;
}

weft_dxbc *translate(const char *source, const weft_dxbc_options *options) {
    weft_dxbc *shader;
    weft_status status = try_translate(source, options, &shader);
    return keep(status, shader, source);
}

weft_status try_translate_pair(const char *vertex, const char *pixel,
                               const weft_dxbc_options *options, weft_dxbc **shader) {
    wf_text first = assemble(vertex);
    wf_text second = assemble(pixel);
    weft_status status = weft_dxbc_translate_pair(first.data, first.length, second.data,
                                                  second.length, options, shader);
    wf_text_append(&first, second.data, second.length);
    keep_seed(&first);
    wf_text_free(&first);
    wf_text_free(&second);
    return status;
}

weft_dxbc *translate_pair(const char *vertex, const char *pixel, const weft_dxbc_options *options) {
    weft_dxbc *shader;
    weft_status status = try_translate_pair(vertex, pixel, options, &shader);
    return keep(status, shader, vertex);
}

void run(weft_dxbc *shader, gpu_job job) {
    job.reflection = weft_dxbc_reflect(shader);
    job.wgsl = weft_dxbc_wgsl(shader);
    const char *error = gpu_run(&job);
    if (error)
        fail_msg("%s\n%s", error, job.wgsl);
    weft_dxbc_destroy(shader);
}

void run_compute(const char *source, gpu_data *data) {
    run(translate(source, NULL), (gpu_job){.data = data});
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part) {
    if (strstr(text, part))
        fail_msg("\"%s\" is in:\n%s", part, text);
}

void assert_words(const uint32_t *actual, const uint32_t *expected, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (actual[i] != expected[i])
            fail_msg("word %zu is 0x%08x (%g), not 0x%08x (%g)", i, actual[i],
                     wf_dx_float_of(actual[i]), expected[i], wf_dx_float_of(expected[i]));
}

int open_gpu(void **state) {
    (void)state;
    const char *error = gpu_open();
    if (error)
        fprintf(stderr, "%s\n", error);
    return error != NULL;
}

int close_gpu(void **state) {
    (void)state;
    gpu_close();
    return 0;
}
