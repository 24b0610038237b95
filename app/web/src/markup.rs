//! What a component returns, and the names of a form's fields.

use leptos::children::{ChildrenOptContainer, ToChildren};
use leptos::prelude::{IntoRender, RenderHtml};
use leptos::tachys::html::InertElement;

/// A view that has been drawn as HTML. Components return this, and not `AnyView` or `impl IntoView`. Those
/// would have each view's code for hydrating, updating and streaming compiled too, which no page here runs,
/// and which would be most of this crate's build time.
pub type Markup = InertElement;

pub trait Draw {
    fn draw(self) -> Markup;
}

impl<View: RenderHtml> Draw for View {
    fn draw(self) -> Markup {
        Markup::new(self.to_html())
    }
}

/// The children of a component.
pub struct Content(Markup);

impl<Children: FnOnce() -> View, View: RenderHtml> ToChildren<Children> for Content {
    fn to_children(children: Children) -> Self {
        Self(children().draw())
    }
}

impl<View: RenderHtml> ToChildren<ChildrenOptContainer<View>> for Content {
    fn to_children(children: ChildrenOptContainer<View>) -> Self {
        Self(children.0.draw())
    }
}

impl IntoRender for Content {
    type Output = Markup;

    fn into_render(self) -> Markup {
        self.0
    }
}

/// The name of a form's control. For a server function, only `field!` makes one.
#[derive(Debug, Clone, Copy)]
pub struct FieldName(&'static str);

impl FieldName {
    /// Names a field that no server function reads: a page's filter, or a field of the sign-in forms.
    pub const fn unchecked(name: &'static str) -> Self {
        Self(name)
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Returns the name of one key in a field that is a map.
    pub fn key(self, key: impl std::fmt::Display) -> String {
        format!("{}[{key}]", self.0)
    }
}

/// `field!(SetWatch.watched)` names an argument of a server function, and does not compile unless it has it.
macro_rules! field {
    ($function:ident.$argument:ident) => {{
        let _ = std::mem::offset_of!($function, $argument);
        $crate::markup::FieldName::unchecked(stringify!($argument))
    }};
}
