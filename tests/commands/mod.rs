//! The commands that people run.

mod check;
mod detection;
mod doctor;
mod explain;
mod gates;
mod git_hooks;
mod init;
mod install;
mod local;
mod log;
mod proposals;
mod scripts;
mod settings_files;
mod setup;
mod stats;
mod trial;
mod usage;
