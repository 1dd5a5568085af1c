enable subgroups;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(subgroup_invocation_id) own: u32,
        @builtin(subgroup_size) size: u32) {
    begin(lane);
    let count = min(size, LANES);
    let triangle = own * (own + 1) / 2;
    check(subgroupAdd(1u) == count);
    check(subgroupAdd(f32(own)) == f32(count * (count - 1) / 2));
    check(subgroupInclusiveAdd(own) == triangle);
    check(subgroupExclusiveAdd(own) == triangle - own);
    check(subgroupInclusiveMul(2u) == 2u << own);
    check(subgroupExclusiveMul(2u) == 1u << own);
    check(subgroupMul(select(1., 3., own < 2)) == 9);
    check(subgroupMax(1 - i32(own)) == 1);
    check(subgroupMin(1 - i32(own)) == 2 - i32(count));
    check(subgroupMax(own - 1) == 0xffffffff);
    check(subgroupMin(f32(own) + 0.5) == 0.5);
    check(subgroupAnd(own | 64) == 64);
    check(subgroupOr(own) == count - 1);
    check(subgroupXor(own) == 0);
    check(subgroupAll(own < size) & !subgroupAll(own > 0) & subgroupAny(own == 1));
    check(all(subgroupBallot(own == 1 || own == 3) == vec4u(10, 0, 0, 0)));
    check(subgroupBroadcast(own + 5, 2u) == 7);
    check(subgroupBroadcastFirst(own + 5) == 5);
    check(all(subgroupShuffle(vec2(own, own + 1), 3u) == vec2u(3, 4)));
    check(subgroupShuffleXor(own, 1u) == (own ^ 1));
    check((subgroupShuffleUp(own, 1u) == own - 1) | (own == 0));
    check((subgroupShuffleDown(own, 1u) == own + 1) | (own == count - 1));
    check(quadBroadcast(own, 2u) == (own & ~3u) + 2);
    check(quadSwapX(own) == (own ^ 1));
    check(quadSwapY(own) == (own ^ 2));
    check(quadSwapDiagonal(own) == (own ^ 3));
    end(lane);
}
