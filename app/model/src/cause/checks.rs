//! The causes of failing checks. Checks that fail in the same way are one cause.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::log::{EXCERPT_CHARS, Excerpt, Signature};
use super::{Cause, CauseKind, Location};
use crate::brief::redact;
use crate::limits::LOGS_PER_COMMIT;
use crate::pr::Check;
use crate::text::{abridged, one_line, some_of, visible};

const LOCATIONS: usize = 20;
const LOCATION_CHARS: usize = 500;

/// A path with a line, as `a.js:7`, `a.ts(7,1)`, `A.java:[7,1]` or `"a.py", line 7`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^\s:'"()\[\]<>,=]+\.[A-Za-z]+)(?::\[?|\(|", line )([0-9]{1,7})"#)
        .expect("the pattern is a constant")
});

/// What has been read about one failed check, or about a conflict. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub text: String,
    /// Why the text is missing, or is not whole.
    pub note: Option<String>,
    pub signature: Signature,
    pub locations: Vec<Location>,
}

/// An error that a check has pinned to a file.
#[derive(Debug, Clone, PartialEq)]
pub struct Annotation {
    pub path: String,
    pub line: Option<u32>,
    pub message: String,
}

pub struct FailedCheck<'a> {
    pub check: &'a Check,
    /// `None` until it has been read.
    pub finding: Option<&'a Finding>,
    pub is_being_read: bool,
}

/// A check that failed, and then passed on the same commit.
#[derive(Debug, Clone, PartialEq)]
pub struct Flake {
    pub check: String,
    pub signature: Signature,
    pub pr_number: u32,
}

impl Finding {
    pub fn of_log(excerpt: Excerpt, annotations: &[Annotation]) -> Self {
        let mut locations = locations_of(annotations);
        for line in excerpt.text.lines() {
            let Some(place) = PLACE.captures(line) else { continue };
            let path = place[1].replace('\\', "/").trim_start_matches("./").to_owned();
            let number = place[2].parse().ok();
            if !locations.iter().any(|known| {
                known.line == number && (path.ends_with(&known.path) || known.path.ends_with(&path))
            }) {
                locations.push(Location { path, line: number, text: line.trim().to_owned() });
            }
        }
        locations.truncate(LOCATIONS);
        Self { text: excerpt.text, note: None, signature: excerpt.signature, locations }
    }

    /// Takes what a check with no log says of itself.
    pub fn of_summary(check: &str, summary: &str, annotations: &[Annotation]) -> Self {
        let line = |annotation: &Annotation| {
            let place = match annotation.line {
                _ if !annotation.is_in_a_file() => String::new(),
                Some(line) => format!("{}:{line}: ", annotation.path),
                None => format!("{}: ", annotation.path),
            };
            format!("{place}{}\n", annotation.message.trim())
        };
        let masked = |text: &str| visible(&redact(text));
        let listed = masked(&annotations.iter().map(line).collect::<String>());
        let summary_room = EXCERPT_CHARS - listed.chars().count().min(EXCERPT_CHARS / 2) - 1;
        let summary = abridged(&masked(summary.trim()), summary_room).into_owned();
        let text = format!("{summary}\n{}", abridged(&listed, EXCERPT_CHARS - summary.chars().count() - 1))
            .trim()
            .to_owned();
        // An exit code alone is what any failure says.
        let telling: Vec<_> =
            text.lines().filter(|line| !line.starts_with("Process completed with exit code")).collect();
        Self {
            signature: Signature::of(&telling, check),
            text,
            note: None,
            locations: locations_of(annotations),
        }
    }
}

impl Annotation {
    /// Actions pins what is about no file to its own folder.
    fn is_in_a_file(&self) -> bool {
        !matches!(self.path.as_str(), "" | ".github")
    }
}

fn locations_of(annotations: &[Annotation]) -> Vec<Location> {
    let location = |annotation: &Annotation| Location {
        path: annotation.path.clone(),
        line: annotation.line,
        text: abridged(&visible(&redact(&annotation.message)), LOCATION_CHARS).into_owned(),
    };
    annotations.iter().filter(|annotation| annotation.is_in_a_file()).take(LOCATIONS).map(location).collect()
}

pub fn of_checks(failed: &[FailedCheck<'_>], flakes: &[Flake]) -> Vec<Cause> {
    let mut groups: Vec<Vec<&FailedCheck<'_>>> = Vec::new();
    for check in failed {
        match groups.iter_mut().find(|group| group.iter().any(|other| other.is_like(check))) {
            Some(group) => group.push(check),
            None => groups.push(vec![check]),
        }
    }
    groups.iter().map(|group| of_group(group, flakes)).collect()
}

fn of_group(group: &[&FailedCheck<'_>], flakes: &[Flake]) -> Cause {
    let first = group[0];
    let mut names: Vec<_> = group.iter().map(|failed| failed.check.name.clone()).collect();
    names.dedup();
    let flake = flakes.iter().find(|flake| group.iter().any(|failed| failed.repeats(flake)));
    let flaky = flake.map(|flake| {
        format!(
            "This may be flaky: it failed in the same way on #{}, and then passed on the same commit. Run it again before you change code.",
            flake.pr_number
        )
    });
    let notes: Vec<_> = flaky.into_iter().chain(first.note()).collect();
    let text = first.finding.map(|finding| finding.text.clone()).unwrap_or_default();
    Cause {
        note: (!notes.is_empty()).then(|| notes.join(" ")),
        is_flaky: flake.is_some(),
        is_awaited: first.is_being_read,
        locations: first.finding.map(|finding| finding.locations.clone()).unwrap_or_default(),
        subjects: names.clone(),
        ..Cause::new(CauseKind::Check, one_line(&some_of(&names, 3), 300), text, first.check.url.clone())
    }
}

impl FailedCheck<'_> {
    fn note(&self) -> Option<String> {
        match (self.finding, self.check.absence) {
            (_, Some(_)) => {
                Some("The workflow could not start its jobs, so there is no log. Its page says why.".into())
            }
            (Some(Finding { note: None, text, .. }), _) if text.is_empty() => {
                Some("The check gives no reason. Its page may have one.".into())
            }
            (Some(finding), _) => finding.note.clone(),
            (None, _) if self.is_being_read => Some("Its log has not been read yet.".into()),
            (None, _) => {
                Some(format!("Only the first {LOGS_PER_COMMIT} failed checks of a commit are read."))
            }
        }
    }

    /// Checks that say nothing are alike when the reason for that is the same.
    fn is_like(&self, other: &Self) -> bool {
        match (self.finding, other.finding) {
            (Some(own), Some(theirs)) if !own.signature.is_empty() || !theirs.signature.is_empty() => {
                own.signature.is_like(&theirs.signature)
            }
            _ => self.note() == other.note() && job_of(&self.check.name) == job_of(&other.check.name),
        }
    }

    fn repeats(&self, flake: &Flake) -> bool {
        job_of(&flake.check) == job_of(&self.check.name)
            && self.finding.is_some_and(|finding| finding.signature.is_like(&flake.signature))
    }
}

/// Returns a check's name without its matrix values.
fn job_of(name: &str) -> &str {
    name.split_once(" (").map_or(name, |(job, _)| job)
}
