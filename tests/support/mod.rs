//! A throw-away home with a private tmux server, for the tests and the benchmark.
#![allow(dead_code, clippy::unwrap_used)]

pub mod herdr;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const MU: &str = env!("CARGO_BIN_EXE_mu");
/// Generous, since it only decides how long a failing test takes.
pub const DEADLINE: Duration = Duration::from_secs(30);

pub struct Home {
    folder: tempfile::TempDir,
    pub root: PathBuf,
    /// Added to the environment of anything that a test starts.
    extra: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        // A socket's path has to be short.
        let folder = tempfile::Builder::new().prefix("mu-test-").tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("project")).unwrap();
        if is_odd_user() {
            std::fs::write(root.join(".tmux.conf"), "set -g base-index 1\nset -g pane-base-index 1\n")
                .unwrap();
        }
        Self { folder, root, extra: Vec::new() }
    }

    /// With a repository in `project` that has one commit on `main`.
    pub fn with_repository() -> Self {
        let home = Self::new();
        home.git(&home.project(), &["init", "--quiet", "--initial-branch=main"]);
        home.commit(&home.project(), "README.md", "A project\n", "Start the project");
        home
    }

    /// Starts a stand-in for herdr, which every later mu is told to use.
    pub fn use_herdr(&mut self) -> herdr::Herdr {
        self.extra.extend([("MU_MUX", "herdr".into()), ("MU_HERDR_SESSION", "crew".into())]);
        herdr::Herdr::start(self, "crew")
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn db(&self) -> PathBuf {
        self.state().join("mu.db")
    }

    pub fn socket(&self) -> PathBuf {
        self.root.join("tmux")
    }

    /// The whole environment of anything that a test starts. Even tmux's default socket is private.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let fixed = [
            ("USER", "tester"),
            ("TERM", "xterm-256color"),
            ("TZ", "UTC"),
            ("MU_SEND_DELAY_MS", "20"),
            ("JJ_USER", "tester"),
            ("JJ_EMAIL", "tester@example.invalid"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "tester"),
            ("GIT_AUTHOR_EMAIL", "tester@example.invalid"),
            ("GIT_COMMITTER_NAME", "tester"),
            ("GIT_COMMITTER_EMAIL", "tester@example.invalid"),
        ];
        let (shell, locale) =
            if is_odd_user() { (which::which("fish").unwrap(), "C") } else { ("/bin/sh".into(), "C.UTF-8") };
        let own = [
            ("SHELL", text(&shell)),
            ("LANG", locale.into()),
            ("PATH", format!("{}:{}", text(Path::new(MU).parent().unwrap()), std::env::var("PATH").unwrap())),
            ("HOME", text(&self.root)),
            ("TMPDIR", text(&self.root)),
            ("TMUX_TMPDIR", text(&self.root)),
            ("MU_STATE_DIR", text(&self.state())),
            ("MU_TMUX_SOCKET", text(&self.socket())),
        ];
        fixed
            .map(|(name, value)| (name, value.into()))
            .into_iter()
            .chain(own)
            .chain(self.extra.clone())
            .collect()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables()).current_dir(self.project()).stdin(Stdio::null());
        command
    }

    /// mu, with `line` split as a shell would split it.
    pub fn mu(&self, line: &str) -> Command {
        let mut command = self.command(MU);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        finish(&mut self.mu(line), "")
    }

    /// Its standard output. It has to succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).succeeded()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    #[track_caller]
    pub fn import(&self, workstream: &str, plan: &str) {
        finish(&mut self.mu(&format!("import - -w {workstream}")), plan).succeeded();
    }

    /// On the private server.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        finish(self.command("tmux").arg("-uS").arg(self.socket()).args(args), "").succeeded()
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, args: &[&str]) -> String {
        finish(self.command("git").current_dir(folder).args(args), "").succeeded()
    }

    #[track_caller]
    pub fn commit(&self, folder: &Path, file: &str, contents: &str, subject: &str) {
        std::fs::write(folder.join(file), contents).unwrap();
        self.git(folder, &["add", "--", file]);
        self.git(folder, &["commit", "--quiet", "-m", subject]);
    }
}

impl Drop for Home {
    /// Ends every tmux server whose socket is directly in the home, or is its default one.
    fn drop(&mut self) {
        use std::os::unix::fs::FileTypeExt;
        let within = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().collect::<Vec<_>>();
        let mut entries = within(self.folder.path());
        let defaults =
            entries.iter().filter(|entry| entry.file_name().to_string_lossy().starts_with("tmux-"));
        entries.extend(defaults.flat_map(|entry| within(&entry.path())).collect::<Vec<_>>());
        for socket in entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket())) {
            let _ = self.command("tmux").arg("-S").arg(socket.path()).arg("kill-server").output();
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// Its standard error. It has to end with this code.
    #[track_caller]
    pub fn failed(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self.stderr
    }
}

/// As `tests/elsewhere/run` asks.
fn is_odd_user() -> bool {
    std::env::var_os("MU_TEST_ODD_USER").is_some()
}

pub fn finish(command: &mut Command, input: &str) -> Outcome {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command may rightly stop reading.
        scope.spawn(move || stdin.write_all(input.as_bytes()).is_ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Waits until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
