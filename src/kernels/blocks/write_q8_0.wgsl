// On the bits, so that a NaN wins.
fn largest_in_block(first: u32) -> f32 {
    var bits = vec4u();
    for (var i = 0u; i < 32; i += 4) {
        bits = max(bits, bitcast<vec4u>(part(first + i)) & vec4u(0x7fffffffu));
    }
    return bitcast<f32>(max(max(bits.x, bits.y), max(bits.z, bits.w)));
}

fn quants(first: u32, largest: f32) -> u32 {
    return pack4x8snorm(part(first) / select(largest, 1, largest == 0));
}

// Stores the 64 values of part() from `first` on. Two blocks are 17 whole words.
fn write_two_blocks(first: u32, place: u32) {
    let at = place / 64 * 17;
    let largest = vec2(largest_in_block(first), largest_in_block(first + 32));
    let scales = pack2x16float(largest / 127);
    var carried = scales & 0xffff;
    for (var i = 0u; i < 8; i++) {
        let word = quants(first + i * 4, largest.x);
        $words[at + i] = carried | (word << 16);
        carried = word >> 16;
        $words[at + 9 + i] = quants(first + 32 + i * 4, largest.y);
    }
    $words[at + 8] = carried | (scales & 0xffff0000u);
}
