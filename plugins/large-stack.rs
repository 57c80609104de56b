//! The build script of the language plugins. Parsers and binders recurse, and a module's stack is 1 MB unless it is told otherwise.

fn main() {
    println!("cargo::rerun-if-changed=../../large-stack.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={}", 8 << 20);
    }
}
