//! The functions that `macro_rules!` writes, which the grammar sees only as tokens.

use crate::lang::{Node, Source, children, walk};

/// The file with such macros unwrapped in place, so that every offset stays; `None` if it has none.
pub(super) fn unwrapped(source: &Source) -> Option<Source> {
    let mut blanks = Vec::new();
    for definition in walk(source.root()).filter(|node| node.kind() == "macro_definition") {
        let has_function = |body: &Node<'_>| walk(*body).any(|token| token.kind() == "fn");
        let bodies = children(definition).into_iter().filter_map(|rule| rule.child_by_field_name("right"));
        let mut done = definition.start_byte();
        for body in bodies.filter(has_function) {
            blanks.push(done..body.start_byte() + 1);
            done = body.end_byte() - 1;
            for repeated in walk(body).filter(|node| node.kind() == "token_repetition") {
                let tokens = children(repeated);
                let (open, close) = (tokens.get(1)?, tokens.iter().rfind(|it| it.kind() == ")")?);
                blanks.extend([
                    repeated.start_byte()..open.end_byte(),
                    close.start_byte()..repeated.end_byte(),
                ]);
            }
        }
        blanks.extend((done > definition.start_byte()).then(|| done..definition.end_byte()));
    }
    if blanks.is_empty() { None } else { Source::parse(&source.path, source.without(&blanks)) }
}
