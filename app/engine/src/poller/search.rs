//! Finding each worktree's PRs: by its branch's name, or by where its own commits went. Once found, a PR
//! is polled by its id.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_github::{Batches, BranchPrs};
use crewdeck_host::{OwnWork, Upstream};
use crewdeck_model::id::WorktreeId;
use crewdeck_model::pr::binding::{Candidate, Checkout};
use crewdeck_model::pr::cadence::ACTIVE_FOR;
use crewdeck_model::pr::{PrState, ReadError};
use crewdeck_model::repo::{RepoRef, is_long_lived};
use crewdeck_model::{Time, TimeDelta};

use super::pass::{Pass, Trigger};
use crate::Result;
use crate::store::tables::thread_prs::PrSource;
use crate::store::{Json, tables};

/// How many of a repository's remotes are searched as the base of a PR.
const BASES: usize = 3;

/// A repository, with a branch's name or a commit.
type Question = (RepoRef, String);
type Found = BTreeMap<Question, Result<BranchPrs, ReadError>>;

#[derive(Default)]
struct Answers {
    by_branch: Found,
    by_commit: Found,
}

#[derive(Clone, Copy)]
enum By {
    Branch,
    Commit,
}

row_struct! {
    /// A worktree with a thread whose current PR is not an open one of this branch. One that has just
    /// vanished gets a last search, since an agent can open a PR and remove its worktree in one go.
    pub struct Search {
        pub id: WorktreeId,
        pub branch: Option<String>,
        upstream: Option<Json<Upstream>>,
        own_work: Option<Json<OwnWork>>,
        head: Option<String>,
        ahead: Option<u64>,
        is_main: bool,
        moved_at: Time,
        pub remotes: Json<Vec<RepoRef>>,
    }
}

impl Pass<'_> {
    pub async fn search_branches(&mut self) -> Result<()> {
        let searches: Vec<Search> = self
            .poller
            .read()
            .await?
            .all(sql!(
                "SELECT w.*, r.remotes FROM worktrees w JOIN repos r ON r.id = w.repo_id \
                 WHERE (w.state = 'present' OR w.state = 'missing' \
                     AND (w.search_at <= w.moved_at OR w.search_error IS NOT NULL) AND w.forgotten = 0 \
                     AND NOT EXISTS (SELECT 1 FROM worktrees o WHERE o.repo_id = w.repo_id \
                     AND o.state = 'present' AND o.branch = w.branch)) AND w.search_at <= ? AND r.scanned = 1 \
                     AND r.remotes <> '[]' \
                     AND EXISTS (SELECT 1 FROM threads t LEFT JOIN prs p ON p.id = t.pr_id \
                     WHERE t.worktree_id = w.id AND t.trashed = 0 \
                     AND (t.session_branch IS NULL OR t.session_branch = w.branch) \
                     AND (p.id IS NULL OR p.state <> 'open' OR p.branch <> COALESCE(w.branch, '') \
                     AND p.head <> w.head))",
                self.horizon()
            ))
            .await?;
        if searches.is_empty() {
            return Ok(());
        }
        let mut answers = Answers::default();
        self.ask(By::Branch, searches.iter().flat_map(Search::questions).collect(), &mut answers.by_branch)
            .await?;
        // A clone of a fork may have no remote for the repository that its PRs are in.
        let unfound = searches.iter().filter(|search| search.lacks_open_pr(&answers));
        let in_parents = unfound.flat_map(|search| search.questions_for_parents(&answers)).collect();
        self.ask(By::Branch, in_parents, &mut answers.by_branch).await?;
        // A push to a URL leaves no tracking branch. For a named branch, that is too rare to ask on every pass.
        let is_asked = self.trigger == Trigger::Requested;
        let unfound = searches
            .iter()
            .filter(|search| (is_asked || search.branch.is_none()) && search.lacks_open_pr(&answers));
        let commits = unfound.flat_map(Search::commit_questions).collect();
        self.ask(By::Commit, commits, &mut answers.by_commit).await?;

        let mut tx = self.poller.write().await?;
        for search in &searches {
            let (own, source) = search.own(&answers);
            let failure = if own.is_empty() { search.failure(&answers) } else { None };
            if let Some((repo, error)) = failure {
                self.report(repo.full_name(), error);
            }
            let cadence = self.cadence(search.remotes.0.first().map_or("", |repo| &repo.host));
            let is_active = self.began_at - search.moved_at < ACTIVE_FOR
                || failure.is_some_and(|(_, error)| error.host_wide);
            let search_at =
                cadence.after(self.began_at, if is_active { TimeDelta::zero() } else { cadence.quiet() });
            let error = failure.map(|(repo, error)| {
                if error.host_wide {
                    error.message.clone()
                } else {
                    format!("{}: {}", repo.full_name(), error.message)
                }
            });
            tables::worktrees::store_search(&mut tx, &search.id, search_at, error).await?;
            search.bind(&mut tx, &own, source).await?;
        }
        tx.commit().await
    }

    async fn ask(&mut self, by: By, questions: BTreeSet<Question>, found: &mut Found) -> Result<()> {
        let hosts: BTreeSet<_> = questions.iter().map(|(repo, _)| &repo.host).collect();
        for host in hosts {
            let unanswered =
                questions.iter().filter(|question| question.0.host == *host && !found.contains_key(question));
            let mut batches = Batches::new(unanswered.cloned());
            while let Some(batch) = batches.next(self.client(host).await?) {
                let client = self.client(host).await?;
                let outcome = match by {
                    By::Branch => client.by_branch(&batch).await,
                    By::Commit => client.by_commit(&batch).await,
                };
                found.extend(batches.settle(client, batch, outcome));
                self.poll_just_added().await?;
            }
        }
        Ok(())
    }
}

impl Search {
    pub fn tracked(&self) -> Option<&Upstream> {
        self.upstream.as_ref().map(|json| &json.0)
    }

    /// Returns the name that it tracks, unless that is its own or an obvious base.
    fn tracked_name(&self) -> Option<&str> {
        let name = self.tracked()?.branch()?;
        (Some(name) != self.branch.as_deref() && !is_long_lived(name)).then_some(name)
    }

    /// Returns the other branches that its own commits were pushed to, each with its tip.
    fn pushed(&self) -> impl Iterator<Item = &(String, String)> {
        self.own_work.iter().flat_map(|work| &work.0.pushed).filter(|(name, _)| !is_long_lived(name))
    }

    /// Returns HEAD, if it was made here.
    fn own_head(&self) -> Option<&str> {
        self.own_work.as_ref().filter(|work| work.0.made_head).and(self.head.as_deref())
    }

    fn in_each_base<'a>(&self, subjects: impl Iterator<Item = &'a str> + Clone) -> Vec<Question> {
        let bases = self.remotes.0.iter().take(BASES);
        bases.flat_map(|repo| subjects.clone().map(|subject| (repo.clone(), subject.to_owned()))).collect()
    }

    fn questions(&self) -> Vec<Question> {
        let pushed = self.pushed().map(|(name, _)| name.as_str());
        let names: Vec<_> =
            self.branch.as_deref().into_iter().chain(pushed).chain(self.tracked_name()).collect();
        self.in_each_base(names.into_iter())
    }

    fn commit_questions(&self) -> Vec<Question> {
        let unplaced = self.own_head().filter(|head| self.pushed().all(|(_, tip)| tip != head));
        self.in_each_base(unplaced.into_iter())
    }

    fn questions_for_parents(&self, answers: &Answers) -> Vec<Question> {
        self.questions()
            .into_iter()
            .filter_map(|question| {
                Some((answers.by_branch.get(&question)?.as_ref().ok()?.parent.clone()?, question.1))
            })
            .collect()
    }

    /// Returns why its likeliest repository could not be searched.
    fn failure<'a>(&self, answers: &'a Answers) -> Option<(&'a RepoRef, &'a ReadError)> {
        let first = |questions: Vec<Question>, found: &'a Found| {
            let ((repo, _), answer) = found.get_key_value(questions.first()?)?;
            Some((repo, answer.as_ref().err()?))
        };
        first(self.questions(), &answers.by_branch)
            .or_else(|| first(self.commit_questions(), &answers.by_commit))
    }

    fn lacks_open_pr(&self, answers: &Answers) -> bool {
        self.own(answers).0.last().is_none_or(|pr| pr.state != PrState::Open)
    }

    /// Returns its PRs, the best one last, and how they were found.
    fn own<'a>(&self, answers: &'a Answers) -> (Vec<&'a Candidate>, PrSource) {
        let answered = |questions: Vec<Question>, found: &'a Found| -> Vec<_> {
            questions
                .into_iter()
                .filter_map(|question| Some((question.clone(), found.get(&question)?.as_ref().ok()?)))
                .collect()
        };
        let found =
            answered([self.questions(), self.questions_for_parents(answers)].concat(), &answers.by_branch);
        let by_commit = answered(self.commit_questions(), &answers.by_commit);
        // A remote can still carry a repository's old name.
        let renamed = found
            .iter()
            .chain(&by_commit)
            .filter(|((asked, _), _)| self.remotes.0.contains(asked))
            .map(|(_, answer)| &answer.repo);
        let remotes: Vec<_> = self
            .remotes
            .0
            .iter()
            .chain(self.tracked().into_iter().flat_map(|upstream| &upstream.repos))
            .chain(renamed)
            .cloned()
            .collect();
        // A main checkout outlives many branches of one name, so only its HEAD can claim a finished PR.
        let head = self.head.as_deref().unwrap_or_default();
        let made = self.own_work.iter().flat_map(|work| &work.0.commits);
        let made: Vec<_> = made.filter(|commit| !self.is_main || *commit == head).cloned().collect();
        let checkout = Checkout { head, made: &made, remotes: &remotes };

        // The default branch is a base, except as the name of a linked worktree's own branch.
        let named = |wanted: &str| -> Vec<&'a Candidate> {
            let is_own_name = !self.is_main && Some(wanted) == self.branch.as_deref();
            let matching = found.iter().filter(|((_, name), answer)| {
                name == wanted && (is_own_name || answer.default_branch.as_ref() != Some(name))
            });
            matching.flat_map(|(_, answer)| &answer.prs).collect()
        };
        let mut candidates = self.branch.as_deref().map(named).unwrap_or_default();
        for (name, tip) in self.pushed() {
            candidates
                .extend(named(name).into_iter().filter(|pr| pr.state == PrState::Open || pr.head == *tip));
        }
        candidates.extend(
            by_commit.iter().flat_map(|(_, answer)| &answer.prs).filter(|pr| pr.head == checkout.head),
        );
        let own = checkout.own(candidates);
        if !own.is_empty() {
            return (own, PrSource::Branch);
        }
        let mut tracked = checkout.own(self.tracked_name().map(named).unwrap_or_default());
        // With commits of its own that the tracked branch's PR lacks, it was only started from there.
        tracked.retain(|pr| pr.head == checkout.head || self.ahead == Some(0));
        (tracked, PrSource::Upstream)
    }
}
