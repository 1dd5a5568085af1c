/* The form of a chain, which chain_build.c makes and chain_run.c follows. */
#ifndef WF_CPU_INSTRUCTION_H
#define WF_CPU_INSTRUCTION_H

#include "cpu/chain.h"

enum {
    /* A member reads its operands, and may be rounded, copied and stored. */
    WF_MOST_INSTRUCTIONS = WF_MAX_GROUP * (WF_MOST_OPERANDS + 4),
    /* The words of all registers. They are on the stack, and fill half of a first-level cache. */
    WF_REGISTER_FILE = 6144
};

typedef enum wf_instruction_kind {
    WF_DO_READ,   /* the source */
    WF_DO_ANCHOR, /* takes the anchor's result */
    WF_DO_MAP,
    WF_DO_GATHER, /* from the source, by the indices */
    WF_DO_PLACE,  /* the source, over its operand */
    WF_DO_ROUND,  /* its operand, as storing it would */
    WF_DO_STORE
} wf_instruction_kind;

/* Of a gather or a place, whose result is [., slots, inner] and whose source is [., rows, inner].
 */
typedef struct wf_indexing {
    int64_t slots, rows, inner;
    int64_t start, step;
    const wf_source *indices;
} wf_indexing;

typedef struct wf_instruction {
    wf_instruction_kind kind;
    int operands[WF_MOST_OPERANDS]; /* earlier instructions */
    int operand_count;
    wf_map_loop *loop;
    const wf_source *source;
    const wf_indexing *indexing;
    weft_storage_type storage;
    /* Its value goes to this binding, or else to its register. A value that already lies in memory
     * stays there. */
    int destination;
    int home; /* the register */
} wf_instruction;

struct wf_chain {
    const wf_instruction *instructions;
    int count;
    int64_t block; /* the elements in a register */
};

#endif
