//! Finding each worktree's PRs by the name of its branch. Once found, a PR is polled by its id.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crewdeck_model::id::{PrId, ThreadId, WorktreeId};
use crewdeck_model::pr::binding::{Candidate, Checkout};
use crewdeck_model::pr::cadence::ACTIVE_FOR;
use crewdeck_model::pr::{PrRef, PrState, ReadError};
use crewdeck_model::repo::{RepoRef, is_long_lived};
use crewdeck_model::{Time, TimeDelta};

use super::pass::Pass;
use crate::board::project;
use crate::github::{Batches, BranchPrs};
use crate::host::Upstream;
use crate::store::{Json, Tx};
use crate::threads::link::{self, Source};
use crate::{Result, prs};

/// How many of a repository's remotes are searched as the base of a PR.
const BASES: usize = 3;

type Question = (RepoRef, String);
type Answers = BTreeMap<Question, Result<BranchPrs, ReadError>>;

row_struct! {
    /// A worktree with a thread whose current PR is not an open one of this branch. One that has just
    /// vanished gets a last search, since an agent can open a PR and remove its worktree in one go.
    struct Search {
        id: WorktreeId,
        branch: String,
        upstream: Option<Json<Upstream>>,
        head: Option<String>,
        ahead: Option<u64>,
        is_main: bool,
        made_ns: i64,
 clock_ahead: i64,
        moved_at: Time,
        search_error: Option<String>,
        remotes: Json<Vec<RepoRef>>,
    }
}

row_struct! {
    /// A thread of the worktree, with its current PR.
    struct Holder {
        thread: ThreadId,
        current: Option<PrId>,
        state: Option<String>,
        source: Option<String>,
    }
}

impl Pass<'_> {
    pub async fn search_branches(&mut self) -> Result<()> {
        let searches: Vec<Search> = self.engine.read().await?.all(sql!(
            "SELECT w.*, r.remotes, h.clock_ahead FROM worktrees w JOIN repos r ON r.id = w.repo_id JOIN hosts h ON h.id = w.host_id \
             WHERE (w.state = 'present' OR w.state = 'missing' AND (w.search_at <= w.moved_at OR w.search_error IS NOT NULL) AND w.forgotten = 0 \
                    AND NOT EXISTS (SELECT 1 FROM worktrees o WHERE o.repo_id = w.repo_id AND o.state = 'present' AND o.branch = w.branch)) \
                AND w.search_at <= ? AND w.branch IS NOT NULL AND r.scanned = 1 AND r.remotes <> '[]' \
                AND EXISTS (SELECT 1 FROM threads t LEFT JOIN prs p ON p.id = t.pr_id WHERE t.worktree_id = w.id AND t.trashed = 0 \
                    AND COALESCE(t.session_branch, w.branch) = w.branch \
                    AND (p.id IS NULL OR p.state <> 'open' OR p.branch <> w.branch AND p.head <> w.head))",
            self.horizon()
        )).await?;
        if searches.is_empty() {
            return Ok(());
        }
        let mut answers = Answers::new();
        self.ask(searches.iter().flat_map(Search::questions).collect(), &mut answers).await?;
        // A clone of a fork may have no remote for the repository that its PRs are in.
        let unfound = searches
            .iter()
            .filter(|search| search.own(&answers).last().is_none_or(|pr| pr.state != PrState::Open));
        let in_parents = unfound.flat_map(|search| search.questions_for_parents(&answers)).collect();
        self.ask(in_parents, &mut answers).await?;

        let mut tx = self.engine.write_as_poller().await?;
        for search in &searches {
            let own = search.own(&answers);
            let first = search.questions().into_iter().next();
            let failure = first
                .as_ref()
                .and_then(|question| Some((&question.0, answers.get(question)?.as_ref().err()?)))
                .filter(|_| own.is_empty());
            if let Some((repo, error)) = failure {
                self.report(repo.full_name(), error);
            }
            let cadence = self.cadence(first.as_ref().map_or("", |(repo, _)| &repo.host));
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
            tx.run(sql!(
                "UPDATE worktrees SET search_at = ?, search_error = ? WHERE id = ?",
                search_at,
                error,
                search.id
            ))
            .await?;
            if error != search.search_error {
                tx.announce();
            }
            search.bind(&mut tx, &own).await?;
        }
        tx.commit().await
    }

    async fn ask(&mut self, questions: BTreeSet<Question>, answers: &mut Answers) -> Result<()> {
        let hosts: BTreeSet<_> = questions.iter().map(|(repo, _)| &repo.host).collect();
        for host in hosts {
            let mut batches = Batches::new(
                questions
                    .iter()
                    .filter(|question| question.0.host == *host && !answers.contains_key(question))
                    .cloned(),
            );
            while let Some(batch) = batches.next() {
                let outcome = self.session(host).await?.by_branch(&batch).await;
                answers.extend(batches.settle(batch, outcome));
            }
        }
        Ok(())
    }
}

impl Search {
    fn tracked(&self) -> Option<&Upstream> {
        self.upstream.as_ref().map(|json| &json.0)
    }

    /// Its own name, and the name that it tracks unless that is an obvious base.
    fn questions(&self) -> Vec<Question> {
        let tracked = self
            .tracked()
            .and_then(Upstream::branch)
            .filter(|name| *name != self.branch && !is_long_lived(name));
        let names: Vec<_> = [self.branch.as_str()].into_iter().chain(tracked).collect();
        self.remotes
            .0
            .iter()
            .take(BASES)
            .flat_map(|repo| names.iter().map(|name| (repo.clone(), (*name).to_owned())))
            .collect()
    }

    fn questions_for_parents(&self, answers: &Answers) -> Vec<Question> {
        self.questions()
            .into_iter()
            .filter_map(|question| Some((answers.get(&question)?.as_ref().ok()?.parent.clone()?, question.1)))
            .collect()
    }

    fn own<'a>(&self, answers: &'a Answers) -> Vec<&'a Candidate> {
        let questions = [self.questions(), self.questions_for_parents(answers)].concat();
        let found: Vec<_> = questions
            .iter()
            .filter_map(|question| Some((question, answers.get(question)?.as_ref().ok()?)))
            .collect();
        // A remote can still carry a repository's old name.
        let renamed = found
            .iter()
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
        let made_at = if self.is_main {
            Time::MAX_UTC
        } else {
            Time::from_timestamp_nanos(
                self.made_ns.saturating_sub(self.clock_ahead.saturating_mul(1_000_000)),
            )
        };
        let checkout =
            Checkout { head: self.head.as_deref().unwrap_or_default(), made_at, remotes: &remotes };

        let under = |own_name: bool| {
            let is_base = move |answer: &BranchPrs, name: &String| {
                answer.default_branch.as_ref() == Some(name) && (!own_name || self.is_main)
            };
            let matching = found.iter().filter(move |((_, name), answer)| {
                (*name == self.branch) == own_name && !is_base(answer, name)
            });
            checkout.own(matching.flat_map(|(_, answer)| &answer.prs))
        };
        // With commits of its own that the tracked branch's PR lacks, it was only started from there.
        let pushes_there = |pr: &&Candidate| pr.head == checkout.head || self.ahead == Some(0);
        Some(under(true))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| under(false).into_iter().filter(pushes_there).collect())
    }

    /// Gives each thread of the worktree these PRs, the best one last.
    async fn bind(&self, tx: &mut Tx<'_>, own: &[&Candidate]) -> Result<()> {
        let source =
            if own.iter().any(|pr| pr.branch == self.branch) { Source::Branch } else { Source::Upstream };
        let mut found: Vec<(PrId, bool)> = Vec::new();
        for pr in own {
            if source == Source::Upstream
                && tx
                    .exists(sql!(
                        "SELECT 1 FROM prs WHERE repo_key = ? AND base = ?",
                        pr.reference.repo.key(),
                        pr.branch
                    ))
                    .await?
            {
                continue;
            }
            let id = prs::find_or_add(tx, &pr.reference, Some(pr.node_id.clone())).await?;
            // A closed PR is polled only hourly, but here it shows as reopened.
            tx.run(sql!(
                "UPDATE prs SET due_at = ? WHERE id = ? AND state = 'closed' AND state <> ?",
                tx.now,
                id,
                pr.state.as_str()
            ))
            .await?;
            found.push((id, pr.state == PrState::Open));
        }
        if let Some(pr) = self.checked_out_pr().filter(|_| found.is_empty()) {
            found.push((prs::find_or_add(tx, &pr, None).await?, true));
        }
        if found.is_empty() {
            return Ok(());
        }
        let threads: Vec<Holder> = tx.all(sql!(
            "SELECT t.id AS thread, t.pr_id AS current, p.state, tp.source FROM threads t LEFT JOIN prs p ON p.id = t.pr_id \
                LEFT JOIN thread_prs tp ON tp.thread_id = t.id AND tp.pr_id = t.pr_id \
             WHERE t.worktree_id = ? AND t.trashed = 0 AND COALESCE(t.session_branch, ?) = ?",
            self.id, self.branch, self.branch
        )).await?;
        for Holder { thread, current, state, source: current_source } in threads {
            let chosen = current_source.map(|source| source == Source::Person.as_str());
            let mut added = HashSet::new();
            for (pr, _) in &found {
                added.extend(link::add(tx, &thread, pr, source).await?.then_some(pr));
            }
            let detached: HashSet<PrId> = tx
                .column(sql!("SELECT pr_id FROM thread_prs WHERE thread_id = ? AND detached = 1", thread))
                .await?;
            let current_is_finished = matches!(state.as_deref(), Some("merged" | "closed"));
            let takes_over = |(best, is_open): &&(PrId, bool)| match chosen {
                _ if current.as_ref() == Some(best) => false,
                None => true,
                // A person's choice stands until it is finished and the branch has a new PR.
                Some(true) => current_is_finished && *is_open && added.contains(best),
                Some(false) => *is_open || current_is_finished,
            };
            let successor = found.iter().rfind(|(pr, _)| !detached.contains(pr)).filter(takes_over);
            if let Some((best, _)) = successor {
                link::make_current(tx, &thread, best).await?;
                if source == Source::Branch {
                    // It has a PR of its own now, so what it tracked was its base.
                    tx.run(sql!(
                        "DELETE FROM thread_prs WHERE thread_id = ? AND pr_id <> ? AND source = ?",
                        thread,
                        best,
                        Source::Upstream.as_str()
                    ))
                    .await?;
                }
            }
            if successor.is_some() || !added.is_empty() {
                project(tx, vec![thread]).await?;
            }
        }
        Ok(())
    }

    /// `gh pr checkout` of a PR that it cannot push to tracks the PR's own ref.
    fn checked_out_pr(&self) -> Option<PrRef> {
        let upstream = self.tracked()?;
        Some(PrRef {
            number: upstream.pr_number()?,
            repo: upstream.repos.iter().find(|repo| self.remotes.0.contains(repo))?.clone(),
        })
    }
}
