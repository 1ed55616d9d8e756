//! One container, from its start until the engine has removed it.

use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use joust_core::{Error, Result, text};

use super::Image;
use super::wire::{self, ContainerInput, GuestMessage};

/// Where the engine mounts the host's files, for the supervisor alone.
pub const PRIVATE: &str = "/joust/.private";
/// How long the engine has to remove a container whose input has closed.
const REMOVAL: Duration = Duration::from_secs(60);

pub struct RunningContainer<'a> {
    pub container_input: Arc<ContainerInput>,
    image: &'a Image,
    name: String,
    client: Child,
    said: mpsc::Receiver<io::Result<(GuestMessage, Vec<u8>)>>,
    complaints: std::fs::File,
}

/// The flag that shows a host path in a container. Engines read its value as a line of CSV.
pub fn mount(source: &Path, target: impl AsRef<Path>, writable: bool) -> Result<String> {
    let field = |name: &str, path: &Path| {
        let path = path.to_str().ok_or_else(|| {
            Error::machine(format!("{} is not text", path.display()), "set JOUST_CACHE elsewhere")
        })?;
        Ok::<_, Error>(format!("\"{name}={}\"", path.replace('"', "\"\"")))
    };
    let source = field("source", source)?;
    let target = field("target", target.as_ref())?;
    Ok(format!("--mount=type=bind,{source},{target}{}", if writable { "" } else { ",readonly" }))
}

impl<'a> RunningContainer<'a> {
    pub fn start(image: &'a Image, flags: Vec<String>) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        // Hosts can share an engine, and so their process ids.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let name =
            format!("joust-{}-{}-{now}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let supervisor = format!("{PRIVATE}/supervisor");
        let complaints = tempfile::tempfile()?;
        let mut client = Command::new(&image.engine.program)
            .args(["run", "--rm", "--interactive", "--pull=never", "--name", &name])
            // A log would keep the job's files and calls on disk.
            .args(["--log-driver=none", "--detach-keys=", "--no-healthcheck", "--stop-timeout=0"])
            .args(["--init=false", "--user=0:0", "--workdir=/", "--entrypoint=python3"])
            // SELinux would otherwise shut the host's folders, unless they were relabelled.
            .args(["--security-opt=label=disable", "--security-opt=no-new-privileges"])
            .arg(mount(&image.supervisor, &supervisor, false)?)
            .args(flags)
            .args([&image.id, "-I", "-S", "-B", "-Xutf8", &supervisor])
            // Its own process group lets it outlive a signal to joust's, and tidy up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(complaints.try_clone()?)
            .spawn()
            .map_err(|error| image.cannot_start(&error.to_string()))?;

        let mut output = BufReader::new(client.stdout.take().expect("it is piped"));
        let (hear, said) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let error = loop {
                match wire::receive(&mut output) {
                    Ok(message) => drop(hear.send(Ok(message))),
                    Err(error) => break error,
                }
            };
            hear.send(Err(error))
        })?;
        let container_input = Arc::new(ContainerInput::new(client.stdin.take()));
        Ok(Self { container_input, image, name, client, said, complaints })
    }

    /// The next message, if one comes within `wait`, or why none will.
    pub fn hear(&mut self, wait: Duration) -> Result<Option<(GuestMessage, Vec<u8>)>, String> {
        match self.said.recv_timeout(wait) {
            Ok(Ok((GuestMessage::Failed { why }, _))) => Err(why),
            Ok(Ok(message)) => Ok(Some(message)),
            Ok(Err(error)) if error.kind() != ErrorKind::UnexpectedEof => Err(error.to_string()),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            _ => Err(self.last_words()),
        }
    }

    fn last_words(&mut self) -> String {
        self.finish();
        let mut said = String::new();
        let _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut said));
        // Docker ends with a pointer to its help.
        let said = said.lines().rfind(|line| !line.trim().is_empty() && !line.contains("--help"));
        said.map_or_else(|| "it was killed".to_owned(), |line| text::one_line(line, 500))
    }

    /// Says whether the container ended of itself, in which case the engine has removed it.
    fn finish(&mut self) -> bool {
        // In a thread, since a writer that is held up has the lock.
        let container_input = self.container_input.clone();
        thread::spawn(move || container_input.close());
        let started = Instant::now();
        while started.elapsed() < REMOVAL {
            match self.client.try_wait() {
                Ok(None) => thread::sleep(Duration::from_millis(5)),
                ended => return ended.is_ok_and(|status| status.is_some_and(|it| it.success())),
            }
        }
        let _ = self.client.kill().and_then(|()| self.client.wait());
        false
    }
}

impl Drop for RunningContainer<'_> {
    fn drop(&mut self) {
        if !self.finish() {
            let mut remove = Command::new(&self.image.engine.program);
            let _ = remove.args(["rm", "--force", "--volumes", &self.name]).output();
        }
    }
}
