fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Relocating the binary is a sixth of a hook's time. Libraries, heap and stack stay randomised.
    let target = |part| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
