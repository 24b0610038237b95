//! Statements. Their text comes only from literals in the source; every value is bound.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use super::column::{Column, Value};

/// `sql!("… a = ? AND b IN (?)", a, list)`. A list takes as many places as it has items.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::Sql::new($text, vec![$({
            use $crate::store::Bind as _;
            $value.to_values()
        }),*])
    };
}

/// A struct whose fields are read from the columns of the same names.
macro_rules! row_struct {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty,)+
    }) => {
        $(#[$meta])*
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type,)+ }

        impl $crate::store::FromRow for $name {
            fn from_row(row: &$crate::store::Row) -> $crate::Result<Self> {
                Ok(Self { $($field: row.get(stringify!($field))?,)+ })
            }
        }
    };
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sql {
    text: String,
    /// What each `?` stands for.
    places: Vec<Vec<Value>>,
}

impl Sql {
    pub fn new(text: &'static str, places: Vec<Vec<Value>>) -> Self {
        debug_assert_eq!(text.matches('?').count(), places.len(), "{text}");
        Self { text: text.to_owned(), places }
    }

    pub fn then(mut self, more: Sql) -> Self {
        self.text.push_str(&more.text);
        self.places.extend(more.places);
        self
    }

    pub fn then_if(self, wanted: bool, more: Sql) -> Self {
        if wanted { self.then(more) } else { self }
    }

    /// The parts, with `between` between them.
    pub fn join(parts: impl IntoIterator<Item = Sql>, between: &'static str) -> Self {
        parts.into_iter().reduce(|all, part| all.then(sql!(between)).then(part)).unwrap_or(sql!(""))
    }

    /// Adds a condition with one `?`, when there is a value for it.
    pub fn filter(self, condition: &'static str, value: Option<impl Column>) -> Self {
        match value {
            Some(value) => self.then(Self::new(condition, vec![value.to_values()])),
            None => self,
        }
    }

    pub(super) fn into_query(self) -> Query<'static, Any, AnyArguments> {
        let mut pieces = self.text.split('?');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let mut numbers = 1..;
        for (values, piece) in self.places.iter().zip(pieces) {
            let marks: Vec<_> =
                numbers.by_ref().take(values.len()).map(|number| format!("${number}")).collect();
            text += &match marks.join(", ") {
                none if none.is_empty() => "NULL".to_owned(),
                // SQLite compiles a statement anew for each run if its limit is a bare parameter.
                limit if text.ends_with("LIMIT ") => format!("CAST({limit} AS BIGINT)"),
                marks => marks,
            };
            text += piece;
        }
        self.places.into_iter().flatten().fold(sqlx::query(AssertSqlSafe(text)), |query, value| match value {
            Value::Int(number) => query.bind(number),
            // PostgreSQL refuses NUL in text.
            Value::Text(text) => query.bind(text.map(|text| text.replace('\0', "\u{fffd}"))),
        })
    }
}

pub trait Bind {
    fn to_values(&self) -> Vec<Value>;
}

impl<T: Column> Bind for T {
    fn to_values(&self) -> Vec<Value> {
        vec![self.encode()]
    }
}

impl Bind for str {
    fn to_values(&self) -> Vec<Value> {
        self.to_owned().to_values()
    }
}

impl<T: Column> Bind for [T] {
    fn to_values(&self) -> Vec<Value> {
        self.iter().map(Column::encode).collect()
    }
}

/// The pattern for `LIKE ? ESCAPE '\'` that finds `word` anywhere, taking `%` and `_` literally.
pub fn like(word: &str) -> String {
    format!("%{}%", word.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))
}
