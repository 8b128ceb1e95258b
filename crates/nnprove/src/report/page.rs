//! The frame around the figures: a whole page, or a fragment for a notebook.

use super::html::{clipped, escape, prose};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("script.js");
/// Even a mistake in escaping could then load nothing.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const HATCHING: &str = "<svg class=defs aria-hidden=true><pattern id=nnprove-hatching width=7 \
    height=7 patternUnits=userSpaceOnUse patternTransform='rotate(45)'><path d='M1 0V7'/></pattern></svg>";
/// With five texts that escaping may make six times as long, these keep a page under 5 MB.
const MOST_TEXT_BYTES: usize = 50_000;
const MOST_FIGURE_BYTES: usize = 3_400_000;

/// A picture, and what it does and does not show.
#[derive(Clone)]
pub(crate) struct Figure {
    pub title: &'static str,
    /// HTML.
    pub body: String,
    /// Plain text.
    pub caption: String,
}

impl Figure {
    /// Says why there is no picture.
    pub fn missing(title: &'static str, why: &str) -> Self {
        Self { title, body: String::new(), caption: format!("Not drawn: {why}.") }
    }

    fn html(&self) -> String {
        let (title, body, caption) = (self.title, &self.body, prose(&self.caption));
        format!("<figure><h2>{title}</h2>{body}<figcaption>{caption}</figcaption></figure>\n")
    }
}

/// All but the figures is plain text.
pub(crate) struct Page {
    pub title: &'static str,
    pub question: String,
    /// What a verdict says, in plain words.
    pub meaning: Option<String>,
    /// As it is printed.
    pub answer: String,
    /// What the answer guarantees, and the summary of the run.
    pub guarantee: String,
    pub figures: Vec<Figure>,
}

impl Page {
    pub fn html(&self, command: &str) -> String {
        let [answer, command] =
            [self.answer.trim_end(), command].map(|text| escape(&clipped(text, MOST_TEXT_BYTES)));
        let words = |text: &String| prose(&clipped(text, MOST_TEXT_BYTES));
        let [question, guarantee] = [&self.question, &self.guarantee].map(words);
        let meaning =
            self.meaning.as_ref().map(|own| format!("<p class=meaning>{}</p>", words(own)));
        let meaning = meaning.unwrap_or_default();
        let (title, version) = (self.title, env!("CARGO_PKG_VERSION"));
        let content = format!(
            "<h1>{title}</h1>\n<h2>Question</h2><p class=question>{question}</p>\n\
             <h2>Answer</h2>{meaning}<pre class=answer>{answer}</pre>\n\
             <h2>What it guarantees</h2><p class=guarantee>{guarantee}</p>\n{}\
             <h2>To repeat it</h2><pre class=command>{command}</pre>\n\
             <footer>Made by nnprove {version}</footer>",
            within_limit(&self.figures)
        );
        format!(
            "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\
             <meta http-equiv=Content-Security-Policy content=\"{POLICY}\">\
             <meta name=viewport content='width=device-width, initial-scale=1'>\
             <link rel=icon href='data:,'><title>{title} - nnprove</title></head>\n\
             <body>{}</body></html>\n",
            framed("nnprove page", &content)
        )
    }
}

/// The figures alone. Their style and script touch nothing around them.
pub(super) fn fragment(figures: &[Figure]) -> String {
    if figures.is_empty() { String::new() } else { framed("nnprove", &within_limit(figures)) }
}

fn framed(class: &str, content: &str) -> String {
    format!(
        "<div class='{class}'><style>{STYLE}</style>{HATCHING}\n{content}<script>{SCRIPT}</script></div>"
    )
}

fn within_limit(figures: &[Figure]) -> String {
    figures.iter().fold(String::new(), |all, figure| match figure.html() {
        html if all.len() + html.len() <= MOST_FIGURE_BYTES => all + &html,
        _ => all + &Figure::missing(figure.title, "it would make the page too large").html(),
    })
}
