//! A game server that does not read its responses.

use throng_cluster::{Bearer, Role};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{Hello, PlayRequest};
use tokio_stream::{StreamExt, once, pending};
use tonic::transport::Endpoint;

use crate::harness::worlds::DEN;
use crate::harness::{Game, TestEnv, assert_mentions, block_on, secret};

#[test]
fn game_server_that_is_cut_off_for_not_reading_is_named_in_the_log() {
    // The gateway queues 600 responses, one for each tick.
    let env = TestEnv::new(&format!("{DEN}tick_rate: 120Hz"));
    let (_coordinator, gateway) = (env.coordinator().ready(), env.gateway().ready());
    drop(Game::connect(&gateway, "leaver", 0.0));
    let hello = PlayRequest {
        hello: Some(Hello { name: "sleeper".into(), nearby_m: 0.0, ..Default::default() }),
        ..Default::default()
    };
    let endpoint = Endpoint::from_shared(format!("http://{}", gateway.address("--grpc"))).unwrap();
    let _unread = block_on(async {
        let channel = endpoint.initial_stream_window_size(1).connect().await.unwrap();
        let mut client =
            GameServiceClient::with_interceptor(channel, Bearer::new(&secret().key(Role::Game)).unwrap());
        client.play(once(hello).chain(pending())).await.unwrap()
    });
    assert_mentions(&gateway.wait_for_output("cut off a game server that does not read"), &["sleeper"]);
}
