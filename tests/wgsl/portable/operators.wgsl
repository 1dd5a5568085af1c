/* Literals, operators and conversions. /* A comment can hold another. */ */
const HUGE = 1 << 40;

fn literals() {
    check(0x1F == I(31) && 0xffu == U(255) && 7i == I(7));
    check(1e2 == F(100) && .5 == F(0.5) && 2. == F(2) && 25e-2f == F(0.25) && 3f == F(3));
    check(0x1.8p1 == F(3) && 0x.8p0f == F(0.5) && 0x1p-2 == F(0.25));
    check(HUGE / (HUGE >> 3) == I(8));
    check(1 / 2 == I(0) && 1 / 2. == F(0.5));
    check(-2147483648 == I(-2147483647) - 1);
}

fn integers() {
    check(I(7) + 2 * I(3) - I(1) == 12 && I(20) - I(5) - I(3) == 12);
    check(I(-7) / I(2) == -3 && I(7) / I(-2) == -3 && U(0xfffffffe) / U(2) == 0x7fffffff);
    check(I(7) % I(3) == 1 && U(0xffffffff) % U(10) == 5);
    check(hidden_u(0) - 1 == 0xffffffff && hidden_i(2147483647) + 1 == -2147483648);
    check((U(12) & U(10)) == 8 && (U(12) | U(10)) == 14 && (I(12) ^ I(10)) == 6 && ~I(5) == -6);
    check(U(3) << U(4) == 48 && I(-16) >> U(2) == -4 && U(0x80000000) >> U(31) == 1);
    check(I(-1) < I(1) && U(0xffffffff) > U(1) && I(2) <= I(2) && U(2) >= U(2) && I(1) != I(2));
    check(-I(4) == -4 && !(I(1) == I(2)));
}

fn floats() {
    check(F(1.5) * F(4) - F(1) / F(4) == 5.75 && -F(2) == -2);
    check(F(7.5) % F(2) == 1.5 && F(-7.5) % F(2) == -1.5 && F(7.5) % F(-2) == 1.5);
    check(F(-1) < F(1) && F(2) > F(1) && F(1) <= F(1) && F(1) >= F(1) && F(1) != F(2));
}

fn conversions() {
    check(i32(F(-2.9)) == -2 && u32(F(2.9)) == 2 && f32(I(-3)) == -3);
    check(f32(U(0x80000000)) == 2147483648.);
    check(i32(F(1e20)) == 2147483520 && i32(F(-1e20)) == -2147483648);
    check(u32(F(1e20)) == 4294967040 && u32(F(-5)) == 0);
    check(u32(I(-1)) == 0xffffffff && i32(U(0x80000000)) == -2147483648);
    check(bool(I(2)) && !bool(F(0)) && u32(I(1) == 1) == 1 && f32(I(1) == 2) == 0);
    check(bitcast<u32>(F(-2)) == 0xc0000000 && bitcast<f32>(I(0x3fc00000)) == 1.5);
    check(all(bitcast<vec2i>(vec2(U(1), U(0xffffffff))) == vec2(1, -1)));
    check(all(vec3i(vec3(F(1.5), F(-1.5), F(3))) == vec3(1, -1, 3)));
}

fn vectors() {
    check(all(vec3(I(1), I(2), I(3)) * 2 + 1 == vec3(3, 5, 7)));
    check(all(12 / vec2(F(3), F(4)) == vec2(4, 3)));
    check(all(vec4(vec2(U(1), U(2)), vec2(U(3))) << vec4(U(1)) == vec4u(2, 4, 6, 6)));
    check(all(vec4(I(1), vec3(2, 3, 4)).wzxx == vec4(4, 3, 1, 1)) && vec3(I(1), 2, 3).bg.y == 2);
    check(all((vec2(I(1), I(5)) < vec2(3)) == vec2(true, false)) && all(vec2f() == vec2(F(0))));
    check(all(!(vec2(I(1), I(5)) == vec2(1)) | vec2(true, false)));
    check(vec3(10, 20, 30)[I(2)] == 30 && vec2(F(1), F(2))[U(1)] == 2);
}

fn matrices() {
    const known = mat2x3(1, 2, 3, 4, 5, 6.);
    let m = mat2x3(F(1), 2, 3, 4, 5, 6);
    check(all(m[1] == vec3(4, 5, 6)) && known[I(1)][U(2)] == 6 && m[hidden_i(0)].y == 2);
    check(all(m * vec2(F(1), 10) == vec3(41, 52, 63)));
    check(all(vec3(F(1), 10, 100) * m == vec2(321, 654)));
    check(all((transpose(m) * m)[1] == vec2(32, 77)));
    check(all((2 * m - m * 0.5 + mat2x3f(m[1], m[0]))[0] == vec3(5.5, 8, 10.5)));
    check(determinant(mat2x2(F(1), 2, 3, 4)) == -2 && all(mat3x3f()[2] == vec3(F(0))));
}

fn assignments() {
    var i = I(5);
    i += 3; i -= 1; i *= 6; i /= 2; i %= 8;
    check(i == 5);
    i <<= 4; i >>= 1; i |= 3; i &= 0x2e; i ^= 0xff;
    check(i == 0xd5);
    i++; i++; i--;
    check(i == 0xd6);
    var v = vec3f(1, 2, 3);
    v *= F(2); v.y += 1; v[I(2)] = 9;
    check(all(v == vec3(2, 5, 9)));
    _ = v;
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    literals();
    integers();
    floats();
    conversions();
    vectors();
    matrices();
    assignments();
    end(lane);
}
