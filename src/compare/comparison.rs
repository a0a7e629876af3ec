//! What comparing two runs has shown.

use std::collections::BTreeMap;

use super::findings::{Finding, Noise};

/// What varies in each test's message, by the test's full name. The empty name is for all other text.
pub type Noises = BTreeMap<String, Noise>;

#[derive(Debug, Default)]
pub struct Comparison {
    /// These passed before, or did not exist.
    pub new: Vec<Finding>,
    /// These failed before too, but differently.
    pub changed: Vec<Finding>,
    pub old: Vec<Finding>,
    /// What the earlier run said where it differs.
    pub formerly: String,
    /// Why there may be a new failure that does not show.
    pub doubt: Option<String>,
    /// Some failure might be an old one in words that vary, which a second earlier run would show.
    pub may_be_noise: bool,
}

impl Comparison {
    pub fn is_old(&self) -> bool {
        self.new.is_empty() && self.changed.is_empty() && self.doubt.is_none()
    }

    pub fn may_hold_a_clock(&self) -> bool {
        self.counted().any(|it| it.text.bytes().filter(u8::is_ascii_digit).count() >= 6)
    }
    pub fn counted(&self) -> impl Iterator<Item = &Finding> {
        self.new.iter().chain(&self.changed)
    }

    pub fn add(&mut self, mut other: Self) {
        self.may_be_noise |= other.may_be_noise;
        self.new.append(&mut other.new);
        self.changed.append(&mut other.changed);
        self.old.append(&mut other.old);
        self.formerly += &other.formerly;
        self.doubt = self.doubt.take().or(other.doubt);
    }

    pub fn doubt(&mut self, why: &str) {
        self.doubt.get_or_insert_with(|| why.to_owned());
    }
}
