/* Byte-pair encoding: a word starts as its bytes or its characters, and neighbours merge in the
 * order of their ranks.
 */
#ifndef WF_TOKENIZER_MODELS_BPE_H
#define WF_TOKENIZER_MODELS_BPE_H

#include "tokenizer/tokenizer.h"

enum {
    /* Of one word that is merged, and of all the distinct words that merges are learned from. */
    WF_MOST_WORD_BYTES = 1 << 29
};

/* A queue that gives the least `order` first, and among equals the least `item`. A zeroed one is
 * empty and ready. */
typedef struct wf_queued {
    int64_t order;
    int32_t item;
} wf_queued;

typedef WF_LIST(wf_queued) wf_queue;

weft_status wf_queue_push(wf_arena *arena, wf_queue *queue, wf_queued entry);
wf_queued wf_queue_pop(wf_queue *queue);

/* A token within a word. Its neighbours are places in the same array, or WF_ABSENT. */
typedef struct wf_symbol {
    int32_t id; /* WF_ABSENT once it has merged into the one before it */
    int32_t previous, next;
} wf_symbol;

/* Makes the symbol at `place` and its next into one with this id. */
void wf_symbols_join(wf_symbol *symbols, int32_t place, int32_t id);

/* Room that one word after another is merged in. A zeroed one is ready; free its arena. */
typedef struct wf_bpe_room {
    wf_arena arena;
    WF_LIST(wf_symbol) symbols;
    wf_queue queue;
} wf_bpe_room;

/* Merges the ids of a word in their place, and lowers their count. */
weft_status wf_bpe_merge(const weft_tokenizer *tokenizer, wf_bpe_room *room, int32_t *ids,
                         size_t *count);

/* Gives a merge the next rank. */
weft_status wf_bpe_add_merge(weft_tokenizer *tokenizer, wf_merge merge);

/* After the last merge of byte-level BPE, finds the tokens that are `whole`: most words then take
 * one look-up. */
weft_status wf_bpe_mark_whole(weft_tokenizer *tokenizer);

/* Gives an empty tokenizer the bytes, and then merges until it has `most` tokens. The values of
 * `words` are their counts. No token gets a spelling of `reserved`. */
weft_status wf_bpe_train(weft_tokenizer *tokenizer, const wf_words *words, const wf_words *reserved,
                         int32_t most);

#endif
