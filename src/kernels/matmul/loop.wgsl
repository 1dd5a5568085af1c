// == banded_origin
// The fastest loops outrun memory unless the tiles that run together share both of their operands.
// So there a band of a few rows of tiles goes column by column.
let in_slot = group % (sizes.tiles_down * sizes.tiles_across);
let band = in_slot / (8 * sizes.tiles_across) * 8;
let in_band = in_slot - band * sizes.tiles_across;
let band_rows = min(sizes.tiles_down - band, 8);
let first_column = in_band / band_rows * $n;
let first_row = (band + in_band % band_rows) * $m;
