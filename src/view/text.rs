//! Measuring, cutting and wrapping text by the cells that it takes on a terminal.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::text;

pub fn width(words: &str) -> usize {
    if words.is_ascii() { words.len() } else { words.width() }
}

/// One line with no controls, and with nothing whose width terminals disagree on: a joined or
/// recoloured emoji is reduced to its first character, and a flag to its two letters.
pub fn displayable(words: &str) -> Cow<'_, str> {
    let safe = text::line(words);
    if safe.is_ascii() {
        return safe;
    }
    let settle = |cluster| {
        let cluster: &str = cluster;
        let one_by_one: usize = cluster.chars().filter_map(UnicodeWidthChar::width).sum();
        let agreed = cluster.width() == one_by_one
            && !cluster.contains(['\u{fe0f}', '\u{200d}'])
            && cluster.len() <= 16;
        let kept = if agreed { cluster } else { &cluster[..cluster.ceil_char_boundary(1)] };
        if kept.width() == 0 { "" } else { kept }
    };
    let spell = |c| match c {
        '🇦'..='🇿' => char::from(b'A' + (u32::from(c) - u32::from('🇦')) as u8),
        _ => c,
    };
    safe.graphemes(true).map(settle).flat_map(str::chars).map(spell).collect::<String>().into()
}

/// The longest start of `words` that fits.
pub fn head(words: &str, room: usize) -> &str {
    if words.is_ascii() {
        return &words[..room.min(words.len())];
    }
    let mut used = 0;
    let past = words.grapheme_indices(true).find(|(_, cluster)| {
        used += cluster.width();
        used > room
    });
    past.map_or(words, |(end, _)| &words[..end])
}

/// Cuts the end, and marks the cut.
pub fn clip(line: Line<'static>, room: usize, ellipsis: &'static str) -> Line<'static> {
    if line.width() <= room {
        return line;
    }
    let (mut spans, mut left) = (Vec::new(), room.saturating_sub(1));
    for span in line.spans {
        let kept = head(&span.content, left);
        if kept.len() < span.content.len() {
            spans.push(Span::styled(format!("{kept}{}", if room > 0 { ellipsis } else { "" }), span.style));
            break;
        }
        left -= width(kept);
        spans.push(span);
    }
    Line::from(spans).style(line.style)
}

/// Without its first cells.
pub fn skip(line: Line<'static>, mut cells: usize) -> Line<'static> {
    let rest = |span: Span<'static>| {
        let (mut words, mut gap) = (&*span.content, 0);
        while let Some(cluster) = words.graphemes(true).next().filter(|_| cells > 0) {
            (words, gap) = (&words[cluster.len()..], cluster.width().saturating_sub(cells));
            cells = cells.saturating_sub(cluster.width());
        }
        Span::styled(" ".repeat(gap) + words, span.style)
    };
    line.spans.into_iter().map(rest).collect()
}

/// Cuts the middle, since ids tend to differ at their ends.
pub fn shorten(words: &str, room: usize, ellipsis: &str) -> String {
    if width(words) <= room {
        return words.into();
    }
    let start = head(words, room * 2 / 5);
    let room_after = room.saturating_sub(width(start) + 1);
    let end = words.grapheme_indices(true).map(|(at, _)| &words[at..]).find(|end| width(end) <= room_after);
    format!("{start}{ellipsis}{}", end.unwrap_or_default())
}

/// Breaks at spaces where it can. Each line after the first starts with `indent`.
pub fn wrap(line: Line<'static>, room: usize, indent: &[Span<'static>]) -> Vec<Line<'static>> {
    let margin: usize = indent.iter().map(Span::width).sum();
    let room = room.max(margin + 2);
    if line.width() <= room {
        return vec![line];
    }
    let (mut lines, mut current, mut used) = (Vec::new(), Vec::new(), 0);
    for span in &line.spans {
        for mut word in span.content.split_inclusive(' ') {
            loop {
                let fitting = head(word, room.saturating_sub(used));
                let fits = fitting.len() >= word.trim_end().len();
                let fits_alone = head(word, room - margin).len() >= word.trim_end().len();
                if fits || !fits_alone {
                    let taken = if fitting.is_empty() && used <= margin {
                        &word[..word.ceil_char_boundary(1)]
                    } else {
                        fitting
                    };
                    push(&mut current, taken, span.style);
                    used += width(taken);
                    word = &word[taken.len()..];
                }
                if fits {
                    break;
                }
                lines.push(Line::from(std::mem::replace(&mut current, indent.to_vec())));
                used = margin;
            }
        }
    }
    lines.push(current.into());
    lines
}

/// Adds to the last span if it has the same style.
pub fn push(spans: &mut Vec<Span<'static>>, words: &str, style: Style) {
    match spans.last_mut().filter(|last| last.style == style) {
        Some(last) => last.content.to_mut().push_str(words),
        None => spans.push(Span::styled(words.to_owned(), style)),
    }
}

pub fn spaces(cells: usize) -> Span<'static> {
    Span::raw(" ".repeat(cells))
}

/// At most three cells, however large or small.
pub fn roi(value: f64) -> String {
    match value {
        ..9.95 => format!("{value:.1}").trim_end_matches(".0").into(),
        ..999.5 => format!("{value:.0}"),
        _ => format!("{:.0}k", (value / 1000.0).min(99.0)),
    }
}

/// In the largest unit that it has two of.
pub fn duration(milliseconds: i64) -> String {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)];
    let (unit, size) = units.into_iter().find(|(_, size)| milliseconds >= 2 * size).unwrap_or(("s", 1000));
    format!("{:.0}{unit}", milliseconds as f64 / size as f64)
}

/// To two decimals at most.
pub fn days(value: f64) -> String {
    format!("{}d", (value * 100.0).round() / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HARD: &str =
        "日本語のタイトル e\u{301}\u{301} ♻\u{fe0f} 👩\u{200d}💻 👍🏽 🇯🇵 a\tb \x1b[31m averyveryverylongword";

    #[test]
    fn nothing_overflows_and_wrapping_loses_nothing() {
        let safe = displayable(HARD).into_owned();
        assert!(safe.contains("♻ 👩 👍 JP a b ␛[31m"), "{safe}");
        for room in 0..80 {
            assert!(clip(Line::from(safe.clone()), room, "…").width() <= room);
            assert!(width(&shorten(&safe, room.max(1), "…")) <= room.max(1));
            let lines = wrap(Line::from(safe.clone()), room, &[spaces(2)]);
            assert!(lines.iter().all(|line| line.width() <= room.max(4)), "{room}");
            assert_eq!(
                lines.iter().map(Line::to_string).collect::<String>().replace(' ', ""),
                safe.replace(' ', "")
            );
        }
    }
}
