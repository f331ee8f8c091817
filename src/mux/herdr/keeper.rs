//! The first process of a pane that mu opens in herdr. herdr closes a pane when that process ends, and
//! keeps neither its status nor its text. So the keeper runs the program as a shell would run a job,
//! writes on the pane how it ended, and stays until the pane is closed.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};
use rustix::termios::tcsetpgrp;

use super::Herdr;
use super::listing::{ENDED, OWNER, PID};
use crate::model::{Error, Result};

/// How often it tries, a second apart, to tell herdr of the end. Then it ends too, and the pane with it.
const ATTEMPTS: usize = 10;

/// The program must leave the terminal alone until its pid is on the pane, as `mu launch` does.
pub fn run(command: &[OsString]) -> Result<()> {
    let (Some((herdr, pane)), [program, arguments @ ..]) = (Herdr::surrounding(), command) else {
        return Err(Error::usage("this verb is for a pane that mu opens in herdr"));
    };
    let job = Pid::from_child(&Command::new(program).args(arguments).process_group(0).spawn()?);
    // Ctrl-C now reaches the job and not the keeper, and herdr sees the job as what the pane runs.
    tcsetpgrp(rustix::stdio::stdin(), job).map_err(std::io::Error::from)?;
    herdr.mark_pane(&pane, PID, &job.as_raw_pid().to_string())?;
    let how = see_out(job).map_err(std::io::Error::from)?;
    // What it leaves behind gets the hang-up that the end of a session's leader would bring.
    let _ = kill_process_group(job, Signal::HUP);
    for _ in 0..ATTEMPTS {
        match herdr.mark_pane(&pane, ENDED, &how).and_then(|()| herdr.pane(&pane)) {
            Ok(pane) if pane.tokens.contains_key(OWNER) => loop {
                std::thread::park();
            },
            // Its spawn was cut short, and nothing would ever close it.
            Ok(_) => break,
            Err(_) => std::thread::sleep(Duration::from_secs(1)),
        }
    }
    Ok(())
}

/// Says how it ended, in the words of `Listed::ended`.
fn see_out(job: Pid) -> std::result::Result<String, Errno> {
    loop {
        let Some((_, status)) = retry_on_intr(|| waitpid(Some(job), WaitOptions::UNTRACED))? else {
            continue;
        };
        match (status.exit_status(), status.terminating_signal()) {
            (Some(code), _) => return Ok(format!("exit {code}")),
            (_, Some(signal)) => return Ok(format!("signal {signal}")),
            // After Ctrl-Z there is no shell in which to bring it back.
            _ if status.stopping_signal() == Some(Signal::TSTP.as_raw()) => {
                kill_process_group(job, Signal::CONT)?
            }
            _ => {}
        }
    }
}
