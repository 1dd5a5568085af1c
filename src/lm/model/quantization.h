/* Which storage type each weight of a decoder gets. */
#ifndef WF_LM_MODEL_QUANTIZATION_H
#define WF_LM_MODEL_QUANTIZATION_H

#include "weft/lm.h"

/* A storage type, or a mix of them. NULL stands for keeping the types that the weights have. */
typedef struct wf_quantization wf_quantization;

/* By its name in any letter case. A name that is NULL gives NULL. */
weft_status wf_quantization_find(const char *name, const wf_quantization **quantization);

/* The type for a parameter, or for one of the three parts of "attention.qkv", which has the type
 * `present` now. */
weft_storage_type wf_choose_storage(const wf_quantization *quantization,
                                    const weft_lm_config *config, const char *name,
                                    weft_shape shape, weft_storage_type present);

/* The same for a file of llama.cpp's, which takes some small matrices in f32 alone. */
weft_storage_type wf_choose_gguf_storage(const wf_quantization *quantization,
                                         const weft_lm_config *config, const char *name,
                                         weft_shape shape, weft_storage_type present);

/* GGUF's "general.file_type". With no quantization, it is that of weights that are mostly `usual`.
 */
int wf_gguf_file_type(const wf_quantization *quantization, weft_storage_type usual);

#endif
