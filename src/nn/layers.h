/* What the files of layers share. */
#ifndef WF_NN_LAYERS_H
#define WF_NN_LAYERS_H

#include "graph/graph.h"

#define WF_DEFAULT_NORM_EPSILON 1e-5

/* The parameter "<layer>.<name>". It starts as `standard` unless `given` says otherwise. */
weft_tensor wf_layer_parameter(weft_graph *graph, const char *layer, const char *name,
                               weft_shape shape, weft_init given, weft_init standard);

/* As weft_rms_norm, but times 1 + weight, so that the weight starts as zeros. */
weft_tensor wf_offset_rms_norm(weft_tensor x, const char *name, double epsilon);

/* RoPE on the whole last axis of x, given the cosine and the sine of each pair's angle. */
weft_tensor wf_turn_pairs(weft_tensor x, weft_tensor cosines, weft_tensor sines, bool interleaved);

#endif
