// == phase
struct Phase {
    first_tap: $V,
    taps: $V,
    first_input: $V,
    first_output: $V, // that those two meet at
}

fn phase_of(batch: u32) -> Phase {
    let number = place_in($stride, batch % sizes.phases);
    let tap = number / $common;
    let miss = number % $common;
    let taps = ($kernel + $period - 1 - tap) / $period;
    let reach = tap * $dilation + miss;
    let input = (reach + $stride - $padding % $stride) % $stride;
    let output = (input + $padding) / $stride - reach / $stride;
    return Phase(tap, select($V(), taps, miss == $V()), input, output);
}

fn k_of(batch: u32) -> u32 {
    let taps = phase_of(batch).taps;
    return select(index_in(taps, taps - 1) + 1, 0, any(taps == $V())) * sizes.depth;
}
