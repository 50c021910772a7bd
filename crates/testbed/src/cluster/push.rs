//! Carries out the tasks of pushes in place of the coordinator's shell, and serves worlds to nodes and gateways.
//!
//! Tests build worlds in memory, so a simulated world's only file holds an index into a list of compiled worlds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};
use throng_coordinator::{PushId, PushTask, Pushed, Upload, WorldVersion};
use throng_proto::coordinator::{StoredWorld, WorldFiles, world_files::File};
use throng_region_node::HEARTBEAT_US;
use throng_world::{ID_FILE, World};
use tonic::Status;

use super::control::{ControlMessage, CoordinatorEvent};
use super::{Channel, Cluster, ControlEvent, WAIT_LIMIT_US};

/// An operator's request to change the world.
#[derive(Clone)]
pub enum PushCommand {
    /// `throng push`, with files that compile to this world.
    Push(Arc<World>),
    /// `throng push`, with files that have an error.
    PushBroken,
    Rollback,
}

/// The worlds that have been pushed or stored, and the pushes that await a reply.
#[derive(Default)]
pub struct PushIo {
    /// What each set of files compiles to. `None` for files with an error.
    compiled: Vec<Option<Arc<World>>>,
    stored: BTreeMap<u64, Arc<StoredWorld>>,
    open: Vec<PushId>,
    /// The latest push's error, if it had one.
    error: Option<Status>,
    /// Each node's incarnation, with each version that the node has received.
    pub received: BTreeSet<(u64, u64)>,
    /// The latest version that a coordinator has decided to activate.
    pub decided_version: u64,
}

impl PushIo {
    /// Stores `world` as version 1.
    pub fn new(world: Arc<World>) -> PushIo {
        let mut pushes = PushIo { decided_version: 1, ..PushIo::default() };
        let WorldFiles { files } = pushes.add_files(Some(world));
        pushes.stored.insert(1, Arc::new(StoredWorld { files, version: 1, previous: 0 }));
        pushes
    }

    pub fn load(&self, version: u64) -> WorldVersion {
        let stored = Arc::clone(&self.stored[&version]);
        let mut world = self.compile(&stored).expect("only worlds that compile are stored");
        if let Some(ids) = stored.files.iter().find(|file| file.path == ID_FILE) {
            Arc::make_mut(&mut world).restore_ids(&ids.contents).expect("the coordinator wrote the ids");
        }
        WorldVersion::new(stored, world)
    }

    fn add_files(&mut self, compiled: Option<Arc<World>>) -> WorldFiles {
        let contents = self.compiled.len().to_string().into_bytes();
        self.compiled.push(compiled);
        WorldFiles { files: vec![File { path: "world.yaml".to_owned(), contents }] }
    }

    /// `None` if the files have an error.
    fn compile(&self, stored: &StoredWorld) -> Option<Arc<World>> {
        let index: usize = str::from_utf8(&stored.files[0].contents).ok()?.parse().ok()?;
        self.compiled[index].clone()
    }
}

impl Cluster {
    /// Pushes a world over a control network with no faults, and returns once the world is active. Every running node
    /// and gateway reports at once, so no time passes unless a service is down or the coordinator has just restarted.
    pub fn push(&mut self, world: World) -> anyhow::Result<()> {
        self.run_push(PushCommand::Push(Arc::new(world)))
    }

    /// Like [`Self::push`], for a rollback.
    pub fn roll_back(&mut self) -> anyhow::Result<()> {
        self.run_push(PushCommand::Rollback)
    }

    fn run_push(&mut self, command: PushCommand) -> anyhow::Result<()> {
        let (before, limit_us) = (self.coordinator_state.world_version, self.now_us + WAIT_LIMIT_US);
        let faults = std::mem::take(&mut self.control);
        self.pushes.error = None;
        self.send_push(command);
        loop {
            // Nodes are asked for orphans and answer. Members then learn of the staged world, report that they have it, and learn
            // that it is active.
            (0..5).for_each(|_| self.report_at_once());
            if self.coordinator_state.world_version != before
                || self.pushes.error.is_some()
                || self.now_us > limit_us
            {
                break;
            }
            self.run_until(self.now_us + HEARTBEAT_US);
        }
        self.control = faults;
        if let Some(error) = &self.pushes.error {
            bail!("{}", error.message());
        }
        ensure!(self.coordinator_state.world_version != before, "the coordinator did not finish the push");
        Ok(())
    }

    fn report_at_once(&mut self) {
        self.deliver_control_messages();
        let gateways = self.gateways.iter().map(|process| process.incarnation);
        for member in gateways.chain(self.incarnations()).collect::<Vec<_>>() {
            match self.gateway_index(member) {
                _ if self.member_host(member).is_none_or(|host| host.is_paused(self.now_us)) => {}
                Some(index) => self.send_gateway_report(index),
                None => self.send_heartbeat(member),
            }
        }
    }

    /// Sends a command to the coordinator, and does not wait for the reply.
    pub(crate) fn send_push(&mut self, command: PushCommand) {
        self.send_reliably(ControlMessage::ToCoordinator(CoordinatorEvent::Push(command)));
    }

    /// Whether the coordinator has started a push and not yet replied.
    pub(crate) fn is_pushing(&self) -> bool {
        !self.pushes.open.is_empty()
    }

    pub(super) fn start_push(&mut self, command: PushCommand) {
        let core = &mut self.coordinator.pushes;
        let started = match &command {
            PushCommand::Push(world) => {
                core.push(Upload::new(self.pushes.add_files(Some(Arc::clone(world))), ""))
            }
            PushCommand::PushBroken => core.push(Upload::new(self.pushes.add_files(None), "")),
            PushCommand::Rollback => core.roll_back(),
        };
        match started {
            Ok(push) => {
                self.pushes.open.push(push);
                self.record(ControlEvent::PushStarted(push, command));
            }
            Err(error) => self.end_push(None, Err(error)),
        }
    }

    fn end_push(&mut self, push: Option<PushId>, reply: Result<Pushed, Status>) {
        self.pushes.open.retain(|&open| Some(open) != push);
        self.pushes.error = reply.clone().err();
        self.record(ControlEvent::PushEnded(push, reply));
    }

    /// Forgets the pushes that a dead coordinator was running.
    pub(super) fn abandon_pushes(&mut self) {
        self.pushes.open.clear();
        self.control_network.change_all(|message| match message {
            ControlMessage::ToCoordinator(CoordinatorEvent::PushTaskDue(..)) => None,
            other => Some(other),
        });
    }

    pub(super) fn poll_push_tasks(&mut self) {
        for push in self.pushes.open.clone() {
            match self.coordinator.pushes.poll_task(push) {
                Some(PushTask::Reply(reply)) => self.end_push(Some(push), reply),
                Some(task) => self
                    .send_reliably(ControlMessage::ToCoordinator(CoordinatorEvent::PushTaskDue(push, task))),
                None => {}
            }
        }
    }

    pub(super) fn run_push_task(&mut self, push: PushId, task: PushTask) {
        let store = if self.coordinator_can_store() { Ok(()) } else { Err(anyhow!("timed out")) };
        let (core, io) = (&mut self.coordinator.pushes, &mut self.pushes);
        match task {
            PushTask::Load(version) => {
                core.handle_loaded(store.map(|()| io.stored.get(&version).map(|it| StoredWorld::clone(it))))
            }
            PushTask::Compile(candidate) => {
                let world = io
                    .compile(&candidate.stored)
                    .ok_or_else(|| Status::invalid_argument("the world has an error"));
                core.handle_compiled(world.and_then(|world| candidate.plan(Arc::unwrap_or_clone(world))));
            }
            PushTask::Store { stored, .. } => {
                let result = store.map(|()| {
                    let version = io.stored.keys().fold(stored.version, |free, used| free.max(used + 1));
                    io.stored
                        .insert(version, Arc::new(StoredWorld { version, ..StoredWorld::clone(&stored) }));
                    version
                });
                core.handle_world_stored(self.coordinator_host.clock_us(self.now_us), result);
                self.respond_to(self.incarnations());
            }
            PushTask::Reply(reply) => self.end_push(Some(push), reply),
        }
    }

    /// A node's or a gateway's call for a world. `None` if the call fails.
    pub(super) fn fetch_world(&mut self, member: u64, version: u64) -> Option<Arc<WorldVersion>> {
        let is_answered = [Channel::Grpc, Channel::Worlds].into_iter().all(|it| self.is_linked(member, it))
            && !self.coordinator_host.is_paused(self.now_us)
            && !self.control_network.chance(self.control.loss);
        self.coordinator.pushes.find(version).filter(|_| is_answered).cloned()
    }
}
