//! The calls and macros of Rust's library that mutation knows.

use crate::lang::mutation::Table;
use crate::lang::{Source, children, walk};

/// The macros whose arguments are expressions.
const PLAIN_MACROS: [&str; 6] = ["format", "write", "writeln", "print", "println", "vec"];

pub(super) const TABLE: Table = Table {
    adjusters: &[
        // What is left has the type that the call had, whether the receiver is owned or borrowed.
        (
            ".trim/0 .trim_start .trim_end .trim_matches .trim_start_matches .trim_end_matches .trim_ascii",
            "&$r[..]",
        ),
        (
            ".to_lowercase .to_uppercase .to_ascii_lowercase .to_ascii_uppercase .replace/2 .replacen",
            "$r.to_owned()",
        ),
        (
            ".filter .rev .skip/1 .take/1 .skip_while .take_while .step_by .chain .sorted .unique .min/1 .max/1 \
             .clamp/2 .abs/0 .round/0 .floor/0 .ceil/0 .trunc/0 .or/1 .or_else .then_with",
            "$r",
        ),
    ],
    unadjusted: "$0.to_owned()",
    limits: "min/2 max/2 cmp.min cmp.max",
    opposites: ".min .max .min_by_key .max_by_key .min_by .max_by .floor .ceil .starts_with .ends_with .any .all \
        .first/0 .last/0 .to_lowercase .to_uppercase .to_ascii_lowercase .to_ascii_uppercase .trim_start .trim_end \
        .trim_start_matches .trim_end_matches .strip_prefix .strip_suffix .split_once .rsplit_once .pop_front \
        .pop_back .push_front .push_back .checked_add .checked_sub .saturating_add .saturating_sub .wrapping_add \
        .wrapping_sub .checked_mul .checked_div .to_le_bytes .to_be_bytes .from_le_bytes .from_be_bytes",
    collections: "vec",
    patterns: "Regex.new",
    tuning: "sleep .sleep .with_capacity .reserve .reserve_exact .shrink_to_fit drop/1",
    tuned_by_last: ".timeout/1 .recv_timeout .set_read_timeout .set_write_timeout sync_channel .sync_channel",
    keyed: ".get .get_mut .insert/2 .remove .entry .contains_key env.var env.var_os .debug_struct .debug_tuple .field",
    naming: "format write writeln print println",
    wording: "Err .expect .expect_err .context .with_context .ok_or .ok_or_else .map_err .custom .help .about",
    with_macros_as_calls,
    ..Table::USUAL
};

/// The file's own text, with the tree that it would have if `format!(…)` and `vec![…]` were calls.
fn with_macros_as_calls(source: &Source) -> Option<Source> {
    let mut bytes = source.bytes.clone();
    for holder in walk(source.root()).filter(|it| matches!(it.kind(), "macro_invocation" | "token_tree")) {
        for tokens in children(holder).windows(3) {
            let &[name, mark, list] = tokens else { continue };
            let is_plain = mark.kind() == "!"
                && list.kind() == "token_tree"
                && PLAIN_MACROS.contains(&&*source.text(name))
                && !children(list).iter().any(|it| it.kind() == ";");
            if is_plain {
                bytes[mark.start_byte()] = b' ';
                (bytes[list.start_byte()], bytes[list.end_byte() - 1]) = (b'(', b')');
            }
        }
    }
    let opened = (bytes != source.bytes).then(|| source.edited_to(bytes))??;
    (!opened.root().has_error()).then(|| Source { bytes: source.bytes.clone(), ..opened })
}
