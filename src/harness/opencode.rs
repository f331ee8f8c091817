//! OpenCode. A plugin, added to the configuration of this one launch, reports every change of state.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Adapter, Channel, Heard, Keys, Sight, Wired, Wiring};
use crate::model::{Error, Result};
use crate::mux::Screen;

pub static ADAPTER: Adapter = Adapter {
    name: "opencode",
    package: "opencode-ai",
    plug,
    resume: "--session",
    hear: Heard::as_sent,
    greets: false,
    look,
    aside: |_| None,
    is_working: None,
    allow,
    channel: Channel::Paste(Keys {
        new: "/new",
        compact: "/compact",
        compact_takes_instructions: false,
        interrupt: &["Escape", "Escape"],
        enter_delay: Duration::ZERO,
        escapes_at_signs: false,
    }),
};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

fn plug(wiring: &Wiring) -> Result<Wired> {
    let folder = wiring
        .bundle(&[("opencode.mjs", include_str!("opencode.mjs")), ("tell.mjs", include_str!("tell.mjs"))])?;
    let own =
        wiring.variable(CONFIG).map_or(Ok(serde_json::Map::new()), |config| serde_json::from_str(&config));
    let mut config = own.map_err(|cause| {
        Error::usage(format!("{CONFIG} has to be plain JSON for mu to add its plugin: {cause}"))
    })?;
    let mut plugins = config.get("plugin").and_then(Value::as_array).cloned().unwrap_or_default();
    plugins.retain(|plugin| {
        !plugin.as_str().is_some_and(|path| path.ends_with("/opencode.mjs") && path.contains("/adapters/"))
    });
    plugins.push(json!(format!("{folder}/opencode.mjs")));
    config.insert("plugin".into(), plugins.into());
    if let Some(servers) = config.entry("mcp").or_insert(json!({})).as_object_mut() {
        servers.extend(
            wiring.tool_server()?.map(|mu| ("mu".into(), json!({ "type": "local", "command": [mu, "mcp"] }))),
        );
    }
    Ok(Wired { environment: [(CONFIG.into(), Value::from(config).to_string())].into(), ..Wired::default() })
}

/// The box is a column of `┃` that ends in `╹▀▀▀`. A menu leaves it on the screen, and takes the cursor.
fn look(screen: &Screen) -> Sight {
    let is_heading = |row: &str| row.split("  ").any(|words| words.trim() == "esc");
    // Where the cursor would be, for a multiplexer that does not say.
    let likeliest = || {
        let box_line = || {
            let bottom = screen.last(|row| row.contains("╹▀"))?;
            Some((screen.rows[bottom].text.chars().position(|c| c == '╹')? + 3, bottom.checked_sub(3)?))
        };
        screen.last(is_heading).map(|heading| (0, heading + 2)).or_else(box_line)
    };
    let (x, y) = screen.cursor.or_else(likeliest).unwrap_or_default();
    let in_the_box = || {
        let bottom = y + screen.rows.get(y..)?.iter().position(|row| row.text.contains("╹▀"))?;
        let edge = &screen.rows[bottom].text;
        let (left, width) = (edge.chars().position(|c| c == '╹')?, edge.matches('▀').count());
        // A sidebar can lie to its right.
        let inside = |row: usize| {
            let mut cells = screen.rows.get(row)?.text.chars().skip(left);
            (cells.next()? == '┃').then(|| cells.take(width).collect::<String>().trim().to_owned())
        };
        let (line, mode) = (inside(y)?, inside(bottom - 1)?);
        let is_usable =
            screen.shows_cursor && (y..bottom).all(|row| inside(row).is_some()) && !mode.starts_with("Shell");
        let is_one_line = bottom == y + 3 && y.checked_sub(2).and_then(inside).is_none();
        let is_empty = x == left + 3 && is_one_line && (line.is_empty() || line.starts_with("Ask anything"));
        is_usable.then_some(if is_empty { Sight::Ready } else { Sight::Draft })
    };
    // A menu's heading is two rows above its search field.
    let in_a_menu = || {
        let heading = screen.rows.get(y.checked_sub(2)?)?;
        (screen.shows_cursor && is_heading(&heading.text)).then(super::menu)
    };
    in_the_box()
        .or_else(in_a_menu)
        .unwrap_or_else(|| super::dialog(screen, &["Permission required"], &["esc dismiss"]))
}

/// Enter takes whichever choice is highlighted, and that one has a ground of its own.
fn allow(screen: &Screen) -> Option<&'static str> {
    let row = &screen.rows[screen.last(|row| row.contains("Allow once"))?];
    let ground = |choice| Some(row.inked(row.text[..row.text.find(choice)?].chars().count()).next()?.bg);
    (ground("Allow once")? != ground("Reject")? && ground("Allow always")? == ground("Reject")?)
        .then_some("Enter")
}
