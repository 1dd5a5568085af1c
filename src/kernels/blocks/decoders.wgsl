// == q8_0
// An f16 scale, and 32 signed bytes.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    return $Run($bytes(block + 2 + second * 16 + at), 0, $half(block), 0);
}

// == q4_0
// An f16 scale, and 16 bytes whose low halves are the first run.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    return $Run($bits($bytes(block + 2 + at), second * 4, 15), 8, $half(block), 0);
}

// == q4_1
// As Q4_0, with an f16 after the scale that is added to each value.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    return $Run($bits($bytes(block + 4 + at), second * 4, 15), 0, $half(block), -$half(block + 2));
}

// == q5_0
// As Q4_0, with a word of fifth bits after the scale.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let high = $spread($word(block + 2) >> (second * 16 + at));
    let low = $bits($bytes(block + 6 + at), second * 4, 15);
    return $Run(low | (high << $Quants(4)), 16, $half(block), 0);
}

// == q5_1
// As Q4_1, with a word of fifth bits after the two f16.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let high = $spread($word(block + 4) >> (second * 16 + at));
    let low = $bits($bytes(block + 8 + at), second * 4, 15);
    return $Run(low | (high << $Quants(4)), 0, $half(block), -$half(block + 2));
}

// == q2_k
// A byte for each run, with its scale and its minimum; 64 bytes of 2-bit quants; and an f16 factor
// each for the scales and the minimums.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let both = $byte(block + pair / 2 * 4 + pair % 2 + second * 2);
    let packed = $bytes(block + 16 + pair / 4 * 32 + pair % 2 * 16 + at);
    let quants = $bits(packed, pair / 2 % 2 * 4 + second * 2, 3);
    return $Run(quants, 0, $half(block + 80) * f32(both & 15), $half(block + 82) * f32(both >> 4));
}

// == q3_k
// 32 bytes of third bits, 64 bytes of 2-bit quants, 12 bytes with a 6-bit scale for each run, and an
// f16 factor.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let run = pair / 2 * 4 + pair % 2 + second * 2;
    let low_scale = ($byte(block + 96 + run % 8) >> (run / 8 * 4)) & 15;
    let high_scale = ($byte(block + 104 + run % 4) >> (run / 4 * 2)) & 3;
    let scale = $half(block + 108) * (f32(low_scale | (high_scale << 4)) - 32);
    let column = block + pair % 2 * 16 + at;
    let high = $bits($bytes(column), run / 2, 1);
    let low = $bits($bytes(column + 32 + pair / 4 * 32), run / 2 % 4 * 2, 3);
    return $Run(low | (high << $Quants(2)), 4, scale, 0);
}

// == q4_k
// The scales, and 128 bytes of 4-bit quants.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let scales = k_scales($buffer[block / 16], pair, second);
    return $Run($bits($bytes(block + 16 + pair * 16 + at), second * 4, 15), 0, scales.x, scales.y);
}

// == q5_k
// As Q4_K, with 32 bytes of fifth bits after the scales.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let scales = k_scales($buffer[block / 16], pair, second);
    let high = $bits($bytes(block + 16 + pair % 2 * 16 + at), pair / 2 * 2 + second, 1);
    let low = $bits($bytes(block + 48 + pair * 16 + at), second * 4, 15);
    return $Run(low | (high << $Quants(4)), 0, scales.x, scales.y);
}

// == q6_k
// 128 bytes of the quants' low 4 bits, 64 bytes of their high 2, a signed byte that scales each run,
// and an f16 factor.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let column = block + pair % 2 * 16 + at;
    let shift = pair / 2 % 2 * 4;
    let low = $bits($bytes(column + pair / 4 * 64 + second * 32), shift, 15);
    let high = $bits($bytes(column + 128 + pair / 4 * 32), shift + second * 2, 3);
    let scale = f32($byte(block + 192 + pair / 2 * 4 + pair % 2 + second * 2) ^ 128) - 128;
    return $Run(low | (high << $Quants(4)), 32, $half(block + 208) * scale, 0);
}

// == iq4_nl
// As Q4_0, but the quants are places in a table.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let places = $bits($bytes(block + 2 + at), second * 4, 15);
    return $Run($look_up(iq4_table, places), 0, $half(block), 0);
}

// == iq4_xs
// An f16 factor; a 6-bit scale for each pair, first the high 2 bits of all and then the low 4; and
// the quants of eight IQ4_NL blocks.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let high = ($word(block) >> (16 + pair * 2)) & 3;
    let low = ($word(block + 4) >> (pair * 4)) & 15;
    let places = $bits($bytes(block + 8 + pair * 16 + at), second * 4, 15);
    return $Run($look_up(iq4_table, places), 0, $half(block) * (f32(low | (high << 4)) - 32), 0);
}

// == mxfp4
// A byte with the scale's exponent, and 32 floats of 4 bits that lie as Q4_0's quants do.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let exponent = $byte(block);
    let scale = bitcast<f32>(select((exponent - 1) << 23, 0x200000u << exponent, exponent < 2));
    return $Run($look_up(fp4_table, $bits($bytes(block + 1 + at), second * 4, 15)), 0, scale, 0);
}

// == int4
// As Q4_0, with an f32 scale.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    return $Run($bits($bytes(block + 4 + at), second * 4, 15), 8, bitcast<f32>($word(block)), 0);
}

// == int4_zp
// As INT4, with an f16 zero point after the scale.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let quants = $bits($bytes(block + 6 + at), second * 4, 15);
    return $Run(quants, $half(block + 4), bitcast<f32>($word(block)), 0);
}

// == int8_zp
// An f32 scale, an f16 zero point, and 32 signed bytes.
fn $decode(block: u32, pair: u32, second: u32, at: u32) -> $Run {
    let quants = $bytes(block + 6 + second * 16 + at);
    return $Run(quants, $half(block + 4), bitcast<f32>($word(block)), 0);
}
