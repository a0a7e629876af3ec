//! Shortens the start of the binary on Linux, which is most of each call of the guard.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        // With the unwinder inside, `libgcc_s` need not be loaded.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // At a fixed address it has no pointers to patch. A static build sets that for itself.
        if !env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static")) {
            println!("cargo::rustc-link-arg-bins=-no-pie");
        }
    }
}
