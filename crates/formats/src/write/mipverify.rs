//! Writes the weights for MIPVerify as a MATLAB file, and its question as a Julia script.

use nnprove_rewrite::Layers;

/// The codes of MAT-file version 5.
const INT8: u32 = 1;
const INT32: u32 = 5;
const UINT32: u32 = 6;
const DOUBLE: u32 = 9;
const MATRIX: u32 = 14;
const DOUBLE_CLASS: u32 = 6;

/// The file and its number of layers. `fc1/weight` is inputs by outputs, and `fc1/bias` a row.
pub(super) fn weights(layers: &Layers) -> Option<(Vec<u8>, usize)> {
    let stages = layers.alternating(|_| false)?;
    let mut file = format!("{:<116}", "MATLAB 5.0 MAT-file, written by nnprove").into_bytes();
    file.extend([0; 8].iter().chain(&[0, 1]).chain(b"IM"));
    for (number, stage) in (1..).zip(&stages) {
        let affine = stage.affine()?;
        let weights = affine.rows.iter().flat_map(|row| row.weights(affine.inputs));
        let (bias, outputs) = (affine.rows.iter().map(|row| row.bias), affine.rows.len());
        matrix(&mut file, &format!("fc{number}/weight"), [affine.inputs, outputs], weights);
        matrix(&mut file, &format!("fc{number}/bias"), [1, outputs], bias);
    }
    Some((file, stages.len()))
}

/// The values come column by column.
fn matrix(file: &mut Vec<u8>, name: &str, shape: [usize; 2], values: impl Iterator<Item = f64>) {
    let mut body = Vec::new();
    element(&mut body, UINT32, [DOUBLE_CLASS, 0].map(u32::to_le_bytes).as_flattened());
    element(&mut body, INT32, shape.map(|length| (length as u32).to_le_bytes()).as_flattened());
    element(&mut body, INT8, name.as_bytes());
    element(&mut body, DOUBLE, &values.flat_map(f64::to_le_bytes).collect::<Vec<_>>());
    element(file, MATRIX, &body);
}

fn element(file: &mut Vec<u8>, kind: u32, data: &[u8]) {
    file.extend([kind, data.len() as u32].map(u32::to_le_bytes).as_flattened());
    file.extend(data);
    file.resize(file.len().next_multiple_of(8), 0);
}

/// A Julia string in which nothing is interpolated.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b' ' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("\\x{byte:02x}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// A script that loads the file of this name from its own folder. With `asks`, it looks for an
/// input from 0 to 1 at which the first class does not score above all others.
pub(super) fn script(name: &str, layers: usize, asks: bool) -> String {
    let name = quoted(name);
    let network = format!(
        r#"using MAT, MIPVerify

stored = matread(joinpath(@__DIR__, {name}))
# A 1 by 1 matrix is read as a number.
matrix(key) = stored[key] isa Number ? fill(stored[key], 1, 1) : stored[key]
layers = MIPVerify.Layer[]
for number in 1:{layers}
    number > 1 && push!(layers, ReLU())
    push!(layers, Linear(matrix("fc$number/weight"), vec(matrix("fc$number/bias"))))
end
network = Sequential(layers, "nnprove")
"#
    );
    if asks { network + QUESTION } else { network }
}

const QUESTION: &str = r#"
import HiGHS

centre = fill(0.5, size(matrix("fc1/weight"), 1))
scores = centre |> network
if maximum(scores[2:end]) >= scores[1]
    println("Witness: ", join(centre, ","))
    println("TRIVIAL")
else
    ball = MIPVerify.LInfNormBoundedPerturbationFamily(0.5)
    result = MIPVerify.find_adversarial_example(
        network, centre, collect(2:length(scores)), HiGHS.Optimizer, Dict("output_flag" => false);
        pp = ball, norm_order = Inf)
    if MIPVerify.JuMP.has_values(result[:Model])
        println("Witness: ", join(MIPVerify.JuMP.value.(result[:PerturbedInput]), ","))
    end
    println(result[:SolveStatus])
end
"#;
