//! The Markdown pages, as prose and fenced blocks.

use std::fs;
use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The files in a folder of the repository, at any depth, by their paths from its root.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() { files.extend(files_under(&path)) } else { files.push(path) }
    }
    files.sort();
    files
}

pub struct Block {
    pub language: String,
    pub text: String,
}

pub struct Page {
    /// From the root of the repository.
    pub path: PathBuf,
    pub prose: String,
    pub blocks: Vec<Block>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let below = ["docs", "examples"].into_iter().flat_map(|name| files_under(name.as_ref()));
        let paths = below.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
        paths.chain(["README.md".into()]).map(Self::read).collect()
    }

    pub fn read(path: PathBuf) -> Self {
        let (mut prose, mut blocks, mut open) = (String::new(), Vec::new(), None::<Block>);
        for line in fs::read_to_string(repository().join(&path)).unwrap().lines() {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => blocks.extend(open.take()),
                (Some(language), None) => {
                    open = Some(Block { language: language.into(), text: String::new() });
                }
                (None, Some(block)) => block.text += &format!("{line}\n"),
                (None, None) => prose += &format!("{line}\n"),
            }
        }
        assert!(open.is_none(), "{} ends within a block", path.display());
        Self { path, prose, blocks }
    }
}
