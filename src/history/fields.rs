//! The values that an op sets.

use serde::{Deserialize, Serialize};

use super::Entity;
use crate::model::name::Named;
use crate::model::{Result, State, Time, Uid, task, text};

/// The fields that an op sets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort_days: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// The claim that this state ends. The state is void unless that claim is the one in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<Uid>,
    /// Empty for nobody.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    /// Words for the log that are no part of the row, such as a blocker's name or a claim's evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// The row's fields of `$all` for which the test holds, given that field of `$all` and of `$other`.
macro_rules! where_each {
    ($all:ident, $other:ident, |$own:ident, $theirs:ident| $test:expr) => {
        where_each!($all, $other, $own, $theirs, $test; name title impact effort_days state author content created_at)
    };
    ($all:ident, $other:ident, $own:ident, $theirs:ident, $test:expr; $($field:ident)+) => {
        Fields {
            $($field: {
                let ($own, $theirs) = (&$all.$field, &$other.$field);
                $own.clone().filter(|_| $test)
            },)+
            ..Fields::default()
        }
    };
}

impl Fields {
    pub fn remark(words: impl Into<String>) -> Self {
        Self { remark: Some(words.into()), ..Self::default() }
    }

    /// Every op passes this, whether it comes from a flag, SQL, an import or another machine.
    pub fn check(&self, entity: Entity) -> Result<()> {
        let named = if entity == Entity::Workstream { Named::Workstream } else { Named::Task };
        self.name.as_deref().map(|name| named.check(name)).transpose()?;
        self.title.as_deref().map(text::check_title).transpose()?;
        self.impact.map(|impact| task::check_impact(impact.into())).transpose()?;
        self.effort_days.map(task::check_effort).transpose()?;
        self.author.as_deref().filter(|author| !author.is_empty()).map(text::check_actor).transpose()?;
        self.content.as_deref().map(|content| text::check_body("note", content)).transpose()?;
        self.remark.as_deref().map(|remark| text::check_body("text", remark)).transpose()?;
        Ok(())
    }

    /// These fields after an op that sets `new`.
    pub(super) fn then(self, new: Self) -> Self {
        let in_force = self.state.as_ref().and_then(|state| state.claim);
        Self {
            name: new.name.or(self.name),
            title: new.title.or(self.title),
            impact: new.impact.or(self.impact),
            effort_days: new.effort_days.or(self.effort_days),
            state: new.state.filter(|_| new.ends.is_none() || new.ends == in_force).or(self.state),
            author: new.author.or(self.author),
            content: new.content.or(self.content),
            created_at: new.created_at.or(self.created_at),
            ends: None,
            remark: None,
        }
    }

    /// A task's, with the default for each that no op has set.
    pub(super) fn or_defaults(self) -> Self {
        let (impact, effort_days) = (Some(task::DEFAULT_IMPACT), Some(task::DEFAULT_EFFORT_DAYS));
        Self { impact, effort_days, state: Some(State::default()), ..Self::default() }.then(self)
    }

    /// Those of the row's fields that `other` does not have the same.
    pub(super) fn apart_from(&self, other: &Self) -> Self {
        where_each!(self, other, |own, theirs| own != theirs)
    }

    /// Those of the row's fields that `other` sets too.
    pub(super) fn masking(&self, other: &Self) -> Self {
        where_each!(self, other, |_own, theirs| theirs.is_some())
    }

    /// The name of each of the row's fields, and its value if it is set.
    pub fn in_words(&self) -> [(&'static str, Option<String>); 8] {
        let state = |state: &State| {
            let holder =
                state.holder.as_ref().map(|holder| format!(" ({} on {})", holder.name, holder.machine));
            state.substate.label() + &holder.unwrap_or_default()
        };
        [
            ("name", self.name.clone()),
            ("title", self.title.clone()),
            ("impact", self.impact.map(|impact| impact.to_string())),
            ("effort_days", self.effort_days.map(|days| days.to_string())),
            ("state", self.state.as_ref().map(state)),
            ("author", self.author.clone()),
            ("content", self.content.clone()),
            ("created_at", self.created_at.map(|at| at.to_string())),
        ]
    }
}
