//! Our one comment, against a server on loopback that plays both hosts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::script;
use crate::support::{Output, Project};

const ACCOUNT: &str = "github-actions[bot]";
const MARKER: &str = "<!-- git-stdd: stdd -->";
const TIP: &str = "1111111111111111111111111111111111111111";

#[derive(Default)]
struct State {
    tip: String,
    /// Each has an author and a body, and its place is its id.
    comments: Vec<(String, String)>,
    /// The requests that contain this are refused.
    refused: Option<&'static str>,
}

impl State {
    fn answer(&mut self, request: &str, body: &[u8]) -> Option<Value> {
        let text = || {
            let text = serde_json::from_slice::<Value>(body).ok()?["body"].as_str()?.to_owned();
            (text.chars().count() <= 65_536).then_some(text)
        };
        let page = |start: &str, author: fn(&str) -> (&'static str, Value)| {
            let page: usize =
                request.strip_prefix(start)?.strip_prefix("?per_page=100&page=")?.parse().ok()?;
            let listed = self.comments.iter().enumerate().skip(100 * (page - 1)).take(100);
            Some(Value::from_iter(listed.map(|(id, (name, body))| {
                let (key, author) = author(name);
                json!({"id": id, "body": body, key: author})
            })))
        };
        let listed = page("GET /repos/o/r/issues/1/comments", |name| ("user", json!({"login": name})))
            .or(page("GET /projects/7/merge_requests/1/notes", |name| ("author", json!({"username": name}))));
        match request {
            _ if self.refused.is_some_and(|it| request.contains(it)) => return None,
            _ if listed.is_some() => return listed,
            "GET /user" => return Some(json!({"username": ACCOUNT})),
            "GET /repos/o/r/pulls/1" => return Some(json!({"head": {"sha": self.tip}})),
            "GET /projects/7/merge_requests/1" => return Some(json!({"sha": self.tip})),
            "POST /repos/o/r/issues/1/comments" | "POST /projects/7/merge_requests/1/notes" => {
                self.comments.push((ACCOUNT.to_owned(), text()?));
            }
            _ => {
                let edits = ["PATCH /repos/o/r/issues/comments/", "PUT /projects/7/merge_requests/1/notes/"];
                let id: usize = edits.iter().find_map(|start| request.strip_prefix(start))?.parse().ok()?;
                self.comments[id].1 = text()?;
            }
        }
        Some(json!({}))
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(stream);
    let head = Vec::from_iter((&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("Content-Length: ").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let is_in_order = header("Authorization: ") == Some("Bearer dummy-token")
        && header("Content-Type: ") == Some("application/json");
    let request = head[0].trim_end_matches(" HTTP/1.1");
    let answer = is_in_order.then(|| state.lock().unwrap().answer(request, &body)).flatten();
    let (status, text) = answer.map_or(("403 Forbidden", String::new()), |it| ("200 OK", it.to_string()));
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}", text.len())
        .unwrap();
}

pub(super) struct Api {
    address: String,
    state: Arc<Mutex<State>>,
}

impl Api {
    pub(super) fn start(tip: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { tip: tip.to_owned(), ..State::default() }));
        let api =
            Self { address: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || listener.incoming().for_each(|stream| serve(&stream.unwrap(), &state)));
        api
    }

    pub(super) fn on_github(&self, job: Project) -> Project {
        job.with("GITHUB_API_URL", &self.address)
            .with("GITHUB_SERVER_URL", "https://example.invalid")
            .with("GITHUB_REPOSITORY", "o/r")
            .with("GITHUB_RUN_ID", "5")
    }

    pub(super) fn on_gitlab(&self, job: Project) -> Project {
        job.with("CI_API_V4_URL", &self.address)
            .with("CI_MERGE_REQUEST_PROJECT_ID", "7")
            .with("CI_JOB_URL", "https://example.invalid/jobs/5")
            .with("STDD_COMMENT_TOKEN", "dummy-token")
    }

    pub(super) fn refuse(&self, requests: &'static str) {
        self.state.lock().unwrap().refused = Some(requests);
    }

    fn comments(&self) -> Vec<(String, String)> {
        self.state.lock().unwrap().comments.clone()
    }

    #[track_caller]
    pub(super) fn only_comment(&self) -> String {
        let mut comments = self.comments();
        assert_eq!(comments.len(), 1, "{comments:?}");
        comments.remove(0).1
    }
}

/// A job on each host, with a server of its own.
fn jobs() -> [(Api, Project); 2] {
    let (github, gitlab) = (Api::start(TIP), Api::start(TIP));
    let first = github.on_github(Project::new()).with("GITHUB_ACTIONS", "true").with("STDD_REQUEST", "1");
    let first = first.with("STDD_HEAD", TIP).with("STDD_COMMENT_TOKEN", "dummy-token");
    let second =
        gitlab.on_gitlab(Project::new()).with("CI_MERGE_REQUEST_IID", "1").with("CI_COMMIT_SHA", TIP);
    [(github, first), (gitlab, second)]
}

#[track_caller]
fn comment(job: &Project, report: &str) -> Output {
    job.write("stdd-results/report.md", report);
    script(job, "comment").exits(0).never_says("dummy-token")
}

#[test]
#[ignore = "needs curl and jq"]
fn only_our_own_comment_is_edited_on_whatever_page() {
    for (api, job) in jobs() {
        let mut others = vec![("somebody".to_owned(), format!("{MARKER}\nA copy.")); 199];
        others.push((ACCOUNT.to_owned(), format!("Another job quotes {MARKER}")));
        api.state.lock().unwrap().comments = others.clone();
        comment(&job, "first\n").says("up to date");
        let report = "$(touch ran) `touch ran` \"é\" \\n %s\n@file\n";
        comment(&job, &format!("{report}/merge\n"));
        let comments = api.comments();
        assert_eq!((comments.len(), &comments[..200]), (201, &others[..]));
        let ours = &comments[200].1;
        assert!(ours.starts_with(MARKER) && ours.contains(TIP), "{ours}");
        assert!(ours.ends_with(&format!("{report}\\/merge\n")) && !job.exists("ran"), "{ours}");

        comment(&job.with("STDD_COMMENT_NAME", "docs"), "another use\n");
        assert_eq!((api.comments().len(), &api.comments()[200].1), (202, ours));
    }
}

#[test]
#[ignore = "needs curl and jq"]
fn a_long_report_is_cut_after_a_whole_line() {
    for (api, job) in jobs() {
        comment(&job, &"- a waiver, é🟢\n".repeat(20_000));
        let body = api.only_comment();
        assert!(body.contains("cut short") && body.ends_with("- a waiver, é🟢\n") && body.len() > 50_000);
    }
}

#[test]
#[ignore = "needs curl and jq"]
fn what_stops_a_comment_is_said_and_fails_nothing() {
    for (api, job) in jobs() {
        comment(&job, "first\n");
        comment(&job.clone().with("STDD_COMMENT_TOKEN", ""), "second\n").says("is not set");
        comment(&job.clone().with("STDD_COMMENT_TOKEN", "expired"), "second\n").says("403");
        // A list that cannot be read must not pass for an empty one.
        for requests in ["page=1", "s/0"] {
            api.refuse(requests);
            comment(&job, "second\n").says("no comment was posted").never_says("up to date");
        }
        api.state.lock().unwrap().tip = "2".repeat(40);
        comment(&job, "second\n").says("moved on");
        assert!(api.only_comment().ends_with("first\n"));
    }
}
