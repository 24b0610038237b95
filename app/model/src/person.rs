//! People and what their roles allow.

use crate::id::PersonId;

text_enum! {
    /// Each role may do all that the ones before it may.
    pub enum Role {
        Viewer = "viewer",
        Member = "member",
        Admin = "admin",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub id: PersonId,
    pub name: String,
    pub role: Role,
}

/// What an operation asks of the person who calls it.
#[derive(Debug, Clone, Copy)]
pub enum Need<'a> {
    Member,
    /// An admin does not do: the operation acts in the owner's name.
    Owner(&'a PersonId),
    OwnerOrAdmin(&'a PersonId),
    Admin,
}

impl Person {
    pub fn meets(&self, need: Need<'_>) -> bool {
        let owns = |owner: &PersonId| self.role >= Role::Member && self.id == *owner;
        match need {
            Need::Member => self.role >= Role::Member,
            Need::Owner(owner) => owns(owner),
            Need::OwnerOrAdmin(owner) => owns(owner) || self.role == Role::Admin,
            Need::Admin => self.role == Role::Admin,
        }
    }
}
