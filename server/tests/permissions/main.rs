//! Who may call each route and each server function. A new one fails the test until it has a row here.

use std::collections::BTreeSet;
use std::sync::Arc;

use crewdeck::http::{Options, router};
use crewdeck_engine::history::Posted;
use crewdeck_engine::threads::NewThread;
use crewdeck_engine::{Config, Database, Engine, PageRequest};
use crewdeck_github as github;
use crewdeck_host::LocalHost;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;
use crewdeck_system::{Environment, SystemClock, host_path};
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;

/// In the order of the letters below. The owner is a member who owns the thread, the token and the session.
const CALLERS: [&str; 5] = ["nobody", "viewer", "member", "owner", "admin"];
const OPEN: &str = "nvmoa";
const SIGNED_IN: &str = "-vmoa";
const MEMBER: &str = "--moa";
const OWNER_OR_ADMIN: &str = "---oa";
const OWNER: &str = "---o-";
const HOSTS_ONLY: &str = "-----";
/// `tests/binary/github.rs` tries these with browsers.
const BROWSERS_ONLY: &str = "-----";
const ADMIN: &str = "----a";

/// Who may, then the method, the route and any body. `$` names stand for real ids.
const TABLE: &[(&str, &str)] = &[
    (OPEN, "GET /healthz"),
    (OPEN, "GET /.well-known/gpc.json"),
    (OPEN, "GET /assets/{version}/{name}"),
    (OPEN, "POST /webhooks/github"),
    (OPEN, "GET /sign-in"),
    (OPEN, "POST /sign-in token=$secret"),
    (OPEN, "GET /sign-in/github"),
    (OPEN, "GET /sign-in/github/callback"),
    (OPEN, "GET /join"),
    (OPEN, "POST /join code=none"),
    (OPEN, "GET /recover"),
    (OPEN, "POST /recover code=none"),
    (OPEN, "POST /sign-out"),
    (OPEN, r#"POST /hosts/join {"code":"none"}"#),
    (HOSTS_ONLY, "GET /hosts/connect"),
    (SIGNED_IN, "GET /metrics"),
    (SIGNED_IN, r#"POST /mcp {"jsonrpc":"2.0","id":1,"method":"tools/list"}"#),
    (SIGNED_IN, r#"POST /agent-calls {"tool":{"name":"thread_list","arguments":{},"origin":{}}}"#),
    (
        MEMBER,
        r#"POST /agent-calls {"tool":{"name":"thread_watch","arguments":{},"origin":{"thread":"$thread"}}}"#,
    ),
    (
        OWNER_OR_ADMIN,
        r#"POST /agent-calls {"tool":{"name":"thread_archive","arguments":{"thread_id":"$thread"},"origin":{}}}"#,
    ),
    (
        OWNER_OR_ADMIN,
        r#"POST /agent-calls {"tool":{"name":"thread_pr","arguments":{"thread_id":"$thread","url":"github.com/a/b/pull/1"},"origin":{}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"tool":{"name":"thread_brief","arguments":{"thread_id":"$thread"},"origin":{}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"tool":{"name":"thread_send","arguments":{"thread_id":"$thread","message":"Go"},"origin":{}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"tool":{"name":"thread_spawn","arguments":{"lead_id":"$thread","title":"New"},"origin":{}}}"#,
    ),
    (
        ADMIN,
        r#"POST /agent-calls {"hook":{"moment":"end","agent":{"agent":"codex","own_id":"1","location":{"cwd":"/"},"activity":"idle","reachable":false,"stamp":1}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"tool":{"name":"comment_list","arguments":{"thread_id":"$thread"},"origin":{}}}"#,
    ),
    (SIGNED_IN, r#"POST /agent-calls {"command":{"command":{"threads":{"cursor":""}},"origin":{}}}"#),
    (
        OWNER,
        r#"POST /agent-calls {"command":{"command":{"send":{"thread":"$thread","message":"Go"}},"origin":{}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"command":{"command":{"brief":{"thread":"$thread","request":{"resume":false}}},"origin":{}}}"#,
    ),
    (
        OWNER,
        r#"POST /agent-calls {"command":{"command":{"spawn":{"lead":"$thread","prompt":"Go"}},"origin":{}}}"#,
    ),
    (OWNER, r#"POST /api/v1/workers {"lead_id":"$thread","prompt":"Go"}"#),
    (MEMBER, r#"POST /api/v1/threads/{id}/take-over {}"#),
    (OWNER, "POST /actions/spawn-worker lead=$thread&prompt=Go&agent=&repo="),
    (MEMBER, "POST /actions/take-over selected[$thread]=on"),
    (MEMBER, "GET /crew"),
    (SIGNED_IN, "GET /live"),
    (SIGNED_IN, r#"POST /usage {"kind":"page","name":"board"}"#),
    // Pages.
    (SIGNED_IN, "GET /"),
    (MEMBER, "GET /threads/new"),
    (SIGNED_IN, "GET /threads/{id}"),
    (OWNER, "GET /threads/{id}/brief.txt"),
    (OWNER, "GET /threads/{id}/turns/{seq}"),
    (OWNER, "GET /threads/{id}/changes"),
    (OWNER, "GET /threads/{id}/changes/file"),
    (SIGNED_IN, "GET /review"),
    // The admin owns the server's machine, and has shared no code.
    (ADMIN, "GET /prs/{id}"),
    (ADMIN, "GET /prs/{id}/file"),
    (ADMIN, "GET /prs/{id}/prompt"),
    (SIGNED_IN, "GET /prs/{id}/next"),
    (SIGNED_IN, "GET /prs/{id}/review"),
    (SIGNED_IN, "GET /prs/{id}/merge"),
    (SIGNED_IN, "GET /settings/github"),
    (SIGNED_IN, "GET /settings/code"),
    (SIGNED_IN, "GET /worktrees"),
    (SIGNED_IN, "GET /worktrees/reclaim"),
    (SIGNED_IN, "GET /worktrees/free"),
    (SIGNED_IN, "GET /inbox"),
    (SIGNED_IN, "GET /cost"),
    (ADMIN, "GET /settings/prices"),
    (SIGNED_IN, "GET /privacy"),
    (SIGNED_IN, "GET /settings"),
    (SIGNED_IN, "GET /settings/agents"),
    (SIGNED_IN, "GET /settings/hosts"),
    (SIGNED_IN, "GET /settings/people"),
    (SIGNED_IN, "GET /settings/access"),
    (ADMIN, "GET /settings/usage"),
    (ADMIN, "GET /settings/audit"),
    // Server functions.
    (SIGNED_IN, "POST /actions/mark-read notice=none"),
    (SIGNED_IN, "POST /actions/mark-all-read lead=&through=1"),
    (SIGNED_IN, "POST /actions/consent answer=denied"),
    (SIGNED_IN, "POST /actions/share-words shared=false"),
    (SIGNED_IN, "POST /actions/create-token name=mine"),
    (SIGNED_IN, "POST /actions/dismiss-recoveries"),
    (SIGNED_IN, "POST /actions/snooze pr=none&snoozed=true"),
    (MEMBER, "POST /actions/claim pr=none&claimed=true"),
    (SIGNED_IN, "POST /actions/dismiss-notice seq=1"),
    (SIGNED_IN, "POST /actions/ask-for-code pr=$pr"),
    (SIGNED_IN, "POST /actions/ask-for-evidence pr=$pr"),
    (SIGNED_IN, "POST /actions/catch-up until=1"),
    (SIGNED_IN, "POST /actions/share-all-evidence shared=false"),
    (OWNER, "POST /actions/share-evidence thread=$thread&shared=false"),
    (MEMBER, "POST /actions/budget per_day=&per_pr="),
    (ADMIN, "POST /actions/set-price model=m&input=1&output=1&cache_read=&cache_write="),
    (ADMIN, "POST /actions/remove-price model=m"),
    (SIGNED_IN, "POST /actions/discard-draft pr=$pr&comment=none&back=/"),
    (MEMBER, "POST /actions/allow-reviewer person=$spare&allowed=true"),
    (ADMIN, "POST /actions/mark-reviewed pr=$pr&head=none&reviewed=true&back=/"),
    (ADMIN, "POST /actions/mark-viewed pr=$pr&head=none&file=none&viewed=true&back=/"),
    (ADMIN, "POST /actions/save-draft pr=$pr&head=none&path=&line=&start=&body=Hi&back=/"),
    (ADMIN, "POST /actions/suggest-change pr=$pr&head=none&path=&line=&start=&body=Hi"),
    (ADMIN, "POST /actions/edit-draft pr=$pr&comment=none&body=Hi&back=/"),
    (ADMIN, "POST /actions/resolve-comment pr=$pr&comment=none&back=/"),
    (ADMIN, "POST /actions/reopen-comment pr=$pr&comment=none&body=&back=/"),
    (ADMIN, "POST /actions/send-comments pr=$pr&head=none&back=/"),
    (ADMIN, "POST /actions/release-comments pr=$pr&comments=none&back=/"),
    (ADMIN, "POST /actions/pass-on-comments pr=$pr&comments=none"),
    (ADMIN, "POST /actions/code-access repo=acme/other&role=member"),
    (ADMIN, "POST /actions/empty-code-cache"),
    (MEMBER, "POST /actions/refresh"),
    (MEMBER, "POST /actions/watch thread=$thread&watched=true"),
    (MEMBER, "POST /actions/watch-selection selected[$thread]=on&watched=false"),
    (MEMBER, "POST /actions/watch-crew lead=$thread&watched=true"),
    (MEMBER, "POST /actions/watch-new-prs wanted=true"),
    (MEMBER, "POST /actions/create-thread title=New&lead=&worktree=&pr_url="),
    (OWNER_OR_ADMIN, "POST /actions/rename-thread thread=$thread&title=Renamed"),
    (OWNER_OR_ADMIN, "POST /actions/set-pr thread=$thread&pr_url="),
    (OWNER_OR_ADMIN, "POST /actions/detach-pr thread=$thread&pr=none"),
    (OWNER_OR_ADMIN, "POST /actions/archive-thread thread=$thread&archived=false"),
    (OWNER_OR_ADMIN, "POST /actions/pin-thread thread=$thread&pinned=true"),
    (OWNER_OR_ADMIN, "POST /actions/settle-thread thread=$thread&settled="),
    (OWNER_OR_ADMIN, "POST /actions/trash-thread thread=$thread&trashed=false"),
    (OWNER_OR_ADMIN, "POST /actions/revoke-token id=$token"),
    (OWNER_OR_ADMIN, "POST /actions/end-session id=$session"),
    (MEMBER, "POST /actions/switch-waking state=paused"),
    (MEMBER, "POST /actions/cap-waking cooldown_seconds=1&per_pr=1&per_day=1"),
    (MEMBER, "POST /actions/invite-host"),
    (OWNER, "POST /actions/invite-host again=$host"),
    (OWNER, "POST /actions/host-policy host=$host&policy=all"),
    (OWNER_OR_ADMIN, "POST /actions/remove-host host=$host"),
    (OWNER_OR_ADMIN, "POST /actions/revoke-host host=$host"),
    (OWNER_OR_ADMIN, "POST /actions/stop-runs thread=$thread"),
    (OWNER, "POST /actions/send-message thread=$thread&content=Go"),
    (OWNER, "POST /actions/send-failure thread=$thread&pr=$pr"),
    (OWNER, "POST /actions/tell-workers lead=$thread&wanted=true"),
    (ADMIN, "POST /actions/bot-offer repo=acme/shop&bot=reviewer&listed=false"),
    (OWNER, "POST /actions/hand-over thread=$thread&agent=codex&task=&mode=&turns=&max_chars="),
    (OWNER, "POST /actions/set-lead thread=$thread&lead="),
    (OWNER, "POST /actions/share-thread thread=$thread&shared=false"),
    (OWNER, "POST /actions/preview-brief thread=$thread&mode=&turns=&max_chars="),
    (OWNER, "POST /actions/purge-history thread=$thread"),
    (ADMIN, "POST /actions/worktree worktree=$worktree&operation=reclaim"),
    (ADMIN, "POST /actions/free-build-output worktree=$worktree"),
    (ADMIN, "POST /actions/reclaim-selection selected[$worktree]=on"),
    (ADMIN, "POST /actions/reclaim-policy policy=manual"),
    (ADMIN, "POST /actions/add-repo path=/none"),
    (ADMIN, "POST /actions/remove-repo path=/none"),
    (
        ADMIN,
        "POST /actions/repo-rules repo=acme/shop&ignored_checks=&adopt_prefixes=&adopt_authors=&review_bots=",
    ),
    (
        ADMIN,
        "POST /actions/add-repo-rules repo=acme/shop&ignored_checks=&adopt_prefixes=&adopt_authors=&review_bots=",
    ),
    (ADMIN, "POST /actions/set-chat-webhook url=none"),
    (ADMIN, "POST /actions/test-chat-webhook"),
    (ADMIN, "POST /actions/remove-chat-webhook"),
    (ADMIN, "POST /actions/invite name=new&role=admin"),
    (ADMIN, "POST /actions/withdraw-invitation invitation=none"),
    (ADMIN, "POST /actions/disconnect-github person=$spare"),
    (ADMIN, "POST /actions/create-recovery-link person=$spare"),
    (ADMIN, "POST /actions/set-role person=$spare&role=member"),
    (ADMIN, "POST /actions/remove-person person=$spare"),
    (ADMIN, "POST /actions/reinstate-person person=$spare"),
    // Writes to GitHub.
    (SIGNED_IN, "GET /api/v1/me/github"),
    (BROWSERS_ONLY, r#"PUT /api/v1/me/github {"token":"dummy"}"#),
    (BROWSERS_ONLY, "DELETE /api/v1/me/github"),
    (BROWSERS_ONLY, r#"POST /api/v1/prs/{id}/reviews {"head":"none","verdict":"approve"}"#),
    (BROWSERS_ONLY, r#"POST /api/v1/prs/{id}/merge {"head":"none","method":"merge"}"#),
    (BROWSERS_ONLY, "POST /github/connect host=github.com&next=/"),
    (BROWSERS_ONLY, "POST /actions/disconnect-browser host=github.com"),
    (MEMBER, "POST /actions/save-summary pr=$pr&body=Hi"),
    (BROWSERS_ONLY, "POST /actions/submit-review pr=$pr&head=none&verdict=approve&body="),
    (BROWSERS_ONLY, "POST /actions/reply-on-github pr=$pr&thread=none&body=Hi&back=/"),
    (BROWSERS_ONLY, "POST /actions/resolve-on-github pr=$pr&thread=none&back=/"),
    (BROWSERS_ONLY, "POST /actions/rerun-jobs pr=$pr&head=none&back=/"),
    (BROWSERS_ONLY, "POST /actions/mark-ready pr=$pr&head=none&back=/"),
    (BROWSERS_ONLY, "POST /actions/update-branch pr=$pr&head=none&back=/"),
    (BROWSERS_ONLY, "POST /actions/merge-pr pr=$pr&head=none&base=main&method=merge"),
    (BROWSERS_ONLY, "POST /actions/stop-auto-merge pr=$pr&head=none"),
    // The API.
    (SIGNED_IN, "GET /api/v1/openapi.json"),
    (SIGNED_IN, "GET /api/v1/consent"),
    (SIGNED_IN, r#"PUT /api/v1/consent {"answer":null}"#),
    (SIGNED_IN, "GET /api/v1/me"),
    (SIGNED_IN, r#"PATCH /api/v1/me {"shared":false}"#),
    (SIGNED_IN, "GET /api/v1/me/export"),
    (SIGNED_IN, "GET /api/v1/people"),
    (ADMIN, r#"PATCH /api/v1/people/{id} {"role":"viewer"}"#),
    (ADMIN, "POST /api/v1/people/{id}/recovery-link"),
    (ADMIN, "DELETE /api/v1/people/{id}"),
    (ADMIN, r#"POST /api/v1/invitations {"name":"new","role":"admin"}"#),
    (ADMIN, "GET /api/v1/audit"),
    (SIGNED_IN, "GET /api/v1/review"),
    (MEMBER, "PUT /api/v1/review/{id}/claim"),
    (MEMBER, "DELETE /api/v1/review/{id}/claim"),
    (SIGNED_IN, "PUT /api/v1/review/{id}/snooze"),
    (SIGNED_IN, "DELETE /api/v1/review/{id}/snooze"),
    (SIGNED_IN, "GET /api/v1/prs/{id}"),
    (ADMIN, "GET /api/v1/prs/{id}/causes"),
    // It has no worktree, so there is no evidence to withhold.
    (SIGNED_IN, "GET /api/v1/prs/{id}/evidence"),
    (OWNER, "GET /api/v1/threads/{id}/cost"),
    (OWNER, r#"PATCH /api/v1/threads/{id} {"evidence_shared":null}"#),
    (SIGNED_IN, "GET /api/v1/cost"),
    (SIGNED_IN, "GET /api/v1/cost.csv"),
    (SIGNED_IN, "GET /api/v1/me/budget"),
    (MEMBER, "PUT /api/v1/me/budget {}"),
    (ADMIN, r#"PUT /api/v1/prices {"model":"m","price":null}"#),
    (ADMIN, "GET /api/v1/prs/{id}/diff"),
    (ADMIN, r#"PUT /api/v1/prs/{id}/reviewed {"head":"none"}"#),
    (ADMIN, "GET /api/v1/prs/{id}/comments"),
    (ADMIN, r#"POST /api/v1/prs/{id}/comments {"head":"none","body":"Hi"}"#),
    (ADMIN, r#"PATCH /api/v1/prs/{id}/comments/{comment} {"state":"resolved"}"#),
    (SIGNED_IN, "DELETE /api/v1/prs/{id}/comments/{comment}"),
    (ADMIN, "POST /api/v1/prs/{id}/comments/send"),
    (ADMIN, r#"POST /api/v1/prs/{id}/comments/release {"ids":[]}"#),
    (ADMIN, r#"PUT /api/v1/code-access {"repo":"acme/other","role":null}"#),
    (SIGNED_IN, "GET /api/v1/notices"),
    (MEMBER, "POST /api/v1/refresh"),
    (SIGNED_IN, "GET /api/v1/worktrees"),
    (ADMIN, "POST /api/v1/worktrees/{id}/reclaim"),
    (ADMIN, "POST /api/v1/worktrees/{id}/restore"),
    (ADMIN, "POST /api/v1/worktrees/{id}/free"),
    (ADMIN, "POST /api/v1/worktrees/{id}/free-build-output"),
    (ADMIN, "POST /api/v1/worktrees/{id}/unlock"),
    (ADMIN, "POST /api/v1/worktrees/{id}/forget"),
    (SIGNED_IN, "GET /api/v1/threads"),
    (MEMBER, r#"POST /api/v1/threads {"title":"New"}"#),
    (SIGNED_IN, "GET /api/v1/threads/{id}"),
    (MEMBER, r#"PATCH /api/v1/threads/{id} {"watched":true}"#),
    (OWNER_OR_ADMIN, r#"PATCH /api/v1/threads/{id} {"archived":true}"#),
    (OWNER, r#"PATCH /api/v1/threads/{id} {"lead_id":null}"#),
    (OWNER, r#"PATCH /api/v1/threads/{id} {"tells_workers":true}"#),
    (OWNER, r#"PATCH /api/v1/threads/{id} {"shared":null}"#),
    (OWNER_OR_ADMIN, r#"PUT /api/v1/threads/{id}/leases/{name} {"ttl_seconds":1}"#),
    (OWNER_OR_ADMIN, "DELETE /api/v1/threads/{id}/leases/{name}"),
    (OWNER, "GET /api/v1/threads/{id}/messages"),
    (OWNER, r#"POST /api/v1/threads/{id}/messages {"messages":[]}"#),
    (OWNER, "DELETE /api/v1/threads/{id}/messages"),
    (OWNER, "GET /api/v1/threads/{id}/brief"),
    (SIGNED_IN, "GET /api/v1/threads/{id}/runs"),
    (OWNER, r#"POST /api/v1/threads/{id}/runs {"content":"Go"}"#),
    (OWNER_OR_ADMIN, "POST /api/v1/threads/{id}/stop"),
    (OWNER, r#"POST /api/v1/agui {"threadId":"$thread","runId":"1"}"#),
    (MEMBER, r#"PUT /api/v1/me/watching {"new_prs":true}"#),
    (SIGNED_IN, "GET /api/v1/me/waking"),
    (MEMBER, r#"PATCH /api/v1/me/waking {"state":"off"}"#),
    (SIGNED_IN, "GET /api/v1/hosts"),
    (MEMBER, "POST /api/v1/hosts"),
    (OWNER_OR_ADMIN, "DELETE /api/v1/hosts/{id}"),
    (OWNER_OR_ADMIN, "DELETE /api/v1/threads/{id}"),
    (OWNER_OR_ADMIN, "POST /api/v1/threads/{id}/restore"),
];

struct Team {
    engine: Engine,
    origin: String,
    http: reqwest::Client,
    /// One for each of [`CALLERS`].
    tokens: Vec<String>,
    ids: Vec<(&'static str, String)>,
    routes: BTreeSet<String>,
    _folder: tempfile::TempDir,
}

impl Team {
    async fn new() -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let env = Environment::isolated(folder.path()).with("USER", "admin");
        let engine = Engine::open(Config {
            database: Database::in_folder(folder.path()),
            github: github::Config::new(Environment::default()),
            host: Arc::new(LocalHost::new(env)),
            refresh_every: TimeDelta::hours(1),
            clock: Arc::new(SystemClock),
        })
        .await?;
        let admin = engine.local_owner().await?;
        engine
            .start_with_repos(&[host_path(&Checkout::init(&folder.path().join("shop"), None)?.path)], None)
            .await?;
        engine.refresh(&admin).await?;
        let mut tokens = vec![String::new()];
        let mut people = Vec::new();
        for (name, role) in [
            ("viewer", Role::Viewer),
            ("member", Role::Member),
            ("owner", Role::Member),
            ("admin", Role::Admin),
            ("spare", Role::Viewer),
        ] {
            let token = engine.create_token(Some(name), Some(role)).await?;
            people.extend(engine.caller_by_token(token.expose_secret()).await?);
            tokens.push(token.expose_secret().to_owned());
        }
        let owner = &people[2];
        let thread = engine
            .create_thread(owner, NewThread { title: "Theirs".into(), ..NewThread::default() })
            .await?
            .id;
        engine.post_turns(owner, &thread, vec![Posted { id: None, content: PRIVATE.into() }]).await?;
        engine.create_own_token(owner, "second").await?;
        engine
            .save_session("secret", &owner.sign_in(), "A browser", engine.now() + TimeDelta::hours(1))
            .await?;
        let (_, hosts_token) =
            engine.join_host(engine.invite_host(owner, None).await?.expose_secret(), None).await?;
        let laptop = engine
            .caller_by_host_token(hosts_token.expose_secret())
            .await?
            .ok_or(anyhow::anyhow!("no host"))?;
        engine.serve_host(&laptop, Arc::new(LocalHost::new(Environment::default())), async {}).await?;
        let with_pr = NewThread {
            title: "A PR".into(),
            pr_url: Some("github.com/acme/shop/pull/7".into()),
            ..NewThread::default()
        };
        let pr = engine.create_thread(owner, with_pr).await?.pr.ok_or(anyhow::anyhow!("no PR"))?.id;
        let ids = vec![
            ("$pr", pr.to_string()),
            ("$host", engine.hosts(owner).await?.remove(1).id.to_string()),
            ("$thread", thread.to_string()),
            (
                "$worktree",
                engine.worktrees(&admin, PageRequest::default()).await?.items[0].worktree.id.to_string(),
            ),
            ("$spare", people[4].id.to_string()),
            (
                "$token",
                engine
                    .tokens(owner)
                    .await?
                    .into_iter()
                    .filter(|token| token.name == "second")
                    .map(|token| token.id)
                    .collect(),
            ),
            ("$session", engine.sessions(owner).await?.remove(0).id),
            ("$secret", tokens[1].clone()),
        ];

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let router = router(&engine, Options::default(), 0);
        // axum lists its routes nowhere but in its debug output.
        let listing = format!("{router:?}");
        let paths = listing
            .split('"')
            .filter(|text| text.starts_with('/') && !text.contains("fallback") && *text != "/actions/{name}");
        let routes = paths
            .chain(crewdeck_web::action_paths().map(|path| -> &str { path }))
            .map(str::to_owned)
            .collect();
        tokio::spawn(axum::serve(listener, router).into_future());
        let http = crewdeck_http::http_client_builder().no_proxy().build()?;
        Ok(Self { engine, origin: format!("http://{address}"), http, tokens, ids, routes, _folder: folder })
    }

    fn request(&self, line: &str) -> anyhow::Result<RequestBuilder> {
        let line = line
            .replace("threads/{id}", "threads/$thread")
            .replace("worktrees/{id}", "worktrees/$worktree")
            .replace("prs/{id}", "prs/$pr")
            .replace("hosts/{id}", "hosts/$host")
            .replace("people/{id}", "people/$spare");
        let line = self.ids.iter().fold(line, |line, (name, id)| line.replace(name, id));
        let mut words = line.split(' ');
        let mut word = || words.next().unwrap_or_default();
        Ok(self
            .http
            .request(word().parse()?, format!("{}{}", self.origin, word()))
            .header(
                "content-type",
                if line.contains(" {") { "application/json" } else { "application/x-www-form-urlencoded" },
            )
            .header("accept", "application/json, text/event-stream")
            .body(word().to_owned()))
    }

    fn revision(&self) -> i64 {
        *self.engine.changes().borrow()
    }
}

const PRIVATE: &str = "words that were not shared";

#[tokio::test]
async fn every_route_and_server_function_is_in_the_table() -> anyhow::Result<()> {
    let team = Team::new().await?;
    let mut served = BTreeSet::new();
    for route in &team.routes {
        // A method that a route does not take is answered with those that it does.
        let response =
            team.request(&format!("{} {route}", Method::TRACE))?.bearer_auth(&team.tokens[4]).send().await?;
        let methods = response.headers().get("allow").map_or(Ok("ANY"), |methods| methods.to_str())?;
        served.extend(
            methods.split(',').filter(|method| *method != "HEAD").map(|method| format!("{method} {route}")),
        );
    }
    let listed =
        TABLE.iter().map(|(_, line)| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(served.symmetric_difference(&listed).collect::<Vec<_>>(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn each_caller_may_do_what_the_table_says_and_nothing_else() -> anyhow::Result<()> {
    let team = Team::new().await?;
    for (may, line) in TABLE {
        // The refused go first, while there is still something to change.
        let mut callers: Vec<_> =
            may.chars().map(|letter| letter != '-').zip(CALLERS).zip(&team.tokens).collect();
        callers.sort_by_key(|((is_allowed, _), _)| *is_allowed);
        for ((is_allowed, caller), token) in callers {
            let before = team.revision();
            let response = team.request(line)?.bearer_auth(token).send().await?;
            let status = response.status().as_u16();
            let body = response.text().await?;
            assert!(caller == "owner" || !body.contains(PRIVATE), "{line} shows {caller} the owner's words");
            match (is_allowed, *line) {
                // The form to sign in, and a request that is no WebSocket's.
                (true, "GET /sign-in") if caller == "nobody" => assert_eq!(status, 401),
                (true, "GET /live") => assert_eq!(status, 400),
                (true, _) => assert!(
                    status < 400 || [404, 409, 422].contains(&status),
                    "{line} as {caller}: {status} {body}"
                ),
                (false, _) => {
                    let refusal =
                        if caller == "nobody" || line.ends_with("/hosts/connect") { 401 } else { 403 };
                    assert_eq!((status, team.revision()), (refusal, before), "{line} as {caller}: {body}");
                }
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_post_from_another_site_changes_nothing() -> anyhow::Result<()> {
    let team = Team::new().await?;
    for token in &team.tokens[3..5] {
        let signed_in = team.request(&format!("POST /sign-in token={token}"))?.send().await?;
        let cookie = signed_in.headers()["set-cookie"].to_str()?.split(';').next().unwrap_or_default();
        assert_eq!(team.request("GET /api/v1/me")?.header("cookie", cookie).send().await?.status(), 200);
        let before = team.revision();
        for (_, line) in
            TABLE.iter().filter(|(_, line)| !line.starts_with("GET") && !line.contains("/webhooks/"))
        {
            let response = team
                .request(line)?
                .header("cookie", cookie)
                .header("origin", "http://other.example")
                .send()
                .await?;
            assert_eq!((response.status().as_u16(), team.revision()), (403, before), "{line}");
        }
    }
    Ok(())
}
