/* Cutting tokens into batches of inputs and of the targets that follow them. */
#ifndef WF_LM_TRAIN_BATCHES_H
#define WF_LM_TRAIN_BATCHES_H

#include "lm/train/objective.h"
#include "lm/train/packing.h"

/* The caller sets the first four, and zeroes the rest. */
typedef struct wf_batches {
    weft_lm_data data;
    size_t length; /* of a row; splitting fits it to conversations that are not packed */
    uint64_t seed;
    wf_packing packing;
    wf_excerpts excerpts;
    wf_packs packs;  /* of conversations; none if every token is a target */
    size_t *order;   /* of the kept packs in one epoch */
    uint64_t epochs; /* up to and with that one; 0 before the first */
    size_t kept;     /* the tokens, or the packs, that are trained on; the rest are held out */
    size_t most_held_tokens; /* in the held-out rows, if it is not zero */
    size_t rows;
    /* The latest batch, each [rows, length]. The last has each token's place in its conversation.
     */
    int32_t *inputs, *targets, *places;
    int64_t target_count; /* in it, where a pair counts as one */
} wf_batches;

typedef struct wf_tally {
    int64_t tokens, targets;
} wf_tally;

/* Holds out a share of the data, which may be 1. Fails if a part is too short or a token is not of
 * the vocabulary. With a tokenizer, only replies are targets. */
weft_status wf_batches_split(wf_batches *batches, int64_t vocabulary, double held_share,
                             const weft_tokenizer *tokenizer);
weft_status wf_batches_allocate(wf_batches *batches, size_t rows);
void wf_batches_free(wf_batches *batches);

/* Fills in the training batch whose first row is sequence `first` of the run. Rows from sequence
 * `end` on have no targets. */
void wf_batches_draw(wf_batches *batches, int64_t first, int64_t end);

/* What those sequences hold. */
wf_tally wf_batches_tally(wf_batches *batches, int64_t first, int64_t end);

/* The held-out rows have each target once. Of a text that is each token but the first. Where
 * that is too many tokens, they are a sample at even intervals. */
size_t wf_batches_held_rows(const wf_batches *batches);
void wf_batches_take_held(wf_batches *batches, size_t first_row);

/* The sequences that read the kept data once. */
double wf_batches_epoch(const wf_batches *batches);

/* Declares a graph's inputs for so many rows, and sets its program's to the latest batch. */
wf_batch_inputs wf_batches_declare(const wf_batches *batches, int64_t rows, weft_graph *graph);
weft_status wf_batches_upload(const wf_batches *batches, weft_program *program);

#endif
