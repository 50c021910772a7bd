use clap::CommandFactory;

use super::print;
use crate::arguments::{Arguments, Completions};

pub fn completions(Completions { shell }: &Completions) -> anyhow::Result<()> {
    // Into memory, since the generator panics if its reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Arguments::command(), "throng", &mut script);
    print(String::from_utf8(script)?.trim_end())
}
