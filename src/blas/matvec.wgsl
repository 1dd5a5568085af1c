// What the generator calls a column is a row of a here, and its batches are parts of k.

// == finish
fn finish(part: u32, row: u32, sum: number) {
    var value = mul($alpha, sum);
    if !is_zero($beta) { value = mad($beta, get_y(part, row, 0), value); }
    put_y(part, row, 0, value);
}

// == store_one
fn store(part: u32, unused: u32, row: u32, sum: number) { finish(part, row, sum); }

// == store_four
fn store(part: u32, unused: u32, row: u32, sum: quad) {
    for (var i = 0u; i < 4; i++) { finish(part, row + i, sum[i]); }
}

// == sums
// Rows that lie side by side start where the first of them does, to read neighbours at once.
let first_row = column - column % $side_by_side;
let begin = u32(max(i32(first_row + sizes.lowest_a), 0)) + batch * sizes.share;
let last = min(i32(column + sizes.highest_a), i32(sizes.k) - 1);
let end = min(u32(max(last + 1, 0)), begin + sizes.share);
var sum0 = $sum();
for (var k = begin + lane * $step; k < end; k += $lanes * $step) {
    $term
}
