// == run
// Neighbouring values of a block. Each is scale * (quant - bias) - minimum, where the quants are
// signed bytes.
struct $Run {
    quants: $Quants,
    bias: f32,
    scale: f32,
    minimum: f32,
}

// A field of each byte.
fn $bits(bytes: $Quants, shift: u32, mask: u32) -> $Quants {
    return (bytes >> $Quants(shift)) & $Quants(mask * 0x01010101);
}

// The lowest bits of a word, one in each byte.
fn $spread(word: u32) -> $Quants {
    return ((($Quants(word) >> $steps) & $Quants(15)) * 0x00204081) & $Quants(0x01010101);
}

// == values
// A byte in the last places of a float is a number at once; converting an integer is slower.
fn centred_quants(word: u32, bias: f32) -> vec4f {
    let bytes = vec2u(word, word >> 16).xxyy & vec2u(0xff, 0xff00).xyxy;
    return bitcast<vec4f>(bytes ^ vec2u(0x4b000080, 0x47008000).xyxy) -
        (vec2f(8388736, 32896) + bias).xyxy;
}

fn quant_values(word: u32, bias: f32, scale: f32, minimum: f32) -> vec4f {
    return centred_quants(word, bias) * scale - minimum;
}

// == bytes
// What lies at a byte of a buffer. $aligned gives the word that holds that byte.
fn $byte(at: u32) -> u32 { return ($aligned(at) >> (at % 4 * 8)) & 255; }
fn $half(at: u32) -> f32 { return unpack2x16float($aligned(at) >> (at % 4 * 8)).x; }

fn $word(at: u32) -> u32 {
    if $alignment >= 4 { return $aligned(at); }
    return ($aligned(at) >> (at % 4 * 8)) | ($aligned(at + 3) << ((32 - at % 4 * 8) % 32));
}

// == words
// 16 bytes from a buffer of words.
fn $vector(at: u32) -> vec4u {
    let first = at / 4;
    let words = vec4u($buffer[first], $buffer[first + 1], $buffer[first + 2], $buffer[first + 3]);
    if $alignment >= 4 { return words; }
    let next = vec4u(words.yzw, $buffer[(at + 15) / 4]);
    let shift = select(at % 4 * 8, 16, $alignment == 2);
    let shifted = (words >> vec4u(shift)) | (next << vec4u((32 - shift) % 32));
    return select(shifted, words, at % 4 == 0);
}

// == k_scales
// The scale and the minimum of 32 values, from the 16 bytes that start a block of Q4_K or Q5_K: an
// f16 factor for each kind, and then eight of each kind in 6 bits.
fn k_scales(head: vec4u, pair: u32, second: u32) -> vec2f {
    let early = head.yz & vec2u(0x3f3f3f3f);
    let late = (vec2u(head.w, head.w >> 4) & vec2u(0x0f0f0f0f)) |
        ((head.yz >> vec2u(2)) & vec2u(0x30303030));
    let both = select(early, late, pair >= 4) >> vec2u(pair / 2 % 2 * 16);
    return unpack2x16float(head.x) * vec2f((both >> vec2u(second * 8)) & vec2u(255));
}

// == tables
// Replaces each byte of a word, which is below 16, by that one of a table's 16 bytes.
fn look_up_word(table: vec4u, word: u32) -> u32 {
    let places = vec4u(0, 8, 16, 24);
    let index = vec4u(word) >> places;
    let is_odd = (index & vec4u(4)) != vec4u();
    let words = select(select(table.xxxx, table.yyyy, is_odd),
        select(table.zzzz, table.wwww, is_odd), (index & vec4u(8)) != vec4u());
    let bytes = ((words >> ((index & vec4u(3)) * 8)) & vec4u(255)) << places;
    return bytes.x | bytes.y | bytes.z | bytes.w;
}

fn look_up_vector(table: vec4u, words: vec4u) -> vec4u {
    return vec4u(look_up_word(table, words.x), look_up_word(table, words.y),
        look_up_word(table, words.z), look_up_word(table, words.w));
}

// -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113
const iq4_table = vec4u(0xbfad9881, 0xf6eaddcf, 0x26190d01, 0x71594535);

// Twice the 4-bit floats: 0, 1, 2, 3, 4, 6, 8, 12, and their negatives
const fp4_table = vec4u(0x03020100, 0x0c080604, 0xfdfeff00, 0xf4f8fafc);
