// == image_functions
fn byte_at(index: u32) -> f32 {
    return f32(($bytes[index / 4] >> (index % 4 * 8)) & 0xff);
}

fn image_at(at: vec2i) -> vec3f {
    let cell = vec2u(clamp(at, vec2i(), vec2i(vec2u(sizes.columns, sizes.rows)) - 1));
    let first = (cell.y * sizes.columns + cell.x) * sizes.pixel_size;
    let blue = byte_at(first + sizes.blue);
    let green = byte_at(first + sizes.green);
    let red = byte_at(first + sizes.red);
    let alpha = select(byte_at(first + sizes.alpha) / 255.0, 1.0, sizes.alpha == 0);
    return mix(vec3f(sizes.background), vec3f(blue, green, red), alpha);
}
// == load_body
// One tap is a bilinear resize. A stronger reduction averages several, or thin strokes would fall
// between them.
let pixel = vec2f(vec2u(item % sizes.width, item / sizes.width));
let step = vec2f(sizes.step_x, sizes.step_y);
let taps = vec2u(sizes.taps_x, sizes.taps_y);
var sum = vec3f();
for (var i = 0u; i < taps.x * taps.y; i++) {
    let within = (vec2f(vec2u(i % taps.x, i / taps.x)) + 0.5) / vec2f(taps);
    sum += bilinear((pixel + within) * step + vec2f(0.0, sizes.top));
}
$page[sizes.start + item] = pack4x8unorm(vec4f(sum / f32(255 * taps.x * taps.y), 0.0));