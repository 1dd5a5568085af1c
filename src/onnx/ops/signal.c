/* Fourier transforms, and the windows and filters around them. A signal's last axis is 1 for real
 * numbers, and 2 for complex ones. */
#include <float.h>
#include <math.h>

#include "onnx/call.h"

enum {
    TABLE_BYTES = 32 /* of roots of unity, for each point of a transform; the factors decide */
};

/* Gives `length`, whose tables the graph works out on the host. */
static int64_t afford(const wf_call *call, int64_t length) {
    wf_onnx_spend(call->tracer, wf_max(length, 0), TABLE_BYTES);
    return length;
}

/* The first and the middle bin of a real signal are real. Where one is negative PyTorch's phase is
 * +pi, but the atan2 that it exports gives -pi unless the imaginary part is above 0. Vocoders take
 * that phase as an input, so they need the side that they were trained on. */
static weft_tensor above_the_branch_cut(weft_tensor bins, int axis) {
    WF_OPERANDS("transform", bins);
    weft_tensor bin = wf_axis_index(bins->graph, bins->shape, axis);
    int64_t length = weft_dim(bins, axis), middle = length % 2 == 0 ? length / 2 : 0;
    weft_tensor is_real = weft_logical_or(wf_is(bin, 0), wf_is(bin, (double)middle));
    weft_tensor is_imaginary =
        wf_is(wf_axis_index(bins->graph, bins->shape, bins->shape.rank - 1), 1);
    return wf_fill(bins, weft_logical_and(is_real, is_imaginary), FLT_MIN);
}

static weft_tensor transform(weft_tensor x, int axis, bool is_inverse, bool is_one_sided) {
    weft_tensor complex =
        weft_pad(x, WEFT_SHAPE(0), WEFT_SHAPE(weft_dim(x, -1) == 1 ? 1 : 0), NULL);
    if (is_inverse)
        return weft_inverse_fft(complex, axis);
    weft_tensor bins = weft_fft(complex, axis);
    return weft_slice(weft_dim(x, -1) == 1 ? above_the_branch_cut(bins, axis) : bins, axis, 0,
                      is_one_sided ? weft_dim(x, axis) / 2 + 1 : INT64_MAX, 1);
}

static weft_tensor dft(wf_call *call) {
    enum {
        OPSET_OF_AXIS_AS_INPUT = 20
    };
    weft_tensor x = wf_call_input(call, 0);
    int rank = x->shape.rank;
    int axis = wf_call_axis(
        call, wf_call_integer(call, "axis", 2, call->opset < OPSET_OF_AXIS_AS_INPUT ? 1 : -2),
        rank);
    bool is_inverse = wf_call_int(call, "inverse", 0),
         is_one_sided = wf_call_int(call, "onesided", 0);
    int64_t size = weft_dim(x, axis);
    bool gives_reals = is_inverse && is_one_sided;
    int64_t length =
        afford(call, wf_call_integer(call, NULL, 1, gives_reals ? 2 * (size - 1) : size));
    if (gives_reals)
        return wf_onnx_unsqueeze(weft_inverse_real_fft(x, axis, length), rank - 1);
    weft_shape after = {rank};
    after.dims[axis] = length - size;
    return transform(weft_pad(x, (weft_shape){rank}, after, NULL), axis, is_inverse, is_one_sided);
}

static weft_tensor stft(wf_call *call) {
    weft_tensor x = wf_call_input(call, 0), window = wf_call_input(call, 2);
    x = x->shape.rank == 2 ? wf_onnx_unsqueeze(x, 2) : x;
    int64_t step = wf_call_integer(call, NULL, 1, 0);
    int64_t length =
        afford(call, wf_call_integer(call, NULL, 3, window ? window->count : weft_dim(x, 1)));
    if (step < 1 || length < 1 || length > weft_dim(x, 1) || x->shape.rank != 3)
        return wf_call_fail(call, "its frames do not fit the signal %s",
                            wf_shape_text(&x->shape).text);
    weft_tensor starts = weft_arange(call->graph, (weft_dim(x, 1) - length) / step + 1);
    starts = wf_onnx_along(weft_mul_scalar(starts, (double)step), 0, 2);
    weft_tensor frames = weft_gather(x, 1, weft_add(starts, weft_arange(call->graph, length)));
    if (window)
        frames = weft_mul(frames, wf_onnx_along(window, 0, 2));
    return transform(frames, 2, false, wf_call_int(call, "onesided", 1));
}

/* ---- Tables, which only the host's numbers decide ---- */

static weft_tensor give_table(wf_call *call, weft_shape shape, const double *values) {
    const wf_onnx_type *type =
        wf_call_element_type(call, "output_datatype", wf_onnx_type_of(WF_ONNX_F32));
    weft_tensor table = wf_onnx_constant(call->tracer, call->node->name, WEFT_F32, shape, values);
    return wf_call_give(call, 0, wf_onnx_cast(table, type, false), type);
}

enum {
    HANN,
    HAMMING,
    BLACKMAN
};

static weft_tensor cosine_window(wf_call *call) {
    static const double terms[][3] = {[HANN] = {0.5, 0.5, 0},
                                      [HAMMING] = {25.0 / 46, 21.0 / 46, 0},
                                      [BLACKMAN] = {0.42, 0.5, 0.08}};
    const double *term = terms[call->node->op->variant];
    int64_t size = wf_max(wf_call_integer(call, NULL, 0, 0), 0);
    double period = (double)size - !wf_call_int(call, "periodic", 1);
    double *values = WF_ROOM(call->tracer, double, size);
    for (int64_t i = 0; i < size && values; i++) {
        double angle = 2 * WF_PI * (double)i / period;
        values[i] = term[0] - term[1] * cos(angle) + term[2] * cos(2 * angle);
    }
    return give_table(call, WEFT_SHAPE(size), values);
}

/* On the mel scale, pitch goes with log(1 + hertz / this). */
#define MEL_KNEE 700.0

static weft_tensor mel_weights(wf_call *call) {
    enum {
        BANDS,
        LENGTH,
        RATE,
        LOWEST,
        HIGHEST
    };
    int64_t bands = wf_max(wf_call_integer(call, NULL, BANDS, 0), 0);
    int64_t length = wf_max(wf_call_integer(call, NULL, LENGTH, 0), 0), bins = length / 2 + 1;
    double bins_per_hertz = (double)(length + 1) / wf_call_number(call, NULL, RATE, 1);
    double low = log1p(wf_call_number(call, NULL, LOWEST, 0) / MEL_KNEE);
    double step =
        (log1p(wf_call_number(call, NULL, HIGHEST, 0) / MEL_KNEE) - low) / (double)(bands + 2);
    int64_t count = bins * bands;
    double *values = WF_ROOM(call->tracer, double, count);
    for (int64_t band = 0; band < bands && values; band++) {
        double corners[3]; /* of the band's triangle */
        for (int i = 0; i < 3; i++)
            corners[i] = floor(MEL_KNEE * expm1(low + (double)(band + i) * step) * bins_per_hertz);
        for (int64_t bin = 0; bin < bins; bin++) {
            double offset = (double)bin - corners[1];
            double reach = corners[offset < 0 ? 0 : 2] - corners[1];
            values[bin * bands + band] = offset == 0  ? 1
                                         : reach == 0 ? 0
                                                      : fmax(1 - offset / reach, 0);
        }
    }
    return give_table(call, WEFT_SHAPE(bins, bands), values);
}

const wf_onnx_op wf_onnx_signal_ops[] = {
    {"DFT", 1, dft},
    {"STFT", 2, stft},
    {"HannWindow", 1, cosine_window, .variant = HANN},
    {"HammingWindow", 1, cosine_window, .variant = HAMMING},
    {"BlackmanWindow", 1, cosine_window, .variant = BLACKMAN},
    {"MelWeightMatrix", 5, mel_weights},
    {0},
};
