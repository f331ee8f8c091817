//! What a list lists.

use ratatui::text::Line;

use super::{Env, help};
use crate::board::detail::{Content, Topic};
use crate::model::suggest::Shell;
use crate::model::{Suggestion, TaskId};
use crate::tui::keymap::Place;
use crate::view::cards::{self, Size};
use crate::view::table::{Column, Row};
use crate::view::{Card, Key, Look, Role, Table, details};

pub enum Source {
    Card(Card),
    AllTasks,
    /// The tasks of the track that holds this one.
    Track(TaskId),
    Needs,
    Messages,
    /// The commits and files of the workspace with this name.
    Work(String),
    /// The keys and symbols, as opened from these places.
    Help(Vec<Place>),
    Commands(Vec<Suggestion>),
}

impl Source {
    pub fn title(&self, env: Env) -> String {
        match self {
            Self::Card(card) => card.title().into(),
            Self::AllTasks => "All tasks".into(),
            Self::Track(id) => env
                .scene
                .board
                .plan
                .index_of(*id)
                .map_or("Gone".into(), |task| env.scene.board.plan.tasks[task].name.clone()),
            Self::Needs => "Needs you".into(),
            Self::Messages => "Messages".into(),
            Self::Work(name) => name.clone(),
            Self::Help(_) => "Keys".into(),
            Self::Commands(_) => "Copy a command".into(),
        }
    }

    pub fn lists_tasks(&self) -> bool {
        self.is_sortable()
            || matches!(self, Self::Card(Card::Ready | Card::InProgress | Card::Blocked | Card::Recent))
    }

    /// Row n of such a table is task n of the plan.
    pub fn is_sortable(&self) -> bool {
        matches!(self, Self::AllTasks | Self::Track(_))
    }

    pub fn topic(&self, env: Env) -> Option<Topic> {
        match self {
            Self::Work(name) => details::topic(env.scene, &Key::Workspace(name.clone())),
            Self::Messages => Some(Topic::Messages(env.scene.board.workstream.uid)),
            _ => None,
        }
    }

    /// The rows of its table that belong in the list.
    pub fn members(&self, len: usize, env: Env) -> Vec<usize> {
        let plan = &env.scene.board.plan;
        match self {
            Self::Track(id) => plan.track_of(*id).map(|track| plan.track_members(track)).unwrap_or_default(),
            _ => (0..len).collect(),
        }
    }

    pub fn table<'a>(&'a self, env: Env<'a>) -> Table<'a> {
        let (scene, look) = (env.scene, env.scene.look);
        match self {
            Self::Card(card) => card.table(scene, Size::Popup),
            Self::AllTasks | Self::Track(_) => Table { summary: Vec::new(), ..cards::all_tasks(scene) },
            Self::Needs => needs(env),
            Self::Work(_) | Self::Messages => match self
                .topic(env)
                .map(|topic| env.content(&topic).map(|content| &**content))
            {
                Some(Some(Content::Work(workspace, work))) => cards::work(scene, workspace, work),
                Some(Some(Content::Messages(all))) => cards::messages(scene, all),
                Some(Some(Content::Failure(why))) => {
                    fixed(Vec::new(), Vec::new(), look.line(Role::Warn, why))
                }
                Some(_) => fixed(Vec::new(), Vec::new(), look.line(Role::Quiet, "Reading")),
                None => {
                    fixed(Vec::new(), Vec::new(), look.line(Role::Warn, "The workspace is no longer there"))
                }
            },
            Self::Help(places) => help::table(places, env),
            Self::Commands(commands) => choices(commands, look),
        }
    }
}

fn needs(env: Env) -> Table {
    let (scene, look) = (env.scene, env.scene.look);
    let table = cards::needs(look, &scene.overview.needs, &scene.board.workstream.name, scene.now);
    let awake = table.row;
    let row = move |index: usize| {
        let mut row = awake(index);
        if env.snoozed.contains_key(&scene.overview.needs[index].id()) {
            row.cells[2] = look.line(Role::Quiet, " snoozed");
        }
        row
    };
    Table { row: Box::new(row), ..table }
}

/// Shown without the variables that the copy will carry, which are the same in each.
fn choices<'a>(commands: &[Suggestion], look: &Look) -> Table<'a> {
    let row = |command: &Suggestion| {
        vec![look.line(Role::Text, command.intent), look.line(Role::Code, command.command(&Shell::default()))]
    };
    let intents = Column::left(commands.iter().map(|command| command.intent.len()).max().unwrap_or(0));
    fixed(vec![intents, Column::REST], commands.iter().map(row).collect(), Line::default())
}

pub(super) fn fixed<'a>(
    columns: Vec<Column>,
    rows: Vec<Vec<Line<'static>>>,
    when_empty: Line<'static>,
) -> Table<'a> {
    let words: Vec<String> =
        rows.iter().map(|cells| cells.iter().map(|cell| format!("{cell} ")).collect()).collect();
    Table {
        len: rows.len(),
        summary: Vec::new(),
        when_empty,
        columns,
        row: Box::new(move |index| Row { cells: rows[index].clone(), is_fresh: false }),
        key: Box::new(Key::Fixed),
        words: Box::new(move |index| words[index].clone()),
    }
}
