//! Stands in for the terminal and the feeds, so that an `App` runs on a pinned clock with no threads.

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use mu::board::detail::{Content, Topic};
use mu::board::{Board, Facts, Loader};
use mu::history::replay::Reel;
use mu::model::Time;
use mu::model::suggest::Shell;
use mu::store::Db;
use mu::sys::{Config, Paths};
use mu::tui::{App, Chord, Effect, Memory, Message, Options, Snapshot};
use mu::view::theme::Theme;
use mu::view::{Look, Role, ansi, text};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

pub struct Driver {
    pub app: App,
    pub now: Time,
    pub buffer: Buffer,
    pub sources: Sources,
    look: Look,
    tab: String,
    /// What has been read since the last reload.
    read: Vec<Topic>,
}

pub struct Sources {
    pub facts: Facts,
    /// Answers in place of tmux and git.
    pub invented: fn(&Topic) -> Option<Content>,
    paths: Paths,
    db: Db,
    loader: Loader,
    reel: Option<Reel>,
}

pub fn options(paths: Paths, first: &str) -> Options {
    Options {
        paths,
        only: Vec::new(),
        first: Some(first.into()),
        look: Look { theme: Theme::load("default", None).unwrap(), ..Look::bare() },
        config: Config::default(),
        popup: false,
        offers_spawn: true,
        label: None,
        notice: None,
    }
}

pub fn key(written: &str) -> Event {
    let Chord { code, modifiers } = written.parse().unwrap();
    Event::Key(KeyEvent::new(code, modifiers))
}

pub fn mouse(kind: MouseEventKind, (column, row): (u16, u16)) -> Event {
    Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}

impl Sources {
    pub fn new(paths: &Paths) -> Self {
        let db = Db::open(&paths.db).unwrap();
        let loader = Loader::new(&db).unwrap();
        Self { facts: Facts::default(), invented: |_| None, paths: paths.clone(), db, loader, reel: None }
    }

    pub fn snapshot(&mut self, tab: &str, now: Time) -> Snapshot {
        let overview = self.loader.overview(&self.db, &self.facts, now).unwrap();
        let board = match overview.workstreams.iter().find(|ws| ws.name == tab) {
            Some(ws) => self.loader.board(&self.db, ws, &overview, &self.facts).unwrap(),
            None => Board::absent(tab),
        };
        Snapshot { overview, board }
    }

    pub fn read(&mut self, topic: &Topic) -> Content {
        (self.invented)(topic).unwrap_or_else(|| topic.read(&self.db, &self.paths, &mut self.reel))
    }
}

impl Driver {
    /// At 100x30.
    pub fn new(options: &Options, mut sources: Sources, shell: Shell, now: Time) -> Self {
        let tab = options.first.clone().unwrap();
        let app = App::new(options, sources.snapshot(&tab, now), shell, Memory::recall(&options.paths), now)
            .unwrap();
        let (look, buffer) = (options.look.clone(), Buffer::default());
        let mut driver = Self { app, now, buffer, sources, look, tab, read: Vec::new() };
        driver.resize(100, 30);
        driver
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.input(Event::Resize(width, height));
        self
    }

    pub fn draw(&mut self) {
        self.buffer.reset();
        self.app.draw(&mut self.buffer);
    }

    /// Returns once all that the app then wishes for is on screen.
    pub fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut effects = self.app.update(message, self.now);
        self.draw();
        let wish = self.app.wish();
        if wish.tab != self.tab {
            effects.extend(self.reload());
        } else if let Some(topic) = wish.topics.iter().find(|topic| !self.read.contains(topic)) {
            self.read.retain(|topic| wish.topics.contains(topic));
            self.read.push(topic.clone());
            let content = self.sources.read(topic);
            effects.extend(self.send(Message::Detail(topic.clone().into(), content.into())));
        }
        effects
    }

    pub fn reload(&mut self) -> Vec<Effect> {
        (self.tab, self.read) = (self.app.wish().tab, Vec::new());
        let snapshot = self.sources.snapshot(&self.tab, self.now);
        self.send(Message::Snapshot(snapshot.into()))
    }

    pub fn input(&mut self, event: Event) -> Vec<Effect> {
        self.send(Message::Input(event))
    }

    /// Keys as the config writes them, with spaces between.
    pub fn press(&mut self, keys: &str) -> Vec<Effect> {
        keys.split_whitespace().flat_map(|written| self.input(key(written))).collect()
    }

    pub fn after(&mut self, keys: &str) -> &mut Self {
        self.press(keys);
        self
    }

    /// Filters the list, which selects the best match.
    pub fn find(&mut self, words: &str) -> &mut Self {
        self.press("/");
        self.input(Event::Paste(words.into()));
        self.after("Enter")
    }

    pub fn click(&mut self, at: (u16, u16)) -> Vec<Effect> {
        self.input(mouse(MouseEventKind::Down(MouseButton::Left), at))
    }

    pub fn pass(&mut self, milliseconds: i64) -> &mut Self {
        self.now.0 += milliseconds;
        self.send(Message::Tick);
        self
    }

    #[track_caller]
    pub fn copied(&mut self, keys: &str) -> String {
        match &self.press(keys)[..] {
            [Effect::Copy(command)] => command.clone(),
            other => panic!("{keys} gave {other:?}\n{}", self.screen()),
        }
    }

    pub fn rows(&self) -> Vec<String> {
        ansi::rows(&self.buffer).iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    pub fn screen(&self) -> String {
        self.rows().join("\n")
    }

    pub fn shows(&self, words: &str) -> bool {
        self.screen().contains(words)
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Self {
        assert!(self.shows(words), "no {words:?} in\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, words: &str) -> &mut Self {
        assert!(!self.shows(words), "{words:?} in\n{}", self.screen());
        self
    }

    /// The column and row at which the words first show.
    #[track_caller]
    pub fn place_of(&self, words: &str) -> (u16, u16) {
        let within =
            |(y, row): (usize, &String)| Some((text::width(&row[..row.find(words)?]) as u16, y as u16));
        let found = self.rows().iter().enumerate().find_map(within);
        found.unwrap_or_else(|| panic!("no {words:?} in\n{}", self.screen()))
    }

    /// The first row that is under a cursor, as far as it is.
    pub fn selected(&self) -> String {
        let (style, Rect { width, height, .. }) = (self.look.style(Role::Selected), self.buffer.area);
        let is_selected = |cell: &&Cell| {
            cell.modifier.contains(style.add_modifier) && style.bg.is_none_or(|bg| bg == cell.bg)
        };
        let row =
            |y| (0..width).map(|x| &self.buffer[(x, y)]).filter(is_selected).map(Cell::symbol).collect();
        (2..height - 1).map(row).find(|row: &String| !row.is_empty()).unwrap_or_default()
    }

    #[track_caller]
    pub fn is_on(&mut self, words: &str) -> &mut Self {
        assert!(
            self.selected().contains(words),
            "on {:?}, not {words:?}\n{}",
            self.selected(),
            self.screen()
        );
        self
    }

    /// The numbers in a page's bottom border: where it is, and of how many.
    #[track_caller]
    pub fn position(&self) -> (usize, usize) {
        let numbers =
            |word: &str| word.split_once('/').and_then(|(at, of)| at.parse().ok().zip(of.parse().ok()));
        let rows = self.rows();
        let found =
            rows.iter().filter(|row| row.starts_with('╰')).flat_map(|row| row.split(' ')).find_map(numbers);
        found.unwrap_or_else(|| panic!("no position in\n{}", self.screen()))
    }

    /// The title of the open page starts so.
    #[track_caller]
    pub fn is_in(&mut self, title: &str) -> &mut Self {
        assert!(self.rows()[1].starts_with(&format!("╭─ {title}")), "not in {title:?}\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn is_at_the_cards(&mut self) -> &mut Self {
        self.sees("1 Agents")
    }
}
