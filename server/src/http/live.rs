//! `/live`: tells each open tab that something changed. The tab then fetches its page as usual, so
//! nothing is shown here that a page would not show.

use std::time::Duration;

use anyhow::Result;
use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use crewdeck_engine::code_review::PersonalNotice;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_engine::{Caller, Engine, PageRequest};
use crewdeck_model::live::{Alert, SIGNED_OUT, Update};
use crewdeck_model::watch::{Notice, NoticeState, summary};
use tokio::time::{sleep, timeout};

use super::auth::Credential;
use super::{ApiError, Server};

/// Proxies close a line that is silent for a minute.
const HEARTBEAT: Duration = Duration::from_secs(25);
const AT_MOST_EVERY: Duration = Duration::from_millis(100);
const SLOWEST_READER: Duration = Duration::from_secs(10);
/// More notices at once than this are for the inbox, not the desktop.
const ALERTS_AT_ONCE: usize = 5;

pub async fn connect(
    State(server): State<Server>,
    Extension(credential): Extension<Credential>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    let open = server.streams.open(&caller.id)?;
    Ok(upgrade.max_message_size(1_024).max_frame_size(1_024).read_buffer_size(1_024).on_upgrade(
        async move |socket| {
            if let Err(error) = follow(&server.site.engine, &credential, socket).await {
                tracing::debug!(%error, "a live connection ended");
            }
            drop(open);
        },
    ))
}

async fn follow(engine: &Engine, credential: &Credential, mut socket: WebSocket) -> Result<()> {
    let mut changes = engine.changes();
    let mut newest_seen = None;
    let mut newest_personal = None;
    let mut failure = engine.store_failure();
    // The page may have been drawn just before the store began to fail.
    let mut was_failing = false;
    let mut last_revision = None;
    loop {
        let revision = *changes.borrow_and_update();
        let is_failing = failure.borrow_and_update().is_some();
        let redraw = std::mem::replace(&mut was_failing, is_failing) != is_failing;
        let Some(caller) = credential.caller(engine).await? else {
            return Ok(socket
                .send(Message::Close(Some(CloseFrame { code: SIGNED_OUT, reason: "signed out".into() })))
                .await?);
        };
        let filter = NoticeFilter { after_seq: newest_seen, newest_first: true, ..NoticeFilter::default() };
        let notices = engine.notices(&caller, &filter, PageRequest::default()).await?.items;
        // What was there before the tab opened is not news.
        let news = if newest_seen.is_some() { &notices[..] } else { &[] };
        let mut alerts: Vec<_> = news.iter().filter_map(|notice| alert(notice, &caller)).collect();
        let personal = engine.personal_notices(&caller).await?;
        let is_news = |notice: &&PersonalNotice| newest_personal.is_some_and(|seen| notice.seq > seen);
        alerts.extend(personal.iter().filter(is_news).map(personal_alert));
        newest_personal = personal.first().map(|newest| newest.seq).max(newest_personal).or(Some(0));
        alerts.sort_by_key(|alert| !alert.mine);
        alerts.truncate(ALERTS_AT_ONCE);
        let changed =
            last_revision.replace(revision).and_then(|last| engine.threads_changed_between(last, revision));
        let only_threads = changed.map(|threads| threads.iter().map(ToString::to_string).collect());
        let update = Update { revision, only_threads, redraw, alerts };
        newest_seen = notices.first().map(|newest| newest.seq).or(newest_seen).or(Some(0));
        timeout(SLOWEST_READER, socket.send(Message::text(serde_json::to_string(&update)?))).await??;

        sleep(AT_MOST_EVERY).await;
        tokio::select! {
            _ = timeout(HEARTBEAT, changes.changed()) => {}
            _ = failure.changed() => {}
            heard = socket.recv() => if !matches!(heard, Some(Ok(Message::Ping(_) | Message::Pong(_)))) { return Ok(()) },
        }
    }
}

fn alert(notice: &Notice, caller: &Caller) -> Option<Alert> {
    (notice.state != NoticeState::Stale && notice.alerts()).then(|| Alert {
        tag: notice.id.to_string(),
        title: notice.about.title.clone(),
        body: notice.pr.as_ref().map(|pr| format!("#{} ", pr.number)).unwrap_or_default()
            + &summary(&notice.signals),
        link: format!("/threads/{}", notice.about.id),
        mine: notice.to.owner_id == caller.id || notice.about.owner_id == caller.id,
    })
}

fn personal_alert(notice: &PersonalNotice) -> Alert {
    Alert {
        tag: format!("personal-{}", notice.seq),
        title: notice.title(),
        body: notice.text(),
        link: format!("/prs/{}", notice.pr.id),
        mine: true,
    }
}
