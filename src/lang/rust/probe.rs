//! Probes in Rust code, and the helper that they call.

use super::switch;
use crate::lang::instrument::{Instrumenter, insertion, path_literal};
use crate::lang::item::is_function;
use crate::lang::region::ProbePlace;
use crate::lang::{Channel, Conditional, Edit, Fit, Host, Mutant, Node, Rewrite, Source, Variant, Visit};
use crate::lang::{Ranges, among, ancestors, parts};

/// `None` for what the compiler may evaluate, and for a statement before which nothing can stand.
pub(super) fn place(source: &Source, node: Node<'_>, usual: ProbePlace) -> Option<ProbePlace> {
    let around = || std::iter::successors(Some(node), Node::parent);
    let is_constant = around().zip(around().skip(1)).find_map(|(inner, outer)| match inner.kind() {
        "function_item" => Some(switch::is_const_fn(source, inner)),
        "closure_expression" => Some(false),
        _ if outer.child_by_field_name("length") == Some(inner) => Some(true),
        kind => among(kind, "const_item static_item const_block enum_item type_arguments").then_some(true),
    });
    // A probe would take a statement's attribute, or follow what `cfg` leaves as the block's value.
    let before = std::iter::successors(node.prev_sibling(), Node::prev_sibling).find(|it| !it.is_extra());
    let is_marked = node.kind() != "function_item" && before.is_some_and(|it| it.kind() == "attribute_item");
    if is_constant != Some(false) || is_marked || node.kind() == "empty_statement" {
        return None;
    }
    let has_attribute =
        |body: &Node<'_>| parts(*body).first().is_some_and(|it| it.kind() == "inner_attribute_item");
    let body = node.child_by_field_name("body").filter(|it| is_function(node) && has_attribute(it));
    Some(body.map_or(usual, |body| ProbePlace::WithExpression(body.byte_range())))
}

pub(super) struct RustInstrumenter;

impl Instrumenter for RustInstrumenter {
    fn helper_function(&self, source: &Source, offset: usize, file: usize, name: &str) -> String {
        let around =
            source.root().descendant_for_byte_range(offset, offset + 1).into_iter().flat_map(ancestors);
        format!(
            "{}_stdd{file}::_{name}",
            "super::".repeat(around.filter(|it| it.kind() == "mod_item").count())
        )
    }

    /// It compiles in any edition, under `no_std` and with every lint denied, and it never allocates.
    fn helper(&self, source: &Source, channel: Channel<'_>, count: usize) -> Vec<Edit> {
        let (file, bits, shift) = (channel.file, channel.file_bits(), Visit::PROCESS_SHIFT);
        let [log, choice] = [channel.log, channel.choice].map(path_literal);
        let mark = |Conditional { condition, mark, .. }| {
            format!("    {condition} const _: bool = sys::option_env!(\"{mark}\").is_some();\n")
        };
        let marks: String = self.conditionals(source, file).into_iter().map(mark).collect();
        let text = format!(
            "
mod _stdd{file} {{
    extern crate std as sys;
    use self::sys::sync::atomic::{{AtomicUsize, Ordering}};
    const _ZERO: AtomicUsize = AtomicUsize::new(0);
    static _SEEN: [AtomicUsize; {count} + 1] = [_ZERO; {count} + 1];
    pub(super) fn _visit(place: usize) {{
        if _SEEN[place].load(Ordering::Relaxed) == 0 {{ _record(place) }}
    }}
    pub(super) fn _choose(place: usize) -> usize {{
        _visit(place);
        _SEEN[place].load(Ordering::Relaxed).wrapping_sub(1)
    }}
    #[cold]
    fn _record(place: usize) {{
        let record = ((sys::process::id() as u64) << {shift} | {bits} | place as u64).to_le_bytes();
        let log = sys::fs::OpenOptions::new().append(true).open({log});
        let written = log.and_then(|mut log| sys::io::Write::write_all(&mut log, &record));
        let choice = written.and_then(|()| sys::fs::metadata({choice}));
        _SEEN[place].store(choice.map_or(0, |file| file.len() as usize + 1), Ordering::Relaxed)
    }}
{marks}}}
"
        );
        vec![insertion(source.bytes.len(), text)]
    }

    fn conditionals(&self, source: &Source, file: usize) -> Vec<Conditional> {
        let tests = Ranges::new(source.inline_test_code());
        let (mut found, mut pending) =
            (vec![(source.whole(), String::new())], vec![(source.root(), String::new())]);
        let condition = |attribute: &Node<'_>| {
            let text = source.text(attribute.named_child(0)?);
            let is_cfg = attribute.kind().ends_with("attribute_item") && text.starts_with("cfg(");
            is_cfg.then(|| format!("#[{text}]"))
        };
        while let Some((node, mut outer)) = pending.pop() {
            let (inner, mut next) = (parts(node), String::new());
            // These hold their own attributes.
            let holds_own =
                ["match_arm", "field_initializer", "shorthand_field_initializer"].contains(&node.kind());
            let is_own = |it: &&Node<'_>| holds_own || it.kind() == "inner_attribute_item";
            let own: String = inner.iter().filter(is_own).filter_map(condition).collect();
            outer += &own;
            found.extend((!own.is_empty()).then(|| (node.byte_range(), outer.clone())));
            for part in inner.iter().filter(|it| !tests.cover(&it.byte_range())) {
                if part.kind().ends_with("attribute_item") {
                    next.extend(condition(part).filter(|_| !is_own(&part)));
                    continue;
                }
                let all = format!("{outer}{next}");
                found.extend(
                    (!std::mem::take(&mut next).is_empty()).then(|| (part.byte_range(), all.clone())),
                );
                pending.push((*part, all));
            }
        }
        let conditional = |(number, (range, condition))| Conditional {
            range,
            condition,
            mark: format!("GIT_STDD_BUILT_{file}_{number}"),
        };
        found.into_iter().enumerate().map(conditional).collect()
    }

    fn fit(&self, mutant: &Mutant<'_>, denies_unused: bool) -> Fit {
        switch::fit(mutant, denies_unused).unwrap_or(Fit::Apart)
    }

    fn switch(&self, source: &Source, host: &Host, choice: &str, variants: &[Variant<'_>]) -> Rewrite {
        switch::switch(source, host, choice, variants).unwrap_or_default()
    }
}
