//! The README and the hand-written pages of `docs/`, followed as a reader would, so that a stale one fails.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use mu::harness::KNOWN;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::fixtures::{AUTH, assert_has, read, run};
use super::recovery::typescript_database;
use crate::support::{Home, eventually};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Their shell examples have a test of their own, here or in `guide`. Any other page's run in `staffed`.
const STAGED: [&str; 9] =
    ["README", "start", "coming-from", "plan", "crew", "workspaces", "executor", "recovery", "guide"];

/// Commits a file for each task that it is given, unless that is there, and closes the task.
const AGENT: &str = r#"while mu agent report needs_input && read -r prompt; do
    mu agent report busy
    for task in $(mu me tasks | awk '$2 == "IN_PROGRESS" { print $1 }'); do
        [ -e "$task.txt" ] || { echo done >"$task.txt"; git add -A; git commit -qm "Do $task"; }
        mu task close "$task" --evidence 'as asked'
    done
done"#;
/// Builds nothing, but `cargo run` has to name a verb of mu's.
const CARGO: &str = r#"[ "$1" != run ] || { while [ "$1" != -- ]; do shift; done; shift; mu "$@" --help; }"#;

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each with its language.
    blocks: Vec<(String, String)>,
    spans: Vec<String>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn named(name: &str) -> Self {
        Self::at(&Path::new(ROOT).join(if name == "README" { "" } else { "docs" }).join(format!("{name}.md")))
    }

    fn all() -> Vec<Self> {
        let files = mu::sys::paths::entries(&Path::new(ROOT).join("docs"));
        let pages = files.iter().filter(|file| file.extension().is_some_and(|end| end == "md"));
        pages.map(|file| Self::at(file)).chain([Self::named("README")]).collect()
    }

    fn at(path: &Path) -> Self {
        let (mut page, source) = (Self { path: path.into(), ..Self::default() }, read(path));
        let (mut text, mut language, mut column) = (String::new(), String::new(), 0);
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(named))) => {
                    (text, language) = (String::new(), named.to_string())
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => {
                    let kept = text.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
                    page.anchors.push(kept.to_lowercase().replace(' ', "-"));
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string())
                }
                Event::Start(Tag::TableCell) => column += 1,
                Event::End(TagEnd::TableRow | TagEnd::TableHead) => column = 0,
                // The first two columns of that page are about other programs.
                Event::Code(_) if page.name() == "coming-from" && matches!(column, 1 | 2) => {}
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.to_string());
                }
                Event::Text(words) => text += &words,
                _ => {}
            }
        }
        page
    }

    fn name(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    fn examples(&self, language: &str) -> Vec<&str> {
        self.blocks.iter().filter(|(named, _)| named == language).map(|(_, text)| text.as_str()).collect()
    }

    /// Runs all of its shell examples, in order.
    #[track_caller]
    fn follow(&self, home: &Home) -> String {
        shell(home, &self.examples("sh").concat())
    }
}

#[track_caller]
fn shell(home: &Home, script: &str) -> String {
    let script = format!("PATH={}:$PATH\n{script}", home.root.join("bin-cargo").display());
    run(home.command("timeout").args(["60", "sh", "-exc", &script])).succeeded()
}

/// A repository, where every agent CLI and `cargo` are stand-ins.
fn project() -> Home {
    let home = Home::with_repository();
    home.script("cargo", CARGO);
    let agent = home.script("agent", AGENT);
    let preset = |name| format!("[cli.{name}]\ncommand = 'exec {}'\nadapter = 'report'\n", agent.display());
    home.configure(&format!("default_cli = 'claude'\n{}", KNOWN.map(|cli| preset(cli.name)).concat()));
    home
}

fn planned() -> Home {
    let home = project();
    home.import("auth", AUTH);
    home
}

fn staffed() -> Home {
    let home = planned();
    home.ok("agent spawn auth/worker-1 --cli claude --workspace");
    home
}

fn landed(home: &Home) -> Vec<String> {
    let subjects = home.git(&home.project(), &["log", "--reverse", "--format=%s"]);
    subjects.lines().filter_map(|subject| subject.strip_prefix("Do ")).map(Into::into).collect()
}

#[test]
fn the_readme_puts_an_agent_to_work() {
    let (home, script) = (project(), Page::named("README").examples("sh").concat());
    let (own, rest): (Vec<_>, Vec<_>) = script.lines().partition(|line| line.starts_with("tests/"));
    assert!(own.iter().all(|line| Path::new(ROOT).join(line.split(' ').next().unwrap()).is_file()));
    shell(&home, &format!("cd; ln -s project your-project\n{}", rest.join("\n")));
    eventually("the task", || (home.standing("auth/design") == "CLOSED/done").then_some(()));
}

#[test]
fn getting_started_lands_both_tasks_and_leaves_nothing() {
    let home = project();
    assert_has(&Page::named("start").follow(&home), &["CLOSE: as asked", "Tore down tour"]);
    assert_eq!(landed(&home), ["survey", "link"]);
    assert_eq!((home.sessions(), home.git(&home.project(), &["branch"])), (vec![], "* main\n".into()));
}

#[test]
fn coming_from_imports_both_kinds_of_plan() {
    let home = project();
    typescript_database(&home.root.join(".local/state/mu/mu.db"), 11);
    std::fs::create_dir(home.project().join(".beads")).unwrap();
    let issue = r#"{"id":"shop-1","title":"Fill the cart","issue_type":"task"}"#;
    std::fs::write(home.project().join(".beads/issues.jsonl"), issue).unwrap();
    assert_has(&Page::named("coming-from").follow(&home), &["Fill the cart"]);
    assert_eq!(home.names("workstream list"), ["auth", "docs", "shop"]);
    home.ok("workstream init auth");
    home.spawn("auth/worker-1 --workspace");
}

#[test]
fn the_page_on_plans_builds_one_and_its_file_imports() {
    let (home, page) = (project(), Page::named("plan"));
    assert_has(&page.follow(&home), &[r#""payload":"pr=12 ci=red""#]);
    assert_eq!(home.names("task next -w auth"), ["build"]);
    home.import("file", &page.examples("json").concat());
    assert_eq!(home.names("task next -w file"), ["schema"]);
}

#[test]
fn the_page_on_crews_lands_a_task_and_reports_a_state() {
    let (home, page) = (planned(), Page::named("crew"));
    let (inside, outside): (Vec<_>, Vec<_>) =
        page.examples("sh").into_iter().partition(|block| block.contains("agent report"));
    shell(&home, &outside.concat());
    assert_eq!(landed(&home), ["build"]);
    home.spawn("auth/other-1");
    home.in_pane("auth/other-1", &inside.concat().trim().replace('\n', " && ")).succeeded();
    home.await_state("auth/other-1", "needs_input");
}

#[test]
fn the_page_on_workspaces_lands_a_task() {
    let home = planned();
    Page::named("workspaces").follow(&home);
    assert_eq!((landed(&home), home.rows_in("vcs_workspaces")), (vec!["build".into()], 0));
}

#[test]
fn the_page_on_the_executor_lands_the_whole_plan() {
    let home = planned();
    Page::named("executor").follow(&home);
    assert_eq!(landed(&home), ["design", "build", "review"]);
}

#[test]
fn the_page_on_recovery_undoes_and_rebuilds() {
    let home = planned();
    home.ok("task delete auth/review --yes");
    let id = home.json("undo")["items"][0]["groupId"].take();
    shell(&home, &Page::named("recovery").examples("sh").concat().replace("3fa9c2d1", id.as_str().unwrap()));
    assert_has(&run(home.mu("task list -w auth").env("MU_DB_PATH", "new.db")).succeeded(), &["review"]);
}

#[test]
fn the_shell_examples_of_every_other_page_run() {
    let mut pages = Page::all();
    pages.retain(|page| !STAGED.contains(&page.name()) && !page.examples("sh").is_empty());
    assert!(pages.iter().any(|page| page.name() == "messages"));
    pages.iter().for_each(|page| _ = page.follow(&staffed()));
}

#[test]
fn every_toml_example_is_a_sound_config_theme_or_workflow_and_tmux_takes_its_own() {
    let home = staffed();
    let folder = home.root.join(".config/mu-tui");
    for page in Page::all() {
        for toml in page.examples("toml") {
            let (file, line) = match toml {
                _ if toml.contains("[[phase]]") => {
                    ("workflows/own.toml", "task auto auth/design --cli sh --workflow own")
                }
                _ if toml.contains('[') => ("config.toml", "doctor"),
                _ => ("themes/own.toml", "state -w auth --theme own"),
            };
            home.configure("[cli.codex]\ncommand = 'sh'");
            std::fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
            std::fs::write(folder.join(file), toml).unwrap();
            home.ok(line);
        }
        for commands in page.examples("tmux") {
            std::fs::write(folder.join("tmux.conf"), commands).unwrap();
            home.tmux(&["source-file", folder.join("tmux.conf").to_str().unwrap()]);
        }
    }
    assert_has(&home.tmux(&["list-keys"]), &["mu --popup"]);
}

#[test]
fn every_verb_flag_and_variable_in_running_text_exists() {
    let mut root = mu::cli::Cli::command();
    root.build();
    let files = walkdir::WalkDir::new(Path::new(ROOT).join("src")).into_iter().map(Result::unwrap);
    let source =
        String::from_iter(files.filter(|file| file.file_type().is_file()).map(|file| read(file.path())));
    let (mut unknown, mut flags) = (BTreeSet::new(), 0);
    for page in Page::all() {
        for span in &page.spans {
            let mut words = span.split([' ', '[', ']']).peekable();
            let mut missing = |word: &str| unknown.insert(format!("{}: {word} in `{span}`", page.name()));
            if span.starts_with("MU_") && !span.contains(['<', '*']) && !span.ends_with("_COMMAND") {
                let name = span.split('=').next().unwrap();
                (!source.contains(name)).then(|| missing(name));
            }
            let is_mus = words.next_if_eq(&"mu").is_some();
            if !is_mus && words.peek().is_none_or(|noun| root.find_subcommand(noun).is_none()) {
                continue;
            }
            let mut verb = &root;
            while let Some(word) =
                words.next_if(|word| verb.has_subcommands() && word.starts_with(char::is_lowercase))
            {
                match verb.find_subcommand(word) {
                    Some(found) => verb = found,
                    None => _ = missing(word),
                }
            }
            for flag in words.filter_map(|word| word.strip_prefix("--")) {
                let names = |arg: &clap::Arg| {
                    arg.get_long() == Some(flag)
                        || arg.get_all_aliases().is_some_and(|all| all.contains(&flag))
                };
                (!verb.get_arguments().any(names)).then(|| missing(flag));
                flags += 1;
            }
        }
    }
    assert!(unknown.is_empty() && flags > 50, "{flags} flags: {unknown:#?}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let is_there = target.exists()
                && (anchor.is_empty() || Page::at(&target).anchors.iter().any(|it| it == anchor));
            assert!(is_there, "{}: {link}", page.name());
        }
    }
}
