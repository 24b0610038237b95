//! From the outbox to an agent. A digest is claimed before it is sent, confirmed when a transcript shows
//! its id, and released only when the transcript shows that it never came.

use crewdeck_model::id::{DigestId, HostId, RunId};
use crewdeck_model::limits::LIVE_MESSAGE_CHARS;
use crewdeck_model::text::abridged;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::digest;
use crewdeck_model::watch::digest::{LINE_BYTES, Route};

use super::news::{News, subject};
use crate::ids::new_id;
use crate::steps::runs;
use crate::store::{Channel, Tx, tables};
use crate::{Result, steps};

pub struct NewDigest<'a> {
    pub thread: &'a Thread,
    pub own_id: Option<&'a str>,
    pub route: Route,
    /// The run whose prompt carries it; on any other route, a queued run whose words it carries.
    pub run: Option<&'a RunId>,
    /// The notices for which it starts a turn, by index.
    pub wakes_for: Vec<usize>,
}

impl NewDigest<'_> {
    pub async fn make(self, tx: &mut Tx<'_>, notices: Vec<News>) -> Result<(DigestId, String)> {
        let (id, thread): (DigestId, _) = (new_id()?, self.thread);
        let mut told = Vec::<digest::Item>::new();
        let mut woken = Vec::new();
        for (index, news) in notices.into_iter().enumerate() {
            let item = digest::Item {
                line: news.line.clone(),
                causes: news.causes.clone(),
                about: news.about.clone(),
            };
            let bytes = told.iter().chain([&item]).map(digest::Item::least_bytes).sum::<usize>();
            // The same checks failing on a later commit read the same, and so do more comments by one person.
            match told.iter_mut().find(|earlier| news.pr.is_some() && earlier.line == item.line) {
                Some(earlier) => earlier.add(item.causes),
                None if bytes > LINE_BYTES && bytes > item.least_bytes() => break,
                None => told.push(item),
            }
            tables::notices::put_in_digest(tx, &news.id, &id).await?;
            if self.wakes_for.contains(&index)
                && tables::digests::count_wake(tx, thread, id.as_str(), news.counts_for()).await?
            {
                woken.push(subject(&news.about, news.pr.map(|(_, number)| number)));
            }
        }
        if !woken.is_empty() {
            steps::history::add_activity(
                tx,
                &thread.id,
                &format!("[wake] The agent was woken for {}.", woken.join(", ")),
            )
            .await?;
        }
        let mut message = None;
        if self.route != Route::Run
            && let Some(run) = self.run
        {
            tables::runs::hand_to_session(tx, run, self.own_id).await?;
            // Only one that was queued before the session opened can be longer.
            message = Some(abridged(&runs::words(tx, run).await?, LIVE_MESSAGE_CHARS + 1_000).into_owned());
        }
        digest::drop_repeated_causes(&mut told);
        let lines = digest::with_causes(&told, message.as_ref().map_or(0, String::len));
        tables::digests::insert(tx, &id, thread, self.own_id, self.run, self.route, &lines).await?;
        Ok((id.clone(), digest::write(&id, &lines, message.as_deref())))
    }
}

/// A host can confirm only what was sent to it.
pub async fn confirm(tx: &mut Tx<'_>, host: &HostId, seen: &[DigestId]) -> Result<()> {
    if seen.is_empty() {
        return Ok(());
    }
    let deleted = tables::digests::delete_where(tx, sql!("host_id = ? AND id IN (?)", host, seen)).await?;
    let confirmed: Vec<_> = deleted.into_iter().map(|(id, ..)| id).collect();
    tables::notices::mark_delivered(tx, &confirmed).await?;
    let reported = sql!(
        "id IN (SELECT about_id FROM notices WHERE digest_id IN (?) AND pr_id IS NULL) AND NOT EXISTS \
         (SELECT 1 FROM notices WHERE about_id = threads.id AND pr_id IS NULL AND state = 'pending')",
        confirmed
    );
    tables::threads::mark_answers_read(tx, reported).await?;
    tx.notify(Channel::Deliveries(host.clone()));
    Ok(())
}
