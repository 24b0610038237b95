//! Running a server function for a form. A script gets its answer as JSON, and a plain form gets a redirect
//! or a page.

use std::pin::Pin;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Json, Redirect, Response};
use axum::routing::{MethodRouter, post};
use axum::{Extension, Router};
use crewdeck_engine::{Caller, Engine, Press};
use crewdeck_model::live::{ActionRefusal, Done, PRESS_FIELD};
use leptos::server_fn::ServerFn;
use leptos::server_fn::codec::{FromReq, PostUrl};
use tracing::Instrument;
use url::{Host, Url};

use super::{
    ActionError, ORIGIN, REQUEST_CONTEXT, agents, code, comments, cost, crews, github, history, hosts,
    notices, review, settings, team, threads, worktrees,
};
use crate::{Site, accepts_html, status_code};

const LARGEST_FORM: usize = 256 << 10;

type Runner = fn(Request) -> Pin<Box<dyn Future<Output = Result<Done, ActionError>> + Send>>;

/// Lists every server function. The permissions test fails for one that is missing here.
pub fn routes() -> Router<Site> {
    let functions = [
        entry::<agents::SendMessage>(),
        entry::<agents::SendFailure>(),
        entry::<agents::TellWorkers>(),
        entry::<agents::HandToAgent>(),
        entry::<agents::StopRuns>(),
        entry::<agents::SwitchWaking>(),
        entry::<agents::CapWaking>(),
        entry::<code::MarkReviewed>(),
        entry::<code::MarkViewed>(),
        entry::<code::AskForCode>(),
        entry::<code::SetCodeAccess>(),
        entry::<code::EmptyCodeCache>(),
        entry::<comments::SaveDraft>(),
        entry::<comments::SuggestChange>(),
        entry::<comments::EditDraft>(),
        entry::<comments::DiscardDraft>(),
        entry::<comments::ResolveComment>(),
        entry::<comments::ReopenComment>(),
        entry::<comments::SendComments>(),
        entry::<comments::ReleaseComments>(),
        entry::<comments::PassOnComments>(),
        entry::<comments::AllowReviewer>(),
        entry::<crews::SpawnWorker>(),
        entry::<crews::TakeOver>(),
        entry::<github::SaveSummary>(),
        entry::<github::SubmitReview>(),
        entry::<github::ReplyOnGithub>(),
        entry::<github::ResolveOnGithub>(),
        entry::<github::RerunJobs>(),
        entry::<github::MarkReady>(),
        entry::<github::UpdateBranch>(),
        entry::<github::MergePr>(),
        entry::<github::StopAutoMerge>(),
        entry::<github::DisconnectBrowser>(),
        entry::<notices::DismissNotice>(),
        entry::<history::PreviewBrief>(),
        entry::<history::PurgeHistory>(),
        entry::<history::ShareThread>(),
        entry::<history::ShareWords>(),
        entry::<hosts::InviteHost>(),
        entry::<hosts::RevokeHost>(),
        entry::<hosts::RemoveHost>(),
        entry::<hosts::SetHostPolicy>(),
        entry::<notices::MarkRead>(),
        entry::<notices::MarkAllRead>(),
        entry::<notices::CatchUp>(),
        entry::<cost::SetBudget>(),
        entry::<cost::SetPrice>(),
        entry::<cost::RemovePrice>(),
        entry::<cost::ShareEvidence>(),
        entry::<cost::ShareAllEvidence>(),
        entry::<cost::AskForEvidence>(),
        entry::<review::Claim>(),
        entry::<review::Snooze>(),
        entry::<settings::WatchNewPrs>(),
        entry::<settings::AnswerConsent>(),
        entry::<settings::AddRepo>(),
        entry::<settings::RemoveRepo>(),
        entry::<settings::SetRepoRules>(),
        entry::<settings::AddRepoRules>(),
        entry::<settings::AnswerBotOffer>(),
        entry::<settings::SetChatWebhook>(),
        entry::<settings::RemoveChatWebhook>(),
        entry::<settings::TestChatWebhook>(),
        entry::<team::Invite>(),
        entry::<team::WithdrawInvitation>(),
        entry::<team::SetRole>(),
        entry::<team::CreateRecoveryLink>(),
        entry::<team::DismissRecoveries>(),
        entry::<team::RemovePerson>(),
        entry::<team::ReinstatePerson>(),
        entry::<team::CreateToken>(),
        entry::<team::RevokeToken>(),
        entry::<team::EndSession>(),
        entry::<team::DisconnectGithub>(),
        entry::<threads::RefreshNow>(),
        entry::<threads::SetWatch>(),
        entry::<threads::WatchSelection>(),
        entry::<threads::WatchCrew>(),
        entry::<threads::CreateThread>(),
        entry::<threads::RenameThread>(),
        entry::<threads::SetLead>(),
        entry::<threads::SetPr>(),
        entry::<threads::DetachPr>(),
        entry::<threads::ArchiveThread>(),
        entry::<threads::PinThread>(),
        entry::<threads::SettleThread>(),
        entry::<threads::TrashThread>(),
        entry::<worktrees::ActOnWorktree>(),
        entry::<worktrees::FreeBuildOutput>(),
        entry::<worktrees::ReclaimSelection>(),
        entry::<worktrees::SetReclaimPolicy>(),
    ];
    let no_such_action: Runner = |_| {
        Box::pin(async {
            Err(ActionError { status: 404, detail: "There is no such action. Reload the page.".into() })
        })
    };
    let router = Router::new().route("/actions/{name}", handler(no_such_action));
    functions.into_iter().fold(router, |router, (path, run)| router.route(path, handler(run)))
}

fn entry<Function>() -> (&'static str, Runner)
where
    Function: ServerFn<Output = Done, Error = ActionError> + FromReq<PostUrl, Request, ActionError> + 'static,
{
    (Function::PATH, |request| Box::pin(async { Function::from_req(request).await?.run_body().await }))
}

fn handler(run: Runner) -> MethodRouter<Site> {
    post(move |State(site): State<Site>, Extension(caller): Extension<Caller>, request: Request| async move {
        let (parts, body) = request.into_parts();
        let headers = parts.headers.clone();
        let outcome = match to_bytes(body, LARGEST_FORM).await {
            Ok(form) => {
                // A browser drops the first request of a double click, which must not stop its action halfway.
                let action = run_once(site.engine.clone(), caller, run, parts, form);
                tokio::spawn(action.in_current_span()).await.unwrap_or_else(|_| {
                    Err(ActionError {
                        status: 500,
                        detail: "That broke off. The server's log has the cause.".into(),
                    })
                })
            }
            Err(_) => Err(ActionError {
                status: 413,
                detail: "The form is larger than 256 KB, which is the limit. Send less.".into(),
            }),
        };
        match outcome {
            Ok(done) => respond(&site, &headers, done),
            Err(error) if accepts_html(&headers) => {
                site.problem_page(status_code(error.status), &error.detail)
            }
            Err(ActionError { status, detail }) => {
                (status_code(status), Json(ActionRefusal { status, detail })).into_response()
            }
        }
    })
}

async fn run_once(
    engine: Engine,
    caller: Caller,
    run: Runner,
    parts: Parts,
    form: Bytes,
) -> Result<Done, ActionError> {
    let has_key =
        url::form_urlencoded::parse(&form).any(|(name, key)| name == PRESS_FIELD && !key.is_empty());
    let press = has_key.then(|| Press::new(&caller, parts.uri.path(), &String::from_utf8_lossy(&form)));
    if let Some(press) = &press
        && let Some(done) = engine.begin_press(press).await?
    {
        return Ok(done);
    }
    let request = Request::from_parts(parts, Body::from(form));
    let outcome = REQUEST_CONTEXT.scope((engine.clone(), caller), run(request)).await;
    if let Some(press) = &press
        && let Err(error) = engine.end_press(press, outcome.as_ref().ok()).await
    {
        tracing::warn!(%error, "an action's answer was not stored");
    }
    outcome
}

fn respond(site: &Site, headers: &HeaderMap, mut done: Done) -> Response {
    let origin = site.origin(headers);
    let mut is_only_local = false;
    if let Some(text) = done.secret.as_mut().and_then(|secret| secret.text.as_mut()) {
        is_only_local = text.contains(ORIGIN) && is_loopback(&origin);
        *text = text.replace(ORIGIN, &origin);
    }
    if !accepts_html(headers) {
        return Json(done).into_response();
    }
    if let Some(secret) = done.secret {
        return site.secret_page(secret, is_only_local, done.go_to);
    }
    if let Some(page) = done.go_to {
        return Redirect::to(&page).into_response();
    }
    let referrer = headers.get(header::REFERER).and_then(|referrer| Uri::try_from(referrer.as_bytes()).ok());
    let back = referrer
        .as_ref()
        .and_then(Uri::path_and_query)
        .and_then(|path| crewdeck_http::path_on_this_server(path.as_str()));
    let anchor = done.anchor.map(|anchor| format!("#{anchor}")).unwrap_or_default();
    Redirect::to(&format!("{}{anchor}", done.show.as_deref().or(back).unwrap_or("/"))).into_response()
}

fn is_loopback(origin: &str) -> bool {
    match Url::parse(origin).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}
