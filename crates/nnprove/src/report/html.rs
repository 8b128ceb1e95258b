//! Text, tables and pickers as HTML. Whatever a user wrote passes through [`escape`].

use std::borrow::Cow;

const MOST_TABLE_BYTES: usize = 2_500_000;
/// A browser takes seconds to sort more.
const MOST_ROWS: usize = 10_000;
const MOST_CELL_BYTES: usize = 400;

/// Safe between tags and inside quoted attributes.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            '\n' | '\t' => escaped.push(character),
            _ if character.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Escaped, with what stands between backticks as code.
pub(super) fn prose(text: &str) -> String {
    let (mut html, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        html += &format!("{}<kbd>{}</kbd>", escape(before), escape(code));
        rest = after;
    }
    html + &escape(rest)
}

pub(super) fn clipped(text: &str, most_bytes: usize) -> Cow<'_, str> {
    match text.len() <= most_bytes {
        true => text.into(),
        false => format!("{}… (cut)", &text[..text.floor_char_boundary(most_bytes)]).into(),
    }
}

/// A table that sorts by the heading that is clicked. It says so if rows are left out.
pub(super) fn table(headings: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> String {
    let (total, mut shown, mut body) = (rows.len(), 0, String::new());
    for row in rows.take(MOST_ROWS) {
        if body.len() > MOST_TABLE_BYTES {
            break;
        }
        body += "<tr>";
        body.extend(
            row.iter().map(|cell| format!("<td>{}", escape(&clipped(cell, MOST_CELL_BYTES)))),
        );
        shown += 1;
    }
    let heading = |text: &&str| format!("<th><button type=button>{}</button>", escape(text));
    let head: String = headings.iter().map(heading).collect();
    let cut = match shown < total {
        true => format!("<p>The table has only the first {shown} of {total} rows.</p>"),
        false => String::new(),
    };
    format!("<div class=scroll><table><thead><tr>{head}<tbody>{body}</table></div>{cut}")
}

/// Shows one of several named views, the first unless the reader picks another.
pub(super) fn picker(label: &str, mut views: Vec<(String, String)>) -> String {
    if views.len() == 1 {
        return views.remove(0).1;
    }
    let (mut options, mut bodies) = (String::new(), String::new());
    for (position, (name, body)) in views.iter().enumerate() {
        options += &format!("<option>{}</option>", escape(&clipped(name, MOST_CELL_BYTES)));
        bodies +=
            &format!("<div class=view{}>{body}</div>", if position > 0 { " hidden" } else { "" });
    }
    format!(
        "<div class=picker><label>{label} <select autocomplete=off>{options}</select></label>{bodies}</div>"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_paired_backticks_make_code() {
        assert_eq!(super::prose("run `a <b>` or `c"), "run <kbd>a &lt;b&gt;</kbd> or `c");
    }
}
