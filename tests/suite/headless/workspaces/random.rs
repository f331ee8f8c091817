//! Any state of a checkout, removed in any way, comes back byte for byte with the printed commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use mu::model::Vcs;

use super::{Site, write};

on_both!(every_byte_of_work_is_found_again);

const ROUTES: [&str; 6] = [
    "agent close WS/worker-1",
    "agent close WS/worker-1 --discard-workspace",
    "workspace free WS/worker-1",
    "workspace free WS/worker-1 --commit",
    "workspace free --landed -w WS",
    "workstream teardown WS --yes",
];

/// Each piece of work is a line that occurs nowhere else.
fn every_byte_of_work_is_found_again(site: &Site) {
    let (rounds, project) = (if site.vcs == Vcs::Git { 48 } else { 18 }, site.project());
    for round in 0..rounds {
        let (mut random, ws) = (Rng::with_seed(round), format!("round{round}"));
        site.ok(&format!("workstream init {ws}"));
        site.spawn(&format!("{ws}/worker-1 --workspace"));
        let path = PathBuf::from(site.ok(&format!("workspace path {ws}/worker-1")).trim());
        let pieces = work(site, &path, &mut random);
        let (files, status) = (files_in(&path), site.either(&path, "git status --porcelain", "true"));

        let route = ROUTES[round as usize % ROUTES.len()].replace("WS", &ws);
        if route.starts_with("workspace") {
            site.ok(&format!("agent close {ws}/worker-1 --keep-workspace"));
        }
        let outcome = site.run(&format!("--json {route}"));
        assert!(matches!(outcome.code, Some(0 | 4)), "{route}: {outcome:?}");
        let clean_up = "git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now";
        site.either(&project, if path.exists() { "true" } else { clean_up }, "true");

        let reply: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
        let mut found = String::new();
        for step in reply["nextSteps"].as_array().into_iter().flatten() {
            let patches = if step["intent"] == "See its unlanded commits" { " -p" } else { "" };
            found += &site.sh(&site.root, &format!("{}{patches}", step["command"].as_str().unwrap()));
        }
        if path.exists() {
            assert_eq!(files_in(&path), files, "round {round}: {route}");
            if !route.contains("--commit") {
                assert_eq!(
                    site.either(&path, "git status --porcelain", "true"),
                    status,
                    "round {round}: {route}"
                );
            }
            found += &site.either(
                &path,
                "git log -p --ignore-missing HEAD ORIG_HEAD; git diff --cached",
                "jj log -p -r ::@",
            );
            found.extend(files.values().map(|bytes| String::from_utf8_lossy(bytes)));
        }
        for piece in pieces {
            assert!(found.contains(&piece), "round {round}: {route} lost {piece}\n{}", outcome.stdout);
        }
    }
}

fn work(site: &Site, path: &Path, random: &mut Rng) -> Vec<String> {
    let (mut pieces, is_git) = (Vec::new(), site.vcs == Vcs::Git);
    let wants: Vec<_> = (0..7).map(|_| random.u8(..5) < 2).collect();
    let mut put = |kind: &str, file: &str| {
        pieces.push(format!("{kind}-{:x}", random.u64(..)));
        write(path, file, format!("{}\n", pieces[pieces.len() - 1]));
    };
    if wants[0] {
        put("committed", "src/lib.rs");
        site.commit_all(path, "Work");
    }
    if wants[1] {
        site.either(path, "git checkout -q --detach", "true");
        put("detached", "src/detached.rs");
        site.commit_all(path, "Detached work");
    }
    if wants[2] {
        put("rebasing", "contested");
        site.commit_all(path, "Contested work");
        site.commit(&site.project(), "contested", &path.to_string_lossy(), "Contest it");
        site.either(path, "! git rebase main", "jj rebase -d main");
        put("half-resolved", "contested");
    }
    if wants[3] && is_git {
        put("staged", "staged");
        site.git(path, &["add", "staged"]);
        put("restaged", "staged");
    }
    let rest = [("unstaged", "README.md"), ("untracked", "new folder/it's here"), ("ignored", "logs/a.log")];
    rest.into_iter()
        .zip(&wants[4..])
        .filter(|(_, wanted)| **wanted)
        .for_each(|((kind, file), _)| put(kind, file));
    pieces
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let all = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| ![".git", ".jj"].iter().any(|own| entry.file_name() == *own));
    let files = all.flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().into(), std::fs::read(entry.path()).unwrap())).collect()
}
