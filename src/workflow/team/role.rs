//! The five roles.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Manager,
    Designer,
    Cto,
    Qa,
    Developer,
}

impl Role {
    pub(crate) const ALL: [Self; 5] = [Self::Manager, Self::Designer, Self::Cto, Self::Qa, Self::Developer];

    /// Returns its name, which its own folder has too.
    pub(crate) fn name(self) -> &'static str {
        ["manager", "designer", "cto", "qa", "developer"][self as usize]
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let role = Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(text.trim()));
        role.ok_or_else(|| {
            anyhow!("{:?} is not a role; the roles are {}", text.trim(), Self::ALL.map(Self::name).join(", "))
        })
    }
}
