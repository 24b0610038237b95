//! The notices that wait for a thread, less whatever in them has stopped being true.

use crewdeck_model::cause::{Cause, for_an_agent};
use crewdeck_model::id::{NoticeId, PersonId, PrId, ThreadId};
use crewdeck_model::pr::{Check, PullRequest};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::watch::{self, Observed, Routing, Signal};
use crewdeck_model::{Time, TimeDelta};

use super::code;
use crate::store::tables::prs;
use crate::store::{FromRow, Json, Row, Tx, tables};
use crate::{Result, boxed};

/// More than fit into one digest.
const NOTICES_AT_ONCE: usize = 200;
const MESSAGE_BYTES: usize = 7_000;

/// A pending notice, less whatever in it has stopped being true.
pub struct News {
    pub id: NoticeId,
    pub seq: i64,
    /// Its PR, with that one's number. A worker's report has none.
    pub pr: Option<(PrId, u32)>,
    /// It is bad news, and has not been held back.
    pub wakes: bool,
    pub line: String,
    /// There are none if the recipient's owner may not see the code.
    pub causes: Vec<Cause>,
    pub about: ThreadId,
}

impl News {
    /// Returns the id of the PR or the worker against whose cap a wake for it counts.
    pub fn counts_for(&self) -> &str {
        self.pr.as_ref().map_or(self.about.as_str(), |(id, _)| id.as_str())
    }
}

pub fn subject(about: &ThreadId, pr_number: Option<u32>) -> String {
    pr_number.map_or(format!("worker {about}"), |number| format!("PR #{number}"))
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
        causes: Option<Json<Vec<Cause>>>,
        routing: Routing,
        owner_id: PersonId,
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

/// Returns the thread's unclaimed notices, bad news first, less those that wait for their causes.
/// Those with nothing true left in them become stale.
#[boxed]
pub async fn still_true(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<Vec<News>> {
    let select =
        sql!("SELECT n.id, n.seq, n.about_id, a.title, n.signals, n.causes, n.routing, t.owner_id, n.wakes, n.held, p.checks, r.rules, ")
            .then(sql!(prs::COLUMNS));
    let now = tx.now;
    let pending: Vec<Pending> = tx
        .all(select.then(sql!(
            " FROM notices n JOIN prs p ON p.id = n.pr_id JOIN threads a ON a.id = n.about_id \
             JOIN threads t ON t.id = n.to_id LEFT JOIN repo_rules r ON r.repo_key = p.repo_key \
             WHERE n.to_id = ? AND n.state = 'pending' AND n.digest_id IS NULL \
             AND COALESCE(n.waits_until, 0) NOT BETWEEN ? AND ? \
             ORDER BY n.wakes DESC, n.seq LIMIT ?",
            thread,
            now,
            // A wait that ends later than this began before the clock was set back.
            now + TimeDelta::minutes(1),
            NOTICES_AT_ONCE
        )))
        .await?;
    let mut all = Vec::new();
    for Pending { notice, pr } in pending {
        let checks = notice.checks.map(|json| json.0).unwrap_or_default();
        let rules = notice.rules.map(|json| json.0).unwrap_or_default();
        let mut signals = notice.signals.0;
        if let Some(status) = pr.last_known() {
            signals.retain(|signal| signal.holds(Observed { status, checks: &checks, rules: &rules, now }));
        }
        if signals.is_empty() {
            tables::notices::mark_stale(tx, &notice.id).await?;
            continue;
        }
        let is_bad = signals.iter().any(Signal::wakes);
        if notice.wakes && !is_bad {
            tables::notices::stop_waking(tx, std::slice::from_ref(&notice.id)).await?;
        }
        let mut causes = notice.causes.map(|json| json.0).unwrap_or_default();
        causes.retain(|cause| signals.iter().any(|signal| cause.explains(signal)));
        if !causes.is_empty()
            && code::audience(tx, &notice.owner_id, &pr.reference.repo.key()).await?.is_none()
        {
            causes.clear();
        }
        all.push(News {
            causes,
            line: watch::line(&notice.about_id, &notice.title, &pr.reference, &signals, notice.routing),
            about: notice.about_id,
            wakes: is_bad && notice.wakes && notice.held.is_none(),
            id: notice.id,
            seq: notice.seq,
            pr: Some((pr.id, pr.reference.number)),
        });
    }
    all.extend(reports(tx, thread).await?);
    all.sort_by_key(|news| !news.wakes);
    Ok(all)
}

row_struct! {
    struct Report {
        id: NoticeId,
        seq: i64,
        about_id: ThreadId,
        signals: Json<Vec<Signal>>,
        causes: Option<Json<Vec<Cause>>>,
        owner_id: PersonId,
        wakes: bool,
        held: Option<String>,
        waits_until: Option<Time>,
    }
}

/// A report that still waits for others wakes nobody, but goes along with whatever is sent.
async fn reports(tx: &mut Tx<'_>, lead: &ThreadId) -> Result<Vec<News>> {
    let select = sql!(
        "SELECT n.id, n.seq, n.about_id, n.signals, n.causes, t.owner_id, n.wakes, n.held, n.waits_until \
         FROM notices n JOIN threads t ON t.id = n.to_id \
         WHERE n.to_id = ? AND n.state = 'pending' AND n.digest_id IS NULL AND n.pr_id IS NULL ORDER BY n.seq LIMIT ?",
        lead,
        NOTICES_AT_ONCE
    );
    let pending: Vec<Report> = tx.all(select).await?;
    if pending.is_empty() {
        return Ok(Vec::new());
    }
    let workers =
        tables::threads::load(tx, &pending.iter().map(|report| report.about_id.clone()).collect::<Vec<_>>())
            .await?;
    let mut all = Vec::new();
    for Report { id, seq, about_id, signals: Json(signals), causes, owner_id, wakes, held, waits_until } in
        pending
    {
        let Some(worker) = workers.iter().find(|worker| worker.id == about_id) else { continue };
        // Its PR can be found only after its turn has ended.
        if signals == [Signal::WorkerDone] && super::reports::is_left_to_the_watch(worker) {
            tables::notices::mark_stale(tx, &id).await?;
            tables::threads::mark_answers_read(tx, sql!("id = ?", about_id)).await?;
            continue;
        }
        let mut line = watch::report(&about_id, &worker.title, &signals);
        let mut causes =
            causes.filter(|_| worker.is_readable_by(&owner_id)).map(|json| json.0).unwrap_or_default();
        if signals == [Signal::WorkerWrote] {
            // No tool has a short message, so it is part of the line, which is never cut.
            line +=
                &for_an_agent(&std::mem::take(&mut causes), MESSAGE_BYTES, "thread_brief on your own thread");
        }
        let gathers =
            waits_until.is_some_and(|until| until > tx.now && until < tx.now + TimeDelta::minutes(1));
        all.push(News {
            id,
            seq,
            pr: None,
            wakes: wakes && held.is_none() && !gathers,
            line,
            causes,
            about: about_id,
        });
    }
    Ok(all)
}
