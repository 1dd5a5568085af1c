// == bilinear
// OpenCV's fixed-point arithmetic, with weights in 2048ths. Faint text is found or lost over one
// grey level, so the reference's rounding matters.
fn bilinear(position: vec2f) -> vec3f {
    let at = vec2i(floor(position - 0.5));
    let far = vec2i(round(fract(position - 0.5) * 2048.0));
    let near = 2048 - far;
    var quarters = vec3i(2);
    for (var y = 0; y < 2; y++) {
        let left = near.x * vec3i(round($source(at + vec2i(0, y))));
        let row = (left + far.x * vec3i(round($source(at + vec2i(1, y))))) >> vec3u(4);
        quarters += (select(near.y, far.y, y == 1) * row) >> vec3u(16);
    }
    return vec3f(quarters >> vec3u(2));
}