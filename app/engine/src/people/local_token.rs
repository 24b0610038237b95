//! The token with which commands on the server's machine reach the server.

use std::time::Duration;

use secrecy::SecretString;

use super::tokens::add_token;
use crate::store::{Channel, tables};
use crate::{Engine, Result, boxed};

/// Another replica drops this server's token if it takes the server for dead, and may not notify it.
const LOOK_EVERY: Duration = Duration::from_secs(60);

impl Engine {
    /// Returns a new token, in place of this server's last.
    #[boxed]
    pub async fn renew_local_token(&self) -> Result<SecretString> {
        let owner = self.local_owner().await?;
        let mut tx = self.write().await?;
        let me = self.services.store.server;
        let live = tx.live_servers().await?;
        tables::tokens::delete_where(
            &mut tx,
            sql!("is_local = 1 AND (server = ? OR COALESCE(server, 0) NOT IN (?))", me, live),
        )
        .await?;
        let token = add_token(&mut tx, &owner.id, "commands on the server's machine", true).await?;
        tables::tokens::set_server(&mut tx, &token, me).await?;
        tx.commit().await?;
        Ok(token)
    }

    /// Waits until this server's token is gone, or is a stand-in's although the machine's owner is back.
    #[boxed]
    pub async fn local_token_outdated(&self) -> Result<()> {
        let mut changes = self.services.store.subscribe(Channel::LocalToken);
        let is_current = sql!(
            "SELECT 1 FROM tokens t JOIN hosts h ON h.is_local = 1 JOIN people o ON o.id = h.owner_id \
             WHERE t.is_local = 1 AND t.server = ? AND (t.person_id = o.id OR o.removed_at IS NOT NULL)",
            self.services.store.server
        );
        while self.read().await?.exists(is_current.clone()).await? {
            changes.wait(LOOK_EVERY).await;
        }
        Ok(())
    }
}
