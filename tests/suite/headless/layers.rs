//! The shape of the source: which module may know of which.

use std::path::{Path, PathBuf};

use super::fixtures::read;

/// From the top down. A module may import those of the lines below its own.
const LAYERS: [&[&str]; 11] = [
    &["cli"],
    &["demo", "mcp"],
    &["tui"],
    &["view"],
    &["crew"],
    &["board"],
    &["history"],
    &["harness"],
    &["store", "mux", "vcs"],
    &["sys"],
    &["model"],
];

#[test]
fn imports_point_down() {
    let depth = |module: &str| {
        let depth = LAYERS.iter().position(|layer| layer.contains(&module));
        depth.unwrap_or_else(|| panic!("the module {module} is in no layer"))
    };
    let mut imports = 0;
    for (module, file, paths) in sources() {
        for imported in paths.iter().map(|path| &path[0]).filter(|imported| **imported != module) {
            assert!(depth(imported) > depth(&module), "{} imports {imported}", file.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}

#[test]
fn what_only_shows_has_no_way_to_write() {
    let readers = sources().into_iter().filter(|(module, ..)| ["tui", "view", "board"].contains(&&**module));
    let paths: Vec<_> = readers
        .flat_map(|(_, file, paths)| paths.into_iter().map(move |path| (file.clone(), path)))
        .collect();
    assert!(paths.iter().any(|(_, path)| path == &["store", "Db"]));
    for (file, path) in paths {
        let writes = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            // The whole of either module would bring its writing half along.
            ["crew", ..] | ["store" | "history"] => true,
            ["store", item, ..] => ["Writer", "Tx", "self", "*"].contains(&item),
            ["history", item, ..] => ["Action", "merge", "self", "*"].contains(&item),
            _ => false,
        };
        assert!(!writes, "{} names {}", file.display(), path.join("::"));
    }
}

#[test]
fn every_file_of_the_suite_is_registered_as_a_module() {
    let files = rust_files("tests/suite");
    assert!(files.iter().any(|file| file.ends_with("layers.rs")));
    for file in files.iter().filter(|file| !file.ends_with("suite/main.rs")) {
        let module = if file.ends_with("mod.rs") { file.parent().unwrap() } else { file };
        let (folder, name) = (module.parent().unwrap(), module.file_stem().unwrap().display());
        let parents = [folder.join("mod.rs"), folder.join("main.rs"), folder.with_extension("rs")];
        let declares = |line: &str| !line.starts_with("//") && line.ends_with(&format!("mod {name};"));
        let registered = parents.iter().any(|parent| parent.exists() && read(parent).lines().any(declares));
        assert!(registered, "{} is never compiled", file.display());
    }
}

fn rust_files(folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).into_iter();
    entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .collect()
}

/// Each file of a module, with the module's name and the paths from the crate's root that it names.
fn sources() -> Vec<(String, PathBuf, Vec<Vec<String>>)> {
    let source = |file: PathBuf| {
        let within = file.strip_prefix(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
        let module = within.parent()?.iter().next()?.to_str()?.to_owned();
        let text = read(&file);
        let code: String = text.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
        let paths = code
            .match_indices("crate::")
            .flat_map(|(at, root)| expand(&mut &code[at + root.len()..]))
            .collect();
        Some((module, file, paths))
    };
    rust_files("src").into_iter().filter_map(source).collect()
}

/// Reads a path such as `a::{b, c::d}` off the front of `code`, and spells out each path in it.
fn expand(code: &mut &str) -> Vec<Vec<String>> {
    if code.starts_with('{') {
        let mut paths = Vec::new();
        while !code.starts_with('}') {
            *code = code[1..].trim_start();
            paths.extend(expand(code));
            *code = &code[code.find([',', '}']).unwrap()..];
        }
        *code = &code[1..];
        return paths;
    }
    let name;
    (name, *code) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && !"_*".contains(c)).unwrap());
    let Some(rest) = code.strip_prefix("::").filter(|rest| !rest.starts_with('<')) else {
        return if name.is_empty() { Vec::new() } else { vec![vec![name.into()]] };
    };
    *code = rest;
    expand(code).into_iter().map(|tail| [vec![name.into()], tail].concat()).collect()
}
