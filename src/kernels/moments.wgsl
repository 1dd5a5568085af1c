// == in_a_larger_unit
// A row whose squares overflow is measured again in a unit that leaves room for 2^30 of the
// greatest. That is rare, so each thread reads the whole row, and no barrier is under the branch.
if (bitcast<u32>(squares) & 0x7f800000) == 0x7f800000 {
    unit = 0x1p-80;
    var small = $Load();
    for (var column = 0u; column < $mean_length; column += $load_width) {
        small += $element * unit;
    }
    mean = $small_total / f32($row_length);
    small = $Load();
    for (var column = 0u; column < $row_length; column += $load_width) {
        let distance = $element * unit - mean;
        small += distance * distance;
    }
    scale = inverseSqrt($small_total / f32($row_length));
}
