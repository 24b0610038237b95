//! All that is loaded for a diff's page, and which of its files are drawn at once. The browser fetches the others
//! as they come into view, so the first code appears as soon in a large PR as in a small one.

use crewdeck_code::test_changes::TestChanges;
use crewdeck_model::discussion::Topic;
use crewdeck_model::id::CommentId;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crewdeck_code::file_key;
use crewdeck_code::view::{FileView, Fold, Wanted};
use crewdeck_engine::Error;
use crewdeck_engine::code_review::{Comparison, Explanation, PrSummary, Scope, Viewed, WorktreeChanges};
use crewdeck_model::comment::{Comment, Lines, Place};
use crewdeck_model::diff::{ChangedFile, Side};
use tokio::time::Instant;

use super::address::{Address, BASE};
use super::marks::{self, Mark};
use crate::site::Visit;

pub const FILES_A_PAGE: usize = 500;
/// About two screens of code are drawn with the page. A file counts as some lines more than it changes.
const FIRST_LINES: u64 = 120;
const LINES_AROUND: u64 = 12;
/// Comments and ticks of other pushes get this long to be followed. The page then asks again.
const FOLLOWING: Duration = Duration::from_secs(2);

/// The first code waits no longer than this for the marks on its tests.
const READING_TESTS: Duration = Duration::from_millis(300);

pub struct ShownDiff {
    /// It names the commits that are shown, whether or not the request did.
    pub address: Address,
    pub code: Code,
    pub comments: Vec<Comment>,
    pub marks: Vec<Mark>,
    pub copies: HashMap<CommentId, (Topic, Vec<String>)>,
    /// It is `None` while they are still being read, and for a worktree.
    pub tests: Option<Result<TestChanges, Error>>,
    pub viewed: HashMap<String, Viewed>,
    /// Following took too long, so some places or ticks are not known yet.
    pub is_incomplete: bool,
}

#[expect(clippy::large_enum_variant, reason = "a request has one")]
pub enum Code {
    Pr(Box<PrSummary>, Comparison),
    Worktree(Box<WorktreeChanges>),
}

/// What stands under a file's name.
pub enum Body {
    Collapsed,
    Folded(Fold),
    Lines(FileView),
    /// The browser fetches it, or its link leads to it.
    Later,
    Failed(String),
}

/// By default, a person who has reviewed an earlier commit sees what changed since.
pub fn scope(address: &Address, summary: &PrSummary) -> Scope {
    let head = (!address.head.is_empty()).then(|| address.head.clone());
    let shown = head.as_ref().or(summary.pr.last_known().map(|status| &status.head));
    let since = match address.since.as_str() {
        BASE => None,
        "" if head.is_some() => None,
        "" | "reviewed" => summary
            .reviewed
            .clone()
            .filter(|reviewed| shown.is_some_and(|shown| !reviewed.starts_with(shown))),
        commit => Some(commit.to_owned()),
    };
    Scope { head, since }
}

impl ShownDiff {
    pub async fn of_pr(
        mut address: Address,
        summary: PrSummary,
        comparison: Comparison,
        explanation: &Explanation,
        visit: &Visit,
    ) -> Result<Self, Error> {
        let engine = &visit.site.engine;
        address.head.clone_from(&comparison.whole.head);
        address.since = match &comparison.since {
            Some(Ok(since)) => since.commit.clone(),
            Some(Err(_)) => {
                scope(&Address { head: String::new(), ..address.clone() }, &summary).since.unwrap_or_default()
            }
            None => BASE.into(),
        };
        let deadline = Instant::now() + FOLLOWING;
        let mut comments = engine.stored_comments(&visit.caller, &summary).await?;
        comments.retain(|comment| !marks::stands_on_github(comment, explanation));
        let ((), viewed, tests) = tokio::join!(
            comparison.place(&mut comments, deadline),
            engine.viewed_files(&visit.caller, &summary, &comparison, deadline),
            tokio::time::timeout(READING_TESTS, comparison.test_changes())
        );
        let is_incomplete = Instant::now() >= deadline || tests.is_err();
        let code = Code::Pr(Box::new(summary), comparison);
        let mut diff = Self {
            address,
            code,
            copies: marks::copies(explanation, &comments),
            comments,
            marks: Vec::new(),
            tests: tests.ok(),
            viewed: viewed?,
            is_incomplete,
        };
        diff.marks = marks::place(explanation, &diff);
        Ok(diff)
    }

    pub fn of_worktree(address: Address, changes: WorktreeChanges) -> Self {
        Self {
            address,
            code: Code::Worktree(Box::new(changes)),
            comments: Vec::new(),
            copies: HashMap::new(),
            marks: Vec::new(),
            tests: None,
            viewed: HashMap::new(),
            is_incomplete: false,
        }
    }

    pub fn summary(&self) -> Option<&PrSummary> {
        match &self.code {
            Code::Pr(summary, _) => Some(summary),
            Code::Worktree(_) => None,
        }
    }

    pub fn files(&self) -> &[ChangedFile] {
        match &self.code {
            Code::Pr(_, comparison) => &comparison.shown().files,
            Code::Worktree(worktree) => &worktree.changes.files,
        }
    }

    /// In a diff between two pushes, the old side is not the base, so no comment counts its lines there.
    pub fn is_since(&self) -> bool {
        matches!(&self.code, Code::Pr(_, Comparison { since: Some(Ok(_)), .. }))
    }

    /// Returns the PR's files that this diff between two pushes does not have.
    pub fn unchanged_files(&self) -> Vec<&ChangedFile> {
        let Code::Pr(_, comparison) = &self.code else { return Vec::new() };
        let shown: std::collections::HashSet<_> = self.files().iter().map(|file| &file.path).collect();
        comparison.whole.files.iter().filter(|file| !shown.contains(&file.path)).collect()
    }

    pub fn whole_files(&self) -> &[ChangedFile] {
        match &self.code {
            Code::Pr(_, comparison) => &comparison.whole.files,
            Code::Worktree(_) => self.files(),
        }
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.all_files().any(|file| file.path == path)
    }

    /// Returns the files of this diff, and then those of the whole PR.
    pub fn all_files(&self) -> impl Iterator<Item = &ChangedFile> {
        let whole = if self.is_since() { self.whole_files() } else { &[] };
        self.files().iter().chain(whole)
    }

    pub fn has_conflict(&self, file: &ChangedFile) -> bool {
        matches!(&self.code, Code::Pr(_, comparison) if comparison.shown().conflicts.contains(&file.path))
    }

    pub fn picked_file(&self) -> Option<(usize, &ChangedFile)> {
        self.files().iter().enumerate().find(|(_, file)| file_key(&file.path) == self.address.file)
    }

    /// Returns the index of the page of files, and its files.
    pub fn page(&self) -> (usize, &[ChangedFile]) {
        let asked = self.address.page.parse::<usize>().unwrap_or_default().saturating_sub(1);
        let page = self.picked_file().map_or(asked, |(index, _)| index / FILES_A_PAGE);
        self.files()
            .chunks(FILES_A_PAGE)
            .enumerate()
            .take(page.saturating_add(1))
            .next_back()
            .unwrap_or_default()
    }

    pub fn comments_on<'a>(&'a self, file: &'a ChangedFile) -> impl Iterator<Item = &'a Comment> {
        self.comments.iter().filter(|comment| comment.path() == Some(&file.path))
    }

    pub fn marks_on<'a>(&'a self, file: &'a ChangedFile) -> impl Iterator<Item = &'a Mark> {
        self.marks.iter().filter(|mark| mark.path.as_ref() == Some(&file.path))
    }

    /// Returns the lines in this diff that a comment stands under.
    pub fn lines_of(&self, comment: &Comment) -> Option<Lines> {
        match comment.place {
            Place::Gone { near: Some(line), .. } => Some(Lines { side: Side::New, first: line, last: line }),
            _ => comment.lines().filter(|lines| lines.side == Side::New || !self.is_since()),
        }
    }

    /// Returns a hash of all that a file's body is drawn from. The browser fetches the body again when it changes.
    pub fn version(&self, file: &ChangedFile, visit: &Visit) -> String {
        let key = file_key(&file.path);
        let comments: Vec<_> =
            self.comments_on(file).map(|comment| (comment, self.copies.get(&comment.id))).collect();
        let marks: Vec<_> = self.marks_on(file).collect();
        let mut hasher = DefaultHasher::new();
        (
            format!("{file:?} {comments:?} {marks:?}"),
            self.address.for_file(&key).link(),
            visit.caller.role,
            self.summary().map(|summary| &summary.connected_as),
            self.viewed.get(&key),
        )
            .hash(&mut hasher);
        format!("{:x}", hasher.finish())
    }

    /// Returns a body for each file of the page. An open tab has its files already, but for the one that is picked.
    pub async fn bodies(&self, visit: &Visit) -> Vec<Body> {
        let picked = self.picked_file().map(|(index, _)| index % FILES_A_PAGE);
        let mut room = if visit.is_redraw { 0 } else { FIRST_LINES };
        let mut bodies = Vec::new();
        for (index, file) in self.page().1.iter().enumerate() {
            bodies.push(match self.without_code(file) {
                Some(body) => body,
                None if Some(index) == picked || room > 0 && Some(index) > picked => {
                    room = room.saturating_sub(file.changed_lines() + LINES_AROUND);
                    self.with_code(file).await
                }
                None => Body::Later,
            });
        }
        bodies
    }

    pub async fn body(&self, file: &ChangedFile) -> Body {
        match self.without_code(file) {
            Some(body) => body,
            None => self.with_code(file).await,
        }
    }

    fn is_unfolded(&self, key: &str) -> bool {
        self.address.opened.iter().any(|opened| opened == key)
            || self.address.file == key && self.address.lines.is_some()
    }

    fn without_code(&self, file: &ChangedFile) -> Option<Body> {
        let key = file_key(&file.path);
        let is_unfolded = self.is_unfolded(&key);
        match Fold::of(file) {
            _ if self.viewed.get(&key) == Some(&Viewed::Yes) && !is_unfolded => Some(Body::Collapsed),
            Some(fold) if !fold.can_unfold() || !is_unfolded => Some(Body::Folded(fold)),
            _ if file.changed_lines() == 0 => Some(Body::Collapsed),
            _ => None,
        }
    }

    async fn with_code(&self, file: &ChangedFile) -> Body {
        let key = file_key(&file.path);
        let address = self.address.for_file(&key);
        let open = self.comments_on(file).filter(|comment| !comment.state.is_closed() && !comment.is_blank());
        let lines = open
            .filter_map(|comment| self.lines_of(comment))
            .chain(self.marks_on(file).filter_map(|mark| mark.lines))
            .chain(address.lines);
        let wanted = Wanted {
            lines: lines
                .map(|lines| (lines.side, lines.first..=lines.last))
                .chain(address.opened_lines().map(|lines| (Side::New, lines)))
                .collect(),
            is_unfolded: self.is_unfolded(&key),
            ignores_whitespace: address.ignores_whitespace,
            masks_secrets: false,
        };
        let view = match &self.code {
            Code::Pr(_, comparison) => comparison.view(file, wanted).await,
            Code::Worktree(worktree) => worktree.view(file, wanted).await,
        };
        match view {
            Ok(Ok(view)) => Body::Lines(view),
            Ok(Err(fold)) => Body::Folded(fold),
            Err(error) => Body::Failed(error.report()),
        }
    }
}
