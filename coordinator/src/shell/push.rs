//! Carries out the tasks of a push or a rollback: compiling, and reading and writing the store.

use std::sync::Arc;

use tonic::Status;

use super::LeaderTerm;
use crate::{PushId, PushTask, Pushed, Pushes, storage};

impl LeaderTerm {
    /// Runs the push that `start` begins. The push goes on even if the caller hangs up, because an abandoned push would
    /// block every later push.
    pub async fn run_push(
        self: Arc<Self>,
        start: impl FnOnce(&mut Pushes) -> Result<PushId, Status>,
    ) -> Result<Pushed, Status> {
        let push = start(&mut self.core().pushes)?;
        self.wake.notify_one();
        let running = tokio::spawn(async move { self.while_leading(self.run_tasks(push)).await });
        running.await.map_err(|error| Status::internal(error.to_string()))?
    }

    async fn run_tasks(&self, push: PushId) -> Result<Pushed, Status> {
        let mut decided = self.decided.subscribe();
        loop {
            let task = self.core().pushes.poll_task(push);
            match task {
                None => {
                    decided.changed().await.ok();
                    continue;
                }
                Some(PushTask::Load(version)) => {
                    let loaded = storage::load_world(self.lease.store(), version).await;
                    self.core().pushes.handle_loaded(loaded);
                }
                Some(PushTask::Compile(candidate)) => {
                    // A large world takes seconds, and heartbeats must not wait.
                    let compiled = tokio::task::spawn_blocking(|| candidate.compile()).await;
                    self.core().pushes.handle_compiled(
                        compiled.unwrap_or_else(|error| Err(Status::internal(error.to_string()))),
                    );
                    self.assignments_changed.send_replace(());
                }
                Some(PushTask::Store { stored, active }) => {
                    let mut world = Arc::unwrap_or_clone(stored);
                    let added = storage::add_world(&self.lease, active, &mut world).await;
                    self.core()
                        .pushes
                        .handle_world_stored(self.clock.now_us(), added.map(|()| world.version));
                    self.assignments_changed.send_replace(());
                }
                Some(PushTask::Reply(reply)) => return reply,
            }
            self.wake.notify_one();
        }
    }
}
