//! Mutates one field of a Protocol Buffers message, at any depth, without knowing the schema.

use fastrand::Rng;
use prost::encoding::{decode_varint, encode_varint};

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED32: u64 = 5;

const EDGE_INTEGERS: [u64; 10] =
    [0, 1, 2, 255, 65_535, 65_536, u32::MAX as u64, 1 << 62, u64::MAX - 1, u64::MAX];
const EDGE_FLOATS: [f32; 10] = [0.0, -1.0, 0.5, 57.0, 1e-30, 7e4, -1e9, f32::MAX, f32::INFINITY, f32::NAN];

#[derive(Clone)]
struct Field {
    /// The field number, followed by three bits for the wire type.
    key: u64,
    /// The encoded value, without any length prefix.
    value: Vec<u8>,
}

pub fn mutate(message: &[u8], rng: &mut Rng) -> Vec<u8> {
    let Some(mut fields) = parse(message) else {
        return message[..rng.usize(..=message.len())].to_vec();
    };
    // Choose a field in proportion to its size, so that a field deep in a large message is as likely as any other.
    let mut place = rng.usize(..=fields.iter().map(|field| 4 + field.value.len()).sum::<usize>() + 8);
    let chosen = fields.iter().position(|field| {
        let is_here = place < 4 + field.value.len();
        place = place.saturating_sub(4 + field.value.len());
        is_here
    });
    match (chosen, rng.u8(..24)) {
        (None, _) => {
            let key = rng.u64(1..=26) << 3 | [VARINT, VARINT, FIXED32, DELIMITED][rng.usize(..4)];
            fields.push(Field { key, value: random_value(key, &[], rng) });
        }
        (Some(at), 0) => drop(fields.remove(at)),
        (Some(at), 1) => fields.push(fields[at].clone()),
        (Some(at), _) => fields[at].value = random_value(fields[at].key, &fields[at].value, rng),
    }
    let mut out = Vec::new();
    for Field { key, value } in fields {
        encode_varint(key, &mut out);
        if key & 7 == DELIMITED { put_delimited(&mut out, &value) } else { out.extend(value) }
    }
    out
}

fn random_value(key: u64, value: &[u8], rng: &mut Rng) -> Vec<u8> {
    let integer = if rng.bool() { EDGE_INTEGERS[rng.usize(..EDGE_INTEGERS.len())] } else { rng.u64(..300) };
    match key & 7 {
        DELIMITED => mutate(value, rng),
        FIXED64 => integer.to_le_bytes().into(),
        FIXED32 => EDGE_FLOATS[rng.usize(..EDGE_FLOATS.len())].to_le_bytes().into(),
        _ => {
            let mut out = Vec::new();
            encode_varint(integer, &mut out);
            out
        }
    }
}

fn parse(mut rest: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let key = decode_varint(&mut rest).ok()?;
        let value = match key & 7 {
            VARINT => rest.split_off(..=rest.iter().position(|&byte| byte < 0x80)?),
            FIXED64 => rest.split_off(..8),
            DELIMITED => take_delimited(&mut rest),
            FIXED32 => rest.split_off(..4),
            _ => None,
        };
        fields.push(Field { key, value: value?.to_vec() });
    }
    Some(fields)
}

pub fn take_delimited<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = prost::decode_length_delimiter(&mut *rest).ok()?;
    rest.split_off(..length)
}

pub fn put_delimited(out: &mut Vec<u8>, bytes: &[u8]) {
    encode_varint(bytes.len() as u64, out);
    out.extend(bytes);
}
