//! Runs and inspects `throng` processes.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use throng_client::{Client, ConnectError, GatewayAddress};
use throng_cluster::test_process::TestProcess;

use super::{SECRET, TEST_TIMEOUT, assert_mentions, block_on, wait_until};

/// The program with `line` as its arguments, and nothing in its environment but the secret.
pub fn throng(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_throng"));
    command.args(line.split_whitespace()).env_clear().env("THRONG_SECRET", SECRET);
    command
}

pub fn start(line: &str) -> Process {
    Process::start(&mut throng(line))
}

/// One run of `throng`. It is killed on drop, and its output is shown if the test fails.
pub struct Process {
    title: String,
    process: RefCell<TestProcess>,
    output: TempDir,
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        let output = tempfile::tempdir().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        command.stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
        let title = command.get_args().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        Process { title, process: RefCell::new(TestProcess::spawn(command).unwrap()), output }
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn log(&self) -> String {
        self.read("stderr")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned()
    }

    /// Waits for `marker` in the log or on standard output, and returns the rest of its line.
    #[track_caller]
    pub fn wait_for_output(&self, marker: &str) -> String {
        let find =
            || Some((self.log() + &self.stdout()).split_once(marker)?.1.split_once('\n')?.0.to_owned());
        wait_until(marker, || find().is_some() || self.exit_status().is_some());
        find().unwrap_or_else(|| panic!("`throng {}` exited without saying {marker:?}", self.title))
    }

    /// Where a service listens for `flag`.
    #[track_caller]
    pub fn address(&self, flag: &str) -> String {
        self.wait_for_output(&format!("listening on={flag:?} address="))
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.borrow_mut().exit_status()
    }

    #[track_caller]
    pub fn signal(&self, signal: Signal) {
        assert_eq!(self.exit_status(), None, "`throng {}` has already exited", self.title);
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.process.borrow().id() as i32).unwrap()
    }

    #[track_caller]
    pub fn exits_with(&self, code: i32) -> &Process {
        wait_until(&format!("`throng {}` to exit", self.title), || self.exit_status().is_some());
        assert_eq!(
            self.exit_status().unwrap().code(),
            Some(code),
            "`throng {}`:\n{}",
            self.title,
            self.log()
        );
        self
    }

    /// Asserts that the process exits with 1, and that its error message contains all of `parts`.
    #[track_caller]
    pub fn fails_saying(&self, parts: &[&str]) {
        let log = self.exits_with(1).log();
        assert_mentions(log.split_once("error: ").map_or("", |(_, error)| error), parts);
    }

    #[track_caller]
    pub fn stop(&self) -> &Process {
        self.signal(Signal::TERM);
        self.exits_with(0)
    }

    /// Parses standard output as one JSON value. Fails if the output holds anything else.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout()).expect("standard output is one JSON value")
    }

    /// Makes a GET request to `--http`, and returns the status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        self.get_with_headers(path, "")
    }

    /// Like [`Self::get`], with a bearer token.
    pub fn get_as(&self, path: &str, token: &str) -> (u16, String) {
        self.get_with_headers(path, &format!("host: localhost\r\nauthorization: Bearer {token}\r\n"))
    }

    fn get_with_headers(&self, path: &str, headers: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address("--http")).unwrap();
        stream.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    #[track_caller]
    pub fn ready(self) -> Process {
        wait_until(&format!("`throng {}` to be ready", self.title), || self.get("/readyz").1 == "ready\n");
        self
    }

    /// The sum of the series that match `name` or `name{label="value"}`. Panics if none matches.
    #[track_caller]
    pub fn metric(&self, selector: &str) -> u64 {
        let (name, label) = selector.trim_end_matches('}').split_once('{').unwrap_or((selector, ""));
        let text = self.get("/metrics").1;
        let matches = |line: &&str| line.split(['{', ' ']).next() == Some(name) && line.contains(label);
        let values =
            text.lines().filter(matches).map(|line| line.rsplit(' ').next().unwrap().parse().unwrap());
        values.reduce(|sum: f64, value| sum + value).unwrap_or_else(|| panic!("no {selector} in:\n{text}"))
            as u64
    }

    /// Logs in to this gateway.
    pub fn join(&self, ticket: &str) -> Result<Client, ConnectError> {
        let url = self.address("--http");
        block_on(async { Client::connect(&GatewayAddress::discover(&url).await?, ticket).await })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "\n==> throng {} ({:?})\n{}{}",
                self.title,
                self.exit_status(),
                self.stdout(),
                self.log()
            );
        }
    }
}
