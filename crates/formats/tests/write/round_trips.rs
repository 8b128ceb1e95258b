//! Each writer, followed by its reader, keeps a random network's outputs.

use fastrand::Rng;
use nnprove_core::{Activation, ElementType, Graph};
use nnprove_formats::write::Target;
use nnprove_rewrite::{Accepts, Layers};
use nnprove_testing::images;
use nnprove_testing::operators::{self, Operator, PIECEWISE};
use nnprove_testing::random::{self, Recipe};

use crate::{assert_alike, double_model, outputs, read, through_onnx};

const RECIPE: Recipe =
    Recipe { inputs: 4, depth: 3, width: 6, spread: 1, element_type: ElementType::F64 };

fn piecewise(seed: u64) -> Graph {
    let rng = &mut Rng::with_seed(seed);
    match seed % 4 {
        0 => random::graph(rng, RECIPE),
        1 => {
            let layers = [(); 3].map(|()| PIECEWISE[rng.usize(..PIECEWISE.len())]);
            operators::graph(rng, RECIPE, &layers, true)
        }
        _ => read("net.onnx", &images::network(rng, double_model(), seed as usize % 7).bytes()),
    }
}

fn written(graph: &Graph, target: Target) -> (&'static str, Vec<u8>) {
    let mut layers = Layers::of(graph);
    layers.fit(&target.accepts()).unwrap();
    target.network(&layers, &[], "net").unwrap().remove(0)
}

#[test]
fn text_formats_keep_the_outputs() {
    let [tf, pyt] = [false, true].map(|is_torch| Target::Eran { is_torch });
    for seed in 0..400 {
        let graph = piecewise(seed);
        for target in [Target::Nnet, Target::Neurify, Target::Rlv, tf, pyt, Target::ReluOnnx] {
            let (ending, bytes) = written(&graph, target);
            let back = read(&format!("net.{ending}"), &bytes);
            assert_alike(
                &graph,
                |point| outputs(&back, point),
                &format!("{target:?}, seed {seed}"),
            );
        }
    }
}

#[test]
fn onnx_keeps_every_operation_with_and_without_rewriting() {
    // ONNX stores an alpha in single precision.
    let narrow = |own| match own {
        Operator::Apply(Activation::Elu(_)) => Operator::Apply(Activation::Elu(0.75)),
        other => other,
    };
    let all: Vec<_> = operators::all().into_iter().map(narrow).collect();
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let mut accepts = Accepts::ALL;
        let graph = if seed % 2 == 0 {
            accepts.branches = rng.bool();
            piecewise(seed / 2)
        } else {
            let layers = [all[seed as usize / 2 % all.len()], all[rng.usize(..all.len())]];
            operators::graph(rng, RECIPE, &layers, true)
        };
        accepts.pool = [|_: Option<&_>| true, |_: Option<&_>| false][rng.usize(..2)];
        accepts.convolution = [|_: &_| true, |_: &_| false][rng.usize(..2)];
        let mut layers = Layers::of(&graph);
        for stage in ["as it is", "fitted"] {
            let back = through_onnx(&layers);
            assert_alike(&graph, |point| outputs(&back, point), &format!("{stage}, seed {seed}"));
            layers.fit(&accepts).unwrap();
        }
        assert!(accepts.branches || layers.stages().is_some(), "seed {seed}");
    }
}

#[test]
fn any_step_becomes_signs_that_agree_at_zero_too() {
    for levels in [[-1.0, 0.0, 1.0], [0.0, 0.0, 1.0], [2.0, -3.0, -3.0], [0.0, 1.0, 0.0]] {
        let mut builder = nnprove_core::GraphBuilder::default();
        let input = builder.input("x", vec![3], ElementType::F64).unwrap();
        let step = builder.activation(Activation::Jump(levels), input).unwrap();
        builder.output("y", step);
        let mut layers = Layers::of(&builder.finish());
        layers.fit(&Target::Marabou.accepts()).unwrap();
        assert_eq!(outputs(&through_onnx(&layers), &[-0.5, 0.0, 2.0]), levels.map(f64::from));
    }
}

#[test]
fn a_layer_that_a_format_lacks_is_refused_by_name() {
    for (operator, name) in
        [(Operator::Apply(Activation::Tanh), "Tanh"), (Operator::Softmax(5), "Softmax")]
    {
        let graph = operators::graph(&mut Rng::with_seed(1), RECIPE, &[operator], false);
        let refusal = Layers::of(&graph).fit(&Target::Nnet.accepts()).unwrap_err().to_string();
        assert!(refusal.contains(name), "{refusal}");
    }
}

/// The name, the shape and the values of each matrix in a MAT-file of version 5.
fn matrices(file: &[u8]) -> Vec<(String, [usize; 2], Vec<f64>)> {
    fn elements(mut rest: &[u8]) -> Vec<&[u8]> {
        let mut all = Vec::new();
        while !rest.is_empty() {
            let size = u32::from_le_bytes(rest[4..8].try_into().unwrap()) as usize;
            all.push(&rest[8..8 + size]);
            rest = &rest[8 + size.next_multiple_of(8)..];
        }
        all
    }
    assert_eq!(&file[124..128], b"\x00\x01IM");
    let matrix = |body| {
        let [_, shape, name, values] = elements(body)[..] else {
            panic!("a matrix has four parts")
        };
        let shape = [0, 1].map(|axis| u32::from_le_bytes(shape.as_chunks().0[axis]) as usize);
        let values = values.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
        (String::from_utf8(name.to_vec()).unwrap(), shape, values.collect())
    };
    elements(&file[128..]).into_iter().map(matrix).collect()
}

#[test]
fn matlab_files_keep_the_outputs() {
    for seed in 0..100 {
        let graph = piecewise(seed);
        let stored = matrices(&written(&graph, Target::MipVerify).1);
        let evaluate = |point: &[f64]| {
            stored.as_chunks().0.iter().zip(1..).fold(
                point.to_vec(),
                |x, ([weights, bias], number)| {
                    assert_eq!(
                        [&weights.0, &bias.0],
                        [&format!("fc{number}/weight"), &format!("fc{number}/bias")]
                    );
                    assert_eq!(weights.1, [x.len(), bias.1[1]]);
                    let x: Vec<_> =
                        x.iter().map(|&x| if number > 1 { x.max(0.0) } else { x }).collect();
                    let dot =
                        |column: &[f64]| column.iter().zip(&x).map(|(w, x)| w * x).sum::<f64>();
                    weights
                        .2
                        .chunks(x.len())
                        .zip(&bias.2)
                        .map(|(column, bias)| dot(column) + bias)
                        .collect()
                },
            )
        };
        assert_alike(&graph, evaluate, &format!("seed {seed}"));
    }
}

#[test]
fn a_file_name_cannot_become_julia_code() {
    let mut layers = Layers::of(&piecewise(0));
    layers.fit(&Target::MipVerify.accepts()).unwrap();
    let script = Target::MipVerify.network(&layers, &[], "a\"$(b)\\\n.mat").unwrap().remove(1).1;
    assert!(String::from_utf8(script).unwrap().contains(r#""a\x22\x24\x28b\x29\x5c\x0a.mat""#));
}
