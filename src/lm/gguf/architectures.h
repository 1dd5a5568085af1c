/* The architectures of llama.cpp that are a Weft decoder: their keys and their tensors. */
#ifndef WF_LM_GGUF_ARCHITECTURES_H
#define WF_LM_GGUF_ARCHITECTURES_H

#include "formats/gguf.h"
#include "lm/config/fields.h"
#include "lm/model/rows.h"

#define WF_ARCHITECTURE_KEY "general.architecture"
#define WF_ROPE_FACTORS "rope_freqs.weight"
#define WF_ROPE_SHORT_FACTORS "rope_factors_short.weight"
#define WF_ROPE_LONG_FACTORS "rope_factors_long.weight"

/* What llama.cpp's code for an architecture follows, beside the sizes. */
typedef enum wf_feature {
    WF_HAS_ALWAYS = 1 << 0,
    WF_HAS_LAYER_NORM = 1 << 1,
    WF_HAS_ROPE = 1 << 2, /* and RMSNorm, and heads of any number and width */
    WF_HAS_ROPE_FACTORS = 1 << 3,
    WF_HAS_BIASES = 1 << 4, /* wherever the file has them */
    WF_HAS_WINDOW = 1 << 5,
    WF_HAS_EXPERTS = 1 << 6,
    WF_HAS_EXPERT_WIDTH = 1 << 7, /* which is otherwise the MLP's */
    WF_HAS_ATTENTION_CAP = 1 << 8,
    WF_HAS_LOGIT_CAP = 1 << 9,
    WF_HAS_WINDOW_BASE = 1 << 10,
    WF_HAS_SCALES = 1 << 11,
    WF_HAS_PAIRED_ROWS = 1 << 12, /* see wf_pairing */
    WF_HAS_TIED_HEAD = 1 << 13,   /* always */
    WF_HAS_OWN_HEAD = 1 << 14     /* always, if only as a copy of the embeddings */
} wf_feature;

typedef struct wf_architecture {
    const char *name;
    const char *family; /* of Transformers, whose decoder it starts from */
    unsigned features;
    /* Each last layer of this many has no window, unless the file says otherwise, or no RoPE. */
    int window_period, rope_period;
    /* The one size of Gemma that scales its scores by width / heads is known by its depth. */
    int layers_of_27b;
} wf_architecture;

/* A key whose value is that of one field of the config. `least` is 1 if it must be there. */
typedef struct wf_gguf_key {
    wf_field field;
    wf_feature feature;
} wf_gguf_key;

/* Both go from 0 until NULL. */
const wf_architecture *wf_architecture_at(int index);
const wf_gguf_key *wf_gguf_key_at(int index);

/* That of the config's family, or else the first with its positions. */
const wf_architecture *wf_likeliest_architecture(const weft_lm_config *config);

weft_status wf_architecture_of(const weft_gguf *file, const wf_architecture **architecture);

/* ---- Tensors ---- */

typedef struct wf_gguf_part {
    const char *name;
    const char *own_name; /* the parameter's, if the decoder had it as one */
    weft_shape shape;
    wf_rows rows; /* with what makes the file's rows the decoder's */
} wf_gguf_part;

enum {
    WF_MOST_GGUF_PARTS = 3
};

/* Gives the number of tensors that make up a parameter, in the order of its rows. Check the arena
 * after it. */
int wf_gguf_parts_of(const wf_architecture *architecture, const weft_lm_config *config,
                     const weft_variable *parameter, wf_arena *arena,
                     wf_gguf_part parts[WF_MOST_GGUF_PARTS]);

/* The same rows on their way back into a file. */
wf_rows wf_rows_reversed(wf_rows rows);

/* ---- Configs ---- */

/* All parts of a model; the first has the metadata. */
typedef struct wf_gguf_files {
    const weft_gguf *const *items;
    int count;
} wf_gguf_files;

/* NULL if no file has it. */
const weft_stored_tensor *wf_gguf_find_tensor(wf_gguf_files files, const char *name);

/* In read_config.c. It leaves out the end tokens, which are the tokenizer's. */
weft_status wf_gguf_read_config(wf_gguf_files files, const wf_architecture *architecture,
                                weft_lm_config *config);

/* In write_config.c. Finds the architecture that can hold a decoder, and gives the decoder that its
 * file is read back as. */
weft_status wf_gguf_choose_architecture(const weft_lm_config *config,
                                        const wf_architecture **architecture,
                                        weft_lm_config *exported);

/* Adds the keys of such a decoder, and RoPE's tensors. */
void wf_gguf_write_config(const wf_architecture *architecture, const weft_lm_config *exported,
                          weft_gguf *file);

#endif
