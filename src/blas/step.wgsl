// How a kernel reaches the operand $name. Addresses are unsigned, and negative strides wrap.

// == vector_address
fn at_$name(index: u32) -> u32 { return sizes.offset_$name + index * sizes.row_$name; }

// == matrix_address
fn at_$name(batch: u32, row: u32, column: u32) -> u32 {
    let first = sizes.offset_$name + batch * sizes.batch_$name;
    return first + row * sizes.row_$name + column * sizes.column_$name$bends;
}

fn holds_$name(row: u32, column: u32) -> bool {
    let diagonal = i32(column - row);
    return diagonal >= i32(sizes.lowest_$name) && diagonal <= i32(sizes.highest_$name);
}

// == bends
+ row * (row + 1) / 2 * sizes.row_bend_$name + column * (column + 1) / 2 * sizes.column_bend_$name
// == get_value
fn get_$name($parameters) -> $type {
    let at = at_$name($place);
    return $got;
}

// == put_value
fn put_$name($parameters, value: $type) {
    let at = at_$name($place);
    $put;
}

// == put_half
// Another thread may have the other half of the word.
atomicAnd(&$buffer[at / 2], ~(0xffffu << (at % 2 * 16)));
atomicOr(&$buffer[at / 2], (pack_$halves(vec4f(value)).x & 0xffff) << (at % 2 * 16))
