//! Maps, and the check of their keys.

use super::{Node, Parsed, Value};

/// A map whose keys are known and distinct.
pub(crate) struct Fields<'a> {
    map: &'a Node,
    entries: &'a [(Node, Node)],
}

impl<'a> Fields<'a> {
    /// The value of a key, unless it is missing or empty.
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|entry| &entry.1).filter(|value| !value.is_null())
    }

    /// The key itself, even if its value is empty.
    pub fn key(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|entry| &entry.0)
    }

    pub fn require(&self, key: &str, example: &str) -> Parsed<&'a Node> {
        self.get(key).ok_or_else(|| {
            let (at, state) = self.key(key).map_or((self.map, "missing"), |key| (key, "empty"));
            at.fault(format!("`{key}` is {state}"), format!("write it as `{key}: {example}`"))
        })
    }

    fn entry(&self, key: &str) -> Option<&'a (Node, Node)> {
        self.entries.iter().find(|entry| entry.0.spells(key))
    }
}

impl Node {
    /// The keys and values of a map, in the file's order. Keys may repeat.
    pub fn entries(&self, what: &str, example: &str) -> Parsed<&[(Node, Node)]> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ => Err(self.mismatch(what, "a map", format!("write it as {example}"))),
        }
    }

    /// A map that has no keys but `known`, and none twice.
    pub fn fields(&self, what: &str, example: &str, known: &[&str]) -> Parsed<Fields<'_>> {
        let entries = self.entries(what, example)?;
        for (position, (key, _)) in entries.iter().enumerate() {
            let Some(name) = known.iter().find(|name| key.spells(name)) else {
                let all = || format!("the keys of {what} are {}", known.join(", "));
                let remedy = suggestion(key, known).unwrap_or_else(all);
                return Err(key.fault(format!("unknown key {}", key.shown()), remedy));
            };
            if let Some((first, _)) = entries[..position].iter().find(|e| e.0.spells(name)) {
                return Err(key.repeats(first));
            }
        }
        Ok(Fields { map: self, entries })
    }

    /// The refusal of a key that means the same as an earlier one.
    pub fn repeats(&self, first: &Node) -> super::Fault {
        let cause =
            format!("the key {} repeats the one on line {}", self.shown(), first.place.line);
        self.fault(cause, "keep only one of them")
    }
}

/// A remedy that names the option of which `word` may be a misspelling.
pub(super) fn suggestion(word: &Node, options: &[&str]) -> Option<String> {
    let word = word.text()?.to_lowercase();
    if let Some((key, _)) = word.split_once(':').filter(|split| options.contains(&split.0)) {
        return Some(format!("put a space after `{key}:`"));
    }
    let distances = options.iter().map(|option| (edit_distance(&word, option), option));
    let (distance, nearest) = distances.min()?;
    (distance <= nearest.len().div_ceil(2)).then(|| format!("did you mean `{nearest}`?"))
}

fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for x in a.bytes() {
        let mut diagonal = row[0];
        row[0] += 1;
        for (j, y) in b.bytes().enumerate() {
            let best = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}
