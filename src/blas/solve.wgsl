// A thread holds four columns of one row. In each round one row is finished and passed to the
// others. Rows count from the end that is solved first, which makes every triangle a lower one.

// == block_declarations
var<workgroup> triangle: array<number, $block * ($block + 1) / 2>;
var<workgroup> finished: array<array<quad, $quads>, 2>;

fn in_order(i: u32) -> u32 { return select(i, sizes.rows - 1 - i, sizes.upper != 0); }

fn coefficient(row: u32, column: u32) -> number {
    if !holds_a(row, column) { return number(); }
    if row == column && sizes.unit != 0 { return one(); }
    return get_a(0, row, column);
}

fn load(row: u32, column: u32) -> number {
    if column >= sizes.columns { return number(); }
    return get_b(0, row, column);
}

// == block_body
let own = thread / $quads;
let place = thread % $quads;
let row = in_order(own);
let column = (group * $quads + place) * 4;
let line = own * (own + 1) / 2;
var x = quad();
if own < sizes.rows {
    x = quad(load(row, column), load(row, column + 1), load(row, column + 2), load(row, column + 3));
    // All loads are under way before the first is stored.
    var loaded: array<number, $block / $quads>;
    for (var j = 0u; j < $block / $quads; j++) {
        if j * $quads + place <= own { loaded[j] = coefficient(row, in_order(j * $quads + place)); }
    }
    for (var j = 0u; j < $block / $quads; j++) {
        if j * $quads + place <= own { triangle[line + j * $quads + place] = loaded[j]; }
    }
}
workgroupBarrier();
for (var i = 0u; i < sizes.rows; i++) {
    let factor = triangle[line + min(i, own)];
    if i == own {
        x = quad(div(x[0], factor), div(x[1], factor), div(x[2], factor), div(x[3], factor));
        finished[i % 2][place] = x;
    }
    workgroupBarrier();
    if i < own && own - i <= sizes.reach { x = mad4(-factor, finished[i % 2][place], x); }
}
for (var i = 0u; i < 4 && own < sizes.rows && column + i < sizes.columns; i++) {
    put_b(0, row, column + i, x[i]);
}
}
