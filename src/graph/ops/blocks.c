/* Builders of the views that move square blocks of an image to its channels or its batch. */
#include <inttypes.h>

#include "graph/ops/compose.h"
#include "weft/image.h"

enum {
    LARGEST_BLOCK = 1 << 15
};

/* Where a block's two axes go among [batch, channels, rows, columns]: before this one. */
typedef enum destination {
    BEFORE_BATCH,
    BEFORE_CHANNELS,
    AFTER_CHANNELS
} destination;

/* The axes of [batch, channels, rows, block, columns, block], in their order once moved. */
static const weft_axes orders[] = {
    [BEFORE_BATCH] = {6, {3, 5, 0, 1, 2, 4}},
    [BEFORE_CHANNELS] = {6, {0, 3, 5, 1, 2, 4}},
    [AFTER_CHANNELS] = {6, {0, 1, 3, 5, 2, 4}},
};

static weft_tensor move_blocks(const char *op, weft_tensor x, int64_t block, destination place,
                               bool to_space) {
    WF_OPERANDS(op, x);
    if (block < 1 || block > LARGEST_BLOCK)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: block is %" PRId64 ", not 1 to %d",
                          op, block, LARGEST_BLOCK);
    int holder = place == BEFORE_BATCH ? 0 : 1;
    bool divides = to_space ? weft_dim(x, holder) % (block * block) == 0
                            : weft_dim(x, 2) % block == 0 && weft_dim(x, 3) % block == 0;
    if (x->shape.rank != 4 || !divides)
        return wf_mistake(x->graph, WEFT_ERROR_SHAPE,
                          "%s: x %s is not [batch, channels, height, width] in whole blocks of "
                          "%" PRId64 " by %" PRId64,
                          op, wf_shape_text(&x->shape).text, block, block);
    weft_shape result = x->shape;
    int64_t *dims = result.dims;
    dims[holder] = to_space ? dims[holder] / (block * block) : dims[holder] * block * block;
    for (int axis = 2; axis < 4; axis++)
        dims[axis] = to_space ? dims[axis] * block : dims[axis] / block;

    const int64_t *space = to_space ? dims : x->shape.dims;
    weft_shape cut =
        WEFT_SHAPE(space[0], space[1], space[2] / block, block, space[3] / block, block);
    weft_shape moved = cut;
    weft_axes back = orders[place];
    for (int i = 0; i < cut.rank; i++) {
        moved.dims[i] = cut.dims[orders[place].dims[i]];
        back.dims[orders[place].dims[i]] = i;
    }
    x = weft_permute(weft_reshape(x, to_space ? moved : cut), to_space ? back : orders[place]);
    return weft_reshape(x, result);
}

static weft_tensor move_depth(const char *op, weft_tensor x, int64_t block, weft_block_order order,
                              bool to_space) {
    if (x && (unsigned)order > WEFT_BLOCK_THEN_CHANNELS)
        return wf_mistake(x->graph, WEFT_ERROR_ARGUMENT, "%s: order is not a weft_block_order", op);
    destination place = order == WEFT_CHANNELS_THEN_BLOCK ? AFTER_CHANNELS : BEFORE_CHANNELS;
    return move_blocks(op, x, block, place, to_space);
}

weft_tensor weft_depth_to_space(weft_tensor x, int64_t block, weft_block_order order) {
    return move_depth("depth_to_space", x, block, order, true);
}

weft_tensor weft_space_to_depth(weft_tensor x, int64_t block, weft_block_order order) {
    return move_depth("space_to_depth", x, block, order, false);
}

weft_tensor weft_space_to_batch(weft_tensor x, int64_t block) {
    return move_blocks("space_to_batch", x, block, BEFORE_BATCH, false);
}

weft_tensor weft_batch_to_space(weft_tensor x, int64_t block) {
    return move_blocks("batch_to_space", x, block, BEFORE_BATCH, true);
}
