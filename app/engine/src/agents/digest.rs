//! From the outbox to an agent. A digest is claimed before it is sent, confirmed when a transcript shows
//! its id, and released only when the transcript shows that it never came.

use crewdeck_model::agent::RunState;
use crewdeck_model::id::{DigestId, HostId, NoticeId, PrId, RunId, ThreadId};
use crewdeck_model::limits::LIVE_MESSAGE_CHARS;
use crewdeck_model::pr::{Check, PullRequest};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::text::abridged;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest::{self, LINE_BYTES, Route};
use crewdeck_model::watch::{self, Observed, Signal};

use crate::ids::new_id;
use crate::store::{FromRow, Json, Row, Sql, Tx};
use crate::{Result, history, prs, runs};

/// More than fit into one digest.
const NOTICES_AT_ONCE: usize = 200;

/// A pending notice, less whatever in it has stopped being true.
pub struct News {
    pub id: NoticeId,
    pub seq: i64,
    pub pr: PrId,
    pub pr_number: u32,
    /// It is bad news, and has not been held back.
    pub wakes: bool,
    line: String,
}

struct Pending {
    notice: Stored,
    pr: PullRequest,
}

row_struct! {
    struct Stored {
        id: NoticeId,
        seq: i64,
        about_id: ThreadId,
        title: String,
        signals: Json<Vec<Signal>>,
        wakes: bool,
        held: Option<String>,
        checks: Option<Json<Vec<Check>>>,
        rules: Option<Json<RepoRules>>,
    }
}

impl FromRow for Pending {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { notice: Stored::from_row(row)?, pr: PullRequest::from_row(row)? })
    }
}

/// The thread's unclaimed notices, bad news first. Those with nothing true left in them become stale.
pub async fn still_true(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<Vec<News>> {
    let select =
        sql!("SELECT n.id, n.seq, n.about_id, a.title, n.signals, n.wakes, n.held, p.checks, r.rules, ")
            .then(sql!(prs::COLUMNS));
    let pending: Vec<Pending> = tx.all(select.then(sql!(
        " FROM notices n JOIN prs p ON p.id = n.pr_id JOIN threads a ON a.id = n.about_id LEFT JOIN repo_rules r ON r.repo_key = p.repo_key \
          WHERE n.to_id = ? AND n.state = 'pending' AND n.digest_id IS NULL ORDER BY n.wakes DESC, n.seq LIMIT ?",
        thread, NOTICES_AT_ONCE
    ))).await?;
    let mut all = Vec::new();
    for Pending { notice, pr } in pending {
        let (checks, rules) = (
            notice.checks.map(|json| json.0).unwrap_or_default(),
            notice.rules.map(|json| json.0).unwrap_or_default(),
        );
        let mut signals = notice.signals.0;
        if let Some(status) = pr.last_known() {
            signals.retain(|signal| {
                signal.holds(Observed { status, checks: &checks, rules: &rules, now: tx.now })
            });
        }
        if signals.is_empty() {
            tx.run(sql!("UPDATE notices SET state = 'stale' WHERE id = ?", notice.id)).await?;
            tx.announce();
            continue;
        }
        let is_bad = signals.iter().any(Signal::wakes);
        if notice.wakes && !is_bad {
            tx.run(sql!("UPDATE notices SET wakes = 0, held = NULL WHERE id = ?", notice.id)).await?;
        }
        all.push(News {
            line: watch::line(&notice.about_id, &notice.title, &pr.reference, &signals),
            wakes: is_bad && notice.wakes && notice.held.is_none(),
            id: notice.id,
            seq: notice.seq,
            pr: pr.id,
            pr_number: pr.reference.number,
        });
    }
    all.sort_by_key(|news| !news.wakes);
    Ok(all)
}

pub struct Claim<'a> {
    pub thread: &'a Thread,
    pub own_id: Option<&'a str>,
    pub route: Route,
    /// The run whose prompt carries it; on any other route, a queued run whose words it carries.
    pub run: Option<&'a RunId>,
    /// The notices for which it starts a turn, by index.
    pub wakes_for: Vec<usize>,
}

impl Claim<'_> {
    pub async fn make(self, tx: &mut Tx<'_>, notices: Vec<News>) -> Result<(DigestId, String)> {
        let (id, thread): (DigestId, _) = (new_id()?, self.thread);
        let (mut lines, mut woken) = (Vec::<String>::new(), Vec::new());
        for (index, news) in notices.into_iter().enumerate() {
            // The same checks failing on a later commit read the same.
            if !lines.contains(&news.line) {
                if !lines.is_empty()
                    && lines.iter().map(String::len).sum::<usize>() + news.line.len() > LINE_BYTES
                {
                    break;
                }
                lines.push(news.line);
            }
            tx.run(sql!("UPDATE notices SET digest_id = ?, held = NULL WHERE id = ?", id, news.id)).await?;
            if self.wakes_for.contains(&index)
                && super::waking::note_wake(tx, thread, id.as_str(), news.pr.as_str()).await?
            {
                woken.push(format!("#{}", news.pr_number));
            }
        }
        if !woken.is_empty() {
            history::add_activity(
                tx,
                &thread.id,
                &format!("[wake] The agent was woken for PR {}.", woken.join(", ")),
            )
            .await?;
        }
        tx.run(sql!(
            "INSERT INTO digests (id, thread_id, host_id, own_id, run_id, route, lines, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            id, thread.id, thread.host_id, self.own_id.map(str::to_owned), self.run.cloned(), self.route, Json(lines.clone()), tx.now
        )).await?;
        let mut message = None;
        if let Some(run) = self.run.filter(|_| self.route != Route::Run) {
            tx.run(sql!(
                "UPDATE runs SET state = 'running', handed = 1, launched = 1, own_id = ? WHERE id = ?",
                self.own_id.map(str::to_owned),
                run
            ))
            .await?;
            // Only one that was queued before the session opened can be longer.
            message = Some(abridged(&runs::words(tx, run).await?, LIVE_MESSAGE_CHARS + 1_000).into_owned());
        }
        tx.announce();
        Ok((id.clone(), digest::write(&id, &lines, message.as_deref())))
    }
}

/// A host can confirm only what was sent to it.
pub async fn confirm(tx: &mut Tx<'_>, host: &HostId, seen: &[DigestId]) -> Result<()> {
    if seen.is_empty() {
        return Ok(());
    }
    let confirmed: Vec<DigestId> = tx
        .column(sql!("DELETE FROM digests WHERE host_id = ? AND id IN (?) RETURNING id", host, seen))
        .await?;
    tx.run(sql!("UPDATE notices SET state = 'delivered', held = NULL WHERE digest_id IN (?)", confirmed))
        .await?;
    tx.stir(host);
    Ok(())
}

/// Puts the notices of these digests back into the outbox. With a reason, they wait for the next turn
/// and the people are told; with none, they may wake again.
pub async fn release(tx: &mut Tx<'_>, which: Sql, reason: Option<&str>) -> Result<()> {
    let released: Vec<(DigestId, Option<RunId>, Route)> = tx
        .all(sql!("DELETE FROM digests WHERE ").then(which).then(sql!(" RETURNING id, run_id, route")))
        .await?;
    for (id, run, route) in released {
        let notices: Vec<NoticeId> = tx
            .column(sql!("UPDATE notices SET digest_id = NULL WHERE digest_id = ? RETURNING id", id))
            .await?;
        if let Some(reason) = reason {
            super::waking::hold_back(tx, &notices, reason).await?;
            // It woke nobody, and is not tried again.
            tx.run(sql!("DELETE FROM wakes WHERE sending_id = ?", id)).await?;
        }
        if let Some(run) = run.filter(|_| route != Route::Run) {
            let error = format!(
                "The message did not reach the live session: {}.",
                reason.unwrap_or("its transcript never showed it")
            );
            runs::finish(tx, &run, RunState::Failed, Some(error), Vec::new()).await?;
        }
        tx.announce();
    }
    Ok(())
}
