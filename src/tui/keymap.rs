//! The one table of bindings, behind dispatch, the footer, the help and `docs/keys.md`.

use super::Chord;
use crate::model::Result;
use crate::sys::Config;
use crate::sys::config::Keys;
use crate::view::Card;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Toggle(Card),
    Popup(Card),
    Needs,
    Graph,
    AllTasks,
    Wall,
    Timeline,
    Replay,
    Messages,
    Find,
    FocusLeft,
    FocusDown,
    FocusUp,
    FocusRight,
    Open,
    Unfocus,
    NextTab,
    PreviousTab,
    ClearFooter,
    Quit,
    Down,
    Up,
    Top,
    Bottom,
    HalfDown,
    HalfUp,
    PageDown,
    PageUp,
    Drill,
    Back,
    Yank,
    ChooseYank,
    Filter,
    Accept,
    Cancel,
    Erase,
    EraseAll,
    NextMatch,
    PreviousMatch,
    ShowOpen,
    ShowInProgress,
    ShowClosed,
    ShowParked,
    ShowDropped,
    CycleBlocked,
    CycleSort,
    Fold,
    Unfold,
    Left,
    Right,
    Forest,
    ShowInGraph,
    ShowFinished,
    EveryEdge,
    PanLeft,
    PanDown,
    PanUp,
    PanRight,
    ZoomIn,
    ZoomOut,
    Earlier,
    Later,
    StepBack,
    StepOn,
    ScrubBack,
    ScrubOn,
    FirstStep,
    LastStep,
    LastLooked,
    EndReplay,
    Go,
    Attach,
    YankClose,
    Snooze,
    Lazygit,
    Tuicr,
    NextFile,
    PreviousFile,
    NextHunk,
    PreviousHunk,
    Faster,
    Slower,
    DefaultTick,
    Pause,
    Refresh,
    Help,
    Suspend,
    Redraw,
    Exit,
}

/// Where a binding applies. Several can at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Place {
    /// The live cards.
    Dashboard,
    /// The cards of a replay.
    #[strum(serialize = "past cards")]
    Past,
    /// Either of those.
    #[strum(serialize = "dashboard")]
    Cards,
    /// Any page of a replay.
    Replay,
    Popup,
    List,
    Filter,
    Find,
    /// A filter or find.
    Typing,
    #[strum(serialize = "a task")]
    Task,
    /// The graph, the wall and the timeline.
    #[strum(serialize = "views")]
    Grid,
    Timeline,
    Forest,
    #[strum(serialize = "task lists")]
    Tasks,
    #[strum(serialize = "all tasks")]
    AllTasks,
    Graph,
    #[strum(serialize = "an agent")]
    Agent,
    #[strum(serialize = "needs you")]
    Needs,
    #[strum(serialize = "a commit")]
    Commit,
    #[strum(serialize = "a diff")]
    Diff,
    /// Anywhere but in a filter that is being typed.
    Anywhere,
    Always,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub action: Action,
    pub place: Place,
    pub keys: Vec<Chord>,
    pub help: String,
    /// The word for the footer, if it is worth a place there.
    pub hint: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Keymap {
    pub bindings: Vec<Binding>,
}

/// Place, action, keys, footer word, help. The footer keeps this order.
#[rustfmt::skip]
const TABLE: &[(Place, Action, &str, &str, &str)] = {
    use {Action as A, Place::*};
    &[
        (Dashboard, A::Open, "Enter", "open", "Open the focused card"),
        (Dashboard, A::Needs, "n", "needs you", "List what needs you"),
        (Past, A::Earlier, "Left h", "earlier", "Go one step back"),
        (Past, A::Later, "Right l", "later", "Go one step on"),
        (Cards, A::Graph, "g", "graph", "Show the plan as a graph"),
        (Cards, A::AllTasks, "t", "tasks", "List all tasks"),
        (Dashboard, A::Wall, "w", "wall", "Show every agent's pane on the wall"),
        (Dashboard, A::Timeline, "T", "timeline", "Show the timeline, the burn-up chart and the estimate"),
        (Dashboard, A::Replay, "R", "replay", "Replay the history, from when you last looked"),
        (Dashboard, A::Messages, "m", "messages", "List the messages, thread by thread"),
        (Dashboard, A::FocusLeft, "Left h", "", "Focus the card to the left"),
        (Dashboard, A::FocusDown, "Down j", "", "Focus the card below"),
        (Dashboard, A::FocusUp, "Up k", "", "Focus the card above"),
        (Dashboard, A::FocusRight, "Right l", "", "Focus the card to the right"),
        (Dashboard, A::Unfocus, "Esc", "", "Drop the focus"),
        (Dashboard, A::NextTab, "Tab", "", "Go to the next workstream"),
        (Dashboard, A::PreviousTab, "Shift+Tab", "", "Go to the previous workstream"),
        (Dashboard, A::ClearFooter, "c", "", "Clear the footer"),
        (Agent, A::Attach, "a", "attach", "Jump to the agent's pane"),
        (Agent, A::YankClose, "x", "", "Copy the command that closes the agent"),
        (Needs, A::Snooze, "z", "snooze", "Keep it out of the strip for 30 minutes, or bring it back"),
        (Commit, A::Tuicr, "t", "tuicr", "Review the commit in tuicr"),
        (Commit, A::Lazygit, "l", "lazygit", "Open lazygit in its repository"),
        (Diff, A::NextFile, "f }", "file", "Go to the next file"),
        (Diff, A::PreviousFile, "F {", "", "Go to the previous file"),
        (Diff, A::NextHunk, "n ]", "hunk", "Go to the next hunk"),
        (Diff, A::PreviousHunk, "N [", "", "Go to the previous hunk"),
        (Forest, A::Fold, "Left h", "fold", "Fold the branch, or go to its parent"),
        (Forest, A::Unfold, "Right l", "unfold", "Unfold the branch"),
        (Grid, A::Left, "Left h", "", "Move left: to a blocker, or an earlier task"),
        (Grid, A::Right, "Right l", "", "Move right: to a dependent, or a later task"),
        (Graph, A::Forest, "v", "forest", "Switch to the forest"),
        (Task, A::ShowInGraph, "v", "graph", "Show the task in the graph"),
        (Graph, A::ShowFinished, "f", "finished", "Unfold finished work, or fold it away"),
        (Graph, A::EveryEdge, "e", "", "Draw the shortcuts of a tangled track too, or only name them"),
        (Graph, A::PanLeft, "H", "", "Pan left"),
        (Graph, A::PanDown, "J", "", "Pan down"),
        (Graph, A::PanUp, "K", "", "Pan up"),
        (Graph, A::PanRight, "L", "", "Pan right"),
        (Timeline, A::ZoomIn, "i", "zoom in", "Show a shorter time"),
        (Timeline, A::ZoomOut, "o", "out", "Show a longer time"),
        (Replay, A::StepBack, ",", "step back", "Go one step back"),
        (Replay, A::StepOn, ".", "on", "Go one step on"),
        (Replay, A::ScrubBack, "<", "scrub back", "Go many steps back"),
        (Replay, A::ScrubOn, ">", "on", "Go many steps on"),
        (Replay, A::FirstStep, "[", "", "Go to the first step"),
        (Replay, A::LastStep, "]", "", "Go to the latest step"),
        (Replay, A::LastLooked, "'", "", "Go to when you last looked"),
        (List, A::Drill, "Enter", "open", "Open the row"),
        (List, A::Filter, "/", "filter", "Filter the rows"),
        (Anywhere, A::Find, ": Ctrl+P", "find", "Find a task, note, agent, workstream or action"),
        (Anywhere, A::Yank, "y", "copy", "Copy the command of the row, or of a card's first"),
        (Popup, A::ChooseYank, "Y", "commands", "Choose among all the row's commands"),
        (Popup, A::Down, "Down j", "", "Move down"),
        (Popup, A::Up, "Up k", "", "Move up"),
        (Popup, A::Top, "g Home", "", "Go to the top"),
        (Popup, A::Bottom, "G End", "", "Go to the bottom"),
        (Popup, A::HalfDown, "Ctrl+D", "", "Move down half a page"),
        (Popup, A::HalfUp, "Ctrl+U", "", "Move up half a page"),
        (Popup, A::PageDown, "PgDn", "", "Move down a page"),
        (Popup, A::PageUp, "PgUp", "", "Move up a page"),
        (Tasks, A::ShowOpen, "o", "", "Show or hide OPEN tasks"),
        (Tasks, A::ShowInProgress, "i", "", "Show or hide IN_PROGRESS tasks"),
        (Tasks, A::ShowClosed, "c", "", "Show or hide CLOSED tasks"),
        (Tasks, A::ShowParked, "p", "", "Show or hide parked tasks"),
        (Tasks, A::ShowDropped, "w", "", "Show or hide tasks that were closed but not done"),
        (AllTasks, A::CycleBlocked, "b", "", "Blocked tasks: all, only, or hidden"),
        (AllTasks, A::CycleSort, "s", "", "Sort by ROI, recency, age or id"),
        (Filter, A::Accept, "Enter", "keep", "Keep the filter and go back to the rows"),
        (Find, A::Go, "Enter", "go", "Go to what was found"),
        (Typing, A::Cancel, "Esc", "cancel", "Clear the filter, or leave find"),
        (Typing, A::Erase, "Backspace Ctrl+H", "", "Erase a character"),
        (Typing, A::EraseAll, "Ctrl+U", "", "Erase the whole filter"),
        (Typing, A::NextMatch, "Down Ctrl+N", "", "Move to the next match"),
        (Typing, A::PreviousMatch, "Up Ctrl+P", "", "Move to the previous match"),
        (Anywhere, A::Faster, "+", "", "Look for changes more often"),
        (Anywhere, A::Slower, "-", "", "Look for changes less often"),
        (Anywhere, A::DefaultTick, "=", "", "Look for changes every 50 ms again"),
        (Anywhere, A::Pause, "Space", "", "Pause or resume"),
        (Anywhere, A::Refresh, "r F5", "", "Read everything again now"),
        (Anywhere, A::Help, "? F1", "help", "Show the keys and symbols"),
        (Popup, A::Back, "Esc q", "back", "Go back one level"),
        (Past, A::EndReplay, "Esc q R", "present", "Return to the present"),
        (Dashboard, A::Quit, "q", "quit", "Quit"),
        (Always, A::Suspend, "Ctrl+Z", "", "Suspend"),
        (Always, A::Redraw, "Ctrl+L", "", "Redraw the screen"),
        (Always, A::Exit, "Ctrl+C", "", "Quit from anywhere"),
    ]
};

/// The places that can apply together, within which no key may mean two things.
const TOGETHER: [&[Place]; 11] = {
    use Place::*;
    [
        Place::AT_THE_CARDS,
        &[Past, Cards, Replay, Anywhere, Always],
        &[Filter, Typing, Always],
        &[Find, Typing, Always],
        &[Popup, List, Tasks, AllTasks, Task, Agent, Replay, Anywhere, Always],
        &[Popup, List, Tasks, Forest, Task, Agent, Replay, Anywhere, Always],
        &[Popup, List, Tasks, Graph, Grid, Agent, Replay, Anywhere, Always],
        &[Popup, List, Timeline, Grid, Task, Agent, Anywhere, Always],
        &[Popup, List, Needs, Agent, Anywhere, Always],
        &[Popup, List, Commit, Anywhere, Always],
        &[Popup, Commit, Diff, Anywhere, Always],
    ]
};

/// What Shift and each digit type on a US keyboard, which is all that most terminals report.
const SHIFTED: &[u8; 10] = b")!@#$%^&*(";

impl Keymap {
    /// A key that the config gives to one action is taken from any default that it would clash with.
    pub fn new(config: &Config) -> Result<Self> {
        let mut keymap = Self::default();
        let mut rebound: Vec<usize> = Vec::new();
        for (name, keys) in &config.keys {
            let mistake = |message| Config::mistake(name, message);
            let at = keymap
                .bindings
                .iter()
                .position(|binding| binding.name().eq_ignore_ascii_case(name.get_ref()));
            let at = at.ok_or_else(|| {
                mistake(format!("unknown action `{}`; the help lists their names", name.get_ref()))
            })?;
            let written = match keys {
                Keys::One(key) => std::slice::from_ref(key),
                Keys::Many(keys) => keys,
            };
            let keys: Vec<Chord> =
                written.iter().map(|key| key.parse().map_err(mistake)).collect::<Result<_>>()?;
            let place = keymap.bindings[at].place;
            for (index, other) in
                keymap.bindings.iter_mut().enumerate().filter(|(_, other)| place.meets(other.place))
            {
                if let Some(key) =
                    other.keys.iter().find(|key| keys.contains(key)).filter(|_| rebound.contains(&index))
                {
                    return Err(mistake(format!(
                        "{key} is given to both {} and {}",
                        other.name(),
                        name.get_ref()
                    )));
                }
                other.keys.retain(|key| !keys.contains(key));
            }
            keymap.bindings[at].keys = keys;
            rebound.push(at);
        }
        Ok(keymap)
    }

    pub fn action(&self, places: &[Place], chord: Chord) -> Option<Action> {
        self.within(places).find(|binding| binding.keys.contains(&chord)).map(|binding| binding.action)
    }

    pub fn within(&self, places: &[Place]) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().filter(|binding| places.contains(&binding.place))
    }

    /// The key to name on screen, unless the action has none.
    pub fn key(&self, action: Action) -> Option<Chord> {
        self.bindings.iter().find(|binding| binding.action == action)?.keys.first().copied()
    }
}

impl Default for Keymap {
    fn default() -> Self {
        let binding = |place, action, keys: &str, hint: &'static str, help: String| Binding {
            action,
            place,
            keys: keys.split(' ').filter_map(|key| key.parse().ok()).collect(),
            help,
            hint: Some(hint).filter(|hint| !hint.is_empty()),
        };
        let mut bindings: Vec<_> = TABLE
            .iter()
            .map(|&(place, action, keys, hint, help)| binding(place, action, keys, hint, help.into()))
            .collect();
        let cards =
            || Card::ALL[1..].iter().chain(&Card::ALL[..1]).map(|&card| (card, card.digit(), card.title()));
        let popups = cards().map(|(card, digit, title)| {
            let keys = format!("Shift+{digit} {}", char::from(SHIFTED[digit]));
            binding(Place::Cards, Action::Popup(card), &keys, "", format!("Open {title}"))
        });
        let toggles = cards().map(|(card, digit, title)| {
            binding(
                Place::Dashboard,
                Action::Toggle(card),
                &digit.to_string(),
                "",
                format!("Show or hide {title}"),
            )
        });
        let after_the_dashboard = bindings.iter().take_while(|binding| binding.place != Place::Agent).count();
        bindings.splice(after_the_dashboard..after_the_dashboard, popups.chain(toggles).collect::<Vec<_>>());
        Self { bindings }
    }
}

impl Binding {
    /// Its key in the config's `[keys]`.
    pub fn name(&self) -> String {
        let name: &str = self.action.into();
        match self.action {
            Action::Toggle(card) | Action::Popup(card) => format!("{name}-{}", card.digit()),
            _ => name.into(),
        }
    }

    pub fn key_names(&self) -> Vec<String> {
        self.keys.iter().map(Chord::to_string).collect()
    }
}

impl Place {
    pub const AT_THE_CARDS: &[Self] = &[Self::Dashboard, Self::Cards, Self::Anywhere, Self::Always];

    fn meets(self, other: Self) -> bool {
        TOGETHER.iter().any(|places| places.contains(&self) && places.contains(&other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::config::parse_toml;

    #[test]
    fn every_default_key_parses_and_none_clashes() {
        let keymap = Keymap::default();
        for (_, action, keys, ..) in TABLE {
            let binding = keymap.bindings.iter().find(|binding| binding.action == *action).unwrap();
            assert_eq!(binding.key_names().join(" "), *keys);
        }
        for places in TOGETHER {
            for binding in keymap.within(places) {
                binding
                    .keys
                    .iter()
                    .for_each(|&key| assert_eq!(keymap.action(places, key), Some(binding.action), "{key}"));
            }
        }
    }

    #[test]
    fn a_rebound_key_displaces_a_default_but_not_another_choice() {
        let with = |keys: &str| Keymap::new(&parse_toml(&format!("[keys]\n{keys}")).unwrap());
        let keymap = with("yank = [\"j\", \"н\"]").unwrap();
        let action = |key: &str| keymap.action(&[Place::Popup, Place::Anywhere], key.parse().unwrap());
        assert_eq!(
            ["j", "н", "y", "Down"].map(action),
            [Some(Action::Yank), Some(Action::Yank), None, Some(Action::Down)]
        );
        let keymap = with("back = \"j\"").unwrap();
        assert_eq!(keymap.action(&[Place::Dashboard], "j".parse().unwrap()), Some(Action::FocusDown));
        assert!(with("yank = \"e\"\nback = \"e\"").unwrap_err().message.contains("both back and yank"));
        assert!(with("yonk = \"e\"").unwrap_err().message.contains("unknown action `yonk`"));
    }
}
