/* Steps through a number. An integer, or a number with a bound, has no exponent and so few digits
 * that a double holds them exactly. Its value is then known at each byte, and a byte is allowed if
 * some ending gives a number within the bounds. Any other number only has to be well-formed. */
#include <math.h>

#include "base/size.h"
#include "lm/schema/frames.h"

enum phase {
    START,
    AFTER_SIGN,
    AFTER_ZERO,
    IN_INTEGER,
    AFTER_POINT,
    IN_FRACTION,
    AFTER_E,
    AFTER_EXPONENT_SIGN,
    IN_EXPONENT,
    INVALID
};

enum {
    INTEGER_DIGITS = 16, /* up to WF_JSON_MOST_INTEGER */
    BOUNDED_DIGITS = 15,
    FREE_DIGITS = 24,
    EXPONENT_DIGITS = 2
};

static bool is_bounded(const wf_number_rule *rule) {
    return rule->multiple > 0 || isfinite(rule->least) || isfinite(rule->most);
}

static int most_digits(const wf_number_rule *rule, enum phase phase) {
    if (phase >= AFTER_E)
        return EXPONENT_DIGITS;
    return rule->multiple > 0 ? INTEGER_DIGITS : is_bounded(rule) ? BOUNDED_DIGITS : FREE_DIGITS;
}

/* ---- Bounds ---- */

static int64_t power_of_ten(int exponent) {
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

/* Whether the rule allows a number that has the frame's sign and digits, `more` digits after those,
 * and `decimals` of them all after the point. Dividing rounds just as a parser does. */
static bool can_end_with(const wf_number_rule *rule, const wf_frame *frame, int more,
                         int decimals) {
    const bool negative = frame->number.negative;
    const double least = negative ? -rule->most : rule->least;
    const double most = negative ? -rule->least : rule->most;
    const double unit = (double)power_of_ten(decimals);
    const int64_t span = power_of_ten(more);
    const int64_t last = wf_min((frame->number.digits + 1) * span - 1, WF_JSON_MOST_INTEGER);
    if ((double)last / unit < least)
        return false;
    int64_t first = wf_max(frame->number.digits * span, negative); /* there is no -0 */
    first = wf_max(first, (int64_t)fmax(floor(least * unit) - 1, 0));
    while ((double)first / unit < least)
        first++;
    first = wf_round_up(first, wf_max(rule->multiple, 1));
    return first <= last && (double)first / unit <= most;
}

/* It tries each place for the point, and fills the digits that are left with decimals. */
static bool can_end(const wf_number_rule *rule, const wf_frame *frame) {
    const int left = most_digits(rule, frame->phase) - frame->count;
    if (left < (frame->phase == AFTER_POINT))
        return false;
    if (!is_bounded(rule))
        return true;
    for (int whole = 0; whole <= (frame->phase == IN_INTEGER ? left : 0); whole++) {
        const int decimals = rule->multiple > 0 ? 0 : left - whole;
        if (can_end_with(rule, frame, whole + decimals, frame->number.decimals + decimals))
            return true;
    }
    return false;
}

/* ---- Syntax ---- */

static enum phase next_phase(const wf_number_rule *rule, enum phase phase, uint8_t byte) {
    const bool after_digit = phase == AFTER_ZERO || phase == IN_INTEGER;
    if (byte >= '0' && byte <= '9') {
        if (phase <= AFTER_SIGN)
            return byte == '0' ? AFTER_ZERO : IN_INTEGER;
        if (after_digit)
            return phase == IN_INTEGER ? IN_INTEGER : INVALID;
        return phase <= IN_FRACTION ? IN_FRACTION : IN_EXPONENT;
    }
    if (byte == '-' && phase == START)
        return AFTER_SIGN;
    if (byte == '.' && after_digit && rule->multiple == 0)
        return AFTER_POINT;
    if ((byte == 'e' || byte == 'E') && (after_digit || phase == IN_FRACTION) && !is_bounded(rule))
        return AFTER_E;
    return (byte == '+' || byte == '-') && phase == AFTER_E ? AFTER_EXPONENT_SIGN : INVALID;
}

/* Moves the frame on by a byte; false if no allowed number starts so. */
static bool take(const wf_number_rule *rule, wf_frame *frame, uint8_t byte) {
    frame->phase = next_phase(rule, frame->phase, byte);
    if (frame->phase == INVALID)
        return false;
    if (frame->phase == AFTER_SIGN) {
        frame->number.negative = true;
        return wf_number_can_grow(rule, frame);
    }
    const bool is_digit = byte >= '0' && byte <= '9';
    frame->count = frame->phase == AFTER_E ? 0 : frame->count + is_digit;
    if (is_digit && is_bounded(rule)) {
        frame->number.digits = 10 * frame->number.digits + byte - '0';
        frame->number.decimals += frame->phase == IN_FRACTION;
    }
    return can_end(rule, frame);
}

bool wf_number_can_grow(const wf_number_rule *rule, const wf_frame *frame) {
    for (const char *byte = "0123456789.e-"; *byte; byte++) {
        wf_frame longer = *frame;
        if (take(rule, &longer, (uint8_t)*byte))
            return true;
    }
    return false;
}

bool wf_number_is_whole(const wf_number_rule *rule, const wf_frame *frame) {
    const enum phase phase = frame->phase;
    if (phase != AFTER_ZERO && phase != IN_INTEGER && phase != IN_FRACTION && phase != IN_EXPONENT)
        return false;
    return !is_bounded(rule) || can_end_with(rule, frame, 0, frame->number.decimals);
}

bool wf_allows_a_number(const wf_number_rule *rule) {
    return wf_number_can_grow(rule, &(wf_frame){0});
}

bool wf_step_number(wf_frames *frames, const wf_number_rule *rule, wf_frame frame, uint8_t byte) {
    if (next_phase(rule, frame.phase, byte) == INVALID)
        return false;
    if (take(rule, &frame, byte))
        wf_frame_keep(frames, &frame);
    return true;
}
