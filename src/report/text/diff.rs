//! Where two large values differ.

use std::time::Duration;

use anstyle::Style;
use similar::{ChangeTag, TextDiff};

use super::color::{DIM, GREEN, RED, paint};
use super::{clean, clip, plural};

/// Values up to this long are easier to compare whole.
const SMALL: usize = 40;
/// Two cuts are at the same place if this many characters before them agree.
const CUT: usize = 20;
const HUNKS: usize = 5;
const LINES: usize = 12;
/// Past this the diff gets coarser. Values as workers cut them need far less, even on a busy machine.
const TIME_LIMIT: Duration = Duration::from_millis(250);

/// Nothing for small values, and for those that print alike.
pub fn diff(expected: &str, actual: &str) -> Option<String> {
    if expected.len().max(actual.len()) <= SMALL || expected == actual {
        return None;
    }
    let (expected, actual) = (clean(expected), clean(actual));
    let (old, new) = (lines(&expected), lines(&actual));
    let mut hunks = if old.len().max(new.len()) > 2 {
        line_hunks(&old, &new)
    } else {
        word_hunks(&expected, &actual)
    };
    // The worker cuts two long values at one length, which is not at one place in both.
    let is_cut = expected.ends_with('…') && actual.ends_with('…');
    if is_cut
        && hunks.len() > 1
        && expected
            .chars()
            .rev()
            .take(CUT)
            .ne(actual.chars().rev().take(CUT))
    {
        hunks.pop();
    }
    let mut text = format!(
        "{}  {}\n",
        paint(GREEN, "- expected"),
        paint(RED, "+ actual")
    );
    text += &hunks[..hunks.len().min(HUNKS)].join("\n");
    if hunks.len() > HUNKS {
        text += &paint(
            DIM,
            format!("… and {}", plural(hunks.len() - HUNKS, "more difference")),
        );
    }
    Some(text)
}

/// Julia shows a string on one line, with its line breaks escaped.
fn lines(value: &str) -> Vec<&str> {
    value
        .lines()
        .flat_map(|line| line.split_inclusive("\\n"))
        .collect()
}

fn line_hunks(old: &[&str], new: &[&str]) -> Vec<String> {
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_slices(old, new);
    let hunks = diff.grouped_ops(2).into_iter().map(|ops| {
        let mut text = String::new();
        for changes in ops
            .iter()
            .map(|op| diff.iter_changes(op).collect::<Vec<_>>())
        {
            for side in changes.chunk_by(|a, b| a.tag() == b.tag()) {
                let (sign, style) = mark(side[0].tag());
                for change in side.iter().take(LINES) {
                    text += &(paint(style, format!("{sign} {}", clip(change.value(), 160))) + "\n");
                }
                if side.len() > LINES {
                    text +=
                        &(paint(style, format!("{sign} … and {} more", side.len() - LINES)) + "\n");
                }
            }
        }
        text
    });
    hunks.collect()
}

/// Each place that differs as a pair of lines, with a little of what surrounds it.
fn word_hunks(expected: &str, actual: &str) -> Vec<String> {
    let (old, new) = (words(expected), words(actual));
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_slices(&old, &new);
    let hunks = diff.grouped_ops(9).into_iter().map(|ops| {
        let side = |tag: ChangeTag, words: &[&str]| {
            let (sign, style) = mark(tag);
            let range = |op: &similar::DiffOp| {
                if tag == ChangeTag::Delete {
                    op.old_range()
                } else {
                    op.new_range()
                }
            };
            let shown = &ops[..ops.len().min(LINES)];
            let mut line = paint(
                style,
                format!("{sign} {}", if range(&ops[0]).start > 0 { "…" } else { "" }),
            );
            for op in shown {
                let style = if op.tag() == similar::DiffTag::Equal {
                    style
                } else {
                    style.invert()
                };
                line += &paint(
                    style,
                    clip(&words[range(op)].concat().replace('\n', " "), 100),
                );
            }
            let cut = shown.last().is_some_and(|op| range(op).end < words.len());
            line + &paint(style, if cut { "…" } else { "" }) + "\n"
        };
        side(ChangeTag::Delete, &old) + &side(ChangeTag::Insert, &new)
    });
    hunks.collect()
}

/// Names and numbers whole, and every other character alone.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    for (at, mark) in text.match_indices(|c: char| !c.is_alphanumeric() && c != '.' && c != '_') {
        words.extend([&text[start..at], mark]);
        start = at + mark.len();
    }
    words.push(&text[start..]);
    words.retain(|word| !word.is_empty());
    words
}

fn mark(tag: ChangeTag) -> (char, Style) {
    match tag {
        ChangeTag::Delete => ('-', GREEN),
        ChangeTag::Insert => ('+', RED),
        ChangeTag::Equal => (' ', DIM),
    }
}
