//! The translator of each plug-in: which queries a tool is asked, and in which files.

use nnprove_core::Activation;
use nnprove_external::{Input, Tool};
use nnprove_formats::write::vnnlib::{self, Dialect};
use nnprove_formats::write::{Target, Written};
use nnprove_formats::{File, Kind};
use nnprove_rewrite::{Accepts, Layer, Query, Refusal};

use crate::Problem;

/// Marabou errs less on chains, but beyond this width their dense layers are too large.
const WIDEST_CHAIN: usize = 1000;

pub(super) struct Translator {
    input: Input,
    /// The network's own file, for a tool that may read it as it is.
    original: Option<File>,
    /// Whether a tool that reads any ONNX gets dense layers and ReLUs where they will do.
    simplifies: bool,
    /// Whether Marabou needs its own format: for signs, or for wide branches.
    is_irregular: bool,
}

/// The files of one run, under the names that the plug-in expects.
pub(super) struct Translation {
    pub files: Vec<(String, Vec<u8>)>,
    /// What was done to the network, in plain words.
    pub rewritten: Vec<&'static str>,
}

impl Translator {
    pub fn new(tool: &Tool, problem: &Problem) -> Self {
        let (input, simplifies) = (tool.input(), tool.simplifies() == Some(true));
        // The hashes differ if the weights are in other files.
        let is_whole_onnx = |file: &File| {
            file.kind() == Kind::Network
                && !file.is_keras()
                && file.fingerprint() == problem.origin.network
        };
        let reads_any = matches!(input, Input::Competition | Input::Standard) && !simplifies;
        let path = problem.origin.network_path.as_ref().filter(|path| reads_any && path.is_file());
        let original = path.and_then(|path| File::read(path).ok()).filter(is_whole_onnx);
        Self { input, original, simplifies, is_irregular: false }
    }

    /// The translator to try once a tool has broken down on this one's files, if there is another.
    pub fn simpler(&self, tool: &Tool) -> Option<Self> {
        let has_choice = matches!(self.input, Input::Competition | Input::Standard);
        (has_choice && !self.simplifies && tool.simplifies().is_none()).then_some(Self {
            input: self.input,
            original: None,
            simplifies: true,
            is_irregular: false,
        })
    }

    fn target(&self) -> Target {
        match self.input {
            Input::Marabou if self.is_irregular => Target::Marabou,
            Input::Marabou => Target::SmoothOnnx,
            Input::Nnenum => Target::ReluOnnx,
            Input::Competition => Target::Onnx(Dialect::Flat),
            Input::Standard => Target::Onnx(Dialect::Tensors),
            Input::Reluplex => Target::Nnet,
            Input::Planet => Target::Rlv,
            Input::Neurify => Target::Neurify,
            Input::Eran => Target::EranOnnx,
            Input::MipVerify => Target::MipVerify,
        }
    }

    pub fn pose(&mut self, mut query: Query) -> Vec<Query> {
        if self.input == Input::Marabou {
            let mut fitted = query.clone();
            let fits = fitted.fit(&Target::Marabou.accepts()).is_ok();
            let nodes = fitted.layers.nodes();
            let has_signs = nodes
                .iter()
                .any(|node| matches!(node.layer, Layer::Activation(Activation::BIPOLAR)));
            let is_wide = nodes.iter().any(|node| node.size() > WIDEST_CHAIN);
            self.is_irregular = fits && (has_signs || is_wide && fitted.layers.stages().is_none());
            // With them, it has been seen to answer `unsat` wrongly.
            query = fitted.without_tiny_weights().filter(|_| fits).unwrap_or(query);
        }
        match self.input {
            Input::Reluplex | Input::Neurify => {
                query.conjunctions().map(Query::with_margins).collect()
            }
            _ => self.target().pose(query),
        }
    }

    pub fn translate(&self, query: &mut Query) -> Result<Translation, Refusal> {
        let target = self.target();
        if let (Some(file), Some(dialect), true) =
            (&self.original, target.dialect(), query.layers.is_as_read())
        {
            let files = vec![
                ("onnx", file.bytes().to_vec()),
                ("vnnlib", vnnlib::of_query(query, dialect).into()),
            ];
            return Ok(Translation { files: self.named(files), rewritten: Vec::new() });
        }
        match target {
            Target::Onnx(_) if self.simplifies => {
                // The most widely read layers, if they will do.
                let mut plain = query.clone();
                match plain
                    .fit(&Target::ReluOnnx.accepts())
                    .and_then(|()| Target::ReluOnnx.query(&plain, ""))
                {
                    Ok(_) => *query = plain,
                    Err(_) => query.fit(&Accepts::ALL)?,
                }
                Target::ReluOnnx.finish(&mut query.layers);
            }
            // Its forks disagree on the order of a kernel's axes.
            Target::Neurify => query.fit(&Accepts::RELU_CHAIN)?,
            _ => query.fit(&target.accepts())?,
        }
        target.finish(&mut query.layers);
        let mut rewritten = vec!["written anew in its format"];
        rewritten.extend(query.layers.steps());
        Ok(Translation { files: self.named(target.query(query, "query.mat")?), rewritten })
    }

    fn named(&self, files: Vec<Written>) -> Vec<(String, Vec<u8>)> {
        let stem = |ending| match ending {
            "onnx" | "nnet" => "network",
            "vnnlib" => "property",
            _ => "query",
        };
        files
            .into_iter()
            .map(|(ending, bytes)| (format!("{}.{ending}", stem(ending)), bytes))
            .collect()
    }
}
