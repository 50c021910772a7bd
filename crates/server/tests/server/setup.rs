//! Settings and tickets.

use std::time::SystemTime;

use throng_server::{Config, GameServer, Ticket};
use throng_wire::TicketKey;

const KEY: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

#[test]
fn bad_setting_is_named_before_anything_connects() {
    let at = |url: &str| Config { gateways: vec![url.to_owned()], key: KEY.to_owned(), ..Config::default() };
    let trusting = |url| Config { authorities_pem: Some("text".to_owned()), ..at(url) };
    for (config, cause) in [
        (Config { key: "secret".to_owned(), ..at("127.0.0.1:0") }, "throng key game"),
        (Config { name: String::new(), ..at("127.0.0.1:0") }, "`name`"),
        (Config { nearby_m: f32::NAN, ..at("127.0.0.1:0") }, "`nearby_m`"),
        (Config { gateways: Vec::new(), ..at("") }, "`gateways`"),
        (at("127.0.0.1:99999"), "HOST:PORT"),
        (at("ws://127.0.0.1:0"), "HOST:PORT"),
        (trusting("127.0.0.1:0"), "https://"),
        (trusting("https://127.0.0.1:0"), "PEM"),
    ] {
        assert!(!format!("{config:?}").contains(&config.key));
        let error = GameServer::start(config).err().expect(cause).to_string();
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn ticket_is_one_that_a_gateway_takes() {
    let ticket =
        Ticket { player: 7, name: "Ada".to_owned(), spectator: true, follow: Some(8), lifetime_s: 600 };
    let token = ticket.sign(&format!("{KEY}\r\n")).unwrap();
    let now_s = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let read = TicketKey::new(KEY).verify(&token, now_s).unwrap();
    assert_eq!((read.player.0, &*read.name, read.follow.map(|it| it.0)), (7, "Ada", Some(8)));
    assert_ne!(ticket.sign(KEY).unwrap(), token);
    assert!(ticket.sign("").is_err());
    for bad in [
        Ticket { player: 0, ..ticket.clone() },
        Ticket { name: "x".repeat(65), ..ticket.clone() },
        Ticket { spectator: false, ..ticket.clone() },
        Ticket { lifetime_s: 601, ..ticket.clone() },
    ] {
        assert!(bad.sign(KEY).is_err(), "{bad:?}");
    }
}
