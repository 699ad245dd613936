//! A real OpenSSH server on loopback, with its own keys, for the user who runs the tests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use terrane_testkit::{Daemon, Missing, Signal, free_port, needs, run};

use super::Arguments;

pub struct OpenSsh {
    pub port: u16,
    pub user: String,
    pub daemon: Daemon,
    pub keys: Keys,
}

pub struct Keys {
    folder: TempDir,
    keygen: PathBuf,
}

impl Keys {
    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `ssh-keygen` in the folder.
    pub fn keygen(&self, arguments: &str) {
        let mut command = Command::new(&self.keygen);
        command.current_dir(&self.folder).args(["-q", "-N", ""]).args(arguments.split(' '));
        run(command, "").success();
    }

    pub fn authorize(&self, name: &str) {
        fs::write(self.path("authorized"), self.read(&format!("{name}.pub"))).unwrap();
    }
}

impl OpenSsh {
    /// Accepts the key `user`, and certificates from `authority`, which also signs its Ed25519 host key.
    pub fn start() -> Result<Self, Missing> {
        let (sshd, keygen, _) =
            (needs::program("sshd")?, needs::program("ssh-keygen")?, needs::program("scp")?);
        let keys = Keys { folder: TempDir::new().unwrap(), keygen };
        for name in ["host", "user", "authority"] {
            keys.keygen(&format!("-t ed25519 -f {name}"));
        }
        keys.keygen("-t ecdsa -f host_ecdsa");
        keys.keygen("-s authority -I host -h -n 127.0.0.1 host.pub");
        keys.authorize("user");
        let mut id = Command::new("id");
        id.arg("-un");
        let user = run(id, "").success().stdout.trim().to_owned();
        if user == "root" {
            // Run by root, sshd insists on this empty folder, which only its service makes.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let (port, home) = (free_port(), keys.path(""));
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nPidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={home}\n\
             HostKey {home}host\nHostKey {home}host_ecdsa\nHostCertificate {home}host-cert.pub\n\
             AuthorizedKeysFile {home}authorized\nTrustedUserCAKeys {home}authority.pub\n"
        );
        fs::write(keys.path("config"), config).unwrap();
        let mut command = Command::new(sshd);
        command.args(["-D", "-e", "-f", &keys.path("config")]);
        let mut daemon = Daemon::start(command, Signal::Terminate);
        daemon.wait_for("Server listening");
        Ok(Self { port, user, daemon, keys })
    }

    /// A `connection` block that works, and then `more`.
    pub fn connection(&self, more: Arguments) -> Arguments {
        let mut arguments = vec![
            ("host", "127.0.0.1".into()),
            ("port", u32::from(self.port).into()),
            ("user", self.user.as_str().into()),
            ("private_key", self.keys.read("user").into()),
            ("agent", false.into()),
            ("timeout", "60s".into()),
            ("script_path", self.keys.path("script_%RAND%.sh").into()),
        ];
        arguments.extend(more);
        arguments
    }
}
