// Bounds one box: intervals forwards, then back-substitution for four neurons at a time.
//
// Beside each sum goes its size, the sum of the absolute values of all that went into it. The error
// of any order of summation, fused or not, is at most `params.error` times that.

// No magnitude or coefficient may exceed this, so no product overflows. A box that would, fails.
const LIMIT: f32 = 1e12;
// Added to every magnitude and every size. Their slack exceeds all that flushing to zero can lose.
const LEAST_MAGNITUDE: f32 = 1e-12;
const LEAST_SIZE: f32 = 1e-10;

const NO_AXIS: u32 = 0xffffffffu;
const MOST_AXES: u32 = 32u;

// A slot's counters: whether it failed, its finished stages, its open neurons, the pull of each axis
// on them, and their list.
const FAILED: u32 = 0u;
const STAGES: u32 = 1u;
const LISTED: u32 = 2u;
const INFLUENCE: u32 = 3u;
const LIST: u32 = INFLUENCE + MOST_AXES;

// A plane: its value at the box's first corner, its slack, its least value, and a step for each axis.
const SLACK: u32 = 1u;
const LOWEST: u32 = 2u;
const STEPS: u32 = 3u;

// A neuron's three vectors in `states`.
// The centre, the radius and the magnitude of its output, and the magnitude of its argument.
const OUTPUT: u32 = 0u;
const LINES: u32 = 1u;
// The ends of its argument and its bias. An input has its first corner and its width in the last two.
const ARGUMENT: u32 = 2u;

var<private> thread: u32;
var<private> slot: u32;
// Where this workgroup's coefficients begin.
var<private> home: u32;

var<workgroup> sums: array<array<vec4f, 4>, THREADS>;
var<workgroup> message: u32;

fn meet() {
    storageBarrier();
    workgroupBarrier();
}

// The first thread's value, in all threads.
fn agree(value: u32) -> u32 {
    if thread == 0u {
        message = value;
    }
    return workgroupUniformLoad(&message);
}

fn work(at: u32) -> u32 {
    return params.work_at + slot * params.work_size + at;
}

fn state(neuron: u32, part: u32) -> u32 {
    return 3u * (slot * params.neuron_count + neuron) + part;
}

fn record_size() -> u32 {
    return 1u + 2u * params.axes;
}

// The box in this slot: its root, then its ends as shares of the root's sides.
fn own_box() -> u32 {
    return params.slots_at + slot * params.slot_size;
}

// The plane that is above zero only where a goal fails (an even literal) or holds (an odd one).
fn plane(literal: u32) -> u32 {
    return own_box() + record_size() + literal * (STEPS + params.axes);
}

fn root_record() -> u32 {
    return params.roots_at + u32(boxes[own_box()]) * (1u + 3u * params.axes);
}

fn layer_start(layer: u32) -> u32 {
    return network[2u * layer];
}

fn fail() {
    atomicStore(&counters[work(FAILED)], 1u);
}

// Some drivers end every loop early once a thread has made too many turns.
fn check_loops() {
    var value = 0u;
    for (var turn = 0u; turn < params.two; turn++) {
        value = 3u * value + 1u;
    }
    if value != 4u {
        fail();
    }
}

fn count_stage() {
    if thread == 0u {
        atomicAdd(&counters[work(STAGES)], 1u);
    }
}

// An input's magnitude is that of its root, so it also covers the rounding of its corner.
fn load_inputs() {
    for (var input = thread; input < layer_start(1u); input += THREADS) {
        let axis = question[2u * input];
        var corner = given(2u * input + 1u);
        var width = 0.0;
        var magnitude = abs(corner);
        if axis != NO_AXIS {
            let side = root_record() + 1u + 3u * axis;
            let first = boxes[own_box() + 1u + 2u * axis];
            corner = given(side) + first * given(side + 1u);
            width = (boxes[own_box() + 2u + 2u * axis] - first) * given(side + 1u);
            magnitude = given(side + 2u);
        }
        magnitude += LEAST_MAGNITUDE;
        states[state(input, OUTPUT)] = vec4f(corner + 0.5 * width, 0.5 * width, magnitude, magnitude);
        states[state(input, LINES)] = IDENTITY;
        states[state(input, ARGUMENT)] = vec4f(0.0, 0.0, corner, width);
    }
}

// Gives a layer's arguments their intervals, and lists the neurons that those leave curved.
fn open_layer(layer: u32) {
    let kind = network[2u * layer + 1u];
    for (var neuron = layer_start(layer) + thread; neuron < layer_start(layer + 1u); neuron += THREADS) {
        let own = params.neurons_at + 5u * neuron;
        var sum = vec3f(weight(own), 0.0, weight(own + 1u) + LEAST_MAGNITUDE);
        for (var run = network[own + 2u]; run < network[own + 3u]; run += 5u) {
            var at = vec2u(network[run], network[run + 1u]);
            let stride = vec2u(network[run + 2u], network[run + 3u]);
            for (var left = network[run + 4u]; left > 0u; left--) {
                let factor = weight(at.x);
                sum += vec3f(factor, abs(factor), abs(factor)) * states[state(at.y, OUTPUT)].xyz;
                at += stride;
            }
        }
        if sum.z > LIMIT {
            fail();
            sum = vec3f();
        }
        let radius = sum.y + 2.0 * params.error * sum.z;
        let z = vec2f(sum.x - radius, sum.x + radius);
        states[state(neuron, OUTPUT)] = vec4f(0.0, 0.0, 0.0, sum.z);
        states[state(neuron, ARGUMENT)] = vec4f(z, weight(own), 0.0);
        if kind != LINEAR && (kind != RELU || (z.x < 0.0 && z.y > 0.0)) {
            atomicStore(&counters[work(LIST + atomicAdd(&counters[work(LISTED)], 1u))], neuron);
        }
    }
}

fn close_layer(layer: u32) {
    for (var neuron = layer_start(layer) + thread; neuron < layer_start(layer + 1u); neuron += THREADS) {
        let relaxed = relax(network[2u * layer + 1u], states[state(neuron, ARGUMENT)].xy);
        let y = relaxed.range;
        let magnitude = states[state(neuron, OUTPUT)].w;
        states[state(neuron, OUTPUT)] = vec4f(0.5 * (y.x + y.y), 0.5 * (y.y - y.x), max(-y.x, y.y), magnitude);
        states[state(neuron, LINES)] = relaxed.lines;
    }
    if thread == 0u {
        atomicStore(&counters[work(LISTED)], 0u);
    }
}

// The rows that a layer has to bound. The goals count as one more layer.
fn row_count(layer: u32) -> u32 {
    return agree(select(atomicLoad(&counters[work(LISTED)]), params.goal_count, layer == params.layer_count));
}

// Each thread's part of the totals and the sizes of four rows, from below and, negated, from above.
var<private> totals: array<vec4f, 2>;
var<private> sizes: array<vec4f, 2>;

fn seed_neurons(neurons: vec4u, limit: u32) {
    for (var neuron = thread; neuron < limit; neuron += THREADS) {
        let seed = vec4f(neurons == vec4u(neuron));
        let bias = seed * states[state(neuron, ARGUMENT)].z;
        let magnitude = seed * states[state(neuron, OUTPUT)].w;
        coefficients[home + 2u * neuron] = seed;
        coefficients[home + 2u * neuron + 1u] = -seed;
        totals = array(totals[0] + bias, totals[1] - bias);
        sizes = array(sizes[0] + magnitude, sizes[1] + magnitude);
    }
}

fn seed_goal(goal: u32, lane: u32) {
    let own = params.goals_at + 3u * goal;
    let mask = vec4f(vec4u(0u, 1u, 2u, 3u) == vec4u(lane));
    var size = abs(given(own));
    for (var term = question[own + 1u]; term < question[own + 2u]; term += 2u) {
        let at = home + 2u * question[term];
        coefficients[at] += mask * given(term + 1u);
        coefficients[at + 1u] -= mask * given(term + 1u);
        size += abs(given(term + 1u)) * states[state(question[term], OUTPUT)].z;
    }
    totals = array(totals[0] + mask * given(own), totals[1] - mask * given(own));
    sizes = array(sizes[0] + mask * size, sizes[1] + mask * size);
}

// Gathers the coefficients of a neuron's output from the neurons below `limit` that read it, and
// carries them through its lines.
fn substitute(neuron: u32, limit: u32) {
    let own = params.neurons_at + 5u * neuron;
    let lines = states[state(neuron, LINES)];
    var low = vec4f();
    var high = vec4f();
    if any(lines != vec4f()) {
        low = coefficients[home + 2u * neuron];
        high = coefficients[home + 2u * neuron + 1u];
        for (var run = network[own + 3u]; run < network[own + 4u] && network[run + 1u] < limit; run += 5u) {
            var at = vec2u(network[run], home + 2u * network[run + 1u]);
            let stride = vec2u(network[run + 2u], 2u * network[run + 3u]);
            for (var left = network[run + 4u]; left > 0u; left--) {
                let factor = weight(at.x);
                low += factor * coefficients[at.y];
                high += factor * coefficients[at.y + 1u];
                at += stride;
            }
        }
    }
    if any(max(abs(low), abs(high)) > vec4f(LIMIT)) {
        fail();
        low = vec4f();
        high = vec4f();
    }
    coefficients[home + 2u * neuron] = through_lines(low, lines, neuron, 0u);
    coefficients[home + 2u * neuron + 1u] = through_lines(high, lines, neuron, 1u);
}

fn through_lines(outer: vec4f, lines: vec4f, neuron: u32, side: u32) -> vec4f {
    let is_below = outer >= vec4f();
    let offset = outer * select(lines.wwww, lines.yyyy, is_below);
    let inner = outer * select(lines.zzzz, lines.xxxx, is_below);
    totals[side] += offset + inner * states[state(neuron, ARGUMENT)].z;
    sizes[side] += abs(offset) + abs(inner) * states[state(neuron, OUTPUT)].w;
    return inner;
}

// Leaves the sums of all threads in `sums[0]`.
fn add_up() {
    sums[thread] = array(totals[0], totals[1], sizes[0], sizes[1]);
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            let a = sums[thread];
            let b = sums[thread + half];
            sums[thread] = array(a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]);
        }
    }
    workgroupBarrier();
}

// How much this thread's row changes along one side of the box.
fn step_along(axis: u32, side: u32) -> f32 {
    let input = question[2u * layer_start(1u) + axis];
    return coefficients[home + 2u * input + side][thread] * states[state(input, ARGUMENT)].w;
}

// The first corner's value, the slack and the least value of this thread's row.
fn finish_row(side: u32) -> vec3f {
    let slack = params.error * (sums[0][2u + side][thread] + LEAST_SIZE);
    let base = sums[0][side][thread] - slack;
    var lowest = base;
    for (var axis = 0u; axis < params.axes; axis++) {
        lowest += min(step_along(axis, side), 0.0);
    }
    return vec3f(base, slack, lowest);
}

fn keep_planes(goal: u32) {
    for (var side = 0u; side < 2u; side++) {
        let own = plane(2u * goal + side);
        let row = finish_row(side);
        boxes[own] = row.x;
        boxes[own + SLACK] = row.y;
        boxes[own + LOWEST] = row.z;
        for (var axis = 0u; axis < params.axes; axis++) {
            boxes[own + STEPS + axis] = step_along(axis, side);
        }
    }
}

// Narrows an argument, and charges the axes that move it for as much as it stays unstable.
fn keep_range(neuron: u32) {
    let known = states[state(neuron, ARGUMENT)];
    let z = vec2f(max(known.x, finish_row(0u).z), min(known.y, -finish_row(1u).z));
    states[state(neuron, ARGUMENT)] = vec4f(z, known.zw);
    let width = max(z.y - z.x, 1e-15);
    let doubt = 4096.0 * clamp(min(-z.x, z.y), 0.0, width) / width;
    for (var axis = 0u; axis < params.axes; axis++) {
        let moved = min(max(abs(step_along(axis, 0u)), abs(step_along(axis, 1u))), width);
        atomicAdd(&counters[work(INFLUENCE + axis)], u32(doubt * (moved / width)));
    }
}

// Bounds rows `4 tile` to `4 tile + 3` of the `count` that a layer has.
fn bound_tile(layer: u32, tile: u32, count: u32) {
    let is_goal = layer == params.layer_count;
    let limit = layer_start(min(layer + 1u, params.layer_count));
    var neurons = vec4u(NO_AXIS);
    for (var lane = 0u; lane < 4u; lane++) {
        if !is_goal && 4u * tile + lane < count {
            neurons[lane] = atomicLoad(&counters[work(LIST + 4u * tile + lane)]);
        }
    }
    totals = array(vec4f(), vec4f());
    sizes = totals;
    seed_neurons(neurons, limit);
    meet();
    if is_goal && thread == 0u {
        for (var goal = 4u * tile; goal < min(count, 4u * tile + 4u); goal++) {
            seed_goal(goal, goal % 4u);
        }
    }
    for (var next = layer; next > 0u; next--) {
        meet();
        for (var neuron = layer_start(next - 1u) + thread; neuron < layer_start(next); neuron += THREADS) {
            substitute(neuron, limit);
        }
    }
    storageBarrier();
    add_up();
    if thread < 4u && 4u * tile + thread < count {
        if is_goal {
            keep_planes(4u * tile + thread);
        } else {
            keep_range(neurons[thread]);
        }
    }
    if thread == 0u {
        atomicAdd(&counters[TILES + layer], 1u);
    }
    if is_goal {
        count_stage();
    }
    meet();
}
