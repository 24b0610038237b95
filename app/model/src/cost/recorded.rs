//! Sharing an agent's own total out over its responses.
//!
//! The total runs on through resumes and forks, and it covers subagents and calls that no transcript has. So it
//! cannot be added up. It gives the price of each model, and how much the responses leave out.

use serde::{Deserialize, Serialize};

use super::prices::plain_name;
use super::{Nanos, Price, Prices, Rate, Spend};
use crate::Time;

/// What each kind of token costs beside input, for a model that the table does not have.
const USUAL_RATIOS: Price = Price::new([1.0, 5.0, 0.1, 1.25]);

/// The last total that a session's agent wrote. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    /// When the agent began to count. Sessions that go on from one another share it.
    pub since: Option<Time>,
    /// Each model's tokens and cost, as of their `at`.
    pub totals: Vec<Spend>,
}

impl Recorded {
    /// Gives each of a session's spends its part. Returns the totals of models that no response names.
    /// With `is_inherited`, the total includes another session's work, and only its prices are taken.
    pub fn share_out(&self, spends: &mut [&mut Spend], is_inherited: bool) -> Vec<Spend> {
        let mut unnamed = Vec::new();
        for total in &self.totals {
            let totals = || self.totals.iter().filter(|other| is_same_model(other, total));
            let is_covered = |spend: &Spend| is_same_model(spend, total) && spend.at <= total.at;
            let covered: f64 =
                spends.iter().filter(|spend| is_covered(spend)).map(|spend| weight(spend)).sum();
            let counted: f64 = totals().map(weight).sum();
            let cost: f64 = totals().map(|total| total.recorded.unwrap_or_default() as f64).sum();
            if cost == 0.0 || counted == 0.0 {
                continue;
            }
            if covered == 0.0 {
                unnamed.push(Spend { tokens: Default::default(), ..total.clone() });
            }
            for spend in spends.iter_mut().filter(|spend| is_same_model(spend, total)) {
                let whole = if is_covered(spend) && !is_inherited { counted.min(covered) } else { counted };
                let share = if whole > 0.0 { weight(spend) / whole } else { 0.0 };
                spend.recorded = Some((cost * share).round() as Nanos);
            }
        }
        // A response that got no part may be of one of those models, under another name.
        let is_all_shared = spends
            .iter()
            .all(|spend| spend.recorded.is_some() || unnamed.iter().all(|total| spend.at > total.at));
        if is_inherited || !is_all_shared { Vec::new() } else { unnamed }
    }
}

fn is_same_model(one: &Spend, other: &Spend) -> bool {
    plain_name(&one.model) == plain_name(&other.model)
}

fn weight(spend: &Spend) -> f64 {
    Prices::built_in(&spend.model).unwrap_or(USUAL_RATIOS).of(spend.tokens, Rate::Standard)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::spend;
    use super::*;
    use crate::TimeDelta;

    fn total(model: &str, input: u64, cost: Nanos) -> Spend {
        Spend { recorded: Some(cost), ..spend(model, input, 0) }
    }

    fn shared(totals: Vec<Spend>, mut spends: Vec<Spend>, is_inherited: bool) -> Vec<Option<Nanos>> {
        let recorded = Recorded { since: None, totals };
        let unnamed = recorded.share_out(&mut spends.iter_mut().collect::<Vec<_>>(), is_inherited);
        spends.iter().chain(&unnamed).map(|spend| spend.recorded).collect()
    }

    #[test]
    fn a_fork_pays_for_its_own_responses_and_a_later_one_has_the_same_price() {
        let later = Spend { at: Time::UNIX_EPOCH + TimeDelta::hours(1), ..spend("new", 50, 0) };
        let totals = || vec![total("new[1m]", 1_000, 4_000), total("small", 10, 7)];
        let spends = || vec![spend("new", 100, 20), later.clone()];
        assert_eq!(shared(totals(), spends(), true), [Some(800), Some(200)]);
        assert_eq!(shared(totals(), spends(), false), [Some(4_000), Some(200), Some(7)]);
    }

    #[test]
    fn a_total_that_began_again_or_has_another_name_counts_nothing_twice_or_short() {
        assert_eq!(shared(vec![total("new", 100, 400)], vec![spend("new", 300, 0)], false), [Some(1_200)]);
        assert_eq!(shared(vec![total("alias", 100, 400)], vec![spend("new", 100, 0)], false), [None]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_parts_add_up_to_the_total(
            inputs in prop::collection::vec(1..900_000u64, 1..40), unseen in 0..90_000u64, cost in 1..1u64 << 40,
        ) {
            let spends = inputs.iter().map(|input| spend("new", *input, 0)).collect();
            let parts = shared(vec![total("new", inputs.iter().sum::<u64>() + unseen, cost)], spends, false);
            prop_assert!(parts.iter().flatten().sum::<u64>().abs_diff(cost) <= inputs.len() as u64);
        }
    }
}
