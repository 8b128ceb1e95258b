//! Models from real exporters give the outputs that ONNX Runtime recorded for them.

use nnprove_formats::{File, onnx};

use crate::{evaluate, repository, skip};

/// The elements of a float64 array in an uncompressed `.npz` file.
fn array(archive: &[u8], name: &str) -> Vec<f64> {
    let find = |bytes: &[u8], text: &[u8]| bytes.windows(text.len()).position(|w| w == text);
    let is_entry = |at: &usize| {
        archive[*at..].starts_with(b"PK\x03\x04") && archive[at + 30..].starts_with(name.as_bytes())
    };
    let entry = &archive[(0..archive.len()).find(is_entry).unwrap()..];
    let npy = &entry[find(entry, b"\x93NUMPY").unwrap()..];
    let (header, data) = npy[10..].split_at(u16::from_le_bytes([npy[8], npy[9]]).into());
    let header = std::str::from_utf8(header).unwrap();
    assert!(header.contains("'<f8'") && header.contains("'fortran_order': False"), "{header}");
    let shape = header.split(['(', ')']).nth(1).unwrap().split(',');
    let count = shape.filter_map(|length| length.trim().parse::<usize>().ok()).product();
    data.as_chunks().0[..count].iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
}

#[test]
fn the_exports_give_their_recorded_outputs() {
    let Ok(entries) = repository().join("../shared/corpus/exports").read_dir() else {
        return skip("the exported models are not in ../shared/corpus/exports");
    };
    let (paths, mut matched) = (entries.map(|entry| entry.unwrap().path()), 0);
    for path in paths.filter(|path| path.extension().is_some_and(|end| end == "onnx")) {
        let graph = match onnx::read(&File::read(&path).unwrap()) {
            Ok(model) => model.graph,
            Err(error)
                if ["Sign at", "BipolarQuant at"].iter().any(|op| error.cause.contains(op)) =>
            {
                continue;
            }
            Err(error) => panic!("{error}"),
        };
        let archive = std::fs::read(path.with_extension("npz")).unwrap();
        let (inputs, expected) = (array(&archive, "X.npy"), array(&archive, "Y.npy"));
        let outputs = inputs.chunks(graph.input_count()).flat_map(|row| evaluate(&graph, row));
        let found: Vec<_> = outputs.flat_map(|tensor| tensor.1).collect();
        let close = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 2e-5);
        assert!(close && found.len() == expected.len(), "{path:?}: {found:?}, not {expected:?}");
        matched += 1;
    }
    assert!(matched >= 16, "only {matched} models were compared");
}
