fn exact() {
    check(abs(F(-2)) == 2 && abs(I(-2)) == 2 && abs(U(0xffffffff)) == 0xffffffff);
    check(sign(F(-3)) == -1 && sign(I(3)) == 1 && sign(hidden_f(0)) == 0);
    check(floor(F(-1.5)) == -2 && ceil(F(-1.5)) == -1 && trunc(F(-1.5)) == -1);
    check(fract(F(-1.25)) == 0.75);
    check(round(F(0.5)) == 0 && round(F(1.5)) == 2 && round(F(2.5)) == 2 && round(F(-2.6)) == -3);
    check(min(F(1), 2) == 1 && min(I(-1), 2) == -1 && min(U(0xffffffff), 2) == 2);
    check(max(F(1), 2) == 2 && max(I(-1), 2) == 2 && max(U(0xffffffff), 2) == 0xffffffff);
    check(clamp(F(5), 0, 2) == 2 && clamp(I(-5), -1, 2) == -1 && clamp(U(1), 0, 2) == 1);
    check(clamp(hidden_i(5), hidden_i(3), hidden_i(1)) == 1);
    check(saturate(F(3)) == 1 && saturate(F(-3)) == 0 && step(F(1), 1) == 1 && step(F(2), 1) == 0);
    check(fma(F(2), 3, 4) == 10 && ldexp(F(3), I(4)) == 48 && mix(F(2), 6, 0.25) == 3);
    check(all(mix(vec2(F(0), 8), vec2(4, 0), F(0.25)) == vec2(1, 6)));
    check(smoothstep(F(0), F(4), F(1)) == 0.15625 && quantizeToF16(F(1.0001)) == 1);
    check(frexp(F(24)).fract == 0.75 && frexp(F(24)).exp == 5);
    check(modf(F(-2.25)).fract == -0.25 && all(modf(vec2(F(-2.25), 3.5)).whole == vec2(-2, 3)));
    check(select(1, 2, I(1) == 1) == 2 && select(1.5, 2, I(1) == 0) == 1.5);
    check(all(select(vec2(1, 2), vec2(3, 4), vec2(I(1), 0) == vec2(1)) == vec2(3, 2)));
    check(all(select(vec2(1, 2), vec2(3, 4), I(1) == 1) == vec2(3, 4)));
    check(any(vec2(I(1), 0) == vec2(1)) && !all(vec2(I(1), 0) == vec2(1)) && all(I(1) == 1));
}

fn transcendental() {
    check(near(sin(F(0.5)), 0.479426) && near(cos(F(0.5)), 0.877583));
    check(near(tan(F(0.5)), 0.546302));
    check(near(asin(F(0.5)), 0.523599) && near(acos(F(0.5)), 1.047198));
    check(near(atan(F(0.5)), 0.463648));
    check(near(sinh(F(0.5)), 0.521095) && near(cosh(F(0.5)), 1.127626));
    check(near(tanh(F(0.5)), 0.462117));
    check(near(asinh(F(0.5)), 0.481212) && near(acosh(F(2)), 1.316958));
    check(near(atanh(F(0.5)), 0.549306));
    check(near(exp(F(2)), 7.389056) && near(exp2(F(3)), 8) && near(pow(F(2), 5), 32));
    check(near(log(F(2)), 0.693147) && near(log2(F(8)), 3) && near(atan2(F(1), -1), 2.356194));
    check(near(sqrt(F(9)), 3) && near(inverseSqrt(F(4)), 0.5));
    check(near(degrees(F(1)), 57.29578) && near(radians(F(90)), 1.570796));
}

fn geometry() {
    check(dot(vec3(F(1), 2, 3), vec3(4, 5, 6)) == 32 && dot(vec2(I(-1), 2), vec2(3, 4)) == 5);
    check(near(length(vec2(F(3), 4)), 5) && near(length(F(-2)), 2));
    check(near(distance(vec2(F(4), 5), vec2(1, 1)), 5) && near(normalize(vec2(F(3), 4)).y, 0.8));
    check(all(cross(vec3(F(1), 2, 3), vec3(4, 5, 6)) == vec3(-3, 6, -3)));
    check(all(reflect(vec2(F(1), -1), vec2(0, 1)) == vec2(1, 1)));
    check(near(refract(vec2(F(0.6), -0.8), vec2(0, 1), 0.5).y, -0.953939));
    check(all(faceForward(vec2(F(1), 2), vec2(1, 0), vec2(1, 0)) == vec2(-1, -2)));
}

fn bits() {
    check(countOneBits(U(0xf0f)) == 8 && countOneBits(I(-1)) == 32);
    check(reverseBits(U(6)) == 0x60000000);
    check(countLeadingZeros(U(1)) == 31 && countLeadingZeros(U(0)) == 32);
    check(countLeadingZeros(I(-1)) == 0);
    check(countTrailingZeros(U(8)) == 3 && countTrailingZeros(I(0)) == 32);
    check(firstLeadingBit(U(9)) == 3 && firstLeadingBit(U(0)) == 0xffffffff);
    check(firstLeadingBit(I(-9)) == 3);
    check(firstTrailingBit(U(12)) == 2 && firstTrailingBit(I(0)) == -1);
    check(extractBits(U(0xabcd), 4, 8) == 0xbc && extractBits(I(0xabcd), 4, 8) == -0x44);
    check(extractBits(U(0xf0000000), hidden_u(28), 9) == 15);
    check(extractBits(U(7), hidden_u(40), 2) == 0);
    check(insertBits(U(0xffff), 0x12, 4, 8) == 0xf12f);
    check(insertBits(U(0), 0xff, hidden_u(28), 8) == 0xf0000000);
}

fn packing() {
    check(pack2x16float(vec2(F(1), -2)) == 0xc0003c00);
    check(all(unpack2x16float(U(0xc0003c00)) == vec2(1, -2)));
    check(pack2x16unorm(vec2(F(2), 0.2)) == 0x3333ffff);
    check(near(unpack2x16unorm(U(0x3333ffff)).y, 0.2));
    check(pack2x16snorm(vec2(F(-1), 1)) == 0x7fff8001);
    check(all(unpack2x16snorm(U(0x7fff8000)) == vec2(-1, 1)));
    check(pack4x8unorm(vec4(F(0), 0.2, 1, 9)) == 0xffff3300);
    check(near(unpack4x8unorm(U(0xffff3300)).y, 0.2));
    check(pack4x8snorm(vec4(F(-1), 0, 1, 9)) == 0x7f7f0081);
    check(unpack4x8snorm(U(0x7f7f0081)).x == -1);
    check(pack4xI8(vec4(I(-1), 2, 0x103, -128)) == 0x800302ff);
    check(pack4xU8(vec4(U(1), 2, 0x103, 255)) == 0xff030201);
    check(pack4xI8Clamp(vec4(I(-200), 200, 1, -1)) == 0xff017f80);
    check(pack4xU8Clamp(vec4(U(300), 2, 3, 4)) == 0x040302ff);
    check(all(unpack4xI8(U(0x800302ff)) == vec4(-1, 2, 3, -128)));
    check(all(unpack4xU8(U(0x800302ff)) == vec4u(255, 2, 3, 128)));
    check(dot4U8Packed(U(0x010203ff), U(0x01010102)) == 516);
    check(dot4I8Packed(U(0x010203ff), U(0x01010102)) == 4);
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    exact();
    transcendental();
    geometry();
    bits();
    packing();
    end(lane);
}
