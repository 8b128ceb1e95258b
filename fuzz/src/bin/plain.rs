//! The line-based formats: NNET, RLV, ERAN's files and Marabou's properties.

#![no_main]

use nnprove_formats::plain::{Format, eran, marabou};
use nnprove_formats::{read_network, read_raw_network};
use nnprove_fuzz::{POLICY, evaluate, file, pose};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = file(["net.tf", "net.pyt"][bytes.len() % 2], bytes) else { return };
    let formula = match Format::of(&file) {
        Some(Format::Marabou) => marabou::read(&file, &POLICY.graph),
        Some(Format::EranProperty) => eran::property::summarise(&file)
            .and_then(|_| Ok(eran::property::read(&[&file], &POLICY.graph)?.0)),
        _ => {
            for network in [read_network(&file, false), read_raw_network(&file)] {
                let Ok(network) = network else { continue };
                let graph = &network.model.graph;
                assert!([0, graph.input_count()].contains(&network.limits.len()));
                evaluate(graph);
                network.query.map(|query| pose(graph, query));
            }
            return;
        }
    };
    _ = formula.map(|formula| pose(&POLICY.graph, formula));
});
