// Kernels that give each element of the matrix c a thread. Each is the end of main().

// == element_place
let index = group * $threads + thread;
let column = index % sizes.columns;
let row = index / sizes.columns % sizes.rows;
let batch = index / sizes.columns / sizes.rows;
if batch >= sizes.batches || !holds_c(row, column) { return; }

// == sum_of_parts
var sum = number();
for (var part = 0u; part < sizes.count && column < sizes.width; part++) {
    sum = add(sum, get_parts(part * sizes.batches + batch, row, column));
}
sum = mul($alpha, sum);
if !is_zero($beta) { sum = mad($beta, get_c(batch, row, column), sum); }
put_c(batch, row, column, sum);

// == both_triangles
let stored = holds_a(row, column);
var value = number();
if row == column && sizes.unit != 0 {
    value = one();
} else if column < sizes.order && (stored || sizes.symmetric != 0) {
    value = get_a(0, select(column, row, stored), select(row, column, stored));
}
put_c(0, row, column, conjugate_if(value, !stored && sizes.hermitian != 0));

// == scale
var value = number();
if !is_zero($beta) { value = mul($beta, get_c(batch, row, column)); }
put_c(batch, row, column, value);

// == outer_product
var sum = mad(mul($alpha, get_x(row)), get_y(column), get_c(0, row, column));
if sizes.mirrored != 0 {
    let hermitian = sizes.hermitian != 0;
    sum = mad(conjugate_if(mul($alpha, get_y(row)), hermitian), conjugate_if(get_x(column), hermitian), sum);
}
put_c(0, row, column, sum);

// == triangle_repair
const INFINITY = 0x7f800000u;
if (bitcast<u32>(real_to_float(magnitude(get_c(0, row, column)))) & 0x7fffffff) < INFINITY { return; }
let line = select(row, column, sizes.turned != 0);
let other = select(column, row, sizes.turned != 0);
let end = select(line + 1, sizes.order, sizes.upper != 0);
var sum = number();
for (var k = select(0, line, sizes.upper != 0); k < end; k++) {
    var factor = one();
    if k != line || sizes.unit == 0 { factor = get_a(0, line, k); }
    sum = mad(factor, get_b(0, k, other), sum);
    // NaN stays NaN.
    if (bitcast<u32>(real_to_float(magnitude(sum))) & 0x7fffffff) > INFINITY { break; }
}
put_c(0, row, column, mul($alpha, sum));

// == trial
// One thread tries the arithmetic.
put_results(0, add($a, $b));
put_results(1, mul($a, $b));
put_results(2, div($a, $b));
}
