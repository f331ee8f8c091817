//! The conflict radar.

use std::path::Path;

use fastrand::Rng;
use mu::model::{Vcs, Workspace};
use mu::store::Db;
use mu::vcs::Radar;
use serde_json::json;

use super::{Site, write};
use crate::headless::fixtures::{each, read};

on_both! {
    it_tells_conflicts_from_overlaps_and_writes_nothing,
    it_agrees_with_real_merges,
}

const FILES: [&str; 4] = ["a.txt", "b.txt", "dir/c.txt", "dir/d.txt"];

fn lines(file: &str) -> Vec<String> {
    (0..12).map(|line| format!("{file} line {line}\n")).collect()
}

fn change(folder: &Path, file: &str, line: usize, words: &str) {
    let mut all: Vec<_> = read(folder.join(file)).split_inclusive('\n').map(String::from).collect();
    all[line] = format!("{words}\n");
    write(folder, file, all.concat());
}

fn lay_out(site: &Site) {
    FILES.iter().for_each(|file| write(&site.project(), file, lines(file).concat()));
    site.commit_all(&site.project(), "Add files");
}

fn it_tells_conflicts_from_overlaps_and_writes_nothing(site: &Site) {
    lay_out(site);
    let [one, two, three] = ["worker-1", "worker-2", "worker-3"].map(|name| site.desk(name));
    change(&one, "a.txt", 1, "one");
    site.commit_all(&one, "One");
    change(&two, "a.txt", 1, "two, uncommitted");
    change(&three, "a.txt", 10, "far away");
    write(&three, "new", "untracked");
    site.commit(&site.project(), "new", "on the base", "Move the base");

    let everything = || {
        let all = [site.project(), site.state().join("workspaces")]
            .into_iter()
            .flat_map(walkdir::WalkDir::new)
            .flatten();
        let files = all.filter(|entry| {
            entry.file_type().is_file() && !entry.file_name().to_string_lossy().starts_with("mu-index")
        });
        files
            .map(|entry| (entry.metadata().unwrap().modified().unwrap(), entry.into_path()))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let before = everything();
    let [first, third] = ["worker-1", "worker-3"].map(|name| site.listed(name));
    assert_eq!(first["conflicts"], json!([{"with": "worker-2", "isBase": false, "files": ["a.txt"]}]));
    assert_eq!(each(&first["overlaps"], "with"), ["worker-2", "worker-3"]);
    assert_eq!(third["conflicts"], json!([{"with": "main", "isBase": true, "files": ["new"]}]));
    let needs = site.json("state -w auth")["attention"].take();
    assert_eq!(each(&needs, "detail"), ["with worker-2: a.txt", "with main: new"]);
    assert_eq!(everything(), before);
}

fn edit(folder: &Path, random: &mut Rng) {
    for _ in 0..random.usize(1..4) {
        let (file, words) = (FILES[random.usize(..FILES.len())], ["left", "right"][random.usize(..2)]);
        let is_there = folder.join(file).is_file();
        match random.u8(..12) {
            0 if is_there => std::fs::remove_file(folder.join(file)).unwrap(),
            1 if is_there => {
                std::fs::rename(folder.join(file), folder.join(format!("{file}.{words}"))).unwrap()
            }
            2 if !folder.join("new").is_dir() => write(folder, "new", words),
            3 if !folder.join("new").is_file() => write(folder, "new/inner", words),
            4 if folder.join("dir").exists() => {
                std::fs::rename(folder.join("dir"), folder.join(words)).unwrap()
            }
            5 => write(folder, "dir/added", [0, random.u8(..2)]),
            _ if is_there => change(folder, file, random.usize(..12), words),
            _ => {}
        }
    }
}

fn workspaces(site: &Site) -> Vec<Workspace> {
    Db::open(&site.db()).unwrap().all_workspaces().unwrap()
}

/// Fifteen checkouts make 105 pairs, each of which is then merged by git in a clone.
fn it_agrees_with_real_merges(site: &Site) {
    lay_out(site);
    site.sh(&site.root, "git clone -qb main project real");
    let (real, mut random) = (site.root.join("real"), Rng::with_seed(site.vcs as u64));
    let names: Vec<_> = (10..25).map(|number| format!("worker-{number}")).collect();
    for name in &names {
        let (path, seed) = (site.desk(name), random.u64(..));
        site.git(&real, &["checkout", "-qb", name, "main"]);
        [&path, &real].iter().for_each(|folder| edit(folder, &mut Rng::with_seed(seed)));
        site.sh(&real, "git add -A; git commit -q --allow-empty -m Edit");
        if random.bool() {
            site.either(&path, "git add -A; git commit -q --allow-empty -m Edit", "jj commit -m Edit");
        }
    }
    let (listed, mut conflicting) = (site.json("workspace list -w auth")["items"].take(), 0);
    for (at, one) in names.iter().enumerate() {
        for other in &names[at + 1..] {
            let merge = format!(
                "git checkout -qf --detach {one}; git merge {other} >/dev/null 2>&1 || echo conflict"
            );
            let conflicts = !site.sh(&real, &merge).is_empty();
            assert_eq!(
                each(&listed[at]["conflicts"], "with").contains(&&**other),
                conflicts,
                "{one} and {other}"
            );
            conflicting += usize::from(conflicts);
        }
    }
    assert!((10..95).contains(&conflicting), "{conflicting}");
}

/// A merge driver that git calls for each file that it has to merge keeps the count.
#[test]
fn only_pairs_that_overlap_and_have_changed_are_merged() {
    let site = Site::new(Vcs::Git);
    write(&site.project(), ".gitattributes", "*.txt merge=counted\n");
    lay_out(&site);
    let driver = format!("echo %P >>{}/merged; git merge-file %A %O %B", site.root.display());
    site.git(&site.project(), &["config", "merge.counted.driver", &driver]);
    let paths =
        ["a.txt", "a.txt", "b.txt", "b.txt", "dir/c.txt"].into_iter().zip(1..).map(|(file, number)| {
            let path = site.desk(&format!("worker-{number}"));
            change(&path, file, number, "changed");
            path
        });
    let (paths, all, mut radar) = (paths.collect::<Vec<_>>(), workspaces(&site), Radar::default());
    let mut merged = || {
        write(&site.root, "merged", "");
        assert_eq!(radar.sweep(&all, &all, &site.root.join("scratch")).unwrap().1.len(), 2);
        read(site.root.join("merged"))
    };
    assert_eq!([merged(), merged()], ["a.txt\nb.txt\n", ""]);
    change(&paths[4], "dir/c.txt", 0, "apart");
    assert_eq!(merged(), "");
    change(&paths[2], "b.txt", 9, "again");
    assert_eq!([merged(), merged()], ["b.txt\n", ""]);
}
