//! Opens QUIC connections to gateways.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, TokioRuntime, TransportConfig};
use quinn_proto::RandomConnectionIdGenerator;
use throng_wire::{CONNECTION_ID_BYTES, IDLE_TIMEOUT, LOGIN_TIMEOUT, MAX_DATAGRAM_BYTES};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::ack_delay::WithAckDelay;
use crate::io_task::IoTask;
use crate::tls::PinnedCertificate;
use crate::{Client, ConnectError, Disconnect, GatewayAddress};

const SERVER_NAME: &str = "throng";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ADDRESSES_TRIED: usize = 4;
/// Room for a few input packets. Each packet supersedes the previous one, so a longer queue would only add lag.
const DATAGRAM_SEND_BUFFER_BYTES: usize = 512;
const DATAGRAM_RECEIVE_BUFFER_BYTES: usize = 64 * MAX_DATAGRAM_BYTES;

/// Lets many clients share a UDP socket, as in a load test. A game needs only [`Client::connect`].
///
/// The socket belongs to the tokio runtime that first connects through it.
#[derive(Debug, Default)]
pub struct Connector {
    ipv4: OnceCell<Endpoint>,
    ipv6: OnceCell<Endpoint>,
}

impl Connector {
    /// As [`Client::connect`].
    pub async fn connect(&self, gateway: &GatewayAddress, ticket: &str) -> Result<Client, ConnectError> {
        let (endpoint, connection) = self.reach(gateway).await?;
        let (io_task, welcome) = timeout(LOGIN_TIMEOUT, IoTask::log_in(connection, ticket))
            .await
            .map_err(|_| unreachable(gateway, "it did not answer the login"))?
            .map_err(|disconnect| match disconnect {
                Disconnect::Closed { code, reason } => ConnectError::Refused { code, reason },
                Disconnect::Protocol(error) => ConnectError::Protocol(error),
                Disconnect::Lost(cause) => unreachable(gateway, cause),
            })?;
        Ok(Client::start(endpoint, io_task, welcome))
    }

    async fn reach(&self, gateway: &GatewayAddress) -> Result<(Endpoint, Connection), ConnectError> {
        let mut addresses: Vec<SocketAddr> =
            timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host(gateway.to_string()))
                .await
                .map_err(|_| unreachable(gateway, "looking up its name took too long"))?
                .map_err(|error| unreachable(gateway, error))?
                .collect();
        // Try IPv4 first. A name often has an IPv6 address on which nothing listens, and over UDP that costs a whole
        // timeout.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        let pin = PinnedCertificate::new(gateway.certificate_sha256);
        let mut failure = unreachable(gateway, "its name has no address");
        for address in addresses.into_iter().take(MAX_ADDRESSES_TRIED) {
            failure = match self.handshake(address, &pin).await {
                Ok(reached) => return Ok(reached),
                Err(_) if pin.saw_mismatch() => {
                    ConnectError::WrongCertificate { address: gateway.to_string() }
                }
                Err(error) => unreachable(gateway, error),
            };
        }
        Err(failure)
    }

    async fn handshake(
        &self,
        address: SocketAddr,
        pin: &Arc<PinnedCertificate>,
    ) -> Result<(Endpoint, Connection), Box<dyn Error + Send + Sync>> {
        let (cell, any_ip): (_, IpAddr) = match address {
            SocketAddr::V4(_) => (&self.ipv4, Ipv4Addr::UNSPECIFIED.into()),
            SocketAddr::V6(_) => (&self.ipv6, Ipv6Addr::UNSPECIFIED.into()),
        };
        let endpoint = cell.get_or_try_init(|| async { bind(any_ip) }).await?;
        let mut config = ClientConfig::new(Arc::new(WithAckDelay(Arc::new(pin.client_config()))));
        config.transport_config(Arc::new(transport()));
        let connection = timeout(HANDSHAKE_TIMEOUT, endpoint.connect_with(config, address, SERVER_NAME)?)
            .await
            .map_err(|_| format!("nothing answered over UDP in {} s", HANDSHAKE_TIMEOUT.as_secs()))??;
        Ok((endpoint.clone(), connection))
    }
}

fn bind(ip: IpAddr) -> std::io::Result<Endpoint> {
    let mut config = EndpointConfig::default();
    config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(CONNECTION_ID_BYTES)));
    let runtime = Arc::new(TokioRuntime);
    Endpoint::new_with_abstract_socket(config, None, crate::socket::bind(ip, &*runtime)?, runtime)
}

fn transport() -> TransportConfig {
    let mut transport = TransportConfig::default();
    transport
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .max_concurrent_bidi_streams(0_u8.into())
        .max_concurrent_uni_streams(0_u8.into())
        // Nothing that a client sends needs more than the smallest packet.
        .mtu_discovery_config(None)
        .datagram_send_buffer_size(DATAGRAM_SEND_BUFFER_BYTES)
        .datagram_receive_buffer_size(Some(DATAGRAM_RECEIVE_BUFFER_BYTES));
    transport
}

fn unreachable(gateway: &GatewayAddress, cause: impl ToString) -> ConnectError {
    ConnectError::Unreachable { address: gateway.to_string(), cause: cause.to_string() }
}
