/* The builtin functions through which invocations work together: barriers, atomics, and the
 * operations of a subgroup. */
#include "wgsl/builtins/builtins.h"

static void barrier(wf_wg_compiler *c, SpvScope scope, uint32_t memory) {
    uint32_t semantics = SpvMemorySemanticsAcquireReleaseMask | memory;
    if (wf_wg_has_vulkan_memory(c))
        semantics |= SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    const uint32_t scope_id = wf_wg_u32_id(c, scope);
    const uint32_t semantics_id = wf_wg_u32_id(c, semantics);
    /* Lavapipe would take a subgroup's barrier for the whole workgroup's, and lose count. */
    if (scope == SpvScopeSubgroup && c->options->features & WF_WGSL_LOCKSTEP)
        wf_wg_emit(c, SpvOpMemoryBarrier, WF_WG_WORDS(scope_id, semantics_id));
    else
        wf_wg_emit(c, SpvOpControlBarrier, WF_WG_WORDS(scope_id, scope_id, semantics_id));
}

static wf_wg_value emit_barrier(wf_wg_compiler *c, const wf_wg_call *call) {
    barrier(c, SpvScopeWorkgroup, call->builtin->detail);
    return wf_wg_nothing(c);
}

static wf_wg_value emit_subgroup_barrier(wf_wg_compiler *c, const wf_wg_call *call) {
    /* A device with cooperative matrices has subgroups, whether or not the options say so. */
    if (!wf_wg_has_vulkan_memory(c))
        wf_wg_use_feature(c, WF_WGSL_SUBGROUPS);
    wf_wg_capability(c, SpvCapabilityGroupNonUniform);
    barrier(c, SpvScopeSubgroup, call->builtin->detail);
    return wf_wg_nothing(c);
}

/* Fills in the pointer, the scope and the relaxed semantics that every atomic instruction has. */
static void begin_atomic(wf_wg_compiler *c, const wf_wg_place *place, uint32_t operands[3]) {
    const SpvScope device = wf_wg_has_vulkan_memory(c) ? SpvScopeQueueFamily : SpvScopeDevice;
    operands[0] = wf_wg_address(c, place);
    operands[1] =
        wf_wg_u32_id(c, place->variable->space == WF_WG_WORKGROUP ? SpvScopeWorkgroup : device);
    operands[2] = wf_wg_u32_id(c, SpvMemorySemanticsMaskNone);
}

static wf_wg_value emit_atomic(wf_wg_compiler *c, const wf_wg_call *call) {
    uint32_t operands[4];
    begin_atomic(c, call->arguments[0].place, operands);
    operands[3] = call->count > 1 ? wf_wg_id(c, call->arguments[1]) : 0;
    if (call->op != SpvOpAtomicStore)
        return wf_wg_instruction(c, call->op, call->type, operands, 2 + call->count);
    wf_wg_emit(c, SpvOpAtomicStore, operands, 4);
    return wf_wg_nothing(c);
}

static wf_wg_value emit_compare_exchange(wf_wg_compiler *c, const wf_wg_call *call) {
    static const char *const names[] = {"old_value", "exchanged"};
    uint32_t operands[6];
    begin_atomic(c, call->arguments[0].place, operands);
    operands[3] = operands[2];
    operands[4] = wf_wg_id(c, call->arguments[2]);
    operands[5] = wf_wg_id(c, call->arguments[1]);
    wf_wg_value parts[2] = {
        wf_wg_instruction(c, SpvOpAtomicCompareExchange, call->type, operands, 6)};
    parts[1] = wf_wg_binary(c, WF_WG_EQUAL, parts[0], call->arguments[1]);
    return wf_wg_compose(c, wf_wg_pair(c, names, call->type, parts[1].type), parts);
}

static wf_wg_value emit_uniform_load(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value pointer = call->arguments[0];
    if (pointer.type->kind != WF_WG_POINTER || pointer.type->space != WF_WG_WORKGROUP)
        return wf_wg_no_overload(c, call);
    barrier(c, SpvScopeWorkgroup, SpvMemorySemanticsWorkgroupMemoryMask);
    wf_wg_value value;
    if (pointer.type->element->kind == WF_WG_ATOMIC) {
        uint32_t operands[3];
        begin_atomic(c, pointer.place, operands);
        value = wf_wg_instruction(c, SpvOpAtomicLoad, pointer.type->element->element, operands, 3);
    } else {
        value = wf_wg_load(c, wf_wg_dereference(c, pointer));
    }
    barrier(c, SpvScopeWorkgroup, SpvMemorySemanticsWorkgroupMemoryMask);
    return value;
}

/* Like wgpu, this does not ask for `enable subgroups;`. */
static wf_wg_value on_subgroup(wf_wg_compiler *c, const wf_wg_call *call, SpvCapability capability,
                               const uint32_t *operands, int count) {
    wf_wg_use_feature(c, WF_WGSL_SUBGROUPS);
    wf_wg_capability(c, SpvCapabilityGroupNonUniform);
    wf_wg_capability(c, capability);
    uint32_t words[3] = {wf_wg_u32_id(c, SpvScopeSubgroup)};
    for (int i = 0; i < count; i++)
        words[i + 1] = operands[i];
    return wf_wg_instruction(c, call->op, call->result, words, count + 1);
}

/* The detail is the instruction's capability. */
static wf_wg_value emit_exchange(wf_wg_compiler *c, const wf_wg_call *call) {
    uint32_t operands[2] = {0};
    for (int i = 0; i < call->count; i++)
        operands[i] = wf_wg_id(c, call->arguments[i]);
    return on_subgroup(c, call, call->builtin->detail, operands, call->count);
}

/* The detail is the group operation. */
static wf_wg_value emit_reduction(wf_wg_compiler *c, const wf_wg_call *call) {
    return on_subgroup(c, call, SpvCapabilityGroupNonUniformArithmetic,
                       WF_WG_WORDS(call->builtin->detail, wf_wg_id(c, call->arguments[0])));
}

/* The detail is the direction. */
static wf_wg_value emit_swap(wf_wg_compiler *c, const wf_wg_call *call) {
    return on_subgroup(
        c, call, SpvCapabilityGroupNonUniformQuad,
        WF_WG_WORDS(wf_wg_id(c, call->arguments[0]), wf_wg_u32_id(c, call->builtin->detail)));
}

#define GROUP(name) SpvOpGroupNonUniform##name
#define ATOMIC(name, signature, ...) {name, signature, WF_WG_OF_WORDS, {__VA_ARGS__}, emit_atomic}
#define EXCHANGE(name, signature, domain, op, capability)                                          \
    {name, signature, domain, {GROUP(op)}, emit_exchange, SpvCapabilityGroupNonUniform##capability}
#define REDUCTION(name, domain, operation, ...)                                                    \
    {name, "T:T", domain, {__VA_ARGS__}, emit_reduction, SpvGroupOperation##operation}

const wf_wg_builtin wf_wg_collective_builtins[] = {
    {"workgroupBarrier", "-:", 0, {0}, emit_barrier, SpvMemorySemanticsWorkgroupMemoryMask},
    {"storageBarrier", "-:", 0, {0}, emit_barrier, SpvMemorySemanticsUniformMemoryMask},
    {"subgroupBarrier", "-:", 0, {0}, emit_subgroup_barrier, SpvMemorySemanticsWorkgroupMemoryMask},
    {"workgroupUniformLoad", "?:?", 0, {0}, emit_uniform_load},

    ATOMIC("atomicLoad", "T:A", SpvOpAtomicLoad),
    ATOMIC("atomicStore", "-:AT", SpvOpAtomicStore),
    ATOMIC("atomicAdd", "T:AT", SpvOpAtomicIAdd),
    ATOMIC("atomicSub", "T:AT", SpvOpAtomicISub),
    ATOMIC("atomicMax", "T:AT", 0, SpvOpAtomicSMax, SpvOpAtomicUMax),
    ATOMIC("atomicMin", "T:AT", 0, SpvOpAtomicSMin, SpvOpAtomicUMin),
    ATOMIC("atomicAnd", "T:AT", SpvOpAtomicAnd),
    ATOMIC("atomicOr", "T:AT", SpvOpAtomicOr),
    ATOMIC("atomicXor", "T:AT", SpvOpAtomicXor),
    ATOMIC("atomicExchange", "T:AT", SpvOpAtomicExchange),
    {"atomicCompareExchangeWeak", "?:ATT", WF_WG_OF_WORDS, {0}, emit_compare_exchange},

    REDUCTION("subgroupAdd", WF_WG_OF_NUMBERS, Reduce, GROUP(FAdd), GROUP(IAdd), GROUP(IAdd)),
    REDUCTION("subgroupMul", WF_WG_OF_NUMBERS, Reduce, GROUP(FMul), GROUP(IMul), GROUP(IMul)),
    REDUCTION("subgroupMax", WF_WG_OF_NUMBERS, Reduce, GROUP(FMax), GROUP(SMax), GROUP(UMax)),
    REDUCTION("subgroupMin", WF_WG_OF_NUMBERS, Reduce, GROUP(FMin), GROUP(SMin), GROUP(UMin)),
    REDUCTION("subgroupAnd", WF_WG_OF_WORDS, Reduce, GROUP(BitwiseAnd)),
    REDUCTION("subgroupOr", WF_WG_OF_WORDS, Reduce, GROUP(BitwiseOr)),
    REDUCTION("subgroupXor", WF_WG_OF_WORDS, Reduce, GROUP(BitwiseXor)),
    REDUCTION("subgroupExclusiveAdd", WF_WG_OF_NUMBERS, ExclusiveScan, GROUP(FAdd), GROUP(IAdd),
              GROUP(IAdd)),
    REDUCTION("subgroupExclusiveMul", WF_WG_OF_NUMBERS, ExclusiveScan, GROUP(FMul), GROUP(IMul),
              GROUP(IMul)),
    REDUCTION("subgroupInclusiveAdd", WF_WG_OF_NUMBERS, InclusiveScan, GROUP(FAdd), GROUP(IAdd),
              GROUP(IAdd)),
    REDUCTION("subgroupInclusiveMul", WF_WG_OF_NUMBERS, InclusiveScan, GROUP(FMul), GROUP(IMul),
              GROUP(IMul)),

    {"subgroupElect", "b:", 0, {GROUP(Elect)}, emit_exchange, SpvCapabilityGroupNonUniform},
    EXCHANGE("subgroupAll", "b:b", 0, All, Vote),
    EXCHANGE("subgroupAny", "b:b", 0, Any, Vote),
    EXCHANGE("subgroupBallot", "U:b", 0, Ballot, Ballot),
    EXCHANGE("subgroupBroadcast", "T:Tn", WF_WG_OF_NUMBERS, Broadcast, Ballot),
    EXCHANGE("subgroupBroadcastFirst", "T:T", WF_WG_OF_NUMBERS, BroadcastFirst, Ballot),
    EXCHANGE("subgroupShuffle", "T:Tn", WF_WG_OF_NUMBERS, Shuffle, Shuffle),
    EXCHANGE("subgroupShuffleXor", "T:Tu", WF_WG_OF_NUMBERS, ShuffleXor, Shuffle),
    EXCHANGE("subgroupShuffleUp", "T:Tu", WF_WG_OF_NUMBERS, ShuffleUp, ShuffleRelative),
    EXCHANGE("subgroupShuffleDown", "T:Tu", WF_WG_OF_NUMBERS, ShuffleDown, ShuffleRelative),
    EXCHANGE("quadBroadcast", "T:Tn", WF_WG_OF_NUMBERS, QuadBroadcast, Quad),
    {"quadSwapX", "T:T", WF_WG_OF_NUMBERS, {GROUP(QuadSwap)}, emit_swap, 0},
    {"quadSwapY", "T:T", WF_WG_OF_NUMBERS, {GROUP(QuadSwap)}, emit_swap, 1},
    {"quadSwapDiagonal", "T:T", WF_WG_OF_NUMBERS, {GROUP(QuadSwap)}, emit_swap, 2},
    {0}};
