//! PowerShell, put into the POSIX commands that do the same to files and to git, for the shell reader to follow.
//!
//! Its quotes, escapes and options differ from those of `sh`, so reading it as `sh` would see commands in mere text.

mod cmdlets;
mod words;

use std::collections::BTreeMap;

use self::words::{UNSEEN, Word};

pub(super) fn as_sh(script: &str) -> String {
    let script = script.replace("\r\n", "\n");
    let mut reader = Reader { rest: &script, variables: BTreeMap::new(), sh: String::new(), depth: 0 };
    reader.block(None);
    reader.sh
}

struct Reader<'s> {
    rest: &'s str,
    /// By their names in lower case.
    variables: BTreeMap<String, String>,
    /// The commands so far, a line each.
    sh: String,
    depth: usize,
}

impl Reader<'_> {
    /// Reads statements up to `close`, or else to the end.
    fn block(&mut self, close: Option<char>) {
        loop {
            self.statement();
            match self.next_letter() {
                Some(letter) if Some(letter) != close => {}
                _ => return,
            }
        }
    }

    /// Reads one command, and stops before the sign that ends it.
    fn statement(&mut self) {
        self.skip_blanks();
        let assigned = self.assignment();
        let (mut words, mut outputs) = (Vec::<Word>::new(), Vec::new());
        // `&` and `.` run what follows them, even if that is in quotes.
        let is_called = self.skip("&") || self.skip(". ");
        while !self.is_at_end_of_statement() {
            match self.redirection() {
                Some(sign) => outputs.push((sign, self.word())),
                None => words.push(self.word()),
            }
        }
        let is_a_value = !is_called && words.first().is_some_and(|word| word.is_value);
        if !is_a_value {
            self.sh += &format!("{}\n", cmdlets::as_sh(&words));
        }
        for (sign, file) in outputs {
            self.sh += &cmdlets::written(sign, &file.paths());
        }
        if let Some(name) = assigned {
            let value = match &words[..] {
                [only] if is_a_value => only.text.clone(),
                _ => UNSEEN.to_string(),
            };
            if let Some(name) = name.get(4..).filter(|_| name.to_lowercase().starts_with("env:")) {
                self.sh += &format!("export {name}={}\n", words::quoted(&value));
            }
            self.variables.insert(name.to_lowercase(), value);
        }
    }
}
