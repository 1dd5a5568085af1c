/* The builtin functions of cooperative matrices. */
#include <string.h>

#include "base/size.h"
#include "wgsl/builtins/builtins.h"

enum {
    ROW_SUM,
    ROW_MAX
};

/* A matrix's place in an array. */
typedef struct window {
    wf_wg_value array, offset, stride;
    bool row_major;
} window;

/* The matrix type that is the call's first template argument, or NULL. */
static wf_wg_type *named_matrix(wf_wg_compiler *c, const wf_wg_call *call, unsigned extension) {
    const wf_wg_value *named = &call->templates[0];
    if (wf_wg_require(c, extension, call->builtin->name) &&
        (named->role != WF_WG_TYPE || named->type->kind != WF_WG_COOPERATIVE))
        wf_wg_fail(c, "the template of %s must start with a subgroup matrix", call->builtin->name);
    return c->status ? NULL : named->type;
}

static bool read_window(wf_wg_compiler *c, const wf_wg_call *call, window *self) {
    const wf_wg_value *layout = &call->templates[call->template_count - 1], *x = call->arguments;
    const char *word = layout->role == WF_WG_WORD ? layout->word->text : "";
    const wf_wg_type *pointer = x[0].type, *array = pointer->element;
    *self = (window){
        .offset = x[1], .stride = x[call->count - 1], .row_major = strcmp(word, "row_major") == 0};
    if (!self->row_major && strcmp(word, "col_major") != 0)
        wf_wg_fail(c, "the template of %s must end with row_major or col_major",
                   call->builtin->name);
    else if (pointer->kind != WF_WG_POINTER || array->kind != WF_WG_ARRAY ||
             !wf_wg_width(array->element) || wf_wg_width(array->element) == 3 ||
             array->leaf == WF_WG_BOOL ||
             (pointer->space != WF_WG_WORKGROUP && pointer->space < WF_WG_STORAGE_READ))
        wf_wg_no_overload(c, call);
    self->array = wf_wg_dereference(c, x[0]);
    return !c->status;
}

/* Whether the whole matrix is inside the array. No step can wrap around unless an earlier test has
 * failed. */
static wf_wg_value is_inside(wf_wg_compiler *c, const window *self, const wf_wg_type *matrix) {
    const uint32_t lines = self->row_major ? matrix->rows : matrix->count;
    const int64_t line_bytes =
        (int64_t)(self->row_major ? matrix->count : matrix->rows) * matrix->element->size;
    const wf_wg_value line =
        wf_wg_u32(c, (uint32_t)wf_ceil_div(line_bytes, self->array.type->element->size));
    const wf_wg_value length = wf_wg_length(c, self->array.place);
    const wf_wg_value room = wf_wg_binary(c, '-', length, self->offset);
    wf_wg_value fits = wf_wg_binary(c, '<', self->offset, length);
    fits = wf_wg_binary(c, '&', fits, wf_wg_binary(c, WF_WG_AT_MOST, line, room));
    if (lines == 1)
        return fits;
    const wf_wg_value widest =
        wf_wg_binary(c, '/', wf_wg_binary(c, '-', room, line), wf_wg_u32(c, lines - 1));
    return wf_wg_binary(c, '&', fits, wf_wg_binary(c, WF_WG_AT_MOST, self->stride, widest));
}

/* Loads a matrix of `type`, or stores the one whose id is `stored`. */
static wf_wg_value transfer(wf_wg_compiler *c, const window *self, wf_wg_type *type,
                            uint32_t stored) {
    const wf_wg_value first = wf_wg_reference_part(c, self->array, wf_wg_id(c, self->offset), 0);
    if (c->status)
        return wf_wg_nothing(c);
    uint32_t operands[5] = {wf_wg_address(c, first.place), stored};
    int count = stored ? 2 : 1;
    operands[count++] = wf_wg_u32_id(c, self->row_major ? SpvCooperativeMatrixLayoutRowMajorKHR
                                                        : SpvCooperativeMatrixLayoutColumnMajorKHR);
    operands[count++] = wf_wg_id(c, self->stride);
    operands[count++] = wf_wg_memory_access(c, first.place->variable->space);
    if (!stored)
        return wf_wg_instruction(c, SpvOpCooperativeMatrixLoadKHR, type, operands, count);
    wf_wg_emit(c, SpvOpCooperativeMatrixStoreKHR, operands, count);
    return wf_wg_nothing(c);
}

/* In a checked shader, a matrix that is not all inside its array loads as zeros and is not stored.
 */
static wf_wg_value checked_transfer(wf_wg_compiler *c, const window *self, wf_wg_type *type,
                                    uint32_t stored) {
    if (!c->options->checked)
        return transfer(c, self, type, stored);
    const uint32_t condition = wf_wg_id(c, is_inside(c, self, type)), before = c->module.block;
    wf_wg_label inside = wf_wg_new_label(c), merge = wf_wg_new_label(c);
    wf_wg_branch_if(c, condition, &inside, &merge, &merge);
    wf_wg_enter(c, &inside);
    const wf_wg_value loaded = transfer(c, self, type, stored);
    wf_wg_branch(c, &merge);
    wf_wg_enter(c, &merge);
    if (stored)
        return loaded;
    return wf_wg_instruction(c, SpvOpPhi, type,
                             WF_WG_WORDS(loaded.id, inside.id, wf_wg_zero_of(c, type).id, before));
}

static wf_wg_value emit_load(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_type *type = named_matrix(c, call, WF_WG_ENABLE_MATRICES);
    window self;
    return type && read_window(c, call, &self) ? checked_transfer(c, &self, type, 0)
                                               : wf_wg_nothing(c);
}

static wf_wg_value emit_store(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value matrix = call->arguments[2];
    window self;
    if (!read_window(c, call, &self) || matrix.type->kind != WF_WG_COOPERATIVE ||
        call->arguments[0].type->space == WF_WG_STORAGE_READ)
        return wf_wg_no_overload(c, call);
    return checked_transfer(c, &self, matrix.type, matrix.id);
}

static bool has_use(const wf_wg_type *type, wf_wg_use use) {
    return type->kind == WF_WG_COOPERATIVE && type->use == use;
}

static wf_wg_value emit_multiply_accumulate(wf_wg_compiler *c, const wf_wg_call *call) {
    const wf_wg_value *x = call->arguments;
    const wf_wg_type *left = x[0].type, *right = x[1].type, *sum = x[2].type;
    if (!has_use(left, WF_WG_LEFT) || !has_use(right, WF_WG_RIGHT) || !has_use(sum, WF_WG_RESULT) ||
        left->count != right->rows || left->rows != sum->rows || right->count != sum->count ||
        left->leaf != right->leaf || wf_wg_is_float(left->leaf) != wf_wg_is_float(sum->leaf))
        return wf_wg_no_overload(c, call);
    uint32_t signs = 0;
    if (left->leaf == WF_WG_I32)
        signs |= SpvCooperativeMatrixOperandsMatrixASignedComponentsKHRMask |
                 SpvCooperativeMatrixOperandsMatrixBSignedComponentsKHRMask;
    if (sum->leaf == WF_WG_I32)
        signs |= SpvCooperativeMatrixOperandsMatrixCSignedComponentsKHRMask |
                 SpvCooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask;
    const uint32_t operands[] = {x[0].id, x[1].id, x[2].id, signs};
    return wf_wg_instruction(c, SpvOpCooperativeMatrixMulAddKHR, x[2].type, operands,
                             signs ? 4 : 3);
}

static wf_wg_value emit_length(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_type *type = named_matrix(c, call, WF_WG_ENABLE_MATRIX_ELEMENTS);
    return type ? wf_wg_length(c, &(wf_wg_place){.type = type}) : wf_wg_nothing(c);
}

static wf_wg_value emit_transpose(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_type *type = named_matrix(c, call, WF_WG_ENABLE_MATRIX_MATH);
    const wf_wg_type *from = call->arguments[0].type;
    if (!type || !has_use(from, WF_WG_RESULT) || type->use != WF_WG_RIGHT ||
        type->rows != from->count || type->count != from->rows || type->leaf != from->leaf)
        return wf_wg_fail(
            c, "subgroupMatrixTranspose makes a right matrix from a result matrix of the "
               "same component, with its rows and columns exchanged");
    wf_wg_use_feature(c, WF_WGSL_MATRIX_MATH);
    wf_wg_capability(c, SpvCapabilityCooperativeMatrixConversionsNV);
    return WF_WG_APPLY(c, SpvOpCooperativeMatrixTransposeNV, type, call->arguments[0]);
}

/* The function of two components that a reduction calls. */
static uint32_t combiner(wf_wg_compiler *c, const wf_wg_builtin *builtin, wf_wg_kind leaf) {
    uint32_t *function = &c->module.combiners[builtin->detail][leaf];
    if (*function)
        return *function;
    wf_wg_words *out = &c->module.functions;
    const uint32_t type = wf_wg_type_id(c, wf_wg_scalar(c, leaf)),
                   op = wf_wg_op_for(builtin->ops, leaf);
    const uint32_t signature =
        wf_wg_declare(c, SpvOpTypeFunction, 0, WF_WG_WORDS(type, type, type));
    const uint32_t a = wf_wg_new_id(c), b = wf_wg_new_id(c), label = wf_wg_new_id(c),
                   result = wf_wg_new_id(c);
    *function = wf_wg_new_id(c);
    wf_wg_write(c, out, SpvOpFunction,
                WF_WG_WORDS(type, *function, SpvFunctionControlMaskNone, signature));
    wf_wg_write(c, out, SpvOpFunctionParameter, WF_WG_WORDS(type, a));
    wf_wg_write(c, out, SpvOpFunctionParameter, WF_WG_WORDS(type, b));
    wf_wg_write(c, out, SpvOpLabel, &label, 1);
    if (op & WF_WG_EXTENDED)
        wf_wg_write(c, out, SpvOpExtInst,
                    WF_WG_WORDS(type, result, WF_WG_GLSL_ID, op - WF_WG_EXTENDED, a, b));
    else
        wf_wg_write(c, out, op, WF_WG_WORDS(type, result, a, b));
    wf_wg_write(c, out, SpvOpReturnValue, &result, 1);
    wf_wg_write(c, out, SpvOpFunctionEnd, NULL, 0);
    return *function;
}

static wf_wg_value emit_row_reduction(wf_wg_compiler *c, const wf_wg_call *call) {
    wf_wg_type *type = named_matrix(c, call, WF_WG_ENABLE_MATRIX_MATH);
    const wf_wg_type *from = call->arguments[0].type;
    if (!type || !has_use(from, WF_WG_RESULT) || type->use != WF_WG_RESULT ||
        type->rows != from->rows || type->leaf != from->leaf || type->leaf == WF_WG_BF16)
        return wf_wg_fail(c,
                          "%s makes a result matrix from one of the same rows and component, which "
                          "is not bf16",
                          call->builtin->name);
    wf_wg_use_feature(c, WF_WGSL_MATRIX_MATH);
    wf_wg_capability(c, SpvCapabilityCooperativeMatrixReductionsNV);
    return wf_wg_instruction(c, SpvOpCooperativeMatrixReduceNV, type,
                             WF_WG_WORDS(call->arguments[0].id, SpvCooperativeMatrixReduceRowMask,
                                         combiner(c, call->builtin, type->leaf)));
}

const wf_wg_builtin wf_wg_cooperative_builtins[] = {
    {"subgroupMatrixLoad", "<<?:?nn", 0, {0}, emit_load},
    {"subgroupMatrixStore", "<-:?n?n", 0, {0}, emit_store},
    {"subgroupMatrixMultiplyAccumulate", "?:???", 0, {0}, emit_multiply_accumulate},
    {"subgroupMatrixLength", "<u:", 0, {0}, emit_length},
    {"subgroupMatrixTranspose", "<?:?", 0, {0}, emit_transpose},
    {"subgroupMatrixRowSum",
     "<?:?",
     0,
     {SpvOpFAdd, SpvOpIAdd, SpvOpIAdd},
     emit_row_reduction,
     ROW_SUM},
    {"subgroupMatrixRowMax",
     "<?:?",
     0,
     {WF_WG_GLSL(FMax), WF_WG_GLSL(SMax), WF_WG_GLSL(UMax)},
     emit_row_reduction,
     ROW_MAX},
    {0}};
