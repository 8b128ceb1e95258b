// One stage of a plan: each target row gains the weighted sums of its blocks. It proves nothing.
//
// `question` has each target's run of entries, then the entries, then the taps. Rows are 8 vectors.

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x / 8u;
    if row >= params.width {
        return;
    }
    var sum = vec4f();
    for (var entry = question[row]; entry < question[row + 1u]; entry += 3u) {
        let own = question[entry];
        for (var tap = question[entry + 1u]; tap < question[entry + 2u]; tap += 2u) {
            sum += weight(own + question[tap + 1u]) * states[8u * question[tap] + id.x % 8u];
        }
    }
    scratch[id.x] = sum;
}
