//! What can be learnt about another process mostly without starting one. Linux's `/proc` sharpens each
//! answer; where there is none, the answers rest on signals alone.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
use rustix::termios::{LocalModes, tcgetattr};
use subprocess::Exec;

use crate::model::{Error, Result, Time};

/// Fields of `/proc/PID/stat`, counted from the one after the program's name.
const STATE: usize = 0;
const FOREGROUND_GROUP: usize = 5;
const START_TICKS: usize = 19;

/// A process that has ended but was not yet collected by its parent is not running.
pub fn is_running(pid: i32) -> bool {
    exists(pid) && stat(pid, STATE).is_none_or(|state| state != "Z")
}

pub fn exists(pid: i32) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// Continues the group that `pid` leads, which does nothing to one that was not suspended.
pub fn resume(pid: i32) {
    let _ = Pid::from_raw(pid).map(|pid| kill_process_group(pid, Signal::CONT));
}

/// Tells a process from any other that has the same pid: the boot, the pid namespace, the start.
pub fn birthmark(pid: i32) -> Option<String> {
    let (boot, namespace) = vantage()?;
    Some(format!("{boot} {namespace} {}", stat(pid, START_TICKS)?))
}

/// Whether the process is certainly gone. From inside a sandbox with its own pids that cannot be known.
pub fn is_gone(pid: i32, born: Option<&str>) -> bool {
    let (Some(born), Some((boot, namespace))) = (born, vantage()) else {
        return born.is_none() && !is_running(pid);
    };
    if !born.starts_with(&boot) {
        return true;
    }
    born.contains(&namespace) && (!is_running(pid) || birthmark(pid).is_some_and(|now| now != born))
}

/// The arguments of the program in the foreground of the terminal that `pid` is on.
pub fn foreground_arguments(pid: i32) -> Vec<String> {
    let line =
        stat(pid, FOREGROUND_GROUP).and_then(|group| std::fs::read(format!("/proc/{group}/cmdline")).ok());
    String::from_utf8_lossy(&line.unwrap_or_default()).split_terminator('\0').map(Into::into).collect()
}

/// The longest line that the program on `tty` can receive, if it reads by lines. The terminal
/// driver drops whatever is longer without a word.
pub fn line_limit(tty: &Path) -> Option<usize> {
    let device =
        rustix::fs::open(tty, OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK, Mode::empty()).ok()?;
    let by_lines = tcgetattr(&device).ok()?.local_modes.contains(LocalModes::ICANON);
    by_lines.then_some(if cfg!(target_os = "linux") { 4095 } else { 1023 })
}

/// Names the terminal that this process was started from, or failing that its session.
pub fn own_terminal() -> String {
    let standard = [rustix::stdio::stdin(), rustix::stdio::stderr(), rustix::stdio::stdout()];
    let tty = standard.into_iter().find_map(|fd| rustix::termios::ttyname(fd, Vec::new()).ok());
    // The session is 0 when its leader is outside our container, which rustix's `getsid` cannot return.
    tty.map_or_else(
        || format!("session-{}", nix::unistd::getsid(None).map_or(0, nix::unistd::Pid::as_raw)),
        |tty| tty.to_string_lossy().trim_start_matches("/dev/").to_owned(),
    )
}

/// The terminal that the process is on. Where there is no `/proc`, this starts a process: `ps`.
pub fn terminal_of(pid: i32) -> Option<PathBuf> {
    let listed = || {
        let ps = Exec::cmd("ps").args(["-o", "tty=", "-p", &pid.to_string()]);
        Some(
            Path::new("/dev")
                .join(super::command::run(ps, b"", Duration::from_secs(10)).ok()?.stdout_str().trim()),
        )
    };
    let input = std::fs::read_link(format!("/proc/{pid}/fd/0")).ok();
    input.or_else(listed).filter(|path| path.exists() && !path.is_dir())
}

/// A process group that runs under a pane's program, and is not its own.
pub struct Job {
    pub group: i32,
    /// Whether it has the terminal.
    pub is_in_front: bool,
    /// To the second.
    pub started: Time,
}

/// This one starts a process: `ps`.
pub fn jobs_under(pid: i32) -> Result<Vec<Job>> {
    let ps = Exec::cmd("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "tpgid=", "-o", "etime="]);
    let listed = super::command::run(ps, b"", Duration::from_secs(10))
        .map_err(|failure| Error::substrate("IoError", failure.describe("ps")))?;
    let row = |line: &str| {
        let (numbers, elapsed) = line.trim().rsplit_once(' ')?;
        let numbers: Vec<i32> = numbers.split_whitespace().filter_map(|number| number.parse().ok()).collect();
        let parts = elapsed.rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
        let seconds = parts.map(|(part, unit)| part.parse::<u64>().unwrap_or(0) * unit).sum();
        Some((<[i32; 4]>::try_from(numbers).ok()?, super::now().minus(Duration::from_secs(seconds))))
    };
    let rows: Vec<_> = listed.stdout_str().lines().filter_map(row).collect();
    let (mut family, mut jobs) = (vec![pid], Vec::new());
    while let Some(parent) = family.pop() {
        for &([child, _, group, front], started) in rows.iter().filter(|(numbers, _)| numbers[1] == parent) {
            family.push(child);
            jobs.extend((child == group).then_some(Job { group, is_in_front: group == front, started }));
        }
    }
    Ok(jobs)
}

/// Polls, for a change in another process that sends no word of it.
pub fn wait_while(limit: Duration, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while condition() && started.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn vantage() -> Option<(String, String)> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    Some((boot.trim().to_owned(), namespace.to_string_lossy().into_owned()))
}

fn stat(pid: i32, field: usize) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.rsplit_once(") ")?.1.split(' ').nth(field)?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_gone_once_it_ends() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let pid = child.id() as i32;
        let born = birthmark(pid);
        assert!(is_running(pid) && !is_gone(pid, born.as_deref()));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!is_running(pid) && is_gone(pid, born.as_deref()));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_reused_pid_is_gone_and_one_in_another_namespace_is_unknown() {
        let (pid, (boot, namespace)) = (std::process::id() as i32, vantage().unwrap());
        assert!(is_gone(pid, Some(&format!("{boot} {namespace} 1"))));
        assert!(is_gone(pid, Some(&format!("an-earlier-boot {namespace} 1"))));
        assert!(!is_gone(i32::MAX, Some(&format!("{boot} pid:[1] 1"))));
    }
}
