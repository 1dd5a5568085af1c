/* Reading numeric literals. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "wgsl/compiler.h"

enum {
    EXPONENT_ROOM = 32,
    HUGE_EXPONENT = 1 << 28
};

static const char decimal[] = "0123456789";

typedef struct literal {
    bool is_hex, is_real;
    const char *whole, *fraction, *suffix;
    size_t whole_digits, fraction_digits;
    long exponent;
} literal;

static literal split(const char *text) {
    literal self = {.is_hex = text[0] == '0' && (text[1] | 0x20) == 'x'};
    const char *digits = self.is_hex ? "0123456789abcdefABCDEF" : decimal;
    self.whole = text + (self.is_hex ? 2 : 0);
    self.whole_digits = strspn(self.whole, digits);
    text = self.fraction = self.whole + self.whole_digits;
    if (*text == '.') {
        self.is_real = true;
        self.fraction_digits = strspn(++self.fraction, digits);
        text = self.fraction + self.fraction_digits;
    }
    if ((*text | 0x20) == (self.is_hex ? 'p' : 'e')) {
        const char *power = text + 1 + (text[1] == '+' || text[1] == '-');
        const size_t length = strspn(power, decimal);
        if (length > 0) {
            self.is_real = true;
            self.exponent =
                wf_max(-HUGE_EXPONENT, wf_min(strtol(text + 1, NULL, 10), HUGE_EXPONENT));
            text = power + length;
        }
    }
    self.suffix = text;
    return self;
}

/* strtod takes its decimal point from the locale, so it is given the digits without one. */
static double real_value(wf_wg_compiler *c, const literal *self) {
    char *text = WF_WG_NEW(c, char, self->whole_digits + self->fraction_digits + EXPONENT_ROOM);
    if (!text)
        return 0;
    sprintf(text, "%s%.*s%.*s%c%ld", self->is_hex ? "0x" : "", (int)self->whole_digits, self->whole,
            (int)self->fraction_digits, self->fraction, self->is_hex ? 'p' : 'e',
            self->exponent - (long)self->fraction_digits * (self->is_hex ? 4 : 1));
    return strtod(text, NULL);
}

/* WF_WG_VOID if the literal cannot have this suffix. */
static wf_wg_kind kind_of(const literal *self, size_t length) {
    const char *suffix = self->suffix;
    if (length == 0)
        return self->is_real ? WF_WG_ABSTRACT_FLOAT : WF_WG_ABSTRACT_INT;
    if (length == 1 && (*suffix == 'i' || *suffix == 'u'))
        return self->is_real ? WF_WG_VOID : *suffix == 'i' ? WF_WG_I32 : WF_WG_U32;
    if (self->is_hex && !self->is_real)
        return WF_WG_VOID;
    if (length == 1 && (*suffix == 'f' || *suffix == 'h'))
        return *suffix == 'f' ? WF_WG_F32 : WF_WG_F16;
    return length == 2 && memcmp(suffix, "lf", 2) == 0 ? WF_WG_F64 : WF_WG_VOID;
}

void wf_wg_read_number(wf_wg_compiler *c, wf_wg_token *token) {
    const char *text = c->source + token->at;
    const literal self = split(text);
    size_t length = 0;
    while ((self.suffix[length] | 0x20) >= 'a' && (self.suffix[length] | 0x20) <= 'z')
        length++;
    token->kind = WF_WG_NUMBER;
    token->length = (uint32_t)(self.suffix + length - text);
    token->number_kind = kind_of(&self, length);
    const bool has_leading_zero =
        !self.is_hex && !self.is_real && self.whole_digits > 1 && *text == '0';
    bool fits;
    if (wf_wg_is_float(token->number_kind)) {
        token->real = real_value(c, &self);
        fits = isfinite(token->real);
    } else {
        errno = 0;
        token->integer = strtoll(text, NULL, self.is_hex ? 16 : 10);
        fits = errno == 0;
    }
    if (length == 2 && (memcmp(self.suffix, "li", 2) == 0 || memcmp(self.suffix, "lu", 2) == 0))
        wf_wg_refuse(c, "64-bit integers are not supported");
    else if (!token->number_kind || has_leading_zero ||
             self.whole_digits + self.fraction_digits == 0)
        wf_wg_fail(c, "%.*s is not a number", (int)token->length, text);
    else if (!fits)
        wf_wg_fail(c, "%.*s is too large", (int)token->length, text);
}
