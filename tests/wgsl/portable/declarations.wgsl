requires pointer_composite_access;

// Each of these is used before it is declared.
@compute @workgroup_size(LANES, 1)
fn main(inputs: Inputs, @builtin(workgroup_id) group: vec3u) {
    begin(inputs.lane);
    check(all(inputs.local == vec3(inputs.lane, 0, 0)) && all(inputs.global == inputs.local));
    check(all(group == vec3u()) && all(inputs.groups == vec3u(1)));
    composites();
    pointers();
    layouts();
    end(inputs.lane);
}

struct Inputs {
    @builtin(local_invocation_index) lane: u32,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(global_invocation_id) global: vec3u,
    @builtin(num_workgroups) groups: vec3u,
}

const_assert WIDTH * WIDTH == 9;
const origin = Point(vec2(1, 2), Row(3, 4, 5));
struct Point { at: vec2f, weights: Row }
alias Row = array<i32, WIDTH>;
const WIDTH = max(2, PRIMES[1]);
const PRIMES = array(2i, 3, 5, 7);
override scale = 2.5;
var<private> counter = WIDTH + 1;
var<private> unset: Point;

fn composites() {
    check(PRIMES[I(3)] == 7 && origin.weights[U(1)] == 4 && origin.at.y == 2);
    check(scale == F(2.5) && counter == 4 && unset.weights[I(2)] == 0 && Point().at.x == 0);
    let grid = array(array(I(1), 2), array(3i, 4));
    check(grid[hidden_i(1)][hidden_i(0)] == 3 && array(1, 2.5f)[I(0)] == 1.0);
    var point = origin;
    let before = point;
    point.weights[I(0)] = 9;
    point.at.x += 1;
    check(point.weights[0] == 9 && point.at.x == 2 && before.weights[0] == 3);
    check(moved(point).at.y == 12 && point.at.y == 2);
}

fn moved(point: Point) -> Point {
    return Point(point.at + 10, point.weights);
}

fn swap(a: ptr<function, i32>, b: ptr<function, i32>) {
    let old = *a;
    *a = *b;
    *b = old;
}

fn bump(count: ptr<private, i32>) { (*count)++; }

fn clear(point: ptr<function, Point>, index: i32) { point.weights[index] = 0; }

fn pointers() {
    var a = I(1);
    var b = I(2);
    swap(&a, &b);
    check(a == 2 && b == 1);
    bump(&counter);
    check(counter == 5);
    var point = origin;
    clear(&point, I(1));
    var index = 2;
    let weight = &point.weights[index];
    index = 0;
    *weight += 10;
    check(point.weights[0] == 3 && point.weights[1] == 0 && point.weights[2] == 15);
}

// These buffers hold the numbers from 0 too, so each word is its own offset.
struct Inner { a: u32, b: vec2u }
struct Padded {
    first: u32,
    three: vec3u,
    packed: u32,
    @size(12) wide: u32,
    @align(16) aligned: u32,
    inner: Inner,
    matrix: mat2x3f,
    rest: array<vec3u>,
}
struct Settings { count: u32, pairs: array<vec4u, 2>, matrix: mat2x4f }
@group(0) @binding(1) var<storage> padded: Padded;
@group(0) @binding(2) var<uniform> settings: Settings;

fn layouts() {
    check(padded.three.x == 4 && padded.packed == 7 && padded.wide == 8 && padded.aligned == 12);
    let inner = padded.inner;
    check(inner.a == 14 && inner.b.y == 17);
    let matrix = padded.matrix;
    check(bitcast<u32>(matrix[1].z) == 26 && bitcast<u32>(padded.matrix[I(1)][I(0)]) == 24);
    check(arrayLength(&padded.rest) == 9 && padded.rest[I(2)].y == 37);
    check(arrayLength(&numbers) == 64);
    let copy = settings;
    check(copy.pairs[I(1)].z == 10 && bitcast<u32>(copy.matrix[1].y) == 17);
    check(settings.pairs[I(0)].w == 7);
}
