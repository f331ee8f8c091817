//! `mu guide`, and its examples.

use super::fixtures::{assert_has, read, run};
use crate::support::{Home, eventually};

fn examples(part: &str) -> Vec<&str> {
    part.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

#[test]
fn every_example_runs_with_a_worker_that_follows_its_own_part() {
    let home = Home::with_repository();
    let guide = home.ok("guide");
    let (worker, orchestrator) = guide.split_once("## As an orchestrator").unwrap();
    let (worker, orchestrator) = (examples(worker), examples(orchestrator));
    assert_eq!(guide.matches("```").count(), 2 * (worker.len() + orchestrator.len()));

    let (code, log) = (home.root.join("code"), home.root.join("log"));
    let part = home.script("part", &format!("set -ex\n{}", worker.concat()));
    let body = format!("read -r prompt\n{part:?} >{log:?} 2>&1\necho $? >{code:?}\nexec cat");
    let stand_in = home.script("worker", &body);
    let follow = |example: &str| {
        run(home
            .command("sh")
            .args(["-exc", example])
            .env("CLI", "script")
            .env("MU_SCRIPT_COMMAND", &stand_in))
        .succeeded()
    };
    let (last, rest) = orchestrator.split_last().unwrap();
    assert_has(&rest.iter().copied().map(follow).collect::<String>(), &[r#""kind":"closed""#]);
    let code: i32 = eventually("the worker", || std::fs::read_to_string(&code).ok()?.trim().parse().ok());
    assert_eq!(code, 0, "{}", read(log));
    assert_has(&follow(last), &["DECISION: sessions", "Closed worker-1"]);
    assert_eq!([home.standing("auth/design"), home.standing("auth/build")], ["CLOSED/done", "OPEN/todo"]);
}

#[test]
fn the_skill_is_installed_and_replaces_only_its_own_file() {
    let home = Home::new();
    let (guide, file) = (home.ok("guide"), home.root.join(".agents/skills/mu/SKILL.md"));
    assert_eq!(home.json("guide")["guide"], guide);
    assert_eq!(home.json("guide --install")["path"], file.to_str().unwrap());
    let skill = read(&file);
    assert!(skill.starts_with("---\nname: mu\ndescription: ") && skill.ends_with(&guide), "{skill}");
    assert!(!home.db().exists());

    std::fs::write(&file, skill.replace("Using mu", "An older text")).unwrap();
    home.ok("guide --install");
    assert_eq!(read(&file), skill);
    std::fs::write(&file, "My own").unwrap();
    home.refused("guide --install", 4, "SkillExistsError");
    assert_eq!(read(&file), "My own");

    home.ok("guide --install skills");
    assert_eq!(read(home.project().join("skills/mu/SKILL.md")), skill);
}
