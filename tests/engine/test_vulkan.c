/* What is particular to the Vulkan backend: barriers, recordings, suballocation, the copy engines,
 * the store of pipelines, and a device that is full or lost. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/size.h"
#include "device/device.h"
#include "device/vulkan/vulkan.h"
#include "support/support.h"
#include "weft/interop.h"

/* The driver's own functions, and what the backend has asked of them. */
static wf_vk_functions driver;
static struct {
    int barriers, dispatches, allocations, seeded_caches;
    VkResult allocation_result, submit_result;
} seen;

static void count_barrier(VkCommandBuffer commands, const VkDependencyInfo *info) {
    seen.barriers++;
    driver.CmdPipelineBarrier2(commands, info);
}

static void count_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    seen.dispatches++;
    driver.CmdDispatch(commands, x, y, z);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    seen.allocations++;
    return seen.allocation_result ? seen.allocation_result
                                  : driver.AllocateMemory(device, info, callbacks, memory);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo2 *info, VkFence fence) {
    return seen.submit_result ? seen.submit_result : driver.QueueSubmit2(queue, count, info, fence);
}

static wf_vulkan *backend_of(const weft_device *device) {
    return device->backend->self;
}

static weft_device *open_watched(const weft_pipeline_store *store) {
    weft_device *device =
        open_device((weft_device_options){.backend = WEFT_BACKEND_VULKAN, .pipelines = store});
    wf_vk_functions *vk = &backend_of(device)->vk;
    driver = *vk;
    memset(&seen, 0, sizeof seen);
    vk->CmdPipelineBarrier2 = count_barrier;
    vk->CmdDispatch = count_dispatch;
    vk->AllocateMemory = allocate;
    vk->QueueSubmit2 = submit;
    return device;
}

/* Three kernels that have nothing to do with each other, and then two that follow the last. */
static fixture five_kernels(weft_device *device) {
    fixture test = begin_fixture(device);
    weft_tensor x = weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(2));
    weft_output(weft_concat((weft_tensor[]){x, x}, 2, 0), "twice");
    weft_output(weft_max(x, WEFT_ALL_AXES, false), "most");
    weft_output(weft_softmax(weft_softmax(weft_softmax(x, 0), 0), 0), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    assert_int_equal(weft_plan_step_count(weft_program_plan(test.program)), 5);
    return test;
}

static void run_with(const fixture *test, float value) {
    assert_ok(weft_program_set(test->program, "x", (float[]){value, value}, sizeof(float[2])));
    assert_ok(weft_program_run(test->program));
}

static void a_run_is_recorded_once_with_barriers_only_where_needed(void **state) {
    (void)state;
    weft_device *device = open_watched(NULL);
    fixture test = five_kernels(device);
    run_with(&test, 0);
    assert_ok(weft_device_wait(device));
    seen.barriers = seen.dispatches = 0;
    assert_ok(weft_program_run(test.program));
    assert_int_equal(seen.barriers, 1 + 2);
    for (int i = 1; i <= 200; i++)
        run_with(&test, (float)i);
    assert_int_equal(seen.dispatches, 5);
    expect_floats(test.program, "most", (float[]){200}, 1, 0);
    expect_floats(test.program, "y", (float[]){0.5f, 0.5f}, 2, 1e-6);

    /* Another buffer makes it another run. */
    weft_buffer *other;
    assert_ok(weft_buffer_create(device, sizeof(float[2]), &other));
    assert_ok(weft_buffer_write(other, 0, (float[]){3, 7}, sizeof(float[2])));
    assert_ok(weft_program_bind(test.program, "x", other, 0));
    for (int i = 0; i < 3; i++)
        assert_ok(weft_program_run(test.program));
    expect_floats(test.program, "twice", (float[]){3, 7, 3, 7}, 4, 0);
    end_fixture(&test);
    weft_buffer_destroy(other);
    weft_device_close(device);
}

static void buffers_share_blocks_start_as_zeros_and_never_overlap(void **state) {
    (void)state;
    enum {
        SLOTS = 64,
        MOST_WORDS = 9000
    };
    static uint32_t words[MOST_WORDS];
    weft_device *device = open_watched(NULL);
    weft_buffer *buffers[SLOTS] = {0};
    wf_random random = {1};
    for (int round = 0; round < 1000; round++) {
        uint32_t slot = (uint32_t)wf_random_below(&random, SLOTS);
        bool is_new = !buffers[slot];
        if (is_new)
            assert_ok(weft_buffer_create(device, 4 * (1 + wf_random_below(&random, MOST_WORDS)),
                                         &buffers[slot]));
        size_t size = (size_t)weft_buffer_size(buffers[slot]);
        assert_ok(weft_buffer_read(buffers[slot], 0, words, size));
        for (size_t i = 0; i < size / 4; i++) {
            assert_int_equal(words[i], is_new ? 0 : slot + 1);
            words[i] = slot + 1;
        }
        assert_ok(weft_buffer_write(buffers[slot], 0, words, size));
        if (!is_new) {
            weft_buffer_destroy(buffers[slot]);
            buffers[slot] = NULL;
        }
    }
    assert_int_in_range(seen.allocations, 2, 4);
    for (int slot = 0; slot < SLOTS; slot++)
        weft_buffer_destroy(buffers[slot]);
    weft_device_close(device);
}

/* With no copy engine of its own, an adapter's compute queue stands in for one. */
static void transfers_by_the_copy_engines_keep_their_order(void **state) {
    (void)state;
    enum {
        COUNT = 1 << 19,
        ROUNDS = 6
    };
    weft_device *device = open_watched(NULL);
    backend_of(device)->relays = true;
    fixture test = begin_fixture(device);
    weft_output(weft_add_scalar(weft_input(test.graph, "x", WEFT_F32, WEFT_SHAPE(COUNT)), 1), "y");
    assert_ok(weft_program_create(test.graph, NULL, &test.program));
    float *x = malloc(COUNT * sizeof *x), (*y)[COUNT] = malloc(ROUNDS * sizeof *y);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            x[i] = (float)(i + round);
        backend_of(device)->given_work = 1; /* an idle device would use no copy engine */
        assert_ok(weft_program_set(test.program, "x", x, sizeof *y));
        assert_ok(weft_program_run(test.program));
        assert_ok(weft_program_run(test.program));
        assert_ok(weft_program_fetch(test.program, "y", y[round], sizeof *y));
    }
    assert_ok(weft_device_wait(device));
    assert_true(backend_of(device)->queues[WF_VK_UPLOADS].submitted > 0);
    assert_true(backend_of(device)->queues[WF_VK_READBACKS].submitted > 0);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < COUNT; i++)
            assert_true(y[round][i] == (float)(i + round + 1));
    free(x);
    free(y);
    end_fixture(&test);
    weft_device_close(device);
}

/* A store of one entry. */
static struct {
    uint64_t key;
    char *bytes;
    size_t size;
    int saves;
} entry;

static void *load_entry(uint64_t key, size_t *size, void *user) {
    (void)user;
    *size = entry.size;
    return entry.bytes && key == entry.key ? memcpy(malloc(*size + 1), entry.bytes, *size) : NULL;
}

static void save_entry(uint64_t key, const void *bytes, size_t size, void *user) {
    (void)user;
    free(entry.bytes);
    entry.bytes = memcpy(malloc(size), bytes, size);
    entry.key = key;
    entry.size = size;
    entry.saves++;
}

static VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo *info,
                             const VkAllocationCallbacks *callbacks, VkPipelineCache *cache) {
    seen.seeded_caches += info->initialDataSize > 0;
    return driver.CreatePipelineCache(device, info, callbacks, cache);
}

/* Lavapipe gives a header alone, which is not worth an entry. This adds zeros to that. */
static VkResult get_padded_cache(VkDevice device, VkPipelineCache cache, size_t *size, void *data) {
    const size_t least = 2 * sizeof(VkPipelineCacheHeaderVersionOne);
    if (data)
        memset(data, 0, *size);
    VkResult result = driver.GetPipelineCacheData(device, cache, size, data);
    *size = *size > least ? *size : least;
    return result;
}

/* Whether the driver was given the store's entry. */
static bool compile_through_the_store(uint32_t newer_driver) {
    weft_device *device = open_watched(&(weft_pipeline_store){load_entry, save_entry});
    backend_of(device)->vk.CreatePipelineCache = create_cache;
    backend_of(device)->vk.GetPipelineCacheData = get_padded_cache;
    backend_of(device)->adapter.properties.driverVersion += newer_driver;
    fixture test = begin_fixture(device);
    weft_output(weft_cast(weft_arange(test.graph, 3), WEFT_F32), "y");
    run_fixture(&test);
    expect_floats(test.program, "y", (float[]){0, 1, 2}, 3, 0);
    end_fixture(&test);
    weft_device_close(device);
    return seen.seeded_caches > 0;
}

static void stored_pipelines_serve_unless_damaged_or_another_drivers(void **state) {
    (void)state;
    assert_false(compile_through_the_store(0));
    assert_true(compile_through_the_store(0));
    assert_int_equal(entry.saves, 1);
    entry.bytes[entry.size / 2] ^= 1;
    assert_false(compile_through_the_store(0));
    entry.size--;
    assert_false(compile_through_the_store(0));
    assert_true(compile_through_the_store(0));
    assert_false(compile_through_the_store(1));
    assert_int_equal(entry.saves, 4);
    free(entry.bytes);
}

static void a_full_device_stays_usable_and_a_lost_one_fails_for_good(void **state) {
    (void)state;
    weft_device *device = open_watched(NULL);
    fixture test = five_kernels(device);
    weft_buffer *buffer;
    seen.allocation_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    assert_fails(weft_buffer_create(device, 32 * WF_MIB, &buffer), WEFT_ERROR_MEMORY,
                 "the device is out of memory");
    seen.allocation_result = VK_SUCCESS;
    run_with(&test, 4);
    expect_floats(test.program, "most", (float[]){4}, 1, 0);

    float most;
    seen.submit_result = VK_ERROR_DEVICE_LOST;
    assert_fails(weft_program_read(test.program, "most", &most, sizeof most),
                 WEFT_ERROR_DEVICE_LOST, "the device was lost");
    seen.submit_result = VK_SUCCESS;
    assert_fails(weft_program_run(test.program), WEFT_ERROR_DEVICE_LOST, "lost");
    assert_fails(weft_buffer_create(device, 4, &buffer), WEFT_ERROR_DEVICE_LOST, "lost");
    assert_fails(weft_device_wait(device), WEFT_ERROR_DEVICE_LOST, "lost");
    end_fixture(&test);
    weft_device_close(device);
}

static void asking_for_a_handle_moves_an_unused_device_to_webgpu(void **state) {
    (void)state;
    weft_device *device = open_device((weft_device_options){0});
    assert_int_equal(weft_device_describe(device)->backend_id, WEFT_BACKEND_VULKAN);
    assert_non_null(weft_device_handle(device));
    assert_int_equal(weft_device_describe(device)->backend_id, WEFT_BACKEND_WEBGPU);
    weft_buffer *buffer;
    assert_ok(weft_buffer_create(device, 4, &buffer));
    assert_non_null(weft_buffer_handle(buffer));
    weft_buffer_destroy(buffer);
    weft_device_close(device);

    device = open_device((weft_device_options){0});
    assert_ok(weft_buffer_create(device, 4, &buffer));
    assert_null(weft_device_handle(device));
    assert_null(weft_buffer_handle(buffer));
    assert_non_null(strstr(weft_last_error(), "WEFT_BACKEND=webgpu"));
    weft_buffer_destroy(buffer);
    weft_device_close(device);
}

static void the_environment_chooses_the_backend_unless_an_option_does(void **state) {
    (void)state;
    weft_device *device;
    setenv("WEFT_BACKEND", "metal", true);
    assert_fails(weft_device_open(NULL, &device), WEFT_ERROR_ARGUMENT, "vulkan, webgpu or cpu");
    setenv("WEFT_BACKEND", "webgpu", true);
    for (weft_backend wish = WEFT_BACKEND_DEFAULT; wish <= WEFT_BACKEND_WEBGPU; wish++) {
        assert_ok(weft_device_open(&(weft_device_options){.backend = wish}, &device));
        assert_int_equal(weft_device_describe(device)->backend_id,
                         wish ? wish : WEFT_BACKEND_WEBGPU);
        weft_device_close(device);
    }
    unsetenv("WEFT_BACKEND");
}

/* The large tensor is dead when the four smaller ones are alive together. */
static void a_large_buffer_holds_several_tensors_at_once(void **state) {
    (void)state;
    const int64_t part = 4 * WF_MIB;
    weft_device *device = open_watched(NULL);
    fixture test = begin_fixture(device);
    weft_tensor one =
        weft_parameter(test.graph, "one", WEFT_SHAPE(1), &(weft_init){WEFT_INIT_CONSTANT, 1});
    weft_tensor large = weft_neg(weft_broadcast(one, WEFT_SHAPE(4 * part)));
    weft_tensor terms[4] = {
        weft_neg(weft_broadcast(weft_max(large, WEFT_ALL_AXES, true), WEFT_SHAPE(part)))};
    terms[1] = weft_add(terms[0], terms[0]);
    terms[2] = weft_add(terms[1], terms[0]);
    terms[3] = weft_mul(terms[2], terms[1]);
    weft_tensor total = weft_add(weft_add(weft_add(terms[3], terms[2]), terms[1]), terms[0]);
    weft_output(weft_min(total, WEFT_ALL_AXES, false), "least");
    weft_output(weft_max(total, WEFT_ALL_AXES, false), "greatest");
    assert_ok(
        weft_program_create(test.graph, &(weft_compile_options){.no_fusion = true}, &test.program));
    assert_int_equal(weft_plan_memory(weft_program_plan(test.program)) / sizeof(float) / part, 5);
    run_fixture(&test);
    expect_floats(test.program, "least", &(float){12}, 1, 0);
    expect_floats(test.program, "greatest", &(float){12}, 1, 0);
    end_fixture(&test);
    weft_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_is_recorded_once_with_barriers_only_where_needed),
        cmocka_unit_test(buffers_share_blocks_start_as_zeros_and_never_overlap),
        cmocka_unit_test(a_large_buffer_holds_several_tensors_at_once),
        cmocka_unit_test(transfers_by_the_copy_engines_keep_their_order),
        cmocka_unit_test(stored_pipelines_serve_unless_damaged_or_another_drivers),
        cmocka_unit_test(a_full_device_stays_usable_and_a_lost_one_fails_for_good),
        cmocka_unit_test(asking_for_a_handle_moves_an_unused_device_to_webgpu),
        cmocka_unit_test(the_environment_chooses_the_backend_unless_an_option_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
