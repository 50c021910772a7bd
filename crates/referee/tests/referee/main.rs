//! The referee's core alone, with the test as its gateway.

mod day;
mod fair_hits;
mod harness;
mod levels;
mod obstacles;
mod pets;
mod rules;
mod siege;
mod streams;
mod walls;
