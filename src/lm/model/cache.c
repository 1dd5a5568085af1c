#include "lm/model/cache.h"

#include "graph/graph.h"
#include "graph/model.h"

static int64_t slot_width(const weft_lm_config *given) {
    weft_lm_config config = wf_config_with_defaults(given);
    return 2 * config.key_value_heads * config.head_width;
}

int64_t wf_cache_most_pages(const weft_lm_config *config, const wf_target *target) {
    int64_t elements = wf_min(target->max_binding_bytes / (int64_t)sizeof(float), WF_MAX_ELEMENTS);
    return elements / (WF_PAGE_SLOTS * slot_width(config));
}

weft_tensor wf_cache_pool(const weft_lm_config *config, weft_graph *graph, wf_cache_size size,
                          int layer) {
    WF_GOOD_GRAPH(graph);
    const weft_variable info = {wf_format(&graph->arena, "cache.%d", layer), WEFT_ROLE_STATE,
                                WEFT_F32,
                                WEFT_SHAPE(size.pages * WF_PAGE_SLOTS, slot_width(config))};
    if (graph->arena.failed)
        return wf_out_of_memory(graph);
    weft_tensor pool = wf_declare(graph, &info, NULL);
    if (pool->op == WF_VARIABLE)
        pool->storage = wf_model_find(graph->model, info.name)->info.storage = size.storage;
    return pool;
}

void wf_cache_copy_pages(const weft_lm_config *config, wf_cache_size size, weft_tensor from,
                         weft_tensor to) {
    for (int layer = 0; layer < config->layers; layer++)
        wf_copy_pages(wf_cache_pool(config, weft_graph_of(from), size, layer), from, to);
}
