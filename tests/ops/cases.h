/* The table of op cases. Each is checked against its reference, and each f32 input's gradient
 * against finite differences of that reference. test_pytorch.py then holds the same results against
 * PyTorch. */
#ifndef TESTS_OPS_CASES_H
#define TESTS_OPS_CASES_H

#include "ops/reference.h"
#include "weft/weft.h"

enum {
    MOST_CASE_INPUTS = 4
};

/* Values are drawn evenly from `low` up to `high`. An unused input has low == high. */
typedef struct case_input {
    weft_dtype dtype;
    weft_shape shape;
    double low, high;
    bool is_whole; /* even if it is f32 */
} case_input;

typedef struct op_case op_case;
struct op_case {
    const char *name;
    weft_tensor (*trace)(const op_case *self, const weft_tensor *x);
    array (*reference)(const op_case *self, const array *x);
    case_input inputs[MOST_CASE_INPUTS];

    /* Whatever its two functions want. */
    weft_tensor (*unary)(weft_tensor x);
    weft_tensor (*binary)(weft_tensor a, weft_tensor b);
    weft_tensor (*with_number)(weft_tensor x, double number);
    weft_tensor (*reduction)(weft_tensor x, weft_axes axes, bool keep_axes);
    double (*plain_unary)(double x);
    double (*plain_binary)(double a, double b);
    weft_axes list;
    double number;
    bool flag;
    const void *options;
    const char *text;

    /* The same in PyTorch, as an expression of x0 ... x3, list, number, flag, torch and F. A row
     * with none takes that of the last row of its kind. */
    const char *torch;

    /* It is many matmuls or sums, which other cases check in each form. A CPU adapter takes seconds
     * to compile their forms for a GPU, so it runs this case with its own in every variant. */
    bool is_composed;

    /* An op in it cannot be cut into pieces of this size, so that "split" must name the limit. */
    bool is_too_large_to_split;
};

/* The table is kept in a file for each family. Each part ends with a zeroed case. */
extern const op_case elementwise_cases[], movement_cases[], reduction_cases[], product_cases[];
extern const op_case function_cases[], indexing_cases[];
extern const op_case einsum_cases[], fourier_cases[], source_cases[];
extern const op_case layer_cases[];
extern const op_case window_cases[], image_cases[];
#define ALL_CASES                                                                                  \
    elementwise_cases, function_cases, movement_cases, indexing_cases, reduction_cases,            \
        product_cases, layer_cases, einsum_cases, fourier_cases, source_cases, window_cases,       \
        image_cases

/* Initialisers, since a static table cannot hold WEFT_SHAPE. */
#define LIST(...)                                                                                  \
    {                                                                                              \
        (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {                               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define FLOATS(...) {WEFT_F32, LIST(__VA_ARGS__), -2, 2}
#define POSITIVE(...) {WEFT_F32, LIST(__VA_ARGS__), 0.25, 3}
#define BETWEEN(low, high, ...) {WEFT_F32, LIST(__VA_ARGS__), low, high}
#define INTEGERS(low, high, ...) {WEFT_I32, LIST(__VA_ARGS__), low, high}
#define BOOLS(...) {WEFT_BOOL, LIST(__VA_ARGS__), 0, 2}

/* The two functions of a kind of case, and the start of a row that uses them. */
#define TRACE(kind)                                                                                \
    static weft_tensor trace_##kind(const op_case *self __attribute__((unused)),                   \
                                    const weft_tensor *x)
#define REFERENCE(kind)                                                                            \
    static array reference_##kind(const op_case *self __attribute__((unused)), const array *x)
#define CASE(name, kind) name, trace_##kind, reference_##kind

/* The reference of an op on each element. */
#define PLAIN_1(name, expression)                                                                  \
    static double plain_##name(double x) {                                                         \
        return expression;                                                                         \
    }
#define PLAIN_2(name, expression)                                                                  \
    static double plain_##name(double a, double b) {                                               \
        return expression;                                                                         \
    }

#endif
