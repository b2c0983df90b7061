//! Secrets that the text around them gives away: in a command, an address, a header or an assignment.

use std::ops::Range;

use super::looks::{is_mixed, is_secret_name, is_setting, is_telling};

/// What becomes of a word that may be a secret, and may be prose or code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    Shows,
    Masks,
}

/// How the tokens of well-known services start.
const TOKEN_STARTS: &str = "sk- sk_live_ sk_test_ rk_live_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- figd_ figu_ \
    figr_ xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- AKIA ASIA AIza eyJ pypi-";
const SCHEMES: [&str; 6] = ["bearer", "basic", "token", "digest", "negotiate", "apikey"];

/// How a program takes a password, where the option's name does not say so.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Password,
    /// With no space after the option.
    Attached,
    /// As `NAME:PASSWORD`.
    Pair,
}

const OPTIONS: [(&[&str], &[&str], Takes); 7] = [
    (&["curl"], &["-u", "-U", "--user", "--proxy-user"], Takes::Pair),
    (&["curl"], &["-b", "--pass", "--oauth2-bearer"], Takes::Password),
    (&["http", "https", "xh"], &["-a"], Takes::Pair),
    (&["mysql", "mysqldump", "mysqladmin", "mariadb", "7z"], &["-p"], Takes::Attached),
    (&["sshpass", "login", "mongo", "mongosh", "mongodump", "twine"], &["-p"], Takes::Password),
    (&["redis-cli"], &["-a", "--pass"], Takes::Password),
    (&["sqlcmd", "zip", "unzip"], &["-P"], Takes::Password),
];

pub(super) fn find(text: &str, doubt: Doubt) -> Vec<Range<usize>> {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    let (mut found, mut programs, mut end) = (Vec::<Range<usize>>::new(), Vec::new(), 0);
    while let Some(start) = text[end..].find(is_name).map(|gap| end + gap) {
        if text[end..start].replace("\\\n", "").contains(['\n', ';', '|']) {
            programs.clear();
        }
        end = text[start..].find(|it| !is_name(it)).map_or(text.len(), |length| start + length);
        let word = Word { text, start, end, doubt };
        let secret = word.in_address().or_else(|| word.after_option(&programs)).or_else(|| word.given());
        if let Some(secret) = secret.or_else(|| word.token()) {
            end = secret.end;
            found.push(secret);
        } else if !word.rest().starts_with(':')
            && !programs.contains(&word.name())
            && OPTIONS.iter().any(|(names, ..)| names.contains(&word.name()))
        {
            programs.push(word.name());
        }
    }
    found
}

/// A run of letters, digits, dashes and underscores, which may introduce a secret.
struct Word<'t> {
    text: &'t str,
    start: usize,
    end: usize,
    doubt: Doubt,
}

impl<'t> Word<'t> {
    fn name(&self) -> &'t str {
        &self.text[self.start..self.end]
    }

    fn rest(&self) -> &'t str {
        &self.text[self.end..]
    }

    fn token(&self) -> Option<Range<usize>> {
        let shortest = if self.doubt == Doubt::Masks { 8 } else { 16 };
        let tail = TOKEN_STARTS.split_ascii_whitespace().find_map(|start| self.name().strip_prefix(start))?;
        // A JSON web token has three parts.
        let is_part = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        let parts = self.rest().split(|it| !is_part(it)).next().filter(|_| self.name().starts_with("eyJ"));
        let length = parts.unwrap_or_default().trim_end_matches('.').len();
        let is_random = self.doubt == Doubt::Masks || length > 0 || is_mixed(tail.as_bytes());
        (is_random && tail.len() + length >= shortest).then_some(self.start..self.end + length)
    }

    /// `scheme://name:password@host`, or a token in place of both.
    fn in_address(&self) -> Option<Range<usize>> {
        let rest = self.rest().strip_prefix("://")?;
        let authority = rest.split(|it: char| it.is_whitespace() || "/\"'`".contains(it)).next()?;
        let (start, user) = (self.end + 3, &authority[..authority.rfind('@')?]);
        let is_token = user.len() >= 16 && is_mixed(user.as_bytes());
        let from = user.find(':').map(|colon| colon + 1).or(is_token.then_some(0))?;
        is_literal(&user[from..]).then_some(start + from..start + user.len())
    }

    fn after_option(&self, programs: &[&str]) -> Option<Range<usize>> {
        let name = self.name().starts_with('-').then(|| self.name())?;
        let known = OPTIONS.iter().filter(|(names, ..)| names.iter().any(|name| programs.contains(name)));
        let mut options = known.flat_map(|(_, options, takes)| options.iter().map(move |it| (*it, *takes)));
        options.find_map(|(option, takes)| {
            let is_short = option.len() == 2 && !name.starts_with("--");
            // Short options may be bundled, as in `-sSu`.
            let is_last = is_short && takes == Takes::Pair && name.len() <= 6 && name.ends_with(&option[1..]);
            let start = match self.rest().strip_prefix([' ', '\t', '=']) {
                Some(_) if name == option && takes == Takes::Attached => return None,
                Some(rest) if name == option || is_last => self.text.len() - rest.trim_start().len(),
                _ if is_short && name.starts_with(option) => self.start + 2,
                _ => return None,
            };
            let mut value = self.value_at(start, "")?.range;
            if takes == Takes::Pair {
                value.start += self.text[value.clone()].find(':')? + 1;
                value = self.value_at(value.start, "").filter(|it| it.is_quoted).map_or(value, |it| it.range);
            }
            is_literal(&self.text[value.clone()]).then_some(value)
        })
    }

    /// What is given to a secret name, as in `NAME=value`, `--name value`, `Name: value` and `Bearer value`.
    fn given(&self) -> Option<Range<usize>> {
        let (name, rest) = (self.name(), self.rest());
        let after_name = rest.trim_start_matches(['\\', '"', '\'']).trim_start_matches([' ', '\t']);
        let sign = after_name.chars().next().filter(|it| "=:".contains(*it));
        let is_option = name.starts_with('-') && !name.starts_with("--no-");
        let is_bearer = name.eq_ignore_ascii_case("bearer");
        let after = match sign {
            Some(_) => &after_name[1..],
            None if rest.starts_with([' ', '\t']) && (is_option || is_bearer) => rest,
            None => return None,
        };
        if after.starts_with(['=', ':', '>']) || !is_bearer && !is_secret_name(name) {
            return None;
        }
        let is_tight = rest.starts_with('=');
        let after = if is_tight { after } else { after.trim_start_matches([' ', '\t']) };
        let is_field = sign == Some(':') || self.text[..self.start].ends_with(['?', '&']);
        let mut value = self.value_at(self.text.len() - after.len(), if is_field { ",}" } else { "" })?;
        let first = self.text[value.range.clone()].split(' ').next()?;
        let has_scheme = SCHEMES.iter().any(|scheme| first.eq_ignore_ascii_case(scheme))
            && self.text[value.range.start + first.len()..].starts_with(' ');
        if has_scheme {
            value = self.value_at(value.range.start + first.len() + 1, ",}")?;
        }
        let secret = &self.text[value.range.clone()];
        let is_header =
            sign == Some(':') && name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        let is_code = !value.is_quoted && self.text[value.range.end..].starts_with('(');
        let is_sure = if is_tight && (is_option || !name.contains(char::is_lowercase)) {
            true
        } else if is_option && sign.is_none() {
            is_telling(secret)
        } else if has_scheme && name.to_ascii_lowercase().ends_with("authorization") {
            true
        } else {
            (is_tight || is_header || is_bearer || value.is_quoted)
                && secret.len() >= 8
                && is_mixed(secret.as_bytes())
                && !secret.contains(' ')
        };
        let is_next_option = sign.is_none() && secret.starts_with('-');
        let is_secret = (self.doubt == Doubt::Masks || is_sure && !is_code) && !is_next_option;
        (is_secret && is_literal(secret) && !is_setting(secret)).then_some(value.range)
    }

    /// What is in the quotes that open at `start`, or else the word there, which also ends at `ends`.
    fn value_at(&self, start: usize, ends: &str) -> Option<Value> {
        let rest = &self.text[start..];
        let quote = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote));
        let (start, rest) = quote.map_or((start, rest), |it| (start + it.len(), &rest[it.len()..]));
        let quoted = quote.and_then(|quote| {
            let mut closings = rest.match_indices(quote).map(|(end, _)| &rest[..end]);
            closings.find(|inside| quote != "\"" || !inside.ends_with('\\'))
        });
        // The quote may have closed an earlier one. Whoever approves a command must see all that it does.
        let is_commands =
            |it: &&str| it.contains('\n') || it.contains(' ') && it.contains([';', '&', '|', '>']);
        let is_end = |it: char| it.is_whitespace() || "\"'`;&|<>()".contains(it) || ends.contains(it);
        let word = || rest.split(is_end).next().map(|word| word.trim_end_matches('\\'));
        let value = quoted.filter(|it| !is_commands(it)).or_else(word)?;
        Some(Value { range: start..start + value.len(), is_quoted: quote.is_some() })
    }
}

struct Value {
    range: Range<usize>,
    is_quoted: bool,
}

/// It is neither a variable, nor a command to run, nor a place for a value.
fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with('{') || name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    });
    let is_hole = value.starts_with('{') && value.ends_with('}') || ["", "%s", "...", "…"].contains(&value);
    !is_variable && !is_hole && !value.contains("$(") && !value.contains('`')
}

#[cfg(test)]
mod tests {
    use super::{Doubt, find};
    use crate::secret::without;

    fn masked(text: &str, doubt: Doubt) -> String {
        without(text, find(text, doubt))
    }

    #[test]
    fn a_password_in_a_command_is_masked_and_nothing_else() {
        let forms = [
            "git diff | curl -u dev:§ -d @- \"$URL\"",
            "curl -sSu 'dev:§' x",
            "curl -udev:§ x",
            "curl \\\n --user=dev:\"§\" x",
            "git clone https://dev:§@host/x.git",
            "redis://:§@host:6379",
            "tool --password § next",
            "tool --db-password='§' next",
            "A=1 PGPASSWORD=§ psql; ls",
            "export API_KEY=\"§\" && make",
            "curl -H 'Authorization: Basic §' x",
            "curl -H \"X-Api-Key: §\" -H 'Cookie: §' x",
            "{'Authorization': 'Bearer §'}",
            "curl -d \"{\\\"password\\\": \\\"§\\\"}\"",
            "curl 'https://host/?a=1&access_token=§&b=2'",
            "mysql -u root -p§ shop",
            "sshpass -p § ssh host",
            "docker login -u me -p § host",
            "redis-cli -a § ping",
            "Server=db;Password=§;",
        ];
        for (form, doubt) in forms.iter().flat_map(|form| [(form, Doubt::Shows), (form, Doubt::Masks)]) {
            assert_eq!(masked(&form.replace('§', "Hu5h-é.wörd"), doubt), form.replace('§', "***"));
        }
    }

    #[test]
    fn code_and_prose_stay_as_they_are() {
        for text in [
            "token = next(tokens); password: str; if token == other1234 {",
            "login(password=password, token=sha256sum(x))",
            "tests/test_secret.py::test_token::case_1234 fails: SyntaxError: Unexpected token: punc",
            "pass --token to it, or --password-file secrets.txt",
            "docker run -u 1000:1000 -p 80:80 x; mkdir -p a; git push -u origin a:b; mysql -p shop",
            "TOKEN=$(cat x) API_KEY=\"$KEY\" USE_AUTH=true SECRET= make",
            "echo 'TOKEN=' ; rm -r x; echo ''",
            "ssh://git@host:22/x http://host:80/a@b postgres://me:${PW}@db",
            "sk-learn-compatible-estimators and the bearer of news",
        ] {
            assert_eq!(masked(text, Doubt::Shows), text);
        }
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces =
            ["curl ", "-u", "-p", "mysql ", "TOKEN", "=", ":", "é", "'", "\\\"", " ", "x://", "@", "Bearer "];
        for number in 0..pieces.len().pow(4) {
            let text: String =
                (0..4).map(|at| pieces[number / pieces.len().pow(at) % pieces.len()]).collect();
            assert_eq!(masked(&text, Doubt::Masks).is_empty(), text.is_empty());
        }
    }
}
