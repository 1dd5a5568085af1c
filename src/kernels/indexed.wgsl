// == gather
fn $name(index: u32) -> $T {
    $locate
    let row = u32($choice);
    if row >= $rows { return $T(); }
    return $read;
}

// == place
fn $name(index: u32, base: $T) -> $T {
    $locate
    let distance = $distance;
    let row = $steps;
    if row >= $rows$between { return base; }
    return $read;
}
