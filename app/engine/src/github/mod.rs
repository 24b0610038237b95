//! Reading GitHub. Crewdeck sends it queries only, and one at a time.

mod access;
mod answer;
mod batches;
mod checks;
mod details;
pub mod oauth;
mod probe;
mod prune;
mod query;
mod read;
mod session;
mod state;
mod wire;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use self::access::GitHub;
pub(crate) use self::batches::{BATCH, Batches};
pub use self::probe::{Probe, Sample, likeliest_bases, probe};
pub(crate) use self::query::Poll;
pub(crate) use self::read::{BranchPrs, Polled};
pub(crate) use self::session::{Failure, Session, Spending};
pub use self::state::{HostState, Quota};
use crate::Environment;
pub use crate::http::private_url;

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
