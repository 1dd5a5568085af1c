// == crop_functions
// The models know lines that were straightened with bicubic samples and then resized bilinearly.
// Both happen here for each pixel, with no image in between.
struct Crop {
    origin: vec2f, across: vec2f, down: vec2f, depth: vec2f, size: vec2f, shift: vec2f,
    columns: f32, first_column: f32,
}

var<private> crop: Crop;

fn cubic(distance: f32) -> f32 {
    let d = abs(distance);
    let near = (1.25 * d - 2.25) * d * d + 1.0;
    return select(-0.75 * (d - 1.0) * (d - 2.0) * (d - 2.0), near, d < 1.0);
}

fn straight_at(at: vec2i) -> vec3f {
    let unit = (clamp(vec2f(at), vec2f(), crop.size - 1.0) + crop.shift) / crop.size;
    let offset = (unit.x * crop.across + unit.y * crop.down) / (1.0 + dot(unit, crop.depth));
    let corner = vec2i(crop.origin + floor(offset));
    let within = fract(offset);
    var sum = vec3f();
    for (var y = -1; y <= 2; y++) {
        var row = cubic(within.x + 1.0) * page_at(corner + vec2i(-1, y));
        row += cubic(within.x) * page_at(corner + vec2i(0, y));
        row += cubic(within.x - 1.0) * page_at(corner + vec2i(1, y));
        row += cubic(within.x - 2.0) * page_at(corner + vec2i(2, y));
        sum += cubic(within.y - f32(y)) * row;
    }
    return clamp(sum, vec3f(), vec3f(255.0));
}
// == crop_body
let plane = sizes.width * sizes.height;
let image = item / plane;
crop = $crops[sizes.first + image];
let pixel = vec2f(f32(item % sizes.width) + crop.first_column, f32(item % plane / sizes.width));
var value = vec3f();
if pixel.x < crop.columns {
    let step = crop.size / vec2f(crop.columns, f32(sizes.height));
    value = bilinear((pixel + 0.5) * step) / 127.5 - 1.0;
}
let blue = 3 * image * plane + item % plane;
$input[blue] = value.x;
$input[blue + plane] = value.y;
$input[blue + 2 * plane] = value.z;