//! Reading what macOS answers to `KERN_PROCARGS2`.

/// What a process was started with.
pub(super) struct Started {
    pub(super) arguments: Vec<String>,
    /// As `NAME=value`. The system keeps those of its own programs to itself.
    variables: Vec<String>,
}

impl Started {
    /// The answer has the number of arguments, the program's path with padding, the arguments and the variables.
    pub(super) fn parse(answer: &[u8]) -> Option<Self> {
        let (count, rest) = answer.split_first_chunk()?;
        let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
        let texts = rest.split(|byte| *byte == 0).skip(1).skip_while(|text| text.is_empty());
        let mut texts = texts.map(|text| String::from_utf8_lossy(text).into_owned());
        let arguments = Vec::from_iter(texts.by_ref().take(count));
        let variables = texts.filter(|text| !text.is_empty()).collect();
        (arguments.len() == count).then_some(Self { arguments, variables })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::Started;

    fn parse(count: i32, rest: &str) -> Option<Started> {
        Started::parse(&[&count.to_ne_bytes(), rest.as_bytes()].concat())
    }

    #[test]
    fn an_argument_keeps_its_spaces_and_may_be_empty() {
        let started =
            parse(5, "/usr/bin/git\0\0\0\0git\0commit\0\0-m\0support --amend\0AB=1\0A=x=y\0\0").unwrap();
        assert_eq!(started.arguments, ["git", "commit", "", "-m", "support --amend"]);
        assert_eq!((started.variable("A").as_deref(), started.variable("B")), (Some("x=y"), None));
    }

    #[test]
    fn an_answer_that_is_cut_short_is_none() {
        assert!(Started::parse(b"\x01").is_none() && parse(-1, "/bin/sh\0sh\0").is_none());
        assert!(parse(3, "/bin/sh\0sh").is_none() && parse(i32::MAX, "").is_none());
    }
}
