//! Starting the binary and talking to it. The benchmarks use this too.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crewdeck_engine::Database;
use crewdeck_standin::github::{GitHub, TOKEN};
use reqwest::{Method, RequestBuilder, StatusCode};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;

pub const SHOP: &str = "acme/shop";

/// Only a bound on a test that has gone wrong.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Home {
    pub path: PathBuf,
    pub github: GitHub,
    pub database_url: Option<String>,
    pub _folder: TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    /// On PostgreSQL, when `CREWDECK_TEST_POSTGRES` names a server. Migrating takes longer there than most tests,
    /// so each gets a copy of one database that this run has migrated.
    pub async fn new() -> Self {
        static MIGRATED: OnceCell<String> = OnceCell::const_new();
        let Some(server) = postgres_server() else { return Self::on_sqlite().await };
        let migrate = async || {
            let name = create_database(&server, "template1").await;
            Database::Postgres(format!("{server}/{name}").into()).migrate().await.unwrap();
            name
        };
        let name = create_database(&server, MIGRATED.get_or_init(migrate).await).await;
        Self { database_url: Some(format!("{server}/{name}")), ..Self::on_sqlite().await }
    }

    /// Like `new`, but its database has no tables yet.
    pub async fn unmigrated() -> Self {
        let Some(server) = postgres_server() else { return Self::on_sqlite().await };
        let name = create_database(&server, "template1").await;
        Self { database_url: Some(format!("{server}/{name}")), ..Self::on_sqlite().await }
    }

    pub async fn on_sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            path: folder.path().canonicalize().unwrap(),
            github: GitHub::start().await.unwrap(),
            database_url: None,
            _folder: folder,
        }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.isolated(Command::new(env!("CARGO_BIN_EXE_crewdeck")), args)
    }

    /// After these shell commands, which set its limits.
    pub fn limited(&self, limits: &str, args: &[&str]) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_crewdeck")]);
        self.isolated(shell, args)
    }

    /// Names a store of the kind that the tests run on.
    pub fn store_url(&self) -> String {
        self.database_url.clone().unwrap_or(format!("sqlite:{}/store/crewdeck.db", self.path.display()))
    }

    fn isolated(&self, mut command: Command, args: &[&str]) -> Command {
        command.args(args).current_dir(&self.path).stdin(Stdio::null()).kill_on_drop(true);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.path)
            .env("TMPDIR", &self.path);
        command.envs([
            ("USER", "dev-a"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_ALLOW_PROTOCOL", "file"),
            ("GH_TOKEN", TOKEN),
            ("CREWDECK_LISTEN", "127.0.0.1:0"),
        ]);
        command
            .env("CREWDECK_GITHUB_API_URL", self.github.url())
            .envs(self.database_url.as_ref().map(|url| ("CREWDECK_DATABASE_URL", url)));
        command
    }

    pub async fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args)).await
    }

    pub async fn token(&self, args: &[&str]) -> String {
        let ran = self.run(&[&["token", "create"], args].concat()).await;
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        ran.stdout.strip_suffix('\n').unwrap().to_owned()
    }

    /// Polls only when asked, unless `args` say otherwise.
    pub async fn serve(&self, args: &[&str]) -> Server {
        let token = self.token(&[]).await;
        Server {
            token,
            ..Server::start(self.command(&[&["serve"], args].concat()).env("CREWDECK_REFRESH_EVERY", "24h"))
                .await
        }
    }
}

fn postgres_server() -> Option<String> {
    std::env::var("CREWDECK_TEST_POSTGRES").ok()
}

/// Returns its name.
async fn create_database(server: &str, template: &str) -> String {
    let name = format!("test_{}", fastrand::u64(..));
    let mut connection = PgConnection::connect(&format!("{server}/postgres")).await.unwrap();
    connection.execute(AssertSqlSafe(format!("CREATE DATABASE {name} TEMPLATE {template}"))).await.unwrap();
    name
}

pub async fn run(command: &mut Command) -> Ran {
    finish(command.output()).await
}

pub async fn run_with(command: &mut Command, input: &str) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // One that fails early never reads it.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
    finish(child.wait_with_output()).await
}

async fn finish(output: impl Future<Output = std::io::Result<std::process::Output>>) -> Ran {
    let output = tokio::time::timeout(PATIENCE, output).await.unwrap().unwrap();
    Ran {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub struct Server {
    pub process: Child,
    pub origin: String,
    pub sign_in_link: String,
    pub token: String,
    pub http: reqwest::Client,
}

impl Server {
    pub async fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut origin = String::new();
        let sign_in_link = loop {
            let line = tokio::time::timeout(PATIENCE, lines.next_line())
                .await
                .unwrap()
                .unwrap()
                .expect("it ended before it printed a link");
            if let Some(rest) = line.strip_prefix("Crewdeck is listening on ") {
                origin = format!("http://{}", rest.split(". ").next().unwrap());
            }
            if let Some((_, code)) = line.split_once("/sign-in?") {
                break format!("{origin}/sign-in?{code}");
            }
        };
        let http = crewdeck_http::http_client_builder().no_proxy().read_timeout(PATIENCE).build().unwrap();
        Self { process, origin, sign_in_link, token: String::new(), http }
    }

    /// With no credential.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.origin))
    }

    /// `line` is a method and a path under `/api/v1`. A null body is none.
    pub async fn call_as(&self, token: &str, line: &str, body: Value) -> (StatusCode, Value) {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.request(method.parse().unwrap(), &format!("/api/v1{path}")).bearer_auth(token);
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        let is_problem =
            response.headers().get("content-type").is_some_and(|kind| kind == "application/problem+json");
        assert_eq!(is_problem, !response.status().is_success(), "{line}");
        (response.status(), response.json().await.unwrap_or_default())
    }

    pub async fn call(&self, line: &str, body: Value) -> (StatusCode, Value) {
        self.call_as(&self.token, line, body).await
    }

    pub async fn ok(&self, line: &str, body: Value) -> Value {
        let (status, answer) = self.call(line, body).await;
        assert!(status.is_success(), "{line}: {answer}");
        answer
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.get(&format!("{path}?limit=1000")).await["items"].as_array().unwrap().clone()
    }

    pub async fn refresh(&self) -> Value {
        self.ok("POST /refresh", Value::Null).await
    }

    /// Returns its id.
    pub async fn create(&self, thread: Value) -> String {
        self.ok("POST /threads", thread).await["id"].as_str().unwrap().to_owned()
    }

    /// A thread for a new PR in `acme/shop`.
    pub async fn worker(&self, home: &Home, lead: Option<&str>, branch: &str) -> String {
        let number = home.github.world().open(SHOP, branch).number;
        self.create(json!({ "title": branch, "lead_id": lead, "pr_url": format!("https://github.com/{SHOP}/pull/{number}") })).await
    }

    pub async fn page(&self, path: &str) -> String {
        self.request(Method::GET, path).bearer_auth(&self.token).send().await.unwrap().text().await.unwrap()
    }

    pub async fn stop(mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_raw(self.process.id().unwrap() as i32).unwrap(), signal).unwrap();
        self.process.wait().await.unwrap()
    }
}

/// A client with a cookie jar, which follows redirects as a browser does.
pub struct Browser<'s> {
    server: &'s Server,
    pub cookies: BTreeMap<String, String>,
    pub headers: Vec<(&'static str, &'static str)>,
}

impl<'s> Browser<'s> {
    pub fn new(server: &'s Server) -> Self {
        Self { server, cookies: BTreeMap::new(), headers: Vec::new() }
    }

    pub async fn signed_in(server: &'s Server, token: &str) -> Self {
        let mut browser = Self::new(server);
        assert_eq!(browser.go("POST /sign-in", &format!("token={token}")).await.0, 200);
        browser
    }

    /// `line` is a method, and a path or a URL. Returns the last status and body.
    pub async fn go(&mut self, line: &str, body: &str) -> (u16, String) {
        let mut response = self.step(line, body).await;
        while response.status().is_redirection()
            && let Some(next) = response.headers().get("location")
        {
            response = self.step(&format!("GET {}", next.to_str().unwrap()), "").await;
        }
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// One request, whose redirect is not followed.
    pub async fn step(&mut self, line: &str, body: &str) -> reqwest::Response {
        let (method, target) = line.split_once(' ').unwrap();
        let url = url::Url::parse(&self.server.origin).unwrap().join(target).unwrap();
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = self
            .server
            .http
            .request(method.parse().unwrap(), url)
            .header("accept", "text/html")
            .header("cookie", cookies.join("; "));
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = request.body(body.to_owned()).send().await.unwrap();
        for line in response.headers().get_all("set-cookie") {
            match line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap() {
                (name, "") => self.cookies.remove(name),
                (name, value) => self.cookies.insert(name.into(), value.into()),
            };
        }
        response
    }

    pub async fn json(&mut self, path: &str) -> Value {
        serde_json::from_str(&self.go(&format!("GET /api/v1{path}"), "").await.1).unwrap()
    }
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        loop {
            let began = Instant::now();
            if holds().await {
                break;
            }
            // Asking must leave most of the machine to the work that is awaited.
            let pause = (10 * began.elapsed()).clamp(Duration::from_millis(2), Duration::from_millis(100));
            tokio::time::sleep(pause).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_else(|_| panic!("{what} never happened"));
}

#[track_caller]
pub fn assert_says(message: impl ToString, part: &str) {
    let message = message.to_string();
    assert!(message.contains(part), "{message:?} does not say {part:?}");
}
