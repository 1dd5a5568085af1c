// SIDE is that of the device's matrices. Each subgroup does the same, in its own part of `tiles`.
enable f16, subgroups, chromium_experimental_subgroup_matrix;
enable weft_matrix_elements, weft_loop_hints;

alias Left = subgroup_matrix_left<f16, SIDE, SIDE>;
alias Right = subgroup_matrix_right<f16, SIDE, SIDE>;
alias Sum = subgroup_matrix_result<f32, SIDE, SIDE>;
const AREA = SIDE * SIDE;

var<workgroup> operand: array<vec4u, AREA / 8>;
var<workgroup> tiles: array<f32, AREA * LANES / 4>;
var<private> start: u32;

// The operand's element is its row plus twice its column.
fn fill_operand(lane: u32) {
    @no_unroll for (var i = lane; i < AREA / 2; i += LANES) {
        let first = f32(2 * i / SIDE + 2 * (2 * i % SIDE));
        operand[i / 4][i % 4] = pack2x16float(vec2(first, first + 2));
    }
    workgroupBarrier();
}

fn element(matrix: Sum, row: u32, column: u32) -> f32 {
    subgroupBarrier();
    subgroupMatrixStore<row_major>(&tiles, start, matrix, SIDE);
    subgroupBarrier();
    return tiles[start + row * SIDE + column];
}

fn product(row: u32, column: u32) -> f32 {
    var sum = 0u;
    @unroll for (var k = 0u; k < SIDE; k++) { sum += (row + 2 * k) * (column + 2 * k); }
    return f32(sum);
}

fn components(matrix: Sum) {
    var doubled = matrix;
    var total = 0.;
    for (var i = 0u; i < subgroupMatrixLength<Sum>(); i++) {
        doubled[i] += matrix[i];
        total += Sum(1)[i];
    }
    check(element(doubled, 1, 2) == 2 * product(1, 2) && subgroupAdd(total) == f32(AREA));
    check(doubled[0] == 2 * matrix[0]);
    check(element(matrix * Sum(3) - matrix * 0.5 + -Sum(F(1)), 1, 2) == 2.5 * product(1, 2) - 1);
    // The last place of 2048 is 2, and a tie goes to the even neighbour.
    let halves = subgroup_matrix_result<f16, SIDE, SIDE>(Sum(F(2051)));
    check(halves[0] == 2052 && element(Sum(halves - halves * 0.5), 3, 3) == 1026);
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(subgroup_id) subgroup: u32) {
    begin(lane);
    start = subgroup * AREA;
    fill_operand(lane);
    let left = subgroupMatrixLoad<Left, row_major>(&operand, 0, SIDE / 8);
    let right = subgroupMatrixLoad<Right, col_major>(&operand, 0, SIDE / 8);
    var sum: Sum;
    sum = subgroupMatrixMultiplyAccumulate(left, right, sum);
    check(element(sum, 1, 2) == product(1, 2) && element(sum, 7, 0) == product(7, 0));
    components(sum);

    let repeated = subgroupMatrixLoad<Left, row_major>(&operand, SIDE / 8, 0);
    sum = subgroupMatrixMultiplyAccumulate(repeated, right, Sum(5));
    check(element(sum, 6, 2) == product(1, 2) + 5);

    let outside = subgroupMatrixLoad<Left, row_major>(&operand, U(1), SIDE / 8);
    check(element(subgroupMatrixMultiplyAccumulate(outside, right, Sum()), 1, 2) == 0);
    subgroupMatrixStore<row_major>(&tiles, start, Sum(8), hidden_u(1u << 31));
    subgroupBarrier();
    check(tiles[start] == 0);
    end(lane);
}
