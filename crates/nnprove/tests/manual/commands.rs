//! The commands in the pages.

use crate::pages::{Block, Page};
use crate::shell::Shell;

/// The file that a block is, if its first line is a comment with that name alone.
fn file_name(block: &Block) -> Option<&str> {
    let name = block.text.lines().next()?.strip_prefix(['#', ';'])?.strip_prefix(' ')?;
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "._".contains(letter));
    (is_plain && name.trim_end_matches('.').contains('.')).then_some(name)
}

/// Each command of a block, with the output that is shown for it.
fn commands(block: &Block) -> Vec<(String, String)> {
    let mut commands = Vec::<(String, String)>::new();
    for line in block.text.replace("\\\n", " ").lines() {
        match (block.language.as_str(), line.strip_prefix("$ ")) {
            ("console", Some(command)) => commands.push((command.into(), String::new())),
            ("console", None) => {
                commands.last_mut().expect("output follows a command").1 += &format!("{line}\n");
            }
            ("sh", None) => commands.push((line.into(), String::new())),
            (_, Some(_)) => panic!("only a `console` block has prompts: {line}"),
            _ => {}
        }
    }
    commands
}

/// One entry for each command of nnprove, with its fault if it has one.
fn try_commands(page: &Page) -> Vec<Option<String>> {
    let (mut shell, mut outcomes) = (Shell::new(), Vec::new());
    for block in &page.blocks {
        if let Some(name) = file_name(block) {
            shell.write(name, &block.text);
        }
        shell.folder.clear();
        for (line, shown) in commands(block) {
            if let Some(folder) = line.strip_prefix("cd ") {
                shell.folder.push(folder);
            } else if line.starts_with("nnprove ") {
                let fault = shell.fault(&line, &shown);
                outcomes.push(fault.map(|fault| format!("{}: {fault}", page.path.display())));
            }
        }
    }
    outcomes
}

#[test]
fn the_commands_in_the_pages_do_what_is_shown() {
    let outcomes: Vec<_> = Page::all().iter().flat_map(try_commands).collect();
    assert!(outcomes.len() > 50, "only {} commands were found", outcomes.len());
    let faults: Vec<_> = outcomes.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
