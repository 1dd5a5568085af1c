#include "support/support.h"

#ifndef _WIN32
#include <dlfcn.h>
#endif
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "device/device.h"

void fail_with(const char *format, ...) {
    char message[2 * WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fail_msg("%s", message);
    abort();
}

void check_failure(weft_status found, weft_status expected, const char *part, const char *call) {
    const char *message = weft_last_error();
    if (found != expected || !strstr(message, part) || strchr(message, '\n'))
        fail_with("%s gave \"%s\" (%s), not \"%s\" (%s)", call, found == WEFT_OK ? "" : message,
                  weft_status_text(found), part, weft_status_text(expected));
}

void leave_kernel(const char *name, const char *wgsl, void *folder) {
    /* Tests of errors compile broken shaders on purpose. */
    if (strncmp(name, "broken", strlen("broken")) == 0)
        return;
    char path[4096];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".wgsl", (const char *)folder,
             wf_hash(WF_HASH_START, wgsl, strlen(wgsl)));
    FILE *file = fopen(path, "w");
    if (!file)
        fail_with("cannot write %s", path);
    fprintf(file, "%s// %s\n", wgsl, name);
    fclose(file);
}

void use_tensor_cores(weft_device *device) {
    if (!(device->info.features & WEFT_FEATURE_MATRIX_UNITS)) {
        print_message("skipped: this device has no tensor cores\n");
        skip();
    }
    wf_target_use_tensor_cores(&device->target, &device->info);
}

bool use_oblong_matrices(weft_device *device) {
    bool has_them = strstr(device->info.name, "NVIDIA") && device->target.matrix.n == 16;
    if (has_them)
        device->target.matrix.n = 8;
    return has_them;
}

weft_device *open_device(weft_device_options options) {
    options.user = getenv("WEFT_TEST_KERNELS");
    options.on_kernel = options.user ? leave_kernel : NULL;
    if (!options.name && !getenv("WEFT_DEVICE"))
        options.name = WF_ANY_WGSL;
    weft_device *device;
    assert_ok(weft_device_open(&options, &device));
#ifndef _WIN32
    /* The loader passes over a layer that it cannot find. */
    const char *layer = getenv("WEFT_TEST_LAYER");
    if (layer) /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): it loads nothing */
        assert_non_null(dlopen(layer, RTLD_LAZY | RTLD_NOLOAD));
#endif
    const char *role = getenv("WEFT_TEST_AS");
    if (role && strcmp(role, "discrete") == 0)
        device->target.device_class = WF_CLASS_DISCRETE;
    return device;
}

int set_up_device(void **state) {
    *state = open_device((weft_device_options){0});
    print_message("on %s\n", weft_device_describe(*state)->name);
    return 0;
}

int tear_down_device(void **state) {
    weft_device_close(*state);
    return 0;
}

fixture begin_fixture(weft_device *device) {
    fixture self = {0};
    assert_ok(weft_model_create(device, NULL, &self.model));
    self.graph = weft_graph_create(self.model);
    return self;
}

void end_fixture(fixture *self) {
    weft_program_destroy(self->program);
    weft_graph_destroy(self->graph);
    weft_model_destroy(self->model);
}

void run_fixture(fixture *self) {
    if (!self->program)
        assert_ok(weft_program_create(self->graph, NULL, &self->program));
    assert_ok(weft_program_run(self->program));
}

void expect_floats(weft_program *program, const char *output, const float *expected, size_t count,
                   double tolerance) {
    float *found = test_calloc(count + 1, sizeof *found);
    assert_ok(weft_program_read(program, output, found, count * sizeof *found));
    for (size_t i = 0; i < count; i++) {
        bool same = found[i] == expected[i] || (isnan(found[i]) && isnan(expected[i]));
        double error = fabs((double)found[i] - expected[i]);
        if (!same && !(isfinite(error) && error <= tolerance * (1 + fabsf(expected[i]))))
            fail_with("%s[%zu] is %.9g, not %.9g", output, i, found[i], expected[i]);
    }
    test_free(found);
}
