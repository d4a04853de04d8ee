fn main() -> std::process::ExitCode {
    trackt_health::main()
}
