//! Has the release binary laid out by `link.ld`, on Linux with the linker that Rust picks.
//! Others, such as mold, cannot read it.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=src/link.ld");
    let setting = |name| var(name).unwrap_or_default();
    let has_own_linker = var("RUSTC_LINKER").is_ok() || setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/src/link.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
