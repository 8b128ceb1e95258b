//! The checksum in the JSON files that users store. It must never change.

use nnprove_core::Fingerprint;
use serde_json::value::RawValue;

/// White space does not count, so that indenting the file leaves it valid.
pub(crate) fn checksum(content: &RawValue) -> String {
    let mut hash = Fingerprint::default();
    content.get().split_ascii_whitespace().for_each(|part| hash.add_text(format_args!("{part}")));
    format!("{:016x}", hash.0)
}
