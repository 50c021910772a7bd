//! A glTF's buffers, and the accessors that read them.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glam::Vec3;
use gltf::json::accessor::{ComponentType, GenericComponentType, Type};
use gltf::json::validation::Checked;
use gltf::json::{self, Index, Root};
use percent_encoding::percent_decode_str;

use super::Fetch;
use super::builder::quoted;
use super::cursor::Cursor;
use super::gltf::item;
use crate::error::{Result, ensure, error};
use crate::limits::MAX_FILE_BYTES;

/// Loads each buffer when geometry first needs it.
pub(super) struct Buffers<'a, 'f> {
    root: &'a Root,
    binary_chunk: Option<&'a [u8]>,
    fetch: Fetch<'f>,
    loaded: Vec<Option<Cow<'a, [u8]>>>,
    loaded_bytes: usize,
}

pub(super) struct Accessor<'a> {
    bytes: &'a [u8],
    stride: usize,
    component: ComponentType,
    shape: Type,
    pub count: usize,
}

impl<'a, 'f> Buffers<'a, 'f> {
    pub fn new(root: &'a Root, binary_chunk: Option<&'a [u8]>, fetch: Fetch<'f>) -> Self {
        Buffers { root, binary_chunk, fetch, loaded: vec![None; root.buffers.len()], loaded_bytes: 0 }
    }

    /// Loads the buffer that an accessor reads.
    pub fn load(&mut self, accessor: Index<json::Accessor>) -> Result<()> {
        let index = self.view(accessor)?.1.buffer;
        let buffer = item(&self.root.buffers, index, "buffer")?;
        if self.loaded[index.value()].is_none() {
            let bytes = match &buffer.uri {
                Some(uri) => self.read_uri(uri)?.into(),
                None => self.binary_chunk.ok_or_else(|| error!("buffer {index} has no data"))?.into(),
            };
            if let Cow::Owned(bytes) = &bytes {
                self.loaded_bytes += Vec::len(bytes);
            }
            ensure!(
                self.loaded_bytes <= MAX_FILE_BYTES,
                "the buffers are over the limit of {} MiB",
                MAX_FILE_BYTES >> 20
            );
            self.loaded[index.value()] = Some(bytes);
        }
        Ok(())
    }

    fn read_uri(&mut self, uri: &str) -> Result<Vec<u8>> {
        if uri.starts_with("data:") {
            let decoded = uri.split_once(";base64,").and_then(|(_, text)| STANDARD.decode(text).ok());
            return decoded.ok_or_else(|| error!("an embedded buffer is not valid base64"));
        }
        let path = percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
        // A colon marks a URL's scheme or a Windows drive.
        ensure!(
            !path.contains(':') && !path.starts_with('/'),
            "the buffer {} is not a relative path; a level may only use files beside it",
            quoted(uri)
        );
        (self.fetch)(&path).map_err(|cause| error!("cannot read the buffer {}: {cause}", quoted(&path)))
    }

    fn view(&self, index: Index<json::Accessor>) -> Result<(&'a json::Accessor, &'a json::buffer::View)> {
        let accessor = item(&self.root.accessors, index, "accessor")?;
        let view = accessor.buffer_view.filter(|_| accessor.sparse.is_none());
        let view =
            view.ok_or_else(|| error!("accessor {index} is sparse or has no data, which is not supported"))?;
        Ok((accessor, item(&self.root.buffer_views, view, "buffer view")?))
    }

    /// An accessor that `load` has been called for.
    pub fn accessor(&self, index: Index<json::Accessor>) -> Result<Accessor<'_>> {
        let (accessor, view) = self.view(index)?;
        let (Checked::Valid(GenericComponentType(component)), Checked::Valid(shape)) =
            (accessor.component_type, accessor.type_)
        else {
            return Err(error!("accessor {index} has an unknown type"));
        };
        let size = component.size() * shape.multiplicity();
        let stride = view.byte_stride.map_or(size, |stride| stride.0.max(size));
        let [view_start, start] =
            [view.byte_offset, accessor.byte_offset].map(|it| it.map_or(0, |it| it.0 as usize));
        let count = accessor.count.0 as usize;
        let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let bytes = (self.loaded[view.buffer.value()].as_deref())
            .and_then(|buffer| buffer.get(view_start..)?.get(..view.byte_length.0 as usize))
            .and_then(|view| view.get(start..)?.get(..length))
            .ok_or_else(|| {
                error!("accessor {index} runs past the end of its buffer; is the file cut short?")
            })?;
        Ok(Accessor { bytes, stride, component, shape, count })
    }
}

impl Accessor<'_> {
    fn element(&self, number: usize) -> Result<Cursor<'_>> {
        ensure!(number < self.count, "a triangle uses vertex {number}, but there are only {}", self.count);
        Ok(Cursor { rest: &self.bytes[number * self.stride..] })
    }

    pub fn position(&self, vertex: usize) -> Result<Vec3> {
        ensure!(
            matches!((self.component, self.shape), (ComponentType::F32, Type::Vec3)),
            "its positions are not three floats each"
        );
        self.element(vertex)?.vec3()
    }

    pub fn index(&self, corner: usize) -> Result<usize> {
        let mut element = self.element(corner)?;
        match (self.component, self.shape) {
            (ComponentType::U8, Type::Scalar) => element.u8().map(usize::from),
            (ComponentType::U16, Type::Scalar) => element.u16().map(usize::from),
            (ComponentType::U32, Type::Scalar) => element.u32().map(|index| index as usize),
            _ => Err(error!("its indices are not unsigned integers")),
        }
    }
}
