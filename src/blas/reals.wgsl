// Real arithmetic: the device's own, and double-double.

// == native
alias real = $real;
fn real_unpack(x: real) -> real { return x; }
fn real_pack(x: real) -> real { return x; }
fn real_from_float(x: f32) -> real { return real(x); }
fn real_to_float(x: real) -> f32 { return f32(x); }
fn real_is_zero(x: real) -> bool { return x == 0; }
fn real_magnitude(x: real) -> real { return abs(x); }
fn is_less(a: real, b: real) -> bool { return a < b; }
fn square_root(x: real) -> real { return sqrt(x); }
fn real_add(a: real, b: real) -> real { return a + b; }
fn real_mul(a: real, b: real) -> real { return a * b; }
fn real_div(a: real, b: real) -> real { return a / b; }
fn real_mad(a: real, b: real, c: real) -> real { return fma(a, b, c); }

// == fused_product_error
fn product_error(a: f32, b: f32, product: f32) -> f32 {
    return keep(fma(a, b, -product));
}

// == split_product_error
// Halves of twelve bits multiply exactly.
fn product_error(a: f32, b: f32, product: f32) -> f32 {
    let high = bitcast<vec2f>(bitcast<vec2u>(vec2f(a, b)) & vec2u(0xfffff000u));
    let a_low = keep(a - high.x);
    let b_low = keep(b - high.y);
    let first = keep(high.x * high.y - product);
    let second = keep(keep(first + high.x * b_low) + a_low * high.y);
    return keep(second + a_low * b_low);
}

// == pairs
// Drivers simplify (a + b) - a to b, and so every error term to zero. They cannot see through keep(),
// in which a value's bits meet a zero that is known only at run time.
// A number is the sum of two floats, the greater first.
alias real = vec2f;
fn keep(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ sizes.zero); }
fn real_from_float(x: f32) -> real { return real(x, 0); }
fn real_to_float(x: real) -> f32 { return x.x + x.y; }
fn real_is_zero(x: real) -> bool { return (bitcast<u32>(x.x) << 1) == 0; }
fn real_magnitude(x: real) -> real { return select(x, -x, bitcast<i32>(x.x) < 0); }
fn is_less(a: real, b: real) -> bool { return real_add(a, -b).x < 0; }

fn tidy(high: f32, low: f32) -> real {
    let sum = keep(high + low);
    return real(sum, keep(low - keep(sum - high)));
}

fn real_add(a: real, b: real) -> real {
    let sum = keep(a.x + b.x);
    let from_b = keep(sum - a.x);
    let error = keep(a.x - keep(sum - from_b)) + keep(b.x - from_b);
    return tidy(sum, keep(error + (a.y + b.y)));
}

fn untidy_product(a: real, b: real) -> real {
    let product = keep(a.x * b.x);
    return real(product, keep(product_error(a.x, b.x, product) + (a.x * b.y + a.y * b.x)));
}

fn real_mul(a: real, b: real) -> real {
    let product = untidy_product(a, b);
    return tidy(product.x, product.y);
}

fn real_mad(a: real, b: real, c: real) -> real { return real_add(untidy_product(a, b), c); }

// Long division with three digits, since a float's quotient may be a few bits off.
fn real_div(a: real, b: real) -> real {
    let first = keep(a.x / b.x);
    let rest = real_mad(real_from_float(-first), b, a);
    let second = keep(rest.x / b.x);
    let third = keep(real_mad(real_from_float(-second), b, rest).x / b.x);
    return real_add(tidy(first, second), real_from_float(third));
}

fn square_root(x: real) -> real {
    let guess = real_from_float(keep(sqrt(x.x)));
    let better = tidy(guess.x, keep(real_mad(-guess, guess, x).x / (2 * guess.x)));
    return real_add(better, real_from_float(keep(real_mad(-better, better, x).x / (2 * guess.x))));
}

// An element outside the range becomes NaN, which reaches each result that depends on it, as an
// overflow does. So only real_pack() needs to raise the alarm.
const SIGN = 0x80000000u;
const REBIAS = 1023u - 127u;
const MOST_EXPONENT = 253u; // of a float; the next could round to infinity

fn real_unpack(bits: vec2u) -> real {
    let sign = bits.y & SIGN;
    let exponent = ((bits.y >> 20) & 0x7ff) - REBIAS;
    let scale = sign | (exponent << 23);
    let rest = i32(bits.x << 3) >> 3; // the last 29 bits, negative if the float rounds up
    let high = (scale | ((bits.y & 0xfffff) << 3) | (bits.x >> 29)) + u32(rest < 0);
    let pair = real(bitcast<f32>(high), keep(keep(f32(rest) * 0x1p-52f) * bitcast<f32>(scale)));
    let other = select(0x7fc00000u, sign, (bits.x | (bits.y << 1)) == 0);
    return select(real(bitcast<f32>(other ^ sizes.zero)), pair, exponent - 1 < MOST_EXPONENT);
}

fn real_pack(x: real) -> vec2u {
    let high = bitcast<u32>(x.x);
    let exponent = (high >> 23) & 0xff;
    if exponent > MOST_EXPONENT {
        atomicStore(&$outside[0], 1u);
        return vec2u(0, 0x7ff80000u);
    }
    if exponent == 0 { return vec2u(0, high & SIGN); }
    let relative = keep(x.y * bitcast<f32>((high & SIGN) | ((254 - exponent) << 23)));
    // Below a power of two, a double's last place is half as large.
    let places = select(0x1p52f, 0x1p53f, (high << 9) == 0 && relative < 0);
    let change = i32(round(relative * places));
    let low = (high << 29) + u32(change);
    let carry = u32(change >> 31) + u32(low < (high << 29));
    return vec2u(low, ((high & SIGN) | (((high & ~SIGN) >> 3) + (REBIAS << 20))) + carry);
}
