//! A key with its modifiers, as it is written in the config and shown on screen.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chord {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT), ("Shift", KeyModifiers::SHIFT)];
const NAMES: [(&str, KeyCode); 15] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
];

impl Chord {
    /// Terminals report one keystroke in several ways; this is the one form that is compared.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let (shift, alt_gr) = (KeyModifiers::SHIFT, KeyModifiers::CONTROL | KeyModifiers::ALT);
        let (code, modifiers) = match code {
            KeyCode::BackTab => (KeyCode::Tab, modifiers | shift),
            KeyCode::Char(_) if modifiers.contains(alt_gr) => (code, KeyModifiers::NONE),
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
                (KeyCode::Char(c.to_ascii_lowercase()), modifiers - shift)
            }
            KeyCode::Char(c) if modifiers.contains(shift) && !c.is_ascii_digit() => {
                (KeyCode::Char(c.to_uppercase().next().unwrap_or(c)), modifiers - shift)
            }
            _ => (code, modifiers),
        };
        Self { code, modifiers }
    }

    /// The character that it types into a field.
    pub fn text(self) -> Option<char> {
        self.code.as_char().filter(|c| !c.is_control() && (self.modifiers - KeyModifiers::SHIFT).is_empty())
    }
}

impl From<KeyEvent> for Chord {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let (mut rest, mut modifiers) = (written, KeyModifiers::NONE);
        while let Some((start, after)) = rest.split_once(['+', '-'])
            && let Some((_, modifier)) = MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(start))
        {
            (rest, modifiers) = (after, modifiers | *modifier);
        }
        let named = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
        let function = rest
            .strip_prefix(['f', 'F'])
            .and_then(|number| number.parse().ok())
            .filter(|n| (1..=24).contains(n));
        let code = rest.parse().ok().map(KeyCode::Char).or(named).or(function.map(KeyCode::F));
        code.map(|code| Self::new(code, modifiers)).ok_or_else(|| {
            format!("{written:?} is no key; write a character, or a name such as Enter, F5 or Ctrl+D")
        })
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            write!(f, "{name}+")?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (_, KeyCode::Char(c)) if self.modifiers.contains(KeyModifiers::CONTROL) => {
                write!(f, "{}", c.to_ascii_uppercase())
            }
            (_, code) => write!(f, "{code}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_that_a_terminal_reports_a_key_finds_its_binding() {
        let (shift, alt_gr) = (KeyModifiers::SHIFT, KeyModifiers::CONTROL | KeyModifiers::ALT);
        for (code, modifiers, written) in [
            (KeyCode::Char('G'), shift, "G"),
            (KeyCode::Char('g'), shift, "G"),
            (KeyCode::Char('1'), shift, "shift+1"),
            (KeyCode::Char('!'), shift, "!"),
            (KeyCode::BackTab, shift, "Shift-Tab"),
            (KeyCode::Char('@'), alt_gr, "@"),
            (KeyCode::Char('d'), KeyModifiers::CONTROL, "CTRL+D"),
            (KeyCode::Char('+'), KeyModifiers::ALT, "alt++"),
            (KeyCode::Char('н'), KeyModifiers::NONE, "н"),
        ] {
            let chord = Chord::from(KeyEvent::new(code, modifiers));
            assert_eq!(written.parse(), Ok(chord), "{written}");
            assert_eq!(chord.to_string().parse(), Ok(chord), "{written}");
        }
        assert!("ctrl+".parse::<Chord>().is_err() && "yy".parse::<Chord>().is_err());
    }
}
