//! The preview of a thread's brief.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use crewdeck_engine::Error;
use crewdeck_model::brief::{Brief, DEFAULT_CHARS, DEFAULT_TURNS, FEWEST_CHARS, LeftOut, Mode, Request};
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::BRIEF_CHARS;
use crewdeck_model::text::{counted, number, quoted};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use serde::Deserialize;

use super::composer::NoAgentHint;
use crate::actions::agents::HandToAgent;
use crate::actions::history::PreviewBrief;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Hidden, PressKey, TextArea};
use crate::parts::state::Tone;
use crate::parts::{Callout, Card, CopyButton, Hint, Icon, Meter, link_to};
use crate::site::{Visit, status_of};

/// As the form and the address have it. An empty field takes its default.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct BriefChoice {
    pub mode: String,
    pub turns: String,
    pub max_chars: String,
}

impl BriefChoice {
    fn is_tuned(&self) -> bool {
        [&self.mode, &self.turns, &self.max_chars].iter().any(|field| !field.is_empty())
    }

    pub fn request(&self) -> Result<Request, Error> {
        fn parse<T: std::str::FromStr>(text: &str, what: &str) -> Result<Option<T>, Error> {
            let refusal = |_| Error::Invalid(format!("{} is not {what}.", quoted(text, 40)));
            Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose().map_err(refusal)
        }
        Ok(Request {
            mode: parse(&self.mode, "a brief's mode")?,
            turns: parse(&self.turns, "a number of turns")?,
            max_chars: parse(&self.max_chars, "a number of characters")?,
            resume: false,
        })
    }

    /// `before` is the cursor of the history's page, which is empty for the newest.
    pub fn link(&self, path: &str, before: &str) -> String {
        link_to(
            path,
            &[
                ("mode", &self.mode),
                ("turns", &self.turns),
                ("max_chars", &self.max_chars),
                ("before", before),
            ],
        )
    }
}

pub async fn brief_as_file(visit: Visit, Path(id): Path<ThreadId>) -> Response {
    let brief =
        async { visit.site.engine.brief(&visit.caller, &id, visit.query::<BriefChoice>()?.request()?).await };
    match brief.await {
        Ok(brief) => {
            ([(header::CONTENT_DISPOSITION, format!("attachment; filename=\"brief-{id}.txt\""))], brief.text)
                .into_response()
        }
        Err(error) => visit.site.problem_page(status_of(&error), &error.report()),
    }
}

#[component]
pub fn BriefPreview<'a>(
    thread: &'a Thread,
    choice: &'a BriefChoice,
    before: &'a str,
    brief: Brief,
    may_hand_over: bool,
) -> Markup {
    let id = &thread.id;
    let chars = brief.text.chars().count() as u64;
    let most = brief.max_chars as u64;
    let stale = view! {
        <b>"The summary is over an hour old."</b>
        " It may describe code that has since changed; the brief says so."
    };
    let text = (!brief.text.is_empty()).then(|| {
        view! {
            <pre
                class="brief-text"
                id="brief-text"
                tabindex="0"
                role="region"
                aria-label="The brief’s text"
            >
                {brief.text.clone()}
            </pre>
            <div class="cluster">
                <CopyButton source="brief-text" />
                <a href=choice.link(&format!("/threads/{id}/brief.txt"), "")>"Download"</a>
            </div>
        }
    });
    // The options and the hand-over are one form, so that what is sent is what they show.
    let body = view! {
        <form method="post" action=PreviewBrief::PATH class="card-body" data-submit-on-change>
            <PressKey />
            <Hidden name=field!(PreviewBrief.thread) value=id.as_str() />
            <Hidden name=field!(PreviewBrief.before) value=before />
            <details class="fold brief-tuning" id="brief-tuning" open=choice.is_tuned()>
                <summary>
                    <Icon name="chevron" />
                    "Tune and read it"
                </summary>
                {options(choice, brief.mode)}
                <div class="brief-size" id="brief-size">
                    <p class="cluster">
                        <span>
                            <b>{number(chars)}</b>
                            {format!(" of {} characters", number(most))}
                        </span>
                        <span class="muted push">{contents(&brief)}</span>
                    </p>
                    <Meter value=chars max=most label="Size against the cap" />
                    <p class="muted">{left_out(&brief)}</p>
                </div>
                {brief
                    .stale_summary
                    .then(|| {
                        view! {
                            <Callout tone=Tone::Warn icon="clock">
                                {stale}
                            </Callout>
                        }
                            .draw()
                    })}
                {text}
            </details>
            {may_hand_over.then(|| hand_over(thread))}
        </form>
    };
    view! {
        <Card
            id="brief"
            title="Brief"
            beside=view! { <Hint text="What a second agent would be told" /> }.draw()
        >
            {body}
        </Card>
    }
    .draw()
}

fn hand_over(thread: &Thread) -> Markup {
    if thread.host_agents.is_empty() {
        return view! { <NoAgentHint thread /> }.draw();
    }
    let button = |agent: &Agent| {
        view! {
            <button
                type="submit"
                class="button"
                formaction=HandToAgent::PATH
                name=field!(HandToAgent.agent).as_str()
                value=agent.as_str()
            >
                <Icon name="hand" />
                {format!("Hand to {}", agent.name())}
            </button>
        }
    };
    let controls = view! {
        <Field label="A task for the second agent">
            <TextArea
                name=field!(HandToAgent.task)
                placeholder="Go on from where that conversation stopped"
            />
        </Field>
        <div class="cluster">{thread.host_agents.iter().map(button).collect_view()}</div>
    };
    view! {
        <div class="composer" id="hand-over">
            {controls}
        </div>
    }
    .draw()
}

fn options(choice: &BriefChoice, chosen: Mode) -> Markup {
    let mode = |word: &&'static str| {
        view! {
            <label>
                <input
                    type="radio"
                    name=field!(HandToAgent.mode).as_str()
                    value=*word
                    checked=*word == chosen.as_str()
                />
                {*word}
            </label>
        }
    };
    let count = |name: &'static str, value: &str, default: String, fewest: usize| {
        view! {
            <input
                class="input"
                type="number"
                name=name
                value=value.to_owned()
                placeholder=default
                min=fewest
                max=BRIEF_CHARS
            />
        }
        .draw()
    };
    let default_turns = if chosen == Mode::Full { "all".into() } else { DEFAULT_TURNS.to_string() };
    view! {
        <div class="brief-options">
            <fieldset>
                <legend class="visually-hidden">"Mode"</legend>
                <div class="segmented">{Mode::WORDS.iter().map(mode).collect_view()}</div>
            </fieldset>
            <Field label="Turns">{count("turns", &choice.turns, default_turns, 1)}</Field>
            <Field label="Size cap, characters">
                {count("max_chars", &choice.max_chars, DEFAULT_CHARS.to_string(), FEWEST_CHARS)}
            </Field>
            <Button label="Preview" />
        </div>
    }
    .draw()
}

fn contents(brief: &Brief) -> String {
    let turns = counted(brief.turns as u64, "turn");
    match (brief.has_summary, brief.turns) {
        (true, 0) => "the summary".into(),
        (true, _) => format!("the summary and {turns}"),
        (false, _) => turns,
    }
}

fn left_out(brief: &Brief) -> String {
    if brief.mode == Mode::None {
        return "Nothing is sent.".into();
    }
    let LeftOut { summarized, by_mode, by_turn_cap, by_size_cap, cut, secrets } = brief.left_out;
    let counts = [
        (summarized, "turn", "that the summary covers"),
        (by_mode, "later turn", "by this mode"),
        (by_turn_cap, "older turn", "over the turn cap"),
        (by_size_cap, "older turn", "over the size cap"),
        (cut, "character", "cut from the middle, to fit"),
        (secrets, "secret", "masked"),
    ];
    let counts = counts
        .iter()
        .filter(|(n, ..)| *n > 0)
        .map(|(n, noun, why)| format!("{} {why}; ", counted(*n as u64, noun)));
    format!(
        "Left out: {}tool calls, thinking, and turns that were rewound or not sent.",
        counts.collect::<String>()
    )
}
