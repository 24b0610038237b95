//! The guard. Nothing overrides it, and when in doubt it keeps.

use serde::{Deserialize, Serialize};

use super::{DeepFindings, QuickFindings, Sample};
use crate::Time;
use crate::text::{counted, size};
use crate::thread::Thread;

/// More ignored data than this is someone's work, which must not expire unseen, so its worktree stays.
pub const MOST_SAVED_BYTES: u64 = 100_000_000;

text_enum! {
    pub enum ReasonCode {
        Running = "running",
        InUse = "in_use",
        Dirty = "dirty",
        Unpushed = "unpushed",
        OperationInProgress = "operation_in_progress",
        Locked = "locked",
        NestedRepository = "nested_repository",
        Submodules = "submodules",
        IgnoredFiles = "ignored_files",
        Pinned = "pinned",
        MainCheckout = "main_checkout",
        Unreadable = "unreadable",
    }
}

/// Why a worktree is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub code: ReasonCode,
    /// Follows "Kept:".
    pub words: String,
    /// The files, commits, processes or threads behind it.
    pub evidence: Sample,
}

/// The threads that hold a worktree, by title.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holds {
    pub running: Sample,
    pub pinned: Sample,
}

impl Holds {
    /// Takes every thread that points at the worktree. A lease holds it even from the trash.
    pub fn of(threads: &[Thread], now: Time) -> Self {
        Self {
            running: threads
                .iter()
                .filter(|thread| thread.is_running(now))
                .map(|thread| &thread.title)
                .collect(),
            pinned: threads
                .iter()
                .filter(|thread| thread.pinned && !thread.trashed)
                .map(|thread| &thread.title)
                .collect(),
        }
    }
}

/// Every reason to keep the worktree. With none, it may go.
pub fn reasons_to_keep(holds: &Holds, glance: &QuickFindings, depth: &DeepFindings) -> Vec<Reason> {
    use ReasonCode::*;
    let found = |code, evidence: &Sample, words: &dyn Fn(u64) -> String| {
        (!evidence.is_empty()).then(|| Reason {
            code,
            words: words(evidence.count),
            evidence: evidence.clone(),
        })
    };
    let stated = |code, words: String, evidence: Option<&String>| Reason {
        code,
        words,
        evidence: evidence.into_iter().filter(|text| !text.is_empty()).collect(),
    };

    // `crewdeck run` holds the folder open beside its lease, which is the reason to name while it lasts.
    let holders = depth.holders.iter().filter(|holder| holds.running.is_empty() || holder.name != "crewdeck");
    let processes = glance
        .processes
        .iter()
        .chain(holders.filter(|holder| !glance.processes.contains(holder)))
        .map(|process| format!("{} (process {})", process.name, process.pid))
        .collect();
    let mut uncommitted = glance.dirty.clone().unwrap_or_default();
    depth.hidden.names.iter().for_each(|name| uncommitted.add(&format!("{name} (hidden from git status)")));
    uncommitted.count += depth.hidden.count - depth.hidden.names.len() as u64;
    let failed_probe = glance.unreadable.as_ref().or(depth.unreadable.as_ref());
    [
        found(Running, &holds.running, &|_| "its thread is running".into()),
        found(InUse, &processes, &|count| format!("in use by {}", counted(count, "process"))),
        found(Dirty, &uncommitted, &|count| counted(count, "uncommitted file")),
        found(Unpushed, &depth.unpushed, &|count| counted(count, "unpushed commit")),
        glance
            .operation
            .as_ref()
            .map(|operation| stated(OperationInProgress, format!("{operation} is in progress"), None)),
        glance.lock.as_ref().map(|lock| {
            stated(
                Locked,
                if lock.stale { "a stale lock, whose process is gone" } else { "it is locked" }.into(),
                Some(&lock.reason),
            )
        }),
        found(NestedRepository, &depth.nested, &|count| counted(count, "nested repository")),
        found(Submodules, &depth.submodules, &|_| "it has submodules checked out".into()),
        (depth.ignored_bytes > MOST_SAVED_BYTES).then(|| Reason {
            code: IgnoredFiles,
            words: format!("{} of ignored files", size(depth.ignored_bytes)),
            evidence: depth.ignored.clone(),
        }),
        found(Pinned, &holds.pinned, &|_| "its thread is pinned".into()),
        glance.is_never_reclaimed().then(|| stated(MainCheckout, "it is the main checkout".into(), None)),
        (failed_probe.is_some() || glance.dirty.is_none())
            .then(|| stated(Unreadable, "it could not be shown to be safe".into(), failed_probe)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The reasons that also keep its build output: whatever says that someone is, or may be, at work.
pub fn reasons_to_keep_build_output(
    holds: &Holds,
    glance: &QuickFindings,
    depth: &DeepFindings,
) -> Vec<Reason> {
    use ReasonCode::*;
    let mut reasons = reasons_to_keep(holds, glance, depth);
    reasons.retain(|reason| matches!(reason.code, Running | InUse | MainCheckout | Unreadable));
    reasons
}

impl ReasonCode {
    /// What would let the worktree go.
    pub fn hint(self) -> &'static str {
        match self {
            Self::Running => "Wait for it to stop.",
            Self::InUse => "Stop the process, or have it leave the folder.",
            Self::Dirty => "Commit and push them, or discard them.",
            Self::Unpushed => "Push them, or drop them.",
            Self::OperationInProgress => "Finish or abort it.",
            Self::Locked => "Unlock it with `git worktree unlock`.",
            Self::NestedRepository => "Move or delete it.",
            Self::Submodules => "Push their work, then remove the worktree with git.",
            Self::IgnoredFiles => "They are not build output: move or delete them.",
            Self::Pinned => "Unpin it.",
            Self::MainCheckout => "A main checkout is never reclaimed.",
            Self::Unreadable => "Mend that, and it is tried again.",
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::reclaim::{Lock, Process};

    type Facts = (Holds, QuickFindings, DeepFindings);
    /// The reason that it must give, and how to add it.
    type Hazard = (&'static str, fn(&mut Facts));

    fn one() -> Sample {
        Sample::from_iter(["x"])
    }

    const HAZARDS: [Hazard; 17] = [
        ("running", |facts| facts.0.running = one()),
        ("in_use", |facts| facts.1.processes.push(Process { pid: 7, name: "vim".into() })),
        ("in_use", |facts| facts.2.holders.push(Process { pid: 8, name: "tail".into() })),
        ("dirty", |facts| facts.1.dirty = facts.1.dirty.take().map(|_| one())),
        ("dirty", |facts| facts.2.hidden = one()),
        ("unpushed", |facts| facts.2.unpushed = one()),
        ("operation_in_progress", |facts| facts.1.operation = Some("a rebase".into())),
        ("locked", |facts| facts.1.lock = Some(Lock { reason: String::new(), stale: true })),
        ("nested_repository", |facts| facts.2.nested = one()),
        ("submodules", |facts| facts.2.submodules = one()),
        ("ignored_files", |facts| facts.2.ignored_bytes = MOST_SAVED_BYTES + 1),
        ("pinned", |facts| facts.0.pinned = one()),
        ("main_checkout", |facts| facts.1.is_main = true),
        ("main_checkout", |facts| facts.1.holds_default_branch = true),
        ("unreadable", |facts| facts.1.unreadable = Some("x".into())),
        ("unreadable", |facts| facts.2.unreadable = Some("x".into())),
        ("", |facts| {
            (facts.2.ignored_bytes, facts.2.build_bytes) =
                (facts.2.ignored_bytes.max(MOST_SAVED_BYTES), u64::MAX)
        }),
    ];

    #[test]
    fn findings_that_say_nothing_keep_the_worktree() {
        assert_eq!(
            reasons_to_keep(&Holds::default(), &QuickFindings::default(), &DeepFindings::default())[0].code,
            ReasonCode::Unreadable
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_hazard_is_named_whatever_else_is_found(hazards in prop::sample::subsequence(&HAZARDS[..], 0..5)) {
            let mut facts = (Holds::default(), QuickFindings { dirty: Some(Sample::default()), ..QuickFindings::default() }, DeepFindings::default());
            hazards.iter().for_each(|(_, add)| add(&mut facts));
            let mut expected: Vec<_> = hazards.iter().map(|(code, _)| *code).filter(|code| !code.is_empty()).collect();
            expected.dedup();
            prop_assert_eq!(reasons_to_keep(&facts.0, &facts.1, &facts.2).iter().map(|reason| reason.code.as_str()).collect::<Vec<_>>(), expected);
        }
    }
}
