/* Activations that are spelled out as x times a gate. Exporters arrange the constants in many ways,
 * so what goes into the gate is compared as a polynomial in x. */
#include <math.h>

#include "compile/patterns.h"
#include "graph/ops/compose.h"

#define GELU_CUBIC 0.044715
#define SWISH_RAMP 6.0 /* the width over which hard swish's gate rises */

enum {
    TERMS = 4,
    MOST_DEPTH = 6
};

typedef struct polynomial {
    double terms[TERMS]; /* from the constant up; NaN if the node is no such polynomial */
} polynomial;

static const polynomial no_polynomial = {{NAN, NAN, NAN, NAN}};

static polynomial sum_of(polynomial a, polynomial b, double sign) {
    for (int i = 0; i < TERMS; i++)
        a.terms[i] += sign * b.terms[i];
    return a;
}

static polynomial product_of(polynomial a, polynomial b) {
    polynomial result = {{0}};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                result.terms[i + j] += a.terms[i] * b.terms[j];
            else if (a.terms[i] * b.terms[j] != 0)
                return no_polynomial;
        }
    }
    return result;
}

static polynomial polynomial_in(const wf_node *x, const wf_node *node, int depth) {
    node = wf_bare(node);
    if (node == x)
        return (polynomial){{0, 1}};
    if (node->op == WF_CONSTANT)
        return (polynomial){{node->attributes.value}};
    if (depth == MOST_DEPTH || node->input_count != 2)
        return no_polynomial;
    const wf_node *second = node->inputs[1];
    polynomial a = polynomial_in(x, node->inputs[0], depth + 1);
    if (node->op == WF_ADD || node->op == WF_SUB)
        return sum_of(a, polynomial_in(x, second, depth + 1), node->op == WF_ADD ? 1 : -1);
    if (node->op == WF_MUL)
        return product_of(a, polynomial_in(x, second, depth + 1));
    if (node->op == WF_DIV && second->op == WF_CONSTANT)
        return product_of(a, (polynomial){{1 / second->attributes.value}});
    if (node->op == WF_POW && wf_is_constant(second, 3))
        return product_of(a, product_of(a, a));
    return no_polynomial;
}

static bool is_polynomial(const wf_node *node, const wf_node *x, polynomial expected) {
    polynomial found = polynomial_in(x, node, 0);
    for (int i = 0; i < TERMS; i++)
        if (!wf_is_about(found.terms[i], expected.terms[i]))
            return false;
    return true;
}

/* The other input of an op `op` that has a number as one, which goes in `number`; or NULL. */
static const wf_node *beside_number(const wf_node *node, wf_op op, double *number) {
    for (int i = 0; i < 2 && node && node->op == op; i++) {
        if (node->inputs[i]->op == WF_CONSTANT) {
            *number = node->inputs[i]->attributes.value;
            return wf_bare(node->inputs[1 - i]);
        }
    }
    return NULL;
}

static bool is_nan_test(const wf_node *test, const wf_node *x) {
    double mask = 0;
    if (test->op != WF_LESS || !wf_is_constant(test->inputs[0], WF_INFINITY_BITS))
        return false;
    const wf_node *bits = beside_number(test->inputs[1], WF_AND, &mask);
    return bits && mask == INT32_MAX && bits->op == WF_BITCAST && bits->inputs[0] == x;
}

/* Whether the node is `bound` where x is past that, and else its third input. */
static bool is_fill(const wf_node *node, const wf_node *x, bool above, double *bound) {
    if (node->op != WF_WHERE || node->inputs[1]->op != WF_CONSTANT)
        return false;
    const wf_node *test = node->inputs[0];
    *bound = node->inputs[1]->attributes.value;
    return (test->op == WF_LESS || test->op == WF_LESS_EQUAL) && test->inputs[above] == x &&
           wf_is_constant(test->inputs[!above], *bound);
}

/* What the node holds between 0 and `top`, as weft_clamp, weft_relu6, or a minimum and a maximum
 * do; or NULL. */
static const wf_node *clamped_by(const wf_node *node, double *top) {
    double bottom = NAN;
    if (node->op != WF_WHERE) {
        const wf_node *x = beside_number(beside_number(node, WF_MINIMUM, top), WF_MAXIMUM, &bottom);
        if (!x)
            x = beside_number(beside_number(node, WF_MAXIMUM, &bottom), WF_MINIMUM, top);
        return bottom == 0 ? x : NULL;
    }
    const wf_node *x = node->inputs[1];
    if (!is_nan_test(node->inputs[0], x) || !is_fill(node->inputs[2], x, true, top))
        return NULL;
    const wf_node *lower = node->inputs[2]->inputs[2];
    if (lower->op == WF_RELU)
        return lower->inputs[0] == x ? x : NULL;
    return is_fill(lower, x, false, &bottom) && bottom == 0 && lower->inputs[2] == x ? x : NULL;
}

/* The activation of x that `gate` makes, or WF_FAILED. `factor` takes the top of its range. */
static wf_op activation_of(const wf_node *x, const wf_node *gate, double *factor) {
    double top = 0;
    const wf_node *ramp = clamped_by(gate, &top);
    if (ramp && top > 0 && is_polynomial(ramp, x, (polynomial){{top / 2, top / SWISH_RAMP}})) {
        *factor *= top;
        return WF_HARD_SWISH;
    }
    double middle = 0;
    double height = 1;
    const wf_node *curve = beside_number(gate, WF_ADD, &middle);
    curve = curve ? wf_unscaled(curve, &height) : NULL;
    if (!curve || !wf_is_about(height, middle))
        return WF_FAILED;
    *factor *= 2 * middle;
    double slope = sqrt(2 / WF_PI);
    if (curve->op == WF_ERF && is_polynomial(curve->inputs[0], x, (polynomial){{0, 1 / sqrt(2)}}))
        return WF_GELU;
    if (curve->op == WF_TANH &&
        is_polynomial(curve->inputs[0], x, (polynomial){{0, slope, 0, slope * GELU_CUBIC}}))
        return WF_GELU_TANH;
    return WF_FAILED;
}

weft_tensor wf_match_activation(const wf_rewriter *rewriter, const wf_facts *facts) {
    const wf_node *node = rewriter->original;
    if (node->dtype != WEFT_F32 || (node->op != WF_MUL && node->op != WF_DIV))
        return NULL;
    double outer = 1;
    const wf_node *product = wf_unscaled(node, &outer);
    /* The gate is either input, and the other is x or a multiple of it. */
    for (int way = 0; way < 4 && product->op == WF_MUL; way++) {
        double factor = outer;
        const wf_node *scaled_gate = product->inputs[way % 2];
        const wf_node *gate = wf_unscaled(scaled_gate, &factor);
        const wf_node *x = product->inputs[1 - way % 2];
        x = way < 2 ? wf_bare(x) : wf_unscaled(x, &factor);
        wf_op op = activation_of(x, gate, &factor);
        if (op == WF_FAILED || !isnormal((float)factor) || !wf_is_private(facts, scaled_gate, gate))
            continue;
        weft_tensor y = wf_unary(op, wf_replacement(rewriter, x));
        return wf_is_about(factor, 1) ? y : weft_mul_scalar(y, factor);
    }
    return NULL;
}
