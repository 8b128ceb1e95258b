// What every kernel binds. `layout.rs` and `task.rs` write these tables.

// No operation may be off by more than this, whichever way it rounds.
const U: f32 = 1.1920929e-7;

struct Params {
    stage: u32,
    layer: u32,
    first_tile: u32,
    // The most boxes that one step takes.
    width: u32,
    neuron_count: u32,
    layer_count: u32,
    neurons_at: u32,
    // The relative error of a bound, against its size.
    error: f32,
    aim: u32,
    axes: u32,
    goal_count: u32,
    goals_at: u32,
    program_at: u32,
    roots_at: u32,
    // The boxes that the stack holds.
    capacity: u32,
    floor: f32,
    // Where each slot's part of `counters` and of `boxes` begins, and its length.
    work_at: u32,
    work_size: u32,
    slots_at: u32,
    slot_size: u32,
    // The workgroups that share one box.
    teams: u32,
    // 2, which the compiler cannot know.
    two: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> network: array<u32>;
@group(0) @binding(2) var<storage, read> question: array<u32>;
@group(0) @binding(3) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> boxes: array<f32>;
@group(0) @binding(5) var<storage, read_write> states: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> scratch: array<vec4f>;

fn weight(at: u32) -> f32 {
    return bitcast<f32>(network[at]);
}

fn given(at: u32) -> f32 {
    return bitcast<f32>(question[at]);
}

// WGSL's exp is good to 3 + 2|z| units, and its division to 2.5, so this is off by less than 8 U.
fn sigmoid(z: f32) -> f32 {
    return 1.0 / (1.0 + exp(-clamp(z, -30.0, 30.0)));
}
