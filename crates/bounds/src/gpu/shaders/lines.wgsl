// Each activation's range, and a line below and above it. Any slope will do: the intercept is
// worked out for the slope, with room for a few units of error in either.

const LINEAR: u32 = 0u;
const RELU: u32 = 1u;
const SIGMOID: u32 = 2u;
const TANH: u32 = 3u;

const IDENTITY: vec4f = vec4f(1.0, 0.0, 1.0, 0.0);

struct Relaxation {
    range: vec2f,
    // The slope and the intercept below, then above.
    lines: vec4f,
}

fn relax_relu(z: vec2f) -> Relaxation {
    if z.y <= 0.0 {
        return Relaxation(vec2f(), vec4f());
    }
    if z.x >= 0.0 {
        return Relaxation(z, IDENTITY);
    }
    let width = max(z.y - z.x, 1e-20);
    let slope = clamp(z.y / width, 0.0, 1.0);
    let intercept = max(-slope * z.x, (1.0 - slope) * z.y) + 8.0 * U * width;
    return Relaxation(vec2f(0.0, z.y), vec4f(f32(1.25 * z.x + z.y > 0.0), 0.0, slope, intercept));
}

// About the least of `sigmoid(z) - slope z`. Above zero that is concave, so its ends decide. Below
// zero it is convex, so any tangent is below it, and the best is where the slopes are equal.
fn least_offset(z: vec2f, slope: f32) -> f32 {
    var least = min(sigmoid(z.x) - slope * z.x, sigmoid(z.y) - slope * z.y);
    if z.x < 0.0 {
        let end = min(z.y, 0.0);
        let share = 2.0 * slope / (1.0 + sqrt(max(1.0 - 4.0 * slope, 1e-12)));
        let at = clamp(log(share / (1.0 - share)), z.x, end);
        let value = sigmoid(at);
        let tilt = value * (1.0 - value) - slope;
        least = min(least, value - slope * at + min(tilt * (z.x - at), tilt * (end - at)));
    }
    return least;
}

fn relax_sigmoid(z: vec2f) -> Relaxation {
    let ends = vec2f(sigmoid(z.x), sigmoid(z.y));
    let middle = sigmoid(0.5 * (z.x + z.y));
    let chord = (ends.y - ends.x) / max(z.y - z.x, 1e-2);
    let slope = clamp(select(chord, middle * (1.0 - middle), z.y - z.x < 1e-2), 1e-12, 0.25);
    let room = 32.0 * U * (1.0 + abs(z.x) + abs(z.y));
    let below = least_offset(z, slope) - room;
    let above = 1.0 - least_offset(-z.yx, slope) + room;
    let range = clamp(ends + vec2f(-16.0, 16.0) * U, vec2f(0.0), vec2f(1.0));
    return Relaxation(range, vec4f(slope, below, slope, above));
}

fn relax(kind: u32, z: vec2f) -> Relaxation {
    if kind == LINEAR {
        return Relaxation(z, IDENTITY);
    }
    if kind == RELU {
        return relax_relu(z);
    }
    // tanh(z) = 2 sigmoid(2 z) - 1. The sigmoid's room is twice what it needs, which pays for this.
    let own = relax_sigmoid(select(z, 2.0 * z, kind == TANH));
    if kind == TANH {
        return Relaxation(2.0 * own.range - 1.0, own.lines * vec4f(4.0, 2.0, 4.0, 2.0) - vec4f(0.0, 1.0, 0.0, 1.0));
    }
    return own;
}
