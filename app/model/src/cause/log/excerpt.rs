//! Choosing the lines of the failed steps that fit. Each kept line gets a score, and the best ones are taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::signs::{Sign, is_total};
use super::step::{Line, Report};
use super::{Signature, Step};
use crate::brief::{mask_code, redact};
use crate::text::{abridged, cut_middle, one_line};

/// This leaves room, within a cause's limit, for what Crewdeck says of the log.
pub const EXCERPT_CHARS: usize = 3_750;
const LINE_CHARS: usize = 300;
const SHORT_LINE: usize = 24;
const SCRIPT_CHARS: usize = 300;
const GAP: &str = "…\n";
/// The end of a step with no error line tells it from another by this many lines.
const TELLING_LINES: usize = 6;

/// The scores of a weak, a strong and a marked error line, and of a step's last line.
const REPORT_SCORES: [i64; 3] = [62, 100, 110];
const END_SCORE: i64 = 104;
/// A line loses this much for each line between it and its error line or the end.
const FOR_A_LINE_AFTER: i64 = 4;
const FOR_A_LINE_BEFORE: i64 = 14;
const FOR_A_LINE_FROM_THE_END: i64 = 3;
/// A report loses this much for each one between it and the first or the last, and for each earlier one like it.
const FOR_A_REPORT: i64 = 2;
const FOR_A_REPEAT: i64 = 22;
const FOR_BEING_HARMLESS: i64 = 45;
/// Lines that score less are left out even where there is room.
const LEAST_SCORE: i64 = 25;
/// Beside real error lines, a step's end reaches back over this many harmless ones, and a weak one brings this many more.
const HARMLESS_AT_THE_END: usize = 2;
const WEAK_CONTEXT: usize = 2;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Excerpt {
    /// Secrets are masked in it.
    pub text: String,
    pub signature: Signature,
}

impl Excerpt {
    /// `job` is the job's name, whose matrix values do not make one failure differ from another.
    pub fn of(steps: &[Step], job: &str) -> Self {
        // The shorter ones come first, so that what they leave goes to the others.
        let mut by_length: Vec<_> = steps.iter().enumerate().collect();
        by_length.sort_by_cached_key(|(_, step)| of_step(step, EXCERPT_CHARS).len());
        let mut room = EXCERPT_CHARS;
        let mut parts = BTreeMap::new();
        for (done, (index, step)) in by_length.into_iter().enumerate() {
            let part = of_step(step, room / (steps.len() - done) - 1);
            room = room.saturating_sub(part.chars().count() + 1).max(steps.len());
            parts.insert(index, part);
        }
        let text = redact(parts.into_values().collect::<Vec<_>>().join("\n").trim_end());
        let telling: Vec<_> = steps.iter().flat_map(telling_lines).collect();
        Self { text: abridged(&text, EXCERPT_CHARS).into_owned(), signature: Signature::of(&telling, job) }
    }
}

fn of_step(step: &Step, room: usize) -> String {
    let scored = scored_lines(step);
    let mut texts: Vec<_> = scored.iter().map(|(line, _)| line.text.clone()).collect();
    mask_code(&mut texts);
    let texts: Vec<_> = texts.iter().map(|text| cut_middle(text, LINE_CHARS, |_| " … ".into())).collect();

    // A step that prints nearly nothing has its cause in its script.
    let script_chars = if scored.len() < TELLING_LINES { room / 2 } else { SCRIPT_CHARS.min(room / 4) };
    let mut excerpt = script(step, script_chars);
    let mut left = room.saturating_sub(excerpt.chars().count());

    let mut best_first: Vec<_> = (0..scored.len()).filter(|index| scored[*index].1 >= LEAST_SCORE).collect();
    best_first.sort_by_key(|index| Reverse(scored[*index].1));
    let mut said = HashSet::new();
    let mut chosen = Vec::new();
    for index in best_first {
        let cost = texts[index].chars().count() + 1 + GAP.chars().count();
        // A short line, such as a brace, is a repeat only if the line before it is one too.
        let words = texts[index].trim();
        let after = if words.len() < SHORT_LINE { texts[index.saturating_sub(1)].trim() } else { "" };
        if cost <= left && said.insert((after, words)) {
            left -= cost;
            chosen.push(index);
        }
    }

    chosen.sort_unstable();
    let mut next = 1;
    for index in chosen {
        let number = scored[index].0.number;
        if number != next {
            excerpt += GAP;
        }
        excerpt += &texts[index];
        excerpt += "\n";
        next = number + 1;
    }
    excerpt
}

fn script(step: &Step, room: usize) -> String {
    let mut text = String::new();
    for line in &step.script {
        let mark = if text.is_empty() { "Run" } else { "   " };
        let line = format!("{mark} {}\n", one_line(&redact(line), SCRIPT_CHARS.min(room).saturating_sub(5)));
        if text.chars().count() + line.chars().count() > room {
            break;
        }
        text += &line;
    }
    text
}

/// Returns every kept line with its best score, in the log's order.
fn scored_lines(step: &Step) -> Vec<(&Line, i64)> {
    let mut scores = BTreeMap::<u64, (&Line, i64)>::new();
    let mut offers = Vec::new();
    let has_errors = step.reports[1..].iter().any(|reports| !reports.is_empty());
    let mut harmless = 0;
    for (line, distance) in step.last_lines.iter().rev().zip(0..) {
        harmless += usize::from(line.sign == Sign::Harmless);
        if has_errors && harmless > HARMLESS_AT_THE_END {
            break;
        }
        offers.push((&**line, END_SCORE - distance * FOR_A_LINE_FROM_THE_END));
    }
    for (reports, best) in step.reports.iter().zip(REPORT_SCORES) {
        let distinct = reports.iter().filter(|report| report.repeats == 0).count() as i64;
        let mut earlier = 0;
        for report in reports {
            let from_an_end = earlier.min(distinct - earlier).max(0);
            earlier += i64::from(report.repeats == 0);
            let score = best - from_an_end * FOR_A_REPORT - i64::from(report.repeats) * FOR_A_REPEAT;
            let is_noise = has_errors && report.line.sign == Sign::Weak;
            offers.extend(around(report, score).take(if is_noise { 1 + WEAK_CONTEXT } else { usize::MAX }));
        }
    }
    for (line, score) in offers {
        let score = if line.sign == Sign::Harmless { score - FOR_BEING_HARMLESS } else { score };
        let best = &mut scores.entry(line.number).or_insert((line, score)).1;
        *best = score.max(*best);
    }
    scores.into_values().collect()
}

/// A report goes on until a line that is harmless, or that begins another.
fn around(report: &Report, score: i64) -> impl Iterator<Item = (&Line, i64)> {
    let belongs = |line: &&std::sync::Arc<Line>| {
        line.sign != Sign::Harmless && line.sign < report.line.sign.max(Sign::Strong)
    };
    let before = report.before.iter().take_while(belongs).zip(1..);
    let after = report.after.iter().take_while(belongs).zip(1..);
    std::iter::once((&*report.line, score))
        .chain(after.map(move |(line, distance)| (&**line, score - distance * FOR_A_LINE_AFTER)))
        .chain(before.map(move |(line, distance)| (&**line, score - distance * FOR_A_LINE_BEFORE)))
}

/// Returns the lines by which one failure is told from another.
fn telling_lines(step: &Step) -> Vec<&str> {
    let [_, strong, marked] = &step.reports;
    let errors = strong.iter().chain(marked).map(|report| report.line.text.as_str());
    let errors: Vec<_> = errors.filter(|line| !is_total(line)).collect();
    if !errors.is_empty() {
        return errors;
    }
    let end = step.last_lines.iter().rev().take(TELLING_LINES).map(|line| line.text.as_str());
    step.script.iter().take(1).map(String::as_str).chain(end).collect()
}
