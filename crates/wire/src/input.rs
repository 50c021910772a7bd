//! The datagram that a client sends.
//!
//! ```text
//! u8 kind = 2 | u32 sequence | u16 latest ack | u32 ack mask | i8 x | i8 y | u16 buttons | u64 target | u16 n | n bytes
//! | [u16 render delay | [u16 ack delay]]
//! ```

use throng_spatial::NpcId;

use crate::bytes::ByteReader;
use crate::{Acks, MAX_DATAGRAM_BYTES, MAX_INPUT_PAYLOAD_BYTES, WireError};

const KIND: u8 = 2;

/// What the player is doing now. Throng passes it to the game server, and reads only `target` itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// The direction of travel, each axis from -127 to 127. The referee reads it on the ground axes of the world's engine.
    pub movement: [i8; 2],
    /// A bit for each button held. The referee attacks while bit 0 is set.
    pub buttons: u16,
    /// The NPC that the player aims at. Its updates are sent first when packets are full.
    pub target: Option<NpcId>,
    /// Whatever else the game needs: at most 256 bytes.
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputPacket {
    /// Rises with each packet, from 1.
    pub sequence: u32,
    pub acks: Acks,
    pub input: Input,
    /// How far the client's render time is behind its estimate of world time. An older client does not say.
    pub render_delay_ms: Option<u16>,
    /// How long ago the latest acknowledged snapshot arrived. It is sent only after a render delay, and not if it is 0.
    pub ack_delay_ms: u16,
}

impl InputPacket {
    pub fn encode(&self) -> Vec<u8> {
        let input = &self.input;
        let mut out = Vec::with_capacity(29 + input.payload.len());
        out.push(KIND);
        out.extend(self.sequence.to_le_bytes());
        out.extend(self.acks.latest.to_le_bytes());
        out.extend(self.acks.mask.to_le_bytes());
        out.extend(input.movement.map(i8::cast_unsigned));
        out.extend(input.buttons.to_le_bytes());
        out.extend(input.target.unwrap_or_default().0.to_le_bytes());
        out.extend((input.payload.len() as u16).to_le_bytes());
        out.extend(&input.payload);
        if let Some(render_delay_ms) = self.render_delay_ms {
            out.extend(render_delay_ms.to_le_bytes());
            if self.ack_delay_ms > 0 {
                out.extend(self.ack_delay_ms.to_le_bytes());
            }
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<InputPacket, WireError> {
        if bytes.len() > MAX_DATAGRAM_BYTES {
            return Err(WireError::Oversized);
        }
        let mut reader = ByteReader(bytes);
        if reader.u8()? != KIND {
            return Err(WireError::UnknownKind);
        }
        let (sequence, acks) = (reader.u32()?, Acks { latest: reader.u16()?, mask: reader.u32()? });
        let (movement, buttons) = ([reader.u8()?, reader.u8()?].map(u8::cast_signed), reader.u16()?);
        let target = Some(NpcId(reader.u64()?)).filter(|id| id.0 != 0);
        let length = usize::from(reader.u16()?);
        if length > MAX_INPUT_PAYLOAD_BYTES {
            return Err(WireError::Oversized);
        }
        let payload = reader.take(length)?.to_vec();
        let input = Input { movement, buttons, target, payload };
        let (render_delay_ms, ack_delay_ms) = (reader.u16().ok(), reader.u16().unwrap_or(0));
        Ok(InputPacket { sequence, acks, input, render_delay_ms, ack_delay_ms })
    }
}
