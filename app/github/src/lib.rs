//! GitHub's API: the server's queries, one at a time, the logs of failed jobs, and a person's writes.

mod access;
mod answer;
mod batches;
mod checks;
mod client;
mod details;
mod discussion;
mod fingerprint;
mod jobs;
pub mod oauth;
mod probe;
mod prune;
mod query;
mod read;
mod state;
pub mod webhook;
mod wire;
mod write;

use std::collections::BTreeMap;
use std::time::Duration;

use crewdeck_system::Environment;

pub use self::access::GitHub;
pub use self::batches::{BATCH, Batches, Depth};
pub use self::client::{ApiClient, Failure, Spending};
pub use self::jobs::{Log, RestFailure};
pub use self::probe::{AccessCheck, TrialRead, likeliest_bases, probe};
pub use self::query::Poll;
pub use self::read::{BranchPrs, Polled};
pub use self::state::{ApiState, Quota};
pub use self::write::{Part, WriteError, Writer};

#[derive(Clone)]
pub struct Config {
    /// Where tokens, `GH_HOST` and `gh` are found.
    pub env: Environment,
    /// Hosts that the operator named, each with its API's URL unless that is the usual one.
    pub hosts: BTreeMap<String, Option<url::Url>>,
    /// GitHub itself ends a query after 10 s, so a longer silence is the network's.
    pub timeout: Duration,
}

impl Config {
    pub fn new(env: Environment) -> Self {
        Self { env, hosts: BTreeMap::new(), timeout: Duration::from_secs(15) }
    }

    pub fn with_host(mut self, host: &str, api_url: Option<url::Url>) -> Self {
        self.hosts.insert(host.to_ascii_lowercase(), api_url);
        self
    }
}
