//! A phase's number. Phase 2.1 was put in between 2 and 3, and 2.10 follows 2.9.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Phase {
    whole: u32,
    /// 0 for a whole phase.
    inserted: u32,
}

impl Phase {
    pub(crate) const fn whole(whole: u32) -> Self {
        Self { whole, inserted: 0 }
    }

    /// Plans and quick tasks have only whole numbers.
    pub(super) fn as_whole(self) -> Option<u32> {
        (self.inserted == 0).then_some(self.whole)
    }
}

impl FromStr for Phase {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (whole, inserted) = text.split_once('.').unwrap_or((text, "0"));
        let (whole, inserted) =
            whole.parse().ok().zip(inserted.parse().ok()).context("a phase is a number such as 2 or 2.1")?;
        Ok(Self { whole, inserted })
    }
}

/// A width applies to the whole part, so that `{:02}` gives `02.1`.
impl fmt::Display for Phase {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole.fmt(out)?;
        if self.inserted > 0 { write!(out, ".{}", self.inserted) } else { Ok(()) }
    }
}

/// It is a number, unless that would make 2.1 of 2.10.
impl Serialize for Phase {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.to_string();
        match text.parse::<serde_json::Number>() {
            Ok(number) if number.to_string() == text => number.serialize(serializer),
            _ => text.serialize(serializer),
        }
    }
}
