//! Calls to the coordinator, with an operator's key.

use std::time::Duration;

use anyhow::anyhow;
use throng_cluster::{CoordinatorClient, Coordinators, Role, Trust};
use throng_proto::coordinator::{StatusRequest, StatusResponse};

use super::key_or_development;
use crate::arguments::{COORDINATOR, CoordinatorUrl};

/// Longer than the slowest call, which is a push of the largest world that times out waiting for a node. A dead
/// coordinator is noticed sooner, by pings.
const CALL_TIMEOUT: Duration = Duration::from_secs(300);
const DEV_HINT: &str = "\nFor a cluster started by `throng dev`, add --coordinator http://127.0.0.1:7402";

pub struct Admin {
    coordinators: Coordinators,
    is_default: bool,
}

impl Admin {
    pub fn connect(CoordinatorUrl { coordinator, ca }: CoordinatorUrl) -> anyhow::Result<Admin> {
        Admin::new(&coordinator, &ca.read()?, &key_or_development(Role::Admin)?)
    }

    pub fn new(urls: &str, trust: &Trust, key: &str) -> anyhow::Result<Admin> {
        Ok(Admin { coordinators: Coordinators::with_key(urls, trust, key)?, is_default: urls == COORDINATOR })
    }

    /// Makes one call to the leader. An error names the coordinator.
    pub async fn call_leader<T>(
        &mut self,
        call: impl AsyncFnOnce(&mut CoordinatorClient) -> Result<tonic::Response<T>, tonic::Status>,
    ) -> anyhow::Result<T> {
        self.try_call_leader(call).await.map_err(|status| {
            let may_mean_dev = self.is_default && status.code() == tonic::Code::Unavailable;
            anyhow!("{}{}", status.message(), if may_mean_dev { DEV_HINT } else { "" })
        })
    }

    /// Like [`Self::call_leader`], for a caller that needs the error's code.
    pub async fn try_call_leader<T>(
        &self,
        call: impl AsyncFnOnce(&mut CoordinatorClient) -> Result<tonic::Response<T>, tonic::Status>,
    ) -> Result<T, tonic::Status> {
        let with_timeout = |mut leader| async move {
            let answer = tokio::time::timeout(CALL_TIMEOUT, call(&mut leader)).await;
            answer.unwrap_or_else(|_| Err(tonic::Status::deadline_exceeded("it does not answer")))
        };
        self.coordinators.call_leader(with_timeout).await.map(tonic::Response::into_inner)
    }

    pub async fn status(&mut self) -> anyhow::Result<StatusResponse> {
        self.call_leader(async |client| client.status(StatusRequest {}).await).await
    }
}
