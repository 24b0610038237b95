//! Whether bad news may start a turn. A turn costs its owner money, so they set the terms.

use serde::{Deserialize, Serialize};

use crate::text::counted;
use crate::{Time, TimeDelta};

text_enum! {
    pub enum Switch {
        Off = "off",
        On = "on",
        /// What comes in meanwhile wakes its lead once the pause ends.
        Paused = "paused",
    }
}

/// One person's terms. Stored as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waking {
    pub state: Switch,
    /// Between two wakes of one lead.
    pub cooldown_seconds: u32,
    /// The most wakes in a PR's whole life.
    pub per_pr: u32,
    /// The most wakes in any 24 hours, across all of the person's leads.
    pub per_day: u32,
}

impl Default for Waking {
    fn default() -> Self {
        Self { state: Switch::Off, cooldown_seconds: 120, per_pr: 5, per_day: 30 }
    }
}

/// The wakes so far, as they bear on one notice.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spent {
    pub on_its_pr: u32,
    /// The notice is about a worker itself, which then counts as a PR does.
    pub is_about_a_worker: bool,
    pub in_a_day: u32,
    /// When the recipient was last woken.
    pub last_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Admission {
    Wake,
    Wait,
    /// The people are told this instead.
    Hold(String),
}

impl Waking {
    pub fn admit(&self, spent: Spent, now: Time) -> Admission {
        let capped = |cap: u32, of: &str| {
            Admission::Hold(format!("the cap of {} {of} is reached", counted(cap.into(), "wake")))
        };
        // A last wake in the future means that the clock was set back.
        let cooling = TimeDelta::zero()..TimeDelta::seconds(self.cooldown_seconds.into());
        match self.state {
            Switch::Off | Switch::Paused => Admission::Wait,
            Switch::On if spent.on_its_pr >= self.per_pr => {
                capped(self.per_pr, if spent.is_about_a_worker { "for one worker" } else { "for one PR" })
            }
            Switch::On if spent.in_a_day >= self.per_day => capped(self.per_day, "a day"),
            Switch::On if spent.last_at.is_some_and(|at| cooling.contains(&(now - at))) => Admission::Wait,
            Switch::On => Admission::Wake,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn wakes_keep_their_distance_and_their_caps(
            news in prop::collection::vec((0..20_000i64, 0..4usize), 1..80),
            cooldown_seconds in 0..9_000u32,
            per_pr in 1..9u32,
            per_day in 1..9u32,
        ) {
            let terms = Waking { state: Switch::On, cooldown_seconds, per_pr, per_day };
            let mut now = Time::UNIX_EPOCH;
            let mut wakes = Vec::<(Time, usize)>::new();
            for (gap, pr) in news {
                now += TimeDelta::seconds(gap);
                let spent = Spent {
                    on_its_pr: wakes.iter().filter(|wake| wake.1 == pr).count() as u32,
                    in_a_day: wakes.iter().filter(|wake| now - wake.0 < TimeDelta::days(1)).count() as u32,
                    last_at: wakes.last().map(|wake| wake.0),
                    is_about_a_worker: false,
                };
                for state in [Switch::Off, Switch::Paused] {
                    prop_assert_eq!(Waking { state, ..terms }.admit(spent, now), Admission::Wait);
                }
                wakes.extend((terms.admit(spent, now) == Admission::Wake).then_some((now, pr)));
            }
            prop_assert!(!wakes.is_empty());
            prop_assert!(wakes.windows(2).all(|two| (two[1].0 - two[0].0).num_seconds() >= cooldown_seconds.into()));
            prop_assert!(wakes.windows(per_day as usize + 1).all(|run| run[per_day as usize].0 - run[0].0 >= TimeDelta::days(1)));
            prop_assert!((0..4).all(|pr| wakes.iter().filter(|wake| wake.1 == pr).count() as u32 <= per_pr));
        }
    }
}
