/* The predeclared types, and the words of their templates. */
#include <string.h>

#include "base/size.h"
#include "wgsl/values.h"

enum {
    MOST_COOPERATIVE_SIDE = 1024
};

/* A name in use: with its template, and with its arguments if it is called. */
typedef struct mention {
    const char *name;
    const wf_wg_value *templates, *arguments;
    int template_count, count;
} mention;

static bool is_word(const wf_wg_value *value, const char *text) {
    return value->role == WF_WG_WORD && strcmp(value->word->text, text) == 0;
}

bool wf_wg_is_template_word(const wf_wg_name *name) {
    static const char *const words[] = {"function",  "private",   "workgroup",     "uniform",
                                        "storage",   "read",      "write",         "read_write",
                                        "row_major", "col_major", "push_constant", "immediate"};
    for (size_t i = 0; i < WF_COUNT(words); i++)
        if (strcmp(name->text, words[i]) == 0)
            return true;
    return false;
}

wf_wg_space wf_wg_space_of(wf_wg_compiler *c, const wf_wg_value *space, const wf_wg_value *access) {
    wf_wg_space found = WF_WG_FUNCTION;
    while (found < WF_WG_STORAGE && !is_word(space, wf_wg_space_name(found)))
        found++;
    if (is_word(space, "push_constant") || is_word(space, "immediate"))
        wf_wg_refuse(c, "the address space %s is not supported", space->word->text);
    else if (found == WF_WG_STORAGE)
        wf_wg_fail(c, "expected an address space");
    else if (access && found != WF_WG_STORAGE_READ)
        wf_wg_fail(c, "only storage takes an access mode");
    else if (access && is_word(access, "read_write"))
        return WF_WG_STORAGE;
    else if (access && !is_word(access, "read"))
        wf_wg_fail(c, "expected read or read_write");
    return found;
}

void wf_wg_check_storable(wf_wg_compiler *c, wf_wg_space space, const wf_wg_type *type) {
    static const unsigned forbidden[] = {
        [WF_WG_FUNCTION] = WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED,
        [WF_WG_PRIVATE] = WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED,
        [WF_WG_WORKGROUP] = WF_WG_HOLDS_COOPERATIVE | WF_WG_UNSIZED,
        [WF_WG_UNIFORM] =
            WF_WG_HOLDS_COOPERATIVE | WF_WG_HOLDS_BOOL | WF_WG_HOLDS_ATOMIC | WF_WG_UNSIZED,
        [WF_WG_STORAGE_READ] = WF_WG_HOLDS_COOPERATIVE | WF_WG_HOLDS_BOOL | WF_WG_HOLDS_ATOMIC,
        [WF_WG_STORAGE] = WF_WG_HOLDS_COOPERATIVE | WF_WG_HOLDS_BOOL};
    if (type->traits & (forbidden[space] | WF_WG_UNSTORABLE))
        wf_wg_fail(c, "%s%s memory cannot hold %s", space == WF_WG_STORAGE_READ ? "read-only " : "",
                   wf_wg_space_name(space), wf_wg_type_name(c, type));
}

static bool has_templates(wf_wg_compiler *c, const mention *self, int least, int most) {
    if (self->template_count < least || self->template_count > most)
        wf_wg_fail(c, "%s cannot take %d template arguments", self->name, self->template_count);
    return !c->status;
}

static wf_wg_type *template_type(wf_wg_compiler *c, const mention *self, int index) {
    if (self->templates[index].role != WF_WG_TYPE)
        return wf_wg_fail(c, "template argument %d of %s must be a type", index + 1, self->name)
            .type;
    return self->templates[index].type;
}

static wf_wg_kind checked_leaf(wf_wg_compiler *c, wf_wg_kind leaf) {
    if (leaf == WF_WG_F16)
        wf_wg_require(c, WF_WG_ENABLE_F16, "f16");
    else if (leaf == WF_WG_BF16)
        wf_wg_require(c, WF_WG_ENABLE_BF16, "bf16");
    return leaf;
}

static wf_wg_kind inferred_leaf(wf_wg_compiler *c, const mention *self, wf_wg_kind leaf) {
    for (int i = 0; i < self->count && leaf; i++) {
        const wf_wg_kind next = self->arguments[i].type->leaf;
        leaf = i == 0 && next == WF_WG_BOOL ? next : wf_wg_common_leaf(leaf, next);
    }
    if (!leaf)
        wf_wg_fail(c, "the arguments of %s have no type in common", self->name);
    return leaf;
}

/* The component of a vector or a matrix: from the letter that ends its name, from its template, or
 * from its arguments. */
static wf_wg_kind component(wf_wg_compiler *c, const mention *self, char letter, wf_wg_kind least) {
    if (letter) {
        has_templates(c, self, 0, 0);
        return checked_leaf(c, letter == 'f'   ? WF_WG_F32
                               : letter == 'h' ? WF_WG_F16
                               : letter == 'i' ? WF_WG_I32
                                               : WF_WG_U32);
    }
    if (self->template_count == 0 && self->arguments)
        return inferred_leaf(c, self, least);
    return has_templates(c, self, 1, 1) ? template_type(c, self, 0)->kind : WF_WG_VOID;
}

static bool is_side(char digit) {
    return digit >= '2' && digit <= '4';
}

static bool is_suffix(const char *text, const char *letters) {
    return !text[0] || (strchr(letters, text[0]) && !text[1]);
}

static wf_wg_type *vector_or_matrix(wf_wg_compiler *c, const mention *self) {
    const char *name = self->name;
    if (strncmp(name, "vec", 3) == 0 && is_side(name[3]) && is_suffix(name + 4, "fhiu")) {
        const wf_wg_kind leaf = component(c, self, name[4], WF_WG_ABSTRACT_INT);
        if (leaf < WF_WG_BOOL || leaf > WF_WG_F64)
            return wf_wg_fail(c, "a vector's component must be a number or bool").type;
        return wf_wg_vector(c, leaf, (uint32_t)(name[3] - '0'));
    }
    if (strncmp(name, "mat", 3) != 0 || !is_side(name[3]) || name[4] != 'x' || !is_side(name[5]) ||
        !is_suffix(name + 6, "fh"))
        return NULL;
    const wf_wg_kind leaf = component(c, self, name[6], WF_WG_ABSTRACT_FLOAT);
    if (leaf < WF_WG_ABSTRACT_FLOAT || leaf > WF_WG_F64)
        return wf_wg_fail(c, "a matrix's component must be a float").type;
    return wf_wg_matrix(c, leaf, (uint32_t)(name[3] - '0'), (uint32_t)(name[5] - '0'));
}

static wf_wg_type *array_type(wf_wg_compiler *c, const mention *self) {
    if (self->template_count == 0 && self->count > 0) {
        wf_wg_type *element = self->arguments[0].type;
        if (wf_wg_is_abstract(element->leaf))
            element = wf_wg_with_leaf(c, element, inferred_leaf(c, self, element->leaf));
        return wf_wg_array(c, element, (uint32_t)self->count);
    }
    if (!has_templates(c, self, 1, 2))
        return wf_wg_scalar(c, WF_WG_VOID);
    wf_wg_type *element = template_type(c, self, 0);
    const bool is_fixed = self->template_count == 2;
    return wf_wg_array(
        c, element,
        is_fixed ? wf_wg_constant_count(c, self->templates[1], 1, "an array's length") : 0);
}

static wf_wg_type *atomic_type(wf_wg_compiler *c, const mention *self) {
    const wf_wg_kind leaf =
        has_templates(c, self, 1, 1) ? template_type(c, self, 0)->kind : WF_WG_VOID;
    if (leaf == WF_WG_F32)
        return wf_wg_refuse(c, "atomic<f32> is not supported").type;
    if (leaf != WF_WG_I32 && leaf != WF_WG_U32)
        return wf_wg_fail(c, "an atomic must be of i32 or u32").type;
    return wf_wg_atomic(c, leaf);
}

static wf_wg_type *pointer_type(wf_wg_compiler *c, const mention *self) {
    if (!has_templates(c, self, 2, 3))
        return wf_wg_scalar(c, WF_WG_VOID);
    const wf_wg_space space = wf_wg_space_of(
        c, &self->templates[0], self->template_count == 3 ? &self->templates[2] : NULL);
    wf_wg_type *element = template_type(c, self, 1);
    wf_wg_check_storable(c, space, element);
    return wf_wg_pointer(c, space, element);
}

static wf_wg_type *cooperative_type(wf_wg_compiler *c, const mention *self, wf_wg_use use) {
    if (!wf_wg_require(c, WF_WG_ENABLE_MATRICES, self->name) || !has_templates(c, self, 3, 3))
        return wf_wg_scalar(c, WF_WG_VOID);
    const wf_wg_kind leaf = template_type(c, self, 0)->kind;
    if (leaf < WF_WG_I32 || leaf > WF_WG_BF16 || leaf == WF_WG_F64)
        return wf_wg_fail(c, "a subgroup matrix must be of f16, bf16, f32, i32 or u32").type;
    const uint32_t columns =
        wf_wg_constant_count(c, self->templates[1], 1, "the number of columns");
    const uint32_t rows = wf_wg_constant_count(c, self->templates[2], 1, "the number of rows");
    if (columns > MOST_COOPERATIVE_SIDE || rows > MOST_COOPERATIVE_SIDE)
        wf_wg_past_limit(c, "rows or columns", MOST_COOPERATIVE_SIDE);
    return wf_wg_cooperative(c, use, leaf, columns, rows);
}

static wf_wg_type *find_type(wf_wg_compiler *c, const mention *self) {
    static const char *const cooperative[] = {"subgroup_matrix_left", "subgroup_matrix_right",
                                              "subgroup_matrix_result"};
    static const char *const lacking[] = {
        "sampler", "sampler_comparison", "binding_array", "i64", "u64", "i8", "u8"};
    const char *name = self->name;
    wf_wg_type *type = vector_or_matrix(c, self);
    if (type)
        return type;
    for (wf_wg_kind kind = WF_WG_BOOL; kind <= WF_WG_BF16; kind++)
        if (strcmp(name, wf_wg_scalar(c, kind)->name) == 0)
            return wf_wg_scalar(c,
                                has_templates(c, self, 0, 0) ? checked_leaf(c, kind) : WF_WG_VOID);
    if (strcmp(name, "array") == 0)
        return array_type(c, self);
    if (strcmp(name, "atomic") == 0)
        return atomic_type(c, self);
    if (strcmp(name, "ptr") == 0)
        return pointer_type(c, self);
    for (wf_wg_use use = WF_WG_LEFT; use <= WF_WG_RESULT; use++)
        if (strcmp(name, cooperative[use]) == 0)
            return cooperative_type(c, self, use);
    for (size_t i = 0; i < WF_COUNT(lacking); i++)
        if (strcmp(name, lacking[i]) == 0)
            return wf_wg_refuse(c, "%s is not supported", name).type;
    return NULL;
}

wf_wg_type *wf_wg_predeclared_type(wf_wg_compiler *c, wf_wg_name *name,
                                   const wf_wg_value *templates, int template_count,
                                   const wf_wg_value *arguments, int count) {
    if (name->type && template_count == 0)
        return name->type;
    wf_wg_type *type =
        find_type(c, &(mention){name->text, templates, arguments, template_count, count});
    /* Such a name as f32 or vec4f always means the same. */
    if (type && template_count == 0 && type->kind != WF_WG_ARRAY &&
        (wf_wg_is_scalar(type) || !is_side(name->text[strlen(name->text) - 1])))
        name->type = type;
    return type;
}
