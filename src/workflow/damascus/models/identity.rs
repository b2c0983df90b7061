//! Takes the names of models and their makers out of a review, so that the judge cannot favour one. Paths and code
//! are the review's evidence, and stay.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::{Captures, Regex};

use crate::pattern;

const MASK: &str = "[model]";

/// Wide enough to take in a whole path, address or model id.
static WORD: LazyLock<Regex> = pattern!(r"[\w./@-]+(:[\w./@-]+)*");
static NAME: LazyLock<Regex> = pattern!(
    r"(?ix) ^ ((anthropic|openai|google|meta-llama|mistralai|qwen|deepseek(-ai)?|ollama|microsoft)/)?
      ( anthropic | openai | deepmind | xai | mistralai | ollama | vllm | opencode | chatgpt | copilot
      | claude | opus | sonnet | haiku | gpt | codex | gemini | (code)?gemma | (meta-|code)?llama | qwen | qwq
      | deepseek | m[ia][sx]tral | codestral | devstral | grok | kimi | starcoder | (phi|glm)-?\d | o\d-(mini|pro) )
      ([-:\d][\w.:-]*)? $"
);
static FILE: LazyLock<Regex> = pattern!(r"\.[A-Za-z]{1,5}(:[\d-]+)*$");
static MODEL_FIELD: LazyLock<Regex> = pattern!(
    r"(?i)^[\s>#*_-]*(model|provider|backend|vendor|engine)( name| id)?[*_]*\s*:[\s*_`]*(.*?)[\s*_`]*$"
);
static MAKER: LazyLock<Regex> = pattern!(
    r"(?i)\b((?:trained|made|built|created|developed) by) (?:google|meta|microsoft|alibaba(?: cloud)?)\b"
);
static FULL_NAME: LazyLock<Regex> = pattern!(r"\[model\]( (\[model\]|(\d+(\.\d+)?|Pro|Flash|Code|AI)\b))+");

/// Masks the names in a reply. `model` is the one that was asked, whose name may be in no list.
pub(super) fn strip(reply: &str, model: Option<&str>) -> String {
    // A model that is called `default` or `local` must not take that word out of the prose.
    let model = model.filter(|model| !model.chars().all(char::is_alphabetic));
    let is_name = |word: &str| {
        model.is_some_and(|model| model.eq_ignore_ascii_case(word))
            || NAME.is_match(word) && !FILE.is_match(word)
    };
    let masked = |prose: &str| {
        let prose = WORD.replace_all(prose, |found: &Captures| {
            let word = found[0].trim_end_matches(['.', '_']);
            if is_name(word.trim_start_matches('_')) {
                found[0].replacen(word, MASK, 1)
            } else {
                found[0].to_owned()
            }
        });
        let prose = MAKER.replace_all(&prose, format!("$1 {MASK}"));
        FULL_NAME.replace_all(&prose, MASK).into_owned()
    };
    // `Model: User has no key` is about the code under review.
    let names_the_model = |line: &str| {
        MODEL_FIELD.captures(line).is_some_and(|found| {
            let (value, words) = (&found[3], found[3].split_whitespace().count());
            let looks_like_id =
                words == 1 && value.contains(|it: char| it.is_ascii_digit()) && !FILE.is_match(value);
            let rest = masked(value);
            looks_like_id
                || rest != value && rest.split_whitespace().filter(|word| !word.contains(MASK)).count() <= 1
        })
    };

    let blocks = code(reply, |event| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let reply = outside(reply, &blocks, |prose| {
        prose.split_inclusive('\n').filter(|line| !names_the_model(line)).collect()
    });
    let evidence = code(&reply, |event| match event {
        Event::Code(span) => !is_name(span),
        event => matches!(event, Event::Start(Tag::CodeBlock(_))),
    });
    outside(&reply, &evidence, masked)
}

fn code(markdown: &str, is_wanted: impl Fn(&Event) -> bool) -> Vec<Range<usize>> {
    let events = Parser::new(markdown).into_offset_iter();
    events.filter(|(event, _)| is_wanted(event)).map(|(_, range)| range).collect()
}

/// Rewrites the text between the `kept` ranges, which are in order and do not overlap.
fn outside(text: &str, kept: &[Range<usize>], rewrite: impl Fn(&str) -> String) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for range in kept {
        result += &rewrite(&text[done..range.start]);
        result += &text[range.clone()];
        done = range.end;
    }
    result + &rewrite(&text[done..])
}
