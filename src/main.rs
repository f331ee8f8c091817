fn main() -> std::process::ExitCode {
    mu::cli::main()
}
