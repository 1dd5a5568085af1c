/* Instructions, blocks and the module's header. */
#include "wgsl/spirv.h"

#include <string.h>

#include "base/size.h"

enum {
    VERSION_1_6 = 0x10600,
    NAME_WORDS = 16,
    MOST_OPERANDS = 0xfffe,
    MOST_IDS = 0x3fffff /* that every driver takes */
};

uint32_t wf_wg_new_id(wf_wg_compiler *c) {
    if (c->module.last_id + 1 == MOST_IDS)
        wf_wg_past_limit(c, "values in SPIR-V", MOST_IDS);
    return ++c->module.last_id;
}

void wf_wg_append(wf_wg_compiler *c, wf_wg_words *section, const uint32_t *words, int count) {
    if (section->count + count > WF_WG_MAX_MODULE_WORDS)
        wf_wg_past_limit(c, "words of SPIR-V", WF_WG_MAX_MODULE_WORDS);
    for (int i = 0; i < count && !c->status; i++)
        if (section->count < section->capacity)
            section->items[section->count++] = words[i];
        else
            WF_WG_PUSH(c, section, words[i]);
}

static void write_parts(wf_wg_compiler *c, wf_wg_words *section, SpvOp op, const uint32_t *head,
                        int head_count, const uint32_t *tail, int tail_count) {
    if (head_count + tail_count > MOST_OPERANDS)
        wf_wg_past_limit(c, "operands of an instruction", MOST_OPERANDS);
    const uint32_t first = (uint32_t)(1 + head_count + tail_count) << SpvWordCountShift | op;
    wf_wg_append(c, section, &first, 1);
    wf_wg_append(c, section, head, head_count);
    wf_wg_append(c, section, tail, tail_count);
}

void wf_wg_write(wf_wg_compiler *c, wf_wg_words *section, SpvOp op, const uint32_t *operands,
                 int count) {
    write_parts(c, section, op, NULL, 0, operands, count);
}

void wf_wg_capability(wf_wg_compiler *c, SpvCapability capability) {
    wf_wg_words *list = &c->module.capabilities;
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == (uint32_t)capability)
            return;
    WF_WG_PUSH(c, list, capability);
}

void wf_wg_emit(wf_wg_compiler *c, SpvOp op, const uint32_t *operands, int count) {
    if (c->module.block)
        wf_wg_write(c, &c->module.code, op, operands, count);
}

uint32_t wf_wg_emit_result(wf_wg_compiler *c, SpvOp op, uint32_t type, const uint32_t *operands,
                           int count) {
    const uint32_t id = wf_wg_new_id(c);
    if (!c->function)
        wf_wg_refuse(c, "this operation is not supported in a constant expression");
    if (c->module.block)
        write_parts(c, &c->module.code, op, WF_WG_WORDS(type, id), operands, count);
    return id;
}

uint32_t wf_wg_declare(wf_wg_compiler *c, SpvOp op, uint32_t type, const uint32_t *operands,
                       int count) {
    uint32_t short_key[8];
    const size_t length = (size_t)count + 2;
    uint32_t *key = length <= WF_COUNT(short_key) ? short_key : WF_WG_NEW(c, uint32_t, length);
    if (!key)
        return 0;
    key[0] = op;
    key[1] = type;
    for (int i = 0; i < count; i++)
        key[i + 2] = operands[i];
    const int known = wf_table_get(&c->module.declared, key, length * sizeof *key);
    if (known != WF_NOWHERE)
        return (uint32_t)known;
    const uint32_t head[] = {type, wf_wg_new_id(c)};
    write_parts(c, &c->module.declarations, op, head + !type, 2 - !type, operands, count);
    wf_wg_remember(c, &c->module.declared, key, length * sizeof *key, (int)head[1]);
    return head[1];
}

bool wf_wg_has_vulkan_memory(const wf_wg_compiler *c) {
    return c->enabled & WF_WG_ENABLE_MATRICES;
}

wf_wg_label wf_wg_new_label(wf_wg_compiler *c) {
    return (wf_wg_label){wf_wg_new_id(c)};
}

void wf_wg_enter(wf_wg_compiler *c, const wf_wg_label *label) {
    c->module.block = label->named || label->reached ? label->id : 0;
    wf_wg_emit(c, SpvOpLabel, &label->id, 1);
    if (!label->reached)
        wf_wg_end_block(c, SpvOpUnreachable, NULL, 0);
}

void wf_wg_end_block(wf_wg_compiler *c, SpvOp op, const uint32_t *operands, int count) {
    wf_wg_emit(c, op, operands, count);
    c->module.block = 0;
}

void wf_wg_branch(wf_wg_compiler *c, wf_wg_label *to) {
    to->reached |= c->module.block != 0;
    wf_wg_end_block(c, SpvOpBranch, &to->id, 1);
}

void wf_wg_branch_if(wf_wg_compiler *c, uint32_t condition, wf_wg_label *yes, wf_wg_label *no,
                     wf_wg_label *merge) {
    if (!c->module.block)
        return;
    yes->reached = no->reached = true;
    if (merge) {
        merge->named = true;
        wf_wg_emit(c, SpvOpSelectionMerge, WF_WG_WORDS(merge->id, SpvSelectionControlMaskNone));
    }
    wf_wg_end_block(c, SpvOpBranchConditional, WF_WG_WORDS(condition, yes->id, no->id));
}

/* Packs a short name into zeroed words, and gives their number. */
static int pack_name(const char *name, uint32_t *words) {
    int length = 0;
    for (; name[length]; length++)
        words[length / 4] |= (uint32_t)name[length] << (length % 4 * 8);
    return length / 4 + 1;
}

static void write_named(wf_wg_compiler *c, wf_wg_words *out, SpvOp op, uint32_t id,
                        const char *name) {
    uint32_t words[NAME_WORDS] = {0};
    write_parts(c, out, op, &id, id != 0, words, pack_name(name, words));
}

static void write_requirements(wf_wg_compiler *c, wf_wg_words *out) {
    static const struct {
        wf_wgsl_feature feature;
        const char *name;
    } extensions[] = {{WF_WGSL_MATRICES, "SPV_KHR_cooperative_matrix"},
                      {WF_WGSL_RAW_ACCESS, "SPV_NV_raw_access_chains"},
                      {WF_WGSL_BF16, "SPV_KHR_bfloat16"},
                      {WF_WGSL_MATRIX_MATH, "SPV_NV_cooperative_matrix2"}};
    const wf_wg_module *module = &c->module;
    wf_wg_capability(c, SpvCapabilityShader);
    if (wf_wg_has_vulkan_memory(c)) {
        wf_wg_use_feature(c, WF_WGSL_MATRICES);
        wf_wg_capability(c, SpvCapabilityVulkanMemoryModel);
    }
    if (module->features & WF_WGSL_F16)
        wf_wg_capability(c, SpvCapabilityRoundingModeRTE);
    for (int i = 0; i < module->capabilities.count; i++)
        wf_wg_write(c, out, SpvOpCapability, &module->capabilities.items[i], 1);
    for (size_t i = 0; i < WF_COUNT(extensions); i++)
        if (module->features & extensions[i].feature)
            write_named(c, out, SpvOpExtension, 0, extensions[i].name);
    write_named(c, out, SpvOpExtInstImport, WF_WG_GLSL_ID, "GLSL.std.450");
    wf_wg_write(c, out, SpvOpMemoryModel,
                WF_WG_WORDS(SpvAddressingModelLogical, wf_wg_has_vulkan_memory(c)
                                                           ? SpvMemoryModelVulkan
                                                           : SpvMemoryModelGLSL450));
}

static void write_entry_point(wf_wg_compiler *c, wf_wg_words *out) {
    const wf_wg_module *module = &c->module;
    const uint32_t *size = module->workgroup_size;
    uint32_t head[NAME_WORDS] = {SpvExecutionModelGLCompute, WF_WG_MAIN_ID};
    write_parts(c, out, SpvOpEntryPoint, head, 2 + pack_name("main", head + 2),
                module->interface.items, module->interface.count);
    wf_wg_write(c, out, SpvOpExecutionMode,
                WF_WG_WORDS(WF_WG_MAIN_ID, SpvExecutionModeLocalSize, size[0], size[1], size[2]));
    /* Without this, a driver may round toward zero when it converts to f16. */
    if (module->features & WF_WGSL_F16)
        wf_wg_write(c, out, SpvOpExecutionMode,
                    WF_WG_WORDS(WF_WG_MAIN_ID, SpvExecutionModeRoundingModeRTE, 16));
}

void wf_wg_assemble(wf_wg_compiler *c, wf_arena *arena, wf_spirv *spirv) {
    const wf_wg_module *module = &c->module;
    wf_wg_words header = {0};
    wf_wg_append(c, &header, WF_WG_WORDS(SpvMagicNumber, VERSION_1_6, 0, module->last_id + 1, 0));
    write_requirements(c, &header);
    write_entry_point(c, &header);
    if (c->status)
        return;
    const wf_wg_words *sections[] = {&header, &module->decorations, &module->declarations,
                                     &module->functions};
    size_t count = 0;
    for (size_t i = 0; i < WF_COUNT(sections); i++)
        count += (size_t)sections[i]->count;
    uint32_t *words = WF_NEW(arena, uint32_t, count);
    const wf_wgsl_binding *bindings = wf_arena_copy(
        arena, module->bindings.items, (size_t)module->bindings.count * sizeof(wf_wgsl_binding));
    if (!words || !bindings) {
        wf_wg_allocated(c, false);
        return;
    }
    *spirv = (wf_spirv){words,
                        count,
                        module->features,
                        .workgroup_bytes = module->workgroup_bytes,
                        .bindings = bindings,
                        .binding_count = module->bindings.count};
    memcpy(spirv->workgroup_size, module->workgroup_size, sizeof spirv->workgroup_size);
    for (size_t i = 0; i < WF_COUNT(sections); words += sections[i++]->count)
        if (sections[i]->count > 0)
            memcpy(words, sections[i]->items, (size_t)sections[i]->count * sizeof *words);
}
