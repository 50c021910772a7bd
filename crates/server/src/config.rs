//! A game server's settings.

use std::fmt;

use throng_proto::game::Hello;
use throng_wire::MAX_NAME_BYTES;

use crate::Error;
use crate::error::ensure;

const MAX_NEARBY_M: f32 = 2000.0;
const KEY_DIGITS: usize = 64;

/// A game server's settings. The defaults suit `throng dev`, except that `key` must be set.
#[derive(Clone)]
pub struct Config {
    /// The gateways' `--grpc` addresses, each as `HOST:PORT`, `http://HOST:PORT` or `https://HOST:PORT`. When a stream
    /// breaks, the next gateway is tried.
    pub gateways: Vec<String>,
    /// What `throng key game` prints.
    pub key: String,
    /// The only certificate authorities to trust, in PEM form. With `None`, the system's are trusted.
    pub authorities_pem: Option<String>,
    /// Must stay the same through restarts, and differ from every other game server's name. From 1 to 64 bytes.
    pub name: String,
    /// NPCs this near a player are kept for [`Session::nearby`](crate::Session::nearby). From 0, for none, to 2,000.
    pub nearby_m: f32,
    /// This game server decides the damage of hits on NPCs, and gets [`Event::NpcHit`](crate::Event::NpcHit).
    pub npc_hits: bool,
    /// This game server gets [`Event::Obstacles`](crate::Event::Obstacles).
    pub obstacles: bool,
    /// This game server needs only its own gateway's clients, its own players, and what happens near those players.
    pub local: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            gateways: vec!["127.0.0.1:7402".to_owned()],
            key: String::new(),
            authorities_pem: None,
            name: "game".to_owned(),
            nearby_m: 30.0,
            npc_hits: false,
            obstacles: false,
            local: false,
        }
    }
}

impl Config {
    pub(crate) fn hello(&self) -> Result<Hello, Error> {
        let &Config { ref name, nearby_m, npc_hits, obstacles, local, .. } = self;
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&name.len()),
            "`name` must be from 1 to {MAX_NAME_BYTES} bytes"
        );
        ensure!((0.0..=MAX_NEARBY_M).contains(&nearby_m), "`nearby_m` must be from 0 to {MAX_NEARBY_M}");
        Ok(Hello { name: name.clone(), nearby_m, npc_hits, obstacles, local })
    }
}

/// Leaves out the key, which must not reach a log.
impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Config");
        fields.field("gateways", &self.gateways).field("name", &self.name).finish_non_exhaustive()
    }
}

/// A role's key as Throng prints it, without the line ending that a file or a pipe adds.
pub(crate) fn parse_key(role: &str, text: &str) -> Result<String, Error> {
    let key = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        key.len() == KEY_DIGITS && key.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "the {role} key must be the {KEY_DIGITS} hex digits that `throng key {role}` prints"
    );
    Ok(key.to_ascii_lowercase())
}
