// == flat
fn place_in(extent: vec2u, index: u32) -> vec2u {
    return vec2u(index % extent.x, index / extent.x);
}

fn index_in(extent: vec2u, place: vec2u) -> u32 {
    return place.y * extent.x + place.x;
}

fn along_row(distance: u32) -> vec2u {
    return vec2u(distance, 0);
}

// == deep
fn place_in(extent: vec3u, index: u32) -> vec3u {
    let row = index / extent.x;
    return vec3u(index % extent.x, row % extent.y, row / extent.y);
}

fn index_in(extent: vec3u, place: vec3u) -> u32 {
    return (place.z * extent.y + place.y) * extent.x + place.x;
}

fn along_row(distance: u32) -> vec3u {
    return vec3u(distance, 0, 0);
}
