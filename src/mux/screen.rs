//! What a pane shows right now, for telling an empty input box from a draft or a dialog.

use ansi_to_tui::IntoText;
use ratatui::style::Style;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    /// Empty until the program has set one.
    pub title: String,
    /// The column and row. A CLI that hides the cursor still keeps it where the typing goes.
    /// herdr does not say where it is.
    pub cursor: Option<(usize, usize)>,
    /// Unless it is known to be hidden.
    pub shows_cursor: bool,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// With no blanks at its end.
    pub text: String,
    /// Of each character.
    styles: Vec<Style>,
}

impl Screen {
    /// From a capture with its colours, and with no word of the cursor.
    pub fn new(title: &str, rows: &str) -> Self {
        let row = |line: ratatui::text::Line| Row {
            text: line.to_string().trim_end().into(),
            styles: line.spans.iter().flat_map(|span| span.content.chars().map(|_| span.style)).collect(),
        };
        Self {
            title: title.into(),
            cursor: None,
            shows_cursor: true,
            rows: rows.into_text().into_iter().flatten().map(row).collect(),
        }
    }

    /// The last row that passes the test.
    pub fn last(&self, test: impl Fn(&str) -> bool) -> Option<usize> {
        self.rows.iter().rposition(|row| test(&row.text))
    }

    /// Whether the letters and digits of `words` stand on it in order, however they were wrapped or boxed.
    pub fn holds(&self, words: &str) -> bool {
        let bare = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        self.rows.iter().map(|row| bare(&row.text)).collect::<String>().contains(&bare(words))
    }
}

impl Row {
    /// The styles of the characters that are not blank, from the given one on.
    pub fn inked(&self, from: usize) -> impl Iterator<Item = Style> {
        self.text
            .chars()
            .zip(&self.styles)
            .skip(from)
            .filter(|(c, _)| !c.is_whitespace())
            .map(|(_, style)| *style)
    }
}
