//! Where each card goes. Geometry only: nothing here draws.

use ratatui::layout::Rect;

use super::Card::{self, *};

/// The cards of each column, left to right and top to bottom.
pub type Columns = Vec<Vec<Card>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub columns: Columns,
    pub cards: Vec<(Card, Rect)>,
    /// How many cards there was no room for.
    pub culled: usize,
}

const BORDERS: usize = 2;
/// The first to go when the terminal is too short.
const CULL_ORDER: [Card; 10] =
    [Doctor, Recent, Workspaces, Tracks, Commits, Blocked, Activity, InProgress, Agents, Ready];
/// Any other arrangement keeps the cards in this order, and only moves the breaks between columns.
const FLOW: [Card; 10] =
    [Agents, Tracks, Workspaces, Doctor, Ready, InProgress, Blocked, Recent, Activity, Commits];

/// `items` has each card's number of rows, by digit. `previous` stays unless another arrangement
/// uses the room much better, so that cards do not hop about.
pub fn arrange(area: Rect, hidden: &[Card], items: &[usize; 10], previous: &Columns) -> Layout {
    let (height, whole) = (usize::from(area.height), standard(area.width));
    let count = whole.len();
    let standard = |cards: &[Card]| -> Columns {
        let kept = |column: &Vec<Card>| column.iter().copied().filter(|card| cards.contains(card)).collect();
        whole.iter().map(kept).filter(|column: &Vec<_>| !column.is_empty()).collect()
    };
    // The arrangements in which each card has a row for every item, up to `most`.
    let fitting = |cards: &[Card], most: fn(Card) -> usize| {
        // A card comes in only with a row to spare, so that one more item does not drive it out again.
        let is_new = |card| !previous.is_empty() && !previous.iter().flatten().any(|shown| shown == card);
        let spare = usize::from(cards.iter().any(is_new));
        let fits = |column: &Vec<Card>| {
            let now: usize = column.iter().map(|&card| items[card.digit()].clamp(1, most(card))).sum();
            let ever: usize = column.iter().map(|&card| most(card)).sum();
            BORDERS * column.len() + (now + spare).min(ever) <= height
        };
        let others = (count.min(2)..=count).rev().flat_map(|count| splits(cards, count.min(cards.len())));
        let mut candidates: Vec<_> = [standard(cards)].into_iter().chain(others).collect();
        candidates.retain(|columns| columns.iter().all(fits) || cards.len() <= 1);
        candidates
    };
    let mut cards: Vec<_> = FLOW.into_iter().filter(|card| !hidden.contains(card)).collect();
    let (wanted, mut culled) = (cards.len(), Vec::new());
    let mut candidates = fitting(&cards, least);
    for next_to_go in CULL_ORDER.into_iter().filter(|card| !hidden.contains(card)) {
        if !candidates.is_empty() {
            break;
        }
        cards.retain(|&card| card != next_to_go);
        culled.push(next_to_go);
        candidates = fitting(&cards, least);
    }
    // Rows that would stay blank go to a lesser card that is short enough for them.
    for lesser in culled.into_iter().rev().skip(1) {
        let more: Vec<_> = FLOW.into_iter().filter(|card| *card == lesser || cards.contains(card)).collect();
        let roomy = fitting(&more, weight);
        if !roomy.is_empty() {
            (cards, candidates) = (more, roomy);
        }
    }
    let standard = standard(&cards);
    let inertia = height * count / 8;
    let score = |columns: &&Columns| {
        let novelty =
            usize::from(*columns != previous) * inertia + usize::from(**columns != standard) * inertia / 2;
        // Fewer and wider columns are for a board that cannot fill them all.
        let (waste, used) =
            (columns.iter().map(|column| waste(column, height, items)).sum::<usize>(), columns.len().max(1));
        waste * count / used + count.saturating_sub(used) * inertia / 2 + novelty
    };
    let columns = candidates.iter().min_by_key(score).cloned().unwrap_or_default();
    Layout { cards: place(&columns, area, items), culled: wanted - cards.len(), columns }
}

/// The height at which the standard arrangement hides nothing of importance.
pub fn natural_height(width: u16, items: &[usize; 10]) -> usize {
    let height = |card: &Card| BORDERS + items[card.digit()].clamp(least(*card), weight(*card));
    standard(width).iter().map(|column| column.iter().map(height).sum()).max().unwrap_or(0)
}

fn standard(width: u16) -> Columns {
    let columns: &[&[Card]] = match width {
        ..120 => {
            &[&[Agents, Tracks, Ready, Activity, Workspaces, InProgress, Blocked, Recent, Doctor, Commits]]
        }
        120..180 => {
            &[&[Agents, Tracks, Workspaces, Doctor, Activity], &[Ready, InProgress, Blocked, Recent, Commits]]
        }
        180..240 => &[
            &[Agents, Tracks, Workspaces, Doctor],
            &[Ready, InProgress, Blocked, Recent],
            &[Activity, Commits],
        ],
        240.. => &[
            &[Agents, Tracks],
            &[Workspaces, Doctor],
            &[Ready, InProgress, Blocked, Recent],
            &[Activity, Commits],
        ],
    };
    columns.iter().map(|column| column.to_vec()).collect()
}

/// Every way to cut `cards` into two or more columns.
fn splits(cards: &[Card], count: usize) -> Vec<Columns> {
    let cuts =
        (1..1usize << cards.len().saturating_sub(1)).filter(|cuts| cuts.count_ones() as usize + 1 == count);
    let split = |cuts: usize| {
        let mut after = (0..).map(|position| cuts >> position & 1 == 1);
        cards.split_inclusive(|_| after.next() == Some(true)).map(<[_]>::to_vec).collect()
    };
    cuts.map(split).collect()
}

/// The rows that a card needs to be worth showing, if it has that many items.
fn least(card: Card) -> usize {
    match card {
        Agents | Ready | InProgress | Activity => 3,
        Doctor => 1,
        _ => 2,
    }
}

/// A card's share of the rows, which is also how many it takes to tell its story.
fn weight(card: Card) -> usize {
    match card {
        Agents => 24,
        Ready | InProgress => 14,
        Workspaces | Activity => 10,
        Blocked | Doctor => 8,
        Tracks | Recent | Commits => 6,
    }
}

/// The rows within each card's borders. They go to cards that hide items, and only then to the rest.
fn budgets(column: &[Card], height: usize, items: &[usize; 10]) -> Vec<usize> {
    let mut rows: Vec<_> = column.iter().map(|&card| items[card.digit()].clamp(1, least(card))).collect();
    for _ in rows.iter().sum::<usize>() + BORDERS * column.len()..height {
        let hunger = |&at: &usize| match items[column[at].digit()] {
            wanted if rows[at] < wanted => (0, rows[at] * 1000 / weight(column[at])),
            // Blank rows look like room to grow under a list, and like a hole under an empty card.
            0 => (2, usize::MAX - at),
            wanted => (1, rows[at] * 1000 / wanted),
        };
        (0..column.len()).min_by_key(hunger).into_iter().for_each(|at| rows[at] += 1);
    }
    rows
}

/// Blank rows, and items that matter but are hidden.
fn waste(column: &[Card], height: usize, items: &[usize; 10]) -> usize {
    let inner = height.saturating_sub(BORDERS * column.len());
    let sum = |most: fn(Card) -> usize| {
        column.iter().map(|&card| items[card.digit()].clamp(1, most(card))).sum::<usize>()
    };
    inner.saturating_sub(sum(|_| usize::MAX >> 8)) + sum(weight).saturating_sub(inner) / 2
}

fn place(columns: &Columns, area: Rect, items: &[usize; 10]) -> Vec<(Card, Rect)> {
    let (mut placed, mut x, count) = (Vec::new(), area.x, columns.len() as u16);
    for (position, column) in (0..).zip(columns) {
        let (width, mut y) = (area.width / count + u16::from(position < area.width % count), area.y);
        for (&card, rows) in column.iter().zip(budgets(column, area.height.into(), items)) {
            let rect = Rect::new(x, y, width, (rows + BORDERS) as u16).intersection(area);
            placed.push((card, rect));
            y += rect.height;
        }
        x += width;
    }
    placed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_tile_the_area_at_any_size() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let area = Rect::new(0, 2, random.u16(1..300), random.u16(1..90));
            let items = std::array::from_fn(|_| random.usize(..4) * random.usize(..40));
            let hidden: Vec<_> = Card::ALL[1..].iter().copied().filter(|_| random.u8(..4) == 0).collect();
            let Layout { cards, culled, .. } = arrange(area, &hidden, &items, &Vec::new());
            assert_eq!(cards.iter().map(|(_, rect)| rect.area()).sum::<u32>(), area.area());
            assert_eq!(cards.len() + culled + hidden.len(), 10);
        }
    }

    #[test]
    fn a_small_terminal_keeps_the_three_cards_that_matter_most() {
        let shown = arrange(Rect::new(0, 0, 80, 19), &[], &[50; 10], &Vec::new()).columns;
        assert_eq!(shown, [[Agents, Ready, InProgress]]);
    }
}
