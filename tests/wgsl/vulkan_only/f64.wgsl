@group(0) @binding(4) var<storage, read_write> scratch: array<f64>;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    let fine = f64(F(1)) + 0x1p-40;
    check(fine != 1 && f32(fine) == 1 && fine - 1lf == 0x1p-40lf && sqrt(f64(F(9))) == 3);
    check(i32(f64(F(1e20))) == 2147483647 && u32(f64(F(1e20))) == 0xffffffff);
    check(all(bitcast<vec2u>(fine) == vec2u(0x1000, 0x3ff00000)));
    scratch[lane] = fma(fine, f64(lane), 1);
    check(scratch[lane] - f64(lane + 1) == f64(lane) * 0x1p-40);
    end(lane);
}
