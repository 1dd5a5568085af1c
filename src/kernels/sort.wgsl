// == merge
// Each element counts those before it in every run of its block, by bisection, and so finds its own
// place. Equal keys count if their run is an earlier one, which keeps the sort stable.
let element = group * $threads + thread;
if element >= sizes.count { return; }
let row = element / sizes.length;
let column = element % sizes.length;
let key = keys(row, column);
let own_run = column / sizes.run * sizes.run;
let block = column / sizes.block * sizes.block;
var place = block + column - own_run;
for (var run = block; run < min(block + sizes.block, sizes.length); run += sizes.run) {
    var low = run;
    var high = select(min(run + sizes.run, sizes.length), run, run == own_run);
    while low < high {
        let middle = (low + high) / 2;
        let other = rank(keys(row, middle));
        if other < rank(key) || (other == rank(key) && run < own_run) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    place += low - run;
}

// == float_rank
// Integers in the order of the floats, with -0 equal to 0 and NaN last.
fn rank(key: f32) -> i32 {
    let size = bitcast<i32>(key) & 0x7fffffff;
    if size > 0x7f800000 { return 0x7fffffff; }
    return select(size, -size, bitcast<i32>(key) < 0);
}

// == first_at_least
fn first_at_least(wanted: i32) -> u32 {
    var low = 0u;
    var high = sizes.length;
    while low < high {
        let middle = (low + high) / 2;
        if indices(middle) < wanted {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// == segment
let element = (group * $threads + thread) * $lanes;
if element >= sizes.count { return; }
let column = element % sizes.inner;
let row = element / sizes.inner % sizes.rows;
let slot = element / sizes.inner / sizes.rows;
let end = first_at_least(i32(row) + 1);
var total = $Sum();
for (var i = first_at_least(i32(row)) + slot / sizes.outer; i < end; i += sizes.parts) {
    total += x(slot % sizes.outer, u32(order(i)), column);
}
store(element, total);
}

// == search
let element = group * $threads + thread;
if element >= sizes.count { return; }
let row = element / sizes.columns;
let wanted = rank(values(element));
var low = 0u;
var high = sizes.length;
while low < high {
    let middle = (low + high) / 2;
    if rank(sorted(row, middle)) $before wanted {
        low = middle + 1;
    } else {
        high = middle;
    }
}
store(element, i32(low));
}
