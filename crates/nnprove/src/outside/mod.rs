//! Asks another verifier, and trusts nothing that it says.
//!
//! The problem is reduced to the queries that the tool takes, and the tool runs once for each.
//! `sat` needs a witness that replays on the original problem. `unsat` is the tool's word, and is
//! labelled so wherever it is shown.

mod repair;
mod translate;

use std::time::Instant;

use nnprove_core::{Budget, Outcome, Reason, Verdict, Warning};
use nnprove_engines::REGISTRY;
use nnprove_external::{Claim, Folder, Job, Tool, Tools};
use nnprove_rewrite::{Query, Refusal};
use serde::Serialize;

pub(crate) use self::repair::replay;
use self::translate::Translator;
use crate::{Answer, Error, Options, Problem, engines, wording};

/// How another verifier came to its answer.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Outside {
    pub tool: String,
    /// What the answer rests on, in plain words.
    pub statement: String,
    /// What was done to the network for it, if it did not read the network's own file.
    pub rewritten: Vec<&'static str>,
    pub runs: usize,
    pub translation_seconds: f64,
    pub solving_seconds: f64,
}

pub(crate) fn tools(options: &Options) -> Result<Tools, Error> {
    Tools::load(options.config.as_deref()).map_err(|error| {
        let refusal = nnprove_formats::InputError::new(&error.file, error.cause, error.remedy);
        error.line.into_iter().fold(refusal, |refusal, line| refusal.at_line(line)).into()
    })
}

pub(crate) fn find(name: &str, options: &Options) -> Result<Tool, Error> {
    let tools = tools(options)?;
    tools.get(name).cloned().ok_or_else(|| {
        let own = REGISTRY.iter().map(|engine| engine.name());
        let names: Vec<_> =
            tools.iter().map(Tool::name).chain(own.map(|name| name as &str)).collect();
        let remedy = format!("choose from {}; `nnprove engines` describes them", names.join(", "));
        Error::request(&format!("--engine: there is no engine `{}`", name.escape_debug()), &remedy)
    })
}

pub(crate) fn installed(name: &str, options: &Options) -> Result<Tool, Error> {
    let tool = find(name, options)?;
    tool.locate()
        .map_err(|cause| Error::request(&cause, "`nnprove engines` lists what is installed"))?;
    Ok(tool)
}

pub(crate) fn verify(problem: &Problem, options: &Options) -> Result<Answer, Error> {
    let (start, tool) = (Instant::now(), installed(engines::name(options), options)?);
    let record = Outside { tool: tool.name().to_owned(), ..Outside::default() };
    let translator = Translator::new(&tool, problem);
    let mut run = Run { problem, tool: &tool, translator, budget: options.budget(start), record };
    let mut outcome = Outcome::from(run.ask_all()?);
    let mut record = run.record;
    record.translation_seconds = start.elapsed().as_secs_f64() - record.solving_seconds;
    match &outcome.verdict {
        Verdict::Sat(witness) if !witness.is_sturdy() => {
            outcome.warnings.push(Warning::FragileWitness)
        }
        Verdict::Unsat if problem.inner.cases().is_empty() => {
            outcome.warnings.push(Warning::Vacuous)
        }
        Verdict::Unsat if record.runs > 0 => {
            let name = tool.name();
            let claim = if problem.origin.is_existential {
                "there is no example"
            } else {
                "the property holds"
            };
            record.statement = format!(
                "{name} says that {claim}. That is its word, which nnprove has not checked."
            );
            if !record.rewritten.is_empty() {
                let steps = record.rewritten.join("; ");
                record.statement += &format!(
                    " It is about a network that was rewritten for it, which may round the weights: {steps}."
                );
            }
        }
        _ => {}
    }
    // If the comparisons contradict each other, the proof is our own.
    let is_ours = record.runs == 0 && outcome.verdict == Verdict::Unsat;
    let mut answer = Answer::new(outcome, tool.name(), problem.asserts, start.elapsed());
    answer.outside = (!is_ours).then_some(record);
    Ok(answer)
}

struct Run<'a> {
    problem: &'a Problem,
    tool: &'a Tool,
    translator: Translator,
    budget: Budget,
    record: Outside,
}

impl Run<'_> {
    fn cannot_express(&self, refusal: &Refusal) -> Error {
        let cause = format!("{} cannot express this problem: {refusal}", self.tool.name());
        Error::inexpressible(
            &cause,
            "choose another engine; `nnprove engines` says what each accepts",
        )
    }

    fn ask_all(&mut self) -> Result<Verdict, Error> {
        let mut verdict = Verdict::Unsat;
        for whole in Query::all(&self.problem.inner).map_err(|own| self.cannot_express(&own))? {
            for query in self.translator.pose(whole) {
                match self.ask(query)? {
                    Verdict::Unsat => {}
                    // A later query may still have a witness.
                    open @ Verdict::Undecided(Reason::Outside(_)) => verdict = open,
                    last => return Ok(last),
                }
            }
        }
        Ok(verdict)
    }

    fn ask(&mut self, posed: Query) -> Result<Verdict, Error> {
        if let Err(stop) = self.budget.check() {
            return Ok(Verdict::Undecided(Reason::Stopped(stop)));
        }
        let (name, mut query) = (self.tool.name(), posed.clone());
        let translation =
            self.translator.translate(&mut query).map_err(|own| self.cannot_express(&own))?;
        let no_room = |error| {
            Error::request(
                &format!("the files for {name} cannot be written: {error}"),
                "make room in the temporary folder, or set TMPDIR",
            )
        };
        let folder = Folder::new().map_err(no_room)?;
        translation
            .files
            .iter()
            .try_for_each(|(name, bytes)| folder.write(name, bytes))
            .map_err(no_room)?;
        let (region, begun) = (query.enclosure(), Instant::now());
        let claim = self.tool.run(&Job { folder: &folder, region: &region }, &self.budget);
        self.record.runs += 1;
        let claim = match (claim, self.translator.simpler(self.tool)) {
            (Ok(claim), _) => claim,
            (Err(_), Some(simpler)) => {
                self.record.solving_seconds += begun.elapsed().as_secs_f64();
                self.translator = simpler;
                return self.ask(posed);
            }
            (Err(failure), None) => {
                return Err(Error::request(
                    &failure.to_string(),
                    "check that it runs by itself, or choose another engine",
                ));
            }
        };
        let verdict = match claim {
            Claim::Unsat => Verdict::Unsat,
            Claim::Stopped(stop) => Verdict::Undecided(Reason::Stopped(stop)),
            Claim::Unknown(why) => {
                Verdict::Undecided(Reason::Outside(format!("{name} gave no verdict: {why}")))
            }
            Claim::Sat(point) => {
                let centre =
                    || region.iter().map(|[lower, upper]| lower / 2.0 + upper / 2.0).collect();
                let is_given = point.is_some();
                self.confirm(&query.map_back(point.unwrap_or_else(centre)), is_given)
            }
        };
        self.record.solving_seconds += begun.elapsed().as_secs_f64();
        let fresh: Vec<_> = translation
            .rewritten
            .into_iter()
            .filter(|step| !self.record.rewritten.contains(step))
            .collect();
        self.record.rewritten.extend(fresh);
        Ok(verdict)
    }

    fn confirm(&mut self, point: &[f64], is_given: bool) -> Verdict {
        let name = self.tool.name();
        let Some(witness) = repair::witness_near(&self.problem.inner, point, &self.budget) else {
            let fault = match is_given {
                true if self.problem.grid.is_some() => {
                    "it knows no grid, and no grid point near its witness fails".to_owned()
                }
                true => format!(
                    "its witness {} does not replay, nor does any input found near it",
                    wording::point(point)
                ),
                false => "it gave no witness".to_owned(),
            };
            return Verdict::Undecided(Reason::Outside(format!(
                "{name} says `sat`, but {fault}; try --engine auto"
            )));
        };
        let moved = witness
            .inputs()
            .iter()
            .zip(point)
            .map(|(own, x)| (own.0 - x).abs())
            .fold(0.0, f64::max);
        let whose = if is_given {
            format!("the witness of {name}")
        } else {
            format!("the centre of the box, as {name} gave no witness,")
        };
        let repair = if moved > 0.0 {
            format!(", after moving it by up to {moved:.1e}")
        } else {
            String::new()
        };
        self.record.statement =
            format!("nnprove replayed {whose} on the original problem{repair}.");
        Verdict::Sat(witness)
    }
}
