//! A diagram with its region, and its file.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nnprove_boolean::{Node, Obdd, Region};
use nnprove_formats::{File, InputError};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{BinaryRegion, Coding, stop_words};
use crate::checksum::checksum;
use crate::{Error, Network, Options};

const VERSION: u32 = 1;

const MOST_CLASSES: u32 = 1 << 16;

/// An ordered binary decision diagram that gives each member of its region the network's class.
/// It says nothing about other inputs. It is cheap to clone.
#[derive(Clone)]
pub struct Diagram {
    pub(crate) header: Header,
    pub(crate) obdd: Arc<Obdd>,
    pub(super) path: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub network: u64,
    /// It has a label.
    pub region: BinaryRegion,
    /// How many inputs make a row of a picture.
    pub row: usize,
    pub ties: Option<bool>,
}

/// The one key that every version of the format has.
#[derive(Deserialize)]
struct Version {
    diagram: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    diagram: u32,
    checksum: String,
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Serialize, Deserialize)]
struct Content {
    network: String,
    values: [f64; 2],
    row: usize,
    classes: u32,
    label: usize,
    ties: Option<bool>,
    center: String,
    free: String,
    radius: usize,
    clauses: Vec<Vec<i32>>,
    order: Vec<u32>,
    root: u32,
    nodes: Vec<[u32; 3]>,
}

impl Content {
    fn into_diagram(self) -> Option<Diagram> {
        let bits = |text: &str| {
            text.chars()
                .map(|digit| digit.to_digit(2).map(|bit| bit == 1))
                .collect::<Option<Vec<_>>>()
        };
        let inner = Region {
            centre: bits(&self.center)?,
            radius: self.radius,
            free: bits(&self.free)?,
            clauses: self.clauses,
        };
        let coding = [Coding::Signs, Coding::Bits]
            .into_iter()
            .find(|coding| coding.values() == self.values)?;
        let nodes = self
            .nodes
            .into_iter()
            .map(|[level, low, high]| Node { level, children: [low, high] })
            .collect();
        let obdd = Obdd { order: self.order, terminals: self.classes, nodes, root: self.root };
        let (inputs, mut literals) = (obdd.order.len(), inner.clauses.iter().flatten());
        let most = inputs + literals.clone().count();
        let is_sound = [inner.centre.len(), inner.free.len()] == [inputs; 2]
            && (1..=inputs).contains(&self.row)
            && self.classes <= MOST_CLASSES
            && self.label < self.classes as usize
            && literals.all(|literal| (1..=most).contains(&(literal.unsigned_abs() as usize)))
            && obdd.is_valid();
        let region = BinaryRegion { inner, coding, label: Some(self.label) }.radius(self.radius);
        let header = Header {
            network: u64::from_str_radix(&self.network, 16).ok()?,
            region,
            row: self.row,
            ties: self.ties,
        };
        is_sound.then(|| Diagram { header, obdd: Arc::new(obdd), path: None })
    }
}

impl Diagram {
    /// Reads a file that [`Self::to_json`] or `nnprove compile` wrote. It may be gzip-compressed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(&File::read(path.as_ref())?)
    }

    /// Whether a file begins as a diagram does, and no network.
    pub(crate) fn resembles(file: &File) -> bool {
        file.head_of(4096).trim_start().starts_with('{')
    }

    pub(crate) fn from_file(file: &File) -> Result<Self, Error> {
        let refuse = |cause: &str, remedy| Error::from(InputError::new(file.path(), cause, remedy));
        let damaged = |why: &str| {
            refuse(
                &format!("the diagram is damaged: {why}"),
                "copy the file again, or compile it again",
            )
        };
        if !Self::resembles(file) {
            return Err(refuse(
                "this is not a diagram",
                "name a file that `nnprove compile` wrote",
            ));
        }
        let unreadable = |error: serde_json::Error| {
            damaged(&if error.is_eof() { "it is cut short".to_owned() } else { error.to_string() })
        };
        let text = file.text();
        let Version { diagram: version } = serde_json::from_str(&text).map_err(unreadable)?;
        if version != VERSION {
            return Err(refuse(
                &format!(
                    "the diagram has format {version}, and this nnprove reads format {VERSION}"
                ),
                "update nnprove",
            ));
        }
        let envelope: Envelope = serde_json::from_str(&text).map_err(unreadable)?;
        if envelope.checksum != checksum(envelope.content) {
            return Err(damaged("its checksum does not match"));
        }
        let content: Content = serde_json::from_str(envelope.content.get()).map_err(unreadable)?;
        let diagram =
            content.into_diagram().ok_or_else(|| damaged("its parts do not fit together"))?;
        Ok(Self { path: Some(file.path().to_owned()), ..diagram })
    }

    /// The content of its file.
    pub fn to_json(&self) -> String {
        let (Header { network, region, row, ties }, obdd) = (&self.header, &*self.obdd);
        let digits = |bits: &[bool]| bits.iter().map(|&bit| if bit { '1' } else { '0' }).collect();
        let content = Content {
            network: format!("{network:016x}"),
            values: region.coding.values(),
            row: *row,
            classes: obdd.terminals,
            label: region.label.unwrap_or(0),
            ties: *ties,
            center: digits(&region.inner.centre),
            free: digits(&region.inner.free),
            radius: region.inner.radius,
            clauses: region.inner.clauses.clone(),
            order: obdd.order.clone(),
            root: obdd.root,
            nodes: obdd
                .nodes
                .iter()
                .map(|node| [node.level, node.children[0], node.children[1]])
                .collect(),
        };
        let content = serde_json::value::to_raw_value(&content).expect("it is plain data");
        serde_json::to_string(&Envelope {
            diagram: VERSION,
            checksum: checksum(&content),
            content: &content,
        })
        .expect("it is plain data")
    }

    /// Where it is right. Narrow a clone of this to ask about a part.
    pub fn region(&self) -> &BinaryRegion {
        &self.header.region
    }

    /// The radius of its region.
    pub fn radius(&self) -> usize {
        self.region().inner.radius
    }

    /// The number of its decisions.
    pub fn node_count(&self) -> usize {
        self.obdd.nodes.len()
    }

    /// Whether it was compiled from this network's files.
    pub fn is_for(&self, network: &Network) -> bool {
        self.header.network == network.fingerprint
    }

    /// Graphviz text of its decisions, without the region.
    pub fn to_dot(&self) -> String {
        self.obdd.to_dot()
    }

    /// DDDMP text with a root for each class: the members of the region that have it.
    pub fn to_dddmp(&self, options: &Options) -> Result<String, Error> {
        let text = nnprove_boolean::dddmp(
            &self.obdd,
            &self.region().inner,
            &options.budget(Instant::now()),
        );
        text.map_err(|stop| Error::request("the DDDMP export was not finished", &stop_words(stop)))
    }

    /// DIMACS text whose solutions are the misclassified members of the region.
    pub fn to_dimacs(&self) -> String {
        let is_wrong: Vec<_> = (0..self.obdd.terminals as usize)
            .map(|class| Some(class) != self.region().label)
            .collect();
        nnprove_boolean::sat::diagram_dimacs(&self.obdd, &is_wrong, &self.region().inner)
    }

    pub(crate) fn check_network(&self, network: &Network) -> Result<(), Error> {
        let remedy = "name the unchanged network that it was compiled from, or compile it again";
        if self.is_for(network) {
            Ok(())
        } else {
            Err(self.refuse("the diagram belongs to another network", remedy))
        }
    }

    pub(crate) fn refuse(&self, cause: &str, remedy: &str) -> Error {
        self.path.as_ref().map_or_else(
            || Error::request(cause, remedy),
            |path| InputError::new(path, cause, remedy).into(),
        )
    }
}

impl fmt::Debug for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Diagram({} inputs, radius {}, {} nodes)",
            self.obdd.order.len(),
            self.radius(),
            self.node_count()
        )
    }
}
