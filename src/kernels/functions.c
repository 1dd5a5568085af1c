/* The WGSL functions behind the elementwise primitives. WGSL promises little of its own: sin may be
 * off by 2^-11, atan by 4096 units in the last place, and pow is undefined for a negative base.
 *
 * $F, $U and $B are f32, u32 and bool at the kernel's width. A function whose name ends with $width
 * exists once for each width. */
#include <string.h>

#include "kernels/elementwise.h"

typedef struct function {
    const char *call; /* how a template that needs it refers to it */
    const char *source;
} function;

/* A function comes after those that it calls. */
static const function functions[] = {
    /* Some drivers take x != x to be false, so NaN is told by its bits. */
    {"is_nan$width(", "fn is_nan$width(x: $F) -> $B {\n"
                      "    return (bitcast<$U>(x) & $U(0x7fffffff)) > $U(0x7f800000);\n"
                      "}\n"},
    {"least$width(", "fn least$width(a: $F, b: $F) -> $F {\n"
                     "    return select(b, a, is_nan$width(a) | ((a < b) & !is_nan$width(b)));\n"
                     "}\n"},
    {"greatest$width(", "fn greatest$width(a: $F, b: $F) -> $F {\n"
                        "    return select(b, a, is_nan$width(a) | ((a > b) & !is_nan$width(b)));\n"
                        "}\n"},
    /* Unlike clamp, this keeps NaN. */
    {"within$width(", "fn within$width(x: $F, bound: f32) -> $F {\n"
                      "    return select(x, sign(x) * bound, abs(x) > $F(bound));\n"
                      "}\n"},
    {"sigmoid$width(", "fn sigmoid$width(x: $F) -> $F {\n"
                       "    let small = exp(-abs(x));\n"
                       "    return select(small, $F(1), x >= $F()) / (1 + small);\n"
                       "}\n"},
    /* The tail is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7. */
    {"normal_cdf$width(", "fn normal_cdf$width(x: $F) -> $F {\n"
                          "    let t = 1 / (1 + 0.231641888 * abs(x));\n"
                          "    let series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 +\n"
                          "                 t * (-1.453152027 + t * 1.061405429)));\n"
                          "    let tail = 0.5 * t * series * exp(-0.5 * x * x);\n"
                          "    return select(1 - tail, tail, x < $F());\n"
                          "}\n"},
    /* GELU within 2e-6 and its slope within 1e-4, at half the cost. The polynomials are minimax
     * fits: of the tail's logarithm, and of the slope at -a over the bell curve. */
    {"quick_gelu$width(",
     "fn quick_gelu$width(x: $F) -> $F {\n"
     "    let a = abs(x);\n"
     "    let tail = exp2(-1 + a * (-1.15107016 + a * (-0.459368184 + a * (-0.052388065 +\n"
     "               a * (0.00730067982 - a * 0.000502870828)))));\n"
     "    return max(x, $F()) - a * tail;\n"
     "}\n"},
    {"quick_slope$width(",
     "fn quick_slope$width(x: $F) -> $F {\n"
     "    let a = min(abs(x), $F(10));\n"
     "    let low = exp2(-0.72134752 * a * a) * (0.5 + a * (-0.79618594 + a * (0.23730818 +\n"
     "              a * (-0.10166034 + a * (0.02616507 - a * 0.00287552)))));\n"
     "    return select(1 - low, low, x < $F());\n"
     "}\n"},
    /* (1 + tanh(u)) / 2 is sigmoid(2 u), which cannot overflow. */
    {"gelu_gate$width(", "fn gelu_gate$width(x: $F) -> $F {\n"
                         "    return sigmoid$width(1.595769122 * x * (1 + 0.044715 * x * x));\n"
                         "}\n"},
    {"gelu_tanh_slope$width(",
     "fn gelu_tanh_slope$width(wide: $F) -> $F {\n"
     "    let x = within$width(wide, 20);\n"
     "    let gate = gelu_gate$width(x);\n"
     "    return gate + x * gate * (1 - gate) * 1.595769122 * (1 + 0.134145 * x * x);\n"
     "}\n"},
    /* Near 0 this and the next functions sum Taylor's series, which keeps the error relative. */
    {"exp_less_one$width(",
     "fn exp_less_one$width(x: $F) -> $F {\n"
     "    let series = 1 + x * (1 / 2. + x * (1 / 6. + x * (1 / 24. + x * (1 / 120. +\n"
     "                 x * (1 / 720. + x * (1 / 5040. + x / 40320))))));\n"
     "    return select(exp(x) - 1, x * series, abs(x) < $F(0.5));\n"
     "}\n"},
    {"tanh_of$width(", "fn tanh_of$width(x: $F) -> $F {\n"
                       "    let fall = exp_less_one$width(-2 * abs(x));\n"
                       "    let size = -fall / (fall + 2);\n"
                       "    return select(size, -size, x < $F());\n"
                       "}\n"},
    {"erf$width(",
     "fn erf$width(x: $F) -> $F {\n"
     "    let s = x * x;\n"
     "    let series = 1 - s * (1 / 3. - s * (1 / 10. - s * (1 / 42. - s * (1 / 216. -\n"
     "                 s * (1 / 1320. - s * (1 / 9360. - s * (1 / 75600. - s / 685440)))))));\n"
     "    let far = 2 * normal_cdf$width(1.414213562 * within$width(x, 6)) - 1;\n"
     "    return select(far, 1.128379167 * x * series, s < $F(0.7));\n"
     "}\n"},

    /* The rest take scalars. */
    /* No constant expression may be NaN or infinite. */
    {"from_bits(", "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }\n"},
    {"nan_value(", "fn nan_value() -> f32 { return from_bits(0x7fc00000); }\n"},
    {"infinity(", "fn infinity() -> f32 { return from_bits(0x7f800000); }\n"},
    /* They are in the order of the sizes, and those of NaN are above those of infinity. */
    {"size_bits(", "fn size_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }\n"},
    {"with_sign_of(", "fn with_sign_of(x: f32, size: f32) -> f32 {\n"
                      "    return bitcast<f32>(size_bits(size) | (bitcast<u32>(x) & 0x80000000));\n"
                      "}\n"},
    /* log((1 + t) / (1 - t)), for t within 0.18 of 0. */
    {"log_ratio(",
     "fn log_ratio(t: f32) -> f32 {\n"
     "    let s = t * t;\n"
     "    return t * (2 + s * (2 / 3. + s * (2 / 5. + s * (2 / 7. + s * (2 / 9.)))));\n"
     "}\n"},
    /* e and log(m), for a positive x = 2^e m with m between sqrt(1/2) and sqrt(2). */
    {"log_parts(", "fn log_parts(x: f32) -> vec2f {\n"
                   "    let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23;\n"
                   "    let m = bitcast<f32>(bitcast<i32>(x) - (exponent << 23));\n"
                   "    return vec2f(f32(exponent), log_ratio((m - 1) / (m + 1)));\n"
                   "}\n"},
    {"logarithm(", "fn logarithm(x: f32) -> f32 {\n"
                   "    if size_bits(x) < 0x800000 { return -infinity(); }\n"
                   "    if bitcast<u32>(x) > 0x7f800000 { return nan_value(); }\n"
                   "    if bitcast<u32>(x) == 0x7f800000 { return x; }\n"
                   "    let parts = log_parts(x);\n"
                   "    return parts.x * 0.693147181 + parts.y;\n"
                   "}\n"},
    {"log_one_plus(",
     "fn log_one_plus(x: f32) -> f32 {\n"
     "    return select(logarithm(1 + x), log_ratio(x / (2 + x)), x > -0.29 && x < 0.41);\n"
     "}\n"},
    {"high_product(",
     "fn high_product(a: u32, b: u32) -> u32 {\n"
     "    let first = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);\n"
     "    let second = (a & 0xffff) * (b >> 16) + (first & 0xffff);\n"
     "    return (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);\n"
     "}\n"},
    /* 96 bits of 2 / pi. Bit 32 is the first after the point. */
    {"two_over_pi(",
     "fn two_over_pi(first: u32) -> vec3u {\n"
     "    var words = vec4u(0, 0xa2f9836e, 0x4e441529, 0xfc2757d1);\n"
     "    if first >= 32 { words = vec4u(words.yzw, 0xf534ddc0); }\n"
     "    if first >= 64 { words = vec4u(words.yzw, 0xdb629599); }\n"
     "    if first >= 96 { words = vec4u(words.yzw, 0x3c439041); }\n"
     "    if first >= 128 { words = vec4u(words.yzw, 0xfe5163ab); }\n"
     "    let shift = vec3u(first % 32);\n"
     "    return (words.xyz << shift) | ((words.yzw >> vec3u(1)) >> (31 - shift));\n"
     "}\n"},
    /* An angle's nearest quarter turn, and the radians past it. This is Payne and Hanek's
     * reduction: being in integers, it is exact whatever a driver does to float arithmetic. */
    {"quarter_turns(",
     "fn quarter_turns(size: u32) -> vec2f {\n"
     "    if size < 0x3f400000 { return vec2f(0, bitcast<f32>(size)); }\n"
     "    let digits = (size & 0x7fffff) | 0x800000;\n"
     "    let factor = two_over_pi((size >> 23) - 120);\n"
     "    let below = high_product(digits, factor.z);\n"
     "    let low = digits * factor.y + below;\n"
     "    let high = digits * factor.x + high_product(digits, factor.y) + u32(low < below);\n"
     "    let turns = (high + 0x20000000) >> 30;\n"
     "    let past = vec2u(high - (turns << 30), low);\n"
     "    let is_short = past.x >= 0x80000000;\n"
     "    let gap = vec2f(select(past, ~past, is_short));\n"
     "    let angle = (gap.x + gap.y * 0x1p-32) * (1.570796327 * 0x1p-30);\n"
     "    return vec2f(f32(turns), select(angle, -angle, is_short));\n"
     "}\n"},
    /* sin(|x| + more_turns pi / 2). */
    {"turned_sine(",
     "fn turned_sine(x: f32, more_turns: u32) -> f32 {\n"
     "    if size_bits(x) >= 0x7f800000 { return nan_value(); }\n"
     "    let reduced = quarter_turns(size_bits(x));\n"
     "    let turns = u32(reduced.x) + more_turns;\n"
     "    let s = reduced.y * reduced.y;\n"
     "    let odd = 1 - s * (1 / 6. - s * (1 / 120. - s * (1 / 5040. - s / 362880)));\n"
     "    let even = 1 - s * (1 / 2. - s * (1 / 24. - s * (1 / 720. - s / 40320)));\n"
     "    let value = select(reduced.y * odd, even, turns % 2 == 1);\n"
     "    return select(value, -value, turns % 4 >= 2);\n"
     "}\n"},
    /* A GPU divides by way of the reciprocal, so the largest sizes are first shrunk by 2^8. */
    {"angle_of(",
     "fn angle_of(y: f32, x: f32) -> f32 {\n"
     "    let large = max(size_bits(y), size_bits(x));\n"
     "    let small = min(size_bits(y), size_bits(x));\n"
     "    if large > 0x7f800000 { return nan_value(); }\n"
     "    let shrink = select(0u, 0x4000000u, large > 0x7e000000 && large < 0x7f800000);\n"
     "    var ratio = bitcast<f32>(small - shrink) / bitcast<f32>(large - shrink);\n"
     "    if small == large { ratio = 1; }\n"
     "    if small < 0x800000 + shrink { ratio = 0; }\n"
     "    let is_steep = ratio > 0.414213562;\n"
     "    let t = select(ratio, (ratio - 1) / (ratio + 1), is_steep);\n"
     "    let s = t * t;\n"
     "    var angle = t * (1 - s * (1 / 3. - s * (1 / 5. - s * (1 / 7. - s * (1 / 9. -\n"
     "                s * (1 / 11. - s * (1 / 13. - s * (1 / 15. - s / 17))))))));\n"
     "    if is_steep { angle += 0.785398163; }\n"
     "    if size_bits(y) > size_bits(x) { angle = 1.570796327 - angle; }\n"
     "    if bitcast<i32>(x) < 0 { angle = 3.141592654 - angle; }\n"
     "    return with_sign_of(y, angle);\n"
     "}\n"},
    /* Long division of the digits, which is exact. */
    {"remainder_of(",
     "fn remainder_of(a: f32, b: f32) -> f32 {\n"
     "    let both = vec2u(size_bits(a), size_bits(b));\n"
     "    if both.x >= 0x7f800000 || both.y > 0x7f800000 || both.y < 0x800000 {\n"
     "        return nan_value();\n"
     "    }\n"
     "    if both.x < both.y { return a; }\n"
     "    let digits = (both & vec2u(0x7fffff)) | vec2u(0x800000);\n"
     "    var rest = digits.x % digits.y;\n"
     "    for (var gap = (both.x >> 23) - (both.y >> 23); gap > 0; gap -= min(gap, 8u)) {\n"
     "        rest = (rest << min(gap, 8u)) % digits.y;\n"
     "    }\n"
     "    return with_sign_of(a, ldexp(f32(rest), -23) * bitcast<f32>(both.y & 0x7f800000));\n"
     "}\n"},
    /* Small whole exponents multiply, so that 10 squared is 100. For the others, the large part of
     * exponent * log2(base) is a product short enough to be exact. */
    {"positive_power(",
     "fn positive_power(base: f32, exponent: f32) -> f32 {\n"
     "    if exponent == floor(exponent) && exponent > 0 && exponent < 16 {\n"
     "        let bits = (vec4u(u32(exponent)) & vec4u(1, 2, 4, 8)) != vec4u();\n"
     "        let square = base * base;\n"
     "        let fourth = square * square;\n"
     "        let factors = select(vec4f(1), vec4f(base, square, fourth, fourth * fourth), bits);\n"
     "        return factors.x * factors.y * factors.z * factors.w;\n"
     "    }\n"
     "    let extreme = select(0, infinity(), (base > 1) == (exponent > 0));\n"
     "    if size_bits(base) < 0x800000 || size_bits(base) == 0x7f800000 { return extreme; }\n"
     "    let parts = log_parts(base) * vec2f(1, 1.442695041);\n"
     "    if size_bits(exponent) > 0x70000000 || abs(exponent * (parts.x + parts.y)) > 200 {\n"
     "        return extreme;\n"
     "    }\n"
     "    let head = bitcast<f32>(bitcast<u32>(exponent) & 0xfffff000);\n"
     "    let exact = modf(head * parts.x);\n"
     "    let rest = modf(exact.fract + (exponent - head) * parts.x + exponent * parts.y);\n"
     "    let twos = i32(exact.whole + rest.whole);\n"
     "    return ldexp(exp2(rest.fract), twos / 2) * ldexp(1f, twos - twos / 2);\n"
     "}\n"},
    {"power_of(",
     "fn power_of(base: f32, exponent: f32) -> f32 {\n"
     "    if size_bits(exponent) == 0 || bitcast<u32>(base) == 0x3f800000 { return 1; }\n"
     "    if max(size_bits(base), size_bits(exponent)) > 0x7f800000 { return nan_value(); }\n"
     "    let is_whole = size_bits(exponent) >= 0x4b000000 || floor(exponent) == exponent;\n"
     "    if base < 0 && size_bits(base) < 0x7f800000 && !is_whole { return nan_value(); }\n"
     "    let size = select(positive_power(abs(base), exponent), 1, base == -1);\n"
     "    let is_odd = is_whole && size_bits(exponent) < 0x4b800000 && (i32(exponent) & 1) == 1;\n"
     "    return select(size, with_sign_of(base, size), is_odd);\n"
     "}\n"},
    {"integer_power(", "fn integer_power(base: i32, exponent: i32) -> i32 {\n"
                       "    if exponent < 0 && abs(base) != 1 { return 0; }\n"
                       "    var result = 1;\n"
                       "    var factor = base;\n"
                       "    for (var bits = u32(exponent); bits > 0; bits /= 2) {\n"
                       "        if bits % 2 == 1 { result *= factor; }\n"
                       "        factor *= factor;\n"
                       "    }\n"
                       "    return result;\n"
                       "}\n"},
};

/* Declares those of the first `count` functions that the template calls. */
static void declare_callees(wf_kernel *kernel, const char *template, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strstr(template, functions[i].call)) {
            declare_callees(kernel, functions[i].source, i);
            wf_declare_once(kernel, functions[i].source);
        }
    }
}

void wf_declare_callees(wf_kernel *kernel, const char *template) {
    declare_callees(kernel, template, WF_COUNT(functions));
}
