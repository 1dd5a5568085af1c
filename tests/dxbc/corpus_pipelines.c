/* Has wgpu-native compile the translation of each file named, and make a pipeline of it.
 * check_corpus.py runs this. */
#include <stdio.h>

#include "gpu.h"
#include "io/os/file.h"

typedef struct totals {
    int accepted, pipelines, rejected;
} totals;

static void check(const char *path, const weft_dxbc *shader, totals *seen) {
    gpu_job job = {.reflection = weft_dxbc_reflect(shader), .wgsl = weft_dxbc_wgsl(shader)};
    bool fits = gpu_can_run(job.reflection);
    const char *error = fits ? gpu_make_pipeline(&job) : gpu_check_module(job.wgsl);
    if (error || !fits)
        printf("%s: %s\n", path, error ? error : "no pipeline, as the adapter lacks what it needs");
    seen->accepted += !error;
    seen->pipelines += !error && fits;
    seen->rejected += error != NULL;
}

int main(int argc, char **argv) {
    const char *error = gpu_open();
    if (error) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }
    totals seen = {0};
    for (int i = 1; i < argc; i++) {
        wf_text bytes = {0};
        weft_dxbc *shader = NULL;
        if (wf_file_read(argv[i], WEFT_DXBC_MAX_SIZE, &bytes) == WEFT_OK &&
            weft_dxbc_translate(bytes.data, bytes.length, NULL, &shader) == WEFT_OK)
            check(argv[i], shader, &seen);
        weft_dxbc_destroy(shader);
        wf_text_free(&bytes);
    }
    printf("wgpu-native accepted %d modules, made %d pipelines and rejected %d\n", seen.accepted,
           seen.pipelines, seen.rejected);
    gpu_close();
    return seen.rejected > 0 || seen.accepted == 0;
}
