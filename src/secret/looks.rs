//! Which names and values look secret.

use std::path::Path;

use heck::ToSnakeCase;

/// A word of a name may end with one of these, as `PGPASSWORD` does.
const SECRET_ENDINGS: &str = "password passwd passphrase secret secrets token apikey accesskey secretkey \
    privatekey credential credentials authorization";
const SECRET_WORDS: &str = "auth cookie webhook dsn jwt creds";
/// These are secret only beside another word: `PWD` is a folder, and `key` is anything.
const SECOND_WORDS: &str = "key keys pass pwd pw pat salt";
const HARMLESS_KEYS: &str = "public pub cache sort primary foreign partition idempotency project";
/// A name that ends with one of these says something about a secret, and does not hold it.
const ABOUT: &str = "file path dir sock name names id type kind url uri endpoint host domain user username email \
    ttl expiry expires timeout length len size count limit header prefix algorithm method mode provider backend \
    store storage helper command cmd enabled required stdin env var regex re pattern error audience issuer scope";
const SWITCHES: &str = "true false yes no on off none null nil undefined";
/// What people put where a secret would go, and what output is full of anyway.
const ORDINARY: &str = "password postgres postgresql database localhost development production testing disabled \
    required optional changeme placeholder rabbitmq keycloak username external internal";

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The name of a variable, an option, a header or a key, in any style.
pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_snake_case();
    let words = name.split('_').map(|word| word.trim_end_matches(|it: char| it.is_ascii_digit()));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_secret = |(at, word): (usize, &&str)| {
        SECRET_ENDINGS.split_ascii_whitespace().any(|ending| word.ends_with(ending))
            || is_among(SECRET_WORDS, word)
            || at > 0 && is_among(SECOND_WORDS, word) && !is_among(HARMLESS_KEYS, words[at - 1])
    };
    // Whoever has a webhook's address can use it.
    words.ends_with(&["webhook", "url"])
        || words.iter().enumerate().any(is_secret) && words.last().is_some_and(|last| !is_among(ABOUT, last))
}

/// It has letters and digits, as what a machine made up nearly always does.
pub(super) fn is_mixed(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
}

/// A switch, a small number or a path.
pub(super) fn is_setting(value: &str) -> bool {
    is_among(SWITCHES, value) || value.len() < 4 && value.parse::<u32>().is_ok() || is_path(value)
}

fn is_path(value: &str) -> bool {
    let path = Path::new(value);
    let is_random = is_mixed(value.as_bytes()) && value.contains(char::is_uppercase);
    let has_ending = path.extension().and_then(|it| it.to_str()).is_some_and(|ending| {
        is_among("json pem key crt p12 pfx jks txt yml yaml toml ini conf env sock", ending)
    });
    ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || has_ending && !value.contains([':', ' ', '\n'])
        // A key in base64 may start with a slash too.
        || path.is_absolute() && (!is_random || path.ancestors().any(|it| it.parent().is_some() && it.exists()))
}

/// Whether text that holds this value is quoting it, and does not just happen to have the same word.
pub(super) fn is_telling(value: &str) -> bool {
    let shortest = if is_mixed(value.as_bytes()) { 6 } else { 8 };
    value.len() >= shortest && !is_setting(value) && !is_among(ORDINARY, value)
}
