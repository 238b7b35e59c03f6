//! Links the release binary for Linux at a fixed address, because a hook runs after every tool call.
//!
//! A binary that can load anywhere must first correct 40,000 of its own pointers, which is a fifth
//! of an idle hook's time. The stack, the heap and the libraries still move. Packagers who want the
//! program to move too set `CKPT_ISSUE_PIE=1`.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=CKPT_ISSUE_PIE");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|set| set == value);
    let links_glibc = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu");
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is("PROFILE", "release") && links_glibc && !is_static && !is("CKPT_ISSUE_PIE", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
