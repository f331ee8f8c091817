//! Files of the project that are made from the code, and so cannot drift from it.

use std::path::Path;

/// Fails unless `file` holds `current`. With `INSTA_UPDATE=always` it writes the file first.
#[track_caller]
pub fn check(file: &str, current: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
        std::fs::write(&path, current).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == current,
        "{file} is stale; run INSTA_UPDATE=always tests/run"
    );
}
