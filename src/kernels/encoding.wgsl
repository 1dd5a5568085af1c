// == f16
fn to_f16(x: vec4f) -> vec4h {
    let infinite = bitcast<vec4f>((bitcast<vec4u>(x) & vec4u(1u << 31)) | vec4u(255u << 23));
    return vec4h(select(x, infinite, abs(x) > vec4f(65504)));
}

// == packed_f16
fn pack_halves(x: vec4f) -> vec2u {
    let bits = bitcast<vec4u>(x);
    let size = bits & vec4u(0x7fffffffu);
    let is_past = size > vec4u(0x477fe000u); // 65,504
    let past = ((bits >> vec4u(16)) & vec4u(0x8000)) |
    select(vec4u(0x7c00), vec4u(0x7e00), size > vec4u(255u << 23));
    let inside = select(x, vec4f(), is_past);
    let rest = select(vec4u(), past, is_past);
    return vec2u(pack2x16float(inside.xy), pack2x16float(inside.zw)) | rest.xz |
    (rest.yw << vec2u(16));
}

fn unpack_halves(x: vec2u) -> vec4f {
    return vec4f(unpack2x16float(x.x), unpack2x16float(x.y));
}

// == bf16
// A driver's own conversion may truncate, as NVIDIA's does. Half of the last place is added as a
// float, which keeps a NaN.
fn pack_bf16(x: vec4f) -> vec2u {
    let power = bitcast<vec4f>(bitcast<vec4u>(x) & vec4u(0xff800000u));
    let bits = bitcast<vec4u>(fma(power, vec4f(0x1p-8), x));
    return (bits.xz >> vec2u(16)) | (bits.yw & vec2u(0xffff0000u));
}

fn unpack_bf16(x: vec2u) -> vec4f {
    return bitcast<vec4f>(vec4u(x.x << 16, x.x & 0xffff0000u, x.y << 16, x.y & 0xffff0000u));
}

// == put
fn put_$binding(index: u32, value: u32) {
    let shift = index % 2 * 16;
    atomicAnd(&$binding[index / 2], ~(0xffffu << shift));
    atomicOr(&$binding[index / 2], value << shift);
}
