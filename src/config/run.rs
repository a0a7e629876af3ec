//! `run` commands and their placeholders.

use serde::{Deserialize, Serialize};

use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placeholder {
    Files,
    Dirs,
}

impl Placeholder {
    const ALL: [Self; 2] = [Self::Files, Self::Dirs];

    fn word(self) -> &'static str {
        match self {
            Self::Files => "{files}",
            Self::Dirs => "{dirs}",
        }
    }
}

/// A shell command.
#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct StepRun(pub String);

impl TryFrom<String> for StepRun {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match CheckRun::try_from(text)? {
            CheckRun { placeholder: Some(placeholder), .. } => {
                Err(format!("`{}` has a meaning only in a check", placeholder.word()))
            }
            run => Ok(Self(run.text)),
        }
    }
}

/// A shell command, in which `{files}` or `{dirs}` may stand as an unquoted word.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct CheckRun {
    /// As the user wrote it.
    pub text: String,
    /// With `"$@"` for the placeholder, so that names travel as arguments.
    pub script: String,
    pub placeholder: Option<Placeholder>,
}

impl TryFrom<String> for CheckRun {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err("this command is empty".into());
        }
        let mut run = Self { script: text.clone(), text, placeholder: None };
        for placeholder in Placeholder::ALL {
            let word = placeholder.word();
            let places = shell::places_of_word(&run.text, word).ok_or_else(|| {
                format!("`{word}` must be an unquoted word of its own: names arrive as arguments")
            })?;
            if !places.is_empty() && run.placeholder.replace(placeholder).is_some() {
                return Err("use `{files}` or `{dirs}` in one command, not both".into());
            }
            for start in places.into_iter().rev() {
                run.script.replace_range(start..start + word.len(), "\"$@\"");
            }
        }
        Ok(run)
    }
}

impl CheckRun {
    /// Whether its tool picks the work itself, from what has changed since the base.
    pub fn selects_by_base(&self) -> bool {
        self.script.contains("CHECKREIN_BASE")
    }
}

impl From<CheckRun> for String {
    fn from(run: CheckRun) -> Self {
        run.text
    }
}

/// A shell command that takes no list of files.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct WholeRun(pub CheckRun);

impl TryFrom<String> for WholeRun {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let run = CheckRun::try_from(text)?;
        match run.placeholder {
            Some(placeholder) => Err(format!(
                "`run-all` gets no list of files, so `{}` has no meaning in it",
                placeholder.word()
            )),
            None => Ok(Self(run)),
        }
    }
}
