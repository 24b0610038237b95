//! Whether a person's use is measured, and whether they are asked. [`decide`] is the only place that decides.

use chrono::Months;

use crate::Time;

/// Raise it when more is measured, or kept for longer: every grant then lapses.
pub const REVISION: i64 = 1;
const GRANT_LASTS: Months = Months::new(6);

/// Where a person must be asked first.
const ASK_FIRST: [&str; 5] = [
    // The European Union, and the rest of the European Economic Area.
    "AT BE BG HR CY CZ DK EE FI FR DE GR HU IE IT LV LT LU MT NL PL PT RO SK SI ES SE IS LI NO",
    // Parts of the Union that have codes of their own.
    "GF GP MQ RE YT MF AX",
    "GB",
    // Jersey, Guernsey and the Isle of Man: their regulators' guidance asks for consent, whatever their statutes say.
    "JE GG IM",
    // Gibraltar has a law in the style of the GDPR.
    "GI",
];

/// ISO 3166-1. Anything else, such as `XX`, `T1` for Tor or `EU`, is an unknown country.
const COUNTRIES: &str = "AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM \
    BN BO BQ BR BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO \
    DZ EC EE EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK \
    HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI \
    LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NA NC NE NF \
    NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE \
    SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG \
    UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW";

text_enum! {
    pub enum Answer {
        Granted = "granted",
        Denied = "denied",
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stored {
    pub answer: Answer,
    pub at: Time,
    pub revision: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Country(&'static str);

impl Country {
    pub fn parse(code: &str) -> Option<Self> {
        COUNTRIES.split(' ').find(|known| known.eq_ignore_ascii_case(code.trim())).map(Self)
    }

    pub fn code(self) -> &'static str {
        self.0
    }
}

/// What a request says. Do Not Track is not among it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Signals {
    pub gpc: bool,
    pub country: Option<Country>,
    /// The operator added this country to those that are asked.
    pub operator_asks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    Answer,
    Gpc,
    Country,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decision {
    pub measure: bool,
    pub ask: bool,
    /// `None` also once a grant has lapsed.
    pub answer: Option<Answer>,
    pub ground: Ground,
}

pub fn decide(stored: Option<Stored>, signals: Signals, now: Time) -> Decision {
    let stands = |stored: &Stored| {
        let is_fresh = stored.at.checked_add_months(GRANT_LASTS).is_some_and(|end| now < end);
        stored.answer == Answer::Denied || stored.revision == REVISION && is_fresh
    };
    let answer = stored.filter(stands).map(|stored| stored.answer);
    let asks_first =
        |country: Country| ASK_FIRST.iter().flat_map(|codes| codes.split(' ')).any(|code| code == country.0);
    let (measure, ask, ground) = match answer {
        Some(answer) => (answer == Answer::Granted, false, Ground::Answer),
        None if signals.gpc => (false, false, Ground::Gpc),
        None if signals.operator_asks || signals.country.is_none_or(asks_first) => {
            (false, true, Ground::Country)
        }
        None => (true, false, Ground::Country),
    };
    Decision { measure, ask, answer, ground }
}

impl Decision {
    /// One word that changes whenever a tab must show or send something else.
    pub fn word(self) -> &'static str {
        match (self.answer, self.measure, self.ask) {
            (Some(answer), ..) => answer.as_str(),
            (None, true, _) => "yes",
            (None, _, true) => "ask",
            (None, ..) => "no",
        }
    }

    pub fn word_measures(word: &str) -> bool {
        matches!(word, "granted" | "yes")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::TimeDelta;

    fn from(country: &str) -> Signals {
        Signals { country: Country::parse(country), ..Signals::default() }
    }

    #[test]
    fn forty_two_countries_and_every_unknown_one_are_asked() {
        let is_asked = |code: &&str| decide(None, from(code), Time::UNIX_EPOCH).ask;
        assert_eq!(COUNTRIES.split(' ').filter(is_asked).count(), 42);
        assert!(
            ["JE", "gg", " IM", "GR", "EL", "UK", "EU", "XX", "T1", "ZZ", "", "USA", "US, DE"]
                .iter()
                .all(is_asked)
        );
        assert!(!["US", "jp", "CH"].iter().any(is_asked));
    }

    #[test]
    fn a_grant_lapses_after_six_months_or_with_a_new_revision_and_a_refusal_never_does() {
        let answer_after = |answer, revision, days| {
            let stored = Stored { answer, at: Time::UNIX_EPOCH, revision };
            decide(Some(stored), from("DE"), stored.at + TimeDelta::days(days)).answer
        };
        assert_eq!(answer_after(Answer::Granted, REVISION, 180), Some(Answer::Granted));
        assert_eq!(answer_after(Answer::Granted, REVISION, 181), None);
        assert_eq!(answer_after(Answer::Granted, REVISION - 1, 0), None);
        assert_eq!(answer_after(Answer::Denied, REVISION - 1, 9_000), Some(Answer::Denied));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nobody_is_measured_against_a_refusal_or_while_they_are_asked(
            answer in prop::option::of(prop::sample::select(&[Answer::Granted, Answer::Denied][..])),
            days in 0..400_i64,
            gpc: bool,
            country in "US|DE|[A-Z]{2}",
        ) {
            let stored = answer.map(|answer| Stored { answer, at: Time::UNIX_EPOCH, revision: REVISION });
            let decision = decide(stored, Signals { gpc, ..from(&country) }, Time::UNIX_EPOCH + TimeDelta::days(days));
            prop_assert!(!(decision.measure && (decision.ask || answer == Some(Answer::Denied))));
            prop_assert!(!gpc || !decision.ask && decision.measure == (decision.answer == Some(Answer::Granted)));
            prop_assert_eq!(Decision::word_measures(decision.word()), decision.measure);
        }
    }
}
