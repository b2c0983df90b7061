//! Links the programs to start quickly, since an agent starts one for every tool call.

use std::env::var;
use std::path::Path;
use std::process::Command;

/// Relocations take a hundredth of the room. It needs glibc 2.36, and binutils 2.38 or LLD 15.
const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// GCC's unwinder, which spares loading `libgcc_s`.
const UNWINDER: &str = "static:-bundle=gcc_eh";

fn main() {
    let target = |key: &str| var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // What is built for another machine cannot be tried here.
    if target("OS") == "linux" && target("ENV") == "gnu" && var("HOST") == var("TARGET") {
        if works(&format!("-Clink-arg={PACKED_RELOCATIONS}")) {
            println!("cargo::rustc-link-arg-bins={PACKED_RELOCATIONS}");
        }
        if works(&format!("-l{UNWINDER}")) {
            println!("cargo::rustc-link-lib={UNWINDER}");
        }
    }
    // Cargo does not know that a new file there is embedded.
    println!("cargo::rerun-if-changed=plugin");
}

/// Whether a small program links with this flag, and then runs.
fn works(flag: &str) -> bool {
    let (Ok(folder), Ok(rustc)) = (var("OUT_DIR"), var("RUSTC")) else { return false };
    let (source, program) = (Path::new(&folder).join("probe.rs"), Path::new(&folder).join("probe"));
    let mut build = Command::new(rustc);
    build.arg(&source).arg("-o").arg(&program).arg(flag);
    build.args(var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split('\x1f').filter(|it| !it.is_empty()));
    build.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let unwinds = "fn main() { let _ = std::panic::catch_unwind(|| panic!()); }";
    std::fs::write(&source, unwinds).is_ok() && succeeds(&mut build) && succeeds(&mut Command::new(&program))
}
