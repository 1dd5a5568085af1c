/* The primitives of the IR, and the table that describes them. Every other op is a composition. */
#ifndef WF_GRAPH_OPS_H
#define WF_GRAPH_OPS_H

#include "weft/graph.h"

/* Inputs are in brackets; the attributes that an op uses follow them. */
typedef enum wf_op {
    WF_FAILED, /* what every op gives once the graph has a mistake */

    WF_INPUT,    /* name, piece */
    WF_VARIABLE, /* variable, piece */
    WF_DATA,     /* elements, as in host memory */
    WF_RESULT,   /* (op with several results) result_index; it follows that op in the graph */

    WF_CONSTANT, /* value */
    WF_IOTA,     /* each element's index */
    WF_RANDOM,   /* (key) start: its stream; distribution; value: the dropout rate */

    WF_RESHAPE,   /* (x) */
    WF_PERMUTE,   /* (x) list: the order */
    WF_SLICE,     /* (x) axis, start, step */
    WF_BROADCAST, /* (x) */
    WF_VIEW,      /* (x) view; the compiler turns any chain of the four above into one */

    WF_OUTPUT, /* (x) name, piece */
    WF_ASSIGN, /* (old value, new value) piece: as the variable's */
    WF_COPY,
    WF_STOP_GRADIENT,
    WF_WITH_SLOPE, /* (value, x, slope) is `value`, whose derivative by x is `slope` */
    WF_CAST,
    WF_BITCAST,
    WF_NEG,
    WF_ABS,
    WF_FLOOR,
    WF_ROUND,
    WF_SQRT,
    WF_RSQRT,
    WF_EXP,
    WF_EXPM1,
    WF_LOG,
    WF_LOG1P,
    WF_ERF,
    WF_SIN,
    WF_COS,
    WF_TANH,
    WF_SIGMOID,
    WF_RELU,
    WF_GELU,
    WF_GELU_SLOPE,
    WF_GELU_TANH,
    WF_GELU_TANH_SLOPE,
    WF_HARD_SWISH, /* made by the compiler alone, so it has no gradient */
    WF_ADD,
    WF_SUB,
    WF_MUL,
    WF_DIV,
    WF_FMOD,
    WF_POW,
    WF_ATAN2,
    WF_MINIMUM,
    WF_MAXIMUM,
    WF_EQUAL,
    WF_LESS,
    WF_LESS_EQUAL,
    WF_NOT,
    WF_AND,
    WF_OR,
    WF_XOR,
    WF_SHIFT_LEFT,
    WF_SHIFT_RIGHT,
    WF_WHERE,
    WF_GATHER, /* (table [outer, rows, inner], indices [n]) gives [outer, n, inner] */
    WF_PLACE,  /* (base [outer, rows, inner], part [outer, n, inner]) start, step: where in base;
                * covers_constant: whether all that it covers of base is one */

    /* `parts` above 1 cuts the summed axis into that many shares, and keeps their results apart. */
    WF_REDUCE, /* (x [outer, n, inner]) gives [outer, parts, inner]; combiner */
    /* (a [batch, m, k], b [batch, k, n]) gives [parts * batch, m, n]; triangle. For tensor cores
     * the compiler may give it a second pair, from WF_ADDED_A on, whose product it adds. */
    WF_MATMUL,
    /* (x [1, m, k], weights [1, k, n], gate's weights, norm's scale [k], its shift [k]) for a few
     * rows; fusion, which says which inputs count; centring and value: the norm's */
    WF_LINEAR,
    /* (matrices [count, n, k], choices [blocks], x [blocks, m, k]) gives [blocks, m, n] */
    WF_ROUTED_MATMUL,
    WF_SEGMENT_SUM, /* (x [outer, n, inner], sorted indices [n], their order [n]) length: the rows;
                     * gives [parts * outer, rows, inner] */
    WF_MERGE,       /* (keys [rows, n], order?) merges `step` sorted runs of `length` at a time */
    WF_SCAN,        /* (x [outer, n, inner]) running totals along a short n; combiner */
    WF_SEARCH,      /* (values [rows, m], sorted [rows, n]) counts_equals */

    /* Over the rows of x [rows, n]. A further result is [rows, 1] unless noted. */
    WF_SOFTMAX,              /* (x); also the normalizer [rows, 2], as WF_ATTENTION has it */
    WF_STANDARDIZE,          /* (x) value: epsilon; centring; also 1 / deviation */
    WF_STANDARDIZE_GRADIENT, /* (upstream, result, 1 / deviation) centring */
    WF_CROSS_ENTROPY,        /* (x, targets [rows, 1]) gives [rows, 1]; also the greatest of x, and
                              * 1 / sum(exp(x - greatest)). In one log-sum-exp, a large greatest
                              * would round the sum away. */

    /* (old value [rows, n], part [count, n], the row that each goes to [count]) */
    WF_ASSIGN_ROWS,
    /* window, which also gives the shapes. y is on the side of its output. The sums of
     * the first three may be in `parts`, which then lead the result's first axis.
     * has_channels_last, which only the compiler sets: there is one group, the images are [batch,
     * positions, channels], and the weight is [result's channels, taps, operand's channels], that
     * of WF_CONV_WEIGHTS being as WF_CONV's. */
    WF_CONV,            /* (x, weight) gives y */
    WF_CONV_TRANSPOSED, /* (y, weight) gives x */
    WF_CONV_WEIGHTS,    /* (y, x) gives weight */
    WF_DILATE,          /* (x, weight?) gives y, the greatest x + weight; also the tap of each */
    WF_DILATE_GRADIENT, /* (y, those taps) gives x */

    /* With the inputs and attributes of WF_ATTENTION and its gradient, as [batch, ., .]. */
    WF_FLASH,
    WF_FLASH_QUERIES,   /* gives their gradient */
    WF_FLASH_KEYS,      /* gives theirs; also that of the values */
    WF_FLASH_GRADIENTS, /* gives all three, which only the CPU backend does in one kernel */

    /* Attention over a paged KV cache, with the inputs of ops/paged.h; paged: its options.
     * In several `parts`, a head's result is, for each part, its sum and then four more values,
     * which start with its softmax's peak and total. */
    WF_PAGED_ATTENTION, /* (pool, positions, tables, query), with the rows' keys in the pool */
    WF_PAGED_FLASH,     /* (those four, the last position) for a chunk */
    /* As WF_CACHED_ATTENTION for rows of different sequences, perhaps with the weights of RMSNorms
     * as further inputs; value: their epsilon; length: the pairs that turn, which may be none. */
    WF_DECODE_ATTENTION,
    WF_JOIN_ATTENTION, /* (a result in parts) */

    WF_CUSTOM, /* custom */

    /* (query, key, value, dropout factors, mask) is_causal; value: the scale; also the
     * normalizer [..., queries, 2]: a peak near the row's greatest score, and then
     * log(sum(exp(score - peak))). A large peak would round the second away if they were added.
     * The peak is in the units in which its kernel keeps scores, and the gradient's kernel must
     * find those scores again bit for bit. A mask of f32 is added to the scores. In banded
     * attention it is i32 [..., queries, 1], each query's first key. */
    WF_ATTENTION,
    WF_ATTENTION_GRADIENT, /* (those five, result, normalizer, upstream) gives three gradients */
    WF_CACHED_ATTENTION,   /* (all of ops/paged.h) gives the pool's next value; also the result */
    WF_SORT,               /* (keys [rows, n]) ascending and stable; also the order */
    WF_SCATTER_ADD,        /* (x [outer, n, inner], indices [n]) length: the rows of the result */

    WF_OP_COUNT
} wf_op;

/* The inputs of attention. With no dropout or no mask, those are a single 1. */
enum {
    WF_QUERY,
    WF_KEY,
    WF_VALUE,
    WF_DROPOUT,
    WF_MASK,
    WF_ATTENDED,
    WF_MEAN =
        WF_ATTENDED, /* flash kernels get the result's dot product with the upstream instead */
    WF_NORMALIZER,
    WF_UPSTREAM
};

typedef enum wf_distribution {
    WF_RANDOM_UNIFORM,
    WF_RANDOM_DROPOUT /* 0, or 1 / (1 - rate) */
} wf_distribution;

typedef enum wf_centring {
    WF_ABOUT_MEAN,
    WF_ABOUT_ZERO /* as RMSNorm */
} wf_centring;

/* What a WF_LINEAR does beside its product. */
typedef struct wf_linear_fusion {
    bool has_norm, has_shift; /* before it */
    /* WF_GELU_TANH, or WF_SIGMOID for SiLU, of a second product by which the first is multiplied;
     * WF_FAILED if there is none. */
    wf_op gate;
} wf_linear_fusion;

enum {
    WF_LINEAR_GATE = 2,
    WF_LINEAR_SCALE,
    WF_LINEAR_SHIFT
};

enum {
    WF_ADDED_A = 2,
    WF_ADDED_B
};

typedef enum wf_combiner {
    WF_COMBINE_SUM,
    WF_COMBINE_MAX,
    WF_COMBINE_MIN,
    WF_COMBINE_PRODUCT
} wf_combiner;

/* What a matmul may leave out. It is a promise about the operands, so it only saves work. */
typedef enum wf_triangle {
    WF_FULL,
    WF_LOWER_RESULT, /* results above the diagonal are not used */
    WF_LOWER_A,      /* `a` is zero above the diagonal */
    WF_UPPER_A       /* `a` is zero below it */
} wf_triangle;

/* How the compiler treats an op. */
typedef enum wf_op_class {
    WF_CLASS_STORED,      /* already in a buffer */
    WF_CLASS_GENERATED,   /* a function of the index, worked out again wherever it is read */
    WF_CLASS_VIEW,        /* index arithmetic in its reader */
    WF_CLASS_ELEMENTWISE, /* fuses with its neighbours */
    WF_CLASS_ANCHOR,      /* has a kernel of its own, and elementwise ops fuse on after it */
    WF_CLASS_OPAQUE,      /* has a kernel of its own, alone */
    WF_CLASS_COMPOSITE    /* a pass replaces it by others */
} wf_op_class;

#define WF_BIT(index) (1u << (index))

/* Sets of types. */
enum {
    WF_FLOATS = WF_BIT(WEFT_F32),
    WF_INTEGERS = WF_BIT(WEFT_I32),
    WF_BOOLS = WF_BIT(WEFT_BOOL),
    WF_NUMBERS = WF_FLOATS | WF_INTEGERS,
    WF_ANY_TYPE = WF_NUMBERS | WF_BOOLS
};

struct weft_node;

typedef struct wf_op_info {
    const char *name;
    wf_op_class op_class;
    /* Checks the inputs, and sets the node's type and shape. Without one the node brings them. */
    bool (*infer)(struct weft_node *node);
    /* The gradient of input `index`; NULL for none. */
    weft_tensor (*gradient)(weft_tensor node, weft_tensor upstream, int index);
    unsigned dtypes; /* the types that its first input may have, as bits; 0 for any */
    /* For an elementwise op, the inputs that it reads at other places than its own, as bits. For
     * any other, the inputs whose elementwise producers may fuse in before it. */
    unsigned special_inputs;
    /* Sets the type and shape of result `index`, from 1 on; false if there is no such result. */
    bool (*extra_result)(const struct weft_node *node, int index, struct weft_node *result);
} wf_op_info;

extern const wf_op_info wf_ops[WF_OP_COUNT];

#endif
