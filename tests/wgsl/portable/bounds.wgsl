// WGSL lets an index that is outside reach any part of its variable, or nothing.
struct Guarded { before: u32, cells: array<u32, 4>, after: u32 }
var<workgroup> rows: array<array<u32, 4>, LANES>;
@group(0) @binding(4) var<storage, read_write> scratch: array<u32>;

fn indices(lane: u32, far: i32) {
    check(numbers[far] < 64 && array(1, 2, 3)[far] <= 3 && vec2(1, 2)[far] <= 2);
    var guarded = Guarded(7, array(1, 2, 3, 4), 7);
    guarded.cells[far] = 9;
    check(guarded.before == 7 && guarded.after == 7 && guarded.cells[far] <= 9);
    var matrix = mat2x2f(1, 2, 3, 4);
    check(matrix[far][far] <= 4);
    rows[lane] = array(lane, lane, lane, lane);
    rows[lane][far] = lane;
    scratch[far] = 1;
    workgroupBarrier();
    check(rows[lane][0] == lane && rows[lane][3] == lane);
    workgroupBarrier();
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    indices(lane, hidden_i(4));
    indices(lane, hidden_i(-1));
    indices(lane, hidden_i(1 << 30));
    let least = hidden_i(-2147483648);
    check(I(7) / hidden_i(0) == 7 && U(7) / hidden_u(0) == 7);
    check(I(7) % hidden_i(0) == 0 && U(7) % hidden_u(0) == 0);
    check(least / I(-1) == least && least % I(-1) == 0);
    check(all(vec2(I(8), 9) / vec2(hidden_i(0), 3) == vec2(8, 3)));
    end(lane);
}
