// == pool
fn page_at(row: u32, position: u32) -> u32 {
    let entry = min(position / $page_slots, sizes.entries - 1);
    return select(sizes.pages, u32($entry), entry == position / $page_slots);
}

fn slot_in(page: u32, position: u32) -> u32 {
    return min(page, sizes.pages - 1) * $page_slots + position % $page_slots;
}

fn pooled(slot: u32, column: u32) -> vec4f { return $pooled; }

// == text
fn position_of(query: u32) -> u32 { return u32(max($first, 0)) + query; }
fn text_length() -> u32 { return u32($last + 1); }
fn first_seen(query: u32) -> u32 { return $first_seen; }
fn precedes(query: u32, key: u32) -> bool { return key <= position_of(query); }
fn visible(batch: u32, query: u32, key: u32) -> bool {
    return precedes(query, key) & (key >= first_seen(query));
}
fn factor(batch: u32, query: u32, key: u32) -> f32 { return 1; }
fn store_normalizer(batch: u32, row: u32, peak: f32, log_sum: f32) {}

fn slot_of(key: u32) -> u32 {
    let seen = min(max(key, first_seen(0)), max(text_length(), 1) - 1);
    return slot_in(page_at(0, seen), seen);
}

// == other
// The keys are operand 0, and the values operand 1.
fn other$i$suffix(batch: u32, row: u32, column: u32) -> $type {
    let head = $i * sizes.key_heads + batch / sizes.sharing;
    return pooled$suffix(slot_of(row), head * $head_width + column);
}

// == own
fn own0(batch: u32, row: u32, column: u32) -> vec4f { return query(row, batch, column); }

fn store1(batch: u32, row: u32, column: u32, value: vec4f) {
    store(row, batch, column, select(vec4f(), value, position_of(row) < text_length()));
}
