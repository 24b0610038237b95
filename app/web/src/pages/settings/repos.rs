//! The repositories that are scanned, and each GitHub repository's rules.

use crewdeck_engine::repo_rules::RuledRepo;
use crewdeck_engine::repos::ScannedPath;
use crewdeck_model::person::Need;
use crewdeck_model::repo::{GITHUB_COM, RepoRules, RepoSource};
use crewdeck_model::text::some_of;
use leptos::prelude::*;

use crate::actions::settings::{AddRepo, AddRepoRules, RemoveRepo, SetRepoRules};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, ServerForm, TextArea, TextInput};
use crate::parts::state::Tone;
use crate::parts::{Callout, Card, Hint, Icon, Prose};
use crate::site::Visit;

#[component]
pub fn ScannedRepos<'a>(paths: &'a [ScannedPath], visit: &'a Visit) -> Markup {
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
        let remove = (is_admin && scanned.source != RepoSource::Flag).then(|| {
            view! {
                <ServerForm<RemoveRepo>>
                    <Hidden name=field!(RemoveRepo.path) value=path />
                    <Button small=true label="Stop scanning" subject=path />
                </ServerForm<RemoveRepo>>
            }
            .draw()
        });
        let problem = scanned.error.as_ref().or(scanned.remote_problem.as_ref());
        view! {
            <li>
                <div class="grow">
                    <b class="title">{scanned.name.clone().unwrap_or(scanned.path.name().to_owned())}</b>
                    <span class="detail">
                        <code>{path.to_owned()}</code>
                        {format!(" · {source}")}
                    </span>
                </div>
                {remove}
                {problem
                    .map(|problem| {
                        view! {
                            <Callout tone=Tone::Warn slim=true icon="warning">
                                <Prose text=problem />
                            </Callout>
                        }
                            .draw()
                    })}
            </li>
        }
    };
    let add = (
        view! {
            <Field label="Path of a checkout on the server’s machine">
                <TextInput name=field!(AddRepo.path) placeholder="~/code/shop" required=true />
            </Field>
        }
        .draw(),
        view! { <Button label="Add repository" /> }.draw(),
    );
    let body = view! {
        <ul class="rows">{paths.iter().map(row).collect_view()}</ul>
        {is_admin
            .then(|| {
                view! {
                    <div class="card-body">
                        <ServerForm<AddRepo> class="inline-form">{add}</ServerForm<AddRepo>>
                    </div>
                }
            })}
    };
    view! {
        <Card
            id="repositories"
            title="Repositories"
            beside=view! { <Hint text="Each linked worktree in these becomes a thread" /> }.draw()
        >
            {body}
        </Card>
    }
    .draw()
}

#[component]
pub fn RulesByRepo<'a>(repos: &'a [RuledRepo], visit: &'a Visit) -> Markup {
    let is_admin = visit.may(Need::Admin);
    let fold = |ruled: &RuledRepo| {
        let repo = &ruled.repo;
        let rules = &ruled.rules;
        let name = if repo.host == GITHUB_COM { repo.full_name() } else { repo.key() };
        let heading = view! {
            <b>{name}</b>
            " "
            <Hint text=in_short(rules) />
        };
        let form = view! {
            <ServerForm<SetRepoRules> class="card-body">
                <Hidden name=field!(SetRepoRules.repo) value=repo.key() />
                {rule_fields(rules)}
            </ServerForm<SetRepoRules>>
        }
        .draw();
        let error = ruled.adopt_error.as_ref().map(|error| {
            view! {
                <div class="card-body">
                    <Callout tone=Tone::Warn slim=true icon="warning">
                        <Prose text=error />
                    </Callout>
                </div>
            }
        });
        if is_admin {
            view! {
                <details
                    class="fold rows-fold"
                    id=format!("rules-{}", repo.key())
                    open=ruled.adopt_error.is_some()
                >
                    <summary>
                        <Icon name="chevron" />
                        <span>{heading}</span>
                    </summary>
                    {error}
                    {form}
                </details>
            }
            .draw()
        } else {
            view! {
                <p class="card-body">
                    <span>{heading}</span>
                </p>
            }
            .draw()
        }
    };
    let another = is_admin.then(|| {
        let fields = (
            view! {
                <Field label="Repository">
                    <TextInput name=field!(AddRepoRules.repo) placeholder="acme/shop" required=true />
                </Field>
            }
            .draw(),
            rule_fields(&RepoRules::default()),
        );
        view! {
            <details class="fold rows-fold" id="rules-new">
                <summary>
                    <Icon name="chevron" />
                    "Another repository"
                </summary>
                <ServerForm<AddRepoRules> class="card-body">{fields}</ServerForm<AddRepoRules>>
            </details>
        }
    });
    view! {
        <Card
            id="rules"
            title="Checks and adoption"
            beside=view! { <Hint text="For each repository on GitHub" /> }.draw()
        >
            {repos.iter().map(fold).collect_view()}
            {another}
        </Card>
    }
    .draw()
}

fn rule_fields(rules: &RepoRules) -> Markup {
    view! {
        <Field label="Checks to ignore, one a line; * stands for any text">
            <TextArea
                name=field!(AddRepoRules.ignored_checks)
                value=rules.ignored_checks.join("\n")
                placeholder="codecov/*"
            />
        </Field>
        <Field label="Its own test commands, one a line; the common runners are known">
            <TextArea
                name=field!(AddRepoRules.test_commands)
                value=rules.test_commands.join("\n")
                placeholder="./ci all"
            />
        </Field>
        <Field label="Review bots whose comments go to agents">
            <TextInput
                name=field!(AddRepoRules.review_bots)
                value=rules.review_bots.join(" ")
                placeholder="coderabbitai copilot-pull-request-reviewer"
            />
        </Field>
        <p class="muted">
            "An open PR with no checkout here, such as a cloud agent’s, gets a thread of yours when it \
             matches either of these."
        </p>
        <div class="two-fields">
            <Field label="Adopt branches that start with">
                <TextInput
                    name=field!(AddRepoRules.adopt_prefixes)
                    value=rules.adopt_prefixes.join(" ")
                    placeholder="codex/ claude/"
                />
            </Field>
            <Field label="Adopt PRs by these authors">
                <TextInput
                    name=field!(AddRepoRules.adopt_authors)
                    value=rules.adopt_authors.join(" ")
                    placeholder="copilot-swe-agent"
                />
            </Field>
        </div>
        <div>
            <Button label="Save rules" />
        </div>
    }
    .draw()
}

fn in_short(rules: &RepoRules) -> String {
    let part =
        |verb: &str, list: &[String]| (!list.is_empty()).then(|| format!("{verb} {}", some_of(list, 3)));
    let parts = [
        part("ignores", &rules.ignored_checks),
        part("passes on", &rules.review_bots),
        part("tests with", &rules.test_commands),
        part("adopts", &rules.adopt_prefixes),
        part("adopts PRs by", &rules.adopt_authors),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
        .filter(|text| !text.is_empty())
        .unwrap_or("no rules".into())
}
