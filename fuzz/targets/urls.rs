//! Remote URLs and PR URLs: whatever is accepted prints as a plain URL that means the same.
#![no_main]

use crewdeck_model::pr::PrRef;
use crewdeck_model::repo::RepoRef;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pr) = PrRef::from_url(text) {
        let url = pr.url();
        assert!(url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/-_.".contains(&byte)), "{url}");
        assert_eq!(PrRef::from_url(&url), Ok(pr));
    }
    if let Some(repo) = RepoRef::from_remote(text) {
        assert_eq!(RepoRef::from_key(&repo.key()).map(|again| again.key()), Some(repo.key()));
        let url = format!("https://{}/{}.git", repo.host, repo.full_name());
        assert_eq!(RepoRef::from_remote(&url), Some(repo));
    }
});
