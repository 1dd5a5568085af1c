/* Choosing a device, its buffers, its budget, and losing it. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/size.h"
#include "device/webgpu/webgpu.h"
#include "support/support.h"
#include "weft/interop.h"

typedef struct adapters {
    int count;
    char first[256];
    bool has_gpu;
} adapters;

static void note_adapter(const weft_device_info *info, void *user) {
    adapters *seen = user;
    if (info->backend_id != WEFT_BACKEND_CPU && seen->count++ == 0)
        snprintf(seen->first, sizeof seen->first, "%s", info->name);
    seen->has_gpu = seen->has_gpu || info->kind != WEFT_DEVICE_CPU;
}

static void adapters_are_chosen_by_name_or_power(void **state) {
    (void)state;
    adapters seen = {0};
    assert_ok(weft_list_adapters(note_adapter, &seen));
    char part[] = {(char)toupper(seen.first[1]), (char)tolower(seen.first[2]), seen.first[3], 0};
    weft_device *device = open_device((weft_device_options){.name = part});
    assert_string_equal(weft_device_describe(device)->name, seen.first);
    weft_device_close(device);

    device = open_device((weft_device_options){.name = "low-power"});
    assert_int_equal(weft_device_describe(device)->kind != WEFT_DEVICE_CPU, seen.has_gpu);
    weft_device_close(device);

    assert_fails(weft_device_open(&(weft_device_options){.name = "abacus"}, &device),
                 WEFT_ERROR_NO_DEVICE, seen.first);
    assert_null(device);
}

static void the_baseline_has_default_limits_and_no_features(void **state) {
    (void)state;
    weft_device *device =
        open_device((weft_device_options){.baseline = true, .backend = WEFT_BACKEND_WEBGPU});
    /* The device itself is asked, so that the implementation holds the kernels to them too. */
    WGPULimits limits = {0};
    wgpuDeviceGetLimits(weft_device_handle(device), &limits);
    assert_int_equal(limits.maxComputeWorkgroupStorageSize, 16 * WF_KIB);
    assert_int_equal(limits.maxStorageBuffersPerShaderStage, 8);
    assert_int_equal(limits.maxStorageBufferBindingSize, 128 * WF_MIB);
    assert_int_equal(weft_device_describe(device)->features, 0);
    weft_buffer *buffer;
    assert_fails(weft_buffer_create(device, 256 * WF_MIB + 4, &buffer), WEFT_ERROR_LIMIT,
                 "maxBufferSize, 268435456");
    weft_device_close(device);
}

static void buffers_move_bytes_and_check_their_ranges(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){0});
    weft_buffer *first;
    weft_buffer *second;
    assert_ok(weft_buffer_create(device, 20, &first));
    assert_ok(weft_buffer_create(device, 12, &second));
    const int32_t words[] = {1, 2, 3};
    int32_t found[5];
    assert_ok(weft_buffer_write(second, 0, words, sizeof words));
    assert_ok(weft_buffer_copy(first, 8, second, 4, 8));
    assert_ok(weft_buffer_fetch(first, 0, found, sizeof found));
    for (bool idle = false; !idle;)
        assert_ok(weft_device_poll(device, &idle));
    assert_memory_equal(found, ((int32_t[]){0, 0, 2, 3, 0}), sizeof found);

    const weft_status argument = WEFT_ERROR_ARGUMENT;
    assert_fails(weft_buffer_write(second, 4, words, 12), argument, "do not fit a buffer of 12");
    assert_fails(weft_buffer_read(second, UINT64_MAX - 3, found, 8), argument, "do not fit");
    assert_fails(weft_buffer_read(second, 0, found, 3), argument, "multiples of 4");
    assert_fails(weft_buffer_copy(first, 0, first, 8, 4), argument, "two different buffers");
    assert_ok(weft_buffer_read(second, 12, NULL, 0));

    /* Closing with a read under way must not deliver it. */
    assert_ok(weft_buffer_fetch(second, 0, found, sizeof words));
    weft_buffer_destroy(first);
    weft_buffer_destroy(second);
    assert_int_equal(weft_device_get_usage(device).bytes, 0);
    weft_device_close(device);
    assert_int_equal(found[0], 0);
}

/* Large writes go through threads, or through mapped buffers that serve again. */
static void large_writes_land_in_order(void **state) {
    (void)state;
    const size_t offset = 256, size = 21 * WF_MIB + 12, count = size / sizeof(uint32_t);
    weft_device *device = open_device((weft_device_options){0});
    weft_buffer *buffer;
    assert_ok(weft_buffer_create(device, offset + size, &buffer));
    uint32_t *words = malloc(size), *found = malloc(size);
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < count; i++)
            words[i] = (uint32_t)(round * count + i);
        assert_ok(weft_buffer_write(buffer, offset, words, size));
        if (round == 0)
            continue;
        assert_ok(weft_buffer_read(buffer, offset, found, size));
        assert_int_equal(memcmp(found, words, size), 0);
    }
    free(words);
    free(found);
    weft_buffer_destroy(buffer);
    weft_device_close(device);
}

static void a_plan_over_the_budget_allocates_nothing(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){.memory_budget = 10 * WF_MIB});
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(1024, 1024));
    weft_output(weft_linear(x, "layer", 1024, &(weft_linear_options){.no_bias = true}), "y");
    assert_fails(weft_program_create(test.graph, NULL, &test.program), WEFT_ERROR_MEMORY,
                 "MiB of device memory, but the memory budget is 10.0 MiB");
    assert_int_equal(weft_device_get_usage(device).peak_bytes, 0);
    end_fixture(&test);
    weft_device_close(device);
}

typedef enum first_use {
    RUN,
    WAIT,
    READ,
    WRITE,
    ALLOCATE,
    COMPILE,
    USE_COUNT
} first_use;

static weft_status use(first_use kind, weft_device *device, fixture *test) {
    float value = 1;
    weft_buffer *buffer;
    weft_program *program;
    switch (kind) {
    case RUN:
        return weft_program_run(test->program);
    case WAIT:
        return weft_device_wait(device);
    case READ:
        return weft_program_read(test->program, "y", &value, sizeof value);
    case WRITE:
        return weft_program_set(test->program, "x", &value, sizeof value);
    case ALLOCATE:
        return weft_buffer_create(device, sizeof value, &buffer);
    default:
        return weft_program_create(test->graph, NULL, &program);
    }
}

/* Each of these aborts the process if wgpu-native is called without care. */
static void every_use_of_a_lost_device_is_an_error(void **state) {
    (void)state;
    for (int first = 0; first < USE_COUNT; first++) {
        weft_device *device = open_device((weft_device_options){.backend = WEFT_BACKEND_WEBGPU});
        fixture test = begin_fixture(device);
        weft_output(weft_neg(weft_input(test.graph, "x", WEFT_F32, WEFT_SCALAR)), "y");
        assert_ok(weft_program_create(test.graph, NULL, &test.program));
        assert_ok(use(WRITE, device, &test));
        assert_ok(use(RUN, device, &test));
        float pending;
        assert_ok(weft_program_fetch(test.program, "y", &pending, sizeof pending));

        wgpuDeviceDestroy(weft_device_handle(device));
        for (int i = 0; i < USE_COUNT; i++)
            assert_fails(use((first_use)((first + i) % USE_COUNT), device, &test),
                         WEFT_ERROR_DEVICE_LOST, "the device was lost");
        end_fixture(&test);
        weft_device_close(device);
    }
}

static void a_forked_child_gets_an_error_and_exits_cleanly(void **state) {
    (void)state;
    const int refused = 7;
    weft_device *device = open_device((weft_device_options){0});
    fixture test = begin_fixture(device);
    weft_output(weft_neg(weft_input(test.graph, "x", WEFT_F32, WEFT_SCALAR)), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    assert_ok(use(WRITE, device, &test));
    assert_ok(use(RUN, device, &test));
    assert_ok(use(WAIT, device, &test));
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        bool all = true;
        for (int kind = 0; kind < USE_COUNT; kind++)
            all = all && use((first_use)kind, device, &test) == WEFT_ERROR_DEVICE &&
                  strstr(weft_last_error(), "fork");
        end_fixture(&test);
        weft_device_close(device);
#ifdef __SANITIZE_ADDRESS__
        _exit(all ? refused : 1); /* what the child leaves alone would count as leaked */
#else
        exit(all ? refused : 1);
#endif
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), refused);
    expect_floats(test.program, "y", (float[]){-1}, 1, 0);
    end_fixture(&test);
    weft_device_close(device);
}

/* Loaded anew each time, NVIDIA's driver would fail at the 31st. */
static void devices_can_be_opened_time_and_again(void **state) {
    (void)state;
    weft_device_kind first = WEFT_DEVICE_CPU;
    for (int i = 0; i < 40; i++) {
        weft_device *device = open_device((weft_device_options){0});
        if (i == 0)
            first = weft_device_describe(device)->kind;
        assert_int_equal(weft_device_describe(device)->kind, first);
        weft_device_close(device);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_are_chosen_by_name_or_power),
        cmocka_unit_test(the_baseline_has_default_limits_and_no_features),
        cmocka_unit_test(buffers_move_bytes_and_check_their_ranges),
        cmocka_unit_test(devices_can_be_opened_time_and_again),
        cmocka_unit_test(large_writes_land_in_order),
        cmocka_unit_test(a_plan_over_the_budget_allocates_nothing),
        cmocka_unit_test(every_use_of_a_lost_device_is_an_error),
        cmocka_unit_test(a_forked_child_gets_an_error_and_exits_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
