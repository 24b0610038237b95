//! The repositories that are scanned, and each GitHub repository's rules.

use crewdeck_engine::repo_rules::RuledRepo;
use crewdeck_engine::repos::ScannedPath;
use crewdeck_model::person::Need;
use crewdeck_model::repo::{GITHUB_COM, RepoRules, RepoSource};
use crewdeck_model::text::some_of;
use leptos::prelude::*;

use crate::actions::settings::{AddRepo, AddRepoRules, RemoveRepo, SetRepoRules};
use crate::parts::forms::{action, button, button_for, field, hidden, text_input, textarea};
use crate::parts::{callout, card, hint, icon, prose};
use crate::site::Visit;

pub fn scanned(paths: &[ScannedPath], visit: &Visit) -> AnyView {
    let is_admin = visit.may(Need::Admin);
    let row = |scanned: &ScannedPath| {
        let on_host = scanned.host.as_ref().map(|host| format!("named on {host}"));
        let source = match scanned.source {
            RepoSource::Flag => on_host.as_deref().unwrap_or("named with --repo"),
            RepoSource::Found => "Crewdeck was started here",
            RepoSource::Session => "an agent worked here",
            RepoSource::Settings => "added here",
        };
        let path = scanned.path.as_str();
        let remove = (is_admin && scanned.source != RepoSource::Flag)
            .then(|| action::<RemoveRepo>("", &[("path", path)], button_for("small", "Stop scanning", path)));
        let problem = scanned.error.as_ref().or(scanned.remote_problem.as_ref());
        view! {
            <li>
                <div class="grow">
                    <b class="title">{scanned.name.clone().unwrap_or(scanned.path.name().to_owned())}</b>
                    <span class="detail"><code>{path.to_owned()}</code> {format!(" · {source}")}</span>
                </div>
                {remove}
                {problem.map(|problem| callout("warn slim", "warning", prose(problem)))}
            </li>
        }
    };
    let add = (
        field("Path of a checkout on the server’s machine", text_input("path", "", "~/code/shop", true)),
        button("", None, "Add repository"),
    );
    let body = view! {
        <ul class="rows">{paths.iter().map(row).collect_view()}</ul>
        {is_admin.then(|| view! { <div class="card-body">{action::<AddRepo>("inline-form", &[], add)}</div> })}
    };
    card("repositories", "Repositories", hint("Each linked worktree in these becomes a thread"), body)
}

pub fn rules(repos: &[RuledRepo], visit: &Visit) -> AnyView {
    let is_admin = visit.may(Need::Admin);
    let fold = |ruled: &RuledRepo| {
        let (repo, rules) = (&ruled.repo, &ruled.rules);
        let name = if repo.host == GITHUB_COM { repo.full_name() } else { repo.key() };
        let heading = view! { <b>{name}</b> " " {hint(in_short(rules))} };
        let form =
            action::<SetRepoRules>("card-body", &[], (hidden(&[("repo", &repo.key())]), rule_fields(rules)));
        let error = ruled.adopt_error.as_ref().map(
            |error| view! { <div class="card-body">{callout("warn slim", "warning", prose(error))}</div> },
        );
        match is_admin {
            true => view! { <details class="fold rows-fold" id=format!("rules-{}", repo.key()) open=ruled.adopt_error.is_some()><summary>{icon("chevron")} <span>{heading}</span></summary> {error} {form}</details> }.into_any(),
            false => view! { <p class="card-body"><span>{heading}</span></p> }.into_any(),
        }
    };
    let another = is_admin.then(|| {
        let fields = (field("Repository", text_input("repo", "", "acme/shop", true)), rule_fields(&RepoRules::default()));
        view! { <details class="fold rows-fold" id="rules-new"><summary>{icon("chevron")} "Another repository"</summary> {action::<AddRepoRules>("card-body", &[], fields)}</details> }
    });
    card(
        "rules",
        "Checks and adoption",
        hint("For each repository on GitHub"),
        (repos.iter().map(fold).collect_view(), another),
    )
}

fn rule_fields(rules: &RepoRules) -> AnyView {
    view! {
        {field("Checks to ignore, one a line; * stands for any text", textarea("ignored_checks", &rules.ignored_checks.join("\n"), "codecov/*"))}
        <p class="muted">"An open PR with no checkout here, such as a cloud agent’s, gets a thread of yours when it matches either of these."</p>
        <div class="two-fields">
            {field("Adopt branches that start with", text_input("adopt_prefixes", &rules.adopt_prefixes.join(" "), "codex/ claude/", false))}
            {field("Adopt PRs by these authors", text_input("adopt_authors", &rules.adopt_authors.join(" "), "copilot-swe-agent", false))}
        </div>
        <div>{button("", None, "Save rules")}</div>
    }
    .into_any()
}

fn in_short(rules: &RepoRules) -> String {
    let part =
        |verb: &str, list: &[String]| (!list.is_empty()).then(|| format!("{verb} {}", some_of(list, 3)));
    let parts = [
        part("ignores", &rules.ignored_checks),
        part("adopts", &rules.adopt_prefixes),
        part("adopts PRs by", &rules.adopt_authors),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
        .filter(|text| !text.is_empty())
        .unwrap_or("no rules".into())
}
