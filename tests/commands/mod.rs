//! The commands that people run.

mod check;
mod detection;
mod doctor;
mod explain;
mod gates;
mod git_hooks;
mod init;
mod log;
mod scripts;
mod settings_files;
mod setup;
mod trial;
mod usage;
