//! Axes, shapes and legends in SVG. A shape's look is a class of `style.css`.

use super::html::escape;

pub(super) const WIDE: [f64; 2] = [620.0, 220.0];
pub(super) const SQUARE: [f64; 2] = [384.0, 384.0];
const ROW_HEIGHT: f64 = 26.0;
const CHARACTER_WIDTH: f64 = 7.0;
const TOP: f64 = 12.0;
/// Differences of values up to this size stay finite.
const LARGEST: f64 = 1e300;

/// Five digits, for a label. It is no bound.
pub(super) fn brief(value: f64) -> String {
    with_digits(value, 5)
}

fn with_digits(value: f64, digits: usize) -> String {
    let rounded = format!("{value:.*e}", digits - 1).parse().unwrap_or(value) + 0.0;
    match rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        true => rounded.to_string(),
        false => format!("{rounded:e}"),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    Linear,
    Whole,
    /// The ends are then exponents of ten.
    Logarithmic,
}

#[derive(Clone)]
pub(super) struct Axis {
    title: String,
    pub low: f64,
    pub high: f64,
    spacing: Spacing,
}

impl Axis {
    /// From the least to the greatest finite value.
    pub fn over(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.abs() <= LARGEST);
        let ends = finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let room = match high - low > 1e-13 * high.abs().max(1e-280) {
            true => 0.0,
            false if high.abs() < 1e-280 => 1.0,
            false => high.abs() / 10.0,
        };
        Self {
            title: title.to_owned(),
            low: low - room,
            high: high + room,
            spacing: Spacing::Linear,
        }
    }

    /// With a slot for each whole number from `first` to `last`.
    pub fn whole(title: &str, first: usize, last: usize) -> Self {
        let ends = [first as f64 - 0.5, last as f64 + 0.5];
        Self { spacing: Spacing::Whole, ..Self::over(title, ends) }
    }

    pub fn logarithmic(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let Self { title, low, high, .. } = Self::over(title, values.into_iter().map(f64::log10));
        Self { title, low: low.floor(), high: high.ceil(), spacing: Spacing::Logarithmic }
    }

    /// With room beyond both ends.
    pub fn padded(self) -> Self {
        let room = (self.high - self.low) / 16.0;
        Self { low: self.low - room, high: self.high + room, ..self }
    }

    /// From 0 to 1. What lies beyond an end is put there.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.spacing == Spacing::Logarithmic { value.log10() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let least = (self.high - self.low) / 6.0;
        let least = if self.spacing == Spacing::Linear { least } else { least.max(1.0) };
        let power = 10f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|own| own * power >= least).unwrap_or(10.0) * power;
        let multiples = (0..8).map(|count| ((self.low / step).ceil() + f64::from(count)) * step);
        let labelled = |tick: f64| {
            let value = if self.spacing == Spacing::Logarithmic { 10f64.powf(tick) } else { tick };
            (value, with_digits(value, 15))
        };
        multiples.filter(|&tick| tick <= self.high + step * 1e-9).map(labelled).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Circle,
    Diamond,
    Triangle,
    Block,
    Speck,
    Line,
}

impl Mark {
    fn path(self, [x, y]: [f64; 2], size: f64) -> String {
        let (start, double) = (x - size, 2.0 * size);
        let outline = match self {
            Self::Circle => {
                format!("a{size} {size} 0 0 0 {double} 0a{size} {size} 0 0 0-{double} 0")
            }
            Self::Diamond => format!("l{size}-{size} {size} {size}-{size} {size}z"),
            Self::Triangle => format!("m0 {size}h{double}l-{size}-{double}z"),
            Self::Block => format!("v-{size}h{double}v{double}h-{double}z"),
            Self::Speck => format!("m{} -1.5h3v3h-3z", size - 1.5),
            Self::Line => format!("m-{size} 0h{}", 2.0 * double),
        };
        format!("M{start:.1} {y:.1}{outline}")
    }
}

/// Each entry is a mark, its class and its meaning.
pub(super) fn legend(entries: &[(Mark, &str, &str)]) -> String {
    let entry = |&(mark, class, meaning): &(Mark, &str, &str)| {
        let width = if matches!(mark, Mark::Line) { 26.0 } else { 14.0 };
        let (path, meaning) = (mark.path([width / 2.0, 7.0], 6.0), escape(meaning));
        format!(
            "<span><svg width={width} height=14><path class='{class}' d='{path}'/></svg>{meaning}</span>"
        )
    };
    format!("<div class=legend>{}</div>", entries.iter().map(entry).collect::<String>())
}

/// `anchor` is `start`, `middle` or `end`.
pub(super) fn label([x, y]: [f64; 2], anchor: &str, text: &str) -> String {
    format!("<text x={x:.1} y={y:.1} text-anchor={anchor}>{}</text>", escape(text))
}

pub(super) fn svg([width, height]: [f64; 2], description: &str, body: &str) -> String {
    let description = escape(description);
    format!(
        "<svg role=img aria-label='{description}' width={width:.0} height={height:.0} \
         viewBox='0 0 {width:.0} {height:.0}'>{body}</svg>"
    )
}

fn room_for<'a>(labels: impl Iterator<Item = &'a String>) -> f64 {
    CHARACTER_WIDTH * labels.map(|text| text.chars().count()).max().unwrap_or(0) as f64
}

/// A plot. Its methods take values, not pixels.
pub(super) struct Chart {
    axes: [Axis; 2],
    size: [f64; 2],
    /// To the left and to the right of the plot.
    margins: [f64; 2],
    body: String,
}

impl Chart {
    pub fn new(x: Axis, y: Axis, size: [f64; 2]) -> Self {
        let ticks = y.ticks();
        let left = 32.0 + room_for(ticks.iter().map(|tick| &tick.1));
        let title = label([-TOP - size[1] / 2.0, 10.0], "middle", &y.title);
        let body = format!("<g transform='rotate(-90)'>{title}</g>");
        let mut chart = Self { axes: [x, y], size, margins: [left, 28.0], body };
        for (value, text) in ticks {
            let y = chart.pixel([0.0, value])[1];
            chart.body += &format!("<path class=grid d='M{left} {y:.1}h{}'/>", size[0]);
            chart.body += &label([left - 6.0, y], "end", &text);
        }
        chart.with_ticks_below()
    }

    /// Row `n` lies at the height `n`, from the top down, between its two texts.
    pub fn of_rows(x: Axis, rows: &[[String; 2]]) -> Self {
        // The paths of checkpoints differ at their ends.
        let ending = |text: &String| match text.ceil_char_boundary(text.len().saturating_sub(36)) {
            0 => text.clone(),
            start => format!("…{}", &text[start..]),
        };
        let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(ending)).collect();
        let margins = [0, 1].map(|side| 24.0 + room_for(rows.iter().map(|row| &row[side])));
        let size = [(780.0 - margins[0] - margins[1]).min(WIDE[0]), ROW_HEIGHT * rows.len() as f64];
        let y = Axis { low: rows.len() as f64 - 0.5, high: -0.5, ..Axis::over("", []) };
        let mut chart = Self { axes: [x, y], size, margins, body: String::new() };
        for (row, [before, after]) in rows.iter().enumerate() {
            let y = chart.pixel([0.0, row as f64])[1];
            chart.body += &label([margins[0] - 8.0, y], "end", before);
            chart.body += &label([margins[0] + size[0] + 8.0, y], "start", after);
        }
        chart.with_ticks_below()
    }

    fn with_ticks_below(mut self) -> Self {
        let ([width, height], ticks) = (self.size, self.axes[0].ticks());
        let crowding =
            (room_for(ticks.iter().map(|tick| &tick.1)) * ticks.len() as f64 / width).ceil();
        for (value, text) in ticks.into_iter().step_by((crowding as usize).max(1)) {
            let x = self.pixel([value, 0.0])[0];
            self.body += &format!("<path class=grid d='M{x:.1} {TOP}v{height}'/>");
            self.body += &label([x, TOP + height + 12.0], "middle", &text);
        }
        let middle = [self.margins[0] + width / 2.0, TOP + height + 30.0];
        self.body += &label(middle, "middle", &self.axes[0].title);
        self
    }

    fn pixel(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [across, up] = [self.axes[0].share(x), self.axes[1].share(y)];
        [self.margins[0] + across * self.size[0], TOP + (1.0 - up) * self.size[1]]
    }

    fn draw(&mut self, class: &str, path: &str) {
        if !path.is_empty() {
            self.body += &format!("<path class='{class}' d='{path}'/>");
        }
    }

    fn path_through(&self, points: &[[f64; 2]]) -> String {
        let pixels =
            points.iter().map(|&point| self.pixel(point)).filter(|[x, y]| (x + y).is_finite());
        let step = |(position, [x, y]): (usize, [f64; 2])| {
            format!("{}{x:.1} {y:.1}", if position == 0 { 'M' } else { 'L' })
        };
        pixels.enumerate().map(step).collect()
    }

    pub fn line(&mut self, class: &str, points: &[[f64; 2]]) {
        self.draw(class, &self.path_through(points));
    }

    pub fn polygon(&mut self, class: &str, corners: &[[f64; 2]]) {
        let path = self.path_through(corners);
        if !path.is_empty() {
            self.draw(class, &(path + "z"));
        }
    }

    pub fn rectangle(&mut self, class: &str, [left, right]: [f64; 2], [bottom, top]: [f64; 2]) {
        self.polygon(class, &[[left, bottom], [right, bottom], [right, top], [left, top]]);
    }

    /// A bar in a chart of rows.
    pub fn bar(&mut self, class: &str, row: usize, ends: [f64; 2]) {
        self.rectangle(class, ends, [row as f64 - 0.3, row as f64 + 0.3]);
    }

    pub fn marks(&mut self, mark: Mark, class: &str, size: f64, points: &[[f64; 2]]) {
        let pixels =
            points.iter().map(|&point| self.pixel(point)).filter(|[x, y]| (x + y).is_finite());
        self.draw(class, &pixels.map(|pixel| mark.path(pixel, size)).collect::<String>());
    }

    /// Fills the plot with the image at a data URI.
    pub fn image(&mut self, uri: &str) {
        let (left, [width, height]) = (self.margins[0], self.size);
        self.body +=
            &format!("<image x={left} y={TOP} width={width} height={height} href='{uri}'/>");
    }

    pub fn finish(mut self, description: &str) -> String {
        let ([left, right], [width, height]) = (self.margins, self.size);
        self.draw("frame", &format!("M{left} {TOP}h{width}v{height}H{left}z"));
        svg([left + width + right, TOP + height + 40.0], description, &self.body)
    }
}

/// The corners of a line that keeps each height until the next point.
pub(super) fn steps(points: impl IntoIterator<Item = [f64; 2]>) -> Vec<[f64; 2]> {
    let mut corners: Vec<[f64; 2]> = Vec::new();
    for [x, y] in points {
        corners.extend(corners.last().map(|last| [x, last[1]]));
        corners.push([x, y]);
    }
    corners
}
