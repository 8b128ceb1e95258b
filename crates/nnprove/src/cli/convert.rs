//! `nnprove convert`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use nnprove_formats::write::Target;
use nnprove_formats::write::vnnlib::Dialect;
use nnprove_formats::{File, InputError};
use nnprove_rewrite::{Accepts, NormalForm};

use super::ANSWERED;
use super::output::{OutputFile, note, print};
use super::question::Question;
use crate::convert::{Conversion, Plan, Reduction};
use crate::wording::count;
use crate::{Error, JSON_VERSION};

#[derive(Debug, Args)]
pub(super) struct Arguments {
    /// The file to write; a property's files go beside it, with their own endings
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format [default: as the file's ending tells]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Fold batch norms, constants, padding and transposes into the layers beside them
    #[arg(long)]
    simplify: bool,
    /// Simplify, and rewrite max-pooling as ReLUs
    #[arg(long)]
    relu_pools: bool,
    /// Simplify, and rewrite convolutions as dense layers
    #[arg(long)]
    dense: bool,
    /// Simplify, and rewrite branches and residual connections as a plain chain
    #[arg(long)]
    chain: bool,
    /// Reduce the property by these steps
    #[arg(long, value_name = "STEPS", value_delimiter = ',')]
    reduce: Vec<Reduction>,
    /// Write the property in this normal form
    #[arg(long, value_name = "FORM", conflicts_with = "reduce")]
    normal_form: Option<Form>,
    /// Print one JSON object instead of the list of files
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    question: Question,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Format {
    /// ONNX, with VNN-LIB
    Onnx,
    /// Stanford's NNET, with VNN-LIB
    Nnet,
    /// Neurify's NNET, with VNN-LIB
    Neurify,
    /// Planet's network and query
    Rlv,
    /// ERAN's .tf, with its box and constraints
    Tf,
    /// ERAN's .pyt, likewise
    Pyt,
    /// Either of them, as the file's ending tells
    Eran,
    /// MIPVerify's .mat, with its Julia script
    #[value(alias = "mipverify")]
    Mat,
    /// The property alone, as in VNN-COMP
    Vnnlib,
    /// The property alone, in VNN-LIB 2.0
    Vnnlib2,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Form {
    /// A disjunction of conjunctions
    Dnf,
    /// A conjunction of disjunctions
    Cnf,
}

impl Arguments {
    fn format(&self) -> Result<Format, Error> {
        let ending = self
            .output
            .extension()
            .and_then(|ending| Format::from_str(ending.to_str()?, true).ok());
        let chosen = match (self.to, ending) {
            (Some(Format::Eran), Some(Format::Pyt)) => ending,
            (Some(Format::Eran), _) => Some(Format::Tf),
            (Some(Format::Tf), Some(Format::Pyt)) | (Some(Format::Pyt), Some(Format::Tf)) => {
                let cause =
                    "ERAN tells its two formats by the ending, and this is not that of --to";
                return Err(InputError::new(&self.output, cause, "leave out --to").into());
            }
            _ => self.to.or(ending),
        };
        chosen.ok_or_else(|| {
            let remedy = "end it in .onnx, .nnet, .rlv, .tf, .pyt, .mat or .vnnlib, or add --to";
            InputError::new(&self.output, "the name tells no format", remedy).into()
        })
    }

    fn plan(&self, format: Format) -> Plan<'_> {
        let target = match format {
            Format::Onnx | Format::Vnnlib => Target::Onnx(Dialect::Flat),
            Format::Vnnlib2 => Target::Onnx(Dialect::Tensors),
            Format::Nnet => Target::Nnet,
            Format::Neurify => Target::Neurify,
            Format::Rlv => Target::Rlv,
            Format::Tf | Format::Pyt | Format::Eran => {
                Target::Eran { is_torch: format == Format::Pyt }
            }
            Format::Mat => Target::MipVerify,
        };
        let mut accepts: Accepts = target.accepts();
        if self.relu_pools {
            accepts.pool = |_| false;
        }
        if self.dense {
            accepts.convolution = |_| false;
        }
        accepts.branches &= !self.chain;
        let is_fitted = self.rewrites() || !matches!(target, Target::Onnx(_));
        Plan {
            output: &self.output,
            target,
            is_property: matches!(format, Format::Vnnlib | Format::Vnnlib2),
            accepts: is_fitted.then_some(accepts),
            reductions: &self.reduce,
            normal_form: self.normal_form.map(|form| match form {
                Form::Dnf => NormalForm::Disjunctive,
                Form::Cnf => NormalForm::Conjunctive,
            }),
        }
    }

    fn rewrites(&self) -> bool {
        self.simplify || self.relu_pools || self.dense || self.chain
    }

    /// Options that would be passed over in silence are refused.
    fn check(&self, plan: &Plan, has_property: bool) -> Result<(), Error> {
        let reduces = !self.reduce.is_empty();
        let (cause, remedy) =
            if !has_property && (plan.is_property || reduces || self.normal_form.is_some()) {
                ("<PROPERTY> is missing", "name a property after the network, or give --center")
            } else if plan.is_property && (reduces || self.rewrites()) {
                (
                    "these options change the network, and only the property would be written",
                    "write a .onnx file; the property goes beside it",
                )
            } else if self.normal_form.is_some() && plan.target.dialect().is_none() {
                ("--normal-form is for VNN-LIB, which this format does not use", "leave it out")
            } else {
                return Ok(());
            };
        Err(Error::request(cause, remedy))
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<u8, Error> {
    let (question, format) = (&arguments.question, arguments.format()?);
    let (plan, network) = (arguments.plan(format), question.model.read(&question.network)?);
    let has_query = network.query.as_ref().is_some_and(|query| !query.atoms.is_empty());
    let has_property = has_query || question.property.is_some() || question.center.is_some();
    arguments.check(&plan, has_property)?;
    if !has_property && question.ball != Default::default() {
        return Err(Error::request(
            "an option about a property needs one",
            "leave it out, or name a property",
        ));
    }
    let real = network.clone().in_arithmetic(Some(crate::Arithmetic::Real));
    let problem = has_property.then(|| question.about(real)).transpose()?;
    problem.iter().try_for_each(|problem| problem.demand_condition())?;
    let composed = problem.as_ref().and_then(|problem| problem.origin.composed.as_ref());
    if let Some(problem) = problem.as_ref().filter(|_| composed.is_some() && plan.is_property) {
        let cause = "it slices, combines or computes with its networks, so VNN-LIB needs a network of its own";
        return Err(problem.refuse(cause, "write a .onnx file; the property goes beside it"));
    }
    let mut conversion = plan.convert(composed.unwrap_or(&network), problem.as_ref()).map_err(|refusal| {
        let name =
            format.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let cause = format!("the format `{name}` cannot express this: {refusal}");
        InputError::new(
            &question.network,
            cause,
            "nothing was written; a .onnx file with no other option holds any network and property",
        )
    })?;
    let declared = problem.as_ref().and_then(|problem| problem.origin.declared.as_deref());
    if declared.unwrap_or_default().iter().any(|tensor| tensor.is_typed()) {
        conversion.notes.push("The query's types were dropped. What was written is about the reals, where nothing is rounded, so its verdict may differ.");
    }
    protect(&question.network, &plan, &conversion)?;
    let prepare = |file: &(PathBuf, _)| OutputFile::prepare(&file.0, &question.paths());
    let outputs = conversion.files.iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
    // The first file goes first and comes last, so it is never beside a part or a mix of sets.
    if let [first, _, ..] = &outputs[..] {
        first.withdraw()?;
    }
    outputs
        .iter()
        .zip(&conversion.files)
        .rev()
        .try_for_each(|(output, file)| output.write(&file.1))?;
    report(arguments, &conversion)?;
    problem
        .map_or(network.units.as_deref().map(str::to_owned), |own| own.words())
        .iter()
        .for_each(|words| note(words));
    Ok(ANSWERED)
}

/// Refuses to replace a file that the user did not name, and to leave old queries among new ones.
fn protect(network: &Path, plan: &Plan, conversion: &Conversion) -> Result<(), Error> {
    let refuse = |path: &Path, cause| {
        Err(InputError::new(path, cause, "remove it, or name another output").into())
    };
    // If the first file is there, an earlier conversion made them all.
    let is_repeat = conversion.files[0].0.exists();
    let is_lost =
        |file: &&(PathBuf, Vec<u8>)| std::fs::read(&file.0).is_ok_and(|old| old != file.1);
    if let Some((path, _)) = conversion.files.iter().filter(|_| !is_repeat).find(is_lost) {
        return refuse(path, "this file would be replaced by one that goes with the output");
    }
    let stale = plan.path(Some(conversion.queries));
    if conversion.queries > 1 && stale.exists() {
        return refuse(&stale, "this file would look like one of the new queries");
    }
    let name = plan.output.file_name().unwrap_or_default().as_encoded_bytes();
    let key = [b"location\x12", &[name.len() as u8][..], name].concat();
    let holds_weights = |model: File| model.bytes().windows(key.len()).any(|own| own == key);
    if plan.output.exists() && network.is_file() && File::read(network).is_ok_and(holds_weights) {
        return refuse(plan.output, "the network keeps its weights in a file of this name");
    }
    Ok(())
}

fn report(arguments: &Arguments, conversion: &Conversion) -> Result<(), Error> {
    let Conversion { files, queries, steps, difference, notes } = conversion;
    let paths: Vec<_> = files.iter().map(|file| file.0.display().to_string()).collect();
    let largest = (difference.samples > 0).then_some(difference.largest);
    print(&if arguments.json {
        let json = serde_json::json!({
            "version": JSON_VERSION, "files": paths, "queries": queries, "rewritten": steps,
            "largest_difference": largest, "samples": difference.samples, "notes": notes,
        });
        format!("{json}\n")
    } else {
        paths.join("\n") + "\n"
    })?;
    if !steps.is_empty() {
        note(&format!("The network was rewritten: {}.", steps.join("; ")));
    }
    if let Some(largest) = largest {
        let samples = count(difference.samples, "sample");
        note(&format!("The largest difference in an output on {samples} is {largest:.2e}."));
    }
    if *queries > 1 {
        note(&format!("The property holds if all {queries} queries are unsat."));
    }
    notes.iter().for_each(|text| note(text));
    Ok(())
}
