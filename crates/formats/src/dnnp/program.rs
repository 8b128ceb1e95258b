//! The JSON that the Python package writes. It is passed between the two, and never stored.

use nnprove_core::shape::checked_size;
use serde::Deserialize;

/// It changes whenever the two sides would misunderstand each other.
const VERSION: u32 = 1;

/// A lowered property.
#[derive(Debug, Deserialize)]
pub struct Program {
    version: u32,
    pub(super) symbols: Vec<Symbol>,
    /// The names of its networks.
    pub networks: Vec<String>,
    pub(super) tensors: Vec<Tensor>,
    /// A witness meets this and the condition.
    pub(super) premise: Condition,
    pub(super) condition: Condition,
    /// Whether a witness shows that the property holds, as for `Exists`.
    pub exists: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Symbol {
    pub name: String,
    pub shape: Vec<usize>,
    pub is_double: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Tensor {
    pub shape: Vec<usize>,
    /// Earlier tensors.
    #[serde(default)]
    pub of: Vec<usize>,
    pub op: Op,
}

/// Operands are read flat. Those of element-wise arithmetic have the size of the result.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Op {
    Symbol(usize),
    /// One value for each element, or one for all.
    Constant(Vec<f64>),
    Reshape,
    /// Positions in the operands laid end to end.
    Select(Vec<u32>),
    Add,
    Sub,
    /// The second operand is a constant, here and in `Div`.
    Mul,
    Div,
    Max,
    /// Of each run of consecutive elements, here and in `Largest`.
    Sum,
    Largest,
    /// The operands stand in for the results of the operations `inputs`.
    Apply {
        network: usize,
        inputs: Vec<usize>,
        output: usize,
    },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Every element of a tensor compares so with zero.
    Every(usize, Test),
    /// At least one does.
    Some(usize, Test),
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum Test {
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = "==")]
    Zero,
    #[serde(rename = "!=")]
    NotZero,
}

impl Condition {
    fn is_within(&self, tensors: usize) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().all(|own| own.is_within(tensors)),
            Self::Every(tensor, _) | Self::Some(tensor, _) => *tensor < tensors,
        }
    }
}

impl Tensor {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Program {
    /// Reads it, unless it is of another version.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        match serde_json::from_slice::<Self>(text) {
            Ok(program) if program.version == VERSION => program.validated(),
            Ok(_) => Err("the Python package is of another release".to_owned()),
            Err(error) => Err(format!(
                "the Python package is of another release, or the property is nested too deeply: {error}"
            )),
        }
    }

    /// Composing relies on each tensor having the operands and the size that its operation needs.
    fn validated(self) -> Result<Self, String> {
        let mut sizes = Vec::new();
        for Tensor { shape, of, op } in &self.tensors {
            let size = checked_size(shape)?;
            let operands: Option<Vec<_>> = of.iter().map(|&own| sizes.get(own).copied()).collect();
            if !operands.is_some_and(|operands| self.fits(op, &operands, size)) {
                return Err(format!("tensor {} of its program is malformed", sizes.len()));
            }
            sizes.push(size);
        }
        match [&self.premise, &self.condition].iter().all(|own| own.is_within(sizes.len())) {
            true => Ok(self),
            false => Err("its program compares a tensor that is missing".to_owned()),
        }
    }

    fn fits(&self, op: &Op, operands: &[usize], size: usize) -> bool {
        match (op, operands) {
            (Op::Symbol(number), []) => {
                self.symbols.get(*number).is_some_and(|own| checked_size(&own.shape) == Ok(size))
            }
            (Op::Constant(values), []) => [1, size].contains(&values.len()),
            (Op::Reshape, _) => operands == [size],
            (Op::Select(indices), _) => {
                let total = operands.iter().sum();
                indices.len() == size && indices.iter().all(|&index| (index as usize) < total)
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Max, _) => operands == [size; 2],
            (Op::Sum | Op::Largest, &[whole]) => whole > 0 && whole.is_multiple_of(size),
            (Op::Apply { network, inputs, .. }, _) => {
                *network < self.networks.len() && inputs.len() == operands.len()
            }
            _ => false,
        }
    }

    /// The name of the symbol, and the index in it, of a position among all inputs.
    pub fn element(&self, mut input: usize) -> String {
        for Symbol { name, shape, .. } in &self.symbols {
            let size = shape.iter().product::<usize>();
            if input < size {
                let steps = nnprove_core::shape::strides(shape);
                let index =
                    steps.iter().zip(shape).map(|(&step, length)| input / step as usize % length);
                return format!("{name}{:?}", index.collect::<Vec<_>>());
            }
            input -= size;
        }
        String::new()
    }
}

#[cfg(test)]
mod tests {
    use super::Program;

    #[test]
    fn a_program_whose_parts_do_not_fit_is_refused() {
        let parse = |tensor: &str, compared: usize| {
            let text = format!(
                r#"{{"version": 1, "symbols": [{{"name": "x", "shape": [2], "is_double": false}}],
                "networks": [], "exists": false, "premise": {{"all": []}},
                "tensors": [{{"shape": [2], "op": {{"symbol": 0}}}}, {{"shape": [2], {tensor}}}],
                "condition": {{"any": [{{"some": [{compared}, "<"]}}]}}}}"#
            );
            Program::parse(text.as_bytes())
        };
        let sum = r#""of": [0, 0], "op": "add""#;
        assert!(parse(sum, 1).is_ok());
        assert!(parse(sum, 2).unwrap_err().contains("is missing"));
        for tensor in [
            r#""op": "add""#,
            r#""of": [0, 1], "op": "add""#,
            r#""op": {"symbol": 1}"#,
            r#""op": {"constant": []}"#,
            r#""of": [0], "op": {"select": [0, 2]}"#,
            r#""of": [0], "op": {"apply": {"network": 0, "inputs": [0], "output": 1}}"#,
        ] {
            assert!(parse(tensor, 1).unwrap_err().contains("tensor 1"), "{tensor}");
        }
    }
}
