//! The commands that people run.

mod check;
mod detection;
mod doctor;
mod explain;
mod gates;
mod init;
mod log;
mod settings_files;
mod setup;
mod trial;
mod usage;
