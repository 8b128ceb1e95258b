//! The `nnprove` command.

fn main() -> std::process::ExitCode {
    nnprove::cli::run(std::env::args_os()).into()
}
