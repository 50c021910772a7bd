//! The native part of the Godot add-on. The doc comments of its classes are their help pages in Godot's editor.

mod client;
mod convert;
mod server;

use godot::prelude::*;

struct Throng;

// SAFETY: the library registers classes and runs no other code as it loads.
#[gdextension]
unsafe impl ExtensionLibrary for Throng {}
