//! The `lanebench` command.

use lanebench_experiments::abi::process::NotingAllocator;

#[global_allocator]
static ALLOCATOR: NotingAllocator = NotingAllocator;

fn main() -> std::process::ExitCode {
    lanebench::main()
}
