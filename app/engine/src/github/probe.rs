//! What `crewdeck doctor` asks GitHub: the same questions as a pass, about one PR of each repository.

use crewdeck_model::pr::{ChecksReading, Doubt};
use crewdeck_model::repo::RepoRef;

use super::query::Query;
use super::{Config, GitHub, HostState, Quota, Session, Spending};
use crate::host::Remote;
use crate::{Clock, http_client};

pub struct Probe {
    /// Where the token comes from.
    pub source: &'static str,
    /// Only a classic token has scopes.
    pub scopes: Option<String>,
    /// GitHub Enterprise may have none.
    pub quota: Option<Quota>,
    /// Empty when no point is left to ask with.
    pub samples: Vec<(RepoRef, Sample)>,
}

/// What came of reading a repository's newest PR.
pub enum Sample {
    Read(u32),
    NoPr,
    ChecksHidden(u32),
    Failed(String),
}

/// Takes the remotes of several clones. Returns for each the first on a known host, where its PRs would be.
pub async fn likeliest_bases(config: &Config, clones: &[Vec<Remote>]) -> Vec<RepoRef> {
    let Ok(http) = http_client(config.timeout) else { return Vec::new() };
    let (github, mut bases) = (GitHub::new(config.clone(), http), Vec::new());
    for remotes in clones {
        for repo in remotes.iter().flat_map(|remote| &remote.repos) {
            if github.knows(&repo.host).await {
                bases.push(repo.clone());
                break;
            }
        }
    }
    bases
}

pub async fn probe(config: &Config, host: &str, repos: &[RepoRef]) -> Result<Probe, String> {
    let github = GitHub::new(config.clone(), http_client(config.timeout).map_err(|error| error.to_string())?);
    let source = github.access(host).await?.source;
    let clock = Clock::default();
    let mut session = Session::begin(&github, &clock, host, HostState::default(), Spending::Freely).await;
    let answered = session.ask(Query::Ping).await;
    let quota = session.state.quota;
    let mut probe = Probe { source, scopes: session.scopes.clone(), quota, samples: Vec::new() };
    if quota.is_some_and(|quota| quota.remaining == 0) {
        return Ok(probe);
    }
    answered.map_err(|failure| failure.error.message)?;
    for repo in repos {
        let sample = match session.newest_pr(repo).await {
            Ok(Some(pr)) if pr.checks == ChecksReading::Doubtful(Doubt::Forbidden) => {
                Sample::ChecksHidden(pr.reference.number)
            }
            Ok(Some(pr)) => Sample::Read(pr.reference.number),
            Ok(None) => Sample::NoPr,
            Err(error) => Sample::Failed(error.message),
        };
        probe.samples.push((repo.clone(), sample));
    }
    Ok(probe)
}
