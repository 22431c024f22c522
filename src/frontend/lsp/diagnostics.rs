//! Marks, as an editor wants them.

use camino::Utf8Path;
use tower_lsp_server::ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Position, Range,
};

use super::findings::Mark;
use super::workspace::Workspace;
use crate::event::Frame;
use crate::report::source_text;

pub fn diagnostics(workspace: &Workspace, file: &Utf8Path, marks: &[Mark]) -> Vec<Diagnostic> {
    // A file that is gone still gets its marks, with no width.
    let text = source_text(&workspace.path_of(file)).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let related = |frame: &Frame| {
        Some(DiagnosticRelatedInformation {
            location: Location::new(workspace.uri_of(&frame.file)?, range(&[], frame.line, None)),
            message: frame.function.clone(),
        })
    };
    let diagnostic = |mark: &Mark| Diagnostic {
        range: range(&lines, mark.line, mark.column),
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some("revloop".to_owned()),
        message: mark.message.clone(),
        related_information: (!mark.frames.is_empty())
            .then(|| mark.frames.iter().filter_map(related).collect()),
        ..Default::default()
    };
    marks.iter().map(diagnostic).collect()
}

/// From the column, or else the end of the indentation, to the end of the line; in UTF-16.
fn range(lines: &[&str], line: u32, column: Option<u32>) -> Range {
    let index = line.saturating_sub(1);
    let text = lines.get(index as usize).map_or("", |text| text.trim_end());
    let before = match column {
        Some(column) => column.saturating_sub(1) as usize,
        None => text.chars().take_while(|c| c.is_whitespace()).count(),
    };
    let after = |characters| {
        let units: usize = text.chars().take(characters).map(char::len_utf16).sum();
        Position::new(index, units as u32)
    };
    Range::new(after(before), after(usize::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_count_utf16_and_stay_inside_the_line() {
        let span = |line, column| {
            let Range { start, end } = range(&["", "  𝑥 = )  "], line, column);
            (start.line, start.character, end.character)
        };
        assert_eq!(span(2, None), (1, 2, 8));
        assert_eq!(span(2, Some(7)), (1, 7, 8));
        assert_eq!(span(2, Some(99)), (1, 8, 8));
        assert_eq!(span(0, None), (0, 0, 0));
        assert_eq!(span(9, Some(3)), (8, 0, 0));
    }
}
