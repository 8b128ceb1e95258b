//! Builds the tree from the parser's events. Only this module knows the `saphyr-parser` crate.

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Fault, Node, Parsed, Value};
use crate::Place;

/// Far deeper than any of our formats, and shallow enough for recursion.
const DEPTH_LIMIT: usize = 32;

/// The most values and characters that aliases may add to a document.
const EXPANSION_LIMIT: usize = 1 << 23;

/// Reads the only document of a text.
pub(crate) fn parse(text: &str) -> Parsed<Node> {
    // The parser would take a NUL for the end of the text.
    if let Some(offset) = text.find('\0') {
        let remedy = "check that it is the right file, and save it as UTF-8";
        return Err(Fault::new(Place::of(text, offset), "this is not text: it has a NUL", remedy));
    }
    let parser = Parser::new_from_str(text);
    let mut composer = Composer { parser, anchors: FxHashMap::default(), expansion: 0 };
    let mut root = None;
    loop {
        match composer.event()? {
            (Event::StreamEnd, _) => break,
            (Event::DocumentStart(_), place) if root.is_some() => {
                let remedy = "keep one document in each file, with no `---` after its start";
                return Err(Fault::new(place, "a second YAML document starts here", remedy));
            }
            (Event::DocumentStart(_), _) => root = composer.subtree(0)?,
            _ => {}
        }
    }
    let start = Place { line: 1, column: 1 };
    let root = root.map(|tree| tree.node).filter(|node| !node.is_null());
    root.ok_or_else(|| Fault::new(start, "it is empty", "check that it is the right file"))
}

/// A node, and its measures with all aliases written out.
#[derive(Clone)]
struct Subtree {
    node: Node,
    size: usize,
    height: usize,
}

struct Composer<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: FxHashMap<usize, Subtree>,
    expansion: usize,
}

impl<'a> Composer<'a> {
    fn event(&mut self) -> Parsed<(Event<'a>, Place)> {
        let place = |at: &Marker| Place { line: at.line(), column: at.col() + 1 };
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, place(&span.start))),
            Some(Err(error)) => Err(Fault::new(
                place(error.marker()),
                format!("this is not valid YAML: {}", error.info()),
                "check the brackets, quotes and colons up to here, and indent with spaces",
            )),
            None => Ok((Event::StreamEnd, Place { line: 1, column: 1 })),
        }
    }

    /// The next value, or `None` at the end of the list or map around it.
    fn subtree(&mut self, depth: usize) -> Parsed<Option<Subtree>> {
        let (event, place) = self.event()?;
        check_depth(depth, place)?;
        let (tree, anchor) = match event {
            Event::Scalar(.., Some(tag))
            | Event::SequenceStart(_, Some(tag))
            | Event::MappingStart(_, Some(tag)) => {
                let remedy =
                    "remove the tag. From Python, write plain lists and floats with yaml.safe_dump";
                return Err(Fault::new(
                    place,
                    format!("the tag `{}` is unsupported", tag.suffix),
                    remedy,
                ));
            }
            Event::Scalar(text, style, anchor, None) => {
                let size = 1 + text.len();
                let value = match style {
                    ScalarStyle::Plain => Value::Plain(text.into()),
                    _ => Value::Quoted(text.into()),
                };
                (Subtree { node: Node { place, value }, size, height: 0 }, anchor)
            }
            Event::SequenceStart(anchor, None) => {
                (self.collection(place, depth, |items| Value::List(items.into()))?, anchor)
            }
            Event::MappingStart(anchor, None) => (self.collection(place, depth, paired)?, anchor),
            Event::Alias(anchor) => return self.alias(anchor, place, depth).map(Some),
            _ => return Ok(None),
        };
        // The parser numbers anchors from 1.
        if anchor != 0 {
            self.anchors.insert(anchor, tree.clone());
        }
        Ok(Some(tree))
    }

    fn collection(
        &mut self,
        place: Place,
        depth: usize,
        wrap: fn(Vec<Node>) -> Value,
    ) -> Parsed<Subtree> {
        let (mut children, mut size, mut height) = (Vec::new(), 1, 0);
        while let Some(child) = self.subtree(depth + 1)? {
            size += child.size;
            height = height.max(child.height + 1);
            children.push(child.node);
        }
        Ok(Subtree { node: Node { place, value: wrap(children) }, size, height })
    }

    fn alias(&mut self, anchor: usize, place: Place, depth: usize) -> Parsed<Subtree> {
        let refuse = |cause| Fault::new(place, cause, "write the values out");
        let tree = self.anchors.get(&anchor).ok_or_else(|| refuse("an alias contains itself"))?;
        check_depth(depth + tree.height, place)?;
        self.expansion += tree.size;
        if self.expansion > EXPANSION_LIMIT {
            return Err(refuse("the aliases expand to millions of values"));
        }
        Ok(Subtree { node: Node { place, value: tree.node.value.clone() }, ..*tree })
    }
}

fn paired(keys_and_values: Vec<Node>) -> Value {
    let pairs = keys_and_values.as_chunks().0.iter().cloned();
    Value::Map(pairs.map(|[key, value]| (key, value)).collect())
}

fn check_depth(depth: usize, place: Place) -> Parsed<()> {
    if depth > DEPTH_LIMIT {
        let cause = format!("lists and maps are nested over {DEPTH_LIMIT} deep");
        return Err(Fault::new(place, cause, "check the brackets and the indentation"));
    }
    Ok(())
}
