let wanted = (group * $threads + thread) / $across * 4;
let element = min(wanted, sizes.count - 4);
let head = element / sizes.width;
let column = element % sizes.width;
let part = min(thread % $across, sizes.parts - 1);
let softmax = partial(head, part, sizes.width);
let counts = (part == thread % $across) & (softmax.y != 0);
let weight = exp2(softmax.x - $peak);
let own_sum = select(vec4f(), weight * partial(head, part, column), counts);
let own_total = vec4f(select(0, weight * softmax.y, counts));
let sum = $sum;
let total = $total.x;
if wanted == element && part == 0 {
    store(head, column, sum / select(total, 1, total == 0));
}
