//! Agents, editors and hosts, each through the real binary.

mod check;
mod hook;
mod keys;
mod lsp;
mod manual;
mod mcp;
mod outputs;
mod rounds;
mod rpc;
mod seat;
mod service;
