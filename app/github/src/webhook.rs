//! What GitHub delivers to a webhook.

use crewdeck_model::repo::RepoRef;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::Value;
use sha2::Sha256;

/// Which PRs a delivery may be about.
#[derive(Debug, Clone)]
pub struct WebhookEvent {
    pub repo: RepoRef,
    pub numbers: Vec<u32>,
    /// A commit whose checks changed. For a fork's PR, that is all that a delivery gives.
    pub head: Option<String>,
    /// The branch of a PR that was just opened.
    pub opened_branch: Option<String>,
    /// A branch that was pushed to. No event reports a conflict, so PRs based on it are read again.
    pub pushed_branch: Option<String>,
}

/// Compares in constant time.
pub fn is_signed(secret: &str, body: &[u8], signature: &[u8]) -> bool {
    Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .is_ok_and(|mac| mac.chain_update(body).verify_slice(signature).is_ok())
}

/// GitHub sends JSON, or by default a form with the JSON in one field.
pub fn parse(body: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Form {
        payload: String,
    }
    let from_form = || serde_json::from_str(&serde_urlencoded::from_bytes::<Form>(body).ok()?.payload).ok();
    serde_json::from_slice(body).ok().or_else(from_form).filter(Value::is_object)
}

pub fn event(delivery: &Value) -> Option<WebhookEvent> {
    let text = |pointer: &str| delivery.pointer(pointer).and_then(Value::as_str);
    let by_name =
        || RepoRef::from_full_name(crewdeck_model::repo::GITHUB_COM, text("/repository/full_name")?);
    let runs = ["check_run", "check_suite", "workflow_run"].map(|kind| &delivery[kind]);
    let prs = runs
        .iter()
        .filter_map(|run| run["pull_requests"].as_array())
        .flatten()
        .chain([&delivery["pull_request"]]);
    Some(WebhookEvent {
        repo: text("/repository/html_url").and_then(RepoRef::from_remote).or_else(by_name)?,
        numbers: prs.filter_map(|pr| pr["number"].as_u64()?.try_into().ok()).take(100).collect(),
        head: runs.iter().find_map(|run| run["head_sha"].as_str()).or(text("/sha")).map(str::to_owned),
        opened_branch: if text("/action") == Some("opened") {
            text("/pull_request/head/ref").map(str::to_owned)
        } else {
            None
        },
        pushed_branch: text("/ref").and_then(|name| name.strip_prefix("refs/heads/")).map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn githubs_documented_signature_is_accepted_for_its_body_alone() {
        let signature =
            hex::decode("757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17").unwrap();
        assert!(is_signed("It's a Secret to Everybody", b"Hello, World!", &signature));
        assert!(!is_signed("It's a Secret to Everybody", b"Hello, World?", &signature));
        assert!(!is_signed("It's a Secret to Everybody", b"Hello, World!", &signature[..8]));
    }

    #[test]
    fn each_kind_of_delivery_names_what_to_poll() {
        let named = |mut delivery: Value| {
            delivery["repository"] = json!({ "html_url": "https://git.example/acme/shop" });
            let event = event(&delivery).unwrap();
            assert_eq!(event.repo.key(), "git.example/acme/shop");
            (event.numbers, event.head, event.opened_branch, event.pushed_branch)
        };
        let some = |text: &str| Some(text.to_owned());
        assert_eq!(
            named(json!({ "action": "opened", "pull_request": { "number": 7, "head": { "ref": "fix" } } })),
            (vec![7], None, some("fix"), None)
        );
        assert_eq!(
            named(json!({ "check_run": { "head_sha": "abc", "pull_requests": [] } })),
            (vec![], some("abc"), None, None)
        );
        assert_eq!(named(json!({ "sha": "abc", "state": "failure" })), (vec![], some("abc"), None, None));
        assert_eq!(named(json!({ "ref": "refs/heads/main" })), (vec![], None, None, some("main")));
    }
}
