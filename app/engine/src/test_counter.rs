//! Counting what each open PR does to its tests, for the queue. That takes its code, so it goes one PR at a time.

use std::sync::Arc;

use crewdeck_code::Push;
use crewdeck_model::TimeDelta;
use crewdeck_model::evidence::TestChangeCounts;
use crewdeck_model::id::PrId;

use crate::Result;
use crate::services::Services;
use crate::steps::code::open_repo;
use crate::store::tables::{prs, test_changes};

const PRS_A_STEP: usize = 20;
/// The minutes before each further attempt. The last holds for all that follow.
const RETRIES: [i64; 4] = [1, 10, 60, 6 * 60];

pub struct TestCounter {
    services: Arc<Services>,
}

row_struct! {
    struct Due {
        pr_id: PrId,
        head: String,
        base: String,
        base_head: Option<String>,
        attempts: usize,
    }
}

impl TestCounter {
    pub(crate) fn new(services: Arc<Services>) -> Self {
        Self { services }
    }

    pub async fn count_due(&self) -> Result<()> {
        let store = &self.services.store;
        let select = sql!(
            "SELECT c.pr_id, c.head, c.base, c.attempts, u.base_head FROM test_changes c \
             JOIN prs p ON p.id = c.pr_id AND p.head = c.head LEFT JOIN pr_pushes u ON u.pr_id = c.pr_id AND u.head = c.head \
             WHERE c.due_at <= ? AND p.error IS NULL ORDER BY c.attempts, c.due_at DESC LIMIT ?",
            store.now(),
            PRS_A_STEP
        );
        let all: Vec<Due> = store.read().await?.all(select).await?;
        for due in all {
            let counts = self.count(&due).await;
            let mut tx = store.write().await?;
            match counts {
                Ok(counts) => test_changes::store(&mut tx, &due.pr_id, &due.head, counts).await?,
                // The PR's page says why its code cannot be had.
                Err(_) => {
                    let at = tx.now + TimeDelta::minutes(RETRIES[due.attempts.min(RETRIES.len() - 1)]);
                    test_changes::retry_at(&mut tx, &due.pr_id, &due.head, at).await?;
                }
            }
            tx.commit().await?;
        }
        Ok(())
    }

    async fn count(&self, due: &Due) -> Result<TestChangeCounts> {
        let pr = prs::get(&mut self.services.store.read().await?, &due.pr_id).await?;
        let repo = open_repo(&self.services, &pr.reference.repo).await?;
        let push =
            Push { head: due.head.clone(), base_branch: due.base.clone(), base_head: due.base_head.clone() };
        Ok(TestChangeCounts::of(&repo.test_changes(&repo.diff(&push).await?).await?.changes))
    }
}
