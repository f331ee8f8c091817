//! Themes map roles, which say what a piece of text means, to styles.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::model::{Error, Kind, Result};
use crate::sys::config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, strum::EnumCount)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The ground under everything else.
    Text,
    Quiet,
    Strong,
    Id,
    Agent,
    Border,
    Focus,
    Heading,
    Key,
    Selected,
    Matched,
    Changed,
    Good,
    Warn,
    Bad,
    Attention,
    Alarm,
    Label,
    Open,
    Active,
    Closed,
    Busy,
    Idle,
    Critical,
    Upstream,
    Downstream,
    Code,
    Commit,
    Added,
    Removed,
    Hunk,
}

#[derive(Clone, Debug, Default)]
pub struct Theme([Style; <Role as strum::EnumCount>::COUNT]);

/// The class of the error for a name that no theme has.
pub const UNKNOWN: &str = "UnknownThemeError";

pub const BUILT_IN: [(&str, &str); 6] = [
    ("default", include_str!("../../themes/default.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
    ("mono", include_str!("../../themes/mono.toml")),
];

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Words(Style);

impl Theme {
    /// The default theme, patched by the built-in one of this name and then by the user's.
    pub fn load(name: &str, user_folder: Option<&Path>) -> Result<Self> {
        let built_in = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let name = built_in.map_or(name, |(known, _)| known);
        let own = user_folder.map(|folder| folder.join(format!("{name}.toml"))).filter(|file| file.exists());
        if built_in.is_none() && own.is_none() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            let message = format!("no theme {name:?}; there is {names}, or your own in themes/");
            return Err(Error::new(Kind::Usage, UNKNOWN, message));
        }
        let mut layers: Vec<HashMap<Role, Words>> = vec![config::parse_toml(BUILT_IN[0].1)?];
        layers.extend(
            built_in.filter(|_| name != "default").map(|(_, toml)| config::parse_toml(toml)).transpose()?,
        );
        layers.extend(own.map(|file| config::read_toml(&file)).transpose()?);
        let mut theme = Self::default();
        layers.into_iter().flatten().for_each(|(role, Words(style))| theme.0[role as usize] = style);
        Ok(theme)
    }

    pub fn style(&self, role: Role) -> Style {
        self.0[role as usize]
    }
}

impl TryFrom<String> for Words {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let text = text.to_lowercase();
        let (mut style, mut words) = (Style::new(), text.split_whitespace());
        let modifier = |word: &str| Modifier::from_name(&word.replace('-', "_").to_uppercase());
        while let Some(word) = words.next() {
            style = match (modifier(word), word.strip_prefix("no-").and_then(modifier)) {
                (Some(on), _) => style.add_modifier(on),
                (_, Some(off)) => style.remove_modifier(off),
                _ if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
                _ => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

fn colour(word: &str) -> std::result::Result<Color, String> {
    match word {
        "default" => Ok(Color::Reset),
        _ => word.parse().map_err(|_| format!("{word:?} is neither a colour nor an effect such as bold")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn luminance(colour: Option<Color>) -> f64 {
        let Some(Color::Rgb(r, g, b)) = colour else { panic!("{colour:?} is not a true colour") };
        let linear = |channel: u8| ((f64::from(channel) / 255.0 + 0.055) / 1.055).powf(2.4);
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b)
    }

    #[test]
    fn the_default_theme_has_every_role_and_true_colour_text_has_wcag_contrast() {
        let roles: HashMap<Role, Words> = config::parse_toml(BUILT_IN[0].1).unwrap();
        assert_eq!(roles.len(), <Role as strum::EnumCount>::COUNT);
        for name in ["dark", "light", "high-contrast", "colour-blind"] {
            let theme = Theme::load(name, None).unwrap();
            for &role in roles.keys().filter(|&&role| role != Role::Border) {
                let style = theme.style(Role::Text).patch(theme.style(role));
                let (fg, bg) = (luminance(style.fg) + 0.05, luminance(style.bg) + 0.05);
                assert!(fg.max(bg) / fg.min(bg) >= 4.5, "{name} {role:?}");
            }
        }
        assert!(Theme::load("mono", None).unwrap().0.iter().all(|style| style.fg.or(style.bg).is_none()));
    }

    #[test]
    fn a_users_file_patches_a_theme_and_its_mistakes_name_the_line() {
        let folder = tempfile::tempdir().unwrap();
        let load = |toml: &str| {
            std::fs::write(folder.path().join("dark.toml"), toml).unwrap();
            Theme::load("Dark", Some(folder.path()))
        };
        let theme = load("\u{feff}\r\nid = \"Red Italic on #010203\"\r\n").unwrap();
        assert_eq!(theme.style(Role::Id), Style::new().red().italic().bg(Color::Rgb(1, 2, 3)));
        assert_eq!(theme.style(Role::Good), Theme::load("dark", None).unwrap().style(Role::Good));
        assert!(load("\nid = \"blurple\"").unwrap_err().message.contains("line 2: \"blurple\""));
        assert!(load("\n\nids = \"red\"").unwrap_err().message.contains("line 3: unknown variant `ids`"));
    }
}
