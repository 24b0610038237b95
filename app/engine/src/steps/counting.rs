//! Counting each response once, and summing a session's responses into what pages read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crewdeck_model::Time;
use crewdeck_model::cost::Recorded;
use crewdeck_model::id::{PersonId, SessionId};

use crate::Result;
use crate::store::tables::agent_sessions::work;
use crate::store::tables::responses::{self, StoredResponse};
use crate::store::tables::spending::{self, Spent};
use crate::store::{Json, Tx};

/// Of the sessions that have a response, the one that wrote it first owns it. Returns the sessions whose sums
/// are now out of date.
pub async fn store_responses(
    tx: &mut Tx<'_>,
    owner: &PersonId,
    read: Vec<StoredResponse>,
) -> Result<BTreeSet<SessionId>> {
    let keys: Vec<_> = read.iter().map(|response| response.key.clone()).collect();
    let stored = responses::load(tx, owner, &keys).await?;
    let stored: HashMap<_, _> = stored.into_iter().map(|response| (response.key.clone(), response)).collect();
    let mut changed = BTreeMap::<String, StoredResponse>::new();
    let mut with_copies = BTreeSet::new();
    for mut response in read {
        if let Some(known) = changed.get(&response.key).or(stored.get(&response.key)) {
            let tokens = known.spent.spend.tokens.zip(response.spent.spend.tokens, u64::max);
            let recorded = known.spent.spend.recorded.max(response.spent.spend.recorded);
            let mut copy = known.clone();
            if known.written_after <= response.written_after {
                std::mem::swap(&mut response, &mut copy);
            }
            if copy.session_id != response.session_id {
                // With a tie, either may be the copy.
                if copy.written_after == response.written_after {
                    with_copies.insert(response.session_id.clone());
                }
                with_copies.insert(copy.session_id);
            }
            (response.spent.spend.tokens, response.spent.spend.recorded) = (tokens, recorded);
            if response == *known {
                continue;
            }
        }
        changed.insert(response.key.clone(), response);
    }
    let owners = changed.values().chain(changed.keys().filter_map(|key| stored.get(key)));
    let mut outdated: BTreeSet<_> = owners.map(|response| response.session_id.clone()).collect();
    outdated.extend(work::mark_having_copies(tx, &with_copies.into_iter().collect::<Vec<_>>()).await?);
    responses::replace(tx, owner, &changed.into_values().collect::<Vec<_>>()).await?;
    Ok(outdated)
}

/// Returns the sessions whose sums are now out of date: it, and those that may turn out to go on from it.
pub async fn store_recorded(tx: &mut Tx<'_>, id: &SessionId, recorded: Recorded) -> Result<Vec<SessionId>> {
    let outdated =
        sql!("SELECT id FROM agent_sessions WHERE id = ? OR recorded_since = ?", id, recorded.since);
    work::set_recorded(tx, id, recorded).await?;
    tx.column(outdated).await
}

pub async fn sum_up(tx: &mut Tx<'_>, id: &SessionId) -> Result<()> {
    let (recorded, is_inherited): (Option<Json<Recorded>>, bool) = tx
        .one(sql!(
            "SELECT s.recorded, s.has_copies + (SELECT COUNT(*) FROM agent_sessions o WHERE o.recorded_since = s.recorded_since \
             AND o.host_id = s.host_id AND o.started_at < s.started_at) FROM agent_sessions s WHERE s.id = ?",
            id
        ))
        .await?;
    let recorded = recorded.map(|json| json.0);
    let recorded_at = recorded.iter().flat_map(|recorded| &recorded.totals).map(|total| total.at).max();
    let select = sql!("SELECT ")
        .then(sql!(spending::SUMS))
        .then(sql!(" FROM responses s WHERE s.session_id = ? GROUP BY ", id))
        .then(sql!(spending::PRICED_ALIKE))
        .then(sql!(
            ", s.spent_at / 900000, s.spent_at <= ? ORDER BY MIN(s.spent_at)",
            recorded_at.unwrap_or(Time::UNIX_EPOCH)
        ));
    let mut all: Vec<Spent> = tx.all(select).await?;
    if let Some(recorded) = recorded {
        let unnamed = recorded
            .share_out(&mut all.iter_mut().map(|spent| &mut spent.spend).collect::<Vec<_>>(), is_inherited);
        if let Some(last) = all.last().cloned() {
            all.extend(unnamed.into_iter().map(|spend| Spent { spend, ..last.clone() }));
        }
    }
    spending::replace(tx, id, &all).await
}
