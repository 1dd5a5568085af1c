/* How a tensor that is larger than one binding is cut. The compiler and the buffers of variables
 * both follow this. A piece is a box of the tensor and also a run of its elements, and the pieces
 * follow one another. */
#ifndef WF_COMPILE_PIECES_H
#define WF_COMPILE_PIECES_H

#include "graph/shape.h"

/* There is room for one axis more than a tensor has: the one that an op sums over. */
typedef struct wf_box {
    int64_t start[WEFT_MAX_RANK + 1];
    int64_t size[WEFT_MAX_RANK + 1];
} wf_box;

typedef struct wf_cut {
    weft_shape shape;
    int axis;       /* those before it are taken one index at a time, and those after it whole */
    int64_t length; /* of a piece along it */
    int count;      /* of pieces */
} wf_cut;

wf_cut wf_cut_tensor(const weft_shape *shape, weft_dtype dtype, int64_t most_bytes);
wf_box wf_piece_box(const wf_cut *cut, int piece);

/* The first element of a piece; for `count`, the number of elements. */
int64_t wf_piece_start(const wf_cut *cut, int piece);

/* The piece that holds an element. */
int wf_piece_at(const wf_cut *cut, int64_t element);

#endif
