fn main() -> std::process::ExitCode {
    checkrein::run()
}
