//! `crewdeck mcp`.

use anyhow::Result;
use crewdeck_engine::Environment;
use rmcp::ServiceExt;

use crate::cli::FolderFlag;
use crate::mcp::Tools;

pub async fn mcp(folder: FolderFlag) -> Result<()> {
    let env = Environment::of_this_process();
    let tools = Tools::Beside { data_dir: folder.resolve(&env)?, env };
    tools.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
