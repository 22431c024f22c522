//! Tests against real Julia and real files. `REVLOOP_JULIA` names the Julia.

mod c_library;
mod cases;
mod clients;
mod dialects;
mod environment;
mod first_steps;
mod looping;
mod plain_worker;
mod report;
mod scaffold;
#[path = "../support/mod.rs"]
mod support;
