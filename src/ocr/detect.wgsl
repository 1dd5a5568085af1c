// == fill_body
let pixel = vec2u(item % sizes.width + sizes.left, item / sizes.width + sizes.top);
let color = bilinear((vec2f(pixel) + 0.5) * vec2f(sizes.step_x, sizes.step_y));
let value = color / 127.5 - 1.0;
$input[item] = value.x;
$input[sizes.items + item] = value.y;
$input[2 * sizes.items + item] = value.z;
// == pack_body
// Four pixels of the map. One is text if it is above the threshold, or if its neighbour to the
// left, above, or both is; that closes gaps of one pixel.
let words = sizes.width / 4;
let above = select(item, item - words, item >= words);
let here = $probabilities[item];
let column = max(here, $probabilities[above]);
var before = 0.0;
if item % words > 0 {
    before = max($probabilities[item - 1].w, $probabilities[above - 1].w);
}
let is_text = max(column, vec4f(before, column.xyz)) > vec4f(sizes.threshold);
let bytes = vec4u(round(saturate(here) * $scale)) | select(vec4u(), vec4u($text), is_text);
$map[item] = dot(bytes, vec4u(1, 1 << 8, 1 << 16, 1 << 24));