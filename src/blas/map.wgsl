// Kernels on the elements of one or two vectors. $w is 4 if those are quads, and otherwise empty.

// == ratio
fn ratio(a: number, b: number) -> number {
    if is_zero(b) { return number(); }
    return div(a, b);
}

// == map_place
let i = group * $threads + thread;
if i >= sizes.count { return; }

// == scal
put_y(i, mul$w($beta, get_y(i)));

// == scaled_copy
put_y(i, mul$w($alpha, get_x(i)));

// == axpby
put_y(i, mad$w($alpha, get_x(i), mul$w($beta, get_y(i))));

// == copy
put_y(i, get_x(i));

// == swap
let old = get_y(i);
put_y(i, get_x(i));
put_x(i, old);

// == rot
let u = get_x(i);
let v = get_y(i);
put_x(i, mad$w($h11, u, mul$w($h12, v)));
put_y(i, mad$w($h21, u, mul$w($h22, v)));
