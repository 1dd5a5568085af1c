// What the tests' device cannot run, and is only compiled and validated.
enable f16, chromium_experimental_subgroup_matrix;
enable weft_bf16, weft_matrix_elements, weft_matrix_math;

alias Left = subgroup_matrix_left<bf16, 16, 8>;
alias Right = subgroup_matrix_right<bf16, 32, 16>;
alias Sum = subgroup_matrix_result<f32, 32, 8>;
alias Square = subgroup_matrix_result<f32, 16, 16>;

@group(0) @binding(1) var<storage> weights: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> words: array<u32>;

fn integers() {
    let left = subgroupMatrixLoad<subgroup_matrix_left<i32, 8, 8>, row_major>(&words, 0, 8);
    let sum = subgroupMatrixMultiplyAccumulate(left, subgroup_matrix_right<i32, 8, 8>(2),
                                               subgroup_matrix_result<i32, 8, 8>());
    let most = subgroupMatrixRowMax<subgroup_matrix_result<i32, 8, 8>>(sum * 3);
    subgroupMatrixStore<col_major>(&words, 0, subgroup_matrix_result<f32, 8, 8>(most), 8);
}

fn changes_of_use(square: Square) -> Square {
    let left = subgroup_matrix_left<f16, 16, 16>(square);
    let halves = subgroup_matrix_result<f16, 16, 16>(square);
    let right = subgroup_matrix_right<f16, 16, 16>(halves);
    let turned = subgroupMatrixTranspose<subgroup_matrix_right<f16, 16, 16>>(halves);
    _ = subgroup_matrix_left<bf16, 16, 16>(square);
    return subgroupMatrixMultiplyAccumulate(left, right + turned, square);
}

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) lane: u32) {
    var left = subgroupMatrixLoad<Left, row_major>(&weights, lane, 2);
    left[lane] = left[0] * 2;
    var sums: array<Sum, 2>;
    sums[1] = subgroupMatrixMultiplyAccumulate(left, Right(0.5), sums[0]);
    let sum = subgroupMatrixMultiplyAccumulate(Left(), Right(f32(lane)), sums[lane]);
    let totals = subgroupMatrixRowSum<subgroup_matrix_result<f32, 8, 8>>(sum);
    subgroupMatrixStore<row_major>(&words, 0, sum - subgroupMatrixRowMax<Sum>(sum), 32);
    storageBarrier();
    words[lane] = pack2x16float(vec2(totals[0], changes_of_use(Square(1))[lane]));
    integers();
}
