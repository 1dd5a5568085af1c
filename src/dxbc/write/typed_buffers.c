/* Typed buffers, which WebGPU lacks: an array of words, with functions that unpack and pack the
 * elements as the hardware would. */
#include <limits.h>

#include "dxbc/write/writer.h"

enum {
    HALF_BITS = 16,
    HALF_SIZE_BITS = 15 /* all but the sign; the 11- and 10-bit floats are the top of these */
};

typedef struct channel {
    int lane, bits;
    int word, start;  /* in the element, and in that word */
    uint32_t largest; /* as an integer */
} channel;

typedef struct typed_buffer {
    wf_dx_writer *w;
    const wf_dx_resource *resource;
    const char *name;
    wf_dx_return_type encoding;
    bool is_signed;
    uint32_t per_word; /* elements in one word, if they are smaller; otherwise 0 */
    channel channels[LANE_COUNT];
    int channel_count;
} typed_buffer;

static typed_buffer describe(wf_dx_writer *w, const wf_dx_resource *resource, const char *name) {
    const wf_dx_format *format = resource->format;
    typed_buffer b = {w, resource, name, format->encoding};
    b.is_signed = b.encoding == RETURN_SINT || b.encoding == RETURN_SNORM;
    b.per_word = resource->stride < WORD_SIZE ? WORD_SIZE / resource->stride : 0;
    for (int at = 0; b.channel_count < LANE_COUNT && format->bits[b.channel_count];) {
        int bits = format->bits[b.channel_count];
        b.channels[b.channel_count] =
            (channel){b.channel_count, bits, at / WORD_BITS, at % WORD_BITS,
                      UINT32_MAX >> (WORD_BITS - bits + b.is_signed)};
        b.channel_count++;
        at += bits;
    }
    return b;
}

static const char *word_of(const typed_buffer *b, int word) {
    if (b->per_word)
        return FORMAT(b->w, "%s[element / %uu]", b->name, b->per_word);
    if (b->resource->stride == WORD_SIZE)
        return FORMAT(b->w, "%s[element]", b->name);
    return FORMAT(b->w, "%s[element * %uu + %du]", b->name, b->resource->stride / WORD_SIZE, word);
}

/* Where a channel starts in its word. */
static const char *start_of(const typed_buffer *b, int start) {
    if (!b->per_word)
        return FORMAT(b->w, "%du", start);
    return FORMAT(b->w, "element %% %uu * %uu + %du", b->per_word, b->resource->stride * CHAR_BIT,
                  start);
}

static const char *unpack(const typed_buffer *b, const channel *c) {
    wf_dx_writer *w = b->w;
    const char *word =
        FORMAT(w, b->resource->atomic ? "atomicLoad(&%s)" : "%s", word_of(b, c->word));
    if (c->bits == WORD_BITS)
        return wf_dx_reinterpret(w, wf_dx_named(word, wf_dx_word_type(b->resource), 1),
                                 b->resource->type)
            .text;
    const char *field =
        FORMAT(w, b->is_signed ? "extractBits(i32(%s), %s, %du)" : "extractBits(%s, %s, %du)", word,
               start_of(b, c->start), c->bits);
    switch (b->encoding) {
    case RETURN_UNORM:
    case RETURN_SNORM:
        return FORMAT(w, "%s(i32(%s), %uu)", wf_dx_helper_name(w, HELPER_FRACTION, 1), field,
                      c->largest);
    case RETURN_FLOAT:
        if (c->bits < HALF_BITS)
            field = FORMAT(w, "%s << %du", field, HALF_SIZE_BITS - c->bits);
        return FORMAT(w, "%s(%s)", wf_dx_helper_name(w, HELPER_FROM_HALF, 1), field);
    default:
        return field;
    }
}

/* Gives a u32 whose low bits are the channel. */
static const char *pack(const typed_buffer *b, const channel *c) {
    wf_dx_writer *w = b->w;
    const char *value = FORMAT(w, "value.%c", "xyzw"[c->lane]);
    if (c->bits == WORD_BITS)
        return wf_dx_reinterpret(w, wf_dx_named(value, b->resource->type, 1),
                                 wf_dx_word_type(b->resource))
            .text;
    switch (b->encoding) {
    case RETURN_UNORM:
        return FORMAT(w, "u32(%s(%s) * %u.0 + 0.5)", wf_dx_helper_name(w, HELPER_SATURATE, 1),
                      value, c->largest);
    case RETURN_SNORM:
        return FORMAT(w, "u32(clamp(%s(round(%s * %u.0)), -%ui, %ui))",
                      wf_dx_helper_name(w, HELPER_FTOI, 1), value, c->largest, c->largest,
                      c->largest);
    case RETURN_SINT:
        return FORMAT(w, "u32(clamp(%s, -%ui, %ui))", value, c->largest + 1, c->largest);
    case RETURN_UINT:
        return FORMAT(w, "min(%s, %uu)", value, c->largest);
    default:
        if (c->bits == HALF_BITS)
            return FORMAT(w, "%s(%s)", wf_dx_helper_name(w, HELPER_TO_HALF, 1), value);
        return FORMAT(w, "%s(select(%s, 0.0, %s < 0.0)) >> %du",
                      wf_dx_helper_name(w, HELPER_TO_HALF, 1), value, value,
                      HALF_SIZE_BITS - c->bits);
    }
}

static const char *load_function(const typed_buffer *b, wf_dx_slot *slot) {
    wf_dx_writer *w = b->w;
    const char *type = wf_dx_type_name(b->resource->type, LANE_COUNT);
    const char *lanes[LANE_COUNT];
    for (int i = 0; i < b->channel_count; i++) /* first, since this may write helpers */
        lanes[i] = unpack(b, &b->channels[i]);
    const char *name;
    if (!wf_dx_name_accessor(w, slot, ACCESSOR_LOAD, "load", &name))
        return name;
    wf_text_line(&w->helpers, "// Reads %s.", b->resource->format->name);
    wf_text_line(&w->helpers, "fn %s(element: u32) -> %s {", name, type);
    wf_text_line(&w->helpers, "var value = %s;", wf_dx_missing_texel(w, b->resource).text);
    wf_text_line(&w->helpers, "if element < %s {",
                 wf_dx_element_count(w, b->resource, b->name).text);
    for (int i = 0; i < b->channel_count; i++)
        wf_text_line(&w->helpers, "value.%c = %s;", "xyzw"[i], lanes[i]);
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "return value;");
    wf_text_line(&w->helpers, "}");
    return name;
}

/* An element that shares its word is cleared and then set, so its neighbours' writes survive. */
static void write_word(const typed_buffer *b, int word, const char *bits) {
    wf_text *out = &b->w->helpers;
    const char *place = word_of(b, word);
    if (b->per_word) {
        wf_text_line(out, "atomicAnd(&%s, insertBits(0xffffffffu, 0u, %s, %uu));", place,
                     start_of(b, 0), b->resource->stride * CHAR_BIT);
        wf_text_line(out, "atomicOr(&%s, %s);", place, bits);
    } else {
        wf_text_line(out, b->resource->atomic ? "atomicStore(&%s, %s);" : "%s = %s;", place, bits);
    }
}

static const char *store_function(const typed_buffer *b, wf_dx_slot *slot) {
    wf_dx_writer *w = b->w;
    const char *lanes[LANE_COUNT];
    for (int i = 0; i < b->channel_count; i++)
        lanes[i] = pack(b, &b->channels[i]);
    const char *name;
    if (!wf_dx_name_accessor(w, slot, ACCESSOR_STORE, "store", &name))
        return name;
    wf_text_line(&w->helpers, "// Writes %s.", b->resource->format->name);
    wf_text_line(&w->helpers, "fn %s(element: u32, value: %s) {", name,
                 wf_dx_type_name(b->resource->type, LANE_COUNT));
    wf_text_line(&w->helpers, "if element < %s {",
                 wf_dx_element_count(w, b->resource, b->name).text);
    if (b->channels[0].bits < WORD_BITS)
        wf_text_line(&w->helpers, "var word = 0u;");
    for (const channel *c = b->channels; c < b->channels + b->channel_count; c++) {
        if (c->bits == WORD_BITS) {
            write_word(b, c->word, lanes[c->lane]);
            continue;
        }
        wf_text_line(&w->helpers, "word = insertBits(word, %s, %s, %du);", lanes[c->lane],
                     start_of(b, c->start), c->bits);
        if (c->start + c->bits == WORD_BITS || c->lane == b->channel_count - 1)
            write_word(b, c->word, "word");
    }
    wf_text_line(&w->helpers, "}");
    wf_text_line(&w->helpers, "}");
    return name;
}

wf_dx_value wf_dx_access_typed_buffer(wf_dx_writer *w, const wf_dx_operand *handle) {
    const wf_dx_instruction *instruction = w->step->instruction;
    wf_dx_slot *slot = wf_dx_chosen_slot(w, handle);
    wf_dx_type type = handle->resource->type;
    typed_buffer b = describe(w, handle->resource, slot->name);
    wf_dx_value element = wf_dx_read(w, wf_dx_operand_in_role(instruction, "a"), 1, TYPE_U32);
    if (handle->role == 't')
        return wf_dx_pick_result(
            w, wf_dx_call(w, load_function(&b, slot), type, LANE_COUNT, &element, 1));
    wf_dx_value value = wf_dx_read(w, wf_dx_operand_in_role(instruction, "v"), ALL_LANES, type);
    wf_dx_line(w, "%s(%s, %s);", store_function(&b, slot), element.text, value.text);
    return (wf_dx_value){0};
}
