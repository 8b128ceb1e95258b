//! Reads the inputs of a counterexample. Anything short of one finite number per input is none.

/// From the values in order.
pub(crate) fn listed<'a>(values: impl Iterator<Item = &'a str>, count: usize) -> Option<Vec<f64>> {
    let values: Vec<_> = values.map(finite).collect::<Option<_>>()?;
    (values.len() == count).then_some(values)
}

/// From the first `[a, b]` or `[a b]` in the text.
pub(crate) fn bracketed(text: &str, count: usize) -> Option<Vec<f64>> {
    let inside = text.split_once('[')?.1.split_once(']')?.0;
    // NumPy 2 prints a list's items as `np.float32(0.5)`.
    let items = inside.split([',', ' ', '\t']).filter(|item| !item.is_empty());
    listed(items.map(|item| item.rsplit('(').next().unwrap_or(item).trim_end_matches(')')), count)
}

/// From pairs of index and value, in any order. A pair whose index is no number names something else.
pub(crate) fn indexed<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
    count: usize,
) -> Option<Vec<f64>> {
    let mut values = vec![None; count];
    for (index, value) in pairs {
        let Ok(index) = index.parse::<usize>() else { continue };
        let value = finite(value)?;
        if *values.get_mut(index)?.get_or_insert(value) != value {
            return None;
        }
    }
    values.into_iter().collect()
}

/// From the competition's `((X_0 0.25) (X_1 -1.0) (Y_0 3.5))`.
pub(crate) fn competition(text: &str, count: usize) -> Option<Vec<f64>> {
    let pairs = text.split('(').filter_map(|pair| {
        pair.split_once(')')?.0.trim().strip_prefix("X_")?.split_once(char::is_whitespace)
    });
    indexed(pairs, count)
}

/// The middle of the box, for tools that mean it when they print no point.
pub(crate) fn centre(region: &[[f64; 2]]) -> Option<Vec<f64>> {
    let middles = region.iter().map(|&[lower, upper]| lower.midpoint(upper));
    middles.map(|middle| middle.is_finite().then_some(middle)).collect()
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite())
}
