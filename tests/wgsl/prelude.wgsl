// test_kernels.c adds this to each kernel, whose one workgroup calls begin, check and end.
const LANES = 32u;
const LINES = 256u;

// Bindings 0, 1 and 2 (a uniform one) hold the numbers 0 to 63. Binding 4 has 64 words to write.
@group(0) @binding(0) var<storage, read> numbers: array<u32>;
@group(0) @binding(3) var<storage, read_write> verdicts: array<u32, LINES>;
var<workgroup> seen: array<atomic<u32>, LINES>;

fn begin(lane: u32) {
    for (var line = lane; line < LINES; line += LANES) { atomicStore(&seen[line], 0u); }
    workgroupBarrier();
}

fn check_at(line: u32, holds: bool) {
    atomicOr(&seen[line], select(2u, 1u, holds));
}

fn end(lane: u32) {
    workgroupBarrier();
    for (var line = lane; line < LINES; line += LANES) { verdicts[line] = atomicLoad(&seen[line]); }
}

fn near(found: f32, expected: f32) -> bool {
    return abs(found - expected) <= 1e-3 * (1 + abs(expected));
}

// These give their argument, which no compiler can then fold.
fn hidden_u(x: u32) -> u32 { return x + numbers[0]; }
fn hidden_i(x: i32) -> i32 { return x + i32(numbers[0]); }
fn hidden_f(x: f32) -> f32 { return bitcast<f32>(hidden_u(bitcast<u32>(x))); }
