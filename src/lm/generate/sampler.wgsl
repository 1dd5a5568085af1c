// Draws a token from each row of logits, as sampling.c does, and feeds it to the next step.
//
// The tokens of a row are dealt out to TILES tiles. `summarize` finds each tile's best score. From
// those, `draw` tells which tiles can hold the winner, and as a rule reads few others.
// sampler.c declares MOST_BURST, VOCABULARY, CHOICES and TILES, and picks one of the two kernels.

const THREADS = 256u; // of `draw`, and as many as the values of a digit
const LEAST_SCORE = -1e17; // so that no gap overflows at any temperature
const FORBIDDEN = -1e38;
const REACH = 21.0; // the noise spans less, so a token whose log-weight is lower cannot win
const WHOLE = 2147483648.0; // weights are summed as integers, in shares of this, so order is moot
const MASK_WORDS = (CHOICES + 31u) / 32u;

struct Settings {
    coldness: f32, // the inverse of the temperature
    top_k: u32,
    top_p: f32,
    min_p_reach: f32,
    repetition_penalty: f32,
    presence_penalty: f32,
    frequency_penalty: f32,
    key: array<u32, 2>,
    drawn: u32,
    first_position: i32,
    is_penalized: u32,
    is_masked: u32,
}

struct Tile {
    highest: f32, // logit
    total: f32,   // of exp(logit - highest)
    best: f32,    // score
    weight: f32,  // of all its tokens, if the best weighs 1
    best_id: u32,
}

struct Draw {
    id: u32,
    log_probability: f32,
    highest_logit: f32,
    log_total: f32,
}

@group(0) @binding(0) var<storage, read> settings: array<Settings>;
@group(0) @binding(1) var<storage, read> logits: array<f32>;
@group(0) @binding(2) var<storage, read> masks: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<f32>;
@group(0) @binding(4) var<storage, read_write> tiles: array<Tile>;
@group(0) @binding(5) var<storage, read_write> tokens: array<u32>;
@group(0) @binding(6) var<storage, read_write> positions: array<i32>;
@group(0) @binding(7) var<storage, read_write> draws: array<Draw>;

var<private> row: u32;
var<private> thread: u32;
var<private> own: Settings;

// ---- Scores ----

fn logit_of(id: u32) -> f32 {
    return logits[row * VOCABULARY + id];
}

fn score_of(logit: f32, id: u32) -> f32 {
    var score = logit;
    if own.is_penalized != 0u && counts[row * CHOICES + id] > 0.0 {
        let drawn = floor(counts[row * CHOICES + id]);
        let factor = own.repetition_penalty;
        score = select(logit / factor, logit * factor, logit < 0.0) -
            drawn * own.frequency_penalty - min(drawn, 1.0) * own.presence_penalty;
    }
    if own.is_masked != 0u && ((masks[row * MASK_WORDS + id / 32u] >> (id % 32u)) & 1u) == 0u {
        return FORBIDDEN;
    }
    return max(score, LEAST_SCORE);
}

fn weight_at(gap: f32) -> f32 {
    return exp(-min(gap, -LEAST_SCORE) * own.coldness);
}

// == summarize

// Eight of a tile's logits, whose loads are under way together.
fn eight_from(first: u32) -> array<f32, 8> {
    let ids = vec4(first) + vec4(0u, 1u, 2u, 3u) * TILES;
    let low = min(ids, vec4(CHOICES - 1u));
    let high = min(ids + 4u * TILES, vec4(CHOICES - 1u));
    return array(logit_of(low.x), logit_of(low.y), logit_of(low.z), logit_of(low.w),
        logit_of(high.x), logit_of(high.y), logit_of(high.z), logit_of(high.w));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) place: vec3<u32>) {
    row = place.y;
    own = settings[row];
    var tile = Tile(FORBIDDEN, 0.0, FORBIDDEN, 0.0, 0u);
    for (var first = place.x; first < CHOICES; first += 8u * TILES) {
        var eight = eight_from(first);
        for (var i = 0u; i < 8u; i++) {
            let id = first + i * TILES;
            if id < CHOICES {
                let logit = eight[i];
                let score = score_of(logit, id);
                let fade = exp(-abs(logit - tile.highest));
                let weight = weight_at(abs(score - tile.best));
                let leads = score > tile.best;
                tile = Tile(max(tile.highest, logit),
                    select(tile.total + fade, tile.total * fade + 1.0, logit > tile.highest),
                    max(tile.best, score),
                    select(tile.weight + weight, tile.weight * weight + 1.0, leads),
                    select(tile.best_id, id, leads));
            }
        }
    }
    tiles[row * TILES + place.x] = tile;
}

// == draw

// ---- Reductions over the workgroup ----

var<workgroup> pairs: array<vec2<f32>, THREADS>;
var<workgroup> group_pairs: array<vec2<f32>, 16>;

const MAXIMUM = 0u;
const SUM = 1u;
const WINNER = 2u; // of a value and an id: the greatest value, and among equals the least id

fn combine(how: u32, a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    if how == WINNER {
        return select(a, b, b.x > a.x || (b.x == a.x && b.y < a.y));
    }
    return select(max(a, b), a + b, how == SUM);
}

fn reduce(how: u32, value: vec2<f32>) -> vec2<f32> {
    pairs[thread] = value;
    workgroupBarrier();
    if thread < 16u {
        var part = value;
        for (var i = 1u; i < 16u; i++) {
            part = combine(how, part, pairs[thread + i * 16u]);
        }
        group_pairs[thread] = part;
    }
    workgroupBarrier();
    var whole = group_pairs[0];
    for (var i = 1u; i < 16u; i++) {
        whole = combine(how, whole, group_pairs[i]);
    }
    return whole;
}

// ---- Cuts ----

var<workgroup> listed: array<u32, TILES>; // the tiles that hold a token within the limit
var<workgroup> listed_count: atomic<u32>;
var<workgroup> bins: array<atomic<u32>, THREADS>;
var<workgroup> group_bins: array<u32, 16>;

var<private> best: f32;  // score of the row
var<private> limit: f32; // on the gap below that, of the tokens that are still in the race
var<private> share: f32; // of WHOLE, for a weight of 1

// What a pass goes over. The tiles' best tokens alone give a limit that is never too low.
const BEST_OF_TILES = true;
const LISTED_TOKENS = false;

fn shares_at(gap: f32) -> u32 {
    return u32(weight_at(gap) * share + 0.5);
}

fn list_tiles() {
    for (var tile = thread; tile < TILES; tile += THREADS) {
        if best - tiles[row * TILES + tile].best <= limit {
            listed[atomicAdd(&listed_count, 1u)] = tile;
        }
    }
    workgroupBarrier();
}

// The listed tokens are numbered across their tiles first. A number may stand for no token.
fn listed_id(item: u32, tile_count: u32) -> u32 {
    return listed[item % tile_count] + item / tile_count * TILES;
}

fn item_count(tile_count: u32) -> u32 {
    return tile_count * ((CHOICES + TILES - 1u) / TILES);
}

fn gap_of(id: u32) -> f32 {
    let known = min(id, CHOICES - 1u);
    return select(-FORBIDDEN, abs(best - score_of(logit_of(known), known)), id < CHOICES);
}

// Four gaps, THREADS items apart, whose loads are under way together.
fn four_gaps(of_tiles: bool, first: u32, tile_count: u32) -> vec4<f32> {
    let items = vec4(first) + vec4(0u, 1u, 2u, 3u) * THREADS;
    if of_tiles {
        let at = row * TILES + min(items, vec4(TILES - 1u));
        let bests = vec4(tiles[at.x].best, tiles[at.y].best, tiles[at.z].best, tiles[at.w].best);
        return select(vec4(-FORBIDDEN), abs(best - bests), items < vec4(TILES));
    }
    return vec4(gap_of(listed_id(items.x, tile_count)), gap_of(listed_id(items.y, tile_count)),
        gap_of(listed_id(items.z, tile_count)), gap_of(listed_id(items.w, tile_count)));
}

// Sums the tokens whose gaps have the `found` digits before `shift`, by their next digit.
fn fill_bins(of_tiles: bool, by_weight: bool, found: u32, shift: u32) {
    atomicStore(&bins[thread], 0u);
    workgroupBarrier();
    let tile_count = atomicLoad(&listed_count);
    let count = select(item_count(tile_count), TILES, of_tiles);
    for (var first = thread; first < count; first += 4u * THREADS) {
        let gaps = four_gaps(of_tiles, first, tile_count);
        for (var i = 0u; i < 4u; i++) {
            let digit = (bitcast<u32>(gaps[i]) ^ found) >> shift;
            if gaps[i] <= limit && digit < THREADS {
                atomicAdd(&bins[digit], select(1u, shares_at(gaps[i]), by_weight));
            }
        }
    }
    workgroupBarrier();
    if thread < 16u {
        var sum = 0u;
        for (var i = 0u; i < 16u; i++) {
            sum += atomicLoad(&bins[thread * 16u + i]);
        }
        group_bins[thread] = sum;
    }
    workgroupBarrier();
}

// Lowers the limit to the least that keeps `goal` tokens, or that much weight, if there is as much.
// Gaps are ordered as their bits are, so it is found a digit at a time.
fn narrow(of_tiles: bool, by_weight: bool, goal: u32) {
    var found = 0u;
    var left = max(goal, 1u);
    for (var shift = 24; shift >= 0; shift -= 8) {
        fill_bins(of_tiles, by_weight, found, u32(shift));
        var group = 0u;
        for (; group < 15u && group_bins[group] < left; group++) {
            left -= group_bins[group];
        }
        var digit = group * 16u;
        for (; digit % 16u < 15u && atomicLoad(&bins[digit]) < left; digit++) {
            left -= atomicLoad(&bins[digit]);
        }
        found |= digit << u32(shift);
        workgroupBarrier();
    }
    limit = bitcast<f32>(min(found, bitcast<u32>(limit)));
}

fn weight_within_limit() -> f32 {
    let tile_count = atomicLoad(&listed_count);
    var sum = 0u;
    for (var first = thread; first < item_count(tile_count); first += 4u * THREADS) {
        let gaps = four_gaps(LISTED_TOKENS, first, tile_count);
        for (var i = 0u; i < 4u; i++) {
            sum += select(0u, shares_at(gaps[i]), gaps[i] <= limit);
        }
    }
    let halves = reduce(SUM, vec2(f32(sum >> 16u), f32(sum & 0xffffu))); // each is exact
    return halves.x * 65536.0 + halves.y;
}

// In the order of Transformers: top-p weighs only what top-k has kept, and min-p comes last.
fn cut(top_k: u32, top_p: f32) {
    limit = REACH / own.coldness;
    let min_p_limit = own.min_p_reach / own.coldness;
    if top_k > 0u {
        narrow(BEST_OF_TILES, false, top_k);
    } else if top_p < 1.0 {
        narrow(BEST_OF_TILES, true, u32(top_p * WHOLE));
    } else {
        limit = min_p_limit;
    }
    list_tiles();
    var weight = WHOLE;
    if top_k > 0u {
        narrow(LISTED_TOKENS, false, top_k);
    }
    if top_k > 0u && top_p < 1.0 {
        weight = weight_within_limit();
    }
    if top_p < 1.0 {
        narrow(LISTED_TOKENS, true, u32(top_p * weight));
    }
    limit = min(limit, min_p_limit);
}

// ---- The race ----

// The output function of PCG.
fn scramble(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// Near 1 a GPU's logarithm is too coarse for the small numbers, which are those that win.
fn noise_of(bits: u32) -> f32 {
    let u = f32((bits >> 8u) | 1u) / 16777216.0;
    let series = u * (1.0 + u * (0.5 + u * (1.0 / 3.0 + u / 4.0)));
    return -log(select(-log(1.0 - u), series, u < 0.03));
}

fn run_race(drawn: u32) -> vec2<f32> {
    let first_key = scramble(own.key[0] + drawn);
    let second_key = scramble(own.key[1] ^ first_key);
    let tile_count = atomicLoad(&listed_count);
    var lead = vec2(FORBIDDEN, 0.0);
    for (var first = thread; first < item_count(tile_count); first += 4u * THREADS) {
        let gaps = four_gaps(LISTED_TOKENS, first, tile_count);
        for (var i = 0u; i < 4u; i++) {
            if gaps[i] <= limit {
                let id = listed_id(first + i * THREADS, tile_count);
                let noise = noise_of(scramble(scramble(id ^ first_key) + second_key));
                lead = combine(WINNER, lead, vec2(noise - gaps[i] * own.coldness, f32(id)));
            }
        }
    }
    return lead;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) index: u32) {
    row = group.x;
    thread = index;
    own = settings[row];
    let step = u32(positions[row] - own.first_position);
    atomicStore(&listed_count, 0u);

    var highest = vec2(FORBIDDEN);
    var lead = vec2(FORBIDDEN, 0.0);
    for (var at = thread; at < TILES; at += THREADS) {
        let tile = tiles[row * TILES + at];
        highest = max(highest, vec2(tile.highest, tile.best));
        lead = combine(WINNER, lead, vec2(tile.best, f32(tile.best_id)));
    }
    highest = reduce(MAXIMUM, highest);
    best = highest.y;
    var totals = vec2(0.0);
    for (var at = thread; at < TILES; at += THREADS) {
        let tile = tiles[row * TILES + at];
        totals += vec2(tile.total, tile.weight) *
            vec2(exp(tile.highest - highest.x), weight_at(best - tile.best));
    }
    totals = reduce(SUM, totals);
    share = WHOLE / totals.y;

    // Barriers may depend on these, since unlike `own` they are known to be uniform.
    let top_k = settings[group.x].top_k;
    if top_k != 1u {
        cut(top_k, settings[group.x].top_p);
        lead = run_race(own.drawn + step);
    }
    let id = u32(reduce(WINNER, lead).y);
    if thread == 0u {
        let log_total = log(totals.x);
        draws[row * MOST_BURST + step] =
            Draw(id, logit_of(id) - highest.x - log_total, highest.x, log_total);
        tokens[row] = id;
        positions[row] += 1;
        if own.is_penalized != 0u {
            counts[row * CHOICES + id] += 1.0;
        }
    }
}
