//! The secret values that this process can know of, and where a text quotes them, whole or in part.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{LazyLock, Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::looks::{is_mixed, is_secret_name, is_telling};
use super::spelled::{self, Doubt};
use crate::{bom, limit};

/// The shortest piece of a value that is looked for.
const SEED: usize = 4;
/// A value shorter than this counts only as a word of its own.
const SHORT: usize = 12;
/// A piece counts wherever it stands from this length, and from half of it if it has letters and digits.
const LONG_PIECE: usize = 20;
/// It surrounds the name of a value that was taken out. JSON never holds it unescaped.
const TAG: char = '\u{1}';
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(|| {
    let mut known = Known::default();
    for (name, value) in std::env::vars_os() {
        known.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    let here = std::env::current_dir().unwrap_or_default();
    let top = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let entries = here.ancestors().take(top + 1).flat_map(std::fs::read_dir).flatten().flatten();
    entries.for_each(|entry| known.add_file(&entry.path()));
    RwLock::new(known)
});

fn known() -> RwLockReadGuard<'static, Known> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

fn learning() -> RwLockWriteGuard<'static, Known> {
    KNOWN.write().unwrap_or_else(PoisonError::into_inner)
}

/// Learns the passwords that a command is given, since they may come back in its output.
pub(crate) fn learn_from_command(command: &str) {
    learning().add_variable("", command);
}

/// Learns each package's `.env`, since tests may load it. The search is bounded, since a checkout may hold anything.
pub(crate) fn learn_from_checkout(root: &Path) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let is_own = |entry: &walkdir::DirEntry| {
            ![".git", ".venv", "venv", "node_modules", "target"].iter().any(|name| entry.file_name() == *name)
        };
        let entries = walkdir::WalkDir::new(root).min_depth(1).max_depth(3).into_iter().filter_entry(is_own);
        let mut known = learning();
        entries.flatten().take(20_000).for_each(|entry| known.add_file(entry.path()));
    });
}

/// Learns a secret file that tests are given, in any format that sets a name to a value with `=` or `:`.
pub(crate) fn learn_from_file(path: &Path) {
    let text = bom::decode(&limit::DOCUMENT.read(path).unwrap_or_default());
    let mut known = learning();
    assignments(&text).for_each(|(name, value)| known.add_variable(name, &value));
    fn bare(text: &str) -> &str {
        text.trim_matches(|it: char| it.is_whitespace() || "\"'[]{}".contains(it))
    }
    let pairs =
        text.split(['\n', '{']).flat_map(|line| line.split("\",")).filter_map(|it| it.split_once(':'));
    pairs.for_each(|(name, value)| known.add_variable(bare(name), bare(value)));
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    known().find(text)
}

/// JSON with a tag in place of each secret value, for a record that must read back exactly.
pub(crate) fn take_out(json: String) -> String {
    known().spellings.iter().fold(json, |json, it| {
        let value = in_json(&it.text);
        if !json.contains(&value) {
            return json;
        }
        let pieces = json.split(TAG).enumerate().map(|(at, piece)| match at % 2 {
            0 => piece.replace(&value, &format!("{TAG}{}{TAG}", it.tag())),
            _ => piece.to_owned(),
        });
        pieces.collect::<Vec<_>>().join(&TAG.to_string())
    })
}

/// Undoes [`take_out`]. `None` if a value has changed since, or is not known here.
pub(crate) fn put_back(stored: String) -> Option<String> {
    if !stored.contains(TAG) {
        return Some(stored);
    }
    let values: HashMap<_, _> = known().spellings.iter().map(|it| (it.tag(), in_json(&it.text))).collect();
    let piece = |(at, piece)| if at % 2 == 0 { Some(piece) } else { values.get(piece).map(String::as_str) };
    stored.split(TAG).enumerate().map(piece).collect()
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// One way to write a secret value.
struct Spelling {
    variable: String,
    text: String,
}

impl Spelling {
    /// Names the value by its variable and a digest, which is long enough to notice another value and
    /// too short to reveal this one.
    fn tag(&self) -> String {
        format!("{} {}", self.variable.escape_debug(), hex::encode(&Sha256::digest(&self.text)[..2]))
    }
}

#[derive(Default)]
struct Known {
    spellings: Vec<Spelling>,
    /// Each piece of the shortest length, with the spellings and the offsets at which it stands.
    seeds: HashMap<[u8; SEED], Vec<(usize, usize)>>,
}

impl Known {
    fn add_file(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_example = ["example", "sample", "template", "dist"].iter().any(|word| name.contains(word));
        let is_settings = name.starts_with(".env") || name.ends_with(".env");
        if is_settings && !is_example && path.is_file() {
            let text = bom::decode(&limit::DOCUMENT.read(path).unwrap_or_default());
            assignments(&text).for_each(|(name, value)| self.add_variable(name, &value));
        }
    }

    /// Learns a secret variable, or the password in an address or a command that any variable holds.
    fn add_variable(&mut self, name: &str, value: &str) {
        let whole = is_secret_name(name).then(|| value.trim());
        let parts = spelled::find(value, Doubt::Shows).into_iter().map(|part| &value[part]);
        for secret in whole.into_iter().chain(parts).filter(|secret| is_telling(secret)) {
            let escaped = secret.replace('\\', "\\\\").replace('\n', "\\n");
            let in_bytes = secret.as_bytes().escape_ascii().to_string();
            let in_markup = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let spellings = [
                secret.to_owned(),
                in_json(secret),
                in_json(&in_json(secret)),
                escaped.replace('\'', "\\'"),
                escaped,
                in_bytes.replace("\\\"", "\""),
                in_bytes.replace("\\'", "'"),
                in_markup.replace('"', "&quot;"),
                utf8_percent_encode(secret, ESCAPED_IN_URL).to_string(),
                percent_decode_str(secret).decode_utf8_lossy().into_owned(),
            ];
            spellings.into_iter().for_each(|text| self.add_spelling(name, text));
        }
    }

    fn add_spelling(&mut self, variable: &str, text: String) {
        if text.len() >= SEED && self.spellings.iter().all(|known| known.text != text) {
            for (offset, seed) in seeds(&text) {
                self.seeds.entry(seed).or_default().push((self.spellings.len(), offset));
            }
            self.spellings.push(Spelling { variable: variable.to_owned(), text });
        }
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, mut found) = (text.as_bytes(), Vec::new());
        for (at, seed) in seeds(text).take_while(|_| !self.seeds.is_empty()) {
            for &(index, offset) in self.seeds.get(&seed).into_iter().flatten() {
                let value = self.spellings[index].text.as_bytes();
                // Each shared piece is looked at once, from its start.
                if at > 0 && offset > 0 && bytes[at - 1] == value[offset - 1] {
                    continue;
                }
                let length = bytes[at..].iter().zip(&value[offset..]).take_while(|(a, b)| a == b).count();
                let start = (0..=at).rfind(|it| text.is_char_boundary(*it)).unwrap_or(0);
                let end = (at + length..text.len()).find(|it| text.is_char_boundary(*it));
                let piece = start..end.unwrap_or(text.len());
                let is_quoted = is_quotation(text, &piece, offset == 0, offset + length == value.len());
                found.extend(is_quoted.then_some(piece));
            }
        }
        found
    }
}

fn seeds(text: &str) -> impl Iterator<Item = (usize, [u8; SEED])> {
    text.as_bytes().windows(SEED).filter_map(|seed| seed.try_into().ok()).enumerate()
}

/// Whether a piece that `text` shares with a secret is there by more than chance. Runners cut long values,
/// as in `'abcd...wxyz'` and `'abcd[20 chars]wxyz'`.
fn is_quotation(text: &str, piece: &Range<usize>, has_start: bool, has_end: bool) -> bool {
    let (before, shared, after) = (&text[..piece.start], &text[piece.clone()], &text[piece.end..]);
    let is_mixed = is_mixed(shared.as_bytes());
    if has_start && has_end {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        return shared.len() >= SHORT
            || is_mixed
            || !before.ends_with(is_word) && !after.starts_with(is_word);
    }
    let counts = after.strip_prefix('[').map(|it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
    let is_cut_after = after.starts_with("...")
        || after.starts_with('…')
        || counts.is_some_and(|it| it.starts_with(" chars]"));
    let is_cut_before = ["...", "…", " chars]"].iter().any(|mark| before.ends_with(mark));
    shared.len() >= if is_mixed { LONG_PIECE / 2 } else { LONG_PIECE }
        || has_start && (is_cut_after || is_mixed && after.is_empty())
        || has_end && (is_cut_before || is_mixed && before.is_empty())
        || is_mixed && (is_cut_before || is_cut_after)
}

/// The variables of a `.env` file. Loaders differ, so a line that one of them would take is taken.
fn assignments(text: &str) -> impl Iterator<Item = (&str, String)> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.filter_map(|start| {
        let (name, unquoted) = text[start..].lines().next()?.split_once('=')?;
        let rest = text[start + name.len() + 1..].trim_start_matches([' ', '\t']);
        let name = name.split_whitespace().next_back().filter(|_| !name.trim_start().starts_with('#'))?;
        let quoted = rest.chars().next().filter(|it| "\"'`".contains(*it)).and_then(|quote| {
            let mut ends = rest.match_indices(quote).skip(1).map(|(end, _)| &rest[1..end]);
            ends.find(|value| !value.ends_with('\\')).map(|it| it.replace("\\n", "\n").replace("\\\"", "\""))
        });
        Some((name, quoted.or_else(|| Some(unquoted.split(" #").next()?.trim().to_owned()))?))
    })
}

#[cfg(test)]
mod tests {
    use super::{Known, assignments};
    use crate::secret::without;

    fn masked(name: &str, value: &str, text: &str) -> String {
        let mut known = Known::default();
        known.add_variable(name, value);
        without(text, known.find(text))
    }

    #[test]
    fn a_value_is_found_however_a_runner_cuts_or_escapes_it() {
        let token = "made-up-4f9c1d7be2a85360";
        for (value, text, expected) in [
            (token, "'Token made-u...d7be2a85360' == 'x'", "'Token ***...***' == 'x'"),
            (token, "'made-[15 chars]5360' != 'made up'", "'***[15 chars]***' != 'made up'"),
            (token, "expected 'made-up-4…' to be", "expected '***…' to be"),
            (token, "- made-up-4f9c1d7be2a8536\n+ xmade-up-4f9c1d7be2a85360x", "- ***\n+ x***x"),
            (token, "a made-up name", "a made-up name"),
            ("a\"b\\c'<é>&d", r#""a\"b\\c'<é>&d" 'a"b\\c\'<é>&d'"#, "\"***\" '***'"),
            ("it's \"hé\"", r#"b'it\'s "h\xc3\xa9"'"#, "b'***'"),
            ("p@ss w/rd", "?p=p%40ss%20w%2Frd", "?p=***"),
            ("swordfish", "swordfish, test_swordfish", "***, test_swordfish"),
            ("-----\nMIIEvQIBADANBg9\nkqhkiG9w0BAQEF", "E  + kqhkiG9w0BAQEF.", "E  + ***."),
            ("ééééééééééééé", "èéééééééééééè", "è***"),
        ] {
            assert_eq!(masked("SHOP_TOKEN", value, text), expected);
        }
    }

    #[test]
    fn only_a_telling_value_of_a_secret_name_is_masked() {
        let is_masked = |line: &str| {
            let (name, value) = line.split_once('=').unwrap();
            masked(name, value, value) != value
        };
        let secret = "PGPASSWORD=hunter2 npm_config__authToken=0123456789 STRIPE_KEY_2=abcdefgh1 MYSQL_PWD=tr0ub4dor \
            SECRET_KEY_BASE=abcdef12 DATABASE_URL=postgres://me:s3cr3t-pw@db/x AWS_SECRET_ACCESS_KEY=/Jalr7XUtnFEMI/K7MDENG \
            SLACK_WEBHOOK_URL=https://hooks.invalid/T0/B0/x";
        let ordinary = "USE_TOKEN=true SECRET=1 API_KEY=test SSH_AUTH_SOCK=/tmp/ssh-Xy12/agent.7 PWD=/Nowhere/app2 \
            POSTGRES_PASSWORD=postgres GOOGLE_APPLICATION_CREDENTIALS=config/key.json TLS_KEY=/etc/ssl/private/a \
            GIT_AUTHOR_NAME=Somebody1 TOKENIZERS_PARALLELISM=whatever CACHE_KEY=linux-3f9a2b7c TOKEN_TYPE=refreshing";
        assert_eq!(Vec::from_iter(secret.split_whitespace().filter(|it| !is_masked(it))), [""; 0]);
        assert_eq!(Vec::from_iter(ordinary.split_whitespace().filter(|it| is_masked(it))), [""; 0]);
    }

    #[test]
    fn a_dotenv_file_is_read_as_people_write_it() {
        let text = "# A=no\r\n\r\nexport B = one # why\r\nC=\"two\nlines\" # why\nD='a #b'\nE=\"open\nF=";
        let found: Vec<String> = assignments(text).map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(found, ["B=one", "C=two\nlines", "D=a #b", "E=\"open", "F="]);
    }
}
