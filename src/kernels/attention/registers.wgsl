// == places
// A place is the bits of a normal f32, since a matrix may hold nothing else.
const LOG2_E = 1.442695041;
var<workgroup> places: array<u32, $m * $n>;
var<workgroup> terms: array<f32, 3 * $terms>; // peaks, log sums and means

fn keep_terms(at: u32, given: vec3f) {
    terms[at] = given.x;
    terms[$terms + at] = given.y * -LOG2_E;
    terms[2 * $terms + at] = -given.z;
}

fn load_places() -> Sum { return subgroupMatrixLoad<Sum, row_major>(&places, 0u, $n); }
fn row_at(place: f32) -> u32 { return (bitcast<u32>(place) >> 8) & 255; }
fn column_at(place: f32) -> u32 { return bitcast<u32>(place) & 255; }

// == to_left
var<workgroup> scratch: array<vec4u, $subgroups * $scratch>;

fn to_left(subgroup: u32, lane: u32, $parameters) -> Left {
    let floats = subgroup * $scratch;
    let packed = floats + $m * $f32_pitch;
    $stores
    subgroupBarrier();
    for (var v = lane; v < $m * $vectors; v += $lanes) {
        let at = floats + v / $vectors * $f32_pitch + v % $vectors * 2;
        scratch[packed + v / $vectors * $halves_pitch + v % $vectors] =
        halves(bitcast<vec4f>(scratch[at]), bitcast<vec4f>(scratch[at + 1]));
    }
    subgroupBarrier();
    return subgroupMatrixLoad<Left, row_major>(&scratch, packed, $halves_pitch);
}

// == along_rows
// Going forward `terms` has no other use.
fn row_$kind(subgroup: u32, lane: u32, x: Sum) -> Sum {
    subgroupMatrixStore<row_major>(&scratch, subgroup * $scratch, x, $f32_pitch);
    subgroupBarrier();
    for (var row = lane; row < $m; row += $lanes) {
        let at = subgroup * $scratch + row * $f32_pitch;
        var all = bitcast<vec4f>(scratch[at]);
        for (var v = 1u; v < $n / 4; v++) {
            all = $combine(all, bitcast<vec4f>(scratch[at + v]));
        }
        let pairs = $combine(all, all.zwxy);
        terms[subgroup * $m + row] = $combine(pairs, pairs.yxwz).x;
    }
    subgroupBarrier();
    return subgroupMatrixLoad<Sum, col_major>(&terms, subgroup * $m, 0u);
}
