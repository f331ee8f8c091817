//! Watching an agent. Turns are read from `run_states`, so none is too short to be seen.

use super::{Cursor, Event, Happening, Sight, Target, Terms, Watch};
use crate::model::agent::Cause;
use crate::model::prompt::{Delivery, Prompt};
use crate::model::{AgentState, Error, Result, Run, Time, suggest};
use crate::store::{Db, Entered};

/// A state that a run entered, with what that means.
struct Step {
    entered: Entered,
    turn: u32,
    ends_turn: bool,
}

pub(super) fn begin(db: &Db, mut target: Target) -> Result<Watch> {
    // A resumed wait stays with its run, or the death of one whose name is taken again would be missed.
    if let (Some(token), Some(cursor)) = (target.pin, target.cursor)
        && db.run_by_token(token)?.is_some()
    {
        return Ok(Watch::new(target, token, cursor));
    }
    let run = find(db, &target)?;
    target.turns = own_prompt(db, &target)?.and_then(|prompt| prompt.turn).or(target.turns);
    let (exchange, steps) = (db.exchange(run.token)?, steps(db, &run, 0)?);
    let mut ends = steps.iter().filter(|step| step.ends_turn);
    let missed = match (target.turns, exchange.prompted_turn) {
        (Some(turns), _) => ends.find(|end| end.turn > turns),
        // A prompt that is still being sent may have been answered already.
        (None, _) if exchange.is_pending => {
            let asked = db.last_asked(run.token)?;
            ends.next_back().filter(|end| end.turn == run.turns && asked <= Some(end.entered.at))
        }
        (None, Some(turns)) => ends.next_back().filter(|end| end.turn == run.turns && end.turn > turns),
        (None, None) => None,
    };
    target.turns = target.turns.or(exchange.prompted_turn);
    let is_asked = target.turns.is_some() || exchange.is_pending;
    let dialog = steps.last().filter(|last| is_asked && last.is_dialog());
    let position = match missed.or(dialog) {
        Some(step) => step.entered.row - 1,
        None => steps.last().map_or(0, |last| last.entered.row),
    };
    Ok(Watch::new(target, run.token, Cursor { position, stall: None }))
}

/// The prompt whose answer is awaited.
fn own_prompt(db: &Db, target: &Target) -> Result<Option<Prompt>> {
    Ok(target.prompt.map(|id| db.prompt(id)).transpose()?.flatten())
}

/// The live run of that name, or else the last one if it died.
fn find(db: &Db, target: &Target) -> Result<Run> {
    let (ws, name) = (db.workstream(&target.at.workstream)?, &target.at.name);
    let run = match db.agent(&ws, name) {
        Ok(agent) => Ok(agent.run),
        Err(error) => db.latest_run(&ws, name)?.filter(has_died).ok_or(error),
    };
    if let Some(pin) = target.pin.filter(|&pin| !run.as_ref().is_ok_and(|run| run.token == pin)) {
        let message = format!("{} is no longer incarnation {pin}", target.qualified());
        return Err(Error::conflict("StalePinError", message).suggest(suggest::agents(&ws.name)));
    }
    run
}

pub(super) fn look(db: &Db, watch: &mut Watch, terms: &Terms, now: Time) -> Result<Sight> {
    let mut sight = Sight::of_run(db, watch.uid, now)?;
    let Some(run) = sight.run.clone() else { return Ok(sight) };
    let (exchange, steps) = (db.exchange(run.token)?, steps(db, &run, watch.cursor.position)?);
    let (is_live, own) = (sight.member.is_some(), own_prompt(db, &watch.target)?);
    // No turn will answer it. If that is because the agent has ended, its end is the news.
    if let Some(refused) = own.as_ref().filter(|own| is_live && own.delivery == Delivery::Refused) {
        return Err(refused.refusal(&run.name));
    }
    let own = own.filter(|own| own.delivery <= Delivery::Delivered);
    for (index, step) in steps.iter().enumerate() {
        let (Entered { row, at, state, detail, said }, turn) = (&step.entered, step.turn);
        let is_last = index + 1 == steps.len();
        let is_undecided = own.as_ref().map_or(exchange.is_pending, |own| own.turn.is_none());
        if step.ends_turn && is_last && is_live && is_undecided {
            // Left unread, since it is the end after all if the prompt is refused.
            break;
        }
        let settles = if let Some(own) = &own {
            step.ends_turn && own.turn.is_some_and(|before| turn > before)
        } else {
            step.ends_turn && watch.target.turns.is_none_or(|turns| turn > turns) && {
                let is_followed =
                    exchange.is_pending || exchange.prompted_turn.is_some_and(|turns| turns >= turn);
                // A turn that ended with a prompt lined up behind it was only a pause.
                !is_followed || db.last_asked(run.token)?.is_none_or(|asked| asked > *at)
            }
        };
        let after = Cursor { position: *row, ..watch.cursor };
        if !settles && !step.is_dialog() {
            watch.cursor = after;
            continue;
        }
        let said = exchange
            .last_message
            .clone()
            .filter(|_| turn == run.turns && *state == AgentState::NeedsInput)
            .or(said.clone());
        sight.event = Some(Event {
            agent: Some(run.name.clone()),
            state: Some(*state),
            turn: Some(turn),
            text: said.or_else(|| if is_last { run.detail.clone() } else { detail.clone() }),
            ..Event::new(if settles { Happening::Settled } else { Happening::Input }, *at, after)
        });
        break;
    }
    if sight.event.is_none() && !is_live {
        let what = if has_died(&run) { Happening::Dead } else { Happening::Gone };
        sight.event = Some(Event {
            agent: Some(run.name.clone()),
            text: run.ending.as_ref().map(|ending| ending.how.clone()),
            ..Event::new(what, run.ending.as_ref().map_or(now, |ending| ending.at), watch.cursor)
        });
    }
    let is_asked = exchange.is_pending || exchange.prompted_turn.is_some_and(|turns| turns >= run.turns);
    let is_at_work = matches!(sight.state(), Some(AgentState::Busy | AgentState::NeedsPermission));
    sight.is_owed = is_live && (is_asked || is_at_work);
    // An agent that has nothing to do is idle, not stalled.
    if sight.is_owed {
        sight.time_stall(db, None, terms, now)?;
    }
    Ok(sight)
}

/// The steps after `row`. Turns are counted back from the run's own count.
fn steps(db: &Db, run: &Run, row: i64) -> Result<Vec<Step>> {
    let ((had_a_turn, mut is_open), mut before, mut begun) = (db.turns_as_of(run.token, row)?, None, 0);
    let mut steps = Vec::new();
    for entered in db.states_after(run.token, row)? {
        let ends_turn = is_open && entered.state.is_at_rest();
        begun += u32::from(entered.state.begins_a_turn(before, had_a_turn || begun > 0));
        (is_open, before) = (entered.state == AgentState::Busy || is_open && !ends_turn, Some(entered.state));
        steps.push(Step { entered, turn: begun, ends_turn });
    }
    steps.iter_mut().for_each(|step| step.turn = run.turns.saturating_sub(begun - step.turn));
    Ok(steps)
}

fn has_died(run: &Run) -> bool {
    run.ending.as_ref().is_some_and(|ending| ending.cause != Cause::Closed)
}

impl Step {
    fn is_dialog(&self) -> bool {
        self.entered.state == AgentState::NeedsPermission
    }
}
