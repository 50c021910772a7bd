//! `ThrongClient`.

mod entity;
mod frame;
mod link;
mod mirror;
mod multimesh;
mod pose;
mod telegraph;

use godot::classes::notify::Node3DNotification;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use throng_client::{Engine, EntityId, Input, NpcId, PlayerId};

use crate::convert::{godot_id, throng_id};
use entity::{Change, ThrongEntity};
use link::{Link, Login};
use mirror::{Mirror, Notice};
use telegraph::ThrongTelegraph;

struct SceneInstance {
    node: Gd<Node3D>,
    /// The rotation and scale that the scene's root was saved with.
    basis: Basis,
}

/// Joins a Throng gateway, and shows the NPCs and players near the player.
///
/// Each entity that has a scene gets an instance of it as a child of this node, which is moved and turned every frame.
/// If the scene's root has a property `entity`, it is set to the `ThrongEntity` before `_ready`.
#[derive(GodotClass)]
#[class(init, base = Node3D)]
pub struct ThrongClient {
    /// The scene for each NPC archetype. A scene's root is a Node3D that stands at its origin and faces -z.
    #[export]
    scenes: Dictionary<StringName, Option<Gd<PackedScene>>>,
    /// The scene for every player, including this client's own.
    #[export]
    player_scene: Option<Gd<PackedScene>>,
    /// The player's direction of travel, as x and z, each from -1 to 1. It is sent to the game server.
    #[var]
    movement: Vector2,
    /// A bit for each of up to 16 buttons that the player holds. It is sent to the game server.
    #[var]
    buttons: u16,
    /// The id of the NPC that the player aims at, or 0. It is sent to the game server.
    #[var]
    target: i64,
    /// Up to 256 more bytes of input for the game server.
    #[var]
    payload: PackedByteArray,
    /// This client's own player id, or 0 until it has connected.
    #[var(no_set)]
    player_id: i64,
    link: Option<Link>,
    mirror: Mirror,
    instances: FxHashMap<EntityId, SceneInstance>,
    base: Base<Node3D>,
}

#[godot_api]
impl INode3D for ThrongClient {
    // Internal processing, because a script's `_process` would replace an override of `process`.
    fn on_notification(&mut self, what: Node3DNotification) {
        match what {
            Node3DNotification::READY => self.base_mut().set_process_internal(true),
            Node3DNotification::INTERNAL_PROCESS => self.poll(),
            Node3DNotification::PREDELETE => self.leave(),
            _ => {}
        }
    }
}

#[godot_api]
impl ThrongClient {
    /// The gateway has accepted a login. The view starts empty.
    #[signal]
    fn connected();

    /// The connection has ended, or an attempt to join has failed. With `will_retry`, `ticket_needed` follows.
    #[signal]
    fn disconnected(reason: GString, will_retry: bool);

    /// Call `join` with a new ticket. `attempt` counts the earlier attempts: use it to take turns among gateways.
    #[signal]
    fn ticket_needed(attempt: i64);

    /// An entity has come into view. Its scene, if it has a scene, is in the tree.
    #[signal]
    fn entity_entered(entity: Gd<ThrongEntity>);

    /// An entity has left the view. Its node is freed next, unless a handler gives the node another parent.
    #[signal]
    fn entity_left(entity: Gd<ThrongEntity>);

    /// The entity is now drawn doing `action`, which may be the same action again.
    #[signal]
    fn action_started(entity: Gd<ThrongEntity>, action: StringName);

    /// The entity's health has changed.
    #[signal]
    fn health_changed(entity: Gd<ThrongEntity>, health: f32);

    /// An NPC has begun to wind up an attack that has a shape.
    #[signal]
    fn telegraph_began(entity: Gd<ThrongEntity>, telegraph: Gd<ThrongTelegraph>);

    /// An NPC in view has died, and nothing undoes that. `killer` is a player's id, or 0.
    #[signal]
    fn died(entity: Gd<ThrongEntity>, killer: i64);

    /// The entity has begun a new life.
    #[signal]
    fn respawned(entity: Gd<ThrongEntity>);

    /// The player has been placed, or is on another map or instance.
    #[signal]
    fn space_changed(map: GString, space: u32);

    /// These doors are shut, and the map's other doors are open. It also follows `space_changed`.
    #[signal]
    fn doors_changed(shut: PackedStringArray);

    /// The game server has sent these bytes.
    #[signal]
    fn message_received(bytes: PackedByteArray);

    /// Joins a gateway in the background, or answers `ticket_needed`. A ticket works once.
    ///
    /// `gateway` is a URL such as `https://play.example.com`. With a `pin`, it is the gateway's UDP `host:port`.
    #[func]
    fn join(&mut self, gateway: GString, ticket: GString, #[opt(default = "")] pin: GString) {
        let login = Login { gateway: gateway.to_string(), pin: pin.to_string(), ticket: ticket.to_string() };
        let unused = match &mut self.link {
            Some(link) => link.answer(login),
            None => Err(login),
        };
        if let Err(login) = unused {
            self.leave();
            self.link = Link::start(login)
                .inspect_err(|error| godot_error!("ThrongClient: cannot start a thread: {error}"))
                .ok();
        }
    }

    /// Leaves the game, and waits up to half a second for the gateway to be notified. Freeing the node does the same.
    #[func]
    fn leave(&mut self) {
        if let Some(link) = self.link.take() {
            link.close();
        }
        self.mirror.remove_all();
    }

    /// Every entity in view, in no set order.
    #[func]
    fn get_entities(&self) -> Array<Gd<ThrongEntity>> {
        self.mirror.entities.values().cloned().collect()
    }

    /// The NPC with this id, or null if it is not in view.
    #[func]
    fn get_npc(&self, id: i64) -> Option<Gd<ThrongEntity>> {
        self.mirror.entities.get(&EntityId::Npc(NpcId(throng_id(id)))).cloned()
    }

    /// The player with this id, or null if it is not in view. Pass `player_id` for this client's own player.
    #[func]
    fn get_player(&self, id: i64) -> Option<Gd<ThrongEntity>> {
        self.mirror.entities.get(&EntityId::Player(PlayerId(throng_id(id)))).cloned()
    }

    /// Fills a MultiMesh that has 3D transforms, colours and custom data. `ThrongMultiMesh` calls this every frame,
    /// and explains the arguments.
    #[func]
    fn fill_multimesh(
        &self,
        mut multimesh: Gd<Resource>,
        archetypes: Array<StringName>,
        actions: Array<StringName>,
    ) {
        let frame = self.mirror.frame.borrow();
        let is_drawn = |name| match archetypes.is_empty() {
            true => self.scenes.get(name).flatten().is_none(),
            false => archetypes.contains(name),
        };
        let is_drawn: Vec<bool> = frame.archetypes.names().iter().map(is_drawn).collect();
        multimesh::fill(&mut multimesh, &self.mirror, &is_drawn, &actions);
    }
}

impl ThrongClient {
    fn poll(&mut self) {
        self.send_input();
        if let Some(link) = &mut self.link {
            while let Some(event) = link.client.poll_event() {
                self.mirror.handle(event, link.client.client());
            }
            if let Some(client) = link.client.client() {
                self.mirror.advance(client);
            }
        }
        self.move_instances();
        for notice in std::mem::take(&mut self.mirror.notices) {
            self.handle(notice);
        }
        if let Some(attempt) = self.link.as_mut().and_then(Link::poll_login_request) {
            self.emit("ticket_needed", vslice![attempt as i64]);
        }
    }

    fn send_input(&mut self) {
        let Some(link) = &mut self.link else { return };
        let input = Input {
            movement: self.movement.to_array().map(|axis| (axis.clamp(-1.0, 1.0) * 127.0).round() as i8),
            buttons: self.buttons,
            target: (self.target != 0).then(|| NpcId(throng_id(self.target))),
            payload: self.payload.to_vec(),
        };
        if let Err(error) = link.client.set_input(input) {
            godot_error!("ThrongClient: {error}");
            self.payload.clear();
        }
    }

    fn move_instances(&mut self) {
        let time = self.mirror.frame.borrow().render_time;
        let transform = |id| Some(self.mirror.poses.get(id)?.transform_at(time));
        let mut instances = std::mem::take(&mut self.instances);
        let transforms: Vec<_> = instances.keys().map(transform).collect();
        // A node may answer its move by calling the client, which this guard allows.
        let guard = self.base_mut();
        for (instance, transform) in instances.values_mut().zip(transforms) {
            if let Some(transform) = transform
                && instance.node.is_instance_valid()
            {
                instance.place(transform);
            }
        }
        drop(guard);
        self.instances = instances;
    }

    fn handle(&mut self, notice: Notice) {
        match notice {
            Notice::Connected => {
                self.read_welcome();
                self.emit("connected", &[]);
            }
            Notice::Disconnected { reason, will_retry } => {
                if !self.base().has_connections("disconnected") {
                    godot_warn!("ThrongClient: {reason}");
                }
                self.emit("disconnected", vslice![reason, will_retry]);
            }
            Notice::Entered(id, entity) => {
                self.instantiate(id, &entity);
                self.emit("entity_entered", vslice![entity]);
            }
            Notice::Left(id, entity) => {
                self.emit("entity_left", vslice![entity]);
                if let Some(SceneInstance { mut node, .. }) = self.instances.remove(&id)
                    && node.is_instance_valid()
                    && node.get_parent() == Some(self.to_gd().upcast())
                {
                    node.queue_free();
                }
            }
            Notice::Changed(entity, change) => match change {
                Change::ActionStarted(action) => self.emit_for(entity, "action_started", vslice![action]),
                Change::Health(health) => self.emit_for(entity, "health_changed", vslice![health]),
                Change::Respawned => self.emit_for(entity, "respawned", &[]),
                Change::TelegraphBegan(shape) => self.emit_for(entity, "telegraph_began", vslice![shape]),
                Change::TelegraphEnded(mut shape) => {
                    let _guard = self.base_mut();
                    shape.emit_signal("ended", &[]);
                }
            },
            Notice::Died { entity, killer } => self.emit_for(entity, "died", vslice![killer]),
            Notice::SpaceChanged { map, space } => self.emit("space_changed", vslice![map, space]),
            Notice::DoorsMoved(shut) => self.emit("doors_changed", vslice![shut]),
            Notice::Message(bytes) => self.emit("message_received", vslice![bytes]),
        }
    }

    fn read_welcome(&mut self) {
        let Some(client) = self.link.as_mut().and_then(|link| link.client.client()) else { return };
        self.player_id = godot_id(client.welcome().player.0);
        if client.welcome().engine != Engine::Godot {
            godot_warn!(
                "ThrongClient: the world lacks `engine: godot`, so its points are not on Godot's axes"
            );
        }
    }

    fn instantiate(&mut self, id: EntityId, entity: &Gd<ThrongEntity>) {
        let scene = match id {
            EntityId::Npc(_) => self.scenes.get(&entity.bind().archetype).flatten(),
            EntityId::Player(_) => self.player_scene.clone(),
        };
        let Some(scene) = scene else { return };
        let mut base = self.base_mut();
        let mut node = match scene.instantiate().map(Gd::try_cast::<Node3D>) {
            Some(Ok(node)) => node,
            other => {
                other.and_then(Result::err).into_iter().for_each(Gd::free);
                return godot_error!("ThrongClient: the root of {} is not a Node3D", scene.get_path());
            }
        };
        entity.clone().bind_mut().instance = Some(node.clone());
        let mut instance = SceneInstance { node: node.clone(), basis: node.get_basis() };
        let transform = entity.bind().get_transform();
        instance.place(transform);
        node.set("entity", &entity.to_variant());
        // The client moves the node in every drawn frame, so Godot must not interpolate the node between physics ticks.
        node.set_physics_interpolation_mode(godot::classes::node::PhysicsInterpolationMode::OFF);
        base.add_child(&node);
        drop(base);
        self.instances.insert(id, instance);
    }

    /// `base_mut` lets the signal's handlers call the client.
    fn emit(&mut self, signal: &str, arguments: &[Variant]) {
        self.base_mut().emit_signal(signal, arguments);
    }

    /// Emits a signal from the entity, and then from the client with the entity as its first argument.
    fn emit_for(&mut self, mut entity: Gd<ThrongEntity>, signal: &str, arguments: &[Variant]) {
        let (mut base, signal) = (self.base_mut(), StringName::from(signal));
        entity.emit_signal(&signal, arguments);
        base.emit_signal(&signal, &[vslice![entity], arguments].concat());
    }
}

impl SceneInstance {
    fn place(&mut self, Transform3D { basis, origin }: Transform3D) {
        self.node.set_transform(Transform3D::new(basis * self.basis, origin));
    }
}
