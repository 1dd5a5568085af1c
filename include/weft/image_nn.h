/* Layers for images, which are [batch, channels, ...]. Like those of nn.h they declare
 * "<name>.weight" and "<name>.bias", laid out and, by default, initialised as PyTorch does. */
#ifndef WEFT_IMAGE_NN_H
#define WEFT_IMAGE_NN_H

#include "weft/image.h"
#include "weft/nn.h"

WEFT_BEGIN_DECLS

/* Each declares the weight and bias of weft_convolve or weft_convolve_transposed, with `channels`
 * in the result. Their first values are by default uniform within 1 / sqrt(fan-in). */
WEFT_API weft_tensor weft_conv(weft_tensor x, const char *name, int64_t channels, weft_shape kernel,
                               const weft_conv_options *options,
                               const weft_linear_options *parameters);
WEFT_API weft_tensor weft_conv_transposed(weft_tensor x, const char *name, int64_t channels,
                                          weft_shape kernel, const weft_conv_options *options,
                                          const weft_linear_options *parameters);

typedef struct weft_batch_norm_options {
    double epsilon;  /* the default is 1e-5 */
    double momentum; /* a batch's share in the running statistics; the default is 0.1 */
} weft_batch_norm_options;

/* Normalises each channel of x [batch, channels, ...]. In training it uses the batch's statistics,
 * and each run moves the state "<name>.running_mean" and "<name>.running_var" towards them and
 * counts "<name>.num_batches_tracked". Otherwise it uses that state. */
WEFT_API weft_tensor weft_batch_norm(weft_tensor x, const char *name, bool training,
                                     const weft_batch_norm_options *options);

/* Normalises each image in `groups` groups of neighbouring channels. With one group for each
 * channel it is instance normalisation. */
WEFT_API weft_tensor weft_group_norm(weft_tensor x, const char *name, int64_t groups,
                                     const weft_norm_options *options);

typedef struct weft_local_response_options {
    double alpha, beta, k; /* the defaults are 1e-4, 0.75 and 1 */
} weft_local_response_options;

/* x / (k + alpha * the mean of x^2 over `size` neighbouring channels)^beta. It has no parameters.
 */
WEFT_API weft_tensor weft_local_response_norm(weft_tensor x, int64_t size,
                                              const weft_local_response_options *options);

WEFT_END_DECLS

#define WEFT_IMAGE_NN_DECLARED
#include "weft/sites.h"

#endif
