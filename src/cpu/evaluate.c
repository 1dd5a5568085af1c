#include "cpu/evaluate.h"

#include <string.h>

#include "cpu/source.h"

bool wf_can_evaluate(const wf_node *node) {
    return wf_class_of(node) == WF_CLASS_ELEMENTWISE && wf_map_loop_of(node);
}

void wf_evaluate(const wf_node *node, const void *const *inputs, void *result) {
    if (node->count == 0)
        return;
    if (node->op == WF_CONSTANT) {
        uint32_t word = wf_word_of(node->dtype, node->attributes.value);
        wf_best_loops()->ramp(result, word, 0, node->count);
    } else if (node->op == WF_VIEW) {
        const wf_source source = {WF_DATA, .view = wf_view_to_walk(node)};
        wf_copy_source(&source, (void *const *)inputs, 0, node->count, result);
    } else {
        wf_run operands[WF_MOST_OPERANDS];
        for (int i = 0; i < node->input_count; i++)
            operands[i] = (wf_run){inputs[i]};
        wf_map_loop_of(node)(result, operands, node->count);
    }
}

double wf_evaluate_constants(const wf_node *node) {
    wf_word words[WF_MOST_OPERANDS], result;
    wf_run operands[WF_MOST_OPERANDS];
    for (int i = 0; i < node->input_count; i++) {
        words[i] = wf_word_of(node->inputs[i]->dtype, node->inputs[i]->attributes.value);
        operands[i] = (wf_run){&words[i], true};
    }
    wf_map_loop_of(node)(&result, operands, 1);
    float value;
    memcpy(&value, &result, sizeof value);
    return node->dtype == WEFT_F32 ? (double)value : (double)(int32_t)result;
}
