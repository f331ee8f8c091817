//! The dashboard's state. A message changes it and returns effects as data; time is passed in.

mod actions;
mod draw;
mod find;
mod footer;
mod mouse;
mod replay;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::Position;

use self::replay::{Presence, Replay};
use super::keymap::{Keymap, Place};
use super::pages::{Env, Page, Source};
use super::{Chord, Memory, Options};
use crate::board::detail::{Content, Topic};
use crate::board::{Board, Need, Overview};
use crate::model::suggest::Shell;
use crate::model::{Result, Run, Time};
use crate::view::dashboard::Drawn;
use crate::view::{Card, Ids, Look, Role, Scene};

pub struct App {
    world: World,
    /// The first is the popup, and each other a drill from the one before.
    pages: Vec<Page>,
    tabs: Vec<String>,
    follows_new_tabs: bool,
    /// The tab asked for. The one on screen stays until its board arrives.
    wanted: String,
    hidden: Vec<Card>,
    focus: Option<Card>,
    drawn: Drawn,
    tick: Duration,
    paused: bool,
    /// The needs that have rung the bell.
    announced: HashSet<String>,
    said: Option<Said>,
    failure: Option<String>,
    last_click: Option<(Time, Position)>,
    presence: Presence,
    /// Something that was found is yet to be opened.
    is_going: bool,
    is_popup: bool,
    database: PathBuf,
    label: Option<&'static str>,
    notice: Option<String>,
}

/// What pages are drawn from.
struct World {
    snapshot: Snapshot,
    replay: Option<Replay>,
    ids: Ids,
    look: Look,
    keymap: Keymap,
    shell: Shell,
    offers_spawn: bool,
    /// What was read for the latest details, newest last.
    contents: Vec<(Topic, Arc<Content>)>,
    /// By the need's id, until when.
    snoozed: HashMap<String, Time>,
    now: Time,
}

/// The footer's message.
struct Said {
    role: Role,
    lead: String,
    rest: String,
    /// Until the next key, it may take more than one row.
    is_new: bool,
    at: Time,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub overview: Overview,
    pub board: Board,
}

#[derive(Debug)]
pub enum Message {
    Input(Event),
    Snapshot(Box<Snapshot>),
    Detail(Box<Topic>, Arc<Content>),
    /// The board could not be read, so what is on screen is stale.
    Failure(String),
    /// For the footer: a few words in a role, then the rest.
    Say(Role, String, String),
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Copy(String),
    Attach(Box<Run>),
    /// Hand the terminal to this command, in this folder.
    Launch(Vec<String>, PathBuf),
    Announce(Vec<Need>),
    Remember(Vec<Card>),
    Refresh,
    Redraw,
    Suspend,
    Quit,
}

/// What the feeds should be reading.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    pub tab: String,
    pub tick: Duration,
    pub paused: bool,
    pub topics: Vec<Topic>,
}

const DEFAULT_TICK: Duration = Duration::from_millis(50);
const SAID_MS: i64 = 30_000;
const CONTENTS_KEPT: usize = 8;

impl App {
    pub fn new(options: &Options, first: Snapshot, shell: Shell, memory: Memory, now: Time) -> Result<Self> {
        let world = World {
            ids: Ids::of(&first.board.plan),
            snapshot: first,
            replay: None,
            look: options.look.clone(),
            keymap: Keymap::new(&options.config)?,
            shell,
            offers_spawn: options.offers_spawn,
            contents: Vec::new(),
            snoozed: HashMap::new(),
            now,
        };
        let mut app = Self {
            pages: Vec::new(),
            tabs: options.only.clone(),
            follows_new_tabs: options.only.is_empty(),
            wanted: world.snapshot.board.workstream.name.clone(),
            hidden: memory.hidden,
            presence: Presence::since(memory.last_looked),
            is_going: false,
            focus: None,
            drawn: Drawn::default(),
            tick: DEFAULT_TICK,
            paused: false,
            // What was already waiting is on screen, and no news.
            announced: world.snapshot.overview.needs.iter().map(Need::id).collect(),
            said: None,
            failure: None,
            last_click: None,
            is_popup: options.popup,
            database: options.paths.db.clone(),
            label: options.label,
            notice: options.notice.clone(),
            world,
        };
        app.add_new_tabs();
        if app.is_popup {
            app.pages.push(Page::list(Source::Needs, app.world.env()));
        }
        Ok(app)
    }

    pub fn update(&mut self, message: Message, now: Time) -> Vec<Effect> {
        if let Some(keys) = self.esc_and_key(&message) {
            return keys
                .into_iter()
                .flat_map(|key| self.update(Message::Input(Event::Key(key)), now))
                .collect();
        }
        self.world.now = now;
        self.world.snoozed.retain(|_, until| *until > now);
        self.said.take_if(|said| now.0 - said.at.0 >= SAID_MS);
        let effect = match message {
            Message::Input(event) => self.input(event),
            Message::Snapshot(snapshot) => self.take(*snapshot),
            Message::Detail(topic, content) if matches!(*topic, Topic::Past(..)) => self.take_past(&content),
            Message::Detail(topic, content) => self.take_detail(*topic, content),
            Message::Failure(why) => {
                self.failure = Some(why);
                None
            }
            Message::Say(role, lead, rest) => self.say(role, lead, rest),
            Message::Tick => None,
        };
        effect.into_iter().chain(self.is_going.then(|| self.go_to_found()).flatten()).collect()
    }

    /// When the latest key or click came.
    pub fn last_looked(&self) -> Option<Time> {
        self.presence.latest
    }

    pub fn wish(&self) -> Wish {
        // A drill keeps what the list beneath it stands on.
        let beneath = self.pages.iter().filter_map(|page| page.source_topic(self.world.env()));
        let top = self.pages.last().and_then(|page| page.detail_topic(self.world.env()));
        let topics = self.replay_topic().into_iter().chain(beneath).chain(top).collect();
        Wish { tab: self.wanted.clone(), tick: self.tick, paused: self.paused, topics }
    }

    /// A key that comes hard on an Esc looks like that key with Alt, and is two unless that has a meaning.
    fn esc_and_key(&self, message: &Message) -> Option<[KeyEvent; 2]> {
        let &Message::Input(Event::Key(key)) = message else { return None };
        let chord = Chord::from(key);
        let is_two = chord.modifiers.contains(KeyModifiers::ALT)
            && matches!(chord.code, KeyCode::Char(_) | KeyCode::Enter | KeyCode::Tab)
            && self.world.keymap.bindings.iter().all(|binding| !binding.keys.contains(&chord));
        is_two
            .then(|| [KeyCode::Esc.into(), KeyEvent { modifiers: key.modifiers - KeyModifiers::ALT, ..key }])
    }

    fn input(&mut self, event: Event) -> Option<Effect> {
        if matches!(event, Event::Key(_) | Event::Mouse(_)) {
            self.presence.notice(self.world.now);
            self.is_going = false;
        }
        let typed = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                let chord = Chord::from(key);
                self.said.iter_mut().for_each(|said| said.is_new = false);
                if let Some(action) = self.world.keymap.action(&self.places(), chord) {
                    return self.act(action);
                }
                chord.text()?.to_string()
            }
            // Pasted text goes into a filter that is being typed, and is never taken as keys.
            Event::Paste(text) => text,
            Event::Mouse(mouse) => return self.mouse(mouse),
            _ => return None,
        };
        self.pages.last_mut()?.type_text(&typed, self.world.env());
        None
    }

    fn places(&self) -> Vec<Place> {
        let cards =
            vec![if self.world.replay.is_some() { Place::Past } else { Place::Dashboard }, Place::Cards];
        let mut places = self.pages.last().map_or(cards, |page| page.places(self.world.env()));
        if !places.contains(&Place::Typing) {
            places.extend(self.world.replay.as_ref().map(|_| Place::Replay));
            places.push(Place::Anywhere);
        }
        places.push(Place::Always);
        places
    }

    fn take(&mut self, mut snapshot: Snapshot) -> Option<Effect> {
        self.follow_renames(&mut snapshot);
        let old = std::mem::replace(&mut self.world.snapshot, snapshot);
        if !Arc::ptr_eq(&old.board.plan, &self.world.snapshot.board.plan) {
            self.world.ids = Ids::of(&self.world.snapshot.board.plan);
        }
        self.failure = None;
        self.add_new_tabs();
        self.refresh_pages();
        let stopping = self.world.snapshot.overview.needs.iter().filter(|need| need.stops_work());
        let new: Vec<_> =
            stopping.clone().filter(|need| !self.announced.contains(&need.id())).cloned().collect();
        self.announced = stopping.map(Need::id).collect();
        // The dashboard behind a popup does the ringing.
        (!new.is_empty() && !self.is_popup).then_some(Effect::Announce(new))
    }

    fn take_detail(&mut self, topic: Topic, content: Arc<Content>) -> Option<Effect> {
        let changes_rows =
            matches!(topic, Topic::Work(_) | Topic::Lanes(_) | Topic::Find(_) | Topic::Messages(_));
        let (wanted, contents) = (self.wish().topics, &mut self.world.contents);
        contents.retain(|(known, _)| *known != topic);
        contents.push((topic, content));
        if contents.len() > CONTENTS_KEPT
            && let Some(oldest) = contents.iter().position(|(known, _)| !wanted.contains(known))
        {
            contents.remove(oldest);
        }
        if changes_rows { self.refresh_pages() } else { None }
    }

    /// A tab goes with its workstream's uid.
    fn follow_renames(&mut self, new: &mut Snapshot) {
        let old = &self.world.snapshot;
        let renamed = |name: &str| {
            let uid = old.overview.workstreams.iter().find(|ws| ws.name == name)?.uid;
            new.overview.workstreams.iter().find(|ws| ws.uid == uid && ws.name != name)
        };
        for name in self.tabs.iter_mut().chain([&mut self.wanted]) {
            renamed(name).into_iter().for_each(|ws| name.clone_from(&ws.name));
        }
        let mut seen = HashSet::new();
        self.tabs.retain(|name| seen.insert(name.clone()));
        // The board was read by its old name, so the last one stands in until the next arrives.
        if renamed(&new.board.workstream.name).is_some() {
            let workstream = renamed(&old.board.workstream.name).unwrap_or(&old.board.workstream).clone();
            new.board = Board { workstream, ..old.board.clone() };
        }
    }

    fn refresh_pages(&mut self) -> Option<Effect> {
        self.pages.iter_mut().for_each(|page| page.refresh(self.world.env()));
        None
    }

    /// A tab stays when its workstream is torn down.
    fn add_new_tabs(&mut self) {
        if self.follows_new_tabs {
            self.tabs.extend(self.world.snapshot.overview.workstreams.iter().map(|ws| ws.name.clone()));
            self.tabs.sort_by_key(|name| (name == crate::model::name::SCRATCH, name.clone()));
            self.tabs.dedup();
        }
        if !self.tabs.contains(&self.wanted) {
            self.wanted = self.tabs.first().cloned().unwrap_or_default();
        }
    }

    fn say(&mut self, role: Role, lead: impl Into<String>, rest: impl Into<String>) -> Option<Effect> {
        self.said =
            Some(Said { role, lead: lead.into(), rest: rest.into(), is_new: true, at: self.world.now });
        None
    }
}

impl World {
    fn env(&self) -> Env<'_> {
        let Snapshot { overview, board } = &self.snapshot;
        let (board, overview, ids) = match self.replay.as_ref().and_then(|replay| replay.shown.as_ref()) {
            Some(shown) => (&shown.past.board, &shown.overview, &shown.ids),
            None => (board, overview, &self.ids),
        };
        Env {
            scene: Scene { board, overview, look: &self.look, ids, now: board.as_of.unwrap_or(self.now) },
            keymap: &self.keymap,
            shell: &self.shell,
            offers_spawn: self.offers_spawn,
            contents: &self.contents,
            snoozed: &self.snoozed,
        }
    }
}
