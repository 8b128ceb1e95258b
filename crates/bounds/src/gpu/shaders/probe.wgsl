// The self-test: the operations on which the error bounds rest, on pairs from the host.

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let a = given(2u * id.x);
    let b = given(2u * id.x + 1u);
    states[2u * id.x] = vec4f(a + b, a * b, a / b, sigmoid(a));
    states[2u * id.x + 1u] = vec4f(a * b + a, f32(u32(abs(a))), max(a, b), f32(a < b));
}
