//! Deleting what may be kept only for a time.

use std::sync::Arc;

use crewdeck_model::usage::KEPT_FOR;

use crate::Result;
use crate::services::Services;
use crate::store::tables;

pub struct Retention {
    services: Arc<Services>,
}

impl Retention {
    pub(crate) fn new(services: Arc<Services>) -> Self {
        Self { services }
    }

    pub async fn drop_old_usage(&self) -> Result<()> {
        let store = &self.services.store;
        let old = || sql!("created_at <= ?", store.now() - KEPT_FOR);
        if store.read().await?.exists(sql!("SELECT 1 FROM usage_events WHERE ").then(old())).await? {
            let mut tx = store.write().await?;
            tables::usage_events::delete_where(&mut tx, old()).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
