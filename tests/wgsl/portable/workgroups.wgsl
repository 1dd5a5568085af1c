struct Tally { word: atomic<u32>, least: atomic<i32> }
struct Pair { low: u32, high: vec2u }
var<workgroup> tally: Tally;
var<workgroup> passed: array<u32, LANES>;
var<workgroup> chosen: Pair;
struct Scratch { total: atomic<u32>, pairs: array<Pair> }
@group(0) @binding(4) var<storage, read_write> scratch: Scratch;

fn alone() {
    let word = &tally.word;
    atomicStore(word, 12);
    check(atomicAnd(word, 10) == 12 && atomicOr(word, 3) == 8 && atomicXor(word, 1) == 11);
    check(atomicSub(word, 4) == 10 && atomicExchange(word, 0xffffffff) == 6);
    check(atomicMin(word, 5) == 0xffffffff && atomicMax(word, 0x80000000) == 5);
    let missed = atomicCompareExchangeWeak(word, 1, 2);
    check(!missed.exchanged && missed.old_value == 0x80000000);
    while !atomicCompareExchangeWeak(word, 0x80000000, 7).exchanged {}
    check(atomicLoad(word) == 7);
    atomicStore(&tally.least, 0);
    atomicStore(&scratch.total, 0);
    chosen = Pair(1, vec2(2, 3));
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    if lane == 0 { alone(); }
    check(workgroupUniformLoad(&chosen).high.y == 3);
    storageBarrier();
    passed[lane] = lane * lane;
    atomicMin(&tally.least, I(3) - i32(lane));
    atomicAdd(&scratch.total, lane);
    if lane < 8 { scratch.pairs[lane] = Pair(lane, vec2(lane + 100)); }
    workgroupBarrier();
    storageBarrier();
    check(passed[31 - lane] == (31 - lane) * (31 - lane));
    check(atomicLoad(&tally.least) == -28 && atomicLoad(&scratch.total) == 496);
    check(scratch.pairs[7 - lane % 8].high.x == 107 - lane % 8);
    end(lane);
}
