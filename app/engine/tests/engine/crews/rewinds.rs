//! A message that was sent from Crewdeck, and then undone in the agent.

use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::NewRun;
use crewdeck_model::watch::digest;

use super::*;

impl Crew {
    /// The lead's session takes the message in a run, and gives this answer unless it is empty.
    async fn exchange(&mut self, content: &str, answer: &str) {
        let turns = vec![Posted { id: None, content: content.into() }];
        let new = NewRun { turns, ..NewRun::default() };
        self.rig.engine.start_run(&self.rig.admin, &self.lead, new).await.unwrap();
        self.tend_after(5).await;
        self.play(|_| done(answer)).await;
    }

    /// A person types a prompt that goes on from this record.
    async fn type_after(&mut self, record: &Option<String>, prompt: &str) {
        let session = self.sessions.get_mut("lead").unwrap();
        (session.tip, session.clock) = (record.clone(), self.rig.engine.now());
        session.user(prompt).assistant("Ok").save().unwrap();
        self.rig.advance(TimeDelta::seconds(5));
        self.rig.refresh().await;
    }

    fn newest_record(&self) -> Option<String> {
        self.sessions["lead"].tip.clone()
    }

    async fn said_since_the_start(&self) -> String {
        self.rig.said(&self.lead).await.strip_prefix("Lead the work I will ").unwrap().to_owned()
    }
}

#[tokio::test]
async fn it_leaves_messages_and_briefs_with_its_answer_and_returns_with_it() {
    let mut crew = Crew::new().await;
    crew.exchange("Keep", "Kept").await;
    let kept = crew.newest_record();
    crew.exchange("Drop the table", "Dropped").await;
    let dropped = crew.newest_record();

    crew.type_after(&kept, "Instead").await;
    assert_eq!(crew.said_since_the_start().await, "Keep Kept Instead Ok");
    let brief = crew.rig.engine.brief(&crew.rig.admin, &crew.lead, Default::default()).await.unwrap().text;
    assert!(brief.contains("Keep") && !brief.contains("Drop"), "{brief}");

    crew.type_after(&dropped, "After all").await;
    assert_eq!(crew.said_since_the_start().await, "Keep Kept Drop the table Dropped After all Ok");
}

#[tokio::test]
async fn one_with_no_answer_goes_only_when_it_is_itself_undone() {
    let mut crew = Crew::new().await;
    let start = crew.newest_record();
    crew.exchange("Undone", "").await;
    crew.type_after(&start, "First").await;
    assert_eq!(crew.said_since_the_start().await, "First Ok");

    crew.exchange("Unanswered", "").await;
    let unanswered = crew.newest_record();
    crew.type_after(&unanswered, "Wrong").await;
    crew.type_after(&unanswered, "Right").await;
    assert_eq!(crew.said_since_the_start().await, "First Ok Unanswered Right Ok");
}

#[tokio::test]
async fn one_that_a_person_changes_and_sends_again_is_their_own_turn() {
    let mut crew = Crew::new().await;
    let start = crew.newest_record();
    crew.exchange("Drop the table", "Dropped").await;
    crew.rig.advance(TimeDelta::minutes(1));
    let changed = crew.told()[0].replace("Drop", "Keep");
    crew.type_after(&start, &changed).await;
    assert_eq!(crew.said_since_the_start().await, format!("{changed} Ok"));

    let digest = digest::write(&"g-1".to_owned().into(), &[], Some("Add an index"));
    let newest = crew.newest_record();
    crew.type_after(&newest, &format!("{digest}, or two")).await;
    assert_eq!(crew.said_since_the_start().await, format!("{changed} Ok {digest}, or two Ok"));
}
