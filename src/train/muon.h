/* Muon's direction: the momentum of a matrix, with all its singular values brought near 1. */
#ifndef WF_TRAIN_MUON_H
#define WF_TRAIN_MUON_H

#include "graph/graph.h"

/* The result's elements are about as large as those of AdamW's direction. */
weft_tensor wf_orthogonalize(weft_tensor matrix);

#endif
