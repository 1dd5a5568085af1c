/* The mixes give each weight the type that llama-quantize gives it, so that a name such as Q4_K_M
 * means one size and one quality everywhere. */
#include "lm/model/quantization.h"

#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "lm/config/selection.h"
#include "lm/model/lm.h"
#include "storage/types.h"

typedef enum weight_role {
    OTHER,
    VALUE,
    OUT,
    DOWN,
    HEAD,
    DELICATE /* small, and never quantized */
} weight_role;

/* The blocks in which a rule applies. */
typedef enum reach {
    ALL,
    FIRST_TWO,
    FIRST_FOUR,
    FIRST_EIGHTH,
    FIRST_SIXTEENTH,
    HALF,        /* the first and the last eighth, and each third one between */
    SHARED_KEYS, /* all, if four heads or more share their keys */
} reach;

typedef struct rule {
    weight_role role;
    weft_storage_type type;
    reach reach;
} rule;

enum {
    MOST_RULES = 5
};

struct wf_quantization {
    const char *name;
    int file_type;
    weft_storage_type usual, head;
    rule rules[MOST_RULES]; /* the first that applies is taken */
};

#define T(type) WEFT_STORAGE_##type

/* clang-format off */
static const wf_quantization quantizations[] = {
    {"f32", 0, T(PLAIN), T(PLAIN)},
    {"f16", 1, T(F16), T(F16)},
    {"bf16", 32, T(BF16), T(BF16)},
    {"q8_0", 7, T(Q8_0), T(Q8_0)},
    {"q6_k", 18, T(Q6_K), T(Q6_K)},
    {"q5_k", 16, T(Q5_K), T(Q6_K)},
    {"q5_k_s", 16, T(Q5_K), T(Q6_K)},
    {"q5_k_m", 17, T(Q5_K), T(Q6_K), {{VALUE, T(Q6_K), HALF}, {DOWN, T(Q6_K), HALF}}},
    {"q5_0", 8, T(Q5_0), T(Q6_K)},
    {"q5_1", 9, T(Q5_1), T(Q6_K)},
    {"q4_k", 14, T(Q4_K), T(Q6_K)},
    {"q4_k_s", 14, T(Q4_K), T(Q6_K), {{VALUE, T(Q5_K), FIRST_FOUR}, {DOWN, T(Q5_K), FIRST_EIGHTH}}},
    {"q4_k_m", 15, T(Q4_K), T(Q6_K), {{VALUE, T(Q6_K), HALF}, {DOWN, T(Q6_K), HALF}}},
    {"q4_0", 2, T(Q4_0), T(Q6_K)},
    {"q4_1", 3, T(Q4_1), T(Q6_K)},
    {"iq4_nl", 25, T(IQ4_NL), T(Q6_K), {{VALUE, T(Q5_K), SHARED_KEYS}, {DOWN, T(Q5_K), FIRST_EIGHTH}}},
    {"iq4_xs", 30, T(IQ4_XS), T(Q6_K), {{VALUE, T(Q5_K), SHARED_KEYS}, {DOWN, T(Q5_K), FIRST_EIGHTH}}},
    {"mxfp4", 38, T(MXFP4), T(Q8_0)},
    {"q3_k", 11, T(Q3_K), T(Q6_K)},
    {"q3_k_s", 11, T(Q3_K), T(Q6_K)},
    {"q3_k_m", 12, T(Q3_K), T(Q6_K), {{VALUE, T(Q5_K), FIRST_TWO}, {VALUE, T(Q4_K)}, {OUT, T(Q4_K)},
                                      {DOWN, T(Q5_K), FIRST_SIXTEENTH}, {DOWN, T(Q4_K)}}},
    {"q3_k_l", 13, T(Q3_K), T(Q6_K), {{VALUE, T(Q5_K)}, {OUT, T(Q5_K)}, {DOWN, T(Q5_K)}}},
    {"q2_k", 10, T(Q2_K), T(Q6_K), {{VALUE, T(Q4_K), SHARED_KEYS}, {VALUE, T(Q3_K)}, {OUT, T(Q3_K)},
                                    {DOWN, T(Q3_K)}}},
};
/* clang-format on */

/* For rows that are not whole blocks of 256: a type with blocks of 32 that is at least as exact. */
static const weft_storage_type with_small_blocks[WF_STORAGE_COUNT] = {
    [T(Q2_K)] = T(Q4_0), [T(Q3_K)] = T(Q4_0), [T(Q4_K)] = T(Q5_0),
    [T(Q5_K)] = T(Q5_1), [T(Q6_K)] = T(Q8_0), [T(IQ4_XS)] = T(IQ4_NL)};

const char *weft_lm_quantization_name(int index) {
    return (size_t)index < WF_COUNT(quantizations) ? quantizations[index].name : NULL;
}

weft_status wf_quantization_find(const char *name, const wf_quantization **quantization) {
    *quantization = NULL;
    for (size_t i = 0; name && i < WF_COUNT(quantizations); i++)
        if (wf_ascii_same(name, quantizations[i].name))
            *quantization = &quantizations[i];
    if (*quantization || !name)
        return WEFT_OK;
    wf_text known = {0};
    for (size_t i = 0; i < WF_COUNT(quantizations); i++)
        wf_text_printf(&known, "%s%s", i > 0 ? ", " : "", quantizations[i].name);
    wf_set_error("quantize is \"%s\", which is none of %s", name, wf_text_string(&known));
    wf_text_free(&known);
    return WEFT_ERROR_ARGUMENT;
}

static double bytes_per_value(weft_storage_type type) {
    return (double)wf_storage_types[type].block_bytes / wf_storage_types[type].block_values;
}

/* Weights that are smaller than a quantization asks for stay as they are, and so name the file. */
int wf_gguf_file_type(const wf_quantization *quantization, weft_storage_type usual) {
    if (!quantization || (wf_is_quantized(quantization->usual) &&
                          bytes_per_value(usual) < bytes_per_value(quantization->usual)))
        for (quantization = quantizations; quantization->usual != usual;)
            quantization++;
    return quantization->file_type;
}

/* ---- One weight ---- */

static weight_role role_of(const weft_lm_config *config, wf_parameter_name name) {
    static const struct {
        const char *layer;
        weight_role role;
    } roles[] = {{"attention.value", VALUE}, {"attention.qkv", VALUE},   {"attention.out", OUT},
                 {"mlp.down", DOWN},         {"mlp.experts.down", DOWN}, {"head", HEAD},
                 {"mlp.router", DELICATE},   {"positions", DELICATE}};
    for (size_t i = 0; i < WF_COUNT(roles); i++)
        if (wf_entry_is(name.layer, roles[i].layer))
            return roles[i].role;
    return wf_entry_is(name.layer, "tokens") && !config->untied_head ? HEAD : OTHER;
}

static bool reaches(reach blocks, const weft_lm_config *config, int block) {
    int64_t eighth = config->layers / 8;
    switch (blocks) {
    case FIRST_TWO:
        return block < 2;
    case FIRST_FOUR:
        return block < 4;
    case FIRST_EIGHTH:
        return block < eighth;
    case FIRST_SIXTEENTH:
        return block < eighth / 2;
    case HALF:
        return block < eighth || block >= 7 * config->layers / 8 || (block - eighth) % 3 == 2;
    case SHARED_KEYS:
        return config->heads >= 4 * wf_config_with_defaults(config).key_value_heads;
    default:
        return true;
    }
}

static weft_storage_type wanted_type(const wf_quantization *self, const weft_lm_config *config,
                                     weight_role role, int block) {
    for (const rule *at = self->rules; at < self->rules + MOST_RULES && at->role != OTHER; at++)
        if (at->role == role && reaches(at->reach, config, block))
            return at->type;
    return role == HEAD ? self->head : self->usual;
}

weft_storage_type wf_choose_storage(const wf_quantization *quantization,
                                    const weft_lm_config *config, const char *name,
                                    weft_shape shape, weft_storage_type present) {
    if (shape.rank < 2)
        return T(PLAIN);
    if (!quantization)
        return present;
    wf_parameter_name parts = wf_split_parameter_name(name);
    weight_role role = role_of(config, parts);
    weft_storage_type type = wanted_type(quantization, config, role, parts.block);
    if (!wf_is_quantized(type))
        return type;
    int64_t width = shape.dims[shape.rank - 1];
    if (weft_storage_bytes(type, width) < 0 && with_small_blocks[type] != T(PLAIN))
        type = with_small_blocks[type];
    if (weft_storage_bytes(type, width) < 0)
        type = T(F16);
    /* More bits would bring back nothing of what has been lost. */
    return role == DELICATE || bytes_per_value(present) <= bytes_per_value(type) ? present : type;
}

weft_storage_type wf_choose_gguf_storage(const wf_quantization *quantization,
                                         const weft_lm_config *config, const char *name,
                                         weft_shape shape, weft_storage_type present) {
    return role_of(config, wf_split_parameter_name(name)) == DELICATE
               ? T(PLAIN)
               : wf_choose_storage(quantization, config, name, shape, present);
}

weft_status weft_lm_quantize(weft_lm *lm, const char *quantize) {
    WF_REQUIRE(lm);
    const wf_quantization *quantization;
    WF_TRY(wf_quantization_find(quantize, &quantization));
    wf_lm_drop_own_context(lm);
    for (int i = 0; i < lm->parameters && quantization; i++) {
        const weft_variable *weight = weft_model_variable(lm->model, i);
        WF_TRY(weft_model_set_storage(lm->model, weight->name,
                                      wf_choose_storage(quantization, &lm->config, weight->name,
                                                        weight->shape, weight->storage)));
    }
    return WEFT_OK;
}
