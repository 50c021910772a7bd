//! The referee's core alone, with the test as its gateway.

mod day;
mod fair_hits;
mod harness;
mod levels;
mod pets;
mod rules;
mod streams;
mod walls;
