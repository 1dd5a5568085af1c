// WGSL that wgpu-native lacks, or gets wrong.
enable f16, subgroups;
requires unrestricted_pointer_parameters, packed_4x8_integer_dot_product;

struct Point { at: vec2i, weights: array<i32, 3> }
var<workgroup> cells: array<array<u32, 2>, LANES>;
var<workgroup> untouched: array<u32, 1024>;
var<workgroup> count: atomic<u32>;
var<private> point: Point;
const TABLE = array(vec2(1, 2), vec2(3, 4));

fn swap(a: ptr<function, i32>, b: ptr<function, i32>) {
    let old = *a;
    *a = *b;
    *b = old;
}

fn reverse(weights: ptr<function, array<i32, 3>>) { swap(&weights[0], &weights[2]); }

fn double(x: ptr<private, i32>) { *x *= 2; }

fn fill(row: ptr<workgroup, array<u32, 2>>, value: u32) { *row = array(value, value + 1); }

fn last(list: ptr<storage, array<u32>>) -> u32 { return list[arrayLength(list) - 1]; }

fn never_called(list: ptr<storage, array<u32>>, x: ptr<function, i32>) { *x = i32(last(list)); }

fn pointers(lane: u32) {
    var points = array(Point(vec2(), array(1, 2, 3)), Point(vec2(), array(4, 5, 6)));
    var other = 9;
    reverse(&points[I(1)].weights);
    swap(&other, &points[0].weights[I(1)]);
    check(points[1].weights[0] == 6 && points[0].weights[1] == 9 && other == 2);
    point.weights[2] = 21;
    double(&point.weights[I(2)]);
    check(point.weights[2] == 42 && last(&numbers) == 63);
    fill(&cells[lane], lane);
    workgroupBarrier();
    check(cells[31 - lane][1] == 32 - lane);
}

var<private> trail: u32;

// Notes the order of calls, as decimal digits.
fn visit(digit: u32) -> u32 {
    trail = trail * 10 + digit;
    return digit;
}

fn order() {
    check((visit(1) == 0 && visit(2) == 2) || visit(3) == 3 || visit(4) == 4);
    check(trail == 13);
    trail = 0;
    check(visit(1) + visit(2) * max(visit(3), visit(4)) == 9 && trail == 1234);
    trail = 0;
    var cells: array<u32, 4>;
    cells[visit(1)] += visit(2);
    check(trail == 12 && cells[1] == 2);
    trail = 5;
    check(trail + visit(1) + trail == 57);
    trail = 0;
    _ = visit(7);
    check((I(1) == 1 || visit(8) == 8) && !(I(1) == 2 && visit(9) == 9) && trail == 7);
}

fn fresh_each_round() {
    var sum = 0;
    for (var i = 0; i < I(3); i++) {
        var fresh: i32;
        var row: array<i32, 2>;
        fresh++;
        row[i % 2] += 10;
        sum += fresh + row[0] + row[1];
    }
    check(sum == 33);
}

fn leaves_early() -> i32 {
    loop {
        switch I(1) {
            case 1: { return 5; }
            default: { return 6; }
        }
        if I(1) == 1 { return 7; }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(subgroup_id) subgroup: u32,
        @builtin(num_subgroups) subgroups: u32, @builtin(subgroup_size) size: u32) {
    begin(lane);
    pointers(lane);
    order();
    fresh_each_round();
    check(sign(F(0)) == 0 && array(1, 2.5)[I(0)] == 1.0 && TABLE[I(1)][I(0)] == 3);
    check(leaves_early() == 5 && I(3)--I(2) == 5);
    check(I(-7) % I(3) == -1 && I(7) % I(-3) == 1 && I(-7) % I(-3) == -1);
    check(U(1) << hidden_u(33) == 2 && I(-8) >> hidden_u(34) == -2);
    check(bitcast<u32>(vec2(f16(F(1)), -2)) == 0xc0003c00);
    check(bitcast<u32>(vec2(0x1p-24h, 65504)) == 0x7bff0001);
    check(bitcast<vec2h>(U(0xc0003c00)).y == -2 && smoothstep(F(4), F(0), F(3)) == 0.15625);
    check(untouched[lane * 32] == 0);
    untouched[lane * 32] = 1;
    if subgroupElect() { atomicAdd(&count, 1); }
    check(workgroupUniformLoad(&count) == subgroups && subgroups == max(LANES / size, 1));
    check(subgroup < subgroups);
    end(lane);
}
