// A whole game server. Players walk, strike while they hold button 1, and are paid once for each kill.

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
    for frame in 0u64.. {
        while let Some(event) = server.poll_event() {
            match &event {
                &Event::Joined { player, is_repeat: false, .. } => {
                    let position = Some(Vector { x: 100.0, y: 100.0, z: 0.0 });
                    server.set_player(Player { id: player, position, ..Player::default() })?;
                }
                &Event::Left { player } => server.remove_player(player),
                Event::Attack(attack) => println!("a {} hits player {}", attack.archetype, attack.player),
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
            let target = server.nearby_as_seen(player.id).find(|npc| npc.distance_m < 3.0).map(|npc| npc.id);
            if input.buttons & 1 != 0 && target.is_some() && frame % 10 == 0 {
                server.damage(Damage { target, amount: 20.0, attacker: player.id, ..Damage::default() })?;
            }
            server.set_player(Player { velocity: Some(velocity), ..player })?;
        }
        server.flush();
        thread::sleep(time::Duration::from_secs_f32(FRAME_S));
    }
    Ok(())
}
