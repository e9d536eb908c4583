//! The `lanebench` command.

fn main() -> std::process::ExitCode {
    lanebench::main()
}
