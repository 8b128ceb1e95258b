//! Recognises the files that are neither a network, a property nor a diagram.

use nnprove_formats::{File, InputError};

const DATA: &str =
    "give it as --center to `verify` or `radius`, or as --states to `rate` or `guard`";
const EXPORT: &str = "export the model with torch.onnx.export, and name the .onnx file";

/// Refuses a file that it knows, saying what it is and what to do with it.
pub(super) fn refuse_known(file: &File) -> Result<(), InputError> {
    let bytes = file.bytes();
    let is_archive_of = |member: &[u8]| {
        bytes.starts_with(b"PK\x03\x04") && bytes.windows(member.len()).any(|own| own == member)
    };
    let (what, remedy) = match () {
        () if bytes.starts_with(b"\x89NNPRG") => {
            ("a file of regions from `rate --regions`", "run `nnprove guard NETWORK` on it")
        }
        () if bytes.starts_with(b"nnprove cert") => {
            ("a certificate", "run `nnprove check` on it, after the files of its question")
        }
        () if bytes.starts_with(b"\x93NUMPY") => ("a NumPy array", DATA),
        () if bytes.starts_with(b"\x89PNG") => ("a PNG image", "give it as --center to `verify`"),
        () if is_archive_of(b"/data.pkl") => ("a PyTorch file", EXPORT),
        () if is_archive_of(b".npy") => ("an archive of NumPy arrays", DATA),
        () if matches!(bytes, [0x80, 2..=5, ..]) => ("a pickle, perhaps PyTorch's", EXPORT),
        () => return Ok(()),
    };
    Err(InputError::new(
        file.path(),
        format!("this is {what}, which `inspect` does not read"),
        remedy,
    ))
}
