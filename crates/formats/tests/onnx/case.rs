//! Builds random models, and compares what they compute with tract.

use fastrand::Rng;
use nnprove_testing::onnx::ast::DataType;
use nnprove_testing::onnx::{Model, ints};
use tract_onnx::prelude::{self as tract, *};

use crate::{Name, Tensor, constant_node, evaluate, graph};

fn run_tract(case: &Case) -> TractResult<Vec<Tensor>> {
    let mut model = tract_onnx::onnx().model_for_read(&mut &case.model.bytes()[..])?;
    let mut inputs = tvec![];
    for (position, (shape, values)) in case.inputs.iter().enumerate() {
        let mut tensor = tract::Tensor::from_shape(shape, values)?;
        if case.model.element_type == DataType::Float {
            tensor = tensor.cast_to::<f32>()?.into_owned();
        }
        model.set_input_fact(position, InferenceFact::dt_shape(tensor.datum_type(), shape))?;
        inputs.push(tensor.into());
    }
    let outputs = model.into_typed()?.into_runnable()?.run(inputs)?;
    let plain = |output: &TValue| {
        let values = output.cast_to::<f64>()?.to_plain_array_view()?.iter().copied().collect();
        Ok((output.shape().to_vec(), values))
    };
    outputs.iter().map(plain).collect()
}

/// A random model under construction, with values for its inputs.
pub struct Case {
    pub rng: Rng,
    pub model: Model,
    inputs: Vec<Tensor>,
}

/// Compares the tensor that `build` returns, in both float types and in each of `opsets`.
pub fn compare(rounds: u64, opsets: &[i64], build: impl Fn(&mut Case) -> Name) {
    compare_in(&[(DataType::Float, 1e-5), (DataType::Double, 1e-13)], rounds, opsets, build);
}

/// For operators that tract computes only in float32, or only roughly.
pub fn compare_roughly(rounds: u64, opsets: &[i64], build: impl Fn(&mut Case) -> Name) {
    compare_in(&[(DataType::Float, 1e-4)], rounds, opsets, build);
}

fn compare_in(
    types: &[(DataType, f64)],
    rounds: u64,
    opsets: &[i64],
    build: impl Fn(&mut Case) -> Name,
) {
    for seed in 0..rounds {
        let mut model = Model::new(opsets[seed as usize / types.len() % opsets.len()]);
        let (element_type, tolerance) = types[seed as usize % types.len()];
        model.element_type = element_type;
        let mut case = Case { rng: Rng::with_seed(seed), model, inputs: Vec::new() };
        let output = build(&mut case);
        case.model.output(output);
        let context = || format!("seed {seed}: {}", case.describe());
        let expected = run_tract(&case).unwrap_or_else(|e| panic!("tract: {e:#}\n{}", context()));
        case.model.graph.node.reverse();
        let inputs: Vec<f64> = case.inputs.iter().flat_map(|input| input.1.clone()).collect();
        let found = evaluate(&graph(&case.model), &inputs);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            let scale = expected.1.iter().fold(1.0, |most: f64, x| most.max(x.abs()));
            let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * scale;
            assert!(
                found.0 == expected.0 && found.1.iter().zip(&expected.1).all(close),
                "seed {seed}: {found:?}, not {expected:?}\n{}",
                case.describe()
            );
        }
    }
}

impl Case {
    fn describe(&self) -> String {
        let mut text = format!("opset {}, inputs {:?}", self.model.opset, self.inputs);
        for w in &self.model.graph.initializer {
            text += &format!("\n{} {:?} {:?}", w.name(), w.dims(), w.as_i64());
        }
        for node in &self.model.graph.node {
            let attributes: Vec<_> = node
                .attribute
                .iter()
                .map(|a| (a.name, a.i, &a.ints, a.f, a.s.escape_ascii().to_string()))
                .collect();
            text += &format!("\n{} {:?} {attributes:?}", node.name, node.input);
        }
        text
    }

    pub fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    pub fn list(&mut self, count: usize, range: std::ops::RangeInclusive<i64>) -> Vec<i64> {
        (0..count).map(|_| self.rng.i64(range.clone())).collect()
    }

    pub fn shape(&mut self, ranks: std::ops::RangeInclusive<usize>) -> Vec<i64> {
        let rank = self.rng.usize(ranks);
        self.list(rank, 1..=4)
    }

    /// A shape that broadcasts to `shape`.
    pub fn narrowed(&mut self, shape: &[i64]) -> Vec<i64> {
        let kept = &shape[self.rng.usize(..=shape.len())..];
        kept.iter().map(|&length| if self.rng.u8(..3) == 0 { 1 } else { length }).collect()
    }

    /// Values of the model's type, away from zero so that they can divide.
    pub fn values(&mut self, shape: &[i64]) -> Vec<f64> {
        let draw = |_| {
            let x = (0.5 + self.rng.f64()) * if self.rng.bool() { 1.0 } else { -1.0 };
            if self.model.element_type == DataType::Float { f64::from(x as f32) } else { x }
        };
        (0..shape.iter().product::<i64>()).map(draw).collect()
    }

    /// An input, whose first axis is at times dynamic if it has length 1.
    pub fn input(&mut self, shape: &[i64]) -> Name {
        let (values, mut declared) = (self.values(shape), shape.to_vec());
        if shape.first() == Some(&1) && self.rng.bool() {
            declared[0] = -1;
        }
        self.inputs.push((shape.iter().map(|&length| length as usize).collect(), values));
        self.model.input(&format!("x{}", self.inputs.len()), &declared)
    }

    /// An initializer, one that is listed as an input too, or a Constant node.
    pub fn constant(&mut self, shape: &[i64]) -> Name {
        let values = self.values(shape);
        let name = self.model.weights(shape, &values);
        match self.rng.u8(..3) {
            0 => name,
            1 => self.model.input(name, shape),
            _ => {
                let tensor = self.model.graph.initializer.pop().unwrap();
                constant_node(&mut self.model, tensor)
            }
        }
    }

    /// Two operands, of which at most one is a constant.
    pub fn factors(&mut self, left: &[i64], right: &[i64]) -> Vec<Name> {
        match self.rng.u8(..3) {
            0 => vec![self.input(left), self.constant(right)],
            1 => vec![self.constant(left), self.input(right)],
            _ => vec![self.input(left), self.input(right)],
        }
    }

    /// The axis, at times counted from the end where the operator set allows that.
    pub fn axis(&mut self, axis: usize, rank: usize) -> i64 {
        let from_end = self.model.opset >= 11 && axis < rank && self.rng.bool();
        axis as i64 - if from_end { rank as i64 } else { 0 }
    }

    pub fn permutation(&mut self, rank: usize) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..rank).collect();
        self.rng.shuffle(&mut axes);
        axes
    }

    /// A node whose lists are attributes before the operator set `since`, and operands from it on.
    pub fn with_lists(
        &mut self,
        op: &str,
        x: Name,
        since: i64,
        lists: &[(Name, Vec<i64>)],
    ) -> Name {
        let (mut operands, mut attributes) = (vec![x], Vec::new());
        for (name, list) in lists {
            match self.model.opset < since {
                true => attributes.push(ints(name, list)),
                false => operands.push(self.model.integers(list)),
            }
        }
        self.model.node(op, &operands, &attributes)
    }
}
