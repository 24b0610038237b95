//! What `crewdeck doctor` asks GitHub: the same questions as a pass, about one PR of each repository.

use crewdeck_http::http_client;
use crewdeck_model::pr::{ChecksReading, Doubt};
use crewdeck_model::repo::RepoRef;
use crewdeck_system::SystemClock;

use super::query::Query;
use super::{ApiClient, ApiState, Config, GitHub, Quota, Spending};

pub struct AccessCheck {
    /// Where the token comes from.
    pub source: &'static str,
    /// Only a classic token has scopes.
    pub scopes: Option<String>,
    /// GitHub Enterprise may have none.
    pub quota: Option<Quota>,
    /// Empty when no point is left to ask with.
    pub samples: Vec<(RepoRef, TrialRead)>,
}

/// What came of reading a repository's newest PR.
pub enum TrialRead {
    Read(u32),
    NoPr,
    ChecksHidden(u32),
    Failed(String),
}

/// Takes the remotes of several clones. Returns for each the first on a known host, where its PRs would be.
pub async fn likeliest_bases(config: &Config, clones: &[Vec<RepoRef>]) -> Vec<RepoRef> {
    let Ok(http) = http_client(config.timeout) else { return Vec::new() };
    let github = GitHub::new(config.clone(), http);
    let mut bases = Vec::new();
    for remotes in clones {
        for repo in remotes {
            if github.knows(&repo.host).await {
                bases.push(repo.clone());
                break;
            }
        }
    }
    bases
}

pub async fn probe(config: &Config, host: &str, repos: &[RepoRef]) -> Result<AccessCheck, String> {
    let github = GitHub::new(config.clone(), http_client(config.timeout).map_err(|error| error.to_string())?);
    let source = github.access(host).await?.source;

    let mut client =
        ApiClient::begin(&github, &SystemClock, host, ApiState::default(), Spending::Freely).await;
    let answered = client.ask(Query::Ping).await;
    let quota = client.state.quota;
    let mut probe = AccessCheck { source, scopes: client.scopes.clone(), quota, samples: Vec::new() };
    if quota.is_some_and(|quota| quota.remaining == 0) {
        return Ok(probe);
    }
    answered.map_err(|failure| failure.error.message)?;
    for repo in repos {
        let sample = match client.newest_pr(repo).await {
            Ok(Some(pr)) if pr.checks == ChecksReading::Doubtful(Doubt::Forbidden) => {
                TrialRead::ChecksHidden(pr.reference.number)
            }
            Ok(Some(pr)) => TrialRead::Read(pr.reference.number),
            Ok(None) => TrialRead::NoPr,
            Err(error) => TrialRead::Failed(error.message),
        };
        probe.samples.push((repo.clone(), sample));
    }
    Ok(probe)
}
