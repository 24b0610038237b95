//! Reading the audit trail.

use crewdeck_model::Time;
use crewdeck_model::person::Need;

use crate::store::Sql;
pub use crate::store::tables::audit::TOPICS;
use crate::{Caller, Engine, Page, PageRequest, Result, boxed};

row_struct! {
    #[derive(Debug, Clone)]
    pub struct AuditEntry {
        pub seq: i64,
        /// `None` for the automatic pass and the operator's command line.
        pub person: Option<String>,
        pub topic: String,
        pub words: String,
        pub created_at: Time,
    }
}

pub(crate) fn select() -> Sql {
    sql!(
        "SELECT a.seq, p.name AS person, a.topic, a.words, a.created_at FROM audit a \
         LEFT JOIN people p ON p.id = a.person_id WHERE 1 = 1"
    )
}

impl Engine {
    /// Returns the audit log, newest first.
    #[boxed]
    pub async fn audit(
        &self,
        caller: &Caller,
        topic: Option<String>,
        page: PageRequest,
    ) -> Result<Page<AuditEntry>> {
        caller.require(Need::Admin, "read the audit trail")?;
        let entries = self
            .read()
            .await?
            .all(
                select()
                    .then_unless_null(sql!(" AND a.topic = ?", topic))
                    .then(page.newest_first(sql!("a.seq"))),
            )
            .await?;
        Ok(page.cut(entries, |entry: &AuditEntry| entry.seq))
    }
}
