//! From the log of a failed Actions job to the lines that say what failed and why. The log comes in pieces of any
//! size, and the memory that it takes does not grow with it.

mod excerpt;
mod signature;
mod signs;
mod step;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use self::excerpt::{EXCERPT_CHARS, Excerpt};
pub use self::signature::Signature;
pub use self::step::Step;
use crate::Time;
use crate::text::{BOM, visible};

/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 1_500;
/// A job goes on after a step that may fail, and runs its `always()` steps after one that may not. Of more
/// failed steps than this, the first and the last ones are kept.
const FAILED_STEPS: usize = 3;
const STEP_OPENS: &str = "##[group]Run ";

#[derive(Default)]
pub struct LogReader {
    unfinished_line: Vec<u8>,
    /// A line that opens a step, unless the next one shows that a script has printed it.
    possible_opening: Option<String>,
    step: Step,
    failed: VecDeque<Step>,
    /// This stands in if no step ends with an error, as in a log that is cut off.
    likeliest: Option<Step>,
}

impl LogReader {
    pub fn feed(&mut self, bytes: &[u8]) {
        // A progress bar ends its lines with a carriage return alone.
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let room = LINE_BYTES.saturating_sub(self.unfinished_line.len());
            self.unfinished_line.extend_from_slice(&piece[..piece.len().min(room)]);
            if matches!(piece.last(), Some(b'\n' | b'\r')) {
                self.end_line();
            }
        }
    }

    /// Returns the steps that ended with an error, in their order. It returns none only for a log with no text.
    pub fn finish(mut self) -> Vec<Step> {
        self.end_line();
        self.end_step(Step::default());
        if self.failed.is_empty() { self.likeliest.into_iter().collect() } else { self.failed.into() }
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.unfinished_line);
        let line = String::from_utf8_lossy(&bytes);
        let (time, raw) = split_time(line.trim_start_matches(BOM));
        let mut raw = raw.trim_end();
        if bytes.len() == LINE_BYTES {
            // Half of a secret cannot be recognised, so the word that was cut goes.
            raw = raw.rsplit_once(' ').map_or("…", |(whole_words, _)| whole_words);
        }
        if !raw.is_empty() {
            self.take_line(raw, time);
        }
        self.unfinished_line = bytes;
        self.unfinished_line.clear();
    }

    fn take_line(&mut self, raw: &str, time: &str) {
        let is_plain = raw.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let text = if is_plain { raw.to_owned() } else { visible(raw).trim_end().to_owned() };
        if let Some(command) = self.possible_opening.take()
            && continues_a_header(&text, &command)
        {
            self.end_step(Step::running(&command));
        }
        if let Some(command) = text.strip_prefix(STEP_OPENS) {
            self.possible_opening = Some(command.to_owned());
        } else if matches!(text.as_str(), "Post job cleanup." | "Cleaning up orphan processes") {
            self.end_step(Step::cleaning_up());
        } else {
            self.step.add(text, || time.parse::<Time>().ok());
        }
    }

    fn end_step(&mut self, next: Step) {
        let step = std::mem::replace(&mut self.step, next);
        if step.has_failed() {
            if self.failed.len() == FAILED_STEPS {
                self.failed.remove(1);
            }
            self.failed.push_back(step);
        } else if step.suspicion() > 0
            && Some(step.suspicion()) >= self.likeliest.as_ref().map(Step::suspicion)
        {
            self.likeliest = Some(step);
        }
    }
}

/// Returns an excerpt's first line that reads as an error.
pub fn likeliest_line(excerpt: &str) -> Option<&str> {
    excerpt.lines().find(|line| signs::sign_of(line) >= signs::Sign::Strong)
}

/// The runner repeats a script after its first line, and lists an action's inputs.
fn continues_a_header(line: &str, command: &str) -> bool {
    line.trim() == command.trim()
        || ["with:", "env:", "shell: ", "##[endgroup]"].iter().any(|start| line.starts_with(start))
}

/// Returns the time that opens a line, and the rest. The further lines of a message have no time.
fn split_time(line: &str) -> (&str, &str) {
    let (first, rest) = line.split_once([' ', '\r', '\n']).unwrap_or((line, ""));
    let is_time = (20..=30).contains(&first.len()) && first.ends_with('Z') && first.get(10..11) == Some("T");
    if is_time { (first, rest) } else { ("", line) }
}
