// What the matmul generator calls. Both operands are [outer, k] here, and $name is a or b.

// == general_element
// Loads are behind branches, not selects, so that nothing waits for them until they are used.
fn element_$name(batch: u32, outer: u32, k: u32) -> number {
    if $ragged && k >= sizes.depth_$name { return number(); }
    return get_$name(batch, min(outer, sizes.outer_$name - 1), k);
}

// == symmetric_element
fn element_$name(batch: u32, outer: u32, k: u32) -> number {
    if outer >= sizes.outer_$name || k >= sizes.depth_$name { return number(); }
    let stored = holds_$name(outer, k);
    let value = get_$name(batch, select(k, outer, stored), select(outer, k, stored));
    return conjugate_if(value, !stored && sizes.hermitian != 0);
}

// == triangular_element
fn element_$name(batch: u32, outer: u32, k: u32) -> number {
    if outer >= sizes.outer_$name || k >= sizes.depth_$name { return number(); }
    if !holds_$name(outer, k) { return number(); }
    if outer == k && sizes.unit != 0 { return one(); }
    return get_$name(batch, outer, k);
}

// == narrow_load
fn load_$name(batch: u32, outer: u32, k: u32) -> quad {
    let v0 = element_$name(batch, outer, k);
    let v1 = element_$name(batch, outer + $down, k + $along);
    let v2 = element_$name(batch, outer + 2 * $down, k + 2 * $along);
    let v3 = element_$name(batch, outer + 3 * $down, k + 3 * $along);
    return quad(v0, v1, v2, v3);
}

// == wide_load
// A vector covers $down outer places and $along of k.
fn $load(batch: u32, outer: u32, k: u32) -> $vector {
    if $ragged && k >= sizes.depth_$name { return $vector(); }
    return get_$name(batch, min(outer, sizes.outer_$name - $down) / $down, k / $along);
}

// == wide_store
fn store(slot: u32, row: u32, column: u32, sum: quad) {
    if row >= sizes.m || column >= sizes.n { return; }
    var value = $alpha * sum;
    if !is_zero($beta) { value = mad4($beta, get_c(slot, row, column / 4), value); }
    put_c(slot, row, column / 4, value);
}

// == narrow_store
fn store(slot: u32, row: u32, column: u32, sum: quad) {
    var rest = sum;
    for (var i = column; i < column + 4; i++) {
        if row < sizes.m && i < sizes.n && holds_c(row, i) {
            var value = mul($alpha, rest[0]);
            if !is_zero($beta) { value = mad($beta, get_c(slot, row, i), value); }
            put_c(slot, row, i, value);
        }
        rest = quad(rest[1], rest[2], rest[3], rest[0]);
    }
}

// == outside_c
let diagonal = i32(first_column - first_row);
if diagonal - $m >= i32(sizes.highest_c) { return; }
if diagonal + $n <= i32(sizes.lowest_c) { return; }
// == triangular_a
if sizes.upper != 0 { begin = max(begin, first_row); }
if sizes.upper == 0 { end = min(end, first_row + $m); }
// == triangular_b
if sizes.upper != 0 { begin = max(begin, first_column); }
if sizes.upper == 0 { end = min(end, first_column + $n); }
// == longest_rows_first
// The short tiles come last, so that all cores end together.
let line = group / sizes.tiles_across % sizes.tiles_down;
let first_row = select(sizes.tiles_down - 1 - line, line, sizes.upper != 0) * $m;
let first_column = group % sizes.tiles_across * $n;
// == longest_columns_first
let line = group / sizes.tiles_down % sizes.tiles_across;
let first_column = select(sizes.tiles_across - 1 - line, line, sizes.upper != 0) * $n;
let first_row = group % sizes.tiles_down * $m;
