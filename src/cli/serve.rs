//! The commands that serve the loop to another program, on standard I/O.

use std::process::ExitCode;

use anyhow::Result;

use super::options::RunArgs;
use crate::control::Connector;
use crate::frontend::{lsp, mcp, rpc};

#[derive(Debug, clap::Subcommand)]
pub enum ServeCommand {
    /// Serve the loop to a coding agent, over the Model Context Protocol
    #[command(after_help = r#"Example, in .mcp.json:
  { "mcpServers": { "revloop": { "command": "revloop", "args": ["mcp"] } } }"#)]
    Mcp(RunArgs),
    /// Serve the loop to an editor, as a language server
    ///
    /// Shows whichever loop the package has. The options are for a loop that it has to start.
    #[command(after_help = "Example, in Neovim:\n  \
        :lua vim.lsp.start({ name = 'revloop', cmd = { 'revloop', 'lsp' } })")]
    Lsp(RunArgs),
    /// Serve the loop to any program, over JSON-RPC with one message a line
    #[command(after_help = r#"Example:
  echo '{"jsonrpc":"2.0","id":1,"method":"check"}' | revloop rpc"#)]
    Rpc(RunArgs),
}

impl ServeCommand {
    pub async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Mcp(args) => mcp::serve(args.options()).await?,
            Self::Lsp(args) => return Ok(lsp::serve(args.options()).await),
            Self::Rpc(args) => rpc::serve(Connector::new(args.options())?).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
