//! Two real Syncthing instances on loopback carry a crew's changes between two hosts.

use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Home, MU, eventually, finish};

struct Host {
    name: &'static str,
    home: Home,
    syncthing: Option<Child>,
}

impl Host {
    fn new(name: &'static str) -> Self {
        Self { name, home: Home::new(), syncthing: None }
    }

    fn syncthing(&self, args: &[&str]) -> Command {
        let mut command = self.home.command("syncthing");
        command.args(args).arg("--home").arg(self.home.root.join("syncthing")).env("STNOUPGRADE", "1");
        command
    }

    /// Makes its keys, and returns its device id.
    fn enrol(&self) -> String {
        finish(&mut self.syncthing(&["generate"]), "").succeeded();
        let config = std::fs::read_to_string(self.home.root.join("syncthing/config.xml")).unwrap();
        config
            .split("<device id=\"")
            .skip(1)
            .filter_map(|rest| rest.split('"').next())
            .find(|id| !id.is_empty())
            .unwrap()
            .into()
    }

    fn start(&mut self, own: usize, ids: &[String; 2]) {
        let (folder, address) =
            (self.home.root.join("Sync"), |at: usize| format!("tcp://127.0.0.1:{}", 22001 + at));
        let devices: String = (0..2)
            .map(|at| format!(r#"<device id="{}"><address>{}</address></device>"#, ids[at], address(at)))
            .collect();
        let off: String = [
            "globalAnnounceEnabled",
            "localAnnounceEnabled",
            "relaysEnabled",
            "natEnabled",
            "crashReportingEnabled",
            "startBrowser",
        ]
        .map(|option| format!("<{option}>false</{option}>"))
        .concat();
        let config = format!(
            r#"<configuration version="35">
              <folder id="mu" path="{}" rescanIntervalS="1" fsWatcherEnabled="false">{devices}</folder>{devices}
              <gui enabled="false"/>
              <options>{off}<listenAddress>{}</listenAddress><urAccepted>-1</urAccepted>
                <autoUpgradeIntervalH>0</autoUpgradeIntervalH><reconnectionIntervalS>5</reconnectionIntervalS></options>
            </configuration>"#,
            folder.display(),
            address(own)
        );
        std::fs::create_dir(folder).unwrap();
        std::fs::write(self.home.root.join("syncthing/config.xml"), config).unwrap();
        let mut serve = self.syncthing(&["serve", "--no-browser", "--no-restart"]);
        self.syncthing = Some(serve.stdout(Stdio::null()).spawn().unwrap());
    }

    /// mu, on a host of this name.
    #[track_caller]
    fn mu(&self, line: &str) -> String {
        let script = format!(r#"hostname {} && exec "$@""#, self.name);
        let mut command = self.home.command("unshare");
        command.args(["--uts", "sh", "-c", &script, "sh", MU]).args(shlex::split(line).unwrap());
        finish(command.env("MU_SYNC_DIR", self.home.root.join("Sync")), "").succeeded()
    }

    #[track_caller]
    fn sees(&self, line: &str, words: &str) {
        eventually(words, || self.mu(line).contains(words).then_some(()));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(mut child) = self.syncthing.take() {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::TERM,
            );
            let _ = child.wait();
        }
    }
}

#[test]
fn a_crews_changes_travel_both_ways() {
    let mut hosts = ["laptop", "devserver"].map(Host::new);
    let ids = hosts.each_ref().map(Host::enrol);
    hosts.iter_mut().enumerate().for_each(|(own, host)| host.start(own, &ids));
    let [laptop, server] = &hosts;
    laptop.mu("task add app/fix -t 'Fix the redirect'");
    laptop.mu("task add app/ship -t Ship --blocked-by fix");
    server.sees("sql 'SELECT local_id FROM blocked'", "ship");
    server.mu("agent spawn app/worker-1 --cli sh");
    server.mu("agent send app/worker-1 'mu task claim --next && mu task note fix Found'");
    laptop.sees("task notes app/fix", "Found");
    assert!(laptop.mu("state -w app").contains("worker-1@devserver"));

    laptop.mu("task update app/fix --impact 95");
    server.mu("agent send app/worker-1 'mu task close fix --evidence shipped'");
    laptop.mu("task wait app/fix --timeout 60");
    server.sees("task show app/fix --json", r#""impact":95"#);
    let plans =
        [laptop, server].map(|host| mu::store::Db::open(&host.home.db()).unwrap().plan_rows().unwrap());
    assert_eq!(plans[0], plans[1]);
    for host in [laptop, server] {
        assert_eq!(serde_json::from_str::<Value>(&host.mu("doctor --deep --json")).unwrap()["ok"], true);
    }
}

#[test]
fn a_database_copied_to_another_host_does_not_reopen_what_the_first_is_working_on() {
    let [first, second] = ["first", "second"].map(Host::new);
    first.mu("task add app/fix -t Fix");
    first.mu("agent spawn app/worker-1 --cli sh");
    first.mu("task claim app/fix --for worker-1");
    std::fs::create_dir(second.home.state()).unwrap();
    first.mu(&format!("db backup {}", second.home.db().display()));
    eventually("the copied agent to be reaped", || {
        (!second.mu("agent list -w app").contains("worker-1 ")).then_some(())
    });
    assert!(second.mu("state -w app").contains("worker-1@first"));
}
