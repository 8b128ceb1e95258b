//! Declaring tools and finding them.

use std::os::unix::fs::symlink;

use nnprove_core::Budget;
use nnprove_external::{Folder, Input, Job, Tools};

use crate::stand_in::{ALL, REGION, config, load};

#[test]
fn declared_tools_follow_the_built_in_ones() {
    let home = Folder::new().unwrap();
    let tools = load(
        &home,
        "[z]\nprotocol = 'vnnlib2'\ncommand = 'z'\n[abcrown]\nsimplify = false\n[a]\nprotocol = 'marabou'",
    );
    assert_eq!(tools.iter().skip(9).map(|tool| tool.name()).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(tools.get("z").unwrap().input(), Input::Standard);
    assert_eq!(tools.get("alpha-beta-CROWN").unwrap().simplifies(), Some(false));
    assert_eq!(tools.get("marabou").unwrap().simplifies(), None);
    assert!(tools.get("vnncomp").is_none());
}

#[test]
fn mistakes_name_their_line() {
    let home = Folder::new().unwrap();
    for (text, line, cause) in [
        ("[marabou]\n\ncomand = 'x'", 3, "comand"),
        ("[marabou]\ncommand = 3", 2, "a string or a list"),
        ("[marabou]\ncommand = []", 2, "empty"),
        ("[marabou]\nprotocol = 'vnncomp'", 2, "built in"),
        ("[marabou]\ncategory = 'x'", 2, "vnncomp"),
        ("\n[auto]\nprotocol = 'vnnlib2'", 2, "own engines"),
        ("[Star-Exact]", 1, "own engines"),
        ("['a b']", 1, "cannot name"),
        ("[new]\ncommand = 'x'", 1, "not built in"),
        ("[new]\nprotocol = 'smt'", 2, "not a protocol"),
        ("[new]\nprotocol = 'vnncomp'", 1, "`scripts`"),
        ("[new]\nprotocol = 'vnnlib2'", 1, "`command`"),
        ("[abcrown]\n[alpha-beta-crown]", 2, "two tables"),
        ("command = 'x'", 1, "table"),
        ("\n[marabou", 2, "table"),
    ] {
        let error = Tools::load(Some(&config(&home, text))).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{text}: {error}");
    }
    assert_eq!(Tools::load(Some(&home.path().join("absent"))).unwrap_err().line, None);
}

#[test]
fn a_missing_tool_says_how_to_get_it_and_where_to_name_it() {
    let home = Folder::new().unwrap();
    for name in ALL {
        let keys = match name {
            "vnncomp" => "protocol = 'vnncomp'\nscripts = 'absent'",
            "vnnlib2" => "protocol = 'vnnlib2'\ncommand = './absent'",
            _ => "env = { PATH = '', PYTHONPATH = '' }",
        };
        let tools = load(&home, &format!("[{name}]\n{keys}"));
        let tool = tools.get(name).unwrap();
        let message = tool.locate().unwrap_err();
        assert!(
            message.contains(tool.how_to_get()) && message.contains("engines.toml"),
            "{message}"
        );
        let failure = tool.run(&Job { folder: &home, region: &REGION }, &Budget::default());
        assert_eq!(failure.unwrap_err().to_string(), message);
    }
}

#[test]
fn tools_are_found_on_the_path_or_beside_the_file() {
    let home = Folder::new().unwrap();
    let program = home.path().join("Marabou");
    symlink("/bin/sh", &program).unwrap();
    let on_path = format!("env.PATH = '{}'", home.path().display());
    for keys in [&on_path, "command = './Marabou'"] {
        let tools = load(&home, &format!("[marabou]\n{keys}"));
        assert_eq!(tools.get("marabou").unwrap().locate().unwrap(), program);
    }
    let tools = load(&home, "[marabou]\ncommand = './engines.toml'");
    assert!(tools.get("marabou").unwrap().locate().unwrap_err().contains("not an executable"));
}
