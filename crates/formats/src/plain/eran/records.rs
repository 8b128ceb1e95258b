//! The records of an ERAN network, with their arrays and settings.

use nnprove_core::Activation;

use crate::InputError;
use crate::plain::lines::{Line, Lines, keyword, shown};

const LAYOUT: &str = "check the record against the file that ERAN reads";

const KEYWORDS: [&str; 15] = [
    "ReLU",
    "Sigmoid",
    "Tanh",
    "Sign",
    "Affine",
    "LeakyRelu",
    "Conv2D",
    "MaxPooling2D",
    "ParSum1",
    "ParSum2",
    "ParSumComplete",
    "ParSumReLU",
    "SkipNet1",
    "SkipNet2",
    "SkipCat",
];

pub(super) enum Record<'a> {
    /// The rest of its line.
    Normalize(&'a str),
    /// The weights are outputs by inputs.
    Dense {
        weights: Array,
        bias: Array,
        function: Option<Activation>,
    },
    /// The weights are height by width by inputs by outputs.
    Conv {
        window: Window,
        weights: Array,
        bias: Array,
        function: Option<Activation>,
    },
    Pool(Window),
    /// Saves the tensor, in slot 0 for a sum and in slot 1 for a concatenation.
    Fork(usize),
    /// Keeps the tensor in a slot, and goes on from the one that was saved.
    Switch(usize),
    Add(Option<Activation>),
    Concatenate,
}

pub(super) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub(super) struct Window {
    /// Height, width and channels.
    pub input: [usize; 3],
    pub size: [usize; 2],
    pub stride: [usize; 2],
    /// Whether it pads as TensorFlow's SAME does.
    pub pads: bool,
}

/// `Some(None)` for the word that means no activation.
fn function(word: &str) -> Option<Option<Activation>> {
    match keyword(word, &KEYWORDS) {
        "ReLU" => Some(Some(Activation::Relu)),
        "Sigmoid" => Some(Some(Activation::Sigmoid)),
        "Tanh" => Some(Some(Activation::Tanh)),
        "Sign" => Some(Some(Activation::SIGN)),
        "Affine" => Some(None),
        _ => None,
    }
}

/// Whether a network may begin with this line.
pub(in crate::plain) fn resembles(line: &str) -> bool {
    function(line).is_some()
        || normalisation(line).is_some_and(|rest| rest.starts_with("mean"))
        || ["LeakyRelu", "Conv2D", "MaxPooling2D", "ParSum1", "SkipNet1"]
            .contains(&keyword(line, &KEYWORDS))
}

/// The rest of a `Normalize` line.
fn normalisation(line: &str) -> Option<&str> {
    line.split_once(' ').filter(|own| own.0.eq_ignore_ascii_case("Normalize")).map(|own| own.1)
}

/// Reads the record that begins with `line`.
pub(super) fn read<'a>(line: Line<'a>, lines: &mut Lines<'a>) -> Result<Record<'a>, InputError> {
    Ok(match keyword(line.text, &KEYWORDS) {
        text if let Some(rest) = normalisation(text) => Record::Normalize(rest),
        word if let Some(function) = function(word) => {
            let weights = array(lines.expect("the weights")?, &[None, None])?;
            Record::Dense {
                bias: array(lines.expect("the biases")?, &[Some(weights.shape[0])])?,
                weights,
                function,
            }
        }
        "Conv2D" => {
            let line = lines.expect("the convolution's settings")?;
            let word = line.text.split(',').next().unwrap_or("").trim();
            let function = function(word).ok_or_else(|| unknown(line, word))?;
            let (window, [filters]) =
                (window(line, "kernel_size", false)?, required(line, "filters")?);
            let shape = [window.size[0], window.size[1], window.input[2], filters].map(Some);
            let weights = array(lines.expect("the weights")?, &shape)?;
            Record::Conv {
                window,
                weights,
                bias: array(lines.expect("the biases")?, &shape[3..])?,
                function,
            }
        }
        "MaxPooling2D" => {
            Record::Pool(window(lines.expect("the pooling's settings")?, "pool_size", true)?)
        }
        word @ ("ParSum1" | "SkipNet1") => Record::Fork(usize::from(word == "SkipNet1")),
        word @ ("ParSum2" | "SkipNet2") => Record::Switch(usize::from(word == "SkipNet2")),
        "ParSumComplete" => Record::Add(None),
        "ParSumReLU" => Record::Add(Some(Activation::Relu)),
        "SkipCat" => Record::Concatenate,
        word => return Err(unknown(line, word)),
    })
}

fn unknown(line: Line, word: &str) -> InputError {
    match word {
        "LeakyRelu" => line.error("the file does not give the slope of this LeakyRelu", "export the network as ONNX"),
        _ => line.error(format!("`{}` is no layer or activation of an ERAN network", shown(word)), "write ReLU, Sigmoid, Tanh, Sign, Affine, Conv2D or MaxPooling2D, or export the network as ONNX"),
    }
}

/// The numbers of `key=1` or `key=[1, 2]`, if the line has that key.
fn setting<const N: usize>(line: Line, key: &str) -> Result<Option<[usize; N]>, InputError> {
    let text = line.text.to_ascii_lowercase();
    let Some((_, rest)) = text.split_once(key) else { return Ok(None) };
    let misspelt = || line.error(format!("`=` should follow `{key}`"), LAYOUT);
    let value = rest.trim_start().strip_prefix('=').ok_or_else(misspelt)?.trim_start();
    let list =
        value.strip_prefix('[').map_or(value.split(',').next(), |list| list.split(']').next());
    let numbers = list
        .unwrap_or("")
        .split(',')
        .map(|word| line.count(word.trim()))
        .collect::<Result<Vec<_>, _>>()?;
    let is_sane = |numbers: &[usize; N]| {
        numbers.iter().all(|&number| number < 1 << 16 && (number > 0 || key == "padding"))
    };
    let numbers = numbers.try_into().ok().filter(is_sane);
    numbers
        .map(Some)
        .ok_or_else(|| line.error(format!("`{key}` should have {N} sizes from 1 to 65535"), LAYOUT))
}

fn required<const N: usize>(line: Line, key: &str) -> Result<[usize; N], InputError> {
    setting(line, key)?.ok_or_else(|| line.error(format!("`{key}` is missing"), LAYOUT))
}

fn window(line: Line, key: &str, tiles: bool) -> Result<Window, InputError> {
    let (size, input) = (required(line, key)?, required(line, "input_shape")?);
    let stride = setting(line, "stride")?.unwrap_or(if tiles { size } else { [1; 2] });
    let pads = setting(line, "padding")?.is_some_and(|[padding]| padding > 0);
    if !pads && (size[0] > input[0] || size[1] > input[1]) {
        return Err(line.error("the window is larger than its input", LAYOUT));
    }
    Ok(Window { input, size, stride, pads })
}

/// A nested list on one line. `expected` has the lengths that are known.
fn array(line: Line, expected: &[Option<usize>]) -> Result<Array, InputError> {
    let (mut shape, mut values) = (expected.to_vec(), Vec::new());
    let rest = nested(line, line.text, &mut shape, &mut values)?;
    if !rest.is_empty() {
        return Err(line.error(format!("`{}` follows the list", shown(rest)), LAYOUT));
    }
    Ok(Array { shape: shape.into_iter().flatten().collect(), values })
}

/// Reads one list or number from the start of `text`, and returns what follows it.
fn nested<'t>(
    line: Line,
    text: &'t str,
    shape: &mut [Option<usize>],
    values: &mut Vec<f64>,
) -> Result<&'t str, InputError> {
    let Some((length, inner)) = shape.split_first_mut() else {
        let (word, rest) = text.split_at(text.find([',', ']']).unwrap_or(text.len()));
        values.push(line.float(word.trim())?);
        return Ok(rest);
    };
    let refuse = |cause: String| line.error(cause, LAYOUT);
    let mut rest = text
        .trim_start()
        .strip_prefix('[')
        .ok_or_else(|| refuse(format!("a list should begin at `{}`", shown(text))))?;
    for count in 1.. {
        rest = nested(line, rest, inner, values)?.trim_start();
        if let Some(after) = rest.strip_prefix(']') {
            return match *length.get_or_insert(count) {
                known if known == count => Ok(after),
                known => {
                    Err(refuse(format!("a list should be {known} long, but has {count} entries")))
                }
            };
        }
        rest = rest.strip_prefix(',').ok_or_else(|| refuse("a list is not closed".to_owned()))?;
    }
    unreachable!("the text ends")
}
