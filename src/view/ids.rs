//! Fits a workstream's task ids into a column that does not change from one refresh to the next.

use crate::board::Plan;

#[derive(Clone, Debug, Default)]
pub struct Ids {
    /// The long start that most ids share, and which is left out.
    prefix: String,
    pub width: usize,
}

/// Ids up to this long are always given room.
const COMFORTABLE: usize = 16;
const WIDEST: usize = 28;

impl Ids {
    pub fn of(plan: &Plan) -> Self {
        let names = || plan.tasks.iter().map(|task| task.name.as_str());
        let sample = plan.tasks.get(plan.tasks.len() / 2).map_or("", |task| &task.name);
        let starts = sample.rmatch_indices(['-', '_']).map(|(at, _)| &sample[..=at]);
        let is_common = |start: &&str| {
            names().filter(|name| name.starts_with(start)).count() * 2 > plan.tasks.len().max(4)
        };
        let prefix = starts.filter(|start| start.len() >= 10 && sample.len() > COMFORTABLE).find(is_common);
        let mut ids = Self { prefix: prefix.unwrap_or_default().into(), width: 0 };
        let mut widths: Vec<_> =
            names().map(|name| ids.rest(name).map_or(name.len(), |rest| rest.len() + 1)).collect();
        if let Some(&longest) = widths.iter().max() {
            // A few very long ids must not widen the column for all the others.
            let most = widths.len() * 9 / 10;
            ids.width = longest.min(COMFORTABLE.max(*widths.select_nth_unstable(most).1)).min(WIDEST);
        }
        ids
    }

    /// For text that a program may read.
    pub fn whole(plan: &Plan) -> Self {
        Self {
            prefix: String::new(),
            width: plan.tasks.iter().map(|task| task.name.len()).max().unwrap_or(0),
        }
    }

    pub fn short(&self, name: &str, ellipsis: &str) -> String {
        self.rest(name).map_or(name.into(), |rest| format!("{ellipsis}{rest}"))
    }

    fn rest<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(&self.prefix).filter(|rest| !self.prefix.is_empty() && !rest.is_empty())
    }
}
