//! How a commit wakes the loop that has work to do, on this server or on another.

use std::fmt;
use std::time::Duration;

use crewdeck_model::id::{CallId, HostId};
use tokio::sync::broadcast;
use tokio::time::timeout;

/// This name stands for every channel, after notifications may have been missed.
pub(super) const ALL: &str = "*";

#[derive(Debug, Clone, PartialEq)]
pub enum Channel {
    /// A PR or a search has become due.
    Poller,
    /// A host has a run or a digest to move on.
    Deliveries(HostId),
    /// A host's transcripts may have grown.
    Transcripts(HostId),
    /// Another server has left a call for this one.
    Calls(i64),
    Answer(CallId),
    /// A host's token is no longer good.
    HostRevoked,
    /// The token of the commands on the server's machine may have to be replaced.
    LocalToken,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Poller => f.write_str("poller"),
            Self::Deliveries(host) => write!(f, "deliveries-{host}"),
            Self::Transcripts(host) => write!(f, "transcripts-{host}"),
            Self::Calls(server) => write!(f, "calls-{server}"),
            Self::Answer(call) => write!(f, "answer-{call}"),
            Self::HostRevoked => f.write_str("host-revoked"),
            Self::LocalToken => f.write_str("local-token"),
        }
    }
}

pub struct Subscription {
    name: String,
    notifications: broadcast::Receiver<String>,
}

impl Subscription {
    pub(super) fn new(channel: &Channel, notifications: broadcast::Receiver<String>) -> Self {
        Self { name: channel.to_string(), notifications }
    }

    /// Returns whether a notification came before `limit` had passed. Those that have piled up count as one.
    pub async fn wait(&mut self, limit: Duration) -> bool {
        let notified = async {
            while self.notifications.recv().await.is_ok_and(|name| name != self.name && name != ALL) {}
        };
        let was_notified = timeout(limit, notified).await.is_ok();
        if was_notified {
            self.notifications = self.notifications.resubscribe();
        }
        was_notified
    }
}
