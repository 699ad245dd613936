//! `file`: copies a file, a directory or some text to another machine.

use terrane_functions::expand_home;

use crate::failure::{Failure, Result};
use crate::settings::Settings;
use crate::ssh::{Connection, Session};

pub async fn run(config: Settings<'_>, connection: &Connection) -> Result<()> {
    let destination =
        config.text("destination").ok_or_else(|| Failure::new("destination is empty."))?;
    let source = config.is_set("source").then(|| existing(config.text("source").unwrap_or("")));
    let source = source.transpose()?;
    let session = Session::open(connection, &|_| ()).await?;
    let result = match source {
        Some(source) => session.upload_path(&source, destination).await,
        None => {
            session.upload_bytes(config.text("content").unwrap_or("").as_bytes(), destination).await
        }
    };
    session.close().await;
    result.map_err(|failure| failure.with("Destination", destination))
}

/// Checked before connecting, which can take minutes.
fn existing(source: &str) -> Result<String> {
    let unreadable =
        |why: String| Failure::new(format!("source can't be read: {why}.")).with("Path", source);
    let mut path = expand_home(source).map_err(|why| unreadable(why.to_owned()))?;
    std::fs::metadata(&path).map_err(|error| unreadable(error.to_string()))?;
    if source.ends_with('/') && !path.ends_with('/') {
        path.push('/');
    }
    Ok(path)
}
