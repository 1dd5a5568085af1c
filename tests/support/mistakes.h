/* For tests of mistakes while tracing, which need no device. */
#ifndef TESTS_SUPPORT_MISTAKES_H
#define TESTS_SUPPORT_MISTAKES_H

#include "support/support.h"

static inline weft_tensor floats(weft_graph *graph, weft_shape shape) {
    return weft_full(graph, WEFT_F32, shape, 1);
}

/* The expression makes its graph, `g`, fail in this way. */
#define assert_mistake(expression, status, part)                                                   \
    do {                                                                                           \
        fixture test = begin_fixture(NULL);                                                        \
        weft_graph *g = test.graph;                                                                \
        (void)(expression);                                                                        \
        check_failure(weft_graph_status(g), status, part, #expression);                            \
        end_fixture(&test);                                                                        \
    } while (0)

#define F(...) floats(g, WEFT_SHAPE(__VA_ARGS__))
#define I(...) weft_full(g, WEFT_I32, WEFT_SHAPE(__VA_ARGS__), 1)

#endif
