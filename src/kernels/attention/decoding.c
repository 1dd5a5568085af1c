/* Attention over a paged KV cache, a row at a time, as decoding has it.
 *
 * A workgroup takes some heads of one row that share a key head, so that it reads each key once for
 * all of them. The text is cut into tiles, which are dealt out in turn to the row's parts: any
 * length keeps them evenly busy, and a part can look up its first page before it knows the length.
 * Each reduction group lies along a head, takes four keys of a tile while it fetches those of the
 * next, and keeps a softmax of its own. Those meet at the end, and the parts in join.c.
 *
 * WF_DECODE_ATTENTION also norms and turns the row's query and key. Its first part attends to that
 * key and writes it to the pool, where no workgroup looks for it. Scores are in units of ln 2. */
#include "kernels/attention/decoding.wgsl.h"
#include "kernels/attention/flash.h"
#include "kernels/attention/paged.h"
#include "kernels/cooperative.h"
#include "kernels/reduction_group.h"

#define LOG2_E 1.4426950408889634

enum {
    THREADS = 128,
    SHARE = 2 * WF_VECTOR, /* of a head, in one thread */
    WIDEST = 512,
    MOST_HEADS = 7, /* of a workgroup. Eight overfill the registers, and are faster as two fours. */
    OCCUPANCY = 4,  /* a device holds one in this many of its usual threads, for their registers */
    MOST_PARTS = 32,
    /* Rows that fill the device still have a few parts, lest one long text hold up all. Those come
     * into use one by one as it grows. */
    FEWEST_PARTS = 4,
    KEYS_FOR_A_SPARE_PART = 1024
};

static const wf_reduction four_sums = {WF_COMBINE_SUM, WEFT_F32, WF_VECTOR};

typedef struct layout {
    wf_kernel *kernel;
    const wf_node *node;
    const wf_paged_options *options;
    bool has_own_key, has_norms;
    int width;
    int heads; /* of a workgroup */
    int reduction_groups, tile;
    wf_reduction_group reducers;
    int64_t groups;        /* the workgroups of one part */
    int64_t filling_parts; /* that fill the device */
} layout;

bool wf_suits_decoding(const wf_node *attention) {
    int64_t width = weft_dim(attention->inputs[WF_PAGED_QUERY], 2);
    return width % WF_VECTOR == 0 && width <= WIDEST;
}

static int workgroup_bytes(const layout *self) {
    int sums = self->reduction_groups * self->heads * (self->width + 2);
    return (self->heads * self->width + sums + THREADS * WF_VECTOR) * (int)sizeof(float);
}

/* As many heads as fit, with a reduction group for each to prepare its query. */
static layout lay_out(const wf_target *target, const wf_node *node) {
    const int64_t *dims = node->inputs[WF_PAGED_QUERY]->shape.dims;
    int lanes = (int)wf_next_power_of_two(wf_ceil_div(dims[2], SHARE));
    layout self = {.node = node,
                   .options = node->attributes.paged,
                   .has_own_key = node->op == WF_DECODE_ATTENTION,
                   .has_norms = node->inputs[WF_PAGED_QUERY_NORM],
                   .width = (int)dims[2]};
    for (self.heads = MOST_HEADS;; self.heads--) {
        self.reduction_groups = (int)wf_min(WF_PAGE_SLOTS / WF_VECTOR, THREADS / lanes);
        while (workgroup_bytes(&self) > target->max_workgroup_bytes && self.reduction_groups > 1)
            self.reduction_groups /= 2;
        if (dims[1] / wf_key_heads(node) % self.heads == 0 && self.heads <= self.reduction_groups)
            break;
    }
    self.tile = self.reduction_groups * WF_VECTOR;
    self.reducers = (wf_reduction_group){lanes, 1, self.reduction_groups * lanes};
    self.groups = dims[0] * dims[1] / self.heads;
    self.filling_parts =
        wf_max(wf_busy_threads(target) / OCCUPANCY / (self.groups * self.reducers.threads), 1);
    return self;
}

int64_t wf_decoding_parts(const wf_target *target, const wf_node *attention) {
    const layout self = lay_out(target, attention);
    const int64_t *tables = attention->inputs[WF_PAGED_TABLES]->shape.dims;
    int64_t longest = tables[1] * WF_PAGE_SLOTS;
    if (self.options->window > 0)
        longest = wf_min(longest, self.options->window);
    int64_t parts = wf_min(self.filling_parts, wf_min(wf_ceil_div(longest, self.tile), MOST_PARTS));
    if (tables[0] == 1)
        return parts;
    return wf_max(parts, wf_min(wf_ceil_div(longest, KEYS_FOR_A_SPARE_PART), FEWEST_PARTS));
}

/* ---- Declarations ---- */

static void emit_reader(const layout *self, int input, const char *name) {
    const wf_node *tensor = self->node->inputs[input];
    wf_position place = {tensor->shape, {"row", "head", "column"}, WF_VECTOR, 2};
    wf_line(self->kernel, "fn %s(row: u32, head: u32, column: u32) -> vec4f { return %s; }", name,
            wf_read_node(self->kernel, tensor, place));
}

/* Emits <prefix><name>_share(), for the function of those names that gives one vector. */
static void emit_share_reader(wf_kernel *kernel, const char *prefix, const char *name) {
    wf_define(kernel, "vector", "%s%s", prefix, name);
    wf_line(kernel, "fn %s%s_share(row: u32, head: u32, columns: vec2u) -> Share {", prefix, name);
    wf_emit(kernel, "return Share($vector(row, head, columns.x), $vector(row, head, columns.y));\n"
                    "}\n"
                    "\n");
}

/* Emits readers of the heads as they are, and as they are turned. Those have their norm's weights,
 * but not yet its common factor. */
static void emit_turned_reader(const layout *self, int input, int norm, const char *name) {
    wf_kernel *kernel = self->kernel;
    bool turns = self->node->attributes.length > 0;
    const wf_position column = {WEFT_SHAPE(self->width), {"column"}, WF_VECTOR};
    emit_reader(self, input, name);
    wf_line(kernel, "fn %s_%s(row: u32, head: u32, column: u32) -> vec4f {",
            turns ? "scaled" : "turned", name);
    wf_line(kernel, "return %s(row, head, column) * %s;", name,
            self->has_norms ? wf_read_node(kernel, self->node->inputs[norm], column) : "1");
    wf_line(kernel, "}\n");
    wf_define(kernel, "name", "%s", name);
    if (turns)
        wf_emit(kernel, turning_wgsl);
    if (self->has_norms)
        emit_share_reader(kernel, "", name);
    emit_share_reader(kernel, "turned_", name);
}

static void emit_readers(const layout *self) {
    wf_emit_pool(self->kernel, self->node);
    if (self->node->attributes.length > 0) {
        wf_size_u32(self->kernel, "pairs", self->node->attributes.length);
        emit_reader(self, WF_PAGED_TURNS, "turns");
    }
    emit_turned_reader(self, WF_PAGED_QUERY, WF_PAGED_QUERY_NORM, "query");
    if (!self->has_own_key)
        return;
    emit_turned_reader(self, WF_PAGED_KEY, WF_PAGED_KEY_NORM, "key");
    emit_reader(self, WF_PAGED_VALUE, "value");
    emit_share_reader(self->kernel, "", "value");
}

/* A kernel that overwrites the pool has the attention's result as its second. */
static void emit_stores(const layout *self, const wf_group *group) {
    wf_kernel *kernel = self->kernel;
    const wf_node *node = self->node;
    const wf_node *result = node->graph->nodes.items[node->id + self->has_own_key];
    const wf_position place = {result->shape, {"row", "head", "column"}, WF_VECTOR, 2};
    if (!self->has_own_key) {
        wf_emit_store(kernel, group, "store", &place);
        return;
    }
    wf_operand attended = wf_node_operand(kernel, result), pool = wf_node_operand(kernel, node);
    wf_line(kernel, "fn store(row: u32, head: u32, column: u32, attended: vec4f) {");
    wf_write(kernel, &attended, &place, "attended");
    wf_line(kernel, "}\n");
    wf_line(kernel, "fn keep(slot: u32, head: u32, columns: vec2u, share: Share) {");
    for (int i = 0; i < 2; i++) {
        const char *column = wf_string(kernel, "(head * %d + columns[%d])", self->width, i);
        wf_write(kernel, &pool, &(wf_position){node->shape, {"slot", column}, WF_VECTOR, 1},
                 wf_string(kernel, "share[%d]", i));
    }
    wf_line(kernel, "}\n");
}

static void emit_declarations(const layout *self, const wf_group *group) {
    wf_kernel *kernel = self->kernel;
    emit_readers(self);
    emit_stores(self, group);
    wf_declare_reducers(kernel, self->reducers, four_sums);
    /* A tile waits for its turn in half the registers. */
    bool holds_halves =
        wf_storage_of(self->node->inputs[WF_PAGED_POOL])->storage == WEFT_STORAGE_F16 &&
        kernel->extensions & WF_ENABLE_F16;
    wf_line(kernel, "alias Held = %s;", holds_halves ? "mat4x4h" : "mat4x4f");
    wf_define_flash_extremes(kernel);
    wf_define(kernel, "head_width", "%d", self->width);
    wf_define(kernel, "heads", "%d", self->heads);
    wf_define(kernel, "across", "%d", self->reducers.lanes);
    wf_define(kernel, "threads", "%d", self->reducers.threads);
    wf_define(kernel, "reduction_groups", "%d", self->reduction_groups);
    wf_define(kernel, "tile", "%d", self->tile);
    wf_define(kernel, "in_parts", self->node->attributes.parts > 1 ? "true" : "false");
    wf_emit(kernel, decoding_wgsl);
}

/* ---- main() ---- */

/* Emits a template for each head of the workgroup, which is $h. */
static void each_head(const layout *self, const char *template) {
    for (int head = 0; head < self->heads; head++) {
        wf_define(self->kernel, "h", "%d", head);
        wf_emit(self->kernel, template);
    }
}

/* An expression for four scores, of whose dot products `products` is the thread's share. */
static const char *scores_from(const layout *self, const char *products) {
    wf_kernel *kernel = self->kernel;
    const char *dots = wf_group_total(kernel, self->reducers, four_sums, products);
    if (self->options->cap == 0)
        return dots;
    return wf_capped(kernel, WF_VECTOR, dots,
                     wf_size_f32(kernel, "cap", self->options->cap * LOG2_E));
}

static void emit_place(const layout *self) {
    wf_kernel *kernel = self->kernel;
    const wf_node *positions = self->node->inputs[WF_PAGED_POSITIONS];
    int64_t window = self->options->window;
    wf_size_u32(kernel, "rows", positions->count);
    wf_size_u32(kernel, "head_groups", self->groups / positions->count);
    wf_size_u32(kernel, "parts", self->node->attributes.parts);
    wf_size_u32(kernel, "filling_parts", self->filling_parts);
    if (window > 0)
        wf_size_u32(kernel, "window", window);
    wf_define(kernel, "begin", window > 0 ? "max(length, sizes.window) - sizes.window" : "0u");
    wf_define(kernel, "position", "%s",
              wf_read_node(kernel, positions, (wf_position){positions->shape, {"row"}, 1}));
    wf_define(kernel, "own_keys", "%d", self->has_own_key);
    wf_define(kernel, "spare", "%d", KEYS_FOR_A_SPARE_PART);
    wf_emit(kernel, place_wgsl);
}

static void emit_norms(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_emit(kernel,
            "let q = counted_once(query_share(row, own_head, columns), wanted == columns);\n"
            "let k = counted_once(key_share(row, key_head, columns), wanted == columns);\n"
            "let squares = vec4f(dot_of(q, q), dot_of(k, k), 0, 0);\n");
    wf_line(kernel, "let factors = inverseSqrt(%s.xy / %d + %s);",
            wf_group_total(kernel, self->reducers, four_sums, "squares"), self->width,
            wf_size_f32(kernel, "epsilon", self->node->attributes.value));
    wf_emit(kernel, "own_query *= factors.x;\n"
                    "own_key *= factors.y;\n");
}

/* Each reduction group prepares one query, and then takes all of them. */
static void emit_queries(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_size_f32(kernel, "scale", self->options->scale * LOG2_E);
    wf_emit(kernel, "let own_head = first_head + reducers % $heads;\n"
                    "var own_query = turned_query_share(row, own_head, columns) * sizes.scale;\n");
    if (self->has_own_key)
        wf_emit(kernel, "var own_key = turned_key_share(row, key_head, columns);\n"
                        "let own_value = value_share(row, key_head, columns);\n"
                        "let own_page = page_at(row, length - 1);\n");
    if (self->has_norms)
        emit_norms(self);
    wf_emit(kernel, "if reducers < $heads {\n"
                    "    queries[reducers][columns.x / 4] = own_query[0];\n"
                    "    queries[reducers][columns.y / 4] = own_query[1];\n"
                    "}\n"
                    "workgroupBarrier();\n");
    each_head(self, "let query$h = counted_once(Share(queries[$h][columns.x / 4], "
                    "queries[$h][columns.y / 4]), wanted == columns);\n"
                    "var softmax$h = Softmax($LOWEST, 0, Share());\n");
}

/* One reduction group's softmax starts with the row's own key. */
static void emit_own_key(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_line(kernel, "if part == 0 && length > 0 {");
    each_head(self,
              wf_string(kernel,
                        "let own_scores$h = %s;\n"
                        "if reducers == 0 { softmax$h = Softmax(own_scores$h.x, 1, own_value); }\n",
                        scores_from(self, "vec4f(dot_of(query$h, own_key))")));
    wf_emit(kernel,
            "if reducers == 0 && first_head % sizes.sharing == 0 && own_page < sizes.pages {\n"
            "    let slot = slot_in(own_page, length - 1);\n"
            "    keep(slot, key_head, columns, own_key);\n"
            "    keep(slot, sizes.key_heads + key_head, columns, own_value);\n"
            "}\n"
            "}\n");
}

static void emit_loop(const layout *self) {
    wf_kernel *kernel = self->kernel;
    wf_begin_rolled_loop(kernel, "; start < end;");
    wf_emit(kernel, "let tile = next;\n"
                    "let seen = (start + offsets >= vec4(begin)) & (start + offsets < vec4(end));\n"
                    "start += busy_parts * $tile;\n");
    wf_emit(kernel, fetch_wgsl);
    each_head(self, wf_string(kernel, "softmax$h = attend(softmax$h, %s, seen, tile);\n",
                              scores_from(self, "products(query$h, tile)")));
    wf_line(kernel, "}");
}

void wf_generate_decoding(wf_kernel *kernel, const wf_group *group) {
    layout self = lay_out(kernel->target, group->anchor);
    self.kernel = kernel;
    emit_declarations(&self, group);
    wf_begin_main(kernel, self.groups * self.node->attributes.parts, self.reducers.threads);
    emit_place(&self);
    wf_emit(kernel, fetch_wgsl);
    emit_queries(&self);
    if (self.has_own_key)
        emit_own_key(&self);
    emit_loop(&self);
    each_head(&self, "hand_in(reducers, $h, columns, softmax$h);\n");
    wf_emit(kernel, "workgroupBarrier();\n"
                    "for (var i = thread * 4; i < $heads * $head_width; i += $threads * 4) {\n"
                    "    finish(row, first_head, part, i);\n"
                    "}\n"
                    "}\n");
}
