//! `first_failure CHECKER SEEDS` prints the first seed that fails `CHECKER`, which may be `any`.
//!
//! `scripts/test-safeguards` builds this program against cores whose safeguards can be switched off.

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [checker, seeds] = &arguments[..] else { anyhow::bail!("usage: first_failure CHECKER SEEDS") };
    for run in (1..=seeds.parse()?).map(throng_testbed::simulate) {
        if let Some(violation) =
            run.violations.iter().find(|it| ["any", it.checker.name()].contains(&&**checker))
        {
            println!("seed {}: {violation}", run.seed);
            break;
        }
    }
    Ok(())
}
