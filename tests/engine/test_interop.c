/* A program that has its own WGPUDevice. It keeps wgpu-native's callback for errors, which aborts.
 */
#include "device/webgpu/webgpu.h"
#include "support/support.h"
#include "weft/interop.h"

typedef struct host {
    WGPUInstance instance;
    WGPUAdapter adapter;
    WGPUDevice handle;
    weft_device *device;
    bool heard_of_loss;
    fixture test; /* y = 2 x, of four floats */
} host;

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message,
                       void *self, void *unused) {
    (void)message;
    (void)unused;
    assert_int_equal(status, WGPURequestAdapterStatus_Success);
    ((host *)self)->adapter = adapter;
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice handle, WGPUStringView message,
                      void *self, void *unused) {
    (void)message;
    (void)unused;
    assert_int_equal(status, WGPURequestDeviceStatus_Success);
    ((host *)self)->handle = handle;
}

static void on_lost(const WGPUDevice *handle, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *self, void *unused) {
    (void)handle;
    (void)reason;
    (void)message;
    (void)unused;
    ((host *)self)->heard_of_loss = true;
}

static int set_up(void **state) {
    host *self = *state = test_calloc(1, sizeof *self);
    const WGPUCallbackMode at_once = WGPUCallbackMode_AllowSpontaneous;
    self->instance = wf_wgpu_create_instance();
    wgpuInstanceRequestAdapter(self->instance, NULL,
                               (WGPURequestAdapterCallbackInfo){
                                   .mode = at_once, .callback = on_adapter, .userdata1 = self});
    WGPUDeviceDescriptor descriptor = {
        .deviceLostCallbackInfo = {.mode = at_once, .callback = on_lost, .userdata1 = self}};
    wgpuAdapterRequestDevice(
        self->adapter, &descriptor,
        (WGPURequestDeviceCallbackInfo){.mode = at_once, .callback = on_device, .userdata1 = self});
    assert_ok(weft_device_wrap(self->adapter, self->handle, NULL, &self->device));
    self->test = begin_fixture(self->device);
    weft_output(weft_mul_scalar(weft_input(self->test.graph, "x", WEFT_F32, WEFT_SHAPE(4)), 2),
                "y");
    assert_ok(weft_program_create(self->test.graph, NULL, &self->test.program));
    return 0;
}

static int tear_down(void **state) {
    host *self = *state;
    end_fixture(&self->test);
    weft_device_close(self->device);
    wgpuDeviceRelease(self->handle);
    wgpuAdapterRelease(self->adapter);
    wgpuInstanceRelease(self->instance);
    test_free(self);
    return 0;
}

static weft_status wrap_new(const host *self, WGPUBufferUsage usage, weft_buffer **buffer) {
    WGPUBuffer handle =
        wgpuDeviceCreateBuffer(self->handle, &(WGPUBufferDescriptor){.usage = usage, .size = 512});
    weft_status status = weft_buffer_wrap(self->device, handle, buffer);
    wgpuBufferRelease(handle);
    return status;
}

static void the_callers_buffers_are_inputs_and_outputs(void **state) {
    host *self = *state;
    weft_program *program = self->test.program;
    weft_buffer *in;
    weft_buffer *out;
    assert_fails(wrap_new(self, WGPUBufferUsage_CopyDst, &in), WEFT_ERROR_ARGUMENT, "Storage");
    assert_ok(wrap_new(self, WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst, &in));
    assert_ok(wrap_new(self, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc, &out));

    const float values[] = {1, 2, 3, 4};
    WGPUQueue queue = wgpuDeviceGetQueue(self->handle);
    wgpuQueueWriteBuffer(queue, weft_buffer_handle(in), 256, values, sizeof values);
    wgpuQueueRelease(queue);
    assert_ok(weft_program_bind(program, "x", in, 256));
    assert_ok(weft_program_bind(program, "y", out, 256));
    assert_ok(weft_program_run(program));
    float found[6];
    assert_ok(weft_buffer_read(out, 252, found, sizeof found));
    assert_memory_equal(found, ((float[]){0, 2, 4, 6, 8, 0}), sizeof found);

    assert_fails(weft_buffer_read(in, 0, found, 4), WEFT_ERROR_ARGUMENT, "lacks the usage CopySrc");
    assert_fails(weft_program_bind(program, "y", in, 0), WEFT_ERROR_ARGUMENT, "bound to \"x\" too");
    assert_fails(weft_program_bind(program, "x", in, 16), WEFT_ERROR_ARGUMENT, "multiple of 256");
    assert_fails(weft_program_bind(program, "x", in, 512), WEFT_ERROR_ARGUMENT, "do not fit");
    assert_ok(weft_program_bind(program, "y", NULL, 0));
    assert_ok(weft_program_run(program));
    expect_floats(program, "y", (float[]){2, 4, 6, 8}, 4, 0);
    weft_buffer_destroy(in);
    weft_buffer_destroy(out);
}

/* Submitting this would abort. */
static void a_destroyed_buffer_is_an_error(void **state) {
    host *self = *state;
    weft_buffer *in;
    assert_ok(wrap_new(self, WGPUBufferUsage_Storage, &in));
    assert_ok(weft_program_bind(self->test.program, "x", in, 0));
    assert_ok(weft_program_run(self->test.program));
    wgpuBufferDestroy(weft_buffer_handle(in));
    assert_fails(weft_program_run(self->test.program), WEFT_ERROR_ARGUMENT, "destroyed");
    assert_ok(weft_device_wait(self->device));
    weft_buffer_destroy(in);
}

static void the_loss_of_the_callers_device_is_an_error(void **state) {
    host *self = *state;
    assert_ok(weft_program_set(self->test.program, "x", (float[4]){0}, sizeof(float[4])));
    assert_ok(weft_program_run(self->test.program));
    wgpuDeviceDestroy(self->handle);
    assert_fails(weft_program_run(self->test.program), WEFT_ERROR_DEVICE_LOST, "lost");
    assert_true(self->heard_of_loss);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_callers_buffers_are_inputs_and_outputs, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_destroyed_buffer_is_an_error, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_loss_of_the_callers_device_is_an_error, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
