diagnostic(off, derivative_uniformity);

fn sign_of(x: i32) -> i32 {
    if x < 0 { return -1; } else if (x == 0) { return 0; } else { return 1; }
}

fn classify(x: i32) -> i32 {
    var result = 0;
    switch x {
        case 1, 2: { result = 10; }
        case -3 { return 20; }
        case 4, default, { result = 30; if x == 4 { break; } result = 40; }
        case 5: {}
    }
    return result;
}

fn first_square_above(limit: u32) -> u32 {
    var i = 0u;
    loop {
        if i * i > limit { return i * i; }
        i++;
    }
    return 0;
}

fn loops() {
    var sum = 0;
    for (var i = 0; i < I(10); i++) {
        if i == 2 { continue; }
        if i == 6 { break; }
        sum += i;
    }
    check(sum == 13);
    while sum > I(5) { sum -= 3; }
    check(sum == 4);
    loop {
        let stride = sum;
        if sum == 8 { continue; }
        sum++;
        continuing {
            sum += stride - 1;
            break if sum > I(14);
        }
    }
    check(sum == 15);
    sum = 0;
    for (var i = 0; i < I(4); i++) {
        let stride = 100;
        for (;;) { sum++; break; }
        switch i {
            case 1: { continue; }
            case 2: { break; }
            default: { sum += stride; }
        }
        sum += 10;
    }
    check(sum == 234);
}

fn scopes() {
    let x = I(1);
    {
        let x = x + 1;
        check(x == 2);
    }
    let min = x;
    let größe = min + 1;
    check(x == 1 && größe == 2);
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    begin(lane);
    check(sign_of(I(-4)) == -1 && sign_of(I(0)) == 0 && sign_of(I(4)) == 1);
    check(classify(I(2)) == 10 && classify(I(-3)) == 20 && classify(I(4)) == 30);
    check(classify(I(9)) == 40 && classify(I(5)) == 0);
    check(first_square_above(U(17)) == 25);
    loops();
    scopes();
    end(lane);
}
