//! Notes how far the measured code is optimised, for the records. The harness around it is optimised less.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=LANEBENCH_OPT_LEVEL={}", std::env::var("OPT_LEVEL").unwrap_or_default());
}
