//! A brief straight from a file, of any size, with no store.

use std::collections::VecDeque;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use crewdeck_model::brief::{Budget, Outline, Plan, Summary, Turn};
use crewdeck_model::history::{Entry, Kind, Place, withdrawn};

use super::cursor::Damage;
use super::lines::Lines;
use super::reader::{Reader, SessionFacts};

/// The newest text is held, so that most briefs need one reading.
const TEXT_HELD: usize = 4 << 20;

pub struct Conversation {
    pub plan: Plan,
    /// The turns that the brief's plan asks for.
    pub turns: Vec<Turn>,
    /// It has a live turn or a summary.
    pub has_words: bool,
    pub facts: SessionFacts,
    pub damage: Damage,
}

pub fn read_for_brief(path: &Path, budget: Budget) -> io::Result<Conversation> {
    let mut turns = Vec::new();
    let mut compactions = Vec::new();
    let mut rewinds = Vec::new();
    let mut newest = VecDeque::<Entry>::new();
    let mut held = 0;
    let reader = each_entry(path, |entry| {
        match entry.kind {
            Kind::Rewind => return rewinds.push((entry.place, entry.parent)),
            Kind::Failure => return,
            Kind::Compaction => compactions.push(entry.place),
            _ => turns.push((entry.place, entry.text.chars().count() as u32)),
        }
        let weight = |entry: &Entry| entry.text.len() + size_of::<Entry>();
        while held > TEXT_HELD.max(budget.max_chars()) {
            held -= newest.pop_front().as_ref().map_or(held, weight);
        }
        held += weight(&entry);
        newest.push_back(entry);
    })?;

    let withdrawn = withdrawn(&rewinds);
    let is_live = |place: &Place| {
        withdrawn
            .get(withdrawn.partition_point(|range| range.end <= *place))
            .is_none_or(|range| !range.contains(place))
    };
    turns.retain(|(place, _)| is_live(place));
    let entries_at = |places: &[Place]| -> io::Result<Vec<Entry>> {
        let is_wanted = |entry: &Entry| places.binary_search(&entry.place).is_ok();
        let mut found: Vec<_> = newest.iter().filter(|entry| is_wanted(entry)).cloned().collect();
        if found.len() < places.len() {
            found.clear();
            each_entry(path, |entry| found.extend(Some(entry).filter(is_wanted)))?;
        }
        if found.len() == places.len() {
            Ok(found)
        } else {
            Err(io::Error::other("it is too long to be read just once; save it to a file first"))
        }
    };
    let latest = if budget.mode().takes_summary() { compactions.into_iter().rfind(is_live) } else { None };
    let summary = entries_at(latest.as_slice())?.pop().map(|entry| Summary {
        key: entry.place.into(),
        text: entry.text,
        at: entry.at,
        kept: entry.kept,
    });
    let has_words = !turns.is_empty() || summary.as_ref().is_some_and(|summary| !summary.text.is_empty());
    let outline = |&(place, chars): &(Place, u32)| Outline {
        key: place.into(),
        place: Some(place),
        chars: chars as usize,
    };
    let plan = Plan::new(budget, summary, turns.iter().rev().map(outline));
    let wanted = entries_at(&plan.wanted().iter().map(|key| *key as Place).collect::<Vec<_>>())?;
    Ok(Conversation {
        plan,
        turns: wanted
            .into_iter()
            .map(|entry| Turn { kind: entry.kind, is_relayed: entry.sender.is_some(), text: entry.text })
            .collect(),
        has_words,
        facts: reader.facts,
        damage: reader.cursor.damage,
    })
}

/// All but the tool calls and their results.
fn each_entry(path: &Path, mut visit: impl FnMut(Entry)) -> io::Result<Reader> {
    let mut reader = Reader { skips_tools: true, ..Reader::default() };
    Lines::open(path, 0)?.each(|line| {
        reader.read(&line);
        reader.entries.drain(..).for_each(&mut visit);
        ControlFlow::Continue(())
    })?;
    Ok(reader)
}
