// A whole game server. Players walk, strike with button 1, take hits, and are paid once for each kill.

use std::collections::BTreeSet;
use std::io::Write;
use std::{env, fs, thread, time};

use throng_server::game::{Damage, Player, Vector};
use throng_server::{Config, Event, GameServer};

const FRAME_S: f32 = 0.05;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut ledger = fs::File::options().create(true).append(true).open("loot.txt")?;
    let mut paid = BTreeSet::from_iter(fs::read_to_string("loot.txt")?.lines().map(str::to_owned));
    let mut server = GameServer::start(Config { key: env::var("THRONG_GAME_KEY")?, ..Config::default() })?;
    loop {
        while let Some(event) = server.poll_event() {
            match &event {
                &Event::Joined { player, is_repeat: false, .. } => {
                    let position = Some(Vector { x: 100.0, y: 100.0, z: 0.0 });
                    server.set_player(Player { id: player, position, ..Player::default() })?;
                }
                &Event::Left { player } => server.remove_player(player),
                &Event::Input { player, ref input } if input.buttons & 1 != 0 => {
                    let target =
                        server.nearby_as_seen(player).find(|npc| npc.distance_m < 3.0).map(|npc| npc.id);
                    if target.is_some() {
                        server.damage(Damage {
                            target,
                            amount: 20.0,
                            attacker: player,
                            ..Damage::default()
                        })?;
                    }
                }
                Event::Attack(attack) => server.send_message(attack.player, b"ouch".to_vec())?,
                Event::Death { key, death } if death.killer != 0 => {
                    let loot = format!("{key}: player {} gets a {} pelt", death.killer, death.archetype);
                    if paid.insert(loot.clone()) {
                        ledger.write_all(format!("{loot}\n").as_bytes())?;
                        ledger.sync_data()?;
                    }
                }
                Event::Disconnected { cause } => eprintln!("waiting for {cause}"),
                Event::Failed { cause } => return Err(cause.as_str().into()),
                _ => {}
            }
            // Any loot is on disk by now, so Throng may stop repeating the event.
            event.key().into_iter().for_each(|key| server.acknowledge(key));
        }
        for mut player in Vec::from_iter(server.players().cloned()) {
            let (Some(input), Some(at)) = (server.input(player.id), &mut player.position) else { continue };
            let velocity = Vector { x: input.move_x * 6.0, y: input.move_y * 6.0, z: 0.0 };
            (at.x, at.y) = (at.x + velocity.x * FRAME_S, at.y + velocity.y * FRAME_S);
            server.set_player(Player { velocity: Some(velocity), ..player })?;
        }
        server.flush();
        thread::sleep(time::Duration::from_secs_f32(FRAME_S));
    }
}
