// == staged_floats
// The vectors of one load lie a pitch apart, so that neighbouring lanes read different banks.
var<workgroup> stage: array<vec4f, $rows * $vectors * $pitch>;
alias Staged = array<vec4f, $vectors>;

fn put(row: u32, load: u32, vector: u32, x: vec4f) {
    stage[(row * $vectors + vector) * $pitch + load] = x;
}

fn got(row: u32, load: u32, vector: u32) -> vec4f {
    return stage[(row * $vectors + vector) * $pitch + load];
}

// == staged_bytes
// For each run, 16 signed bytes; and their scale, and the sum of what they stand for.
var<workgroup> stage_quants: array<u32, $rows * 2 * $chunk * 4>;
var<workgroup> stage_scales: array<f32, $rows * $chunk * 4>;

struct Staged {
    first: vec4u,
    second: vec4u,
    scales: vec4f,
}

// Four neighbouring threads hold a run. The greatest size is found on the bits, where NaN wins.
fn put(row: u32, load: u32, vector: u32, x: vec4f) {
    let sizes = bitcast<vec4u>(x) & vec4u(0x7fffffff);
    var most = max(max(sizes.x, sizes.y), max(sizes.z, max(sizes.w, 0x08000000)));
    most = max(most, subgroupShuffleXor(most, 1u));
    most = max(most, subgroupShuffleXor(most, 2u));
    let scale = bitcast<f32>(most) * (1.0 / 127);
    // Beside 1.5 * 2^23, the last byte of a float is the nearest integer.
    let bits = bitcast<vec4u>(fma(x, vec4f(1 / scale), vec4f(12582912))) & vec4u(255);
    let quants = bits.x | (bits.y << 8) | (bits.z << 16) | (bits.w << 24);
    var sum = dot4I8Packed(quants, 0x01010101);
    sum += subgroupShuffleXor(sum, 1u);
    sum += subgroupShuffleXor(sum, 2u);
    let second = vector / 4;
    stage_quants[((row * 2 + second) * $chunk + load) * 4 + vector % 4] = quants;
    if vector % 4 < 2 {
        stage_scales[(row * $chunk + load) * 4 + second * 2 + vector % 4] =
            select(scale, scale * f32(sum), vector % 4 == 1);
    }
}

fn staged_run(run: u32) -> vec4u {
    let at = run * 4;
    return vec4u(stage_quants[at], stage_quants[at + 1], stage_quants[at + 2], stage_quants[at + 3]);
}

fn staged(row: u32, load: u32) -> Staged {
    let at = (row * $chunk + load) * 4;
    return Staged(staged_run(row * 2 * $chunk + load), staged_run((row * 2 + 1) * $chunk + load),
        vec4f(stage_scales[at], stage_scales[at + 1], stage_scales[at + 2], stage_scales[at + 3]));
}

fn run_times(run: Run16, x: vec4u, scales: vec2f) -> f32 {
    let sum = dot4I8Packed(run.quants.x, x.x) + dot4I8Packed(run.quants.y, x.y) +
        dot4I8Packed(run.quants.z, x.z) + dot4I8Packed(run.quants.w, x.w);
    return run.scale * (scales.x * f32(sum) - run.bias * scales.y) - run.minimum * scales.y;
}

fn times(weights: array<Run16, 2>, x: Staged) -> f32 {
    return run_times(weights[0], x.first, x.scales.xy) + run_times(weights[1], x.second, x.scales.zw);
}

// == stage_vector
// Neighbouring threads take neighbouring vectors. Past the row's end x is 0.
{
    let place = min(thread + $offset, $chunk * $vectors - 4 + thread % 4);
    let run = place / $run_vectors;
    let load = run / (2 * $gap) * $gap + run % $gap;
    let vector = run / $gap % 2 * $run_vectors + place % $run_vectors;
    let k = first * $vectors * 4 + place * 4;
    let inside = min(k, sizes.k - 4);
    put($row, $place, select(vec4f(), $value, k < sizes.k));
}
