//! JSON values that are decoded only when they are needed. Most of a transcript never is.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A field of any type, or none.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Lazy<'a>(Option<&'a RawValue>);

impl<'de: 'a, 'a> Deserialize<'de> for Lazy<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(from).map(|raw| Self(Some(raw)))
    }
}

impl<'a> Lazy<'a> {
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    /// A string that needs no escapes, such as a kind or an id. Anything else is empty.
    pub fn word(self) -> &'a str {
        self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    /// `None` unless it is a string with something in it.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let word = Some(self.word()).filter(|word| !word.is_empty())?;
        if !word.contains('\\') {
            return Some(word.into());
        }
        let text = serde_json::from_str::<String>(self.json())
            .or_else(|_| serde_json::Deserializer::from_str(self.json()).deserialize_bytes(Repaired))
            .ok()?;
        Some(without_nul(text).into())
    }

    pub fn owned(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }
}

/// The object that these bytes begin with, and what follows it.
pub fn split_first_object(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    if !bytes.starts_with(b"{") {
        return None;
    }
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (value, rest) = bytes.split_at_checked(values.byte_offset())?;
    Some((value, rest.trim_ascii_start()))
}

/// Text that was cut in the middle of an emoji has half a surrogate pair, which only decodes as bytes.
struct Repaired;

impl Visitor<'_> for Repaired {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).replace("\u{fffd}\u{fffd}\u{fffd}", "\u{fffd}"))
    }
}

/// A message's content: a string, or a list of blocks.
#[derive(Default)]
pub enum Content<'a, Block> {
    #[default]
    Other,
    Text(Cow<'a, str>),
    Blocks(Vec<Block>),
}

impl<'de: 'a, 'a, Block: Deserialize<'de>> Deserialize<'de> for Content<'a, Block> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_option(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<'a, Block>(PhantomData<Content<'a, Block>>);

impl<'de: 'a, 'a, Block: Deserialize<'de>> Visitor<'de> for ContentVisitor<'a, Block> {
    type Value = Content<'a, Block>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Content::Other)
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        // As bytes, for the same reason as in `Repaired`. A list still comes as a list.
        from.deserialize_bytes(self)
    }

    fn visit_bytes<E: serde::de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let text = match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => Repaired.visit_bytes::<E>(bytes)?,
        };
        Ok(Content::Text(without_nul(text).into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| blocks.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Content::Blocks)
    }
}

/// PostgreSQL cannot store NUL, and a brief must be the same from a file as from the store.
fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}
