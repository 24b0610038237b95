//! Marking the words that differ between a removed line and the line that replaces it.

use std::ops::Range;

use crewdeck_model::diff::Line;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Comparing takes time with the square of a line's words, and with the square of a change's lines.
const MOST_WORDS: usize = 400;
const LOOK_AHEAD: usize = 8;
/// Lines that share less of their text than this are different lines, and marks would be noise.
const LEAST_SHARED: f32 = 0.4;

type Marks = Vec<Range<usize>>;

/// Returns the changed ranges of each line.
pub fn changed(lines: &[Line]) -> Vec<Marks> {
    let mut marks = vec![Marks::new(); lines.len()];
    let mut start = 0;
    for run in lines.chunk_by(|a, b| a.is_changed() == b.is_changed()) {
        let removed = run.iter().take_while(|line| line.new.is_none()).count();
        let mut next_added = start + removed;
        for old in start..start + removed {
            let candidates = (next_added..start + run.len()).take(LOOK_AHEAD);
            let compared =
                candidates.filter_map(|new| Some((new, compare(&lines[old].text, &lines[new].text)?)));
            if let Some((new, (_, in_old, in_new))) = compared.min_by(|(_, a), (_, b)| b.0.total_cmp(&a.0)) {
                marks[old] = in_old;
                marks[new] = in_new;
                next_added = new + 1;
            }
        }
        start += run.len();
    }
    marks
}

/// Returns the share that two lines have in common and the marks of each, unless they are too different.
fn compare(old: &str, new: &str) -> Option<(f32, Marks, Marks)> {
    let sides = [words(old), words(new)];
    if sides.iter().any(|words| words.len() > MOST_WORDS) {
        return None;
    }
    let mut marks = [Marks::new(), Marks::new()];
    let mut offsets = [0, 0];
    let mut shared = 0;
    for step in capture_diff_slices(Algorithm::Myers, &sides[0], &sides[1]) {
        for (side, range) in [step.old_range(), step.new_range()].into_iter().enumerate() {
            let words = &sides[side][range];
            let start = offsets[side];
            offsets[side] += words.iter().map(|word| word.len()).sum::<usize>();
            if step.tag() == DiffTag::Equal {
                shared += words.iter().map(|word| word.trim().len()).sum::<usize>();
            } else if !words.is_empty() {
                add_mark(&mut marks[side], start..offsets[side]);
            }
        }
    }
    let all: usize = sides.iter().flatten().map(|word| word.trim().len()).sum();
    let share = if all == 0 { 1.0 } else { shared as f32 / all as f32 };
    let [in_old, in_new] = marks;
    (share >= LEAST_SHARED).then_some((share, in_old, in_new))
}

/// Marks that only one character parts read better as one.
fn add_mark(marks: &mut Marks, mark: Range<usize>) {
    match marks.last_mut() {
        Some(last) if mark.start <= last.end + 1 => last.end = mark.end,
        _ => marks.push(mark),
    }
}

/// A word is a run of letters and digits, a run of spaces, or any other character by itself.
fn words(text: &str) -> Vec<&str> {
    let is_letter = |letter: char| letter == '_' || letter.is_alphanumeric() && letter < '\u{2e80}';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let joins = |next: char| is_letter(first) && is_letter(next) || first == ' ' && next == ' ';
        let end = rest.find(|next| !joins(next)).unwrap_or(rest.len()).max(first.len_utf8());
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}
