//! ProVe's own files mean the same as their ONNX and VNN-LIB twins.

use std::io::Write;
use std::path::{Path, PathBuf};

use nnprove_core::Rational;
use nnprove_formats::vnnlib::{self, Asserts};
use nnprove_formats::{File, decision, keras, onnx};

use crate::{evaluate, holds};

/// The files of one folder of the corpus, or none if it is absent.
fn corpus(folder: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/rate");
    let Ok(entries) = root.join(folder).read_dir() else {
        // Unlike `eprintln!`, this is shown when the test passes.
        let message = b"\nSKIPPED: ProVe's files are not in ../shared/corpus/rate\n";
        std::io::stderr().write_all(message).unwrap();
        return Vec::new();
    };
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 4, "{paths:?}");
    paths
}

/// The file of this stem and format in the folder beside that of `path`.
fn twin(path: &Path, stem: &str, format: &str) -> File {
    File::read(&path.with_file_name(format!("../{format}/{stem}.{format}"))).unwrap()
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

#[test]
fn keras_models_evaluate_like_their_twins() {
    let mut rng = fastrand::Rng::with_seed(1);
    for path in corpus("h5") {
        let (file, duelling) = (File::read(&path).unwrap(), stem(&path).starts_with("nav"));
        assert!(keras::read(&file, !duelling).is_err());
        let graph = keras::read(&file, duelling).unwrap();
        let twin = onnx::read(&twin(&path, stem(&path), "onnx")).unwrap().graph;
        for _ in 0..50 {
            let x: Vec<f64> = (0..twin.input_count()).map(|_| rng.f32().into()).collect();
            let (found, expected) = (evaluate(&graph, &x), evaluate(&twin, &x));
            let close = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 5e-5);
            assert!(
                close && found.len() == expected.len(),
                "{path:?}: {found:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn yaml_properties_hold_where_their_twins_do() {
    let mut rng = fastrand::Rng::with_seed(1);
    for path in corpus("yaml") {
        let network = if stem(&path).starts_with("nav") { "nav_seed1_epoch6970" } else { "franka" };
        let graph = onnx::read(&twin(&path, network, "onnx")).unwrap().graph;
        let file = File::read(&path).unwrap();
        assert!(file.is_yaml());
        let property = decision::read(&file, &graph).unwrap();
        let twin =
            vnnlib::read(&twin(&path, stem(&path), "vnnlib"), &graph, Asserts::Unsafe).unwrap();
        let (nudge, mut violations) = (crate::number("1e-30"), 0);
        for _ in 0..500 {
            let mut x: Vec<_> =
                property.region.iter().map(|ends| ends[rng.usize(..2)].clone()).collect();
            let moved = rng.usize(..x.len());
            x[moved] += &nudge * Rational::from(rng.i8(-1..=1));
            let y: Vec<_> = graph.elements(graph.outputs()).map(|_| rng.u8(..5).into()).collect();
            let found = holds(&property.formula, &graph, &x, &y);
            assert_eq!(found, holds(&twin, &graph, &x, &y), "{path:?}");
            violations += usize::from(found);
        }
        assert!((10..490).contains(&violations), "{path:?}: {violations}");
    }
}
