// A kind of total is a type Total whose zero value changes nothing, and combine().

// == sum
alias Total = number;
fn combine(a: Total, b: Total) -> Total { return add(a, b); }

// == real_sum
alias Total = real;
fn combine(a: Total, b: Total) -> Total { return real_add(a, b); }

// == float_bits
// The norm and the greatest work on bits, so they take subnormals, and in double-double any double.
// wide_bits gives the magnitude with its low word first, and with the exponent at bit POINT of the
// high one. narrow_bits is the reverse.
const POINT = 23u;
const INFINITE = 0xffu; // the exponent
fn wide_bits(x: u32) -> vec2u { return vec2u(0, x & 0x7fffffff); }
fn narrow_bits(x: vec2u) -> u32 { return x.y + (x.x >> 31); }

// == double_bits
const POINT = 20u;
const INFINITE = 0x7ffu; // the exponent
fn wide_bits(x: vec2u) -> vec2u { return vec2u(x.x, x.y & 0x7fffffff); }
fn narrow_bits(x: vec2u) -> vec2u { return x; }

// == greatest
// As in the reference, a NaN is the greatest only if it comes first.
struct Total { bits: vec2u, rank: u32 } // rank is ~index, so that the first is the greatest

fn combine(a: Total, b: Total) -> Total {
    let later = select(b.bits.x > a.bits.x, b.rank > a.rank, b.bits.x == a.bits.x);
    if select(b.bits.y > a.bits.y, later, b.bits.y == a.bits.y) { return b; }
    return a;
}

fn entry(bits: vec2u, index: u32) -> Total {
    let is_nan = (bits.y | u32(bits.x != 0)) > (INFINITE << POINT);
    return Total(select(bits, vec2u(select(0, ~0u, index == 0)), is_nan), ~index);
}

// == greatest_complex
// The same by |re| + |im|. A NaN counts as 0, unless it leads.
struct Total { size: real, rank: u32, leads: u32 }

fn combine(a: Total, b: Total) -> Total {
    let greater = is_less(a.size, b.size) || (!is_less(b.size, a.size) && b.rank > a.rank);
    if select(b.leads > a.leads, greater, b.leads == a.leads) { return b; }
    return a;
}

fn entry(size: real, index: u32) -> Total {
    // In double-double this raises the alarm for a number outside the range.
    _ = real_pack(size);
    let is_nan = (bitcast<u32>(real_to_float(size)) & 0x7fffffff) > 0x7f800000;
    return Total(select(size, real(), is_nan), ~index, u32(is_nan && index == 0));
}

// == norm
// The sum of squares is sum * 4^(exponent - bias). `top` is the greatest high word so far.
struct Total { sum: real, exponent: u32, top: u32 }

fn power_of_two(exponent: i32) -> real {
    return real_from_float(bitcast<f32>(u32(max(exponent + 127, 0)) << 23));
}

fn combine(a: Total, b: Total) -> Total {
    let exponent = max(a.exponent, b.exponent);
    let of_a = real_mul(a.sum, power_of_two(2 * i32(a.exponent - exponent)));
    let sum = real_mad(b.sum, power_of_two(2 * i32(b.exponent - exponent)), of_a);
    return Total(sum, exponent, max(a.top, b.top));
}

fn square(bits: vec2u) -> Total {
    let exponent = max(bits.y >> POINT, 1);
    let high = real_from_float(f32(bits.y - ((exponent - 1) << POINT)));
    let low = real_add(real_from_float(f32(bits.x & 0xffff0000u)), real_from_float(f32(bits.x & 0xffff)));
    let fraction = real_mul(real_mad(low, power_of_two(-32), high), power_of_two(-i32(POINT)));
    return Total(real_mul(fraction, fraction), exponent, bits.y | u32(bits.x != 0));
}

// == wide_squares
// Four floats of everyday size need no scaling.
fn squares(x: vec4f) -> Total {
    let bits = bitcast<vec4u>(x) & vec4u(0x7fffffff);
    let top = max(max(bits.x, bits.y), max(bits.z, bits.w));
    if abs(i32(top >> POINT) - 127) < 30 { return Total(dot(x, x), 127, top); }
    let first = combine(square(wide_bits(bits.x)), square(wide_bits(bits.y)));
    return combine(first, combine(square(wide_bits(bits.z)), square(wide_bits(bits.w))));
}

// == root
// Takes the root's mantissa apart in pieces that a float holds exactly.
fn root(total: Total) -> vec2u {
    if total.top >= (INFINITE << POINT) || total.top == 0 { return vec2u(0, total.top); }
    let value = square_root(total.sum);
    var shift = i32(bitcast<u32>(real_to_float(value)) >> 23) - 127;
    if real_to_float(real_add(value, -power_of_two(shift))) < 0 { shift -= 1; }
    let exponent = max(i32(total.exponent) + shift, 1);
    if exponent >= i32(INFINITE) { return vec2u(0, INFINITE << POINT); }
    var rest = real_mul(value, power_of_two(i32(POINT + total.exponent) - exponent));
    var digits = vec3i();
    for (var i = 0; i < 3; i++) {
        let digit = round(real_to_float(rest));
        digits[i] = i32(digit);
        rest = real_mul(real_add(rest, real_from_float(-digit)), power_of_two(16));
    }
    let middle = digits.y + (digits.z >> 16);
    let high = u32(digits.x + (middle >> 16)) + (u32(exponent - 1) << POINT);
    return vec2u((u32(middle) << 16) | (u32(digits.z) & 0xffff), high);
}

// == own_part
var own = Total();
let end = min((group + 1) * sizes.share, sizes.count);
for (var i = group * sizes.share + thread; i < end; i += $threads) {
    own = combine(own, $term);
}
let total = $total;
if thread == 0 { put_parts(sizes.first_part + group, total); }
}

// == all_parts
var own = Total();
for (var i = thread; i < sizes.count; i += $threads) {
    own = combine(own, get_parts(i));
}
let total = $total;
if thread == 0 { put_result(0, $value); }
}
