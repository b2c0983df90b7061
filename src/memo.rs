//! Working a thing out once, and finding things by key.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;

/// Answers that were worked out before. They are cloned, so a large one belongs in an `Rc`.
pub(crate) struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    /// `work` may use the same memo. An error is not remembered.
    pub(crate) fn get(&self, key: K, work: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        let value = work()?;
        self.0.borrow_mut().insert(key, value.clone());
        Ok(value)
    }

    pub(crate) fn keys(&self) -> Vec<K> {
        self.0.borrow().keys().cloned().collect()
    }

    /// Forgets everything if it holds more than `most` answers.
    pub(crate) fn limit(&self, most: usize) {
        let mut known = self.0.borrow_mut();
        if known.len() > most {
            known.clear();
        }
    }
}

/// The values of each key, in the order given.
pub(crate) fn grouped<K: Hash + Eq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups: HashMap<K, Vec<V>> = HashMap::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}
