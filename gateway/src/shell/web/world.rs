//! The world data that the web viewer needs for drawing. A real game ships this data with its client.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use serde_json::json;

use super::reports::list;
use super::{HttpResult, Shared, http_error, not_ready};
use crate::catalog::name_of;

pub async fn world(State(web): Shared, headers: HeaderMap) -> HttpResult {
    web.require_guests_or_admin(&headers)?;
    let world = web.catalog.borrow().clone().ok_or_else(not_ready)?;
    Ok(Json(json!({
        "name": world.name,
        "version": world.version,
        // The other game settings are private to the world's author and the game server.
        "mode": mode(&world.settings),
        "maps": list(&world.maps, |map| json!({ "name": name_of(map) })),
        "kinds": list(&world.kinds, |kind| {
            let size = kind.r#box.unwrap_or_default();
            json!({
                "name": kind.name,
                "health": kind.health,
                "faction": kind.faction,
                "radius": kind.radius,
                "box": [size.x, size.y],
                "projectile": kind.projectile,
                "abilities": list(&kind.abilities, |it| {
                    json!({ "action": it.action, "windup_s": it.windup_s, "radius": it.radius, "on_self": it.on_self })
                }),
            })
        }),
    })))
}

/// The `mode` setting in lower case. The referee ignores the case of the key and the value, and the web viewer must
/// agree with the referee.
fn mode(settings: &HashMap<String, String>) -> Option<String> {
    let (_, mode) = settings.iter().find(|(key, _)| key.eq_ignore_ascii_case("mode"))?;
    Some(mode.to_ascii_lowercase())
}

pub async fn map(State(web): Shared, headers: HeaderMap, Path(index): Path<usize>) -> HttpResult {
    web.require_guests_or_admin(&headers)?;
    let world = web.catalog.borrow().clone().ok_or_else(not_ready)?;
    let missing = || http_error(StatusCode::NOT_FOUND, format!("the world has {} maps", world.maps.len()));
    let map = world.maps.get(index).ok_or_else(missing)?;
    Ok(Json(json!({
        "width": map.width,
        "height": map.height,
        "cell_m": map.cell_m,
        "runs": map.runs,
        "doors": list(&map.doors, |door| {
            json!({ "name": door.name, "x": door.x, "y": door.y, "width": door.width, "height": door.height })
        }),
        "areas": list(&map.areas, |area| {
            let (min, max) = (area.min.unwrap_or_default(), area.max.unwrap_or_default());
            json!({ "name": area.name, "box": [min.x, min.y, max.x, max.y] })
        }),
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_is_found_in_any_letter_case() {
        let of = |key: &str, value: &str| mode(&HashMap::from([(key.to_owned(), value.to_owned())]));
        assert_eq!(of("Mode", "Arcade").as_deref(), Some("arcade"));
        assert_eq!(of("shot", "arrow"), None);
    }
}
