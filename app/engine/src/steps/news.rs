//! The notices that wait for a thread, less whatever in them has stopped being true.

use crewdeck_model::id::{NoticeId, PrId, ThreadId};
use crewdeck_model::pr::{Check, PullRequest};
use crewdeck_model::repo::RepoRules;
use crewdeck_model::watch::{self, Observed, Signal};

use crate::Result;
use crate::store::tables::prs;
use crate::store::{FromRow, Json, Row, Tx, tables};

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
    pub line: String,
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
    let pending: Vec<Pending> = tx
        .all(select.then(sql!(
            " FROM notices n JOIN prs p ON p.id = n.pr_id JOIN threads a ON a.id = n.about_id \
             LEFT JOIN repo_rules r ON r.repo_key = p.repo_key \
             WHERE n.to_id = ? AND n.state = 'pending' AND n.digest_id IS NULL \
             ORDER BY n.wakes DESC, n.seq LIMIT ?",
            thread,
            NOTICES_AT_ONCE
        )))
        .await?;
    let mut all = Vec::new();
    for Pending { notice, pr } in pending {
        let checks = notice.checks.map(|json| json.0).unwrap_or_default();
        let rules = notice.rules.map(|json| json.0).unwrap_or_default();
        let mut signals = notice.signals.0;
        if let Some(status) = pr.last_known() {
            signals.retain(|signal| {
                signal.holds(Observed { status, checks: &checks, rules: &rules, now: tx.now })
            });
        }
        if signals.is_empty() {
            tables::notices::mark_stale(tx, &notice.id).await?;
            continue;
        }
        let is_bad = signals.iter().any(Signal::wakes);
        if notice.wakes && !is_bad {
            tables::notices::stop_waking(tx, std::slice::from_ref(&notice.id)).await?;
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
