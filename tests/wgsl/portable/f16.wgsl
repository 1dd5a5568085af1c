enable f16;

@group(0) @binding(4) var<storage, read_write> scratch: array<vec4h>;
@group(0) @binding(2) var<uniform> settings: vec4h;
var<workgroup> halves: array<f16, LANES>;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    check(f16(F(1.5)) * 2h + 0.25 == 3.25 && f32(f16(F(65504))) == 65504);
    // The last place of 2048 is 2, and a tie goes to the even neighbour.
    check(f16(F(2049)) == 2048 && f16(F(2051)) == 2052 && f16(F(2049.5)) == 2050);
    check(i32(f16(F(-3.5))) == -3 && u32(f16(F(-3.5))) == 0 && f16(I(-7)) == -7);
    check(max(f16(F(1)), 2) == 2 && dot(vec2h(vec2(F(1), 2)), vec2(3, 4)) == 11);
    check(abs(settings.x) == 0);
    halves[lane] = f16(lane);
    scratch[lane] = vec4(f16(lane), 1, 2, 3);
    workgroupBarrier();
    storageBarrier();
    check(halves[31 - lane] == f16(31 - lane) && scratch[31 - lane].x == f16(31 - lane));
    end(lane);
}
