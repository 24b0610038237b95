//! What the PR's agent was asked and ran, and what the PR does to the tests. It states facts, and gives no verdict.

use crewdeck_code::file_key;
use crewdeck_engine::code_review::PrSummary;
use crewdeck_engine::evidence::{Evidence, Work};
use crewdeck_model::Time;
use crewdeck_model::comment::Lines;
use crewdeck_model::diff::{Side, with_labels};
use crewdeck_model::evidence::{CommandKind, CommandRun, TestChange, TestChangeCounts};
use crewdeck_model::text::{abridged, counted, one_line, some_of, visible};
use leptos::prelude::*;

use super::address::BASE;
use super::shown::ShownDiff;
use crate::actions::cost::AskForEvidence;
use crate::markup::{Draw, Markup};
use crate::parts::evidence::{EvidenceSharing, TestChangeTags};
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::markdown::Markdown;
use crate::parts::state::{State, Tone};
use crate::parts::{Age, Card, Fold, Hint, Prose};
use crate::site::Visit;

const LISTED: usize = 8;
const COMMANDS_SHOWN: usize = 12;
const WORDS_SHOWN: usize = 600;

fn changes_of(diff: Option<&ShownDiff>) -> &[TestChange] {
    diff.and_then(|diff| diff.tests.as_ref()?.as_ref().ok()).map_or(&[], |tests| &tests.changes)
}

/// Returns what the row of facts says, with a link to the rest.
#[component]
pub fn EvidenceInShort<'a>(evidence: &'a Evidence, diff: Option<&'a ShownDiff>, now: Time) -> Markup {
    let state = match evidence {
        Evidence::Shown(work) => testing(work),
        Evidence::NotShared { .. } | Evidence::NotSent => State::new(Tone::Quiet, "lock", "Not shared"),
        Evidence::NoSession => State::new(Tone::Quiet, "dash", "No session seen"),
    };
    let cost = match evidence {
        Evidence::Shown(work) if !work.cost.is_empty() => Some(format!("cost {}", work.cost.in_words())),
        _ => None,
    };
    let tested_at = if let Evidence::Shown(work) = evidence { work.tested_at } else { None };
    let tested = tested_at.map(|since| {
        view! {
            "tested "
            <Age since now />
            " ago"
            {cost.is_some().then_some(", ")}
        }
        .draw()
    });
    let changes =
        view! { <TestChangeTags counts=Some(TestChangeCounts::of(changes_of(diff))) /> }.into_inner();
    view! {
        <a class="to-evidence" href="#evidence-card">
            {changes}
            {state.view()}
        </a>
        <span class="detail">{tested} {cost}</span>
    }
    .draw()
}

fn testing(work: &Work) -> State {
    let last = work.commands.iter().rfind(|run| run.kind == CommandKind::Test);
    match last {
        Some(CommandRun { exit_code: Some(code), .. }) if *code != 0 && !work.edited_since.is_empty() => {
            State::new(Tone::Bad, "fail", format!("Tests: exit code {code}, then edited"))
        }
        _ if !work.edited_since.is_empty() => State::new(Tone::Warn, "warning", "Edited after its tests"),
        Some(run) => {
            let exit = exit(run);
            State { word: format!("Tests: {}", exit.word.to_lowercase()), ..exit }
        }
        None if work.is_partial => State::new(Tone::Quiet, "pending", "Not read yet"),
        None => State::new(Tone::Warn, "unknown", "No test run seen"),
    }
}

/// Exit code 0 gets no colour, since it does not mean that any test ran.
fn exit(run: &CommandRun) -> State {
    match run.exit_code {
        Some(0) => State::new(Tone::Plain, "idle", "Exit code 0"),
        Some(code) => State::new(Tone::Bad, "fail", format!("Exit code {code}")),
        None => State::new(Tone::Quiet, "unknown", "Exit code unknown"),
    }
}

#[component]
pub fn EvidenceCard<'a>(
    summary: &'a PrSummary,
    evidence: &'a Evidence,
    #[prop(optional)] diff: Option<&'a ShownDiff>,
    visit: &'a Visit,
) -> Markup {
    let thread = summary.recipient();
    let note = |text: String| {
        view! {
            <p class="muted">
                <Prose text />
            </p>
        }
        .draw()
    };
    let of_agent = match evidence {
        Evidence::Shown(work) => self::work(work, diff, visit),
        Evidence::NoSession => {
            part(note("No session of its agent is known here, so what it ran is not known.".into()))
        }
        Evidence::NotSent => part(note(format!(
            "{} does not send what its agents ran. Its owner can start `crewdeck host` there with `--share-evidence`.",
            thread.map_or("Its host", |thread| &thread.host)
        ))),
        Evidence::NotShared { has_asked } => {
            let owner = thread.map_or("Its owner", |thread| &thread.owner);
            part(
                (
                    note(format!("{owner} has not shared what its agent was asked, ran and cost.")),
                    view! { <AskForEvidence summary has_asked=*has_asked /> }.draw(),
                )
                    .draw(),
            )
        }
    };
    let sharing = thread.and_then(|thread| view! { <EvidenceSharing thread visit /> }.into_inner()).map(part);
    let body = (diff.and_then(test_changes), of_agent, sharing).draw();
    let beside = view! { <Hint text="What happened, not a verdict" /> }.draw();
    view! {
        <Card id="evidence" title="Evidence" beside>
            {body}
        </Card>
    }
    .draw()
}

fn part(content: Markup) -> Markup {
    view! { <div class="card-body">{content}</div> }.draw()
}

#[component]
fn AskForEvidence<'a>(summary: &'a PrSummary, has_asked: bool) -> Markup {
    if has_asked {
        return State::new(Tone::Plain, "clock", "You have asked. It shows here once it is shared.").view();
    }
    view! {
        <ServerForm<AskForEvidence>>
            <Hidden name=field!(AskForEvidence.pr) value=summary.pr.id.as_str() />
            <Button small=true label="Ask for the evidence" />
        </ServerForm<AskForEvidence>>
    }
    .draw()
}

/// The first few, and the rest behind a fold.
fn list(id: &str, mut items: Vec<Markup>) -> Markup {
    let all = |items: Vec<Markup>| {
        view! { <ul class="findings">{items.into_iter().map(|item| view! { <li>{item}</li> }).collect_view()}</ul> }.draw()
    };
    let rest = items.split_off(items.len().min(LISTED));
    let summary = format!("{} more", rest.len()).draw();
    let rest = (!rest.is_empty()).then(|| {
        view! {
            <Fold class="muted" id=id.into() summary>
                {all(rest)}
            </Fold>
        }
        .draw()
    });
    (all(items), rest).draw()
}

fn test_changes(diff: &ShownDiff) -> Option<Markup> {
    let tests =
        match &diff.tests {
            Some(Ok(tests)) => tests,
            Some(Err(error)) => return Some(part(
                view! { <Hint text=format!("Its changes to tests could not be read. {}", error.report()) /> }
                    .draw(),
            )),
            None => return Some(part(view! { <Hint text="Its changes to tests are being read." /> }.draw())),
        };
    let item = |change: &TestChange| {
        let key = file_key(&change.path);
        // Old lines are counted on the base, and only the whole PR has those.
        let is_shown = !diff.is_since()
            || change.side == Side::New && diff.files().iter().any(|file| file.path == change.path);
        let address =
            if is_shown { diff.address.clone() } else { diff.address.comparing(BASE, &diff.address.head) };
        let lines = Lines { side: change.side, first: change.line, last: change.line };
        let href = address.picking(&key, Some(lines), None).link() + "#picked";
        let name = with_labels(change.path.rsplit('/').next().unwrap_or_default());
        view! {
            <Prose text=&change.text />
            " "
            <a href=href title=with_labels(&change.path)>
                {format!("{name}:{}", change.line)}
            </a>
        }
        .draw()
    };
    let unread = (tests.unread_files > 0).then(|| {
        view! { <Hint text=format!("Too large to look into: {}.", counted(tests.unread_files as u64, "file")) /> }.draw()
    });
    let heading = view! { <TestChangeTags counts=Some(TestChangeCounts::of(&tests.changes)) /> }.into_inner();
    let found = heading.map(|heading| {
        (view! { <h3>{heading}</h3> }, list("more-changes", tests.changes.iter().map(item).collect()))
    });
    (found.is_some() || unread.is_some()).then(|| part((found, unread).draw()))
}

fn work(work: &Work, diff: Option<&ShownDiff>, visit: &Visit) -> Markup {
    let now = visit.overview.now;
    let edit = |(path, since): &(String, Time)| {
        let is_listed = diff.is_some_and(|diff| diff.has_file(path));
        let name =
            view! { <a href=is_listed.then(|| format!("#f-{}", file_key(path)))>{with_labels(path)}</a> };
        view! {
            {name}
            " "
            <span class="hint">
                <Age since=*since now />
                " ago"
            </span>
        }
        .draw()
    };
    let edited = (!work.edited_since.is_empty()).then(|| {
        let words =
            format!("{} edited after the last test run", counted(work.edited_since.len() as u64, "file"));
        let heading = view! { <h3>{State::new(Tone::Warn, "warning", words).view()}</h3> };
        part((heading, list("more-edits", work.edited_since.iter().map(edit).collect())).draw())
    });
    let task = work.gist.task.as_ref().map(|task| {
        view! {
            <h3>"It was asked"</h3>
            <blockquote class="typed">{visible(&abridged(task, WORDS_SHOWN))}</blockquote>
        }
        .draw()
    });
    let answer = work.gist.answer.as_ref().map(|answer| {
        let text = &abridged(answer, WORDS_SHOWN);
        view! {
            <h3>"Its last answer"</h3>
            <blockquote>
                <Markdown text />
            </blockquote>
        }
        .draw()
    });
    let said = (task.is_some() || answer.is_some()).then(|| part((task, answer).draw()));
    let cost = (!work.cost.is_empty()).then(|| {
        let unpriced: Vec<_> = work.cost.unpriced.iter().collect();
        let basis = if unpriced.is_empty() {
            "for this PR, as an estimate at API prices".to_owned()
        } else {
            format!("for this PR. An admin can give {} a price in Settings.", some_of(&unpriced, 3))
        };
        part(
            view! {
                <p>
                    <b>{work.cost.in_words()}</b>
                    " "
                    <Hint text=basis />
                </p>
            }
            .draw(),
        )
    });
    (edited, commands(work, now), said, cost).draw()
}

fn commands(work: &Work, now: Time) -> Markup {
    let command = |run: &CommandRun| {
        let summary = view! {
            <code>{one_line(&run.command, 200)}</code>
            <span class="run-facts">
                <span class="muted">{run.kind.as_str()} ", " <Age since=run.at now /> " ago"</span>
                {exit(run).view()}
            </span>
        };
        let output = if run.output.is_empty() { "(It printed nothing.)" } else { &run.output };
        let text = visible(&format!("$ {}\n{output}", run.command));
        let id = format!("ran-{}-{}", run.at.timestamp_millis(), file_key(&run.command));
        view! {
            <Fold class="tool ran" id summary=summary.draw()>
                <pre>{text}</pre>
            </Fold>
        }
        .draw()
    };
    let unseen = work.tested_at.is_none().then(|| {
        let hint = "It may have run them by a command that Crewdeck does not know. An admin can add that to the repository’s rules.";
        view! { <p>{testing(work).view()} " " {(!work.is_partial).then(|| view! { <Hint text=hint /> }.draw())}</p> }.draw()
    });
    let earlier = work.commands.len().saturating_sub(COMMANDS_SHOWN) as u64;
    let order = if earlier > 0 {
        format!("the newest {COMMANDS_SHOWN} of {}", work.commands.len())
    } else {
        "newest first".into()
    };
    part(
        view! {
            <h3>"What it ran " {(work.commands.len() > 1).then(|| view! { <Hint text=order /> }.draw())}</h3>
            {unseen}
            {work.commands.iter().rev().take(COMMANDS_SHOWN).map(command).collect_view()}
        }
        .draw(),
    )
}
