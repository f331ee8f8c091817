//! Draws the tabs, the strip and the cards, for the live dashboard and for `mu state` alike.

use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use super::canvas::{body, frame, paint, split};
use super::cards::Size;
pub use super::header::spread;
use super::layout::{self, Columns, Layout};
use super::{Card, Look, Role, Scene, Table, header, text};
use crate::board::Need;

/// What the viewer has chosen, as opposed to what the board holds.
#[derive(Default)]
pub struct Settings<'a> {
    pub tabs: &'a [String],
    /// A word that marks the whole screen, such as DEMO.
    pub label: Option<&'a str>,
    pub needs: &'a [Need],
    pub hidden: &'a [Card],
    pub focus: Option<Card>,
    pub previous: Columns,
    /// The keys to name on screen: for the list of needs, and by digit for each card's popup.
    pub needs_key: Option<String>,
    pub popup_keys: [Option<String>; 10],
}

/// Where things were drawn, for the mouse and for moving the focus.
#[derive(Clone, Debug, Default)]
pub struct Drawn {
    pub tabs: Vec<(usize, Rect)>,
    pub strip: Rect,
    pub layout: Layout,
}

pub fn draw(buffer: &mut Buffer, area: Rect, scene: Scene, settings: &Settings) -> Drawn {
    let (tabs, below) = draw_tabs(buffer, area, scene, settings);
    let lines = header::strip(
        scene,
        settings.needs,
        usize::from(area.width).saturating_sub(1),
        settings.needs_key.as_deref(),
    );
    let (strip, rest) = split(below, lines.len());
    paint(buffer, strip, lines);
    Drawn { tabs, strip, layout: draw_cards(buffer, rest, scene, settings) }
}

pub fn draw_cards(buffer: &mut Buffer, area: Rect, scene: Scene, settings: &Settings) -> Layout {
    let tables: Vec<_> = Card::ALL.iter().map(|card| card.table(scene, Size::Card)).collect();
    let layout = layout::arrange(
        area,
        settings.hidden,
        &std::array::from_fn(|digit| tables[digit].len),
        &settings.previous,
    );
    for &(card, rect) in &layout.cards {
        draw_card(buffer, rect, card, &tables[card.digit()], scene.look, settings);
    }
    layout
}

/// For a popup on an empty database, which is most likely not the one that was meant.
pub fn draw_vacancy(buffer: &mut Buffer, area: Rect, look: &Look, database: &Path) {
    let area = area.inner(Margin::new(1, 1));
    let lines = [
        look.line(Role::Warn, format!("There is no workstream in {}", database.display())),
        Line::default(),
        look.line(
            Role::Text,
            "If yours are elsewhere, give tmux the MU_STATE_DIR or MU_DB_PATH of your shell:",
        ),
        look.line(Role::Code, "tmux set-environment -g MU_STATE_DIR \"$MU_STATE_DIR\""),
    ];
    paint(buffer, area, lines.into_iter().flat_map(|line| text::wrap(line, area.width.into(), &[])));
}

/// The rows that `draw` needs to hide nothing of importance.
pub fn natural_height(scene: Scene, width: u16) -> usize {
    let items = std::array::from_fn(|digit| Card::ALL[digit].table(scene, Size::Card).len);
    1 + scene.overview.needs.len().min(3) + layout::natural_height(width, &items)
}

/// The first row. Returns where each tab is, and the area below.
pub fn draw_tabs(
    buffer: &mut Buffer,
    area: Rect,
    scene: Scene,
    settings: &Settings,
) -> (Vec<(usize, Rect)>, Rect) {
    let (look, room, mut tabs) = (scene.look, usize::from(area.width).saturating_sub(1), Vec::new());
    let mut left = Line::from(text::spaces(1));
    left.extend(
        settings
            .label
            .into_iter()
            .flat_map(|label| [look.span(Role::Label, format!(" {label} ")), text::spaces(1)]),
    );
    for (tab, span) in
        header::tabs(scene, settings.tabs, settings.needs, room.saturating_sub(left.width() + 14))
    {
        let rect = Rect::new(area.x.saturating_add(left.width() as u16), area.y, span.width() as u16, 1);
        tabs.extend(tab.map(|tab| (tab, rect)));
        left.push_span(span);
    }
    left.extend(header::executor(scene).filter(|word| left.width() + word.width() < room));
    let progress = header::progress(scene, room.saturating_sub(left.width() + 2));
    paint(buffer, area, [spread(left, progress, room, look)]);
    (tabs, split(area, 1).1)
}

fn draw_card(buffer: &mut Buffer, area: Rect, card: Card, table: &Table, look: &Look, settings: &Settings) {
    let focused = settings.focus == Some(card);
    let rows = usize::from(area.height.saturating_sub(2));
    let name = look.span(if focused { Role::Focus } else { Role::Heading }, card.title());
    let title = [
        vec![look.span(Role::Key, format!("{} ", card.digit()))],
        look.dotted([vec![name], table.summary.clone()].concat()),
    ];
    let more = (table.len > rows).then(|| look.quiet(format!("+{} more", table.len - rows)));
    let key =
        settings.popup_keys[card.digit()].as_ref().filter(|_| more.is_some()).map(|key| look.quiet(key));
    let inner = frame(buffer, area, look, focused, title.concat(), look.dotted(more.into_iter().chain(key)));
    paint(buffer, inner, body(table, 0..table.len.min(rows), inner.width, look));
}
