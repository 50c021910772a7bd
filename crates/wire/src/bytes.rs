//! Little-endian fields, for everything that is not a snapshot.

use crate::WireError;

pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], WireError> {
        self.0.split_off(..count).ok_or(WireError::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], WireError> {
        let (head, rest) = self.0.split_first_chunk().ok_or(WireError::Truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    pub fn u8(&mut self) -> Result<u8, WireError> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, WireError> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, WireError> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, WireError> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn f32(&mut self) -> Result<f32, WireError> {
        Some(self.array().map(f32::from_le_bytes)?)
            .filter(|value| value.is_finite())
            .ok_or(WireError::OutOfRange("number"))
    }

    pub fn text(&mut self) -> Result<String, WireError> {
        let length = self.u16()?;
        str::from_utf8(self.take(length.into())?)
            .map(str::to_owned)
            .map_err(|_| WireError::OutOfRange("text"))
    }

    pub fn texts(&mut self) -> Result<Vec<String>, WireError> {
        (0..self.u16()?).map(|_| self.text()).collect()
    }
}

pub fn put_text(out: &mut Vec<u8>, text: &str) {
    let text = &text[..text.floor_char_boundary(u16::MAX.into())];
    out.extend((text.len() as u16).to_le_bytes());
    out.extend(text.as_bytes());
}

pub fn put_texts(out: &mut Vec<u8>, texts: &[String]) {
    let texts = &texts[..texts.len().min(u16::MAX.into())];
    out.extend((texts.len() as u16).to_le_bytes());
    texts.iter().for_each(|text| put_text(out, text));
}
