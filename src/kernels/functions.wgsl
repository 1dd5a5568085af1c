// The WGSL functions behind the elementwise primitives. WGSL promises little of its own: sin may be
// off by 2^-11, atan by 4096 units in the last place, and pow is undefined for a negative base.
//
// $F, $U and $B are f32, u32 and bool at the kernel's width. A function whose name ends with
// $width exists once for each width.

// == is_nan
// Some drivers take x != x to be false, so NaN is told by its bits.
fn is_nan$width(x: $F) -> $B {
    return (bitcast<$U>(x) & $U(0x7fffffff)) > $U(0x7f800000);
}

// == least
fn least$width(a: $F, b: $F) -> $F {
    return select(b, a, is_nan$width(a) | ((a < b) & !is_nan$width(b)));
}

// == greatest
fn greatest$width(a: $F, b: $F) -> $F {
    return select(b, a, is_nan$width(a) | ((a > b) & !is_nan$width(b)));
}

// == within
// Unlike clamp, this keeps NaN.
fn within$width(x: $F, bound: f32) -> $F {
    return select(x, sign(x) * bound, abs(x) > $F(bound));
}

// == sigmoid
fn sigmoid$width(x: $F) -> $F {
    let small = exp(-abs(x));
    return select(small, $F(1), x >= $F()) / (1 + small);
}

// == normal_cdf
// The tail is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
fn normal_cdf$width(x: $F) -> $F {
    let t = 1 / (1 + 0.231641888 * abs(x));
    let series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 +
                 t * (-1.453152027 + t * 1.061405429)));
    let tail = 0.5 * t * series * exp(-0.5 * x * x);
    return select(1 - tail, tail, x < $F());
}

// == quick_gelu
// GELU within 2e-6 and its slope within 1e-4, at half the cost. The polynomials are minimax fits:
// of the tail's logarithm, and of the slope at -a over the bell curve.
fn quick_gelu$width(x: $F) -> $F {
    let a = abs(x);
    let tail = exp2(-1 + a * (-1.15107016 + a * (-0.459368184 + a * (-0.052388065 +
               a * (0.00730067982 - a * 0.000502870828)))));
    return max(x, $F()) - a * tail;
}

// == quick_slope
fn quick_slope$width(x: $F) -> $F {
    let a = min(abs(x), $F(10));
    let low = exp2(-0.72134752 * a * a) * (0.5 + a * (-0.79618594 + a * (0.23730818 +
              a * (-0.10166034 + a * (0.02616507 - a * 0.00287552)))));
    return select(1 - low, low, x < $F());
}

// == gelu_gate
// (1 + tanh(u)) / 2 is sigmoid(2 u), which cannot overflow.
fn gelu_gate$width(x: $F) -> $F {
    return sigmoid$width(1.595769122 * x * (1 + 0.044715 * x * x));
}

// == gelu_tanh_slope
fn gelu_tanh_slope$width(wide: $F) -> $F {
    let x = within$width(wide, 20);
    let gate = gelu_gate$width(x);
    return gate + x * gate * (1 - gate) * 1.595769122 * (1 + 0.134145 * x * x);
}

// == exp_less_one
// Near 0 this and the next functions sum Taylor's series, which keeps the error relative.
fn exp_less_one$width(x: $F) -> $F {
    let series = 1 + x * (1 / 2. + x * (1 / 6. + x * (1 / 24. + x * (1 / 120. +
                 x * (1 / 720. + x * (1 / 5040. + x / 40320))))));
    return select(exp(x) - 1, x * series, abs(x) < $F(0.5));
}

// == tanh_of
fn tanh_of$width(x: $F) -> $F {
    let fall = exp_less_one$width(-2 * abs(x));
    let size = -fall / (fall + 2);
    return select(size, -size, x < $F());
}

// == erf
fn erf$width(x: $F) -> $F {
    let s = x * x;
    let series = 1 - s * (1 / 3. - s * (1 / 10. - s * (1 / 42. - s * (1 / 216. -
                 s * (1 / 1320. - s * (1 / 9360. - s * (1 / 75600. - s / 685440)))))));
    let far = 2 * normal_cdf$width(1.414213562 * within$width(x, 6)) - 1;
    return select(far, 1.128379167 * x * series, s < $F(0.7));
}

// == from_bits
// No constant expression may be NaN or infinite.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

// == nan_value
fn nan_value() -> f32 { return from_bits(0x7fc00000); }

// == infinity
fn infinity() -> f32 { return from_bits(0x7f800000); }

// == size_bits
// They are in the order of the sizes, and those of NaN are above those of infinity.
fn size_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }

// == with_sign_of
fn with_sign_of(x: f32, size: f32) -> f32 {
    return bitcast<f32>(size_bits(size) | (bitcast<u32>(x) & 0x80000000));
}

// == log_ratio
// log((1 + t) / (1 - t)), for t within 0.18 of 0.
fn log_ratio(t: f32) -> f32 {
    let s = t * t;
    return t * (2 + s * (2 / 3. + s * (2 / 5. + s * (2 / 7. + s * (2 / 9.)))));
}

// == log_parts
// e and log(m), for a positive x = 2^e m with m between sqrt(1/2) and sqrt(2).
fn log_parts(x: f32) -> vec2f {
    let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23;
    let m = bitcast<f32>(bitcast<i32>(x) - (exponent << 23));
    return vec2f(f32(exponent), log_ratio((m - 1) / (m + 1)));
}

// == logarithm
fn logarithm(x: f32) -> f32 {
    if size_bits(x) < 0x800000 { return -infinity(); }
    if bitcast<u32>(x) > 0x7f800000 { return nan_value(); }
    if bitcast<u32>(x) == 0x7f800000 { return x; }
    let parts = log_parts(x);
    return parts.x * 0.693147181 + parts.y;
}

// == log_one_plus
fn log_one_plus(x: f32) -> f32 {
    return select(logarithm(1 + x), log_ratio(x / (2 + x)), x > -0.29 && x < 0.41);
}

// == high_product
fn high_product(a: u32, b: u32) -> u32 {
    let first = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
    let second = (a & 0xffff) * (b >> 16) + (first & 0xffff);
    return (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);
}

// == two_over_pi
// 96 bits of 2 / pi. Bit 32 is the first after the point.
fn two_over_pi(first: u32) -> vec3u {
    var words = vec4u(0, 0xa2f9836e, 0x4e441529, 0xfc2757d1);
    if first >= 32 { words = vec4u(words.yzw, 0xf534ddc0); }
    if first >= 64 { words = vec4u(words.yzw, 0xdb629599); }
    if first >= 96 { words = vec4u(words.yzw, 0x3c439041); }
    if first >= 128 { words = vec4u(words.yzw, 0xfe5163ab); }
    let shift = vec3u(first % 32);
    return (words.xyz << shift) | ((words.yzw >> vec3u(1)) >> (31 - shift));
}

// == quarter_turns
// An angle's nearest quarter turn, and the radians past it. This is Payne and Hanek's reduction:
// being in integers, it is exact whatever a driver does to float arithmetic.
fn quarter_turns(size: u32) -> vec2f {
    if size < 0x3f400000 { return vec2f(0, bitcast<f32>(size)); }
    let digits = (size & 0x7fffff) | 0x800000;
    let factor = two_over_pi((size >> 23) - 120);
    let below = high_product(digits, factor.z);
    let low = digits * factor.y + below;
    let high = digits * factor.x + high_product(digits, factor.y) + u32(low < below);
    let turns = (high + 0x20000000) >> 30;
    let past = vec2u(high - (turns << 30), low);
    let is_short = past.x >= 0x80000000;
    let gap = vec2f(select(past, ~past, is_short));
    let angle = (gap.x + gap.y * 0x1p-32) * (1.570796327 * 0x1p-30);
    return vec2f(f32(turns), select(angle, -angle, is_short));
}

// == turned_sine
// sin(|x| + more_turns pi / 2).
fn turned_sine(x: f32, more_turns: u32) -> f32 {
    if size_bits(x) >= 0x7f800000 { return nan_value(); }
    let reduced = quarter_turns(size_bits(x));
    let turns = u32(reduced.x) + more_turns;
    let s = reduced.y * reduced.y;
    let odd = 1 - s * (1 / 6. - s * (1 / 120. - s * (1 / 5040. - s / 362880)));
    let even = 1 - s * (1 / 2. - s * (1 / 24. - s * (1 / 720. - s / 40320)));
    let value = select(reduced.y * odd, even, turns % 2 == 1);
    return select(value, -value, turns % 4 >= 2);
}

// == angle_of
// A GPU divides by way of the reciprocal, so the largest sizes are first shrunk by 2^8.
fn angle_of(y: f32, x: f32) -> f32 {
    let large = max(size_bits(y), size_bits(x));
    let small = min(size_bits(y), size_bits(x));
    if large > 0x7f800000 { return nan_value(); }
    let shrink = select(0u, 0x4000000u, large > 0x7e000000 && large < 0x7f800000);
    var ratio = bitcast<f32>(small - shrink) / bitcast<f32>(large - shrink);
    if small == large { ratio = 1; }
    if small < 0x800000 + shrink { ratio = 0; }
    let is_steep = ratio > 0.414213562;
    let t = select(ratio, (ratio - 1) / (ratio + 1), is_steep);
    let s = t * t;
    var angle = t * (1 - s * (1 / 3. - s * (1 / 5. - s * (1 / 7. - s * (1 / 9. -
                s * (1 / 11. - s * (1 / 13. - s * (1 / 15. - s / 17))))))));
    if is_steep { angle += 0.785398163; }
    if size_bits(y) > size_bits(x) { angle = 1.570796327 - angle; }
    if bitcast<i32>(x) < 0 { angle = 3.141592654 - angle; }
    return with_sign_of(y, angle);
}

// == remainder_of
// Long division of the digits, which is exact.
fn remainder_of(a: f32, b: f32) -> f32 {
    let both = vec2u(size_bits(a), size_bits(b));
    if both.x >= 0x7f800000 || both.y > 0x7f800000 || both.y < 0x800000 {
        return nan_value();
    }
    if both.x < both.y { return a; }
    let digits = (both & vec2u(0x7fffff)) | vec2u(0x800000);
    var rest = digits.x % digits.y;
    for (var gap = (both.x >> 23) - (both.y >> 23); gap > 0; gap -= min(gap, 8u)) {
        rest = (rest << min(gap, 8u)) % digits.y;
    }
    return with_sign_of(a, ldexp(f32(rest), -23) * bitcast<f32>(both.y & 0x7f800000));
}

// == positive_power
// Small whole exponents multiply, so that 10 squared is 100. For the others, the large part of
// exponent * log2(base) is a product short enough to be exact.
fn positive_power(base: f32, exponent: f32) -> f32 {
    if exponent == floor(exponent) && exponent > 0 && exponent < 16 {
        let bits = (vec4u(u32(exponent)) & vec4u(1, 2, 4, 8)) != vec4u();
        let square = base * base;
        let fourth = square * square;
        let factors = select(vec4f(1), vec4f(base, square, fourth, fourth * fourth), bits);
        return factors.x * factors.y * factors.z * factors.w;
    }
    let extreme = select(0, infinity(), (base > 1) == (exponent > 0));
    if size_bits(base) < 0x800000 || size_bits(base) == 0x7f800000 { return extreme; }
    let parts = log_parts(base) * vec2f(1, 1.442695041);
    if size_bits(exponent) > 0x70000000 || abs(exponent * (parts.x + parts.y)) > 200 {
        return extreme;
    }
    let head = bitcast<f32>(bitcast<u32>(exponent) & 0xfffff000);
    let exact = modf(head * parts.x);
    let rest = modf(exact.fract + (exponent - head) * parts.x + exponent * parts.y);
    let twos = i32(exact.whole + rest.whole);
    return ldexp(exp2(rest.fract), twos / 2) * ldexp(1f, twos - twos / 2);
}

// == power_of
fn power_of(base: f32, exponent: f32) -> f32 {
    if size_bits(exponent) == 0 || bitcast<u32>(base) == 0x3f800000 { return 1; }
    if max(size_bits(base), size_bits(exponent)) > 0x7f800000 { return nan_value(); }
    let is_whole = size_bits(exponent) >= 0x4b000000 || floor(exponent) == exponent;
    if base < 0 && size_bits(base) < 0x7f800000 && !is_whole { return nan_value(); }
    let size = select(positive_power(abs(base), exponent), 1, base == -1);
    let is_odd = is_whole && size_bits(exponent) < 0x4b800000 && (i32(exponent) & 1) == 1;
    return select(size, with_sign_of(base, size), is_odd);
}

// == integer_power
fn integer_power(base: i32, exponent: i32) -> i32 {
    if exponent < 0 && abs(base) != 1 { return 0; }
    var result = 1;
    var factor = base;
    for (var bits = u32(exponent); bits > 0; bits /= 2) {
        if bits % 2 == 1 { result *= factor; }
        factor *= factor;
    }
    return result;
}
