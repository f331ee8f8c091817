//! Other programs that the dashboard starts: tmux or herdr to reach a pane, review tools, and the notifier.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use subprocess::Exec;

use crate::board::Need;
use crate::model::{Backend, Error, Result, Run, Uid, text};
use crate::mux::{Herdr, Opened, Tmux};
use crate::store::Db;
use crate::sys::command;

pub enum Jump {
    /// The user's own client shows the pane now. It says how to come back.
    Switched(String),
    /// This has to be given the terminal.
    Attach(Command),
}

/// Within the agent's own server it switches the client. From anywhere else it attaches a new one.
pub fn jump(database: &Path, run: &Run) -> Result<Jump> {
    let database = Db::open(database)?.mark()?;
    match run.pane.server.socket.backend {
        Backend::Tmux => jump_in_tmux(run, database),
        Backend::Herdr => jump_in_herdr(run, database),
    }
}

fn jump_in_herdr(run: &Run, database: Uid) -> Result<Jump> {
    let herdr = Herdr::at(run.pane.server.socket.path.clone());
    herdr.focus(run, database)?;
    Ok(if herdr.hosts_us() {
        Jump::Switched("herdr's sidebar leads back".into())
    } else {
        Jump::Attach(herdr.attach_command())
    })
}

fn jump_in_tmux(run: &Run, database: Uid) -> Result<Jump> {
    let (session, socket) = (Opened::of(run, database).session_id()?, &run.pane.server.socket.path);
    let tmux = Tmux::At(socket.clone());
    let prefix = tmux.prefix()?;
    let here = Tmux::ambient_server();
    if here.as_ref() == Some(&tmux) {
        let same_session = Tmux::own_pane().is_some_and(|own| own.session_id == session);
        let way_back = format!("{prefix} {} comes back", if same_session { "l" } else { "L" });
        return tmux.switch_to(&run.pane.id, &way_back).map(|()| Jump::Switched(way_back));
    }
    // The outer tmux takes the first prefix, if it has the same one.
    let doubled = here.is_some_and(|outer| outer.prefix().is_ok_and(|outer| outer == prefix));
    let way_back = format!("{} d comes back to mu", vec![prefix; 1 + usize::from(doubled)].join(" "));
    Ok(Jump::Attach(Tmux::attach_command(socket, &run.pane.id, &way_back)))
}

pub fn program(words: &[String], folder: &Path) -> Result<Command> {
    if !command::is_installed(&words[0]) {
        return Err(Error::substrate("ProgramError", command::Failure::NotInstalled.describe(&words[0])));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(folder);
    Ok(command)
}

pub fn wait_for(mut command: Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    match command.status().map_err(|cause| Error::from(cause).within(&name))? {
        status if status.success() => Ok(()),
        status => Err(Error::substrate("ProgramError", format!("{name} ended with {status}"))),
    }
}

/// The text goes in variables, so that the shell never reads it as code.
pub fn notify(line: &str, need: &Need) -> Result<()> {
    let title = format!("{} {}", need.name, need.headline);
    let variables = [
        ("MU_NOTIFY_KIND", need.kind.into()),
        ("MU_NOTIFY_WORKSTREAM", need.workstream.as_str()),
        ("MU_NOTIFY_AGENT", &need.name),
        ("MU_NOTIFY_TASK", need.task.as_ref().map_or("", |(_, task)| task)),
        ("MU_NOTIFY_TITLE", &title),
        ("MU_NOTIFY_TEXT", &text::line(&need.detail)),
    ];
    let done = command::run(
        Exec::cmd("/bin/sh").args(["-c", line]).env_extend(variables),
        b"",
        Duration::from_secs(30),
    );
    match done.map_err(|failure| Error::substrate("NotifyError", failure.describe("the command")))? {
        done if done.success() => Ok(()),
        done => Err(Error::substrate(
            "NotifyError",
            format!("{}: {}", done.exit_status, done.stderr_str().trim()),
        )),
    }
}
