/* Expressions: literals, operators, calls and conversions, with only the brackets that they need.
 */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "dxbc/numbers.h"
#include "dxbc/write/writer.h"

enum {
    NUMBER_SIZE = 32,
    LARGEST_DECIMAL = 0xfffe /* larger unsigned numbers are nearly always masks */
};

wf_dx_value wf_dx_named(const char *text, wf_dx_type type, int width) {
    return (wf_dx_value){text, type, width, BINDS_TIGHTLY};
}

/* Literals */

/* The fewest digits that give the same float. WGSL reads a literal as a double first. */
static const char *float_text(wf_dx_writer *w, float value) {
    const double largest_plain = 1e9;
    if (value == 0)
        return signbit(value) ? "-0.0f" : "0.0";
    if (value == truncf(value) && fabsf(value) < largest_plain)
        return FORMAT(w, "%.0f.0", (double)value);
    char text[NUMBER_SIZE];
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        double parsed = strtod(text, NULL);
        if (fabs(parsed) <= FLT_MAX && (float)parsed == value)
            break;
    }
    char *comma = strchr(text, ','); /* the host program may have set a locale */
    if (comma)
        *comma = '.';
    return FORMAT(w, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static wf_dx_value literal(wf_dx_writer *w, uint32_t bits, wf_dx_type type) {
    wf_dx_value value = {.type = type, .width = 1, .constant = true};
    if (type == TYPE_BOOL) {
        value.text = bits ? "true" : "false";
    } else if (type == TYPE_U32) {
        value.text = FORMAT(w, bits <= LARGEST_DECIMAL ? "%uu" : "0x%xu", bits);
    } else if (type == TYPE_I32) {
        value.text = FORMAT(w, bits == SIGN_BIT ? "i32(%d)" : "%di", (int32_t)bits);
    } else if (wf_dx_is_finite(bits)) {
        value.text = float_text(w, wf_dx_float_of(bits));
    } else {
        value.text = FORMAT(w, "%s(0x%xu)", wf_dx_helper_name(w, HELPER_FLOAT, 1), bits);
        value.constant = false;
    }
    value.binds = value.text[0] == '-' ? BINDS_AS_PREFIX : BINDS_TIGHTLY;
    return value;
}

wf_dx_value wf_dx_splat(wf_dx_writer *w, uint32_t bits, int width, wf_dx_type type) {
    return wf_dx_widen(w, literal(w, bits, type), width);
}

wf_dx_value wf_dx_uint(wf_dx_writer *w, uint32_t value) {
    return literal(w, value, TYPE_U32);
}

wf_dx_value wf_dx_literals(wf_dx_writer *w, const uint32_t *bits, int count, wf_dx_type type) {
    wf_dx_value parts[LANE_COUNT] = {literal(w, bits[0], type)};
    bool all_same = true;
    for (int i = 1; i < count; i++) {
        parts[i] = literal(w, bits[i], type);
        all_same &= bits[i] == bits[0];
    }
    return all_same ? wf_dx_widen(w, parts[0], count) : wf_dx_construct(w, parts, count);
}

/* Names */

const char *wf_dx_new_temporary(wf_dx_writer *w) {
    return FORMAT(w, "tmp%d", w->temporary_count++);
}

wf_dx_value wf_dx_bind(wf_dx_writer *w, wf_dx_value value) {
    const char *name = wf_dx_new_temporary(w);
    wf_dx_line(w, "let %s = %s;", name, value.text);
    return wf_dx_named(name, value.type, value.width);
}

wf_dx_value wf_dx_reusable(wf_dx_writer *w, wf_dx_value value) {
    return strpbrk(value.text, " (") ? wf_dx_bind(w, value) : value;
}

/* Operators and calls */

static const char *bound_at_least(wf_dx_writer *w, wf_dx_value value, wf_dx_binding binds) {
    return value.binds >= binds ? value.text : FORMAT(w, "(%s)", value.text);
}

wf_dx_value wf_dx_prefix(wf_dx_writer *w, const char *sign, wf_dx_value value) {
    if (value.constant)
        value = wf_dx_bind(w, value);
    if (value.type == TYPE_U32 && sign[0] == '-')
        return wf_dx_binary(w, wf_dx_uint(w, 0), "-", value);
    value.text = FORMAT(w, "%s%s", sign, bound_at_least(w, value, BINDS_TIGHTLY));
    value.binds = BINDS_AS_PREFIX;
    return value;
}

wf_dx_value wf_dx_binary(wf_dx_writer *w, wf_dx_value left, const char *sign, wf_dx_value right) {
    if (left.constant && right.constant)
        left = wf_dx_bind(w, left);
    wf_dx_value result = {.type = left.type, .width = (int)wf_max(left.width, right.width)};
    wf_dx_binding left_needs = BINDS_AS_PREFIX;
    wf_dx_binding right_needs = BINDS_AS_PREFIX;
    if (strchr("+-*/%", sign[0])) {
        result.binds = strchr("+-", sign[0]) ? BINDS_AS_SUM : BINDS_AS_PRODUCT;
        left_needs = result.binds;
        right_needs = result.binds + 1;
    } else if (strcmp(sign, "<") == 0 || sign[1] == '=') {
        result.type = TYPE_BOOL;
        left_needs = right_needs = BINDS_AS_SUM;
    }
    result.text = FORMAT(w, "%s %s %s", bound_at_least(w, left, left_needs), sign,
                         bound_at_least(w, right, right_needs));
    return result;
}

static wf_dx_value apply(wf_dx_writer *w, const char *function, wf_dx_value result,
                         const wf_dx_value *arguments, int count) {
    const char *list = "";
    for (int i = 0; i < count; i++) {
        /* Without brackets, "a < b, c >= d" reads as a template. */
        bool is_open = i + 1 < count && arguments[i].type == TYPE_BOOL;
        const char *text = bound_at_least(w, arguments[i], is_open ? BINDS_AS_SUM : BINDS_LOOSELY);
        list = i == 0 ? text : FORMAT(w, "%s, %s", list, text);
    }
    result.text = FORMAT(w, "%s(%s)", function, list);
    result.binds = BINDS_TIGHTLY;
    return result;
}

static bool all_constant(const wf_dx_value *values, int count) {
    for (int i = 0; i < count; i++)
        if (!values[i].constant)
            return false;
    return count > 0;
}

wf_dx_value wf_dx_call(wf_dx_writer *w, const char *function, wf_dx_type type, int width,
                       const wf_dx_value *arguments, int count) {
    return apply(w, function, wf_dx_named(NULL, type, width), arguments, count);
}

wf_dx_value wf_dx_builtin(wf_dx_writer *w, const char *function, wf_dx_value *arguments,
                          int count) {
    if (all_constant(arguments, count))
        arguments[0] = wf_dx_bind(w, arguments[0]);
    return wf_dx_call(w, function, arguments[0].type, arguments[0].width, arguments, count);
}

wf_dx_value wf_dx_construct(wf_dx_writer *w, const wf_dx_value *parts, int count) {
    if (count == 1)
        return parts[0];
    wf_dx_value result = {.type = parts[0].type, .constant = all_constant(parts, count)};
    for (int i = 0; i < count; i++)
        result.width += parts[i].width;
    return apply(w, wf_dx_type_name(result.type, result.width), result, parts, count);
}

wf_dx_value wf_dx_widen(wf_dx_writer *w, wf_dx_value value, int width) {
    if (width <= value.width)
        return value;
    wf_dx_value result = {.type = value.type, .width = width, .constant = value.constant};
    return apply(w, wf_dx_type_name(value.type, width), result, &value, 1);
}

wf_dx_value wf_dx_select(wf_dx_writer *w, wf_dx_value no, wf_dx_value yes, wf_dx_value condition) {
    return wf_dx_builtin(w, "select", ARGUMENTS(no, yes, condition));
}

wf_dx_value wf_dx_swizzle(wf_dx_writer *w, wf_dx_value value, const int *components, int count) {
    if (value.width == 1)
        return wf_dx_widen(w, value, count);
    char letters[LANE_COUNT + 1] = "";
    bool is_whole = count == value.width;
    for (int i = 0; i < count; i++) {
        letters[i] = "xyzw"[components[i]];
        is_whole &= components[i] == i;
    }
    if (is_whole)
        return value;
    value.text = FORMAT(w, "%s.%s", bound_at_least(w, value, BINDS_TIGHTLY), letters);
    value.width = count;
    value.binds = BINDS_TIGHTLY;
    return value;
}

wf_dx_value wf_dx_component(wf_dx_writer *w, wf_dx_value value, int component) {
    return wf_dx_swizzle(w, value, &component, 1);
}

/* Conversions */

wf_dx_value wf_dx_convert(wf_dx_writer *w, wf_dx_value value, wf_dx_type type) {
    value = wf_dx_builtin(w, wf_dx_type_name(type, value.width), &value, 1);
    value.type = type;
    return value;
}

wf_dx_value wf_dx_reinterpret(wf_dx_writer *w, wf_dx_value value, wf_dx_type type) {
    if (value.type == type)
        return value;
    int width = value.width;
    wf_dx_type other = value.type == TYPE_BOOL ? type : value.type;
    wf_dx_type integer = other == TYPE_I32 ? TYPE_I32 : TYPE_U32;
    if (type == TYPE_BOOL)
        return wf_dx_binary(w, wf_dx_reinterpret(w, value, integer),
                            "!=", wf_dx_splat(w, 0, width, integer));
    if (value.type == TYPE_BOOL) {
        wf_dx_value mask = wf_dx_select(w, wf_dx_splat(w, 0, width, integer),
                                        wf_dx_splat(w, TRUE_BITS, width, integer), value);
        return wf_dx_reinterpret(w, mask, type);
    }
    if (type != TYPE_F32 && value.type != TYPE_F32)
        return wf_dx_convert(w, value, type);
    value = wf_dx_builtin(w, FORMAT(w, "bitcast<%s>", wf_dx_type_name(type, width)), &value, 1);
    value.type = type;
    return value;
}

wf_dx_value wf_dx_call_helper(wf_dx_writer *w, wf_dx_helper which, const wf_dx_value *arguments,
                              int count) {
    int width = arguments[0].width;
    return wf_dx_call(w, wf_dx_helper_name(w, which, width), wf_dx_helper_type(which), width,
                      arguments, count);
}

wf_dx_value wf_dx_saturate(wf_dx_writer *w, wf_dx_value value) {
    if (w->shader->options->assume_no_nan)
        return wf_dx_builtin(w, "saturate", &value, 1);
    return wf_dx_call_helper(w, HELPER_SATURATE, &value, 1);
}
