//! The JSON that the Python package writes. It is passed between the two, and never stored.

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

impl Tensor {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Program {
    /// Reads it, unless it is of another version.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        match serde_json::from_slice::<Self>(text) {
            Ok(program) if program.version == VERSION => Ok(program),
            Ok(_) => Err("the Python package is of another release".to_owned()),
            Err(error) => Err(format!(
                "the Python package is of another release, or the property is nested too deeply: {error}"
            )),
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
