// The numbers that kernels work on, made of the reals of reals.wgsl.

// == real_numbers
alias number = real;
fn unpack(x: $stored) -> number { return real_unpack(x); }
fn pack(x: number) -> $stored { return real_pack(x); }
fn one() -> number { return real_from_float(1); }
fn is_zero(x: number) -> bool { return real_is_zero(x); }
fn magnitude(x: number) -> real { return real_magnitude(x); }
fn conjugate_if(x: number, wanted: bool) -> number { return x; }
fn add(a: number, b: number) -> number { return real_add(a, b); }
fn mul(a: number, b: number) -> number { return real_mul(a, b); }
fn div(a: number, b: number) -> number { return real_div(a, b); }
fn mad(a: number, b: number, c: number) -> number { return real_mad(a, b, c); }

// == complex_numbers
alias number = $number;
fn re(x: number) -> real { return x.$re; }
fn im(x: number) -> real { return x.$im; }
fn unpack(x: $stored) -> number { return number(real_unpack(x.$re), real_unpack(x.$im)); }
fn pack(x: number) -> $stored { return $stored(real_pack(re(x)), real_pack(im(x))); }
fn one() -> number { return number(real_from_float(1), real()); }
fn is_zero(x: number) -> bool { return real_is_zero(re(x)) && real_is_zero(im(x)); }
fn magnitude(x: number) -> real { return real_add(real_magnitude(re(x)), real_magnitude(im(x))); }
fn conjugate_if(x: number, wanted: bool) -> number { return number(re(x), select(im(x), -im(x), wanted)); }
fn real_if(x: number, wanted: bool) -> number { return number(re(x), select(im(x), real(), wanted)); }
fn add(a: number, b: number) -> number { return number(real_add(re(a), re(b)), real_add(im(a), im(b))); }

// A real factor scales each part on its own, so that an infinite part does not spoil the other.
fn mul(a: number, b: number) -> number {
    let scaled = number(real_mul(re(a), re(b)), real_mul(re(a), im(b)));
    if real_is_zero(im(a)) { return scaled; }
    return number(real_mad(-im(a), im(b), re(scaled)), real_mad(im(a), re(b), im(scaled)));
}

fn mad(a: number, b: number, c: number) -> number {
    return number(real_mad(-im(a), im(b), real_mad(re(a), re(b), re(c))),
        real_mad(im(a), re(b), real_mad(re(a), im(b), im(c))));
}

// Smith's division, which squares nothing. Both are first turned so that b's real part is the greater.
fn div(dividend: number, divisor: number) -> number {
    let turns = is_less(real_magnitude(re(divisor)), real_magnitude(im(divisor)));
    let a = select(dividend, number(im(dividend), -re(dividend)), turns);
    let b = select(divisor, number(im(divisor), -re(divisor)), turns);
    let slope = real_div(im(b), re(b));
    let top = mul(number(real_from_float(1), -slope), a);
    let bottom = real_mad(slope, im(b), re(b));
    return number(real_div(re(top), bottom), real_div(im(top), bottom));
}

// == vector_quads
alias quad = $quad;
fn add4(a: quad, b: quad) -> quad { return a + b; }
fn mul4(a: number, b: quad) -> quad { return a * b; }
fn mad4(a: number, b: quad, c: quad) -> quad { return fma(quad(a), b, c); }

// == matrix_quads
alias quad = $quad;

fn mad4(a: number, b: quad, c: quad) -> quad {
    return quad(mad(a, b[0], c[0]), mad(a, b[1], c[1]), mad(a, b[2], c[2]), mad(a, b[3], c[3]));
}
