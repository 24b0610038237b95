//! Paging by cursor. A cursor is the `seq` of the last item that was handed out.

use crewdeck_model::limits::{DEFAULT_PAGE, LARGEST_PAGE};
use crewdeck_model::text::quoted;

use crate::store::Sql;
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct PageRequest {
    limit: usize,
    cursor: Option<i64>,
}

impl Default for PageRequest {
    fn default() -> Self {
        Self { limit: DEFAULT_PAGE, cursor: None }
    }
}

impl PageRequest {
    pub fn new(limit: Option<usize>, cursor: Option<&str>) -> Result<Self> {
        let limit = limit.unwrap_or(DEFAULT_PAGE);
        if !(1..=LARGEST_PAGE).contains(&limit) {
            return Err(Error::Invalid(format!(
                "limit is {limit}, but it must be from 1 to {LARGEST_PAGE}."
            )));
        }
        let parse = |cursor: &str| {
            let seq = cursor.strip_prefix('c').and_then(|seq| seq.parse().ok());
            seq.ok_or_else(|| {
                Error::Invalid(format!(
                    "{} is not a cursor. Pass the `next` of the page before, or none for the first page.",
                    quoted(cursor, 40)
                ))
            })
        };
        Ok(Self { limit, cursor: cursor.filter(|cursor| !cursor.is_empty()).map(parse).transpose()? })
    }

    /// The end of a query that already has a `WHERE`. It fetches one row more, to learn of a next page.
    pub(crate) fn oldest_first(self, seq: Sql) -> Sql {
        sql!(" AND ")
            .then(seq.clone())
            .then(sql!(" > ? ORDER BY ", self.cursor.unwrap_or(0)))
            .then(seq)
            .then(sql!(" LIMIT ?", self.limit + 1))
    }

    pub(crate) fn newest_first(self, seq: Sql) -> Sql {
        sql!(" AND ")
            .then(seq.clone())
            .then(sql!(" < ? ORDER BY ", self.cursor.unwrap_or(i64::MAX)))
            .then(seq)
            .then(sql!(" DESC LIMIT ?", self.limit + 1))
    }

    /// A page has one item at least, or its reader could never get past it.
    pub(crate) fn at_most(self, items: usize) -> Self {
        Self { limit: items.clamp(1, self.limit), ..self }
    }

    pub(crate) fn cursor(self) -> Option<i64> {
        self.cursor
    }

    /// Ends a query that has its own order. It too fetches one row more.
    pub(crate) fn limit(self) -> Sql {
        sql!(" LIMIT ?", self.limit + 1)
    }

    /// For a list that has no `seq`, a cursor counts the items before it.
    pub fn of_list<T>(self, all: Vec<T>) -> Page<T> {
        let numbered = (1..).zip(all).skip(self.cursor.unwrap_or(0).try_into().unwrap_or(0));
        let page = self.cut(numbered.collect(), |(number, _)| *number);
        Page { items: page.items.into_iter().map(|(_, item)| item).collect(), next: page.next }
    }

    pub(crate) fn cut<T>(self, mut items: Vec<T>, seq: impl Fn(&T) -> i64) -> Page<T> {
        let more = items.len() > self.limit;
        items.truncate(self.limit);
        let next = if more { items.last().map(|last| format!("c{}", seq(last))) } else { None };
        Page { next, items }
    }
}
