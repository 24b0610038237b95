//! The commands that open the store, one module each. The others are in `crewdeck-cli`.

mod backup;
mod completions;
mod demo;
mod doctor;
mod listen;
mod serve;
mod store;
mod token;

pub use self::backup::{backup, copy_store};
pub use self::completions::completions;
pub use self::demo::demo;
pub use self::doctor::doctor;
pub use self::listen::open_in_browser;
pub use self::serve::serve;
pub use self::store::set_owners_choices;
pub use self::token::{create_token, sign_in_link};
