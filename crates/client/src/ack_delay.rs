//! Lets QUIC's acknowledgements ride with input packets, which halves the packets that a client sends.

use std::sync::Arc;

use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::crypto::{ClientConfig, Session};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectError, Side};
use throng_wire::ack_delay_parameters;

/// Adds [`ack_delay_parameters`] to each handshake. The gateway then asks for that delay, and quinn keeps to the request.
pub(crate) struct WithAckDelay(pub Arc<QuicClientConfig>);

impl ClientConfig for WithAckDelay {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        server_name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        let mut bytes = Vec::new();
        parameters.write(&mut bytes);
        bytes.extend(ack_delay_parameters());
        let parameters =
            TransportParameters::read(Side::Server, &mut &bytes[..]).expect("the parameters are valid");
        self.0.clone().start_session(version, server_name, &parameters)
    }
}
