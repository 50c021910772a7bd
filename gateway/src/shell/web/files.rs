//! The files of the web viewer and the JavaScript client, embedded in the program.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{MethodRouter, get};

use super::WebState;

/// The content security policy: a page may load only from this gateway. Requiring trusted types stops text from
/// being assigned as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Embeds files. Each file is served at its path in the repository, so relative imports work in both places.
macro_rules! embed {
    ($($directory:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($((concat!($directory, $name), include_str!(concat!("../../../..", $directory, $name))),)*)*]
    };
}

const PAGE: &str = include_str!("../../../viewer/index.html");
const FILES: &[(&str, &str)] = embed! {
    "/sdk/js/": [
        "additions.js", "client.js", "clock.js", "coordinates.js", "entity.js", "input.js", "messages.js",
        "readers.js", "session.js", "snapshot.js", "steps.js", "throng.js", "track.js", "turns.js", "view.js",
    ],
    "/gateway/viewer/": [
        "actor.js", "actors.js", "builder.js", "camera.js", "cluster.js", "controls.js", "dom.js", "gateway.js",
        "hud.css", "icon.svg", "level.js", "main.js", "map.js", "obstacles.js", "panels.css", "referee.js",
        "renderer.js", "telegraphs.js", "viewer.js",
    ],
    "/gateway/viewer/draw/": [
        "activities.js", "actors.js", "arcade.js", "badges.js", "effects.js", "ground.js", "ground_colour.js",
        "level.js", "minimap.js", "night.js", "obstacles.js", "overlays.js", "primitives.js", "sprites.js",
        "telegraphs.js", "tile.js", "water.js",
    ],
    "/gateway/viewer/panels/": [
        "charts.js", "cluster.js", "explanation.js", "floors.js", "hints.js", "hud.js", "lobby.js",
        "notices.js", "packets.js", "siege.js", "unlock.js",
    ],
};

pub fn routes() -> Router<Arc<WebState>> {
    let page = Router::new().route("/", file("index.html", PAGE));
    FILES.iter().fold(page, |routes, (path, text)| routes.route(path, file(path, text)))
}

fn file(path: &str, text: &'static str) -> MethodRouter<Arc<WebState>> {
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [(header::CONTENT_TYPE, content_type), (header::CONTENT_SECURITY_POLICY, POLICY)];
    get(async move || (headers, text))
}
