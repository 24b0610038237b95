//! Statements. Their text comes only from literals in the source; every value is bound.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use super::column::{Column, Value};

/// `sql!("… a = ? AND b IN (?)", a, list)`. A list takes as many places as it has items. It does not
/// compile unless there is one value for each `?`.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {{
        const _: () = assert!(
            $crate::store::count_placeholders($text) == <[&str]>::len(&[$(stringify!($value)),*]),
            "this statement needs one value for each `?`",
        );
        $crate::store::Sql::new($text, vec![$({
            use $crate::store::Bind as _;
            $value.to_values()
        }),*])
    }};
}

pub const fn count_placeholders(text: &str) -> usize {
    let mut rest = text.as_bytes();
    let mut count = 0;
    while let [byte, after @ ..] = rest {
        count += (*byte == b'?') as usize;
        rest = after;
    }
    count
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
    /// Use `sql!`, which checks the text.
    pub fn new(text: &'static str, places: Vec<Vec<Value>>) -> Self {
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

    /// Returns the parts as a list, with commas between them.
    pub fn list(parts: impl IntoIterator<Item = Sql>) -> Self {
        parts.into_iter().reduce(|all, part| all.then(sql!(", ")).then(part)).unwrap_or(sql!(""))
    }

    /// Adds the condition, unless its value is NULL.
    pub fn then_unless_null(self, condition: Sql) -> Self {
        let is_null = |value: &Value| matches!(value, Value::Int(None) | Value::Text(None));
        let has_null = condition.places.iter().flatten().any(is_null);
        self.then_if(!has_null, condition)
    }

    pub(super) fn into_query(self) -> Query<'static, Any, AnyArguments> {
        let mut pieces = self.text.split('?');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let mut numbers = 1..;
        for (values, piece) in self.places.iter().zip(pieces) {
            // SQLite compiles a statement anew for each run if a bare parameter is its limit, or is compared
            // with a column for equality. That takes longer than most statements run.
            let is_compared = ["LIMIT ", "= ", "IN ("].iter().any(|before| text.ends_with(before));
            let marks: Vec<_> =
                numbers.by_ref().take(values.len()).map(|number| format!("${number}")).collect();
            text += &match (&values[..], marks.join(", ")) {
                ([], _) => "NULL".to_owned(),
                ([Value::Int(_)], mark) if is_compared => format!("CAST({mark} AS BIGINT)"),
                ([Value::Text(_)], mark) if is_compared => format!("CAST({mark} AS TEXT)"),
                (_, marks) => marks,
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
