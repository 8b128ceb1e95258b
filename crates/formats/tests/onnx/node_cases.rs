//! The ONNX package's own node test cases. Each must match or be refused.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use nnprove_formats::onnx::operators;
use nnprove_testing::python;

use crate::{Tensor, evaluate, read};

/// The fewest cases of an operator alone that must match. It is 1 for those not listed.
const FLOORS: &str = "
    Add=8 And=8 ArgMax=16 ArgMin=16 Atan=2 AveragePool=21 BatchNormalization=2 Cast=2 CastLike=2
    Ceil=2 Clip=12 Concat=12 ConstantOfShape=3 Conv=6 ConvTranspose=10 Cos=2 Div=10 Dropout=4
    Elu=3 Equal=8 Exp=2 Expand=2 Flatten=9 Floor=2 GRU=6 Gather=4 Gelu=4 Gemm=22
    GlobalAveragePool=2 GlobalMaxPool=3 Greater=8 GreaterOrEqual=8 GroupNormalization=2
    HardSigmoid=3 Identity=3 InstanceNormalization=2 LRN=2 LSTM=6 LayerNormalization=19
    LeakyRelu=3 Less=8 LessOrEqual=8 Log=2 LogSoftmax=16 MatMul=7 Max=14 MaxPool=17 Mean=3
    Min=14 Mod=14 Mul=9 Neg=2 Not=3 Or=8 PRelu=2 Pad=11 Pow=10 RMSNormalization=19 RNN=6 Range=4
    Reciprocal=2 ReduceL1=9 ReduceL2=9 ReduceLogSum=4 ReduceLogSumExp=8 ReduceMax=9 ReduceMean=8
    ReduceMin=9 ReduceProd=9 ReduceSum=12 ReduceSumSquare=9 Reshape=10 Resize=37 Selu=3 Shape=12
    Sigmoid=2 Sin=2 Size=2 Slice=8 Softmax=7 Softplus=2 Softsign=2 Split=16 Sqrt=2 Squeeze=2
    Sub=9 Sum=3 Tanh=2 ThresholdedRelu=3 Tile=2 Transpose=7 Unsqueeze=7 Where=2 Xor=8
    LinearClassifier=0 LinearRegressor=0 Normalizer=0 Scaler=0 ZipMap=0
    DequantizeLinear=7 DynamicQuantizeLinear=4 QuantizeLinear=8 BipolarQuant=0 IntQuant=0 Quant=0";

fn numbers<T: FromStr>(text: &str) -> Vec<T> {
    text.split_whitespace().map(|word| word.parse().ok().expect(word)).collect()
}

/// Some cases state their outputs to four decimals.
fn matches(found: &Tensor, expected: &Tensor) -> bool {
    let close = |(a, b): (&f64, &f64)| {
        a == b || (a - b).abs() <= 1e-4 * b.abs().max(1.0) || a.is_nan() && b.is_nan()
    };
    found.0 == expected.0 && found.1.iter().zip(&expected.1).all(close)
}

#[test]
fn the_node_cases_of_the_onnx_package_match() {
    let Some(python) = python::with("onnx") else { return };
    let folder = tempfile::tempdir().unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/onnx/node_cases.py");
    let status = Command::new(python).arg(script).arg(folder.path()).args(operators()).status();
    assert!(status.unwrap().success());
    let mut paths: Vec<_> = folder.path().read_dir().unwrap().map(|e| e.unwrap().path()).collect();
    paths.retain(|path| path.extension().unwrap() == "txt");
    paths.sort();

    let (mut matched, mut failures, mut refused) = (BTreeMap::new(), Vec::new(), 0);
    for path in &paths {
        let (name, text) =
            (path.file_stem().unwrap().display(), std::fs::read_to_string(path).unwrap());
        let lines: Vec<_> = text.lines().collect();
        let graph = match read(&std::fs::read(path.with_extension("onnx")).unwrap()) {
            Ok(model) => model.graph,
            Err(error) => {
                println!("refused {name}: {}", error.cause);
                refused += 1;
                continue;
            }
        };
        let found = evaluate(&graph, &numbers(lines[1]));
        let halves = lines[2..].iter().map(|line| line.split_once('|').unwrap());
        let expected: Vec<Tensor> =
            halves.map(|(shape, values)| (numbers(shape), numbers(values))).collect();
        if found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| matches(a, b))
        {
            *matched.entry(lines[0].to_owned()).or_insert(0) += 1;
        } else {
            failures.push(format!(
                "{name}: {:.300}, not {:.300}",
                format!("{found:?}"),
                format!("{expected:?}")
            ));
        }
    }
    println!("{} cases, {refused} refused, {} wrong", paths.len(), failures.len());
    let floors: BTreeMap<_, _> =
        FLOORS.split_whitespace().filter_map(|entry| entry.split_once('=')).collect();
    for operator in operators() {
        let floor = floors.get(operator).map_or(1, |floor| floor.parse().unwrap());
        let count = matched.get(operator).copied().unwrap_or(0);
        println!("matched {operator}: {count}");
        if count < floor {
            failures.push(format!("{operator}: {count} cases match, not {floor}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
