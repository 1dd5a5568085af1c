#include "lm/generate/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/ops/compose.h"
#include "lm/model/adapter.h"
#include "lm/model/decoder.h"
#include "runtime/storage.h"

enum {
    FEWEST_CHUNK_ROWS = 16,
    MOST_PADDING = 128, /* more rows than this take longer than another run */
    /* Page tables are a power of this long. Where attention has no kernel of its own, its time goes
     * by that length, which is most often so for chunks. */
    CHUNK_TABLE_BASE = 4,
    BATCH_TABLE_BASE = 16,
    NO_POSITION = -1
};

typedef enum task {
    READ,
    DECODE,
    DECODE_UNCACHED
} task;

typedef struct wf_compiled {
    task task;
    int64_t rows, entries;
    weft_program *program;
    int32_t *staging; /* room for any of its inputs */
} compiled;

/* ---- Variants ---- */

static void drop_programs(wf_variant *variant) {
    for (int i = 0; i < variant->programs.count; i++)
        weft_program_destroy(variant->programs.items[i].program);
    wf_arena_free(&variant->arena);
    memset(&variant->programs, 0, sizeof variant->programs);
}

void wf_runner_drop_variant(wf_runner *runner, const wf_adapter *adapter) {
    wf_variant **link = &runner->variants;
    while (*link && (*link)->adapter != adapter)
        link = &(*link)->next;
    wf_variant *variant = *link;
    if (!variant)
        return;
    *link = variant->next;
    drop_programs(variant);
    wf_rounder_free(&variant->rounder);
    weft_model_destroy(variant->model);
    free(variant);
}

static weft_status add_variant(wf_runner *self, const wf_adapter *adapter) {
    weft_model *model;
    WF_TRY(wf_lm_borrow(self->lm, adapter, &model));
    model->scratch = &self->scratch;
    wf_variant *made = calloc(1, sizeof *made);
    if (!made) {
        weft_model_destroy(model);
        return wf_fail_memory();
    }
    *made = (wf_variant){adapter, model, {model, self->options.precision}, .next = self->variants};
    self->variants = made;
    return WEFT_OK;
}

static uint64_t version_of(const weft_model *model) {
    uint64_t sum = 1; /* a new variant has 0 */
    for (int i = 0; i < model->borrowed; i++)
        if (model->variables.items[i]->info.role == WEFT_ROLE_PARAMETER)
            sum += model->variables.items[i]->version;
    return sum;
}

weft_status wf_runner_variant(wf_runner *runner, const wf_adapter *adapter, wf_pages *pages,
                              wf_variant **variant) {
    wf_variant *found = runner->variants;
    while (found && found->adapter != adapter)
        found = found->next;
    if (!found)
        WF_TRY(add_variant(runner, adapter));
    found = *variant = found ? found : runner->variants;
    uint64_t version = version_of(found->model);
    if (found->version == version)
        return WEFT_OK;
    WF_TRY(wf_rounder_refresh(&found->rounder));
    found->version = version;
    for (size_t i = 0; i < WF_COUNT(found->roots); i++)
        found->roots[i] = wf_pages_new_id(pages);
    return WEFT_OK;
}

/* ---- The pools ---- */

static const wf_range *pool_of(const weft_model *pools, int layer) {
    return pools->variables.items[layer]->pieces;
}

static weft_status fill_pools(const wf_runner *self, weft_model *pools, wf_cache_size size) {
    weft_graph *graph = weft_graph_create(pools);
    for (int layer = 0; layer < self->lm->config.layers; layer++)
        wf_cache_pool(&self->lm->config, graph, size, layer);
    weft_status status = weft_graph_status(graph);
    weft_graph_destroy(graph);
    WF_TRY(status);
    for (int layer = 0; layer < pools->variables.count; layer++) {
        WF_TRY(wf_variable_realize(pools, pools->variables.items[layer]));
        const wf_range *old = self->pools ? pool_of(self->pools, layer) : NULL;
        if (old)
            WF_TRY(weft_buffer_copy(pool_of(pools, layer)->buffer, 0, old->buffer, 0, old->size));
    }
    return WEFT_OK;
}

static void drop_pools(wf_runner *self) {
    for (wf_variant *variant = self->variants; variant; variant = variant->next)
        drop_programs(variant);
    weft_program_destroy(self->copier);
    self->copier = NULL;
    weft_model_destroy(self->pools);
}

weft_status wf_runner_grow(wf_runner *runner, int64_t pages) {
    wf_cache_size size = {pages, runner->cache.storage};
    weft_model *pools;
    WF_TRY(weft_model_create(runner->lm->model->device, NULL, &pools));
    weft_status status = fill_pools(runner, pools, size);
    if (status != WEFT_OK) {
        weft_model_destroy(pools);
        return wf_fail(status, "for a KV cache of %" PRId64 " tokens: %s", pages * WF_PAGE_SLOTS,
                       weft_last_error());
    }
    drop_pools(runner);
    runner->pools = pools;
    runner->cache = size;
    return WEFT_OK;
}

uint64_t wf_runner_cache_bytes(const wf_runner *runner) {
    return (uint64_t)runner->pools->variables.count * pool_of(runner->pools, 0)->size;
}

weft_status wf_runner_copy_page(wf_runner *runner, wf_page_copy copy) {
    if (!runner->copier) {
        weft_graph *graph = weft_graph_create(runner->pools);
        weft_tensor from = weft_input(graph, "from", WEFT_I32, WEFT_SHAPE(1));
        weft_tensor to = weft_input(graph, "to", WEFT_I32, WEFT_SHAPE(1));
        wf_cache_copy_pages(&runner->lm->config, runner->cache, from, to);
        weft_status status = weft_program_create(graph, NULL, &runner->copier);
        weft_graph_destroy(graph);
        WF_TRY(status);
    }
    WF_TRY(weft_program_set(runner->copier, "from", &copy.from, sizeof copy.from));
    WF_TRY(weft_program_set(runner->copier, "to", &copy.to, sizeof copy.to));
    return weft_program_run(runner->copier);
}

void wf_runner_free(wf_runner *runner) {
    while (runner->variants)
        wf_runner_drop_variant(runner, runner->variants->adapter);
    drop_pools(runner);
    for (int i = 0; i < WF_BATCH_SIZES; i++)
        wf_sampler_destroy(runner->samplers[i]);
    wf_scratch_free(&runner->scratch);
}

/* ---- The programs ---- */

static bool has_longrope(const wf_runner *self) {
    return self->lm->config.rope_scaling == WEFT_LM_SCALING_LONGROPE;
}

static weft_tensor integers(weft_graph *graph, const char *name, weft_shape shape) {
    return weft_input(graph, name, WEFT_I32, shape);
}

/* A chunk has no output, so only what leads to the cache is kept of it. With no cache the tokens
 * after the text's end change nothing, since attention is causal. */
static void trace(const wf_runner *self, const wf_variant *variant, const compiled *kind,
                  weft_graph *graph) {
    const weft_lm_config *config = &self->lm->config;
    bool decodes = kind->task == DECODE;
    wf_decoder_options options = {.adapter = variant->adapter};
    if (has_longrope(self))
        options.text_length = integers(graph, "text_length", WEFT_SHAPE(1));
    wf_cache_view view = {self->cache};
    if (kind->task != DECODE_UNCACHED) {
        view.positions =
            integers(graph, decodes ? "last_positions" : "positions", WEFT_SHAPE(kind->rows));
        view.tables =
            integers(graph, "tables", WEFT_SHAPE(decodes ? kind->rows : 1, kind->entries));
        options.cache = &view;
    }
    weft_tensor hidden = wf_decoder_body(
        config, integers(graph, decodes ? "last_tokens" : "tokens", WEFT_SHAPE(1, kind->rows)),
        &options);
    if (kind->task == DECODE_UNCACHED)
        hidden = weft_gather(hidden, 1, integers(graph, "last_positions", WEFT_SHAPE(1)));
    if (kind->task != READ)
        weft_output(wf_decoder_head(config, weft_reshape(hidden, WEFT_SHAPE(-1, config->width))),
                    "logits");
}

/* Chunks have their sizes as uniforms, so they share their pipelines. */
static weft_status compile(wf_runner *self, wf_variant *variant, compiled *kind,
                           wf_sampler *sampler) {
    for (int layer = 0; layer < self->pools->variables.count; layer++)
        WF_TRY(wf_model_borrow_one(variant->model, self->pools->variables.items[layer]));
    weft_graph *graph = weft_graph_create(variant->model);
    trace(self, variant, kind, graph);
    weft_status status =
        wf_rounder_compile(&variant->rounder, graph, kind->task == DECODE, &kind->program);
    weft_graph_destroy(graph);
    if (status != WEFT_OK || kind->task == READ)
        return status;
    if (kind->task == DECODE)
        WF_TRY(wf_sampler_connect(sampler, kind->program, "last_tokens"));
    WF_TRY(wf_sampler_connect(sampler, kind->program, "last_positions"));
    return wf_sampler_connect(sampler, kind->program, "logits");
}

/* Fills in the program of this task and these sizes. */
static weft_status find_program(wf_runner *self, wf_variant *variant, compiled *kind,
                                wf_sampler *sampler) {
    for (int i = 0; i < variant->programs.count; i++) {
        const compiled *known = &variant->programs.items[i];
        if (known->task == kind->task && known->rows == kind->rows &&
            known->entries == kind->entries) {
            *kind = *known;
            return WEFT_OK;
        }
    }
    weft_status status = compile(self, variant, kind, sampler);
    if (status == WEFT_OK) {
        int64_t room =
            kind->task == DECODE ? kind->rows * kind->entries : wf_max(kind->rows, kind->entries);
        kind->staging = WF_NEW(&variant->arena, int32_t, room);
        if (kind->staging && WF_PUSH(&variant->arena, &variant->programs, *kind))
            return WEFT_OK;
        status = wf_fail_memory();
    }
    weft_program_destroy(kind->program);
    return status;
}

/* ---- Runs ---- */

static weft_status set_staged(const compiled *run, const char *input, int64_t count) {
    return weft_program_set(run->program, input, run->staging, (size_t)count * sizeof(int32_t));
}

static weft_status set_tokens(const compiled *run, const int32_t *tokens, int64_t count) {
    for (int64_t row = 0; row < run->rows; row++)
        run->staging[row] = row < count ? tokens[row] : 0;
    return set_staged(run, "tokens", run->rows);
}

static weft_status set_tables(const compiled *run, const wf_run_text *texts, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        memcpy(run->staging + i * run->entries, texts[i].table->entries,
               (size_t)texts[i].table->count * sizeof(int32_t));
    return set_staged(run, "tables", (run->task == DECODE ? run->rows : 1) * run->entries);
}

static weft_status set_text_length(const wf_runner *self, const compiled *run, int64_t length) {
    run->staging[0] = (int32_t)length;
    return has_longrope(self) ? set_staged(run, "text_length", 1) : WEFT_OK;
}

static void announce(const wf_runner *self, const compiled *run) {
    if (self->options.on_run)
        self->options.on_run(run->program, self->options.user);
}

static int64_t entries_for(const wf_runner *self, const wf_run_text *texts, int64_t count,
                           int64_t base) {
    int64_t entries = base;
    for (int64_t i = 0; i < count; i++)
        while (entries < texts[i].table->count)
            entries *= base;
    return wf_min(entries, wf_min(self->cache.pages, wf_pages_for(self->lm->config.context)));
}

static int64_t rows_for(int64_t count) {
    return wf_next_power_of_two(wf_max(count, FEWEST_CHUNK_ROWS));
}

int64_t wf_chunk_length(int64_t count) {
    return rows_for(count) - count > MOST_PADDING ? rows_for(count) / 2 : count;
}

weft_status wf_runner_read(wf_runner *runner, wf_variant *variant, const wf_run_text *text,
                           int64_t count) {
    compiled run = {READ, rows_for(count), entries_for(runner, text, 1, CHUNK_TABLE_BASE)};
    WF_TRY(find_program(runner, variant, &run, NULL));
    int64_t first = text->table->length;
    WF_TRY(set_tokens(&run, text->tokens + first, count));
    for (int64_t row = 0; row < run.rows; row++)
        run.staging[row] = row < count ? (int32_t)(first + row) : NO_POSITION;
    WF_TRY(set_staged(&run, "positions", run.rows));
    WF_TRY(set_tables(&run, text, 1));
    WF_TRY(set_text_length(runner, &run, text->length));
    announce(runner, &run);
    return weft_program_run(run.program);
}

static weft_status find_sampler(wf_runner *self, int64_t rows, wf_sampler **sampler) {
    int index = 0;
    while (1 << index < rows)
        index++;
    wf_sampler_size size = {rows, self->lm->config.vocabulary, self->choices};
    if (!self->samplers[index])
        WF_TRY(wf_sampler_create(self->lm->model->device, size, &self->samplers[index]));
    *sampler = self->samplers[index];
    return WEFT_OK;
}

weft_status wf_runner_decode(wf_runner *runner, wf_variant *variant, const wf_run_batch *batch,
                             wf_sampler **sampler) {
    const wf_run_text *first = &batch->texts[0];
    int64_t rows = wf_next_power_of_two(batch->count);
    compiled run = {DECODE_UNCACHED, wf_min(rows_for(first->length), runner->lm->config.context)};
    if (first->table)
        run = (compiled){DECODE, rows,
                         entries_for(runner, batch->texts, batch->count, BATCH_TABLE_BASE)};
    WF_TRY(find_sampler(runner, rows, sampler));
    WF_TRY(find_program(runner, variant, &run, *sampler));
    WF_TRY(first->table ? set_tables(&run, batch->texts, batch->count)
                        : set_tokens(&run, first->tokens, first->length));
    WF_TRY(set_text_length(runner, &run, first->length));
    WF_TRY(wf_sampler_feed(*sampler, batch->rows, batch->count));
    announce(runner, &run);
    return wf_sampler_run(*sampler, run.program, batch->rows, batch->count, batch->steps);
}
