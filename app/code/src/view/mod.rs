//! One file's diff as a reviewer sees it: which lines are shown, their colours, and their changed words.

mod highlight;
mod limits;
mod words;

use std::ops::{Range, RangeInclusive};

use crewdeck_model::brief::mask_code;
use crewdeck_model::diff::{Line, Side, parse_lines};

pub use self::highlight::Syntax;
pub use self::limits::{Fold, context_lines};
use self::limits::{LINE_CHARS, MOST_ROWS};

pub const CONTEXT: usize = 3;

/// What a reader has asked of one file.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// Lines to show beside the changes, such as those that a comment is about.
    pub lines: Vec<(Side, RangeInclusive<u32>)>,
    /// It is to be shown although it would be folded.
    pub is_unfolded: bool,
    pub ignores_whitespace: bool,
    pub masks_secrets: bool,
}

#[derive(Debug, Default)]
pub struct FileView {
    pub rows: Vec<Row>,
    /// Every line ends in CRLF, and no row shows that.
    pub has_crlf: bool,
}

#[derive(Debug, PartialEq)]
pub enum Row {
    Line(ShownLine),
    /// Unchanged lines that are left out, by their new numbers. Those of a very large file were never read.
    Gap {
        lines: RangeInclusive<u32>,
        can_open: bool,
    },
}

#[derive(Debug, PartialEq)]
pub struct ShownLine {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub pieces: Vec<Piece>,
    /// How many characters were cut from its end.
    pub cut: usize,
    pub lacks_newline: bool,
}

#[derive(Debug, PartialEq)]
pub struct Piece {
    pub text: String,
    pub syntax: Option<Syntax>,
    pub is_changed: bool,
}

/// `patch` has all of the file as context, unless the file is very large. This takes CPU time, so call it off
/// the threads that serve requests.
pub fn view(path: &str, patch: &str, wanted: &Wanted) -> Result<FileView, Fold> {
    let mut lines = parse_lines(patch);
    let shown = shown_lines(&lines, wanted);
    if shown.len() > MOST_ROWS {
        return Err(Fold::TooManyLines);
    }
    let has_crlf = strip_crlf(&mut lines);
    lines.truncate(shown.last().map_or(0, |last| last + 1).max(1));
    let cuts: Vec<_> = lines.iter_mut().map(|line| cut_long(&mut line.text)).collect();
    if let Some(cut) =
        shown.iter().map(|index| cuts[*index]).max().filter(|cut| *cut > 0 && !wanted.is_unfolded)
    {
        return Err(Fold::LongLine(LINE_CHARS + cut));
    }
    if wanted.masks_secrets {
        mask_code(lines.iter_mut().map(|line| &mut line.text));
    }
    let colours = highlight::colours(path, &lines);
    let changed = words::changed(&lines);

    let mut rows = Vec::new();
    let mut next_number = 1;
    let mut next_index = 0;
    for index in shown {
        let line = &lines[index];
        // A removed line has no new number, so a gap before it ends at the line before it.
        let number = line.new.or_else(|| Some(lines[..index].last()?.new? + 1)).unwrap_or(next_number);
        if number > next_number {
            rows.push(Row::Gap { lines: next_number..=number - 1, can_open: index > next_index });
        }
        next_number = number + u32::from(line.new.is_some());
        next_index = index + 1;
        rows.push(Row::Line(ShownLine {
            old: line.old,
            new: line.new,
            pieces: pieces(&line.text, &colours[index], &changed[index]),
            cut: cuts[index],
            lacks_newline: line.lacks_newline && line.is_changed(),
        }));
    }
    let last_number = last_new_number(patch);
    if last_number >= next_number && !rows.is_empty() {
        rows.push(Row::Gap { lines: next_number..=last_number, can_open: true });
    }
    Ok(FileView { rows, has_crlf })
}

fn last_new_number(patch: &str) -> u32 {
    let last = crewdeck_model::diff::parse_hunks(patch).pop();
    last.map_or(0, |hunk| (hunk.new_start + hunk.new_lines).saturating_sub(1))
}

/// Returns the indices of the changed lines and of the wanted ones, each with its context.
fn shown_lines(lines: &[Line], wanted: &Wanted) -> Vec<usize> {
    let is_wanted = |line: &Line| {
        line.is_changed()
            || wanted.lines.iter().any(|(side, range)| line.number(*side).is_some_and(|n| range.contains(&n)))
    };
    let mut shown = Vec::new();
    let mut next = 0;
    for (index, _) in lines.iter().enumerate().filter(|(_, line)| is_wanted(line)) {
        let first = index.saturating_sub(CONTEXT);
        // A gap of one line would take as much room as the line.
        let first = if first <= next + 1 { next } else { first };
        next = lines.len().min(index + CONTEXT + 1);
        shown.extend(first..next);
    }
    shown
}

/// Where only some lines end in CRLF, they keep it, and it is shown.
fn strip_crlf(lines: &mut [Line]) -> bool {
    let mut ended = lines.iter().filter(|line| !line.lacks_newline).peekable();
    let has_crlf = ended.peek().is_some() && ended.all(|line| line.text.ends_with('\r'));
    for line in lines.iter_mut().filter(|line| has_crlf && !line.lacks_newline) {
        line.text.pop();
    }
    has_crlf
}

/// Returns how many characters it cut.
fn cut_long(text: &mut String) -> usize {
    let end = text.char_indices().nth(LINE_CHARS).map(|(at, _)| at);
    end.map_or(0, |end| text.split_off(end).chars().count())
}

/// Splits a line wherever its colour changes, or a changed word begins or ends.
fn pieces(text: &str, colours: &[(Range<usize>, Syntax)], changed: &[Range<usize>]) -> Vec<Piece> {
    let ranges = colours.iter().map(|(range, _)| range).chain(changed);
    let mut edges: Vec<_> =
        ranges.flat_map(|range| [range.start, range.end]).chain([0, text.len()]).collect();
    edges.sort_unstable();
    edges.dedup();
    let piece = |edges: &[usize]| {
        Some(Piece {
            text: text.get(edges[0]..edges[1])?.to_owned(),
            syntax: colours.iter().find(|(range, _)| range.contains(&edges[0])).map(|(_, syntax)| *syntax),
            is_changed: changed.iter().any(|range| range.contains(&edges[0])),
        })
    };
    edges.windows(2).filter_map(piece).collect()
}

#[cfg(test)]
mod tests;
