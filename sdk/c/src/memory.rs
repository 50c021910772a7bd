//! The caller's memory. Every pointer is checked here before it is used.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::ThrongClient;
use crate::ThrongResult::{BufferTooSmall, InvalidArgument, NullPointer, WrongSize};
use crate::boundary::Failure;
use crate::server::*;
use crate::types::*;

/// No struct will grow past this, so a larger size is a mistake, such as that of a whole array.
const MAX_STRUCT_BYTES: usize = 512;

/// A type that crosses the boundary with its size.
pub(crate) trait Versioned: Copy {
    /// The size of the type's first version, with which a caller may have been built.
    const FIRST_BYTES: usize = size_of::<Self>();
}

impl Versioned for ThrongEntity {
    const FIRST_BYTES: usize = 64;
}
impl Versioned for ThrongEvent {}
impl Versioned for ThrongFact {}
impl Versioned for ThrongFrame {}
impl Versioned for ThrongInput {}
impl Versioned for ThrongModifier {}
impl Versioned for ThrongNpc {}
impl Versioned for ThrongPlayer {}
impl Versioned for ThrongServerEvent {}
impl Versioned for ThrongServerOptions {}
impl Versioned for ThrongServerStatus {}
impl Versioned for ThrongSpace {
    const FIRST_BYTES: usize = 16;
}
impl Versioned for ThrongTelegraph {}
impl Versioned for ThrongTicket {}
impl Versioned for ThrongWelcome {
    const FIRST_BYTES: usize = 24;
}
impl Versioned for u8 {}

pub(crate) fn check_pointer<T>(pointer: *const T, name: &str) -> Result<(), Failure> {
    if pointer.is_null() {
        return Err(NullPointer.because(format!("`{name}` is NULL")));
    }
    if !pointer.is_aligned() {
        return Err(InvalidArgument.because(format!("`{name}` is not aligned to {} bytes", align_of::<T>())));
    }
    Ok(())
}

fn check_size<T: Versioned>(size: usize, name: &str) -> Result<(), Failure> {
    if (T::FIRST_BYTES..=MAX_STRUCT_BYTES).contains(&size) && size.is_multiple_of(align_of::<T>()) {
        return Ok(());
    }
    let known = size_of::<T>();
    Err(WrongSize.because(format!("the size given for `{name}` is {size}, but one struct is {known} bytes")))
}

/// # Safety
///
/// `client` is null, or came from a connect and is not destroyed while the result is in use.
pub(crate) unsafe fn handle<'a>(client: *const ThrongClient) -> Result<&'a ThrongClient, Failure> {
    check_pointer(client, "client")?;
    // SAFETY: it is not null, so it is a live client. Only shared references to one are ever made.
    Ok(unsafe { &*client })
}

/// # Safety
///
/// `text` is null, or ends with a NUL and stays as it is while the result is in use.
pub(crate) unsafe fn read_text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Failure> {
    check_pointer(text, name)?;
    // SAFETY: it is not null, so it is a C string.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map_err(|_| InvalidArgument.because(format!("`{name}` is not UTF-8")))
}

/// As [`read_text`], but null is empty text.
///
/// # Safety
///
/// As for [`read_text`].
pub(crate) unsafe fn read_optional_text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: the caller promises the same.
    if text.is_null() { Ok("") } else { unsafe { read_text(text, name) } }
}

/// # Safety
///
/// `bytes` is null, or can be read for `length` bytes while the result is in use.
pub(crate) unsafe fn read_bytes<'a>(
    bytes: *const u8,
    length: usize,
    name: &str,
) -> Result<&'a [u8], Failure> {
    if length == 0 {
        return Ok(&[]);
    }
    check_pointer(bytes, name)?;
    // SAFETY: it is not null, so it has that many bytes.
    Ok(unsafe { slice::from_raw_parts(bytes, length) })
}

/// Reads a caller's `T`, which may be a newer and longer version if its new fields are 0, or an older and shorter one.
///
/// # Safety
///
/// `pointer` is null, or can be read for `size` bytes. Any bits make a valid `T`.
pub(crate) unsafe fn read_struct<T: Versioned + Default>(
    pointer: *const T,
    size: usize,
    name: &str,
) -> Result<T, Failure> {
    check_pointer(pointer, name)?;
    check_size::<T>(size, name)?;
    // SAFETY: it is not null, so it has `size` bytes.
    let bytes = unsafe { slice::from_raw_parts(pointer.cast::<u8>(), size) };
    let (known, unknown) = bytes.split_at(size.min(size_of::<T>()));
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(unknown_field(name));
    }
    let mut value = T::default();
    // SAFETY: `known` is no longer than `value`, and any bits make a valid `T`.
    unsafe { (&raw mut value).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len()) };
    Ok(value)
}

/// # Safety
///
/// `input` is null, or can be read for `size` bytes.
pub(crate) unsafe fn read_input(input: *const ThrongInput, size: usize) -> Result<ThrongInput, Failure> {
    // SAFETY: the caller promises the same, and a `ThrongInput` holds only numbers.
    let input = unsafe { read_struct(input, size, "input") }?;
    if input.reserved != 0 {
        return Err(unknown_field("input"));
    }
    Ok(input)
}

fn unknown_field(name: &str) -> Failure {
    InvalidArgument.because(format!("`{name}` sets a field that this library does not know"))
}

/// A caller's output buffer of `T`, which need not be initialised. The caller's `T` may be a newer and longer
/// version, or an older and shorter one.
pub(crate) struct OutBuffer<T> {
    first: *mut T,
    stride_bytes: usize,
    capacity: usize,
    /// Where to write the number of elements needed. May be null.
    needed: *mut usize,
    name: &'static str,
}

impl<T: Versioned> OutBuffer<T> {
    /// # Safety
    ///
    /// While the result is in use, `first` is null or can be written for `stride_bytes * capacity` bytes, and
    /// `needed` is null or can be written.
    pub unsafe fn new(
        first: *mut T,
        stride_bytes: usize,
        capacity: usize,
        needed: *mut usize,
        name: &'static str,
    ) -> Result<OutBuffer<T>, Failure> {
        if capacity > 0 {
            check_pointer(first, name)?;
        }
        if !needed.is_null() {
            check_pointer(needed, "length or count")?;
        }
        check_size::<T>(stride_bytes, name)?;
        Ok(OutBuffer { first, stride_bytes, capacity, needed, name })
    }

    /// # Safety
    ///
    /// `one` is null, or can be written for `size` bytes while the result is in use.
    pub unsafe fn for_one(one: *mut T, size: usize, name: &'static str) -> Result<OutBuffer<T>, Failure> {
        // SAFETY: that is what `new` asks, for a capacity of 1.
        unsafe { OutBuffer::new(one, size, 1, ptr::null_mut(), name) }
    }

    pub fn put(self, value: T) -> Result<(), Failure> {
        self.put_all([value].into_iter())
    }

    /// Writes all the values, or none if they do not fit.
    pub fn put_all(self, values: impl ExactSizeIterator<Item = T>) -> Result<(), Failure> {
        self.report(values.len());
        self.check_fits(values.len())?;
        self.write(values);
        Ok(())
    }

    fn check_fits(&self, count: usize) -> Result<(), Failure> {
        let OutBuffer { name, capacity, .. } = *self;
        if count > capacity {
            return Err(
                BufferTooSmall.because(format!("`{name}` has room for {capacity}, and needs {count}"))
            );
        }
        Ok(())
    }

    fn report(&self, needed: usize) {
        if !self.needed.is_null() {
            // SAFETY: `new` was promised that it can be written, and checked that it is aligned.
            unsafe { self.needed.write(needed) };
        }
    }

    fn write(&self, values: impl Iterator<Item = T>) {
        for (index, value) in values.take(self.capacity).enumerate() {
            let known_bytes = self.stride_bytes.min(size_of::<T>());
            // SAFETY: the index is below the capacity, so the whole stride lies in what `new` was promised. No more is
            // copied than `value` and the stride both hold.
            unsafe {
                let place = self.first.cast::<u8>().add(index * self.stride_bytes);
                place.copy_from_nonoverlapping((&raw const value).cast(), known_bytes);
                place.add(known_bytes).write_bytes(0, self.stride_bytes - known_bytes);
            }
        }
    }
}

impl OutBuffer<u8> {
    /// # Safety
    ///
    /// As [`OutBuffer::new`], with a stride of 1.
    pub unsafe fn for_bytes(buffer: *mut u8, capacity: usize, length: *mut usize) -> Result<Self, Failure> {
        // SAFETY: the caller promises the same.
        unsafe { OutBuffer::new(buffer, 1, capacity, length, "buffer") }
    }

    /// Writes as many whole characters as fit, and a NUL.
    pub fn put_text(self, text: &str) -> Result<(), Failure> {
        self.report(text.len());
        let fitting = &text[..text.floor_char_boundary(self.capacity.saturating_sub(1))];
        self.write(fitting.bytes().chain([0]));
        self.check_fits(text.len() + 1)
    }
}
