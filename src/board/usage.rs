//! Tokens, cost and time, summed by task, agent, model or day.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use crate::model::job::is_usage_limit;
use crate::model::usage::Tokens;
use crate::model::{AgentState, Result, Run, Time, Uid};
use crate::store::{Db, Entered, Stint, Whose};
use crate::sys::config::Price;
use crate::sys::{self, Config};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Tokens,
    /// In dollars, of the tokens whose price is known. `None` if there are none such.
    pub cost: Option<f64>,
    pub unpriced_tokens: u64,
    pub busy_ms: i64,
    /// In a dialog, or stopped with a task in progress.
    pub waiting_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum By {
    Task,
    Agent,
    Model,
    Day,
}

/// One call, or one stretch of time.
struct Item<'a> {
    run: &'a Run,
    task: Option<Uid>,
    model: Option<&'a str>,
    at: Time,
    usage: Usage,
}

pub fn total(db: &Db, whose: Whose) -> Result<Usage> {
    let mut sum = Usage::default();
    visit(db, whose, Time(0), |item| sum += item.usage)?;
    Ok(sum)
}

/// By name, which is `None` for what belongs to no task, or whose model is unknown. A stretch of
/// time counts for the day on which it began.
pub fn grouped(db: &Db, whose: Whose, by: By, since: Time) -> Result<BTreeMap<Option<String>, Usage>> {
    let (zone, mut parts) = (TimeZone::system(), BTreeMap::<_, Usage>::new());
    visit(db, whose, since, |Item { run, task, model, at, usage }| {
        let key = match by {
            By::Task => (task.map(|_| run.workstream), task, None),
            By::Agent => (Some(run.workstream), None, Some(run.name.clone())),
            By::Model => (None, None, model.map(Into::into)),
            By::Day => (None, None, Some(at.local(&zone, "%F"))),
        };
        *parts.entry(key).or_default() += usage;
    })?;
    let mut groups = BTreeMap::<_, Usage>::new();
    for ((workstream, task, name), usage) in parts {
        let task = task.map(|task| crate::history::log::name_of(db, task)).transpose()?.flatten();
        let home =
            workstream.filter(|_| matches!(whose, Whose::All)).map(|ws| crate::history::log::name_of(db, ws));
        let home = home.transpose()?.flatten().map_or(String::new(), |home| home + "/");
        *groups.entry(task.or(name).map(|name| home + &name)).or_default() += usage;
    }
    Ok(groups)
}

fn visit(db: &Db, whose: Whose, since: Time, mut each: impl FnMut(Item)) -> Result<()> {
    let runs = db.runs_of(whose)?;
    let prices = if runs.is_empty() { BTreeMap::new() } else { Config::load()?.prices };
    let mut each = |item: Item| {
        if !matches!(whose, Whose::Task(task) if item.task != Some(task)) && item.usage != Usage::default() {
            each(item);
        }
    };
    for token in runs {
        let is_recent = |run: &Run| run.ending.as_ref().is_none_or(|ending| ending.at >= since);
        let Some(run) = &db.run_by_token(token)?.filter(is_recent) else { continue };
        let (stints, spends) = (db.stints(token)?, db.spends(token, since)?);
        // An agent's last words come after it has closed its task.
        let stint_at = |at: Time| stints.iter().rfind(|stint| stint.since <= at);
        for spend in &spends {
            let (at, model, tokens) = (spend.at.unwrap_or_default(), spend.model.as_deref(), spend.tokens);
            let cost = spend.cost.or_else(|| Some(priced(prices.get(model?)?, tokens)));
            let unpriced_tokens = if cost.is_some() { 0 } else { tokens.total() };
            let usage = Usage { tokens, cost, unpriced_tokens, ..Usage::default() };
            each(Item { run, task: stint_at(at).map(|stint| stint.task), model, at, usage });
        }
        let (states, end) = (db.states_after(token, 0)?, run.ending.as_ref().map_or(sys::now(), |it| it.at));
        let edges = stints.iter().flat_map(|stint| [Some(stint.since), stint.until]).flatten();
        let mut cuts: Vec<_> = states.iter().map(|state| state.at).chain(edges).chain([since, end]).collect();
        cuts.retain(|cut| (since..=end).contains(cut));
        cuts.sort();
        for &[from, to] in cuts.array_windows() {
            let state = states[..states.partition_point(|state| state.at <= from)].last();
            // Nobody is waited for during a usage limit.
            let is_limited = |it: &&Entered| {
                it.state == AgentState::Error && it.detail.as_deref().is_some_and(is_usage_limit)
            };
            let state = state.filter(|it| !is_limited(it)).map(|it| it.state);
            let holds = |stint: &Stint| stint.until.is_none_or(|until| until > from);
            let usage = match state {
                Some(AgentState::Busy) => Usage { busy_ms: to.0 - from.0, ..Usage::default() },
                Some(state)
                    if state == AgentState::NeedsPermission
                        || state.is_at_rest() && stint_at(from).is_some_and(holds) =>
                {
                    Usage { waiting_ms: to.0 - from.0, ..Usage::default() }
                }
                _ => continue,
            };
            let call = spends.get(spends.partition_point(|spend| spend.at < Some(from))).or(spends.last());
            let model = call.and_then(|spend| spend.model.as_deref()).or(run.model.as_deref());
            each(Item { run, task: stint_at(from).map(|stint| stint.task), model, at: from, usage });
        }
    }
    Ok(())
}

fn priced(price: &Price, tokens: Tokens) -> f64 {
    let parts = [
        (tokens.input, price.input),
        (tokens.output, price.output),
        (tokens.cache_read, price.cache_read.unwrap_or(price.input)),
        (tokens.cache_write, price.cache_write.unwrap_or(price.input)),
    ];
    parts.into_iter().map(|(count, dollars)| count as f64 * dollars / 1e6).sum()
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|sum, cost| sum + cost);
        self.unpriced_tokens += more.unpriced_tokens;
        self.busy_ms += more.busy_ms;
        self.waiting_ms += more.waiting_ms;
    }
}
