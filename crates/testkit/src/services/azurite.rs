use std::process::Command;

use crate::needs::{self, Missing};
use crate::{Daemon, Signal};

/// Azurite, the Azure Blob Storage emulator, with one account and nothing on disk.
pub struct Azurite {
    _server: Daemon,
    /// The account's blob endpoint: `http://127.0.0.1:PORT/ACCOUNT`.
    pub url: String,
}

impl Azurite {
    pub const ACCOUNT: &str = "testing";
    /// `testing`, in base64.
    pub const ACCESS_KEY: &str = "dGVzdGluZw==";

    pub fn start() -> Result<Azurite, Missing> {
        let mut command = Command::new(needs::azurite()?);
        command.args(["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence"]);
        command.args(["--silent", "--skipApiVersionCheck", "--disableTelemetry"]);
        command.env("AZURITE_ACCOUNTS", format!("{}:{}", Self::ACCOUNT, Self::ACCESS_KEY));
        let mut server = Daemon::start(command, Signal::Kill);
        let address = server.wait_for(r"http://127\.0\.0\.1:[1-9]\d*\s");
        Ok(Azurite { _server: server, url: format!("{}/{}", address.trim_end(), Self::ACCOUNT) })
    }
}
