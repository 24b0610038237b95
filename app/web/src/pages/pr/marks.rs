//! What is pinned to the code: GitHub's reviews and threads, the places that a failure names, and changes to tests.

use crewdeck_engine::code_review::Explanation;
use crewdeck_model::cause::CauseKind;
use crewdeck_model::comment::{Comment, CommentState, Lines};
use crewdeck_model::diff::Side;
use crewdeck_model::discussion::{BOT_ROUNDS, Handling, Remark, Subject, Topic, Writer, kept_text};
use crewdeck_model::id::CommentId;
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;
use leptos::prelude::*;
use std::collections::HashMap;

use super::comments::Post;
use super::github_thread::TopicActions;
use super::shown::ShownDiff;
use crate::markup::{Draw, Markup};
use crate::parts::bot::BotOfferButton;
use crate::parts::markdown::Markdown;
use crate::parts::state::{State, Tone};
use crate::parts::{Hint, Icon, Tag, cause};
use crate::site::Visit;

#[derive(Debug)]
pub struct Mark {
    /// It is `None` for a mark on the whole PR, or on a file that is not part of it.
    pub path: Option<String>,
    pub lines: Option<Lines>,
    about: About,
}

#[derive(Debug)]
enum About {
    /// It comes with the ids of its comments that wait for the agent.
    Topic(Topic, Vec<String>),
    Fault {
        kind: CauseKind,
        title: String,
        text: String,
    },
    TestChange(String),
}

impl Mark {
    pub fn is_a_test_change(&self) -> bool {
        matches!(self.about, About::TestChange(_))
    }
}

/// GitHub counts lines on the PR's newest commit, so on any other no mark has one.
pub fn place(explanation: &Explanation, diff: &ShownDiff) -> Vec<Mark> {
    let Explanation { causes, discussion } = explanation;
    let Some(status) = diff.summary().and_then(|summary| summary.pr.last_known()) else { return Vec::new() };
    let at = |side, line: Option<u32>| line.map(|last| Lines { side, first: last, last });
    let mut marks = Vec::new();
    for cause in causes.iter().filter(|_| status.head == diff.address.head) {
        for location in &cause.locations {
            let Some(path) = location.file_among(diff.whole_files().iter().map(|file| file.path.as_str()))
            else {
                continue;
            };
            let about =
                About::Fault { kind: cause.kind, title: cause.title.clone(), text: location.text.clone() };
            marks.push(Mark { path: Some(path.to_owned()), lines: at(Side::New, location.line), about });
        }
    }
    for change in diff.tests.iter().flatten().flat_map(|tests| &tests.changes) {
        let has_line = change.side == Side::New || !diff.is_since();
        let lines = at(change.side, has_line.then_some(change.line));
        marks.push(Mark {
            path: Some(change.path.clone()),
            lines,
            about: About::TestChange(change.text.clone()),
        });
    }
    for topic in
        discussion.topics.iter().filter(|topic| !diff.copies.values().any(|(copy, _)| copy == *topic))
    {
        let (path, lines) = match &topic.subject {
            Subject::Code { path, line, side, .. } if diff.has_file(path) => {
                let has_lines =
                    discussion.head == diff.address.head && (*side == Side::New || !diff.is_since());
                (Some(path.clone()), at(*side, line.filter(|_| has_lines)))
            }
            _ => (None, None),
        };
        let waiting = discussion.waiting(topic, &status.head).into_iter().filter(|_| status.is_open());
        marks.push(Mark {
            path,
            lines,
            about: About::Topic(topic.clone(), waiting.map(|remark| remark.id.clone()).collect()),
        });
    }
    marks
}

/// Returns the thread on GitHub of each comment that has one and is still open here, with the ids of its replies that
/// wait for the agent. The two are drawn as one.
pub fn copies(explanation: &Explanation, comments: &[Comment]) -> HashMap<CommentId, (Topic, Vec<String>)> {
    let discussion = &explanation.discussion;
    let copy = |topic: &Topic| {
        let id = topic.remarks.first()?.copy_of.as_ref()?;
        comments
            .iter()
            .find(|comment| comment.id == *id && comment.is_shared && !comment.state.is_closed())?;
        let waiting = discussion.waiting(topic, &discussion.head).into_iter().map(|remark| remark.id.clone());
        Some((id.clone(), (topic.clone(), waiting.collect())))
    };
    discussion.topics.iter().filter_map(copy).collect()
}

/// One that went to GitHub alone is drawn as what it became there. Once GitHub does not show that, it is drawn folded.
pub fn stands_on_github(comment: &Comment, explanation: &Explanation) -> bool {
    comment.state == CommentState::Posted && {
        let text = kept_text(&comment.body);
        explanation.discussion.remarks().any(|remark| remark.body.contains(&text))
    }
}

#[component]
pub fn LineMark<'a>(diff: &'a ShownDiff, mark: &'a Mark, visit: &'a Visit) -> Markup {
    match &mark.about {
        About::Topic(said, waiting) => topic(diff, said, waiting, visit),
        About::TestChange(text) => {
            view! { <div class="talk fault">{State::new(Tone::Warn, "warning", text.replace('`', "\"")).view()}</div> }.draw()
        }
        About::Fault { kind, title, text } => {
            let (tone, icon) =
                cause::look(*kind, diff.summary().is_some_and(|summary| summary.pr.current().is_some()));
            view! {
                <div class="talk fault">
                    {State::new(tone, icon, title.clone()).view()} <pre>{text.clone()}</pre>
                </div>
            }
            .draw()
        }
    }
}

fn topic(diff: &ShownDiff, topic: &Topic, waiting: &[String], visit: &Visit) -> Markup {
    let Some(first) = topic.remarks.first() else { return ().draw() };
    let place = |remark: &Remark| (remark.id == first.id).then(|| topic.place_in_words());
    let remarks = topic
        .remarks
        .iter()
        .map(|each| view! { <RemarkCard remark=each place=place(each) waiting visit /> }.draw());
    let is_offered = first.handling == Handling::UnlistedBot
        && matches!(topic.subject, Subject::Code { .. })
        && visit.may(Need::Admin);
    let offer = diff.summary().filter(|_| is_offered).map(|summary| {
        let repo_key = &summary.pr.reference.repo.key();
        view! {
            <div class="say-actions">
                <BotOfferButton repo_key bot=&first.author lists_it=true />
            </div>
        }
        .draw()
    });
    let back = &diff.address.unpicked().link();
    let actions = view! { <TopicActions diff topic answer=None back visit /> }.into_inner();
    let content = (remarks.collect_view(), offer, actions).draw();
    let id = format!("github-{}", first.id);
    let is_review = matches!(topic.subject, Subject::Review { .. });
    // The text of a review stands above all of the code, and a bot's can fill screens.
    if is_review && (waiting.is_empty() || first.writer == Writer::Bot) {
        let opening = format!("{}, in a review on GitHub: {}", first.author, one_line(&first.body, 80));
        return view! {
            <details class="talk fold resolved" id=id>
                <summary>
                    <Icon name="chevron" />
                    <Hint text=opening />
                </summary>
                {content}
            </details>
        }
        .draw();
    }
    view! {
        <article class="talk" id=id aria-label=format!("Comment on GitHub by {}", first.author)>
            {content}
        </article>
    }
    .draw()
}

#[component]
pub fn RemarkCard<'a>(
    remark: &'a Remark,
    place: Option<String>,
    waiting: &'a [String],
    visit: &'a Visit,
) -> Markup {
    let link = remark.url.clone().map(|url| {
        view! {
            <a class="hint" href=url target="_blank" rel="noreferrer">
                "on GitHub"
            </a>
        }
    });
    let place = place.map(|text| view! { <Hint text /> }.draw());
    let tags =
        (place, link, view! { <RemarkStatus remark is_waiting=waiting.contains(&remark.id) /> }.into_inner())
            .draw();
    view! {
        <Post author=Some(&remark.author) at=remark.created_at now=visit.overview.now tags>
            <Markdown text=&remark.body />
        </Post>
    }
    .draw()
}

/// Says that a comment waits for the agent, or why no agent gets it.
#[component]
fn RemarkStatus<'a>(remark: &'a Remark, is_waiting: bool) -> Option<Markup> {
    let why_not = match remark.handling {
        Handling::PassedOn if is_waiting => {
            return Some(
                view! {
                    <Tag tone=Tone::Warn icon="clock">
                        "Waits for the agent"
                    </Tag>
                }
                .draw(),
            );
        }
        Handling::PassedOn | Handling::Answer | Handling::Copy => return None,
        Handling::Stranger => "no write access".to_owned(),
        Handling::UnlistedBot => "bot is not listed".into(),
        Handling::Boilerplate => "asks for nothing".into(),
        Handling::BotReply => "a bot’s reply".into(),
        Handling::TooManyRounds => format!("past {BOT_ROUNDS} rounds of bots"),
    };
    Some(view! { <Tag>{format!("Not passed on: {why_not}")}</Tag> }.draw())
}
