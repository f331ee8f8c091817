//! The README's picture: a real frame in the dark theme, written as SVG.

use mu::view::theme::Theme;
use mu::view::{ansi, text};
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier};

use super::fixture::dashboard_with;
use crate::generated;

const CELL: (usize, usize) = (8, 18);
const MARGIN: usize = 10;

#[test]
fn the_picture_in_the_readme_is_current() {
    let mut mu = dashboard_with(|options| options.look.theme = Theme::load("dark", None).unwrap());
    generated::check("docs/dashboard.svg", &svg(&mu.resize(132, 40).buffer));
}

fn svg(buffer: &Buffer) -> String {
    let (width, height) = (
        usize::from(buffer.area.width) * CELL.0 + 2 * MARGIN,
        usize::from(buffer.area.height) * CELL.1 + 2 * MARGIN,
    );
    let ground = buffer[(0, 0)].bg;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"13.3\" \
         font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{ground}\"/>\n"
    );
    for (row, line) in ansi::rows(buffer).iter().enumerate() {
        let (mut x, y) = (MARGIN, MARGIN + row * CELL.1);
        for span in &line.spans {
            let (ink, fill) = (span.style.fg.unwrap_or(Color::White), span.style.bg.unwrap_or(ground));
            if fill != ground {
                svg += &format!(
                    "<rect x=\"{x}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"2\" fill=\"{fill}\"/>",
                    y + 1,
                    span.width() * CELL.0,
                    CELL.1 - 2
                );
            }
            // Each word is placed, and borders are drawn as lines, so that no font can shift anything.
            let weight =
                if span.style.add_modifier.contains(Modifier::BOLD) { " font-weight=\"bold\"" } else { "" };
            let (letters, mut path): (Vec<_>, _) = (span.content.chars().collect(), String::new());
            for word in letters.chunk_by(|a, b| a.is_ascii_graphic() && b.is_ascii_graphic()) {
                let words = String::from_iter(word);
                let width = text::width(&words) * CELL.0;
                match stroke(word[0]) {
                    Some(stroke) => path += &format!("M{x} {y}{stroke}"),
                    None if words == " " => {}
                    None => {
                        let words = words.replace('&', "&amp;").replace('<', "&lt;");
                        svg += &format!(
                            "<text x=\"{x}\" y=\"{}\" textLength=\"{width}\" fill=\"{ink}\"{weight}>{words}</text>",
                            y + 14
                        );
                    }
                }
                x += width;
            }
            if !path.is_empty() {
                svg += &format!("<path d=\"{path}\" fill=\"none\" stroke=\"{ink}\"/>");
            }
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

/// A path from the top left of the cell.
fn stroke(letter: char) -> Option<&'static str> {
    Some(match letter {
        '─' => "m0 9.5h8",
        '│' => "m4.5 0v18",
        '╭' => "m4.5 18v-5q0-3.5 3.5-3.5",
        '╮' => "m4.5 18v-4q0-4.5-4.5-4.5",
        '╰' => "m4.5 0v6q0 3.5 3.5 3.5",
        '╯' => "m4.5 0v5q0 4.5-4.5 4.5",
        _ => return None,
    })
}
