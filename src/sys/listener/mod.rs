//! Hears from the system which files change. Linux watches one folder at a time, and there the
//! `notify` crate would keep 600 bytes for each, so inotify is called directly.

#[cfg(any(test, not(target_os = "linux")))]
mod by_tree;
#[cfg(target_os = "linux")]
mod linux;

#[cfg(not(target_os = "linux"))]
pub use by_tree::Listener;
#[cfg(target_os = "linux")]
pub use linux::Listener;

/// What has changed. `None` if that is more than was noted.
pub type Heard = Option<std::collections::HashSet<std::path::PathBuf>>;

const MOST_PATHS: usize = 2000;

fn note(heard: &mut Heard, paths: impl IntoIterator<Item = std::path::PathBuf>) {
    if let Some(heard) = heard {
        heard.extend(paths);
    }
    heard.take_if(|heard| heard.len() > MOST_PATHS);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::sys::process::wait_while;

    macro_rules! hears_an_edit {
        ($name:ident, $listener:ty) => {
            #[test]
            fn $name() {
                let folder = tempfile::tempdir().unwrap();
                let (root, mut listener) =
                    (folder.path().canonicalize().unwrap(), <$listener>::new().unwrap());
                let (file, mut heard) = (root.join("src/file"), Vec::new());
                std::fs::create_dir(root.join("src")).unwrap();
                assert!(listener.add(&root, if <$listener>::BY_FOLDER { "src" } else { "" }.as_ref()));
                std::fs::write(&file, "text").unwrap();
                wait_while(Duration::from_secs(30), || {
                    heard.extend(listener.heard().unwrap());
                    !heard.contains(&file)
                });
                assert!(heard.contains(&file));
                listener.remove(&root);
            }
        };
    }

    hears_an_edit!(this_systems_listener_hears_an_edit, super::Listener);
    hears_an_edit!(the_listener_of_other_systems_hears_an_edit, super::by_tree::Listener);
}
