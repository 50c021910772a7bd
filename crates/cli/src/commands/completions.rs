//! `throng completions`.

use clap::CommandFactory;

use super::print;
use crate::arguments::{Arguments, Completions};

pub fn completions(Completions { shell }: &Completions) -> anyhow::Result<()> {
    // Generate into memory, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Arguments::command(), "throng", &mut script);
    print(String::from_utf8(script)?.trim_end())
}
