//! What the command line says about itself: help with examples, completions and the man page.
//!
//! None of it is built for a command that parses, so it adds nothing to the time of a run.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Arg, Command, CommandFactory, value_parser};
use clap_complete::Shell;
use clap_mangen::Man;

use super::arguments::Arguments;
use super::output::print;
use super::{ANSWERED, REFUSED};
use crate::Error;

/// The tests run each command's examples in order, in a copy of `examples/`.
const EXAMPLES: &[(&str, &[&str])] = &[
    ("nnprove", &["verify examples/cruise.onnx examples/brakes_when_close.vnnlib", "help verify"]),
    (
        "verify",
        &[
            "verify examples/cruise.onnx examples/never_brakes_hard.vnnlib --timeout 60",
            "verify examples/shapes/shapes.onnx --center examples/shapes/ring.png --epsilon 8/255 --clip 0,1",
            "verify examples/strokes/strokes.onnx --center examples/strokes/bar.csv --radius 6",
        ],
    ),
    (
        "check",
        &[
            "verify examples/cruise.onnx examples/brakes_when_close.vnnlib --certificate brakes.cert",
            "check examples/cruise.onnx examples/brakes_when_close.vnnlib brakes.cert",
        ],
    ),
    (
        "radius",
        &["radius examples/shapes/shapes.onnx --center examples/shapes/ring.png --clip 0,1"],
    ),
    ("bound", &["bound examples/cruise.onnx examples/brakes_when_close.vnnlib --maximize Y_0"]),
    (
        "reach",
        &[
            "reach examples/cruise.onnx examples/brakes_when_close.vnnlib",
            "reach examples/cruise.onnx examples/never_brakes_hard.vnnlib --method exact --stars stars.json",
        ],
    ),
    (
        "rate",
        &[
            "rate examples/cruise.onnx examples/never_brakes_hard.vnnlib --width 0.0001",
            "rate examples/navigation/checkpoints/*.onnx examples/navigation/right.yml --width 0.1",
        ],
    ),
    (
        "guard",
        &[
            "rate examples/cruise.onnx examples/never_brakes_hard.vnnlib --regions cruise.regions",
            "guard examples/cruise.onnx cruise.regions --state 100,20,0",
            "guard examples/cruise.onnx cruise.regions --c guard.c",
        ],
    ),
    (
        "count",
        &["count examples/strokes/strokes.onnx --center examples/strokes/bar.csv --radius 9"],
    ),
    (
        "compile",
        &[
            "compile examples/strokes/strokes.onnx --center examples/strokes/bar.csv --radius 7 -o bar.obdd",
            "compile bar.obdd --dot bar.dot",
        ],
    ),
    (
        "explain",
        &["explain examples/strokes/strokes.onnx --center examples/strokes/bar.csv --radius 7"],
    ),
    ("batch", &["batch examples/instances.csv -o results.jsonl"]),
    (
        "convert",
        &[
            "convert examples/cruise.onnx -o plain.onnx --simplify",
            "convert examples/cruise.onnx examples/brakes_when_close.vnnlib -o query.rlv",
        ],
    ),
    ("engines", &["engines"]),
    ("supports", &["supports --onnx-operators"]),
    ("inspect", &["inspect examples/cruise.onnx", "inspect examples/brakes_when_close.vnnlib"]),
    (
        "completions",
        &[
            "completions bash > nnprove.bash",
            "completions zsh > _nnprove",
            "completions fish > nnprove.fish",
        ],
    ),
    ("man", &["man > nnprove.1"]),
];

const WHERE_EXAMPLES_ARE: &str = "The folder examples/ comes with nnprove's source.";

/// Answers the words that gave `refusal` as a question about a network: they ask for help, for
/// completions or for the man page, or they are a mistake.
pub(super) fn run(words: &[OsString], refusal: clap::Error) -> Result<u8, Error> {
    let mut helpful = with_examples(all_commands()).mut_subcommands(with_examples);
    let matches = match helpful.try_get_matches_from_mut(words) {
        Ok(matches) => matches,
        Err(message) => return Ok(show(&message)),
    };
    let mut text = Vec::new();
    match matches.subcommand() {
        Some(("completions", chosen)) => {
            let shell = *chosen.get_one::<Shell>("shell").expect("the shell is required");
            let mut offered = for_completion(&all_commands()).version(env!("CARGO_PKG_VERSION"));
            clap_complete::generate(shell, &mut offered, "nnprove", &mut text);
        }
        Some(("man", _)) => write_man_page(&mut text).expect("a vector takes every write"),
        _ => return Ok(show(&refusal)),
    }
    print(&String::from_utf8_lossy(&text)).map(|()| ANSWERED)
}

fn show(message: &clap::Error) -> u8 {
    let _ = message.print();
    if message.use_stderr() { REFUSED } else { ANSWERED }
}

fn all_commands() -> Command {
    let shell = Arg::new("shell").value_name("SHELL").help("The shell to complete in");
    let completions = Command::new("completions")
        .about("Print the script that completes nnprove's commands and options in a shell")
        .arg(shell.required(true).value_parser(value_parser!(Shell)));
    let man = Command::new("man").about("Print the man page, which covers every command");
    Arguments::command().subcommands([completions, man])
}

/// A copy without `--as-typed`: the scripts offer hidden options too, and clap cannot remove one.
fn for_completion(command: &Command) -> Command {
    let name: &'static str = command.get_name().to_owned().leak();
    Command::new(name)
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|own| own.get_id() != "as_typed").cloned())
        .groups(command.get_groups().cloned())
        .subcommands(command.get_subcommands().map(for_completion))
}

/// One command on each line.
fn examples(command: &Command) -> String {
    let own = EXAMPLES.iter().filter(|(name, _)| *name == command.get_name());
    own.flat_map(|(_, lines)| *lines).map(|line| format!("  nnprove {line}\n")).collect()
}

fn with_examples(command: Command) -> Command {
    let heading = command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}\n{}", examples(&command));
    if text.contains("examples/") {
        text += &format!("\n{WHERE_EXAMPLES_ARE}\n");
    }
    if let Some(closing) = command.get_after_help() {
        text += &format!("\n{closing}");
    }
    command.after_help(text)
}

/// One page with a section for each command, so that there is one file to install.
fn write_man_page(page: &mut Vec<u8>) -> io::Result<()> {
    let mut root = all_commands().disable_help_subcommand(true);
    root.build();
    let man = Man::new(root.clone()).title("NNPROVE").date("\"\"").manual("User Commands");
    man.render_title(page)?;
    // Options are not hyphenated, and lines are not stretched.
    writeln!(page, ".nh\n.ad l")?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in root.get_subcommands() {
        writeln!(page, ".TP\n.B {}\n{}", command.get_name(), roff(command.get_about()))?;
    }
    man.render_options_section(page)?;
    writeln!(page, ".SH EXAMPLES\n{}", roff(Some(WHERE_EXAMPLES_ARE)))?;
    write_examples(page, &root)?;
    root.get_subcommands().try_for_each(|command| write_section(page, command))
}

fn write_section(page: &mut Vec<u8>, command: &Command) -> io::Result<()> {
    let (name, usage) = (command.get_name().to_uppercase(), command.clone().render_usage());
    writeln!(page, ".SH NNPROVE {name}\n{}", roff(command.get_about()))?;
    // A long choice of options may break after each bar.
    writeln!(page, ".PP\n{}", roff(Some(usage)).replace('|', "|\\:"))?;
    let mut options = Vec::new();
    Man::new(command.clone()).render_options_section(&mut options)?;
    page.extend(String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ").bytes());
    writeln!(page, ".SS EXAMPLES")?;
    write_examples(page, command)
}

/// They are not filled, so that they can be copied. The help's closing words follow.
fn write_examples(page: &mut Vec<u8>, command: &Command) -> io::Result<()> {
    write!(page, ".PP\n.nf\n{}\n.fi\n", roff(Some(examples(command))))?;
    match command.get_after_help() {
        Some(closing) => writeln!(page, ".PP\n{}", roff(Some(closing))),
        None => Ok(()),
    }
}

/// Text in which roff sees no request and changes no character.
fn roff(text: Option<impl ToString>) -> String {
    let text = text.map(|text| text.to_string()).unwrap_or_default();
    let text = text.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
    text.lines().map(|line| format!("\\&{}", line.trim())).collect::<Vec<_>>().join("\n")
}
