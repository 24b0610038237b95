//! Fetches over HTTP, which the real git answers. As on GitHub, any commit or file can be asked for by its id.

use std::path::Path;
use std::process::Stdio;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{self, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio::io::AsyncWriteExt;

use super::SharedWorld;
use crate::git::bare_git;
use crate::lock;

pub fn routes() -> Router<SharedWorld> {
    Router::new()
        .route("/{owner}/{name}/info/refs", any(serve))
        .route("/{owner}/{name}/git-upload-pack", any(serve))
}

async fn serve(
    State(world): State<SharedWorld>,
    extract::Path((owner, name)): extract::Path<(String, String)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (git_dir, delay) = {
        let world = lock(&world);
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{}", world.token)));
        if world.lasting_fault.is_some() {
            return StatusCode::BAD_GATEWAY.into_response();
        }
        if headers.get(header::AUTHORIZATION).is_none_or(|given| *given != expected) {
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"GitHub\"")])
                .into_response();
        }
        let repo = world.find(&format!("{owner}/{}", name.trim_end_matches(".git")));
        (repo.and_then(|index| world.repos[index].git_dir.clone()), world.delay)
    };
    tokio::time::sleep(delay).await;
    let Some(git_dir) = git_dir else {
        return (StatusCode::NOT_FOUND, "Repository not found.").into_response();
    };
    let (path, kind) =
        if method == Method::GET { ("/info/refs", "advertisement") } else { ("/git-upload-pack", "result") };
    let request = [
        ("PATH_INFO", path),
        ("REQUEST_METHOD", method.as_str()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
    ];
    match backend(&git_dir, request, &headers, &body).await {
        Ok(answer) => ([(header::CONTENT_TYPE, format!("application/x-git-upload-pack-{kind}"))], answer)
            .into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// Runs git's own CGI program, and returns the body of its answer.
async fn backend(
    git_dir: &Path,
    request: [(&str, &str); 3],
    headers: &HeaderMap,
    body: &[u8],
) -> std::io::Result<Vec<u8>> {
    let passed = [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ];
    let mut child = tokio::process::Command::from(bare_git())
        .args([
            "-c",
            "uploadpack.allowFilter=true",
            "-c",
            "uploadpack.allowAnySHA1InWant=true",
            "http-backend",
        ])
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_HTTP_EXPORT_ALL", "1")])
        .env("GIT_PROJECT_ROOT", git_dir)
        .envs(request)
        .envs(
            passed
                .into_iter()
                .filter_map(|(variable, name)| Some((variable, headers.get(name)?.to_str().ok()?))),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(body).await?;
    }
    let mut printed = child.wait_with_output().await?.stdout;
    let body_at =
        printed.windows(4).position(|bytes| bytes == b"\r\n\r\n").map_or(printed.len(), |at| at + 4);
    Ok(printed.split_off(body_at))
}
