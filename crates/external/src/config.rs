//! The list of tools: the built-in ones, changed and added to by a TOML file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use serde::Deserialize;
use toml::Spanned;

use crate::Tool;
use crate::failure::escaped;
use crate::locate::Start;
use crate::plugins::{BUILT_IN, PROTOCOLS, Plugin};
use crate::tool::Settings;

const OWN_ENGINES: [&str; 7] =
    ["auto", "attack", "input-split", "neuron-split", "star-exact", "star-approx", "sat"];

const SYNTAX: &str = "write one [NAME] table per engine, with any of `command` (a string or a \
    list), `arguments` (a list), `env` (a table of strings), `simplify` (true or false), \
    `protocol`, `scripts` and `category`";

/// Every tool that can be named, installed or not.
#[derive(Clone, Debug)]
pub struct Tools(Vec<Tool>);

/// A configuration file that cannot be used.
#[derive(Clone, Debug)]
pub struct ConfigError {
    /// The file.
    pub file: PathBuf,
    /// The line, counted from 1, unless the whole file is at fault.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}; {}", self.file.display(), self.cause, self.remedy)
    }
}

impl std::error::Error for ConfigError {}

impl Tools {
    /// Reads `config`, else the file that `NNPROVE_ENGINES` names, else `nnprove/engines.toml` in
    /// the user's configuration folder. Only the last may be absent.
    pub fn load(config: Option<&Path>) -> Result<Self, ConfigError> {
        let named = config.map(Path::to_path_buf).or_else(|| variable("NNPROVE_ENGINES"));
        let optional = named.is_none();
        let file = named.or_else(usual_file);
        let settings = Settings { file: file.clone(), ..Settings::default() };
        let built_in = |&plugin: &&'static Plugin| Tool {
            name: plugin.name.into(),
            plugin,
            settings: settings.clone(),
        };
        let mut tools = Self(BUILT_IN.iter().map(built_in).collect());
        let Some(file) = file else { return Ok(tools) };
        match fs::read_to_string(&file).and_then(|text| Ok((text, std::path::absolute(&file)?))) {
            Ok((text, absolute)) => tools.configure(&text, &absolute).map_err(|fault| {
                let before = text.bytes().take(fault.offset);
                let line = Some(1 + before.filter(|&byte| byte == b'\n').count());
                ConfigError { file, line, cause: escaped(&fault.cause), remedy: fault.remedy }
            })?,
            Err(error) if optional && error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                let cause = format!("cannot read the list of engines: {error}");
                let remedy = "name a readable TOML file, saved as UTF-8".into();
                return Err(ConfigError { file, line: None, cause, remedy });
            }
        }
        Ok(tools)
    }

    /// The built-in tools, then the declared ones in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.0.iter()
    }

    /// The tool of this name, in any case.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        let name = canonical(name);
        self.iter().find(|tool| tool.name == name)
    }

    fn configure(&mut self, text: &str, file: &Path) -> Result<(), Fault> {
        let tables: BTreeMap<Spanned<String>, Table> = toml::from_str(text).map_err(|error| {
            Fault::new(error.span().map_or(0, |span| span.start), error.message(), SYNTAX)
        })?;
        let mut tables: Vec<_> = tables.into_iter().collect();
        tables.sort_by_key(|(name, _)| name.span().start);
        let mut seen = Vec::new();
        for (name, table) in tables {
            let (offset, name) = (name.span().start, canonical(name.get_ref()));
            check_name(&name, offset)?;
            if seen.contains(&name) {
                return Err(Fault::new(offset, format!("`{name}` has two tables"), "merge them"));
            }
            seen.push(name.clone());
            let plugin = table.plugin(&name, offset)?;
            table.check_keys(plugin, offset)?;
            let tool = Tool { name, plugin, settings: table.into_settings(file) };
            match self.0.iter_mut().find(|known| known.name == tool.name) {
                Some(known) => *known = tool,
                None => self.0.push(tool),
            }
        }
        Ok(())
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A relative folder is passed over, since it would let the working directory choose programs.
fn usual_file() -> Option<PathBuf> {
    let folders = [variable("XDG_CONFIG_HOME"), env::home_dir().map(|home| home.join(".config"))];
    let folder = folders.into_iter().flatten().find(|folder| folder.is_absolute())?;
    Some(folder.join("nnprove/engines.toml"))
}

fn canonical(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    if name == "abcrown" { "alpha-beta-crown".into() } else { name }
}

fn check_name(name: &str, offset: usize) -> Result<(), Fault> {
    let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if OWN_ENGINES.contains(&name) {
        let cause = format!("`{name}` is one of nnprove's own engines");
        Err(Fault::new(offset, cause, "choose another name"))
    } else if !plain {
        let remedy = "start with a letter or digit, and use only those, `-` and `_`";
        Err(Fault::new(offset, format!("`{name}` cannot name an engine"), remedy))
    } else {
        Ok(())
    }
}

/// A mistake at a byte of the file.
struct Fault {
    offset: usize,
    cause: String,
    remedy: String,
}

impl Fault {
    fn new(offset: usize, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { offset, cause: cause.into(), remedy: remedy.into() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an engine's table")]
struct Table {
    command: Option<Spanned<Words>>,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    simplify: Option<bool>,
    protocol: Option<Spanned<String>>,
    scripts: Option<Spanned<String>>,
    category: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

impl Words {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Many(words) => words,
        }
    }
}

impl Table {
    fn plugin(&self, name: &str, offset: usize) -> Result<&'static Plugin, Fault> {
        let built_in = BUILT_IN.into_iter().find(|plugin| plugin.name == name);
        let all = || PROTOCOLS.into_iter().chain(BUILT_IN);
        let choose = || {
            let names: Vec<_> = all().map(|plugin| plugin.name).collect();
            format!("set `protocol` to one of {}", names.join(", "))
        };
        match (built_in, &self.protocol) {
            (Some(plugin), None) => Ok(plugin),
            (Some(_), Some(protocol)) => Err(Fault::new(
                protocol.span().start,
                format!("`{name}` is built in and has its own protocol"),
                "remove `protocol`, or give the table a new name",
            )),
            (None, None) => Err(Fault::new(offset, format!("`{name}` is not built in"), choose())),
            (None, Some(protocol)) => {
                let wanted = canonical(protocol.get_ref());
                all().find(|plugin| plugin.name == wanted).ok_or_else(|| {
                    let cause = format!("`{wanted}` is not a protocol");
                    Fault::new(protocol.span().start, cause, choose())
                })
            }
        }
    }

    fn check_keys(&self, plugin: &Plugin, offset: usize) -> Result<(), Fault> {
        if let Some(command) = &self.command
            && command.get_ref().as_slice().first().is_none_or(String::is_empty)
        {
            return Err(Fault::new(command.span().start, "`command` is empty", "name a program"));
        }
        match (&plugin.start, self.scripts.as_ref().or(self.category.as_ref())) {
            (Start::Scripts, _) if self.scripts.is_none() => {
                let remedy = "set it to the folder of prepare_instance.sh and run_instance.sh";
                Err(Fault::new(offset, "`scripts` is missing", remedy))
            }
            (Start::Declared, _) if self.command.is_none() => {
                Err(Fault::new(offset, "`command` is missing", "set it to the tool's program"))
            }
            (Start::Scripts, _) | (_, None) => Ok(()),
            (_, Some(key)) => Err(Fault::new(
                key.span().start,
                "`scripts` and `category` belong to the protocol `vnncomp`",
                "remove the key, or declare a new name with that protocol",
            )),
        }
    }

    fn into_settings(self, file: &Path) -> Settings {
        let base = file.parent().unwrap_or(file);
        // The tool runs in another folder, so its paths must be absolute. Past the program, a word
        // with a slash is taken for a path only if it leads somewhere.
        let word = |word: &String, is_program: bool| -> OsString {
            let path = beside(base, word);
            let is_path = word.contains(std::path::is_separator) && (is_program || path.exists());
            if is_path { path.into() } else { word.into() }
        };
        let command = self.command.as_ref().map_or(&[][..], |words| words.get_ref().as_slice());
        Settings {
            command: command.iter().enumerate().map(|(at, text)| word(text, at == 0)).collect(),
            arguments: self.arguments.iter().map(|text| word(text, false)).collect(),
            env: self.env,
            simplify: self.simplify,
            scripts: self.scripts.map(|folder| beside(base, folder.get_ref())),
            category: self.category.map(Spanned::into_inner),
            file: Some(file.into()),
        }
    }
}

/// Links are left unresolved: a virtual environment's Python works only under its own path.
fn beside(base: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => base.join(home).join(rest),
        _ => base.join(path.strip_prefix("./").unwrap_or(path)),
    }
}
