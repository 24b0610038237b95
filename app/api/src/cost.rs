//! Cost, as the API gives it, and as a file for spreadsheets.

use chrono::NaiveDate;
use crewdeck_model::cost::{Outcome, Sum};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An estimate at API prices.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// It leaves out cached input, for every agent.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: f64,
    /// The models whose tokens are counted, and whose cost is not.
    pub unpriced: Vec<String>,
}

impl From<&Sum> for Cost {
    fn from(sum: &Sum) -> Self {
        Self {
            input_tokens: sum.tokens.input,
            output_tokens: sum.tokens.output,
            cache_read_tokens: sum.tokens.cache_read,
            cache_write_tokens: sum.tokens.cache_write,
            cost_usd: sum.dollars(),
            unpriced: sum.unpriced.iter().cloned().collect(),
        }
    }
}

impl From<&Cost> for Sum {
    fn from(cost: &Cost) -> Self {
        let tokens = crewdeck_model::cost::Tokens {
            input: cost.input_tokens,
            output: cost.output_tokens,
            cache_read: cost.cache_read_tokens,
            cache_write: cost.cache_write_tokens,
            hour_cache_write: 0,
        };
        Self::new(tokens, cost.cost_usd, cost.unpriced.iter().cloned().collect())
    }
}

/// What one thread spent on one day, with one model, for one PR.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CostLine {
    /// By UTC.
    pub day: NaiveDate,
    pub thread_id: String,
    pub title: String,
    pub owner: String,
    #[schema(required)]
    pub repo: Option<String>,
    pub model: String,
    #[schema(required)]
    pub pr_url: Option<String>,
    /// `merged`, `open`, `closed` or `no_pr`.
    #[schema(value_type = String)]
    pub outcome: Outcome,
    pub cost: Cost,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CostReport {
    pub total: Cost,
    pub lines: Vec<CostLine>,
    /// How many threads are left out, since their evidence is not shared with the caller.
    pub withheld: u64,
}

impl CostReport {
    /// An unpriced line has no cost, where a zero would be summed as free. The BOM tells Excel the encoding.
    pub fn to_csv(&self) -> csv::Result<Vec<u8>> {
        let mut file = csv::WriterBuilder::new()
            .quote_style(csv::QuoteStyle::NonNumeric)
            .from_writer(crewdeck_model::text::BOM.as_bytes().to_vec());
        let head = "day thread_id title owner repo model pr_url outcome input_tokens output_tokens cache_read_tokens cache_write_tokens cost_usd";
        file.write_record(head.split(' '))?;
        for CostLine { day, thread_id, title, owner, repo, model, pr_url, outcome, cost } in &self.lines {
            let [repo, pr_url] = [repo, pr_url].map(|text| text.as_deref().unwrap_or_default());
            let texts = [&day.to_string(), thread_id, title, owner, repo, model, pr_url, outcome.as_str()]
                .map(as_text);
            let tokens =
                [cost.input_tokens, cost.output_tokens, cost.cache_read_tokens, cost.cache_write_tokens];
            let dollars =
                if cost.unpriced.is_empty() { cost.cost_usd.to_string() } else { "unpriced".into() };
            file.write_record(
                texts.into_iter().chain(tokens.map(|count| count.to_string())).chain([dollars]),
            )?;
        }
        file.into_inner().map_err(|error| error.into_error().into())
    }
}

/// A spreadsheet runs a cell that opens like a formula. Some split cells at semicolons, whatever the quotes say.
fn as_text(text: &str) -> String {
    let defused = |part: &str| {
        let is_a_formula = part
            .trim_start_matches([' ', '\t', '\r', '\n', '"'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_a_formula { format!("'{part}") } else { part.to_owned() }
    };
    text.split_inclusive(';').map(defused).collect()
}
