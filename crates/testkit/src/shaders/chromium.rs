//! Runs a page in headless Chromium, and hears what it reports.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};

/// A page reports by logging this, and then a JSON value on the same line.
pub const MARK: &str = "page-report:";

/// How long Chromium may take to start, or a page to make its next report.
const PATIENCE: Duration = Duration::from_secs(120);

const FLAGS: [&str; 10] = [
    "--headless",
    "--enable-logging=stderr",
    "--enable-unsafe-webgpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// Without all of these, drawing to a canvas loses the device on Linux.
const LINUX_FLAGS: [&str; 3] =
    ["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"];

/// A running browser. Dropping it ends it.
pub struct Chromium {
    process: Child,
    reports: Receiver<String>,
    _folder: Folder,
}

impl Chromium {
    /// Opens the address or file that `page` returns. It may write files into the folder that it is given.
    pub fn open(page: impl FnOnce(&Path) -> Result<OsString>) -> Result<Self> {
        let folder = Folder::new()?;
        let page = page(&folder.0)?;
        let mut profile = OsString::from("--user-data-dir=");
        profile.push(folder.0.join("profile"));
        // Chromium refuses to start as root with its sandbox.
        #[cfg(unix)]
        let is_root = std::os::unix::fs::MetadataExt::uid(&fs::metadata(&folder.0)?) == 0;
        #[cfg(not(unix))]
        let is_root = false;

        let usual =
            || ["chromium", "chromium-browser", "google-chrome", "chrome"].map(OsString::from).to_vec();
        let start = |program| {
            let mut command = Command::new(program);
            command.args(FLAGS).args(cfg!(target_os = "linux").then_some(LINUX_FLAGS).into_iter().flatten());
            command.arg(&profile).args(is_root.then_some("--no-sandbox")).arg(&page);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()
        };
        let mut process = (env::var_os("CHROMIUM")
            .map_or_else(usual, |own| vec![own])
            .into_iter()
            .find_map(start))
        .context("cannot start Chromium; install the `chromium` package, or set CHROMIUM to its path")?;

        let log = BufReader::new(process.stderr.take().context("Chromium has no log")?);
        let (sender, reports) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = log.split(b'\n').map_while(Result::ok);
            let mut own = lines.filter_map(|line| {
                let line = String::from_utf8_lossy(&line);
                // Other lines may hold the mark too, as part of the page's address.
                Some(line.split_once(&format!("\"{MARK}"))?.1.to_owned())
            });
            own.try_for_each(|report| sender.send(report))
        });
        Ok(Self { process, reports, _folder: folder })
    }

    /// Waits for the page's next report.
    pub fn report(&self) -> Result<serde_json::Value> {
        let report = match self.reports.recv_timeout(PATIENCE) {
            Ok(report) => report,
            Err(RecvTimeoutError::Timeout) => bail!("the page has reported nothing for {PATIENCE:?}"),
            Err(RecvTimeoutError::Disconnected) => bail!("Chromium stopped before the page had finished"),
        };
        // The rest of the line says where in the page it was logged.
        Ok(serde_json::Deserializer::from_str(&report).into_iter().next().context("a report is empty")??)
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// A new temporary folder. Dropping it removes it.
struct Folder(PathBuf);

impl Folder {
    fn new() -> Result<Self> {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let name = format!("gpu-chromium-{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
        let path = env::temp_dir().join(name);
        fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(path))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Chromium's helpers may still be writing their profile as they leave.
        fs::remove_dir_all(&self.0).ok();
    }
}
