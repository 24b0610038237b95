//! A worktree's facts and verdict in words, and what can be done to it.

use crewdeck_engine::worktrees::Listing;
use crewdeck_model::Time;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{Action, Reason, ReasonCode, Sample, WHOLE_FOR, due_at};
use crewdeck_model::text::{self, counted, size};
use crewdeck_model::worktree::{Worktree, WorktreeState};
use leptos::prelude::*;

use super::link_to;
use super::state::{State, Tone};
use crate::actions::worktrees::ActOnWorktree;
use crate::markup::{Draw, Markup};
use crate::parts::Prose;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::site::Visit;

/// Less build output than this is not worth a button.
const WORTH_FREEING: u64 = 100_000;

pub const FREE_PREVIEW: &str = "/worktrees/free";

pub fn path(worktree: &Worktree) -> String {
    worktree.path.shortened(worktree.home.as_ref())
}

pub fn branch(worktree: &Worktree) -> String {
    let detached = || {
        format!(
            "detached at {}",
            worktree.head.iter().flat_map(|head| head.chars().take(7)).collect::<String>()
        )
    };
    worktree.branch.clone().unwrap_or_else(detached)
}

/// What is here and nowhere else: `2 uncommitted, 1 ahead`, or `clean`.
pub fn local_work(worktree: &Worktree) -> Option<String> {
    if worktree.state != WorktreeState::Present {
        return None;
    }
    let dirty = worktree.glance.dirty.as_ref()?.count;
    let ahead = worktree
        .ahead
        .filter(|commits| *commits > 0)
        .map(|commits| format!(", {commits}\u{a0}ahead"))
        .unwrap_or_default();
    Some(if dirty == 0 { format!("clean{ahead}") } else { format!("{dirty} uncommitted{ahead}") })
}

/// Its size, and a word about that.
pub fn disk_use(worktree: &Worktree) -> (String, Option<String>) {
    match (worktree.state, &worktree.depth, &worktree.aside) {
        (WorktreeState::Present, Some(depth), _) => {
            (size(depth.bytes), (depth.build_bytes > 0).then(|| format!("{} build", size(depth.build_bytes))))
        }
        (WorktreeState::Present, None, _) => ("Measuring…".into(), None),
        (WorktreeState::Reclaimed, _, Some(aside)) => {
            let freed = (aside.freed_bytes > 0).then(|| format!("{} freed", size(aside.freed_bytes)));
            (size(aside.bytes), freed.or(Some("set aside".into())))
        }
        _ => ("–".into(), None),
    }
}

/// The verdict, with the files or processes behind it.
#[component]
pub fn ReclaimState<'a>(listing: &'a Listing, now: Time) -> Markup {
    let worktree = &listing.worktree;
    let reasons = listing.keep_reasons(now);
    if worktree.state == WorktreeState::Present
        && let Some(since) = worktree.host_away_since
    {
        if worktree.host_is_revoked {
            return State::new(Tone::Quiet, "closed", "Revoked")
                .detail(format!("{} can no longer connect", worktree.host))
                .view();
        }
        let detail =
            format!("{} was last seen {} ago", worktree.host, text::age((now - since).num_seconds()));
        return State::new(Tone::Quiet, "unknown", "Offline").detail(detail).view();
    }
    let state = match (worktree.state, worktree.busy) {
        (_, Some(Action::Restore)) => State::new(Tone::Live, "pending", "Restoring…"),
        (_, Some(Action::Reclaim)) if reasons.is_empty() => State::new(Tone::Live, "pending", "Reclaiming…"),
        (WorktreeState::Present, _) if worktree.queued_of.is_some() => {
            State::new(Tone::Live, "clock", "Waiting its turn")
        }
        (WorktreeState::Present, _) if worktree.glance.is_never_reclaimed() => {
            State::new(Tone::Quiet, "lock", "Never reclaimed")
                .detail(worktree.glance.unreadable.clone().unwrap_or_default())
        }
        (WorktreeState::Present, _) if !reasons.is_empty() => return kept(&reasons, listing),
        (WorktreeState::Present, _) if !worktree.depth_is_current => {
            State::new(Tone::Quiet, "unknown", "Being inspected…")
        }
        (WorktreeState::Present, _) => match &worktree.trouble {
            Some((cause, _)) => {
                return explained(State::new(Tone::Warn, "warning", "Could not be reclaimed"), cause);
            }
            None => nothing_to_lose(listing, now),
        },
        (WorktreeState::Missing, _) if worktree.is_forgotten => {
            State::new(Tone::Quiet, "closed", "Forgotten").detail("Its branch stays")
        }
        (WorktreeState::Missing, _) => State::new(Tone::Quiet, "closed", "Missing")
            .detail("Its folder is gone. If you moved it, run git worktree repair there"),
        (WorktreeState::Reclaimed, _) => return reclaimed(worktree, now),
    };
    state.view()
}

/// A state whose explanation is too long for one line.
fn explained(state: State, explanation: &str) -> Markup {
    view! {
        {state.view()}
        " "
        <span class="detail indented">
            <Prose text=explanation />
        </span>
    }
    .draw()
}

fn kept(reasons: &[Reason], listing: &Listing) -> Markup {
    let is_finished = listing.is_finished();
    // Only what waits for a person is worth a colour.
    let needs_someone = is_finished
        && reasons.iter().any(|reason| {
            !matches!(reason.code, ReasonCode::Running | ReasonCode::InUse | ReasonCode::Pinned)
        });
    let words = reasons.iter().map(|reason| reason.words.as_str()).collect::<Vec<_>>().join("; ");
    let explain = |reason: &Reason| {
        let is_obvious =
            matches!(reason.code, ReasonCode::Running | ReasonCode::Pinned) && listing.threads.len() == 1;
        let evidence = (!reason.evidence.names.is_empty() && !is_obvious).then(|| {
            view! {
                {reason.evidence.listed(3)}
                {is_finished.then_some(". ")}
            }
        });
        (is_finished || evidence.is_some()).then(|| {
            view! {
                <span class="detail indented">
                    {evidence} {is_finished.then(|| view! { <Prose text=reason.code.hint() /> }.draw())}
                </span>
            }
        })
    };
    let state =
        State::new(if needs_someone { Tone::Warn } else { Tone::Plain }, "lock", format!("Kept: {words}"));
    view! {
        {state.view()}
        " "
        {reasons.iter().map(explain).collect_view()}
    }
    .draw()
}

fn nothing_to_lose(listing: &Listing, now: Time) -> State {
    if !listing.is_finished() {
        let words = if listing.threads.iter().all(|thread| thread.pr.is_none()) {
            "Nothing to lose, and no PR yet"
        } else if listing.has_unfinished_pr() {
            "Nothing to lose, but its PR is open"
        } else {
            "Nothing to lose, but its PR was not made here"
        };
        return State::new(Tone::Plain, "clock", words);
    }
    State::new(Tone::Good, "pass", "Safe to reclaim").detail(
        match due_at(&listing.worktree, &listing.threads, now) {
            _ if !listing.worktree.may_change => "Its host allows no reclaims".to_owned(),
            Ok(due) if due <= now => "Goes by itself on the next pass".to_owned(),
            Ok(due) => format!("Goes by itself in {}", text::age((due - now).num_seconds())),
            Err(why_not) => why_not.to_owned(),
        },
    )
}

fn reclaimed(worktree: &Worktree, now: Time) -> Markup {
    let Some((at, until)) = worktree.reclaimed_at.zip(worktree.restorable_until) else {
        return State::new(Tone::Quiet, "archive", "Reclaimed").detail("What was kept has expired").view();
    };
    let days_left = counted(((until - now).num_hours().max(0) as u64).div_ceil(24), "more day");
    let word = format!("Reclaimed {} ago", text::age((now - at).num_seconds()));
    let Some(aside) = &worktree.aside else {
        return State::new(Tone::Quiet, "archive", word).detail(format!("Restorable for {days_left}")).view();
    };
    let whole_for = (at + WHOLE_FOR - now).num_seconds();
    let standing = match &aside.why_whole {
        Some(why) if !aside.is_whole => format!("What was kept has not expired. {why}"),
        None if !aside.is_whole => format!("{} kept for {days_left}.", kept_files(&aside.kept)),
        Some(why) => format!("Its space was not freed. {why}"),
        None if whole_for > 0 => format!("Whole for {}, then its space is freed.", text::age(whole_for)),
        None => "Whole until the next pass frees its space.".to_owned(),
    };
    let blocked = aside.is_path_taken.then_some(" Something else is at its old path now.");
    let state = State::new(if aside.why_whole.is_some() { Tone::Warn } else { Tone::Quiet }, "archive", word);
    let place = aside.place.shortened(worktree.home.as_ref());
    view! {
        {state.view()}
        " "
        <span class="detail indented">{standing} {blocked} " In " <code>{place}</code></span>
    }
    .draw()
}

/// What outlasts the freeing: `HEAD and .env`.
pub fn kept_files(kept: &Sample) -> String {
    match kept.count {
        0 => "HEAD".to_owned(),
        1 => format!("HEAD and {}", kept.listed(1)),
        _ => format!("HEAD, {}", kept.listed(3)),
    }
}

/// Says whether this person can have anything done to it now.
pub fn may_act(worktree: &Worktree, visit: &Visit) -> bool {
    visit.may(Need::OwnerOrAdmin(&worktree.host_owner))
        && worktree.may_change
        && worktree.host_away_since.is_none()
        && worktree.busy.is_none()
        && worktree.queued_of.is_none()
}

/// Buttons for the first `most` things that can be done to it, the likeliest first.
#[component]
pub fn WorktreeButtons<'a>(listing: &'a Listing, visit: &'a Visit, most: usize) -> Markup {
    let worktree = &listing.worktree;
    let now = visit.overview.now;
    let is_linked = worktree.state == WorktreeState::Present && !worktree.glance.is_never_reclaimed();
    let is_safe = listing.is_safe_to_reclaim(now);
    let is_finished = listing.is_finished();
    let offers = [
        (Action::Reclaim, "Reclaim", is_safe && is_finished),
        (Action::Unlock, "Unlock", is_linked && worktree.glance.lock.as_ref().is_some_and(|lock| lock.stale)),
        (
            Action::FreeBuildOutput,
            "Free build output…",
            is_linked && listing.idle_build_output(now) >= WORTH_FREEING,
        ),
        // Where there is room, a kept one has the button too: it has the guard look again.
        (Action::Reclaim, "Reclaim", is_linked && !(is_safe && is_finished) && (is_safe || most > 1)),
        (Action::Restore, "Restore", worktree.reclaimed_at.is_some()),
        (Action::FreeNow, "Free it now", worktree.aside.as_ref().is_some_and(|aside| aside.is_whole)),
        (Action::Forget, "Forget", worktree.state == WorktreeState::Missing && !worktree.is_forgotten),
    ];
    let may_act = may_act(worktree, visit);
    let form = |(operation, label, _): (Action, &'static str, bool)| {
        let name = worktree.path.name();
        let control = match operation {
            Action::FreeBuildOutput => {
                let preview = link_to(FREE_PREVIEW, &[("id", worktree.id.as_str())]);
                view! {
                    <a class="button small" href=preview>
                        {label}
                        <span class="visually-hidden">{format!(" {name}")}</span>
                    </a>
                }
                .draw()
            }
            _ => view! {
                <ServerForm<ActOnWorktree>>
                    <Hidden name=field!(ActOnWorktree.worktree) value=worktree.id.as_str() />
                    <Hidden name=field!(ActOnWorktree.operation) value=operation.as_str() />
                    <Button small=true label subject=name />
                </ServerForm<ActOnWorktree>>
            }
            .draw(),
        };
        // Its own id, so that a live update never turns the button under the pointer into another.
        view! { <div id=format!("{operation}-{}", worktree.id)>{control}</div> }
    };
    offers.into_iter().filter(|(.., offered)| may_act && *offered).take(most).map(form).collect_view().draw()
}
