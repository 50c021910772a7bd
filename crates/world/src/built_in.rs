//! The worlds that are compiled into the program.

use crate::Files;

/// Embeds files of one directory under `worlds`, as pairs of path and text.
macro_rules! included {
    ($dir:literal: $($path:literal),+) => {
        [$(($path, include_str!(concat!("../../../worlds/", $dir, "/", $path)))),+]
    };
}

/// A small commented world for a new project to start from, with its scenarios.
pub const STARTER: [(&str, &str); 3] = included!("starter": "world.yaml", "wolves.yaml", "tests/wolves.yaml");

impl Files {
    /// `worlds/demo`.
    pub fn demo() -> Files {
        files(&included!(
            "demo": "world.yaml", "band.yaml", "matron.yaml", "ogre.yaml", "village.yaml", "wolves.yaml", "valley.tmx"
        ))
    }

    /// `worlds/open-field`, the benchmark's world.
    pub fn open_field() -> Files {
        files(&included!("open-field": "world.yaml"))
    }
}

fn files(texts: &[(&str, &str)]) -> Files {
    Files::from_texts(texts.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())))
}
