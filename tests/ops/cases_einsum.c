#include <string.h>

#include "ops/cases.h"

enum {
    LETTERS = 128
};

static int count_inputs(const op_case *self) {
    int count = 0;
    while (count < MOST_CASE_INPUTS && self->inputs[count].low < self->inputs[count].high)
        count++;
    return count;
}

/* The text is the equation, then a colon, then the same with every axis spelled out. */
TRACE(einsum) {
    char equation[LETTERS] = {0};
    memcpy(equation, self->text, strcspn(self->text, ":"));
    return weft_einsum(equation, x, count_inputs(self));
}

/* The element that the subscripts pick. They are moved on to the next term's. */
static double *picked(array x, const char **subscripts, const int64_t *at) {
    int64_t index = 0;
    for (int axis = 0; axis < x.shape.rank; axis++)
        index = index * x.shape.dims[axis] + at[(int)(*subscripts)[axis]] % x.shape.dims[axis];
    *subscripts += x.shape.rank;
    *subscripts += strspn(*subscripts, ",->");
    return &x.data[index];
}

/* One loop over every value of every letter. */
REFERENCE(einsum) {
    const char *spelled = strchr(self->text, ':') ? strchr(self->text, ':') + 1 : self->text;
    int64_t sizes[LETTERS] = {0};
    const char *next = spelled;
    for (int i = 0; i < count_inputs(self); i++, next++)
        for (int axis = 0; axis < x[i].shape.rank; axis++, next++)
            if (sizes[(int)*next] <= 1)
                sizes[(int)*next] = x[i].shape.dims[axis];
    weft_shape shape = {0};
    for (next++; *next; next++)
        shape.dims[shape.rank++] = sizes[(int)*next];
    array result = new_array(shape);
    int64_t at[LETTERS] = {0};
    for (int carry = 0; carry < LETTERS;) {
        double product = 1;
        next = spelled;
        for (int i = 0; i < count_inputs(self); i++)
            product *= *picked(x[i], &next, at);
        *picked(result, &next, at) += product;
        for (carry = 0; carry < LETTERS && ++at[carry] >= sizes[carry]; carry++)
            at[carry] = 0;
    }
    return result;
}

#define EINSUM(equation, spelled, operands, ...)                                                   \
    {CASE("einsum " equation, einsum),                                                             \
     {__VA_ARGS__},                                                                                \
     .text = equation spelled,                                                                     \
     .is_composed = true,                                                                          \
     .torch = "torch.einsum('" equation "', " operands ")"}

const op_case einsum_cases[] = {
    EINSUM("bhqd,bkhd->bqhk", "", "x0, x1", FLOATS(2, 3, 5, 4), FLOATS(2, 7, 3, 4)),
    EINSUM("ij,kl,jk->li", "", "x0, x1, x2", FLOATS(3, 4), FLOATS(5, 2), FLOATS(4, 5)),
    EINSUM("i,j->ij", "", "x0, x1", FLOATS(3), FLOATS(5)),
    EINSUM("ijiki->ji", "", "x0", FLOATS(3, 2, 3, 4, 3)),
    EINSUM("ii", ":ii->", "x0", FLOATS(5, 5)),
    EINSUM("ij,ij->i", "", "x0, x1", FLOATS(3, 1), FLOATS(1, 5)),
    EINSUM("c...b, ...bA", ":cxyb,ybA->xyAc", "x0, x1", FLOATS(2, 3, 1, 5), FLOATS(4, 5, 2)),
    EINSUM("i...->...", ":ixy->xy", "x0", FLOATS(3, 1, 5)),
    {0},
};
