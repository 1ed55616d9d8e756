//! What `joust vision` does, as a program of its own.

fn main() -> std::process::ExitCode {
    joust_vision::main()
}
