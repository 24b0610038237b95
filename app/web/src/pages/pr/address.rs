//! What a diff's page shows, as its address has it. So every state of the page works without JavaScript, and has a link.

use std::ops::RangeInclusive;

use crewdeck_model::comment::Lines;
use crewdeck_model::diff::Side;
use crewdeck_model::id::CommentId;

use crate::parts::link_to;

/// This stands for `since` where the whole PR is shown.
pub const BASE: &str = "base";
/// This stands for a file's key where the whole PR is meant.
pub const WHOLE_PR: &str = "pr";
/// A commit is named by this much of its id.
const COMMIT_DIGITS: usize = 12;
const MOST_OPENED: usize = 500;

#[derive(Debug, Clone, Default)]
pub struct Address {
    pub path: String,
    pub head: String,
    pub since: String,
    pub is_split: bool,
    pub ignores_whitespace: bool,
    pub page: String,
    /// The key of the file that is picked, and any lines of it.
    pub file: String,
    pub lines: Option<Lines>,
    pub editor: Option<Editor>,
    /// Each is a file's key, which unfolds it, or `key:7-26`, which shows those lines.
    pub opened: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Editor {
    /// It is on what is picked.
    New,
    /// It edits this draft, or reopens this comment.
    On(CommentId),
}

impl Address {
    pub fn read(path: String, query: Vec<(String, String)>) -> Self {
        let get = |name: &str| {
            query.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone()).unwrap_or_default()
        };
        let at = get("at");
        let (file, line) = at.split_at(at.find(['L', 'R']).unwrap_or(at.len()));
        let lines = parse_line(line).map(|(side, last)| Lines {
            side,
            first: get("start").parse().unwrap_or(last).min(last),
            last,
        });
        Self {
            path,
            head: get("head"),
            since: get("since"),
            is_split: get("view") == "split",
            ignores_whitespace: get("w") == "1",
            page: get("page"),
            file: file.to_owned(),
            lines,
            editor: match get("edit").as_str() {
                "" => None,
                "new" => Some(Editor::New),
                id => Some(Editor::On(id.to_owned().into())),
            },
            opened: query
                .iter()
                .filter(|(key, _)| key == "open")
                .map(|(_, value)| value.clone())
                .take(MOST_OPENED)
                .collect(),
        }
    }

    pub fn link(&self) -> String {
        self.link_under("")
    }

    /// Returns the same query on a path below the page's.
    pub fn link_under(&self, below: &str) -> String {
        let at = format!("{}{}", self.file, self.lines.map(line_name).unwrap_or_default());
        let start = self
            .lines
            .filter(|lines| lines.first < lines.last)
            .map(|lines| lines.first.to_string())
            .unwrap_or_default();
        let edit = match &self.editor {
            None => "",
            Some(Editor::New) => "new",
            Some(Editor::On(id)) => id.as_str(),
        };
        let mut parameters = vec![
            ("head", self.head.get(..COMMIT_DIGITS).unwrap_or(&self.head)),
            ("since", &self.since),
            ("view", if self.is_split { "split" } else { "" }),
            ("w", if self.ignores_whitespace { "1" } else { "" }),
            ("page", &self.page),
            ("at", &at),
            ("start", &start),
            ("edit", edit),
        ];
        parameters.extend(self.opened.iter().map(|opened| ("open", opened.as_str())));
        link_to(&format!("{}{below}", self.path), &parameters)
    }

    /// Returns the same view with nothing picked.
    pub fn unpicked(&self) -> Self {
        self.picking("", None, None)
    }

    pub fn picking(&self, file: &str, lines: Option<Lines>, editor: Option<Editor>) -> Self {
        Self { file: file.to_owned(), lines, editor, ..self.clone() }
    }

    /// Returns the same layout on other commits.
    pub fn comparing(&self, since: &str, head: &str) -> Self {
        Self {
            since: since.into(),
            head: head.into(),
            page: String::new(),
            opened: Vec::new(),
            ..self.unpicked()
        }
    }

    pub fn opening(&self, opened: String) -> Self {
        let mut address = self.clone();
        address.opened.push(opened);
        address
    }

    /// Keeps only what bears on one file, so that the file is not drawn again when another changes.
    pub fn for_file(&self, key: &str) -> Self {
        let mut address = if self.file == key { self.clone() } else { self.unpicked() };
        address.opened.retain(|opened| opened.starts_with(key));
        address
    }

    pub fn opened_lines(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.opened.iter().filter_map(|opened| {
            let (first, last) = opened.split_once(':')?.1.split_once('-')?;
            Some(first.parse().ok()?..=last.parse().ok()?)
        })
    }
}

/// Returns `R32` for new line 32, and `L32` for the old one, as GitHub names them.
pub fn line_name(lines: Lines) -> String {
    format!("{}{}", if lines.side == Side::Old { 'L' } else { 'R' }, lines.last)
}

pub fn parse_line(name: &str) -> Option<(Side, u32)> {
    match name.split_at_checked(1)? {
        ("L", number) => Some((Side::Old, number.parse().ok()?)),
        ("R", number) => Some((Side::New, number.parse().ok()?)),
        _ => None,
    }
}
