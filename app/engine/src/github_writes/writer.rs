//! One person's connection, aimed at one PR, and GitHub's refusals in words for that person.

use crewdeck_github::{Part, WriteError, Writer};
use crewdeck_model::id::PrId;
use crewdeck_model::pr::PrRef;
use crewdeck_model::write::{Snapshot, Write};

use super::connect;
use crate::store::tables::{github_connections, prs};
use crate::{Caller, Engine, Error, Result};

pub struct PrWriter<'a> {
    pub engine: &'a Engine,
    pub caller: &'a Caller,
    pub id: &'a PrId,
    pub pr: PrRef,
    pub login: String,
    github: Writer,
    node_id: String,
}

impl<'a> PrWriter<'a> {
    pub async fn new(engine: &'a Engine, caller: &'a Caller, id: &'a PrId) -> Result<Self> {
        let mut db = engine.read().await?;
        let pr = prs::get(&mut db, id).await?.reference;
        let connection = connect::require(&mut db, caller, &pr.repo.host).await?;
        let node_id =
            db.value(sql!("SELECT node_id FROM prs WHERE id = ? AND node_id IS NOT NULL", id)).await?;
        drop(db);
        let node_id = node_id.ok_or(Error::Conflict(
            "This pull request has not been read yet. Refresh, and try again.".into(),
        ))?;
        let github =
            engine.services.github.writer(&pr.repo.host, &connection.token).await.map_err(Error::Conflict)?;
        Ok(Self { engine, caller, id, pr, login: connection.login, github, node_id })
    }

    /// `login` is whose reviews are listed.
    pub async fn read(&self, part: Part, login: &str) -> Result<Snapshot> {
        match self.github.read(&self.pr, &self.node_id, login, part).await {
            Ok(snapshot) => Ok(snapshot),
            Err(WriteError::NotSent(why) | WriteError::Unanswered(why)) => {
                Err(Error::Unavailable(format!("{why}. Nothing was sent, so try again.")))
            }
            Err(WriteError::BadToken) => Err(self.drop_token().await),
            Err(WriteError::Forbidden(why) | WriteError::Refused(why)) => Err(Error::Forbidden(format!(
                "GitHub does not show {} to the token of {}: {why}. It needs access to that repository, with the \
                 permission {}.",
                self.pr,
                self.login,
                if matches!(part, Part::Run(_)) { "Actions" } else { "Pull requests" }
            ))),
        }
    }

    /// GitHub refuses to merge one that is, so an unknown answer merges nothing by surprise.
    pub async fn is_in_a_stack(&self) -> bool {
        self.github.is_in_a_stack(&self.pr).await.unwrap_or(false)
    }

    pub async fn send(&self, write: &Write) -> Result<(), WriteError> {
        self.github.send(&self.pr, &self.node_id, write).await
    }

    pub async fn poll_at_once(&self) -> Result<()> {
        let mut tx = self.engine.write().await?;
        prs::make_due(&mut tx, std::slice::from_ref(self.id)).await?;
        tx.commit().await
    }

    pub async fn explain(&self, refusal: WriteError, write: &Write) -> Error {
        let kept = if matches!(write, Write::Review { .. }) { " Your drafts are kept." } else { "" };
        match refusal {
            WriteError::BadToken => self.drop_token().await,
            // Any other refusal, such as for single sign-on or a missing scope, names its own cure.
            WriteError::Forbidden(why) if why.contains("not accessible by") => Error::Forbidden(format!(
                "GitHub refused: {why}. For this, the token of {} needs write access to {} in {}.{kept}",
                self.login,
                write.permission(),
                self.pr.repo.full_name()
            )),
            WriteError::Forbidden(why) => Error::Forbidden(format!("GitHub refused: {why}.{kept}")),
            WriteError::Refused(why)
                if why.contains("part of a stack") || why.contains("stacked pull request") =>
            {
                Error::Conflict(format!(
                    "GitHub refused: {why}. That would also merge every pull request below it, so do it at {}",
                    self.pr.url()
                ))
            }
            WriteError::Refused(why) => Error::Conflict(format!("GitHub refused: {why}.{kept}")),
            WriteError::NotSent(why) | WriteError::Unanswered(why) => {
                Error::Unavailable(format!("{why}. Nothing was written, so try again.{kept}"))
            }
        }
    }

    /// Pages then offer to connect again.
    async fn drop_token(&self) -> Error {
        let dropped = async {
            let mut tx = self.engine.write().await?;
            let session = self.caller.session.as_deref().unwrap_or_default();
            github_connections::delete(&mut tx, session, Some(self.pr.repo.host.clone())).await?;
            tx.commit().await
        };
        dropped.await.err().unwrap_or(Error::Forbidden(format!(
            "The GitHub token of {} has expired or was revoked, so nothing was written. Connect again under Settings → GitHub.",
            self.login
        )))
    }
}
