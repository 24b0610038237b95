//! What a person is shown before a merge, and after it.

use crewdeck_github::Part;
use crewdeck_model::TimeDelta;
use crewdeck_model::evidence::TestChangeCounts;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::{Details, PrState, PullRequest, Status};
use crewdeck_model::write::Snapshot;
use crewdeck_model::write::concerns::{LooseEnds, concerns};

use super::writer::PrWriter;
use crate::code_review::PrSummary;
use crate::merge_offers::{Answer, MergeOffer};
use crate::review::Item;
use crate::steps::{merge_plan, queue};
use crate::store::tables::prs;
use crate::store::{Db, Json};
use crate::{Caller, Engine, Result, boxed};

const FRESH_FOR: TimeDelta = TimeDelta::seconds(5);

#[derive(Default)]
pub struct Merging {
    pub concerns: Vec<String>,
    pub test_changes: Option<TestChangeCounts>,
    /// What GitHub lets the caller do. It is `None` unless the PR is open and their browser is connected.
    pub offer: Option<Answer>,
    /// It is set once the PR is merged.
    pub aftermath: Option<Aftermath>,
    /// The first other PR in the merge order.
    pub next: Option<Item>,
}

/// The open PRs that go into the same branch.
pub struct Aftermath {
    pub conflicting: Vec<Item>,
    /// GitHub has not answered for these since the merge.
    pub unknown: usize,
    pub clean: usize,
}

impl Engine {
    /// A check can have failed since the last poll, and a merge must not be asked for on that.
    #[boxed]
    pub async fn poll_before_merging(&self, caller: &Caller, id: &PrId) -> Result<()> {
        let summary = self.pr_summary(caller, id).await?;
        let is_fresh = summary.pr.read_at().is_some_and(|at| self.now() - at < FRESH_FOR);
        if summary.connected_as.is_some() && summary.pr.is_unfinished() && !is_fresh {
            let mut tx = self.write().await?;
            prs::make_due(&mut tx, std::slice::from_ref(id)).await?;
            tx.commit().await?;
            self.await_poll(id).await;
        }
        Ok(())
    }

    /// With `is_redraw`, an answer that GitHub gave this browser a moment ago will do.
    #[boxed]
    pub async fn merging(&self, caller: &Caller, summary: &PrSummary, is_redraw: bool) -> Result<Merging> {
        let pr = &summary.pr;
        let status = summary.status()?;
        let mut db = self.read().await?;
        let items = queue::load(&mut db, caller).await?;
        let order = merge_plan::plan(&mut db, &items).await?;
        let is_next = |merge: &merge_plan::Merge| {
            merge.item.pr.id != pr.id && merge.stacked_on.is_none() && !merge.item.is_snoozed
        };
        let mut merging =
            Merging { next: order.into_iter().find(is_next).map(|merge| merge.item), ..Merging::default() };
        match status.state {
            PrState::Merged => merging.aftermath = Some(aftermath(pr, status, items)),
            PrState::Closed => {}
            PrState::Open => {
                merging.concerns = concerns(status, &loose_ends(&mut db, caller, summary).await?);
                merging.test_changes =
                    items.iter().find(|item| item.pr.id == pr.id).and_then(|item| item.test_changes);
                drop(db);
                if summary.connected_as.is_some() {
                    merging.offer = Some(self.merge_offer(caller, &pr.id, status, is_redraw).await);
                }
            }
        }
        Ok(merging)
    }

    /// Returns the PR as GitHub shows it to the caller, if their browser is connected and GitHub answers.
    #[boxed]
    pub async fn as_seen_on_github(
        &self,
        caller: &Caller,
        summary: &PrSummary,
        is_redraw: bool,
    ) -> Result<Option<Snapshot>> {
        if summary.connected_as.is_none() {
            return Ok(None);
        }
        let offer = self.merge_offer(caller, &summary.pr.id, summary.status()?, is_redraw).await;
        Ok(offer.ok().map(|offer| offer.snapshot))
    }

    async fn merge_offer(&self, caller: &Caller, id: &PrId, status: &Status, is_redraw: bool) -> Answer {
        let key =
            format!("{:?} {id} {} {} {}", caller.session, status.head, status.base, status.queue.queued);
        if let Some(answer) = self.merge_offers.find(&key).filter(|_| is_redraw) {
            return answer;
        }
        let offer = async {
            let writer = PrWriter::new(self, caller, id).await?;
            let (snapshot, is_in_a_stack) =
                tokio::join!(writer.read(Part::Facts, &writer.login), writer.is_in_a_stack());
            Ok(MergeOffer { snapshot: snapshot?, is_in_a_stack })
        };
        let answer = offer.await.map_err(|error: crate::Error| error.report());
        self.merge_offers.keep(key, answer.clone());
        answer
    }
}

async fn loose_ends(db: &mut Db<'_>, caller: &Caller, summary: &PrSummary) -> Result<LooseEnds> {
    let id = &summary.pr.id;
    let details: Option<Json<Details>> = db
        .value(sql!("SELECT d.details FROM pr_details d JOIN prs p ON p.id = d.pr_id WHERE p.id = ? AND p.details_mark = p.change_mark", id))
        .await?;
    let open = sql!(
        "SELECT COUNT(*) FROM comments WHERE pr_id = ? AND is_shared = 1 AND state NOT IN ('resolved', 'posted')",
        id
    );
    let drafts = sql!(
        "SELECT COUNT(*) FROM comments WHERE pr_id = ? AND author_id = ? AND is_shared = 0 AND TRIM(body) <> ''",
        id,
        caller.id
    );
    Ok(LooseEnds {
        open_threads: details.map(|details| details.0.unresolved.len()),
        open_comments: db.value(open).await?.unwrap_or_default(),
        own_drafts: db.value(drafts).await?.unwrap_or_default(),
        is_worked_on: summary.pr.worked_on_until.is_some(),
    })
}

fn aftermath(merged: &PullRequest, status: &Status, items: Vec<Item>) -> Aftermath {
    let mut aftermath = Aftermath { conflicting: Vec::new(), unknown: 0, clean: 0 };
    for item in items {
        let is_beside = item.pr.reference.repo.key() == merged.reference.repo.key()
            && item.pr.last_known().is_some_and(|other| other.base == status.base);
        if !is_beside {
            continue;
        }
        // Both times are Crewdeck's own. PRs that were polled together have the same one.
        let is_read_since = item.pr.read_at() >= merged.read_at();
        match item.pr.current().filter(|_| is_read_since).and_then(Status::fresh_conflict) {
            Some(true) => aftermath.conflicting.push(item),
            Some(false) => aftermath.clean += 1,
            None => aftermath.unknown += 1,
        }
    }
    aftermath
}
