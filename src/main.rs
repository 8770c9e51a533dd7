fn main() -> std::process::ExitCode {
    yonabe::main()
}
