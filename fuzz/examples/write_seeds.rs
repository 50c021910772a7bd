//! `write_seeds DIR` writes each fuzz target's seeds to `DIR/TARGET`.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let corpora = PathBuf::from(env::args_os().nth(1).expect("a directory is given"));
    for target in throng_fuzz::TARGETS {
        let corpus = corpora.join(target.name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
