//! How what waits for a thread reaches its agent: with a hook, through its open session, or by a run.

use crate::TimeDelta;
use crate::watch::digest::Route;

/// A listener starts just after its turn ends, and a headless agent exits just after.
const TO_BECOME_REACHABLE: TimeDelta = TimeDelta::seconds(10);

/// Unlike the other reasons, this one is lifted when that session ends.
pub const DISPLACED: &str = "another session is open in its checkout, and could take the crew over";

pub const UNREACHABLE: &str = "its open session cannot be woken";

/// What the thread's agent is doing. One that is in the middle of a turn takes nothing, and has no case here.
#[derive(Debug, Clone, Copy)]
pub enum Recipient {
    /// It has just been given a prompt, and its hook can add to that.
    Prompted,
    /// Its turn is about to end, and its hook can make it go on.
    Stopping,
    /// Its session is open. `route` is how to wake it, or why it cannot be woken.
    Idle { route: Result<Route, &'static str>, idle_for: TimeDelta, is_out_of_quota: bool },
    /// No session of the thread is open.
    Closed { has_had_agent: bool, has_worktree: bool },
    /// It has no open session, and a person has another session open in its checkout.
    Displaced,
}

#[derive(Debug, Clone, Copy)]
pub struct Waiting {
    pub message: Message,
    pub has_news: bool,
    /// Some of the news is bad, and its owner's caps allow a wake for it.
    pub may_wake: bool,
}

/// The next message that someone has sent to the thread.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Message {
    None,
    /// The open session can take it.
    ForSession,
    /// It needs a run of its own, since no session is open or it is for another agent.
    ForNewRun,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Delivery {
    Wait,
    /// Send a digest, with the message if the session can take it.
    Send {
        route: Route,
        counts_as_wake: bool,
    },
    StartRun,
    /// Tell the people why the bad news woke nobody. It still goes with the next turn.
    HoldBack(&'static str),
    /// No agent has worked in the thread, so nobody expects one to be woken.
    StopWaking,
}

pub fn decide(recipient: Recipient, waiting: Waiting) -> Delivery {
    let carries_message = waiting.message == Message::ForSession;
    // News goes along with a message for free, since that starts a turn anyway.
    let wake = |route| Delivery::Send { route, counts_as_wake: !carries_message };
    match recipient {
        Recipient::Prompted if carries_message || waiting.has_news => {
            Delivery::Send { route: Route::Prompt, counts_as_wake: false }
        }
        Recipient::Stopping if carries_message || waiting.may_wake => wake(Route::Stop),
        Recipient::Prompted | Recipient::Stopping => Delivery::Wait,
        Recipient::Displaced if waiting.may_wake => Delivery::HoldBack(DISPLACED),
        Recipient::Displaced => Delivery::Wait,
        _ if waiting.message == Message::ForNewRun => Delivery::StartRun,
        _ if !carries_message && !waiting.may_wake => Delivery::Wait,
        Recipient::Idle { is_out_of_quota: true, .. } if !carries_message => {
            Delivery::HoldBack("it has hit its usage limit")
        }
        Recipient::Idle { route: Ok(route), .. } => wake(route),
        Recipient::Idle { idle_for, .. } if idle_for < TO_BECOME_REACHABLE => Delivery::Wait,
        Recipient::Idle { route: Err(reason), .. } => Delivery::HoldBack(reason),
        Recipient::Closed { has_had_agent: false, .. } => Delivery::StopWaking,
        Recipient::Closed { has_worktree: false, .. } => Delivery::HoldBack("its worktree is gone"),
        Recipient::Closed { .. } => Delivery::StartRun,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_recipient_gets_what_waits_in_its_own_way() {
        let nothing = Waiting { message: Message::None, has_news: false, may_wake: false };
        let good_news = Waiting { has_news: true, ..nothing };
        let bad_news = Waiting { may_wake: true, ..good_news };
        let message = Waiting { message: Message::ForSession, ..bad_news };
        let hand_over = Waiting { message: Message::ForNewRun, ..nothing };
        let idle = |route, seconds, is_out_of_quota| Recipient::Idle {
            route,
            idle_for: TimeDelta::seconds(seconds),
            is_out_of_quota,
        };
        let closed = |has_had_agent, has_worktree| Recipient::Closed { has_had_agent, has_worktree };
        let free = |route| Delivery::Send { route, counts_as_wake: false };
        let wake = |route| Delivery::Send { route, counts_as_wake: true };
        let queue = Ok(Route::Queue);
        for (recipient, waiting, step) in [
            (Recipient::Prompted, nothing, Delivery::Wait),
            (Recipient::Prompted, good_news, free(Route::Prompt)),
            (Recipient::Prompted, bad_news, free(Route::Prompt)),
            (Recipient::Prompted, hand_over, Delivery::Wait),
            (Recipient::Stopping, good_news, Delivery::Wait),
            (Recipient::Stopping, bad_news, wake(Route::Stop)),
            (Recipient::Stopping, message, free(Route::Stop)),
            (idle(queue, 0, false), good_news, Delivery::Wait),
            (idle(queue, 0, false), bad_news, wake(Route::Queue)),
            (idle(queue, 0, false), message, free(Route::Queue)),
            (idle(queue, 0, true), bad_news, Delivery::HoldBack("it has hit its usage limit")),
            (idle(queue, 0, true), message, free(Route::Queue)),
            (idle(queue, 0, true), hand_over, Delivery::StartRun),
            (idle(Err(UNREACHABLE), 9, false), bad_news, Delivery::Wait),
            (
                idle(Err(UNREACHABLE), 10, false),
                bad_news,
                Delivery::HoldBack("its open session cannot be woken"),
            ),
            (closed(true, true), good_news, Delivery::Wait),
            (closed(true, true), bad_news, Delivery::StartRun),
            (closed(true, false), bad_news, Delivery::HoldBack("its worktree is gone")),
            (closed(false, true), bad_news, Delivery::StopWaking),
            (closed(false, false), hand_over, Delivery::StartRun),
            (Recipient::Displaced, hand_over, Delivery::Wait),
        ] {
            assert_eq!(decide(recipient, waiting), step, "{recipient:?} with {waiting:?}");
        }
    }
}
