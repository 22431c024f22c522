//! A failure or an error in full, with its source.

use std::io::{self, IsTerminal};

use annotate_snippets::renderer::{DEFAULT_TERM_WIDTH, DecorStyle};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use camino::Utf8Path;

use super::links::Links;
use crate::event::{CriticalError, CriticalKind, Failure};
use crate::report::text::color::{BOLD, DIM, RED, YELLOW, paint};
use crate::report::text::{
    clean, difference, excerpt, fields, frames, headline, indent, one_line, source_text, title,
};

/// A terminal that claims fewer columns does not know its size.
const NARROWEST: usize = 40;
/// Columns for the line numbers, and the marks of a cut.
const GUTTER: usize = 16;

/// `context` names the testset or the unit, and the profile where there are several.
pub fn full(failure: &Failure, context: &str, links: &Links) -> String {
    let mut body = source(
        &links.root.join(&failure.file),
        failure.line,
        None,
        failure.expression.as_deref(),
    )
    .unwrap_or_default();
    let diff = difference(failure);
    for (name, value) in fields(failure, diff.is_some()) {
        let value = value.replace('\n', "\n            ");
        body += &format!("{} {value}\n", paint(DIM, format!("{name:>10}:")));
    }
    body += &indent(&diff.unwrap_or_default(), "");
    body += &indent(
        &excerpt(failure.message.as_deref().unwrap_or_default(), 30, 400),
        "",
    );
    body += &indent(
        &frames(failure, |frame| links.place(&frame.file, frame.line)),
        "  ",
    );
    format!(
        "\n{} at {}  {}\n{}",
        paint(RED.bold(), format!("✗ {}", title(failure.kind))),
        links.place(&failure.file, failure.line),
        paint(BOLD, one_line(context, 160)),
        indent(&body, "  ")
    )
}

pub fn short(failure: &Failure, links: &Links) -> String {
    format!(
        "{} {}: {}",
        paint(RED, '✗'),
        links.place(&failure.file, failure.line),
        headline(failure)
    )
}

pub fn critical(error: &CriticalError, links: &Links) -> String {
    let message = excerpt(&error.message, 60, 400);
    let title = match error.kind {
        CriticalKind::WorldAge => return format!("{} {message}", paint(YELLOW, "↻ Restart:")),
        CriticalKind::ParseError => "✗ Parse error",
        CriticalKind::Setup => "error:",
    };
    let title = paint(RED.bold(), title);
    let Some(file) = &error.file else {
        return format!("{title} {message}");
    };
    let line = error.line.unwrap_or(1);
    let column = error
        .column
        .map(|column| format!(":{column}"))
        .unwrap_or_default();
    let source = source(&links.root.join(file), line, error.column, None).unwrap_or_default();
    format!(
        "\n{title} at {}{column}\n{}",
        links.place(file, line),
        indent(&(source + &message), "  ")
    )
}

/// The line among its neighbours, marked at the column, else under the expression, else whole.
fn source(
    path: &Utf8Path,
    line: u32,
    column: Option<u32>,
    expression: Option<&str>,
) -> Option<String> {
    let text = source_text(Some(path).filter(|path| path.extension() == Some("jl"))?)?;
    let at = (line as usize).checked_sub(1)?;
    let first = at.saturating_sub(2);
    let raw: Vec<_> = text.lines().skip(first).take(at - first + 2).collect();
    let lines: Vec<_> = raw.iter().map(|line| clean(line)).collect();
    let marked = lines.get(at - first)?;

    let found =
        expression.and_then(|expression| Some((marked.find(expression)?, expression.len())));
    let (start, length) = match (column, found) {
        (Some(column), _) => {
            let before: String = raw[at - first]
                .chars()
                .take(column.saturating_sub(1) as usize)
                .collect();
            (marked.floor_char_boundary(clean(&before).len()), 0)
        }
        (None, Some(found)) => found,
        (None, None) => (
            marked.len() - marked.trim_start().len(),
            marked.trim().len(),
        ),
    };
    // Long lines are trimmed around the mark, as a line that wraps would lose it.
    let window = io::stdout()
        .is_terminal()
        .then(crossterm::terminal::window_size);
    let columns = window
        .and_then(Result::ok)
        .map_or(0, |window| usize::from(window.columns));
    let width = if columns < NARROWEST {
        DEFAULT_TERM_WIDTH
    } else {
        columns - 2
    };
    let room = width.saturating_sub(start + GUTTER).max(GUTTER);
    let length = marked[start..].floor_char_boundary(length.min(room));
    let start = start
        + lines[..at - first]
            .iter()
            .map(|line| line.len() + 1)
            .sum::<usize>();
    let snippet = Snippet::source(lines.join("\n"))
        .line_start(first + 1)
        .fold(false)
        .annotation(AnnotationKind::Primary.span(start..start + length));
    let renderer = Renderer::styled()
        .decor_style(DecorStyle::Unicode)
        .line_num(DIM)
        .term_width(width);
    Some(renderer.render(&[Group::with_level(Level::ERROR).element(snippet)]) + "\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &str = "([a1 ,\t\r\n\\[\\]\x1b\0é向\u{301}\u{200d}\u{202e}\u{feff}]|\\\\n|x{90}|向{90}| {60}){0,12}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_renders_and_cannot_steer_the_terminal(
            text in TEXT,
            other in TEXT,
            line in 0..4_u32,
            column in prop::option::of(0..200_u32),
        ) {
            let file = tempfile::NamedTempFile::with_suffix(".jl").unwrap();
            std::fs::write(&file, &text).unwrap();
            let excerpt = source(Utf8Path::from_path(file.path()).unwrap(), line, column, Some(&other));
            let failure = serde_json::json!({
                "kind": "fail", "file": "", "line": 1, "evaluated": "", "expected": text, "actual": other,
            });
            let diff = difference(&serde_json::from_value(failure).unwrap());
            let shown = excerpt.unwrap_or_default() + &diff.unwrap_or_default();
            prop_assert!(!shown.contains(['\0', '\r']) && !shown.contains("\x1b]"));
        }
    }
}
