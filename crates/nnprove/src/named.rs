//! Several networks under the names that a property gives them.

use std::path::Path;
use std::sync::Arc;

use nnprove_formats::{File, listed};

use crate::{Error, Network};

pub(crate) struct Named {
    /// The first is the network that holds this list.
    pub networks: Vec<(String, Network)>,
    /// Whether it may also list a network that is `equal-to` another, as VNN-COMP does.
    pub repeats_equals: bool,
}

impl Network {
    /// The networks that a VNN-LIB 2.0 query declares, by name. One that is `equal-to` another is
    /// left out. The result has the grid and the arithmetic of the first.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// use nnprove::Network;
    /// let [old, new] = ["seed1", "seed2"]
    ///     .map(|name| Network::read(format!("examples/navigation/checkpoints/{name}.onnx")));
    /// let both = Network::named([("f", old?), ("g", new?)])?;
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    pub fn named(
        networks: impl IntoIterator<Item = (impl Into<String>, Self)>,
    ) -> Result<Self, Error> {
        Self::of_named(networks.into_iter().map(|own| (own.0.into(), own.1)).collect(), false)
    }

    fn of_named(networks: Vec<(String, Self)>, repeats_equals: bool) -> Result<Self, Error> {
        for (position, (name, own)) in networks.iter().enumerate() {
            if networks[..position].iter().any(|earlier| earlier.0 == *name) {
                let cause = format!("the network `{name}` is given twice");
                return Err(Error::request(&cause, "give each name once"));
            }
            own.demand_single()?;
            if position > 0 {
                own.refuse_normalisation("a second network", "write it into the property")?;
            }
        }
        let lack = || Error::request("the network is missing", "give one for each name");
        let first = networks.first().ok_or_else(lack)?.1.clone();
        Ok(Self { named: Some(Arc::new(Named { networks, repeats_equals })), ..first })
    }

    /// Loads the file at `path`, or those that it lists in the way of VNN-COMP.
    pub(crate) fn read_listed(
        path: &Path,
        mut load: impl FnMut(&File) -> Result<Self, Error>,
    ) -> Result<Self, Error> {
        let mut read = |path: &Path| load(&File::read(path)?);
        let Some(listed) = listed::parse(path)? else { return read(path) };
        let networks = listed.into_iter().map(|(name, path)| Ok((name, read(&path)?)));
        Self::of_named(networks.collect::<Result<_, Error>>()?, true)
    }

    /// Empty if it has no name.
    pub(crate) fn names(&self) -> &[(String, Self)] {
        self.named.as_ref().map_or(&[], |named| &named.networks)
    }

    /// For a question that would pass over the other networks in silence.
    pub(crate) fn demand_single(&self) -> Result<(), Error> {
        self.names().get(1).map_or(Ok(()), |(name, _)| {
            let cause = format!("there is a second network, `{name}`, but this is about one");
            Err(Error::request(&cause, "give only that one"))
        })
    }
}
