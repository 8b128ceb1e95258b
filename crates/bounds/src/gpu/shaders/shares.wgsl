// The least share of a box on which a plane is above zero.
//
// Seen from the plane's highest corner, that is where the steps sum to less than a threshold. The
// few largest steps go through inclusion and exclusion. The others are replaced by their mean, which
// costs half their variance times the largest slope of the density.

const MOST_KEPT: u32 = 6u;

// Encloses from below the share where the first `count` steps, the largest being 1, sum to less.
fn share_below(steps: ptr<function, array<f32, MOST_KEPT>>, count: u32, threshold: f32) -> f32 {
    var sum = 0.0;
    var divisor = 1.0;
    for (var i = 0u; i < count; i++) {
        sum += (*steps)[i];
        divisor *= f32(i + 1u) * (*steps)[i];
    }
    let nearer = max(min(threshold, sum - threshold), 0.0);
    let doubt = 2.0 * f32(count + 2u) * U * sum;
    var tail = 0.0;
    var error = 0.0;
    for (var subset = 0u; subset < (1u << count); subset++) {
        var rest = nearer;
        for (var i = 0u; i < count; i++) {
            rest -= f32((subset >> i) & 1u) * (*steps)[i];
        }
        if rest > -doubt {
            var powers = vec2f(max(rest, 0.0), 1.0);
            for (var i = 1u; i < count; i++) {
                powers *= max(rest, 0.0) + vec2f(0.0, doubt);
            }
            tail += select(powers.x, -powers.x, countOneBits(subset) % 2u == 1u);
            error += powers.y * f32(count) * doubt + powers.x * f32((1u << count) + 4u * count + 8u) * U;
        }
    }
    return select(1.0 - (tail + error) / divisor, (tail - error) / divisor, 2.0 * threshold <= sum);
}

fn sure_share(own: u32) -> f32 {
    if boxes[own + LOWEST] > 0.0 {
        return 1.0;
    }
    var highest = boxes[own];
    var steps: array<f32, MOST_KEPT>;
    for (var axis = 0u; axis < params.axes; axis++) {
        highest += max(boxes[own + STEPS + axis], 0.0);
        var size = abs(boxes[own + STEPS + axis]);
        for (var i = 0u; i < MOST_KEPT; i++) {
            let larger = max(steps[i], size);
            size = min(steps[i], size);
            steps[i] = larger;
        }
    }
    let largest = steps[0];
    if highest <= 0.0 || largest < 1e-20 {
        return 0.0;
    }
    // The sum and the sum of squares of the steps that are not kept.
    var dropped = vec2f();
    for (var axis = 0u; axis < params.axes; axis++) {
        let size = abs(boxes[own + STEPS + axis]) / largest;
        dropped += vec2f(size, size * size);
    }
    let threshold = min(highest, 64.0 * largest) / largest;
    // The density is at most 1, so this covers the rounding of the steps, their sums and the threshold.
    let room = f32(params.axes + 16u) * U * (dropped.x + threshold);
    dropped -= 1.0;
    steps[0] = 1.0;
    // With one step the share is concave in the threshold, so the worst is at the ends.
    var best = 0.5 * (min(threshold, 1.0) + min(threshold - dropped.x, 1.0));
    for (var count = 2u; count <= MOST_KEPT && steps[count - 1u] > 1e-3 * largest; count++) {
        let size = steps[count - 1u] / largest;
        steps[count - 1u] = size;
        dropped -= vec2f(size, size * size);
        let loss = (max(dropped.y, 0.0) + room) / (23.0 * steps[1]);
        best = max(best, share_below(&steps, count, threshold - 0.5 * dropped.x) - loss);
    }
    return clamp(best - 2.0 * room, 0.0, 1.0);
}
