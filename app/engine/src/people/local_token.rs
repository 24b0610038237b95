//! The token with which commands on the server's machine reach the server.

use std::time::Duration;

use super::tokens::add_token;
use crate::ids::digest;
use crate::{Engine, Result};

/// The name that is stirred when a token is revoked, or a person is removed or reinstated.
pub(super) const MAY_BE_OUTDATED: &str = "local-token";
/// Another replica drops this server's token if it takes the server for dead, and stirs nothing.
const LOOK_EVERY: Duration = Duration::from_secs(60);

impl Engine {
    /// Returns a new token, in place of this server's last.
    pub async fn renew_local_token(&self) -> Result<String> {
        let owner = self.local_owner().await?;
        let mut tx = self.write().await?;
        let (me, live) = (self.0.store.server, tx.live_servers().await?);
        tx.run(sql!(
            "DELETE FROM tokens WHERE is_local = 1 AND (server = ? OR COALESCE(server, 0) NOT IN (?))",
            me,
            live
        ))
        .await?;
        let token = add_token(&mut tx, &owner.id, "commands on the server's machine", true).await?;
        tx.run(sql!("UPDATE tokens SET server = ? WHERE hash = ?", me, digest(&token))).await?;
        tx.commit().await?;
        Ok(token)
    }

    /// Waits until this server's token is gone, or is a stand-in's although the machine's owner is back.
    pub async fn local_token_outdated(&self) -> Result<()> {
        let mut stirs = self.0.store.stirs(MAY_BE_OUTDATED);
        let is_current = sql!(
            "SELECT 1 FROM tokens t JOIN hosts h ON h.is_local = 1 JOIN people o ON o.id = h.owner_id \
             WHERE t.is_local = 1 AND t.server = ? AND (t.person_id = o.id OR o.removed_at IS NOT NULL)",
            self.0.store.server
        );
        while self.read().await?.exists(is_current.clone()).await? {
            stirs.wait(LOOK_EVERY).await;
        }
        Ok(())
    }
}
