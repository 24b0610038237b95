//! What is kept of one step's output: its script, its end, and its error lines with the lines around them.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::signs::{Sign, is_file_heading, is_library_frame, sign_of};
use crate::Time;

const SCRIPT_LINES: usize = 12;
const LAST_LINES: usize = 60;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 25;
/// Of each sign, this many reports are kept from the step's start, and as many from its end.
const REPORTS: usize = 30;
/// Lines that differ only in names and numbers are kept this often.
const REPEATS: u32 = 6;
const SHAPES: usize = 10_000;

pub(super) struct Line {
    pub number: u64,
    pub text: String,
    pub sign: Sign,
}

/// An error line, with the lines around it.
pub(super) struct Report {
    pub line: Arc<Line>,
    pub before: Vec<Arc<Line>>,
    pub after: Vec<Arc<Line>>,
    /// How many lines of its shape came before it.
    pub repeats: u32,
}

#[derive(Default)]
pub struct Step {
    /// When the runner last marked an error in it.
    pub failed_at: Option<Time>,
    pub(super) script: Vec<String>,
    pub(super) last_lines: VecDeque<Arc<Line>>,
    /// The weak, the strong and the marked ones.
    pub(super) reports: [VecDeque<Report>; 3],
    header: Header,
    file_heading: Option<Arc<Line>>,
    shapes: HashMap<u64, u32>,
    lines: u64,
    last_marked: Option<u64>,
    has_exit_code: bool,
    is_clean_up: bool,
}

#[derive(Default, PartialEq)]
enum Header {
    Script,
    /// The step's inputs and environment are never kept.
    Settings,
    #[default]
    Over,
}

impl Step {
    pub(super) fn running(command: &str) -> Self {
        Self { script: vec![command.to_owned()], header: Header::Script, ..Self::default() }
    }

    pub(super) fn cleaning_up() -> Self {
        Self { is_clean_up: true, ..Self::default() }
    }

    /// A step that passes can have marked errors too, but does not end with one.
    pub(super) fn has_failed(&self) -> bool {
        self.has_exit_code || self.last_marked.is_some_and(|number| self.lines - number <= 2)
    }

    /// Says how likely it is to be the step that failed, when none says so. Zero means that it is not.
    pub(super) fn suspicion(&self) -> u8 {
        match self.last_marked {
            Some(_) => 2,
            None => u8::from(!self.is_clean_up && (self.lines > 0 || !self.script.is_empty())),
        }
    }

    pub(super) fn add(&mut self, text: String, time: impl FnOnce() -> Option<Time>) {
        if let Some(message) = text.strip_prefix("##[error]") {
            self.header = Header::Over;
            self.has_exit_code |= is_exit_code(message);
            self.last_marked = Some(self.lines + 1);
            self.failed_at = time().or(self.failed_at);
            let sign = if is_exit_code(message) { Sign::None } else { Sign::Marked };
            self.keep(message.to_owned(), sign);
        } else if self.header != Header::Over {
            self.add_to_header(text);
        } else if let Some(tagged) = text.strip_prefix("##[") {
            match tagged.split_once(']') {
                Some(("warning" | "notice", message)) => self.keep(message.to_owned(), Sign::Harmless),
                Some(("group" | "command", message)) => self.keep(message.to_owned(), sign_of(message)),
                _ => {}
            }
        } else if !text.is_empty() && !is_library_frame(&text) {
            let sign = sign_of(&text);
            self.keep(text, sign);
        }
    }

    fn add_to_header(&mut self, text: String) {
        if text == "##[endgroup]" {
            self.header = Header::Over;
        } else if text == "with:" || text == "env:" || text.starts_with("shell: ") {
            self.header = Header::Settings;
        } else if self.header == Header::Script
            && self.script.len() < SCRIPT_LINES
            && !text.is_empty()
            && text != self.script[0]
        {
            self.script.push(text);
        }
    }

    fn keep(&mut self, text: String, sign: Sign) {
        self.lines += 1;
        let line = Arc::new(Line { number: self.lines, text, sign });
        for reports in &mut self.reports {
            let is_near = |report: &&mut Report| line.number - report.line.number <= LINES_AFTER as u64;
            reports.iter_mut().rev().take_while(is_near).for_each(|report| report.after.push(line.clone()));
        }
        if sign >= Sign::Weak {
            self.add_report(&line);
        } else if !line.text.contains(' ') && is_file_heading(&line.text) {
            self.file_heading = Some(line.clone());
        }
        if self.last_lines.len() == LAST_LINES {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(line);
    }

    fn add_report(&mut self, line: &Arc<Line>) {
        if self.shapes.len() == SHAPES {
            self.shapes.clear();
        }
        let count = self.shapes.entry(shape(&line.text)).or_default();
        let repeats = std::mem::replace(count, count.saturating_add(1));
        if repeats >= REPEATS {
            return;
        }
        let mut before: Vec<_> = self.last_lines.iter().rev().take(LINES_BEFORE).cloned().collect();
        // ESLint and others give only a line and a column, under the file's name.
        if line.text.trim_start().starts_with(|first: char| first.is_ascii_digit())
            && line.text.contains("  error  ")
        {
            before = self.file_heading.iter().cloned().collect();
        }
        let reports = &mut self.reports[line.sign as usize - Sign::Weak as usize];
        if reports.len() == 2 * REPORTS {
            reports.remove(REPORTS);
        }
        reports.push_back(Report { line: line.clone(), before, after: Vec::new(), repeats });
    }
}

fn is_exit_code(message: &str) -> bool {
    message.starts_with("Process completed with exit code")
}

/// Returns a hash of a line's plain words, without the paths, the names and the numbers in it.
fn shape(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for word in line.split_whitespace() {
        let word = word.trim_end_matches([':', ',', '.']);
        if word.chars().all(char::is_alphabetic) {
            word.hash(&mut hasher);
        }
    }
    hasher.finish()
}
