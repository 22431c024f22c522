//! The Julia worker: its program, its process and what is said to it.

mod access;
mod capture;
mod launch;
mod memory;
mod process;
pub mod protocol;
pub mod stack;

pub use access::Access;
pub use capture::Capture;
pub use launch::Launcher;
pub use memory::{Gauge, MachineMemory};
pub use process::{Exit, Process, Report};
