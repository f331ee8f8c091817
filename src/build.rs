//! Has the release binary laid out to keep little resident, on Linux with the linker that Rust picks.
//! Others, such as mold, cannot read `link.ld`.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/link.ld");
    let setting = |name| var(name).unwrap_or_default();
    let has_own_linker = var("RUSTC_LINKER").is_ok() || setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/src/link.ld", setting("CARGO_MANIFEST_DIR"));
        // Packed relocations are 300 KiB less to read at the start. An older glibc cannot load them.
        if setting("HOST") == setting("TARGET") && glibc_minor().is_some_and(|minor| minor >= 36) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
}

fn glibc_minor() -> Option<u32> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    str::from_utf8(&answer).ok()?.trim().split('.').nth(1)?.parse().ok()
}
