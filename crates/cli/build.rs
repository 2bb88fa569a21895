//! Links `src/tuning.c` into the command. Unlike `.cargo/config.toml`, this also applies under
//! `cargo install --git`.

fn main() {
    println!("cargo::rerun-if-changed=src/tuning.c");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    for object in cc::Build::new()
        .file("src/tuning.c")
        .compile_intermediates()
    {
        println!("cargo::rustc-link-arg-bins={}", object.display());
    }
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap=fsync");
}
