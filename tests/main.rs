//! One test binary. Every test drives the real `checkrein` on a real repository, with a cleared
//! environment and a scratch home.
#![cfg(unix)]

mod agents;
mod any_event;
mod check;
mod commands;
mod config;
#[cfg(feature = "e2e")]
mod e2e;
mod extends;
mod guard;
mod layout;
mod manual;
mod recipes;
mod reference;
mod setup;
mod support;
