//! The `throng` program. It parses arguments and calls the libraries.

mod arguments;
mod commands;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};

/// mimalloc is faster than the system allocator at a tick's many small allocations, and returns a dormant region's
/// memory to the system.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    throng_os::prepare_process();
    let arguments = Arguments::parse();
    match run(arguments.command.unwrap_or(Command::Dev(arguments.dev))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            commands::print_err(format!("error: {error:#}\n"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    // `dev` has its own status line, which the services' routine log lines would bury.
    throng_cluster::init_logging(match command {
        Command::Dev(_) => "warn,throng_cluster=info,throng_cluster::listener=warn",
        Command::Bench(_) => "warn",
        Command::Test(_) | Command::Playtest(_) => "warn",
        // The services would log each injected fault as an error.
        Command::Simulate(_) => "error,throng_region_node=off,throng_coordinator=off",
        _ => "info",
    });
    match command {
        Command::Dev(flags) => block_on(commands::dev(flags)),
        Command::Coordinator(flags) => block_on(commands::coordinator(flags)),
        Command::Node(flags) => block_on(commands::node(flags)),
        Command::Gateway(flags) => block_on(commands::gateway(flags)),
        Command::Referee(flags) => block_on(commands::referee(flags)),
        Command::Bots(flags) => block_on(commands::bots(flags)),
        Command::Status(flags) => block_on(commands::status(flags)),
        Command::Drain(flags) => block_on(commands::drain(flags)),
        Command::Push(flags) => block_on(commands::push(flags)),
        Command::Rollback(flags) => block_on(commands::rollback(flags)),
        Command::Migrate(flags) => block_on(commands::migrate(flags)),
        Command::Explain(flags) => block_on(commands::explain(flags)),
        Command::Audit(flags) => block_on(commands::audit(flags)),
        Command::Recover(flags) => block_on(commands::recover(flags)),
        Command::RecoverState(flags) => block_on(commands::recover_state(flags)),
        Command::Rekey(flags) => block_on(commands::rekey(flags)),
        Command::Ticket(flags) => commands::ticket(&flags),
        Command::Key(flags) => commands::key(&flags),
        Command::Certs(flags) => commands::certs(&flags),
        Command::Bench(flags) => commands::bench(&flags),
        Command::Simulate(flags) => commands::simulate(&flags),
        Command::Init(flags) => commands::init(&flags),
        Command::Check(flags) => commands::check(&flags),
        Command::Map(command) => commands::map(&command),
        Command::Completions(flags) => commands::completions(&flags),
        Command::Schema => commands::schema(),
        Command::Test(flags) => commands::test(&flags),
        Command::Playtest(flags) => commands::playtest(&flags),
    }
}

fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}
