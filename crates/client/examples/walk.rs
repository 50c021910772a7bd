//! Joins a gateway, walks east for ten seconds and says what it sees.
//!
//! ```text
//! cargo run -p throng-client --example walk -- GATEWAY_HTTP_URL TICKET
//! ```

use std::error::Error;
use std::time::Duration;

use throng_client::{Client, EntityId, Event, GatewayAddress, Input};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, ticket] = &arguments[..] else { return Err("usage: walk GATEWAY_HTTP_URL TICKET".into()) };
    let mut client = Client::connect(&GatewayAddress::discover(url).await?, ticket).await?;
    let me = EntityId::Player(client.welcome().player);
    client.set_input(Input { movement: [127, 0], ..Input::default() })?;

    for _ in 0..40 {
        tokio::time::sleep(Duration::from_millis(250)).await;
        if let Some(reason) = client.disconnect_reason() {
            return Err(reason.clone().into());
        }
        while let Some(event) = client.poll_event() {
            if let Event::Died(death) = event {
                println!("NPC {} died", death.npc);
            }
        }
        let time = client.render_time();
        let view = client.view();
        if let Some(player) = view.get(me) {
            println!("at {:.1}, with {} in view", player.position_at(time), view.len());
        }
    }
    client.close().await;
    Ok(())
}
