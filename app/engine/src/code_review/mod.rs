//! Reviewing a PR here: its code, how far each person has read, and the comments that go to its agent.

mod access;
mod answers;
mod by_hand;
mod causes;
mod comparison;
mod drafts;
mod marks;
mod notices;
mod places;
mod send;
mod summary;
mod worktree;

pub use self::access::{CodeAccess, RepoAccess};
pub use self::by_hand::Prompt;
pub use self::causes::Explanation;
pub(crate) use self::causes::seen_by as causes_seen_by;
pub use self::comparison::{Comparison, Scope, Since};
pub(crate) use self::drafts::checked_text;
pub use self::drafts::{Draft, NewComment};
pub use self::marks::Viewed;
pub(crate) use self::marks::note_reviewed;
pub use self::notices::PersonalNotice;
pub(crate) use self::send::{hand_over, reload};
pub use self::summary::{PrSummary, SeenPush};
pub use self::worktree::WorktreeChanges;
