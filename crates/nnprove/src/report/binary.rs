//! `count`, `explain` and `compile`: counts, shares of the failures, implicants and diagrams.

use std::collections::{BTreeMap, HashMap};

use super::Figure;
use super::chart::{Axis, Chart, Mark, WIDE, brief, label, legend, svg};
use super::html::table;
use super::raster::{BLACK, CLEAR, Canvas, VERMILION, WHITE, blend};
use crate::binary::share;
use crate::wording::count;
use crate::{Compiled, Count, Diagram, Explanation, Failures};

pub(crate) const SHARES: &str = "Each input's share of the failures";
/// A larger diagram is shown by the number of nodes on each level.
const MOST_NODES: usize = 80;
const NODE_SPACING: [f64; 2] = [84.0, 48.0];

/// A column for each whole number, from zero up to its value.
fn columns(titles: [&str; 2], class: &str, heights: &[(usize, f64)]) -> String {
    let ends = [heights.first(), heights.last()].map(|end| end.map_or(0, |own| own.0));
    let highest = heights.iter().map(|own| own.1).fold(0.0, f64::max);
    let up = Axis::over(titles[1], [0.0, if highest > 0.0 { 1.05 * highest } else { 1.0 }]);
    let mut chart = Chart::new(Axis::whole(titles[0], ends[0], ends[1]), up, WIDE);
    for &(place, height) in heights.iter().filter(|own| own.1 > 0.0) {
        chart.rectangle(class, [place as f64 - 0.35, place as f64 + 0.35], [0.0, height]);
    }
    chart.finish(&format!("{} by {}", titles[1], titles[0]))
}

pub(crate) fn by_distance(count: &Count) -> Option<Figure> {
    let rows: Vec<_> = count.rows().collect();
    let percents: Vec<_> =
        rows.iter().map(|[all, wrong]| 100.0 * share(wrong, all)).enumerate().collect();
    let cells = rows.iter().zip(&percents).map(|([all, wrong], (distance, percent))| {
        vec![distance.to_string(), all.to_string(), wrong.to_string(), brief(*percent)]
    });
    let body = columns(["flips from the centre", "% misclassified"], "violating", &percents)
        + &table(&["flips", "inputs", "misclassified", "%"], cells);
    let cut = if count.stop.is_some() { " The run ended before the larger distances." } else { "" };
    let caption = format!("The counts are exact, for the inputs at exactly that distance.{cut}");
    (!rows.is_empty()).then_some(Figure { title: "Failures by distance", body, caption })
}

pub(crate) fn shares(failures: &Failures) -> Figure {
    let (shares, centre) = (failures.shared(), &failures.region.inner.centre);
    if shares.is_empty() {
        return Figure::missing(SHARES, "no input of the region is misclassified");
    }
    let canvas = Canvas::in_rows(centre.len(), failures.diagram.header.row);
    let largest = shares.iter().map(|own| own.0).fold(f64::MIN_POSITIVE, f64::max);
    let body = canvas.tile("centre", |[input, ..]| if centre[input] { WHITE } else { BLACK })
        + &canvas.tile("share that flips it", |[input, ..]| {
            blend(WHITE, VERMILION, shares[input].0 / largest)
        });
    let caption = format!(
        "In the centre, white is 1. On the right, the share of all misclassified inputs in which each \
         input is flipped: white is none, and full colour is {:.1}%.{}",
        100.0 * largest,
        canvas.caveats()
    );
    Figure { title: SHARES, body, caption }
}

pub(crate) fn implicant(explanation: &Explanation) -> Figure {
    let values = explanation.values();
    let canvas = Canvas::in_rows(values.len(), explanation.row);
    let colour = |[input, ..]: [usize; 3]| match values[input] {
        Some(1.0) => WHITE,
        Some(_) => BLACK,
        None => CLEAR,
    };
    let body = legend(&[
        (Mark::Block, "hollow", "fixed at 1"),
        (Mark::Block, "solid", "fixed at the lower value"),
        (Mark::Block, "hatched", "does not matter"),
    ]) + &canvas.tile(&format!("class {}", explanation.class()), colour);
    let caption = format!(
        "The fixed inputs guarantee the class within the region. Outside it, they may not.{}",
        canvas.caveats()
    );
    Figure { title: "The inputs that decide", body, caption }
}

pub(crate) fn growth(compiled: &Compiled) -> Option<Figure> {
    let sizes: Vec<_> = compiled.stages.iter().map(|own| (own.radius, own.nodes as f64)).collect();
    (sizes.len() > 1).then(|| Figure {
        title: "Growth with the radius",
        body: columns(["radius", "nodes"], "proved", &sizes),
        caption: "The size of the diagram at each radius that was finished.".to_owned(),
    })
}

pub(crate) fn diagram(diagram: &Diagram) -> Figure {
    let (obdd, title) = (&*diagram.obdd, "The diagram");
    let mut levels: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    for (node, id) in obdd.nodes.iter().zip(obdd.terminals..) {
        levels.entry(node.level as usize).or_default().push(id);
    }
    let nodes = count(obdd.nodes.len(), "node");
    if obdd.nodes.len() > MOST_NODES {
        let widths: Vec<_> = levels.iter().map(|(&level, ids)| (level, ids.len() as f64)).collect();
        let caption =
            format!("Its {nodes} are too many to draw, so this shows how many read each input.");
        return Figure {
            title,
            body: columns(["place in the order of inputs", "nodes"], "proved", &widths),
            caption,
        };
    }
    let is_reached =
        |id: &u32| *id == obdd.root || obdd.nodes.iter().any(|own| own.children.contains(id));
    levels.insert(usize::MAX, (0..obdd.terminals).filter(is_reached).collect());
    let width = NODE_SPACING[0] * (levels.values().map(Vec::len).max().unwrap_or(0) + 2) as f64;
    let mut places = HashMap::new();
    for (row, ids) in levels.values().enumerate() {
        for (column, &id) in ids.iter().enumerate() {
            let across = width * (column + 1) as f64 / (ids.len() + 1) as f64;
            places.insert(id, [across.round(), NODE_SPACING[1] * (row as f64 + 0.5)]);
        }
    }
    let (mut edges, mut boxes) = (String::new(), String::new());
    for &id in levels.values().flatten() {
        let ([x, y], node) = (places[&id], obdd.node(id));
        for (child, (class, side)) in
            node.iter().flat_map(|own| own.children).zip([("series s1", -1.0), ("series", 1.0)])
        {
            let [to_x, to_y] = places[&child];
            // An edge that skips levels bends around the nodes on them.
            let bend =
                side * ((to_y - y) / NODE_SPACING[1] - 1.0).sqrt().min(2.5) * NODE_SPACING[0];
            let [by_x, by_y] = [(x + to_x) / 2.0 + bend, (y + to_y) / 2.0];
            edges +=
                &format!("<path class='{class}' d='M{x} {y}Q{by_x:.0} {by_y} {to_x} {to_y}'/>");
        }
        let (text, radius) = node.map_or((format!("class {id}"), 0), |own| {
            (format!("X_{}", obdd.order[own.level as usize]), 11)
        });
        boxes += &format!(
            "<rect class=hollow x={} y={} width=54 height=22 rx={radius} />",
            x - 27.0,
            y - 11.0
        );
        boxes += &label([x, y], "middle", &text);
    }
    let body = legend(&[
        (Mark::Line, "series", "the input is 1"),
        (Mark::Line, "series s1", "it has the lower value"),
    ]) + &svg(
        [width, NODE_SPACING[1] * levels.len() as f64],
        "The decision diagram",
        &(edges + &boxes),
    );
    let caption = format!(
        "It has {nodes}. From the top, each member of its region leads to its class. It says nothing about other inputs."
    );
    Figure { title, body, caption }
}
