/* Writes what a case did as one line of JSON, so that PyTorch's check compiles no kernel again. */
#ifndef TESTS_OPS_RECORD_H
#define TESTS_OPS_RECORD_H

#include <stdio.h>

#include "ops/cases.h"

/* The gradients are those of sum(result * weights). One that does not exist has no data. */
typedef struct case_outcome {
    array result, weights;
    array gradients[MOST_CASE_INPUTS];
} case_outcome;

/* The file that $WEFT_TEST_RECORDS names, or NULL if that is not set. */
FILE *open_records(void);

void record_case(FILE *records, const op_case *self, const array *inputs, weft_dtype dtype,
                 const case_outcome *outcome);

#endif
