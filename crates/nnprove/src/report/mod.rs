//! Pictures of answers, for `--report` and for notebooks. They are inline SVG and PNG, so they need
//! no script and no network.

pub(crate) mod batch;
pub(crate) mod binary;
mod chart;
mod condition;
mod html;
pub(crate) mod map;
pub(crate) mod notebook;
mod page;
mod raster;
pub(crate) mod rate;
pub(crate) mod reach;
pub(crate) mod timeline;
pub(crate) mod witness;

pub(crate) use self::condition::in_words;
pub(crate) use self::page::{Figure, Page};

/// At most `most` of the items, evenly spaced.
fn thinned<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// Each pair of different items, once.
fn pairs<T: Copy>(items: &[T]) -> Vec<[T; 2]> {
    let with_earlier = |(last, &b)| items[..last].iter().map(move |&a| [a, b]);
    items.iter().enumerate().flat_map(with_earlier).collect()
}
