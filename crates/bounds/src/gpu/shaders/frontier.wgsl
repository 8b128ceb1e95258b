// Keeps the frontier: a stack of boxes, from which each step takes a batch and to which it adds the
// halves of those that stay open. Boxes for the CPU grow down from the stack's other end.

// What a task is for.
const PLANES: u32 = 0u;
const REFUTE: u32 = 1u;
const MEASURE: u32 = 2u;

// The shared counters. After `TILES`, one for each layer, come eight for each root.
const TOP: u32 = 0u;
const RETURNED: u32 = 1u;
const TAKEN: u32 = 2u;
const BOUNDED: u32 = 3u;
const CANDIDATES: u32 = 4u;
const CLOSED_COUNT: u32 = 5u;
const HALVED_COUNT: u32 = 6u;
const TILES: u32 = 7u;
const GREATEST: u32 = 6u;
const STUCK: u32 = 7u;

// A condition is a program in postfix order. Smaller words are literals.
const ALL: u32 = 1000u;
const ANY: u32 = 1001u;
const ALWAYS: u32 = 1002u;
const NEVER: u32 = 1003u;
const MOST_GOALS: u32 = 64u;
const MOST_DEPTH: u32 = 16u;

// A narrower share of its root's side is not halved.
const NARROWEST: f32 = 4e-6;

// What becomes of a box.
const CLOSED: u32 = 0u;
const TO_CPU: u32 = 1u;
const SKIPPED: u32 = 2u;
const HALVED: u32 = 3u;

var<workgroup> shares: array<f32, 2u * MOST_GOALS>;
var<workgroup> sides: array<vec2f, MOST_AXES>;

// Each box makes at most one more, so a step takes no more than there is room for.
fn take() {
    let top = atomicLoad(&counters[TOP]);
    let count = min(min(top, params.width), params.capacity - top - atomicLoad(&counters[RETURNED]));
    atomicStore(&counters[TOP], top - count);
    atomicStore(&counters[TAKEN], count);
    atomicAdd(&counters[BOUNDED], count);
}

fn fetch() {
    let source = (atomicLoad(&counters[TOP]) + slot) * record_size();
    for (var word = thread; word < record_size(); word += THREADS) {
        boxes[own_box() + word] = boxes[source + word];
    }
    if thread < LIST {
        atomicStore(&counters[work(thread)], 0u);
    }
}

// The least shares of the box on which the task's conditions hold. Nothing is assumed about overlaps.
fn condition_shares() -> vec3f {
    var stack: array<f32, MOST_DEPTH>;
    var top = 0u;
    for (var at = params.program_at; at < params.roots_at; at++) {
        let word = question[at];
        if word == ALL || word == ANY {
            top--;
            let less = min(stack[top - 1u], stack[top]);
            let more = max(stack[top - 1u], stack[top]);
            let both = select(max(less + more - 1.0 - 4.0 * U, 0.0), less, more == 1.0);
            stack[top - 1u] = select(more, both, word == ALL);
        } else {
            stack[top] = select(f32(word == ALWAYS), shares[word % (2u * MOST_GOALS)], word < ALL);
            top++;
        }
    }
    return vec3f(stack[0], stack[1], stack[2]);
}

// The part of one side, from 0 to 1, on which a literal may hold. Its ends cross if there is none.
fn literal_part(literal: u32, axis: u32) -> vec2f {
    let own = plane(literal ^ 1u);
    let depth = -boxes[own + LOWEST];
    let rise = boxes[own + STEPS + axis];
    if depth < 0.0 {
        return vec2f(2.0, -1.0);
    }
    if depth >= abs(rise) || abs(rise) < 1e-20 {
        return vec2f(0.0, 1.0);
    }
    let reach = min(depth / abs(rise) + 8.0 * U, 1.0);
    return select(vec2f(1.0 - reach, 1.0), vec2f(0.0, reach), rise > 0.0);
}

fn condition_part(axis: u32) -> vec2f {
    var stack: array<vec2f, MOST_DEPTH>;
    var top = 0u;
    for (var at = params.program_at; at < params.roots_at; at++) {
        let word = question[at];
        var part = select(vec2f(2.0, -1.0), vec2f(0.0, 1.0), word == ALWAYS);
        if word == ALL || word == ANY {
            top -= 2u;
            let lesser = min(stack[top], stack[top + 1u]);
            let greater = max(stack[top], stack[top + 1u]);
            part = select(vec2f(lesser.x, greater.y), vec2f(greater.x, lesser.y), word == ALL);
        } else if word < ALL {
            part = literal_part(word, axis);
        }
        stack[top] = select(part, vec2f(2.0, -1.0), part.x > part.y);
        top++;
    }
    return stack[0];
}

fn clipped(side: vec2f, part: vec2f) -> vec2f {
    let ends = side.x + part * (side.y - side.x) + vec2f(-4.0, 4.0) * U;
    return select(clamp(ends, side.xx, side.yy), part, part.x > part.y);
}

fn is_open(goal: u32) -> bool {
    return max(shares[2u * goal], shares[2u * goal + 1u]) < 1.0;
}

// For an open goal: the widest gap between its planes, their slack, and the sum of their steps.
fn goal_spread(goal: u32) -> vec3f {
    let own = vec2u(plane(2u * goal), plane(2u * goal + 1u));
    var spread = vec3f(-boxes[own.x] - boxes[own.y], boxes[own.x + SLACK] + boxes[own.y + SLACK], 1e-18);
    for (var axis = 0u; axis < params.axes; axis++) {
        let steps = vec2f(boxes[own.x + STEPS + axis], boxes[own.y + STEPS + axis]);
        spread += vec3f(max(-steps.x - steps.y, 0.0), 0.0, abs(steps.x) + abs(steps.y));
    }
    return spread;
}

struct Choice {
    axis: u32,
    // Whether every open goal is linear but for rounding, and the share that rounding leaves open.
    is_linear: bool,
    noise: f32,
}

// The axis that most moves the unstable neurons and the open goals.
fn choose() -> Choice {
    var choice = Choice(NO_AXIS, true, 0.0);
    var scores: array<vec2f, MOST_AXES>;
    var all = vec2f(1.0, 1e-6);
    for (var goal = 0u; goal < params.goal_count; goal++) {
        if is_open(goal) {
            let spread = goal_spread(goal);
            choice.is_linear = choice.is_linear && spread.x <= 4.0 * spread.y;
            choice.noise += 2.0 * min(spread.y, spread.z) / spread.z;
            all.y += 1.0;
            for (var axis = 0u; axis < params.axes; axis++) {
                let at = STEPS + axis;
                scores[axis].y += (abs(boxes[plane(2u * goal) + at]) + abs(boxes[plane(2u * goal + 1u) + at])) / spread.z;
            }
        }
    }
    for (var axis = 0u; axis < params.axes; axis++) {
        scores[axis].x = f32(atomicLoad(&counters[work(INFLUENCE + axis)]));
        all.x += scores[axis].x;
    }
    var best = 0.0;
    for (var axis = 0u; axis < params.axes; axis++) {
        let width = sides[axis].y - sides[axis].x;
        let before = boxes[own_box() + 2u + 2u * axis] - boxes[own_box() + 1u + 2u * axis];
        let score = dot(scores[axis] / all, vec2f(1.0, 0.3)) * width / max(before, 1e-20) + 1e-3 * width;
        if width > NARROWEST && score > best {
            best = score;
            choice.axis = axis;
        }
    }
    return choice;
}

// Adds a share of a root to one of its 64-bit totals, whose unit is 2^-63.
fn add_share(at: u32, share: f32) {
    let scaled = share * 2147483648.0;
    let low = u32(min(fract(scaled), 0.99999994) * 4294967296.0);
    let before = atomicAdd(&counters[at], low);
    atomicAdd(&counters[at + 1u], u32(scaled) + u32(before + low < before));
}

// Decides what becomes of the box, and for `HALVED` adds the axis. One thread runs it.
fn decide() -> u32 {
    let sure = condition_shares();
    let choice = choose();
    var volume = 1.0;
    var is_empty = false;
    for (var axis = 0u; axis < params.axes; axis++) {
        is_empty = is_empty || sides[axis].x > sides[axis].y;
        volume *= clamp(sides[axis].y - sides[axis].x, 0.0, 1.0);
    }
    check_loops();
    let has_failed = atomicLoad(&counters[work(FAILED)]) != 0u;
    // A driver may drop a dispatch in silence. The box is then counted nowhere, which the host sees.
    let stages = atomicExchange(&counters[work(STAGES)], 1u << 31u);
    if stages >= (1u << 31u) || (!has_failed && stages != 1u + params.layer_count + (params.goal_count + 3u) / 4u) {
        return SKIPPED;
    }
    if params.aim == REFUTE {
        if !has_failed && is_empty {
            return CLOSED;
        }
        atomicAdd(&counters[CANDIDATES], u32(!has_failed && sure.x > 0.0));
        let is_stuck = has_failed || sure.x > 0.0 || choice.is_linear || choice.axis == NO_AXIS;
        return select(HALVED + choice.axis, TO_CPU, is_stuck);
    }
    // Halving alone makes every volume a power of two.
    let kept = select(sure, vec3f(), has_failed);
    let undecided = max(1.0 - kept.x - kept.y - kept.z, 0.0);
    let priority = undecided * volume * given(root_record());
    let is_stuck = has_failed || choice.axis == NO_AXIS || 2.0 * choice.noise > undecided;
    if priority > params.floor && !is_stuck {
        return HALVED + choice.axis;
    }
    let own = TILES + params.layer_count + 1u + 8u * u32(boxes[own_box()]);
    add_share(own, kept.x * volume);
    add_share(own + 2u, kept.y * volume);
    add_share(own + 4u, kept.z * volume);
    // The bits of floats above zero order like integers.
    atomicMax(&counters[own + GREATEST], bitcast<u32>(max(priority, 1e-30)));
    atomicMax(&counters[own + STUCK], u32(priority > params.floor));
    return CLOSED;
}

fn write_box(position: u32, side: vec2f) {
    let own = position * record_size();
    if thread == 0u {
        boxes[own] = boxes[own_box()];
    }
    if thread < params.axes {
        boxes[own + 1u + 2u * thread] = side.x;
        boxes[own + 2u + 2u * thread] = side.y;
    }
}

// No loop runs after the last check of the loops.
fn judge() {
    for (var literal = thread; literal < 2u * params.goal_count; literal += THREADS) {
        shares[literal] = sure_share(plane(literal));
    }
    var whole = vec2f();
    if thread < params.axes {
        whole = vec2f(boxes[own_box() + 1u + 2u * thread], boxes[own_box() + 2u + 2u * thread]);
        sides[thread] = whole;
        if params.aim == REFUTE {
            sides[thread] = clipped(whole, condition_part(thread));
        }
    }
    check_loops();
    meet();
    var own = CLOSED;
    if thread == 0u {
        own = decide();
    }
    let fate = agree(own);
    if thread == 0u && fate == TO_CPU {
        own = params.capacity - 1u - atomicAdd(&counters[RETURNED], 1u);
    } else if thread == 0u && fate >= HALVED {
        own = atomicAdd(&counters[TOP], 2u);
    }
    let position = agree(own);
    if fate == TO_CPU {
        write_box(position, whole);
    } else if fate >= HALVED {
        let side = sides[thread % MOST_AXES];
        let is_cut = thread == fate - HALVED;
        // Both halves take the one stored value, so no gap opens between them.
        workgroupBarrier();
        if is_cut {
            sides[thread].x = 0.5 * (side.x + side.y);
        }
        workgroupBarrier();
        let cut = sides[thread % MOST_AXES].x;
        write_box(position, vec2f(side.x, select(side.y, cut, is_cut)));
        write_box(position + 1u, vec2f(cut, side.y));
    }
    if thread == 0u && (fate == CLOSED || fate >= HALVED) {
        atomicAdd(&counters[select(HALVED_COUNT, CLOSED_COUNT, fate == CLOSED)], 1u);
    }
}

// The stages of a step.
const TAKE: u32 = 0u;
const FETCH: u32 = 1u;
const OPEN: u32 = 2u;
const TIGHTEN: u32 = 3u;
const FINISH: u32 = 4u;
const WHOLE: u32 = 5u;

// A small network takes all stages from `OPEN` on in one dispatch. A larger one has a dispatch for
// each, so that several workgroups can tighten one box.
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    thread = index;
    slot = group.x;
    home = select(2u * params.neuron_count * (slot * params.teams + group.y), 0u, IS_FUSED);
    if params.stage == TAKE {
        if thread == 0u {
            take();
        }
        return;
    }
    if slot >= agree(atomicLoad(&counters[TAKEN])) {
        return;
    }
    if params.stage == FETCH {
        fetch();
        meet();
        load_inputs();
        count_stage();
        check_loops();
        return;
    }
    let is_whole = params.stage == WHOLE;
    for (var layer = params.layer; layer <= select(params.layer, params.layer_count, is_whole); layer++) {
        if is_whole || params.stage == OPEN {
            if layer > 1u {
                close_layer(layer - 1u);
            }
            meet();
            if layer < params.layer_count {
                open_layer(layer);
            }
            count_stage();
            meet();
        }
        if is_whole || params.stage == TIGHTEN {
            let count = row_count(layer);
            let first = params.first_tile + group.y;
            for (var tile = first; 4u * tile < count && (is_whole || tile == first); tile++) {
                bound_tile(layer, tile, count);
            }
        }
    }
    check_loops();
    if (is_whole || params.stage == FINISH) && params.aim != PLANES {
        judge();
    }
}
