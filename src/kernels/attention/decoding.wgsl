// A thread's share of a head is two vectors, whose first features are `columns`.
alias Share = mat2x4f;
alias Heads = array<array<vec4f, $head_width / 4>, $heads>;

// The thread's share of four keys and their values. Each column of a matrix is from one of them.
struct Tile {
    keys0: Held,
    keys1: Held,
    values0: Held,
    values1: Held,
}

struct Softmax {
    peak: f32,
    total: f32,
    sum: Share,
}

var<workgroup> queries: Heads;
var<workgroup> sums: array<Heads, $reduction_groups>;
var<workgroup> peaks_and_totals: array<array<vec2f, $heads>, $reduction_groups>;

// The threads that would lie past a head's end repeat its last vector, which must count once.
fn counted_once(share: Share, inside: vec2<bool>) -> Share {
    return Share(select(vec4f(), share[0], inside.x), select(vec4f(), share[1], inside.y));
}

fn dot_of(a: Share, b: Share) -> f32 {
    return dot(a[0], b[0]) + dot(a[1], b[1]);
}

fn fetch_vectors(slots: vec4u, column: u32) -> Held {
    return Held(mat4x4f(pooled(slots.x, column), pooled(slots.y, column),
        pooled(slots.z, column), pooled(slots.w, column)));
}

fn fetch(page: u32, positions: vec4u, key_head: u32, columns: vec2u) -> Tile {
    let slots = slot_in(page, 0) + positions % $page_slots;
    let keys = key_head * $head_width + columns;
    let values = sizes.key_heads * $head_width + keys;
    return Tile(fetch_vectors(slots, keys.x), fetch_vectors(slots, keys.y),
        fetch_vectors(slots, values.x), fetch_vectors(slots, values.y));
}

fn products(query: Share, tile: Tile) -> vec4f {
    return query[0] * mat4x4f(tile.keys0) + query[1] * mat4x4f(tile.keys1);
}

fn attend(old: Softmax, all_scores: vec4f, seen: vec4<bool>, tile: Tile) -> Softmax {
    let scores = select(vec4f($HIDDEN), all_scores, seen);
    let peak = max(max(max(scores.x, scores.y), max(scores.z, scores.w)), old.peak);
    let weights = exp2(scores - peak);
    let shrink = exp2(old.peak - peak);
    let added = Share(mat4x4f(tile.values0) * weights, mat4x4f(tile.values1) * weights);
    return Softmax(peak, old.total * shrink + dot(weights, vec4f(1)), old.sum * shrink + added);
}

fn hand_in(reducers: u32, head: u32, columns: vec2u, softmax: Softmax) {
    peaks_and_totals[reducers][head] = vec2(softmax.peak, softmax.total);
    sums[reducers][head][columns.x / 4] = softmax.sum[0];
    sums[reducers][head][columns.y / 4] = softmax.sum[1];
}

fn store_peak_and_total(row: u32, head: u32, part: u32, peak: f32, total: f32) {
    store(row, head, part * ($head_width + 4) + $head_width, vec4f(peak, total, 0, 0));
}

// Joins what the reduction groups handed in, for one vector of one head.
fn finish(row: u32, first_head: u32, part: u32, element: u32) {
    let head = element / $head_width;
    let column = element % $head_width;
    var peak = $LOWEST;
    for (var i = 0; i < $reduction_groups; i++) {
        peak = max(peak, peaks_and_totals[i][head].x);
    }
    var total = 0f;
    var sum = vec4f();
    for (var i = 0; i < $reduction_groups; i++) {
        let weight = exp2(peaks_and_totals[i][head].x - peak);
        total += weight * peaks_and_totals[i][head].y;
        sum += weight * sums[i][head][column / 4];
    }
    if $in_parts {
        store(row, first_head + head, part * ($head_width + 4) + column, sum);
        if column == 0 { store_peak_and_total(row, first_head + head, part, peak, total); }
    } else {
        store(row, first_head + head, column, sum / select(total, 1, total == 0));
    }
}

// == turning
// RoPE makes (a, b) into (a, b) cos + (-b, a) sin.
fn turned_$name(row: u32, head: u32, column: u32) -> vec4f {
    let pair = column % sizes.pairs;
    let is_first = column < sizes.pairs;
    let own = scaled_$name(row, head, column);
    let other = scaled_$name(row, head, select(pair, pair + sizes.pairs, is_first));
    let turned = own * turns(row, 0, pair) + select(other, -other, is_first) * turns(row, 1, pair);
    return select(own, turned, column < 2 * sizes.pairs);
}

// == place
// The workgroup reads the positions from `begin` to `end` in the pool.
let first_head = group % sizes.head_groups * $heads;
let key_head = first_head / sizes.sharing;
let row = group / sizes.head_groups % sizes.rows;
let part = group / sizes.head_groups / sizes.rows;
let reducers = thread / $across;
let wanted = (thread % $across + vec2u(0, $across)) * 4;
let columns = min(wanted, vec2u($head_width - 4));
let length = u32($position + 1);
let begin = $begin;
let end = select(0, length - $own_keys, begin + $own_keys < length);
var start = (begin / $tile + part) * $tile;
var page = page_at(row, start);
let busy_parts = min(max((length - begin) / $spare + 1, sizes.filling_parts), sizes.parts);
if part > 0 && (part >= busy_parts || start >= end) {
    if thread < $heads { store_peak_and_total(row, first_head + thread, part, $LOWEST, 0); }
    return;
}
let offsets = reducers + vec4u(0, 1, 2, 3) * $reduction_groups;
var next: Tile;

// == fetch
if start < end {
    next = fetch(page, clamp(start + offsets, vec4(begin), vec4(end - 1)), key_head, columns);
    page = page_at(row, start + busy_parts * $tile);
}
