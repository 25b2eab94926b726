fn main() -> std::process::ExitCode {
    lore_cli::run()
}
