//! The JSON API. Its types are its own, apart from the model's, since scripts depend on their names.

mod agui;
mod briefs;
mod comments;
mod cost;
mod crews;
mod evidence;
mod extract;
mod github;
mod hosts;
mod me;
mod messages;
mod notices;
mod people;
mod prs;
mod refresh;
mod review;
mod runs;
mod threads;
mod waking;
mod worktrees;

pub use self::cost::to_json as cost_report;
pub use self::crews::Worker;
pub use self::review::to_json as review_item;

use axum::routing::get;
use axum::{Extension, Json, Router};
use crewdeck_api::{List, one_of};
use crewdeck_engine::Page;
use crewdeck_web::Site;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::Body;
use crate::http::ApiError;

type Answer<T> = Result<Json<T>, ApiError>;

#[derive(OpenApi)]
#[openapi(info(title = "Crewdeck", description = "Ids are opaque strings, and times are RFC 3339 in UTC."), security(("token" = [])))]
struct Document;

pub fn routes(site: &Site) -> Router {
    let v1 = OpenApiRouter::new()
        .routes(routes!(threads::list_threads, threads::create_thread))
        .routes(routes!(threads::get_thread, threads::change_thread, threads::trash_thread))
        .routes(routes!(threads::restore_thread))
        .routes(routes!(crews::spawn_worker))
        .routes(routes!(crews::take_over))
        .routes(routes!(waking::set_watching))
        .routes(routes!(threads::put_lease, threads::release_lease))
        .routes(routes!(messages::list_messages, messages::post_messages, messages::purge_messages))
        .routes(routes!(briefs::get_brief))
        .routes(routes!(runs::list_runs, runs::start_run))
        .routes(routes!(runs::stop_runs))
        .routes(routes!(agui::run))
        .routes(routes!(waking::get_waking, waking::change_waking))
        .routes(routes!(hosts::list_hosts, hosts::invite_host))
        .routes(routes!(hosts::revoke_host))
        .routes(routes!(notices::list_notices))
        .routes(routes!(worktrees::list_worktrees))
        .routes(routes!(worktrees::reclaim))
        .routes(routes!(worktrees::restore))
        .routes(routes!(worktrees::free))
        .routes(routes!(worktrees::free_build_output))
        .routes(routes!(worktrees::unlock))
        .routes(routes!(worktrees::forget))
        .routes(routes!(review::list_review))
        .routes(routes!(review::claim, review::release_claim))
        .routes(routes!(review::snooze, review::wake))
        .routes(routes!(prs::get_pr))
        .routes(routes!(prs::get_diff))
        .routes(routes!(prs::list_causes))
        .routes(routes!(evidence::get_evidence))
        .routes(routes!(cost::get_thread_cost))
        .routes(routes!(cost::get_cost))
        .routes(routes!(cost::get_cost_as_csv))
        .routes(routes!(cost::get_budget, cost::set_budget))
        .routes(routes!(cost::set_price))
        .routes(routes!(prs::mark_reviewed))
        .routes(routes!(prs::set_code_access))
        .routes(routes!(comments::list_comments, comments::add_comment))
        .routes(routes!(comments::change_comment, comments::discard_comment))
        .routes(routes!(comments::send_comments))
        .routes(routes!(comments::release_comments))
        .routes(routes!(me::get_consent, me::put_consent))
        .routes(routes!(me::get_me, me::change_me))
        .routes(routes!(me::export))
        .routes(routes!(github::get_connections, github::connect, github::disconnect))
        .routes(routes!(github::add_review))
        .routes(routes!(github::merge))
        .routes(routes!(people::list_people))
        .routes(routes!(people::change_person, people::remove_person))
        .routes(routes!(people::create_recovery_link))
        .routes(routes!(people::invite))
        .routes(routes!(people::list_audit))
        .routes(routes!(refresh::refresh));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", v1).split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    router
        .route("/api/v1/openapi.json", get(async move || Json(document)))
        .layer(Extension(site.clone()))
        .with_state(site.engine.clone())
}

fn list<Item, T>(page: Page<Item>, convert: impl FnMut(Item) -> T) -> Json<List<T>> {
    Json(List { items: page.items.into_iter().map(convert).collect(), next: page.next })
}
