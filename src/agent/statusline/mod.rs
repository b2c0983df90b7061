//! Claude Code's status line.

mod usage;

use std::path::Path;

use chrono::Utc;
use serde_json::Value;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use self::usage::Tokens;
use super::effects::resolve;
use super::held_tests::HeldTests;
use super::project::Project;
use crate::report::text::plain;
use crate::workflow::phases;

const USUAL_WIDTH: usize = 120;
/// Claude Code keeps these columns for itself, and cuts off what reaches into them.
const MARGINS: usize = 4;

/// What is left out as the line narrows, first to last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Cache,
    Cost,
    Month,
    Resets,
    Week,
    Parents,
    Today,
    Model,
    Limits,
    Folder,
    Essentials,
}

use Detail::{Cache, Cost, Essentials, Folder, Limits, Model, Month, Parents, Resets, Today, Week};

/// The pieces that stand together, each with the detail that it belongs to.
type Segment = Vec<(Detail, String)>;

/// Finds how many columns the line may take, unless that is `given`.
fn columns(given: Option<usize>) -> usize {
    let of_terminal =
        || Some(rustix::termios::tcgetwinsize(std::fs::File::open("/dev/tty").ok()?).ok()?.ws_col.into());
    let width = given.or_else(|| std::env::var("COLUMNS").ok()?.trim().parse().ok()).or_else(of_terminal);
    let width = width.filter(|width| *width > 0).unwrap_or(USUAL_WIDTH);
    if given.is_some() { width } else { width.saturating_sub(MARGINS).max(1) }
}

pub(crate) fn line(input: &Value, width: Option<usize>) -> String {
    let (segments, width) = (segments(input), columns(width));
    let at = |least: Detail| {
        let kept = |segment: &Segment| {
            segment.iter().filter(|(it, _)| *it >= least).map(|(_, text)| plain(text)).collect()
        };
        let texts: Vec<String> = segments.iter().map(kept).filter(|text: &String| !text.is_empty()).collect();
        texts.join(" │ ")
    };
    let levels = [Cache, Cost, Month, Resets, Week, Parents, Today, Model, Limits, Folder];
    levels.into_iter().map(at).find(|line| line.width() <= width).unwrap_or_else(|| {
        let mut used = 0;
        let fits = |letter: &char| {
            used += letter.width().unwrap_or_default();
            used <= width
        };
        at(Essentials).chars().take_while(fits).collect()
    })
}

fn segments(input: &Value) -> Vec<Segment> {
    let named = input["workspace"]["current_dir"].as_str().or(input["cwd"].as_str()).map(Into::into);
    let folder = named.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    let mut segments = vec![place(&folder)];
    let mut add =
        |detail, text: Option<String>| segments.push(Vec::from_iter(text.map(|text| (detail, text))));
    add(Model, input["model"]["display_name"].as_str().or(input["model"]["id"].as_str()).map(str::to_owned));
    let used = input["context_window"]["used_percentage"].as_f64();
    add(Essentials, used.map(|used| format!("ctx {used:.0}%")));
    segments.extend(
        [("5h", "five_hour"), ("7d", "seven_day")].map(|(name, key)| limit(name, &input["rate_limits"][key])),
    );
    segments.extend(usage::tokens(input["transcript_path"].as_str().map(Path::new)).ok().map(tokens));
    if let Some(project) = Project::around(&resolve(&folder)) {
        segments.push(vec![(Essentials, phase(&project))]);
        let position = phases::position(project.root());
        segments.push(Vec::from_iter(position.map(|position| (Essentials, position.label()))));
        let open = project.queue().open_cards().len();
        segments.push(Vec::from_iter((open > 0).then(|| (Essentials, format!("⚖ {open}")))));
    }
    segments.push(Vec::from_iter(
        input["cost"]["total_cost_usd"].as_f64().map(|cost| (Cost, format!("${cost:.2}"))),
    ));
    segments
}

fn place(folder: &Path) -> Segment {
    let below_home =
        std::env::home_dir().and_then(|home| Some(Path::new("~").join(folder.strip_prefix(home).ok()?)));
    let whole = below_home.as_deref().unwrap_or(folder).components().as_path().to_string_lossy().into_owned();
    let (parents, name) = whole.split_at(whole.rfind('/').map_or(0, |at| at + 1));
    vec![(Parents, parents.to_owned()), (Folder, name.to_owned())]
}

fn limit(name: &str, limit: &Value) -> Segment {
    let Some(used) = limit["used_percentage"].as_f64() else { return Vec::new() };
    let minutes = limit["resets_at"].as_i64().map(|at| at.saturating_sub(Utc::now().timestamp()) / 60);
    let reset = minutes.filter(|minutes| *minutes >= 0).map(|minutes| match minutes {
        ..60 => format!(" ↻{minutes}m"),
        60..1440 => format!(" ↻{}h{:02}m", minutes / 60, minutes % 60),
        _ => format!(" ↻{}d{}h", minutes / 1440, minutes % 1440 / 60),
    });
    vec![(Limits, format!("{name} {used:.0}%")), (Resets, reset.unwrap_or_default())]
}

fn tokens(tokens: Tokens) -> Segment {
    let short = |count: u64| {
        let unit = [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| count as f64 >= *size);
        let more = if tokens.is_partial { "+" } else { "" };
        unit.map_or(format!("{count}{more}"), |(size, name)| {
            format!("{:.1}{name}{more}", count as f64 / size)
        })
    };
    let pieces = [
        (Today, format!("tok {} today", short(tokens.today))),
        (Week, format!(", {} 7d", short(tokens.week))),
        (Month, format!(", {} 30d", short(tokens.month))),
        (Cache, format!(", {} cached", short(tokens.cached_today))),
    ];
    pieces.into_iter().filter(|_| tokens.month > 0).collect()
}

fn phase(project: &Project) -> String {
    if project.is_suspended() {
        return "stdd off".to_owned();
    }
    match HeldTests::of(project) {
        Ok(_) if project.problem.is_some() => "stdd: bad settings".to_owned(),
        Ok(known) if known.open.is_empty() => known.phase().name().to_owned(),
        Ok(known) => format!("{} {}", known.phase().name(), known.open.len()),
        Err(_) => "stdd ?".to_owned(),
    }
}
