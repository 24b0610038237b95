//! The cause of a conflict: the files, and what changed them on the base branch.

use super::{Finding, Location};
use crate::brief::redact;
use crate::diff::{short, with_labels};
use crate::text::{counted, one_line};

#[derive(Debug, Clone, PartialEq)]
pub struct ConflictingFile {
    pub path: String,
    /// The newest first. It is empty where the file was not looked into.
    pub changes: Vec<BaseChange>,
}

/// A commit of the base branch that the PR lacks.
#[derive(Debug, Clone, PartialEq)]
pub struct BaseChange {
    pub commit: String,
    pub subject: String,
    /// For a merge, the commit that it merged. For any other, the commit itself.
    pub merged: String,
    pub pr_number: Option<u32>,
}

impl BaseChange {
    /// GitHub names the PR in the subject of a merge and of a squash. A rebase leaves no trace of it.
    pub fn number_in(subject: &str) -> Option<u32> {
        let of_merge = subject.strip_prefix("Merge pull request #").and_then(|rest| rest.split(' ').next());
        of_merge.or_else(|| Some(subject.strip_suffix(')')?.rsplit_once("(#")?.1))?.parse().ok()
    }

    fn in_words(&self) -> String {
        let subject = one_line(&redact(&self.subject), 80);
        match self.pr_number {
            Some(number) => format!("#{number} ({})", subject.trim_end_matches(&format!(" (#{number})"))),
            None => format!("commit {} ({subject})", short(&self.commit)),
        }
    }
}

impl Finding {
    pub fn of_conflict(files: &[ConflictingFile]) -> Self {
        const LISTED: usize = 40;
        let mut finding = Self::default();
        if files.is_empty() {
            finding.note = Some(
                "GitHub says that it conflicts, but git finds no conflict with the base as it was fetched."
                    .into(),
            );
        }
        for file in files.iter().take(LISTED) {
            let changes: Vec<_> = file.changes.iter().map(BaseChange::in_words).collect();
            let by = if changes.is_empty() {
                String::new()
            } else {
                format!(", changed by {}", changes.join(", "))
            };
            finding.text += &format!("{}{by}\n", one_line(&with_labels(&file.path), 300));
            let text = format!("This file conflicts{by}.");
            finding.locations.push(Location { path: file.path.clone(), line: None, text });
        }
        if files.len() > LISTED {
            finding.text += &format!("and {}", counted((files.len() - LISTED) as u64, "more file"));
        }
        finding.text.truncate(finding.text.trim_end().len());
        finding
    }
}
