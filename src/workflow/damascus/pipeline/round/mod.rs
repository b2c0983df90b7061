//! Recording one round of review: its findings are counted, and its grade computed.

mod findings;
mod hone;

use anyhow::{Result, ensure};

use self::findings::{Tag, graded, raised};
use self::hone::hone;
pub(super) use self::hone::uncommitted;
use super::feature::inline;
use super::rating::{self, Grade, Logged};
use super::{Feature, OrRefusal, Progress, Reply, Stage, documents, refused};
use crate::engine::Engine;

pub(crate) struct Round<'r> {
    pub(crate) stage: Stage,
    /// The judge's own text.
    pub(crate) findings: &'r str,
    pub(crate) grade: Option<Grade>,
    pub(crate) unit: Option<usize>,
    pub(crate) amendment: Option<&'r str>,
    pub(crate) base: Option<&'r str>,
    /// The user's reason to go on past the cap.
    pub(crate) beyond_cap: Option<&'r str>,
}

pub(crate) fn round(engine: &mut Engine<'_>, feature: &Feature, round: &Round<'_>) -> Result<Reply> {
    let (stage, (log, cap)) = (round.stage, round.stage.review());
    ensure!([Stage::Temper, Stage::Hone].contains(&stage), "only temper and hone have rounds");
    ensure!(
        stage == Stage::Temper || round.grade != Some(Grade::D) && round.amendment.is_none(),
        "hone has no grade D and no amendments"
    );
    ensure!(
        round.beyond_cap.is_none_or(|reason| !reason.trim().is_empty()),
        "--beyond-cap needs the user's reason"
    );
    let (raised, progress) = (raised(round.findings)?, Progress::of(&engine.classifier(), feature)?);
    if let Some(refusal) = progress.objection(stage) {
        return Ok(refusal);
    }
    let count = |tag: Tag| raised.iter().filter(|it| it.tag == tag).count();
    let (blocking, carried, nits) = (count(Tag::Blocking), count(Tag::Carried), count(Tag::Nit));
    let shared = raised.iter().filter(|it| it.tag == Tag::Blocking && it.critics > 1).count();
    let mut new = Logged { blocking: Some(blocking), shared, carried, ..Logged::default() };
    let all = rating::rounds(feature, log)?;
    let setting = match stage {
        Stage::Temper => temper(feature, round, &progress, &all, &mut new)?,
        _ => hone(engine, feature, round, &all, &mut new)?,
    };
    let RoundContext { mut own, preface, subject, lowest_other } = match setting {
        Ok(setting) => setting,
        Err(refusal) => return Ok(refusal),
    };
    let spent = rating::spent(&own);
    if spent >= cap && round.beyond_cap.is_none() {
        let next = "ask the user whether to cut the scope, stop, or go on with `--beyond-cap REASON`";
        let message = format!("{} has had {spent} rounds without A++, and the cap is {cap}", stage.name());
        return Ok(refused(message, next));
    }
    own.push(new.clone());
    let earned = rating::earned(&rating::full_rounds(&own)).unwrap_or(Grade::F);
    let given = graded(round.findings).filter(|grade| stage == Stage::Temper || *grade != Grade::D);
    let (grade, why) = match round.grade.or(given) {
        _ if new.amendment.is_some() && new.blocking == Some(0) => (earned, "the amendment is ratified"),
        _ if earned == Grade::APlusPlus => (earned, "clean pass 2 of 2"),
        _ if earned == Grade::APlus => (earned, "clean pass 1 of 2"),
        Some(grade) if grade < earned => (grade, "the judge's call"),
        _ if new.lacks_overlap() => {
            (earned, "capped, since the critics share under a quarter of their findings")
        }
        _ => (earned, "the most that a round which is not clean can have"),
    };
    let rating = match lowest_other.filter(|other| *other < grade) {
        Some(other) => format!("{other} (the lowest unit; this one has {grade}, {why})"),
        None => format!("{grade} ({why})"),
    };
    let critics = match stage {
        Stage::Temper => "completeness, feasibility, testability",
        _ => "conformance, security, simplicity",
    };
    let (about, now) =
        (round.amendment.map_or(String::new(), |id| format!(" ({})", inline(id))), chrono::Local::now());
    let mut lines = vec![
        format!("{preface}\n## Round {}{about} — {}\n", all.len() + 1, now.format("%Y-%m-%d %H:%M")),
        format!("- Critics: {critics}"),
    ];
    lines.extend(subject);
    let unconfirmed = count(Tag::Unconfirmed) + carried;
    lines.push(format!("- Blocking: {blocking}  Unconfirmed: {unconfirmed}  Nits: {nits}"));
    lines.push(format!("- Blocking Overlap (m_B / D_B): {shared}/{blocking}"));
    lines.extend((carried > 0).then(|| format!("- Carried: {carried}")));
    lines.extend(round.beyond_cap.map(|reason| format!("- Beyond the cap: {}", inline(reason))));
    lines.push(format!("- Rating: {rating}"));
    for (title, is_rejected) in [("applied", false), ("rejected", true)] {
        lines.push(format!("- Findings {title}:"));
        for it in raised.iter().filter(|it| (it.tag == Tag::Rejected) == is_rejected) {
            lines.push(format!("  - [{}] {}", format!("{:?}", it.tag).to_uppercase(), it.text));
        }
    }
    feature.append(log, &(lines.join("\n") + "\n"))?;
    Ok(Reply { lines: vec![format!("round {}: {rating}", all.len() + 1)], ..Reply::default() })
}

#[derive(Default)]
struct RoundContext {
    /// The earlier rounds that this one follows.
    own: Vec<Logged>,
    preface: String,
    /// The line of the log that says what was reviewed.
    subject: Option<String>,
    lowest_other: Option<Grade>,
}

fn temper(
    feature: &Feature,
    round: &Round<'_>,
    progress: &Progress,
    all: &[Logged],
    new: &mut Logged,
) -> Result<OrRefusal<RoundContext>> {
    let findings =
        if progress.skipped.contains(&Stage::Anvil) { Vec::new() } else { documents::anvil_faults(feature)? };
    if !findings.is_empty() {
        return Ok(Err(Reply::of_findings(findings)));
    }
    let (own, amendments) = (rating::full_rounds(all), documents::amendments(feature)?);
    if let Some(id) = round.amendment {
        ensure!(amendments.iter().any(|known| documents::names(known, id)), "the spec has no amendment {id}");
        if rating::earned(&own) != Some(Grade::APlusPlus) {
            return Ok(Err(refused(
                "one round ratifies an amendment only while temper is at A++",
                "record full rounds, without --amendment",
            )));
        }
        new.amendment = Some(id.to_owned());
    }
    let subject = (!amendments.is_empty() && round.amendment.is_none())
        .then(|| format!("- Amendments: {}", amendments.join(", ")));
    Ok(Ok(RoundContext { own, subject, ..RoundContext::default() }))
}
