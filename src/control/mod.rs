//! The one control API: JSON-RPC on a socket that only the user can reach.
//!
//! A loop takes its package's [`Seat`] and serves a session there. Every other process is a
//! [`Client`], which a [`Connector`] joins to the right loop, starting one if it must.

mod address;
mod client;
mod connection;
mod connector;
mod launch;
mod seat;
mod server;
mod setup;
mod variables;
pub mod wire;

use std::time::Duration;

pub use address::Address;
pub use client::{CallError, Client};
pub use connector::{Connector, Question};
pub use seat::Seat;
pub use server::{Role, Server};
pub use setup::Setup;

/// Between looks at a loop that is starting or leaving. Either takes a few milliseconds.
const POLL: Duration = Duration::from_millis(2);

/// How long a loop may take over what needs no Julia, before it counts as suspended.
pub const PATIENCE: Duration = Duration::from_secs(20);
