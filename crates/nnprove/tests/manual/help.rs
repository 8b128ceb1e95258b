//! The help, the completions and the man page.

use std::process::Command;

use crate::shell::{NNPROVE, Shell};

fn printed(words: &str) -> String {
    let output = Command::new(NNPROVE).args(words.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "nnprove {words}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The lines under a heading of the help.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let below = help.lines().skip_while(|line| *line != heading).skip(1);
    below.take_while(|line| !line.is_empty()).map(str::trim).collect()
}

fn subcommands() -> Vec<String> {
    let help = printed("--help");
    let names = section(&help, "Commands:").into_iter().filter_map(|line| line.split(' ').next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(String::from).collect();
    assert!(["verify", "man"].iter().all(|name| names.contains(&name.to_string())), "{help}");
    names
}

#[test]
fn every_help_has_examples_that_run() {
    for name in subcommands().into_iter().chain([String::new()]) {
        let (help, shell) = (printed(&format!("{name} --help")), Shell::new());
        let examples = section(&help, "Examples:");
        let is_own = |line: &&str| line.starts_with(&format!("nnprove {name}"));
        assert!(examples.iter().any(is_own), "give `{name}` an example in src/cli/manual.rs");
        for line in examples {
            assert_eq!(shell.fault(line, ""), None);
        }
    }
}

#[test]
fn the_examples_leave_the_exit_statuses_in_the_help() {
    for words in ["--help", "verify -h", "help check"] {
        assert!(printed(words).contains("Exit status: 0"), "{words}");
    }
}

#[test]
fn completions_know_every_command() {
    let names = subcommands();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = printed(&format!("completions {shell}"));
        for word in names.iter().map(String::as_str).chain(["epsilon"]) {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
        assert!(!script.contains("as-typed"), "{shell} offers a hidden option");
    }
    let shell = Shell::new();
    let complete = "nnprove completions bash > script && bash -c '. ./script; \
        COMP_WORDS=(nnprove verify --eps); COMP_CWORD=2; _nnprove nnprove --eps verify; \
        echo $COMPREPLY'";
    assert_eq!(shell.fault(complete, "--epsilon\n"), None);
    let refusal = "error: invalid value 'dos'...bash";
    assert_eq!(shell.fault("nnprove completions dos  # exits with 2", refusal), None);
}

#[test]
fn the_man_page_has_the_options_and_examples_of_every_command() {
    let page = printed("man").replace("\\-", "-");
    assert!(!page.contains("as-typed"));
    for name in subcommands() {
        let heading = format!("\n.SH NNPROVE {}\n", name.to_uppercase());
        let (_, rest) = page.split_once(&heading).unwrap_or_else(|| panic!("{name} is missing"));
        let (own, help) = (rest.split("\n.SH ").next().unwrap(), printed(&format!("{name} -h")));
        let options = help.lines().filter_map(|line| line.split_whitespace().next());
        for text in options.filter(|word| word.starts_with("--")).chain(section(&help, "Examples:"))
        {
            assert!(own.contains(text), "the section on {name} lacks {text}");
        }
    }
}
