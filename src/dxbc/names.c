#include "dxbc/names.h"

#include <string.h>

#include "base/random.h"

enum {
    MOST_LENGTH = 64,
    FIRST_CAPACITY = 32
};

#define DIGITS "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

struct wf_dx_name {
    const char *text;
    int repeats; /* how often it was asked for again */
};

/* WGSL's keywords and reserved words. */
static const char reserved_words[] =
    " NULL Self abstract active alias alignas alignof as asm asm_fragment async attribute auto "
    "await become binding_array break case cast catch class co_await co_return co_yield coherent "
    "column_major common compile compile_fragment concept const const_assert const_cast consteval "
    "constexpr constinit continue continuing crate debugger decltype default delete demote "
    "demote_to_helper diagnostic discard do dynamic_cast else enable enum explicit export extends "
    "extern external fallthrough false filter final finally fn for friend from fxgroup get goto "
    "groupshared highp if impl implements import inline instanceof interface layout let loop lowp "
    "macro macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept "
    "noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator "
    "override package packoffset partition pass patch pixelfragment precise precision premerge "
    "priv protected pub public readonly ref regardless register reinterpret_cast require requires "
    "resource restrict return self set shared sizeof smooth snorm static static_assert static_cast "
    "std struct subroutine super switch target template this thread_local throw trait true try "
    "type typedef typeid typename typeof union unless unorm unsafe unsized use using var varying "
    "virtual volatile wgsl where while with writeonly yield "
    /* Types, which some compilers also keep from members. */
    "array atomic bool f16 f32 f64 i32 i64 ptr sampler sampler_comparison u32 u64 ";

/* What the output refers to, and a global would hide or be hidden by. */
static const char used_words[] =
    " abs all any arrayLength bitcast ceil clamp cos countLeadingZeros countOneBits dot dpdx "
    "dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine exp2 extractBits firstTrailingBit floor fract "
    "insertBits inverseSqrt log2 max min reverseBits round saturate select sin sqrt "
    "storageBarrier trunc unpack2x16float workgroupBarrier workgroupUniformLoad "
    "function private read read_write storage uniform workgroup write "
    "main vertex_main pixel_main input global_invocation_id local_invocation_id "
    "local_invocation_index workgroup_id "
    "at element expected layer level old result row slot value word ";

/* Each of these starts a family of WGSL's names, or of the writer's. */
static const char *const used_prefixes[] = {"d3d_",
                                            "texture_",
                                            "textureBarrier",
                                            "textureDimensions",
                                            "textureGather",
                                            "textureLoad",
                                            "textureNum",
                                            "textureSample",
                                            "textureStore",
                                            "atomicAdd",
                                            "atomicAnd",
                                            "atomicCompare",
                                            "atomicExchange",
                                            "atomicLoad",
                                            "atomicM",
                                            "atomicOr",
                                            "atomicS",
                                            "atomicXor",
                                            NULL};

/* And these do when a digit follows: locals, vector types and texel formats. */
static const char *const numbered_prefixes[] = {"r", "o", "tmp", "vec", "rg", "rgb", "rgba", NULL};

/* The word is empty if memory has run out. */
static bool is_listed(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = strstr(list, word); at && length > 0; at = strstr(at + 1, word))
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool has_prefix(const char *const *prefixes, const char *word, bool numbered) {
    for (; *prefixes; prefixes++) {
        size_t length = strlen(*prefixes);
        if (strncmp(word, *prefixes, length) == 0 && (!numbered || strspn(word + length, DIGITS)))
            return true;
    }
    return false;
}

/* Keeps letters and digits, with one underscore for each run of anything else between them. */
static const char *make_identifier(wf_arena *arena, const char *wanted) {
    char name[MOST_LENGTH + 2] = "";
    size_t length = 0;
    for (const char *at = wanted; *at && length < MOST_LENGTH; at++) {
        if (!strchr(WORD_LETTERS, *at))
            continue;
        if (length > 0 && !strchr(WORD_LETTERS, at[-1]))
            name[length++] = '_';
        name[length++] = *at;
    }
    if (length == 0)
        return "unnamed";
    return wf_format(arena, "%s%s%s", strspn(name, DIGITS) ? "_" : "", name,
                     is_listed(reserved_words, name) ? "_" : "");
}

static struct wf_dx_name *find(const wf_dx_names *names, const char *text) {
    size_t at = (size_t)wf_hash(WF_HASH_START, text, strlen(text));
    for (;; at++) {
        struct wf_dx_name *entry = &names->table[at & (names->capacity - 1)];
        if (!entry->text || strcmp(entry->text, text) == 0)
            return entry;
    }
}

static bool make_room(wf_arena *arena, wf_dx_names *names) {
    if (2 * names->count < names->capacity)
        return true;
    wf_dx_names grown = {NULL, names->count, names->count ? 2 * names->capacity : FIRST_CAPACITY};
    grown.table = WF_NEW(arena, struct wf_dx_name, grown.capacity);
    if (!grown.table)
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->table[i].text)
            *find(&grown, names->table[i].text) = names->table[i];
    *names = grown;
    return true;
}

static const char *take(wf_arena *arena, wf_dx_names *names, const char *base) {
    if (!make_room(arena, names))
        return base;
    struct wf_dx_name *first = find(names, base);
    struct wf_dx_name *entry = first;
    const char *name = base;
    while (entry->text && !arena->failed) {
        name = wf_format(arena, "%s_%d", base, ++first->repeats);
        entry = find(names, name);
    }
    entry->text = name;
    names->count++;
    return name;
}

const char *wf_dx_name_member(wf_arena *arena, wf_dx_names *names, const char *wanted) {
    return take(arena, names, make_identifier(arena, wanted));
}

const char *wf_dx_name_global(wf_arena *arena, wf_dx_names *names, const char *wanted) {
    const char *name = make_identifier(arena, wanted);
    if (is_listed(used_words, name) || has_prefix(used_prefixes, name, false) ||
        has_prefix(numbered_prefixes, name, true))
        name = wf_format(arena, "_%s", name);
    return take(arena, names, name);
}
