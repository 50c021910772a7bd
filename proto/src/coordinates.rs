//! Converts every point, velocity and direction of the game API between an engine's coordinates and Throng's own.

use throng_spatial::{Engine, Vec3};

use crate::game::command::Kind;
use crate::game::{
    self, Fact, Map, MapHeading, Npc, PlayRequest, PlayResponse, Vector, Welcome, fact, order,
};

impl From<Engine> for game::Engine {
    fn from(engine: Engine) -> game::Engine {
        match engine {
            Engine::Native => game::Engine::Unspecified,
            Engine::Unity => game::Engine::Unity,
            Engine::Unreal => game::Engine::Unreal,
            Engine::Godot => game::Engine::Godot,
            Engine::Blender => game::Engine::Blender,
        }
    }
}

impl From<game::Engine> for Engine {
    fn from(engine: game::Engine) -> Engine {
        Engine::ALL[engine as usize]
    }
}

/// Which way to convert a message. Requests and responses cost nothing to convert for [`Engine::Native`].
#[derive(Clone, Copy, Debug)]
pub enum Conversion {
    ToNative(Engine),
    FromNative(Engine),
}

impl Conversion {
    pub fn request(self, request: &mut PlayRequest) {
        if self.changes_nothing() {
            return;
        }
        for player in &mut request.players {
            self.point(&mut player.position);
            self.point(&mut player.velocity);
        }
        request.commands.iter_mut().flat_map(|command| &mut command.kind).for_each(|kind| self.command(kind));
    }

    pub fn response(self, response: &mut PlayResponse) {
        if self.changes_nothing() {
            return;
        }
        response.welcome.iter_mut().for_each(|welcome| self.welcome(welcome));
        let nearby = response.nearby.iter_mut().flat_map(|nearby| &mut nearby.npcs);
        let in_view = response.views.iter_mut().flat_map(|view| &mut view.npcs);
        let read = response.outcomes.iter_mut().flat_map(|outcome| &mut outcome.npcs);
        nearby.chain(in_view).chain(read).for_each(|npc| self.npc(npc));
        response.deaths.iter_mut().for_each(|death| self.point(&mut death.position));
        response.requests.iter_mut().for_each(|request| self.point(&mut request.position));
        response.events.iter_mut().for_each(|event| self.point(&mut event.position));
        response.obstacles.iter_mut().flat_map(|state| &mut state.obstacle).for_each(|it| self.obstacle(it));
    }

    pub fn map(self, map: &mut Map) {
        map.heading.iter_mut().for_each(|heading| self.heading(heading));
        map.doors.iter_mut().for_each(|door| self.corners(&mut door.min, &mut door.max));
        map.areas.iter_mut().for_each(|area| self.corners(&mut area.min, &mut area.max));
        let Some(level) = &mut map.level else { return };
        for link in &mut level.links {
            self.point(&mut link.from);
            self.point(&mut link.to);
        }
        for vertex in level.mesh.iter_mut().flat_map(|mesh| mesh.vertices.as_chunks_mut().0) {
            *vertex = self.converted(Vec3::from_array(*vertex)).to_array();
        }
    }

    fn changes_nothing(self) -> bool {
        matches!(self, Conversion::ToNative(Engine::Native) | Conversion::FromNative(Engine::Native))
    }

    /// Names every kind, so that a new kind of command cannot be forgotten.
    fn command(self, kind: &mut Kind) {
        match kind {
            Kind::WriteFacts(batch) | Kind::WriteWorldFacts(batch) => self.facts(&mut batch.facts),
            Kind::Control(control) => self.point(&mut control.from),
            Kind::Order(order) => {
                if let Some(order::Kind::GoTo(goal)) = &mut order.kind {
                    *goal = self.converted((*goal).into()).into();
                }
            }
            Kind::ReadArea(area) => self.corners(&mut area.min, &mut area.max),
            Kind::Spawn(game::Spawn { position, heading, .. })
            | Kind::Projectile(game::Projectile { position, heading, .. }) => {
                self.point(position);
                self.direction(heading);
            }
            Kind::March(march) => {
                if let Some(game::march::Goal::Area(area)) = &mut march.goal {
                    self.corners(&mut area.min, &mut area.max);
                }
                march.within.iter_mut().for_each(|within| self.corners(&mut within.min, &mut within.max));
            }
            Kind::Noise(noise) => self.point(&mut noise.position),
            Kind::Obstacles(changes) => changes.place.iter_mut().for_each(|it| self.obstacle(it)),
            Kind::Reply(_)
            | Kind::ChangeArchetype(_)
            | Kind::Heal(_)
            | Kind::Threat(_)
            | Kind::Taunt(_)
            | Kind::Despawn(_)
            | Kind::ReadNpc(_)
            | Kind::Assist(_)
            | Kind::Door(_)
            | Kind::CreateInstance(_)
            | Kind::DestroyInstance(_)
            | Kind::Wave(_)
            | Kind::Modifier(_)
            | Kind::Revive(_) => {}
        }
    }

    fn welcome(self, welcome: &mut Welcome) {
        self.corners(&mut welcome.min, &mut welcome.max);
        welcome.maps.iter_mut().for_each(|heading| self.heading(heading));
    }

    fn heading(self, heading: &mut MapHeading) {
        self.corners(&mut heading.min, &mut heading.max);
        heading.size = heading.size.map(|size| self.converted(size.into()).abs().into());
    }

    fn npc(self, npc: &mut Npc) {
        self.point(&mut npc.position);
        self.point(&mut npc.destination);
        self.direction(&mut npc.facing);
        for telegraph in &mut npc.telegraphs {
            self.point(&mut telegraph.origin);
            self.direction(&mut telegraph.direction);
        }
        self.facts(&mut npc.public_facts);
        npc.details.iter_mut().for_each(|details| self.facts(&mut details.variables));
    }

    fn obstacle(self, obstacle: &mut game::Obstacle) {
        self.point(&mut obstacle.position);
        if let Some(game::obstacle::Shape::Box(shape)) = &mut obstacle.shape {
            self.direction(&mut shape.direction);
        }
    }

    fn facts(self, facts: &mut [Fact]) {
        for fact in facts {
            if let Some(fact::Value::Place(place)) = &mut fact.value {
                self.point(&mut place.position);
            }
        }
    }

    fn converted(self, point: Vec3) -> Vec3 {
        match self {
            Conversion::ToNative(engine) => engine.to_native(point),
            Conversion::FromNative(engine) => engine.from_native(point),
        }
    }

    fn point(self, point: &mut Option<Vector>) {
        *point = point.map(|point| self.converted(point.into()).into());
    }

    fn direction(self, direction: &mut Option<Vector>) {
        *direction = direction.map(|direction| match self {
            Conversion::ToNative(engine) => engine.direction_to_native(direction.into()).into(),
            Conversion::FromNative(engine) => engine.direction_from_native(direction.into()).into(),
        });
    }

    fn corners(self, min: &mut Option<Vector>, max: &mut Option<Vector>) {
        let (Some(min), Some(max)) = (min, max) else { return };
        let (least, greatest) = match self {
            Conversion::ToNative(engine) => engine.box_to_native((*min).into(), (*max).into()),
            Conversion::FromNative(engine) => engine.box_from_native((*min).into(), (*max).into()),
        };
        (*min, *max) = (least.into(), greatest.into());
    }
}
