/* The encoder's graph. Its parameters have the names that Transformers gives them. */
#ifndef WF_LM_EMBED_GRAPH_H
#define WF_LM_EMBED_GRAPH_H

#include "weft/embed.h"

enum {
    WF_DISTANCE_BUCKETS = 32 /* of MPNet's relative positions */
};

/* From i32 tokens [texts, positions], of which i32 lengths [texts, 1] count, to [texts, width]. */
weft_tensor wf_encoder_trace(const weft_encoder_config *config, weft_tensor tokens,
                             weft_tensor lengths);

#endif
