//! Several networks in the place of one path, as VNN-COMP writes them:
//! `[('f', 'a.onnx'), ('g', 'b.onnx')]`.

use std::path::{Path, PathBuf};

use crate::InputError;

/// Each network's name and file, unless `path` is an ordinary one.
pub fn parse(path: &Path) -> Result<Option<Vec<(String, PathBuf)>>, InputError> {
    let rest = path.to_str().and_then(|text| text.trim().strip_prefix('['));
    let Some(mut rest) = rest.filter(|rest| rest.trim_start().starts_with('(') && !path.exists())
    else {
        return Ok(None);
    };
    let refuse = || {
        let remedy = "write it like [('f', 'a.onnx'), ('g', 'b.onnx')]";
        InputError::new(path, "this list of networks is malformed", remedy)
    };
    let mut networks = Vec::new();
    while rest.trim_start() != "]" {
        networks.push(pair(&mut rest).ok_or_else(refuse)?);
        mark(&mut rest, ',');
    }
    Ok(Some(networks))
}

/// The list that [`parse`] reads as these networks.
pub(crate) fn spell(networks: impl Iterator<Item = (String, PathBuf)>) -> PathBuf {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('\'', r"\'");
    let pairs = networks.map(|(name, path)| {
        format!("('{}', '{}')", escaped(&name), escaped(&path.to_string_lossy()))
    });
    format!("[{}]", pairs.collect::<Vec<_>>().join(", ")).into()
}

fn pair(rest: &mut &str) -> Option<(String, PathBuf)> {
    mark(rest, '(')?;
    let name = string(rest)?;
    mark(rest, ',')?;
    let path = string(rest)?;
    mark(rest, ')').map(|()| (name, path.into()))
}

fn mark(rest: &mut &str, mark: char) -> Option<()> {
    rest.trim_start().strip_prefix(mark).map(|after| *rest = after)
}

fn string(rest: &mut &str) -> Option<String> {
    let mut characters = rest.trim_start().chars();
    let (quote, mut text) = (characters.next().filter(|own| "'\"".contains(*own))?, String::new());
    loop {
        match characters.next()? {
            '\\' if characters.as_str().starts_with(['\\', '\'', '"']) => {
                text.push(characters.next()?)
            }
            end if end == quote => break,
            plain => text.push(plain),
        }
    }
    *rest = characters.as_str();
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_back_and_broken_ones_are_refused() {
        let networks = [("f", "a, b.onnx"), ("g", r"it's\here")];
        let networks = networks.map(|(name, path)| (name.to_owned(), PathBuf::from(path))).to_vec();
        let typed = r#" [ ("f","a, b.onnx") , ('g', "it's\here"), ] "#;
        for path in [spell(networks.clone().into_iter()), typed.into()] {
            assert_eq!(parse(&path), Ok(Some(networks.clone())), "{path:?}");
        }
        assert_eq!(parse(Path::new("[old] net.onnx")), Ok(None));
        for text in ["[('f', 'a')", "[('f')]", "[(f, a)]", "[('f', 'a')] more", "[('f', 'a"] {
            assert!(parse(Path::new(text)).is_err(), "{text}");
        }
    }
}
