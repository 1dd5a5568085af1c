// == random
// Two rounds of an integer hash, with a key before each, over the element's index.
fn scramble$width(x: $U) -> $U {
    let y = (x ^ (x >> $U(16))) * 0x21f0aaadu;
    let z = (y ^ (y >> $U(15))) * 0x735a2d97u;
    return z ^ (z >> $U(15));
}

fn random$width(index: $U, key: vec2u) -> $F {
    let first = scramble$width(index ^ $U(key.x));
    return $F(scramble$width(first + key.y) >> $U(8)) * 0x1p-24;
}
