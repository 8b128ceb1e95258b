//! Reads the input region of a property alone.

use nnprove_core::{AtomId, Formula, Graph};

use super::{Query, bind, parse};
use crate::{File, InputError};

/// The formula with each comparison that names more than inputs taken as true, and whether there
/// was one.
pub fn read_region(file: &File, graph: &Graph) -> Result<(Formula, bool), InputError> {
    let Query { declarations, mut formula } = parse(file)?;
    let bindings = bind::resolve(&declarations, graph).map_err(|fault| fault.in_file(file))?;
    let is_kept =
        |id: AtomId| formula.atom(id).terms.iter().all(|term| bindings[term.0 as usize].is_input);
    let mut has_others = false;
    formula.root.for_each_atom(&mut |id| has_others |= !is_kept(id));
    formula.root = formula.root.keeping(&is_kept);
    Ok((bind::substitute(formula, &bindings), has_others))
}
