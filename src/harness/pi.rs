//! pi 1.x. An extension, loaded for this one launch, reports every change of state and takes prompts on a socket.

use std::collections::HashMap;
use std::path::PathBuf;

use super::wiring::read_json;
use super::{Adapter, Channel, Heard, Sight, Wired, Wiring};
use crate::model::Result;
use crate::mux::Screen;
use crate::sys::paths;

pub static ADAPTER: Adapter = Adapter {
    name: "pi",
    package: "pi-coding-agent",
    plug,
    resume: "--session-id",
    hear: Heard::as_sent,
    greets: true,
    look,
    aside: |_| None,
    is_working: None,
    allow: |screen| screen.last(|row| row.trim() == "→ Yes").map(|_| "Enter"),
    channel: Channel::Socket,
};

fn plug(wiring: &Wiring) -> Result<Wired> {
    let folder =
        wiring.bundle(&[("pi.mjs", include_str!("pi.mjs")), ("tell.mjs", include_str!("tell.mjs"))])?;
    let socket = wiring.paths.socket(wiring.run.token);
    socket.parent().map(paths::make_private_folder).transpose()?;
    let mut arguments = vec!["-e".into(), format!("{folder}/pi.mjs")];
    // The decision about the nearest folder counts.
    let decisions: HashMap<PathBuf, Option<bool>> =
        read_json(&wiring.home_of("PI_CODING_AGENT_DIR", ".pi/agent").join("trust.json"));
    let is_trusted =
        wiring.trusted_root.and_then(|root| root.ancestors().find_map(|folder| *decisions.get(folder)?));
    arguments.extend((is_trusted == Some(true)).then(|| "--approve".into()));
    let environment = [
        ("MU_PI_SOCKET".into(), socket.to_string_lossy().into()),
        ("MU_PI_TOOLS".into(), wiring.tool_server()?.unwrap_or_default()),
    ];
    Ok(Wired { arguments, environment: environment.into(), ..Wired::default() })
}

/// Nothing is ever pasted into pi, so only its dialogs matter.
fn look(screen: &Screen) -> Sight {
    match super::dialog(screen, &[], &["enter select"]) {
        Sight::Dialog(_) if screen.holds("Trust project folder?") => {
            Sight::Dialog("Trust project folder?".into())
        }
        other => other,
    }
}
