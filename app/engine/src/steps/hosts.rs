//! A host coming online, going offline or being revoked, and what that means for its threads.

use crewdeck_model::id::HostId;

use crate::Result;
use crate::store::{Sql, Tx, tables};

pub async fn mark_online(tx: &mut Tx<'_>, id: &HostId, server: i64) -> Result<()> {
    tables::hosts::mark_online(tx, id, server).await?;
    super::turns::host_returned(tx, id).await
}

pub async fn mark_offline_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    for host in tables::hosts::mark_offline_where(tx, which).await? {
        super::turns::host_left(tx, &host).await?;
    }
    Ok(())
}

pub async fn revoke_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let which = sql!("is_local = 0 AND ").then(which);
    tables::hosts::revoke_where(tx, which.clone()).await?;
    mark_offline_where(tx, which).await
}
