//! NPCs whose actions a game server executes, against `throng dev` over real gRPC.

#![cfg(unix)]

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use throng_cluster::test_process::TestProcess;
use throng_cluster::{Role, Secret, grpc_channel};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{self, ActionRequest, Hello, PlayRequest, PlayResponse, command::Kind, outcome};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Streaming};

const SECRET: &str = "the-secret-of-the-test-cluster";
/// Turns a hang into a failure. A passing test never waits this long.
const TEST_TIMEOUT: Duration = Duration::from_secs(90);

fn smithy(timeout: &str) -> String {
    format!(
        "size: 200m
archetypes:
  smith:
    always_awake: true
    variables: {{ ore: false, sword: false }}
    planner:
      dispatch: external
      retry: 1s
      goals: {{ arm: {{ want: sword }} }}
      actions:
        mine: {{ set: {{ ore: true }}, timeout: {timeout} }}
        forge: {{ needs: ore, set: {{ sword: true }}, timeout: {timeout} }}
spawners: [{{ archetype: smith }}]"
    )
}

/// A `throng dev` cluster, and a game server's stream to it.
struct Game {
    requests: mpsc::UnboundedSender<PlayRequest>,
    responses: Streaming<PlayResponse>,
    /// The lists of all responses so far, concatenated, with each action request once.
    received: PlayResponse,
    _cluster: TestProcess,
    _directory: TempDir,
}

impl Game {
    async fn start(world: &str) -> Game {
        let directory = tempfile::tempdir().unwrap();
        let (world_path, banner_path) = (directory.path().join("world"), directory.path().join("stdout"));
        fs::create_dir(&world_path).unwrap();
        fs::write(world_path.join("world.yaml"), world).unwrap();
        let line =
            "dev --no-referee --bots 0 --http 127.0.0.1:0 --udp 127.0.0.1:0 --grpc 127.0.0.1:0 --world";
        let mut command = Command::new(env!("CARGO_BIN_EXE_throng"));
        command.args(line.split(' ')).arg(&world_path).env_clear().env("THRONG_SECRET", SECRET);
        command.stdin(Stdio::null()).stdout(File::create(&banner_path).unwrap());
        let mut cluster = TestProcess::spawn(&mut command).unwrap();

        let announced = async {
            loop {
                let banner = fs::read_to_string(&banner_path).unwrap();
                if let Some((url, _)) =
                    banner.split_once("Game servers").and_then(|(_, rest)| rest.split_once('\n'))
                {
                    return url.trim().to_owned();
                }
                assert_eq!(cluster.exit_status(), None);
                sleep(Duration::from_millis(40)).await;
            }
        };
        let url = timeout(TEST_TIMEOUT, announced).await.expect("it prints its addresses");

        let (requests, outgoing) = mpsc::unbounded_channel();
        let hello = Some(Hello { name: "test".to_owned(), nearby_m: 0.0, ..Default::default() });
        requests.send(PlayRequest { hello, ..Default::default() }).unwrap();
        let mut call = Request::new(UnboundedReceiverStream::new(outgoing));
        let bearer = format!("Bearer {}", Secret::new(SECRET).key(Role::Game));
        call.metadata_mut().insert("authorization", bearer.parse().unwrap());
        let mut client = GameServiceClient::new(grpc_channel(&url).unwrap());
        let responses = timeout(TEST_TIMEOUT, client.play(call)).await.unwrap().unwrap().into_inner();
        Game {
            requests,
            responses,
            received: PlayResponse::default(),
            _cluster: cluster,
            _directory: directory,
        }
    }

    async fn wait_for_response<T>(&mut self, what: &str, find: impl Fn(&PlayResponse) -> Option<T>) -> T {
        let listen = async {
            loop {
                if let Some(found) = find(&self.received) {
                    return found;
                }
                let response = self.responses.message().await.unwrap().expect("the stream stays open");
                for request in response.requests {
                    if self.received.requests.iter().all(|known| known.request != request.request) {
                        self.received.requests.push(request);
                    }
                }
                self.received.tick = response.tick;
                self.received.cancellations.extend(response.cancellations);
                self.received.outcomes.extend(response.outcomes);
            }
        };
        let found = timeout(TEST_TIMEOUT, listen).await;
        found.unwrap_or_else(|_| panic!("gave up waiting for {what}; heard {:?}", self.received))
    }

    async fn request(&mut self, index: usize) -> ActionRequest {
        self.wait_for_response("a request", |received| received.requests.get(index).cloned()).await
    }

    /// Returns once the reply is stored.
    async fn reply(&mut self, to: &ActionRequest, succeeded: bool) {
        let index = self.received.outcomes.len();
        let kind = Some(Kind::Reply(game::Reply { request: to.request, succeeded }));
        let command = game::Command { command: index as u64 + 1, target: to.npc, issued_tick: 0, kind };
        self.requests.send(PlayRequest { commands: vec![command], ..Default::default() }).unwrap();
        let result = self
            .wait_for_response("an outcome", |received| {
                received.outcomes.get(index).map(game::Outcome::result)
            })
            .await;
        assert_eq!(result, outcome::Result::Applied);
    }
}

#[tokio::test]
async fn plan_advances_as_the_game_server_reports_each_action() {
    let mut game = Game::start(&smithy("1h")).await;
    for (index, (action, succeeded)) in
        [("mine", false), ("mine", true), ("forge", true)].into_iter().enumerate()
    {
        let request = game.request(index).await;
        assert_eq!((&*request.action, &*request.archetype), (action, "smith"));
        game.reply(&request, succeeded).await;
    }
    assert_eq!(game.received.cancellations, []);
}

#[tokio::test]
async fn action_that_the_game_server_never_answers_times_out_and_is_asked_for_again() {
    let mut game = Game::start(&smithy("2s")).await;
    let cancelled = |received: &PlayResponse| {
        let is_cancelled = |request: &&ActionRequest| {
            received
                .cancellations
                .iter()
                .any(|gone| (gone.npc, gone.request) == (request.npc, request.request))
        };
        received.requests.iter().find(is_cancelled).cloned()
    };
    let ignored = game.wait_for_response("a request and its cancellation", cancelled).await;
    assert!(game.received.tick + 1 >= ignored.timeout_tick);

    // This reply is too late. If it counted, the smith would go on to forge.
    game.reply(&ignored, true).await;
    let next = game.request(game.received.requests.len()).await;
    assert_eq!((&*ignored.action, &*next.action), ("mine", "mine"));
    assert!(next.request > ignored.request);
}
