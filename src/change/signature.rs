//! A function whose parameters changed, and how its old body and its old calls relate to the new ones.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::lang::{Item, Parameter, Source};

pub(super) struct Reshaped {
    /// The name by which it is called. That of a constructor is its class.
    pub(super) name: String,
    before: Vec<Parameter>,
    after: Vec<Parameter>,
}

/// The values of a call's arguments, by the names of their parameters.
type Bound = BTreeMap<String, Range<usize>>;

/// The arguments of a call.
pub(super) type Arguments<'s> = (&'s Source, &'s [Range<usize>]);

impl Reshaped {
    /// `None` for a constant, and if every old call still means the same.
    pub(super) fn of(old: &Item, new: &Item) -> Option<Self> {
        let own = |item: &Item| {
            let mut all = item.parameters.clone()?;
            all.retain(|it| it.name != "self" && it.name != "cls");
            Some(all)
        };
        let (before, after) = (own(old)?, own(new)?);
        let still_fits = after.len() >= before.len()
            && before
                .iter()
                .zip(&after)
                .all(|(old, new)| old.name == new.name && new.is_optional >= old.is_optional)
            && after[before.len()..].iter().all(|it| it.is_optional);
        (!still_fits).then(|| Self { name: new.called_as().to_owned(), before, after })
    }

    /// What an old parameter is called at the tip; `None` if it is gone.
    pub(super) fn new_name(&self, old: &str) -> Option<&str> {
        let has = |list: &[Parameter], name: &str| list.iter().any(|it| it.name == name);
        let place = self.before.iter().position(|it| it.name == old)?;
        let renamed = self.after.get(place).filter(|new| {
            !has(&self.before, &new.name)
                && (&new.form, new.is_optional) == (&self.before[place].form, self.before[place].is_optional)
                && self.after.len() >= self.before.len()
        });
        self.after.iter().find(|it| it.name == old).or(renamed).map(|it| it.name.as_str())
    }

    /// `words`, with each old parameter under the name that stands in its place at the tip.
    pub(super) fn by_place(&self, words: &[String]) -> Vec<String> {
        let pairs = || self.before.iter().zip(&self.after).filter(|(old, new)| old.form == new.form);
        let renamed =
            |word: &String| pairs().find(|it| it.0.name == *word).map_or(word, |it| &it.1.name).clone();
        if self.before.len() == self.after.len() {
            words.iter().map(renamed).collect()
        } else {
            words.to_vec()
        }
    }

    /// What an old call gave to the parameter `name`.
    pub(super) fn given_to(&self, name: &str, call: Arguments<'_>) -> Option<Range<usize>> {
        bind(&self.before, call)?.remove(name)
    }

    /// Whether `new` is a whole call at the tip, and gives each parameter that stays what `old` gave it at the base.
    pub(super) fn follows(&self, old: Arguments<'_>, new: Arguments<'_>) -> bool {
        let (older, newer) = (old.0, new.0);
        let (Some(old), Some(new)) = (bind(&self.before, old), bind(&self.after, new)) else { return false };
        let words = |source: &Source, value: Option<&Range<usize>>| value.map(|it| source.words(it, &[]));
        let is_same = |it: &Parameter| {
            self.new_name(&it.name)
                .is_none_or(|name| words(older, old.get(&it.name)) == words(newer, new.get(name)))
        };
        self.before.iter().all(is_same)
            && self.after.iter().all(|it| it.is_optional || new.contains_key(&it.name))
    }
}

/// `None` if the arguments cannot be told apart, or do not fit.
fn bind(parameters: &[Parameter], (source, arguments): Arguments<'_>) -> Option<Bound> {
    let mut bound = Bound::new();
    for (place, argument) in arguments.iter().enumerate() {
        let words = source.words(argument, &[]);
        let (name, value) = match &words[..] {
            [first, ..]
                if ["*", "**", "..."].contains(&&**first) && source.language.facts().is_interpreted =>
            {
                return None;
            }
            [name, sign, ..] if sign == "=" => {
                let value =
                    source.bytes()[argument.clone()].splitn(2, |it| *it == b'=').last()?.trim_ascii_start();
                (
                    &parameters.iter().find(|it| it.name == *name)?.name,
                    argument.end - value.len()..argument.end,
                )
            }
            _ => (&parameters.get(place)?.name, argument.clone()),
        };
        bound.insert(name.clone(), value);
    }
    Some(bound)
}
