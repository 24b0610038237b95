//! The tests in one version of a file. Their extents are taken from the indentation, which holds for any
//! formatted code, and needs no grammar for each language.

use std::ops::Range;

use crewdeck_model::diff::Side;
use crewdeck_model::text::BOM;
use regex::Captures;

use super::WholeFile;
use super::language::Language;

/// A decorator is looked for this many lines above a test.
const DECORATOR_LINES: usize = 200;

pub struct CodeLine {
    pub number: u32,
    /// Its place among the diff's lines. A line that did not change has the same one in both versions.
    pub place: usize,
    pub is_changed: bool,
    /// The line without its comments.
    pub code: String,
    /// The same, with only a `"` for each string.
    pub bare: String,
}

impl CodeLine {
    pub fn indent(&self) -> usize {
        self.bare.len() - self.bare.trim_start().len()
    }

    pub fn is_blank(&self) -> bool {
        self.bare.trim().is_empty()
    }
}

pub struct Test {
    pub name: String,
    /// The index of the line that opens it.
    pub opening: usize,
    /// The indexes of its lines, with its decorators.
    pub lines: Range<usize>,
}

pub struct Outline<'a> {
    pub file: &'a WholeFile,
    pub language: &'static Language,
    pub lines: Vec<CodeLine>,
    pub tests: Vec<Test>,
}

impl<'a> Outline<'a> {
    pub fn of(file: &'a WholeFile, side: Side) -> Option<Self> {
        let language = Language::of(if side == Side::Old { &file.path_before } else { &file.path })?;
        let own = || file.lines.iter().enumerate().filter(|(_, line)| line.number(side).is_some());
        let text: String =
            own().map(|(_, line)| format!("{}\n", line.text.trim_start_matches(BOM).trim_end())).collect();
        let code = without_comments(language, &text, true);
        let bare = without_comments(language, &text, false);
        let lines = own().zip(code.lines().zip(bare.lines())).map(|((place, line), (code, bare))| CodeLine {
            number: line.number(side).unwrap_or_default(),
            place,
            is_changed: line.is_changed(),
            code: code.trim_end().into(),
            bare: bare.trim_end().into(),
        });
        let mut outline = Self { file, language, lines: lines.collect(), tests: Vec::new() };
        let mut index = 0;
        while index < outline.lines.len() {
            match outline.test_at(index) {
                Some(test) => {
                    index = test.lines.end;
                    outline.tests.push(test);
                }
                None => index += 1,
            }
        }
        Some(outline)
    }

    fn test_at(&self, opening: usize) -> Option<Test> {
        let found = self.language.definition.captures(&self.lines[opening].bare)?;
        let start = self.start_of(opening);
        if let Some(mark) = &self.language.test_mark
            && !self.lines[start..=opening].iter().any(|line| mark.is_match(&line.bare))
        {
            return None;
        }
        let lines = start..self.end_of(opening);
        let name = match found.get(1) {
            Some(name) => name.as_str().to_owned(),
            None => self.first_string(opening..lines.end),
        };
        Some(Test { name, opening, lines })
    }

    fn start_of(&self, opening: usize) -> usize {
        let Some(decorator) = self.language.decorator else { return opening };
        let indent = self.lines[opening].indent();
        let mut start = opening;
        for (index, line) in self.lines[..opening].iter().enumerate().rev().take(DECORATOR_LINES) {
            let text = line.bare.trim_start();
            if line.indent() == indent && text.starts_with(decorator) {
                start = index;
            } else if !line.is_blank()
                && line.indent() <= indent
                && !text.starts_with([')', ']'])
                && !text.starts_with("})")
            {
                break;
            }
        }
        start
    }

    fn end_of(&self, opening: usize) -> usize {
        let indent = self.lines[opening].indent();
        let mut end = opening + 1;
        for (index, line) in self.lines.iter().enumerate().skip(end).filter(|(_, line)| !line.is_blank()) {
            let continues =
                line.indent() == indent && line.bare.trim_start().starts_with([')', ']', '}', '{']);
            if line.indent() <= indent && !continues {
                break;
            }
            end = index + 1;
        }
        end
    }

    fn first_string(&self, lines: Range<usize>) -> String {
        let string = |line: &CodeLine| {
            let quoted = self.language.comment_or_string.captures(&line.code)?.get(2)?.as_str();
            Some(quoted.trim_matches(['"', '\'', '`']).to_owned())
        };
        self.lines[lines].iter().find_map(string).unwrap_or_default()
    }
}

/// Every line stays a line. What follows a string of several lines counts as indented, since it goes on from it.
fn without_comments(language: &Language, text: &str, keeps_strings: bool) -> String {
    let replacement = |found: &Captures<'_>| {
        let line_breaks = "\n".repeat(found[0].matches('\n').count());
        if found.get(1).is_some() {
            line_breaks
        } else if keeps_strings || found.get(2).is_none() {
            found[0].to_owned()
        } else if line_breaks.is_empty() {
            "\"".to_owned()
        } else {
            format!("\"{line_breaks}{:80}", "")
        }
    };
    language.comment_or_string.replace_all(text, replacement).into_owned()
}
