//! What the hooks cost: whole processes, timed in turn with their baseline.
//!
//! `cargo bench` runs everything, and `cargo bench -- WORD` the groups whose name holds that word.
#![expect(clippy::print_stdout, reason = "the table is the result")]

#[cfg(unix)]
mod cases;
#[cfg(unix)]
mod day;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod sizes;
#[cfg(unix)]
mod waiting;

#[cfg(unix)]
fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, command @ ..] = args.as_slice()
        && flag == measure::AS_PARENT
    {
        return measure::print_peak_of(command);
    }
    let wanted = args.iter().find(|arg| !arg.starts_with('-')).map_or("", String::as_str);
    println!("| Case | Time | Baseline | Ratio | Bound | Peak memory |\n|---|--:|--:|--:|--:|--:|");
    for (_, group) in cases::GROUPS.iter().filter(|(name, _)| name.contains(wanted)) {
        group();
    }
}

#[cfg(not(unix))]
fn main() {
    println!("The benchmark needs a Unix system.");
}
