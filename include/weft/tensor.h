/* Tensors: declare a model, trace a graph of ops, compile it to a program and run that. */
#ifndef WEFT_TENSOR_H
#define WEFT_TENSOR_H

#include "weft/custom.h"
#include "weft/graph.h"
#include "weft/image.h"
#include "weft/model.h"
#include "weft/ops.h"
#include "weft/plan.h"
#include "weft/program.h"

#endif
