//! Telling another program's options from their values and from its operands.

#[derive(Clone, Copy, Default)]
pub(crate) struct Grammar {
    /// Short options with a value, joined to them or in the next word.
    pub(crate) valued: &'static str,
    /// Short options whose value, if they have one, is joined to them.
    pub(crate) joined: &'static str,
    /// Long options with a value, apart by spaces. Any start of one will do.
    pub(crate) long: &'static str,
    /// The first operand ends the options, as when it is another command.
    pub(crate) stops: bool,
}

impl Grammar {
    pub(crate) const fn new(valued: &'static str, long: &'static str) -> Self {
        Self { valued, joined: "", long, stops: false }
    }

    pub(crate) const fn before_command(valued: &'static str, long: &'static str) -> Self {
        Self { stops: true, ..Self::new(valued, long) }
    }

    pub(crate) fn read(self, words: &[String]) -> Options {
        let (mut options, mut words) = (Options::default(), words.iter().cloned());
        while let Some(word) = words.next() {
            if word == "--" {
                break;
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value.into())));
                let is_valued = self.long.split(' ').any(|known| known.starts_with(name));
                let value = value.or_else(|| is_valued.then(|| words.next()).flatten());
                options.named.push((format!("--{name}"), value));
            } else if let Some(cluster) = word.strip_prefix('-').filter(|cluster| !cluster.is_empty()) {
                for (at, letter) in cluster.char_indices() {
                    let rest = Some(cluster[at + letter.len_utf8()..].to_owned());
                    let value = match self.valued.contains(letter) {
                        true => rest.filter(|rest| !rest.is_empty()).or_else(|| words.next()),
                        false => rest.filter(|_| self.joined.contains(letter)),
                    };
                    let is_last = value.is_some();
                    options.named.push((format!("-{letter}"), value));
                    if is_last {
                        break;
                    }
                }
            } else {
                options.operands.push(word);
                if self.stops {
                    break;
                }
            }
        }
        options.operands.extend(words);
        options
    }
}

#[derive(Default)]
pub(crate) struct Options {
    /// With their dashes.
    pub(crate) named: Vec<(String, Option<String>)>,
    pub(crate) operands: Vec<String>,
}

impl Options {
    /// Whether any of `names`, which are separated by spaces, was given.
    pub(crate) fn has(&self, names: &str) -> bool {
        self.named.iter().any(|(name, _)| among(name, names))
    }

    pub(crate) fn values(&self, names: &str) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(name, _)| among(name, names)).filter_map(|(_, value)| value.as_deref())
    }
}

/// Whether `word` is one of the words in `list`.
pub(crate) fn among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
