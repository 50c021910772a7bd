//! Writes protobuf fields straight into a record.
//!
//! Groups are most of what is stored. Building each group as a generated message first, and measuring it at every
//! depth, is four times slower. Groups are read back with the generated code, so the tests check that the two agree.

use prost::Message;
use prost::encoding::{WireType, encode_varint};
use throng_sim::EntityRef;
use throng_spatial::{Segment, Tick};

/// Appends protobuf fields to a buffer. Zero values are omitted, as proto3 specifies.
pub struct ProtoWriter<'a>(pub &'a mut Vec<u8>);

impl ProtoWriter<'_> {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline]
    fn key(&mut self, tag: u32, kind: WireType) {
        self.varint(u64::from(tag << 3 | kind as u32));
    }

    #[inline]
    pub fn number(&mut self, tag: u32, value: impl Into<u64>) {
        self.optional(tag, Some(value.into()).filter(|&value| value != 0));
    }

    #[inline]
    pub fn optional(&mut self, tag: u32, value: Option<u64>) {
        if let Some(value) = value {
            self.key(tag, WireType::Varint);
            self.varint(value);
        }
    }

    #[inline]
    pub fn tick(&mut self, tag: u32, tick: Option<Tick>) {
        self.optional(tag, tick.map(|tick| tick.0));
    }

    /// Omits a deadline of [`Tick::NEVER`].
    #[inline]
    pub fn deadline(&mut self, tag: u32, deadline: Tick) {
        self.tick(tag, Some(deadline).filter(|&deadline| deadline != Tick::NEVER));
    }

    /// Writes even a 0, so that this serves for optional and repeated fields too.
    #[inline]
    pub fn fixed(&mut self, tag: u32, value: u64) {
        self.key(tag, WireType::SixtyFourBit);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    pub fn float(&mut self, tag: u32, value: f32) {
        if value != 0.0 {
            self.key(tag, WireType::ThirtyTwoBit);
            self.0.extend_from_slice(&value.to_le_bytes());
        }
    }

    #[inline]
    pub fn text(&mut self, tag: u32, text: &str) {
        self.key(tag, WireType::LengthDelimited);
        self.varint(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Encodes a generated message, for data that is too rare to be worth encoding by hand.
    pub fn message(&mut self, tag: u32, message: &impl Message) {
        prost::encoding::message::encode(tag, message, self.0);
    }

    /// Writes a nested message, whose fields `write` adds.
    #[inline]
    pub fn nested(&mut self, tag: u32, write: impl FnOnce(&mut ProtoWriter)) {
        self.key(tag, WireType::LengthDelimited);
        self.0.push(0);
        let start = self.0.len();
        write(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => self.widen_length(start, length),
        }
    }

    /// Makes room for a length prefix that does not fit in the one byte reserved before `start`.
    fn widen_length(&mut self, start: usize, length: usize) {
        let mut digits = [0; 10];
        encode_varint(length as u64, &mut &mut digits[..]);
        let more = prost::length_delimiter_len(length) - 1;
        self.0.resize(start + length + more, 0);
        self.0.copy_within(start..start + length, start + more);
        self.0[start - 1..start + more].copy_from_slice(&digits[..=more]);
    }

    pub fn segment(&mut self, tag: u32, segment: &Segment) {
        self.nested(tag, |out| {
            let ([from_x, from_y, from_z], [to_x, to_y, to_z]) =
                (segment.from().to_array(), segment.to().to_array());
            out.float(1, from_x);
            out.float(2, from_y);
            out.float(3, from_z);
            out.float(4, to_x);
            out.float(5, to_y);
            out.float(6, to_z);
            out.number(7, segment.speed().0);
            out.number(8, segment.start().0);
        });
    }

    pub fn who(&mut self, tag: u32, who: EntityRef) {
        self.nested(tag, |out| match who {
            EntityRef::Player(player) => out.optional(1, Some(player.0)),
            EntityRef::Npc(npc, life) => out.nested(2, |out| {
                out.number(1, npc.0);
                out.number(2, life);
            }),
        });
    }
}
