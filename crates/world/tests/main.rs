mod harness;

mod benchmark;
mod borders;
mod broken_files;
mod conditions;
mod death;
mod determinism;
mod docs;
mod encodings;
mod fighting;
mod leash;
mod limits;
mod loading;
mod queries;
mod routes;
mod shedding;
mod wandering;
