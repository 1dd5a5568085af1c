/* Inference in the frame loop of a program that has its own WGPUDevice. The network reads one of
 * that program's buffers and writes another, and no frame waits for it. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/interop.h>
#include <weft/weft.h>
#include <wgpu.h>

enum {
    PARTICLES = 256,
    HIDDEN_WIDTH = 32,
    READINGS = 3
};

/* Stands for your game or viewer. */
typedef struct app {
    WGPUInstance instance;
    WGPUAdapter adapter;
    WGPUDevice device;
    WGPUQueue queue;
    WGPUBuffer places, colours; /* [PARTICLES, 2] and [PARTICLES, 4] */
} app;

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void check(weft_status status) {
    if (status != WEFT_OK)
        fail(weft_last_error());
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message,
                       void *self, void *unused) {
    (void)message, (void)unused;
    if (status != WGPURequestAdapterStatus_Success)
        fail("there is no adapter");
    ((app *)self)->adapter = adapter;
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *self, void *unused) {
    (void)message, (void)unused;
    if (status != WGPURequestDeviceStatus_Success)
        fail("there is no device");
    ((app *)self)->device = device;
}

/* With no callback wgpu-native would abort. Weft's next call reports the loss. */
static void on_lost(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *self, void *unused) {
    (void)device, (void)reason, (void)message, (void)self, (void)unused;
}

static WGPUBuffer create_buffer(const app *self, WGPUBufferUsage usage, uint64_t size) {
    WGPUBufferDescriptor descriptor = {.usage = WGPUBufferUsage_Storage | usage, .size = size};
    return wgpuDeviceCreateBuffer(self->device, &descriptor);
}

static void open_app(app *self) {
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary};
    self->instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    /* wgpu-native answers both requests before it returns. */
    wgpuInstanceRequestAdapter(
        self->instance, NULL,
        (WGPURequestAdapterCallbackInfo){.callback = on_adapter, .userdata1 = self});
    wgpuAdapterRequestDevice(
        self->adapter, &(WGPUDeviceDescriptor){.deviceLostCallbackInfo.callback = on_lost},
        (WGPURequestDeviceCallbackInfo){.callback = on_device, .userdata1 = self});
    self->queue = wgpuDeviceGetQueue(self->device);
    self->places = create_buffer(self, WGPUBufferUsage_CopyDst, sizeof(float[PARTICLES][2]));
    self->colours = create_buffer(self, WGPUBufferUsage_Vertex, sizeof(float[PARTICLES][4]));
}

static void close_app(const app *self) {
    wgpuBufferRelease(self->places);
    wgpuBufferRelease(self->colours);
    wgpuQueueRelease(self->queue);
    wgpuDeviceRelease(self->device);
    wgpuAdapterRelease(self->adapter);
    wgpuInstanceRelease(self->instance);
}

static void move_particles(const app *self, int frame) {
    float places[PARTICLES][2];
    for (int i = 0; i < PARTICLES; i++) {
        places[i][0] = (float)i / PARTICLES;
        places[i][1] = (float)(frame % PARTICLES) / PARTICLES;
    }
    wgpuQueueWriteBuffer(self->queue, self->places, 0, places, sizeof places);
}

/* Compiling is the one slow step, so it comes before the loop. */
static weft_program *compile(weft_model *model) {
    weft_graph *graph = weft_graph_create(model);
    weft_tensor places = weft_input(graph, "places", WEFT_F32, WEFT_SHAPE(PARTICLES, 2));
    weft_tensor hidden = weft_tanh(weft_linear(places, "hidden", HIDDEN_WIDTH, NULL));
    weft_tensor colours = weft_output(weft_sigmoid(weft_linear(hidden, "out", 4, NULL)), "colours");
    weft_output(weft_mean(colours, WEFT_ALL_AXES, false), "brightness");
    weft_program *program;
    check(weft_program_create(graph, NULL, &program));
    weft_graph_destroy(graph);
    return program;
}

static void loop(const app *self, weft_device *device, weft_program *program) {
    float brightness;
    int asked_in = -1; /* the frame whose brightness is on its way */
    for (int frame = 0, readings = 0; readings < READINGS; frame++) {
        move_particles(self, frame);
        check(weft_program_run(program));
        /* A render pass that is submitted here finds this frame's colours in its buffer. */

        if (asked_in < 0) {
            check(weft_program_fetch(program, "brightness", &brightness, sizeof brightness));
            asked_in = frame;
        }
        bool arrived;
        check(weft_device_poll_fetch(device, &brightness, sizeof brightness, &arrived));
        if (arrived) {
            printf("reading %d: brightness %.4f of frame %d, in frame %d\n", ++readings, brightness,
                   asked_in, frame);
            asked_in = -1;
        }
    }
}

int main(void) {
    app self = {0};
    open_app(&self);
    weft_device *device;
    weft_model *model;
    weft_buffer *places, *colours;
    check(weft_device_wrap(self.adapter, self.device, NULL, &device));
    check(weft_buffer_wrap(device, self.places, &places));
    check(weft_buffer_wrap(device, self.colours, &colours));
    check(weft_model_create(device, NULL, &model));
    weft_program *program = compile(model); /* weft_state_dict_load would give it trained weights */
    check(weft_program_bind(program, "places", places, 0));
    check(weft_program_bind(program, "colours", colours, 0));

    loop(&self, device, program);

    check(weft_device_wait(device));
    weft_program_destroy(program);
    weft_model_destroy(model);
    weft_buffer_destroy(places);
    weft_buffer_destroy(colours);
    weft_device_close(device);
    close_app(&self);
    return EXIT_SUCCESS;
}
