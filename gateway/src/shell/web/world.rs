//! The world data that the web viewer needs for drawing. A real game ships this data with its client.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use serde_json::{Value, json};
use throng_proto::game::Vector;

use super::reports::list;
use super::{HttpError, HttpResult, Shared, WebState, http_error, not_ready};
use crate::catalog::{Catalog, name_of};
use crate::levels::{DecodedLevel, TILE_M, TopView};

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
    let world = catalog_with_map(&web, &headers, index)?;
    let map = &world.maps[index];
    let level = match world.level(map) {
        Some(_) => with_level(&world, index, describe_level).await?,
        None => Value::Null,
    };
    let corners =
        |min: Option<Vector>, max: Option<Vector>| (min.unwrap_or_default(), max.unwrap_or_default());
    Ok(Json(json!({
        "width": map.width,
        "height": map.height,
        "cell_m": map.cell_m,
        "runs": map.runs,
        "doors": list(&map.doors, |door| {
            if level.is_null() {
                let cells = [door.x, door.y, door.x + door.width, door.y + door.height];
                return json!({ "name": door.name, "box": cells.map(|cells| cells as f32 * map.cell_m) });
            }
            let (min, max) = corners(door.min, door.max);
            json!({ "name": door.name, "box": [min.x, min.y, max.x, max.y], "heights": [min.z, max.z] })
        }),
        "areas": list(&map.areas, |area| {
            let (min, max) = corners(area.min, area.max);
            json!({ "name": area.name, "box": [min.x, min.y, max.x, max.y] })
        }),
        "level": level,
    })))
}

fn describe_level(level: &DecodedLevel) -> Value {
    let TopView { columns, rows, cell_m, .. } = level.top_view();
    let point = |point: Option<Vector>| point.map(|Vector { x, y, z }| json!({ "x": x, "y": y, "z": z }));
    json!({
        "tile_m": TILE_M,
        "overview": { "columns": columns, "rows": rows, "cell_m": cell_m },
        "surfaces": level.surfaces(),
        "links": list(&level.links(), |link| {
            json!({ "from": point(link.from), "to": point(link.to), "both_ways": link.both_ways, "action": link.action })
        }),
    })
}

pub async fn overview(
    State(web): Shared,
    headers: HeaderMap,
    Path(index): Path<usize>,
) -> Result<Bytes, HttpError> {
    let world = catalog_with_map(&web, &headers, index)?;
    with_level(&world, index, |level| level.top_view().picture.clone()).await
}

pub async fn tile(
    State(web): Shared,
    headers: HeaderMap,
    Path((index, column, row)): Path<(usize, u16, u16)>,
) -> Result<Vec<u8>, HttpError> {
    let world = catalog_with_map(&web, &headers, index)?;
    with_level(&world, index, move |level| level.tile(column, row)).await
}

/// The active world, if the caller may read its maps and it has a map at `index`.
fn catalog_with_map(web: &WebState, headers: &HeaderMap, index: usize) -> Result<Arc<Catalog>, HttpError> {
    web.require_guests_or_admin(headers)?;
    let world = web.catalog.borrow().clone().ok_or_else(not_ready)?;
    if index >= world.maps.len() {
        return Err(http_error(StatusCode::NOT_FOUND, format!("the world has {} maps", world.maps.len())));
    }
    Ok(world)
}

/// Runs `read` on a thread that may block.
async fn with_level<T: Send + 'static>(
    world: &Catalog,
    index: usize,
    read: impl FnOnce(&DecodedLevel) -> T + Send + 'static,
) -> Result<T, HttpError> {
    let level = world.level(&world.maps[index]).cloned();
    let level =
        level.ok_or_else(|| http_error(StatusCode::NOT_FOUND, format!("map {index} is not a level")))?;
    let result = tokio::task::spawn_blocking(move || level.decoded().map(read).map_err(str::to_owned)).await;
    let result = result.unwrap_or_else(|error| Err(error.to_string()));
    result.map_err(|reason| http_error(StatusCode::INTERNAL_SERVER_ERROR, reason))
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
