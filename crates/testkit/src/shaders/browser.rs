//! Has headless Chromium compile WGSL.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc,
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};

/// How long Chromium may take to start, or to compile one module.
const PATIENCE: Duration = Duration::from_secs(120);

/// Starts a report in Chromium's log. The rest of it is a JSON array, as `browser.js` says.
const MARK: &str = "shader-check:";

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
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// (position in `modules`, line, message)
type Fault = (usize, usize, String);

pub(super) fn compile(modules: &[String]) -> Result<Vec<Fault>> {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let name = format!("shader-check-{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
    let folder = env::temp_dir().join(name);
    fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let faults = start(&folder, modules).and_then(|mut chromium| {
        let faults = listen(&mut chromium);
        chromium.kill().and_then(|()| chromium.wait())?;
        faults
    });
    // Chromium's helpers may still be writing their profile as they leave.
    fs::remove_dir_all(&folder).ok();
    faults
}

fn start(folder: &Path, modules: &[String]) -> Result<Child> {
    // The WGSL stays in a script file, where no text of it can be taken for markup.
    let (modules, page) = (serde_json::to_string(modules)?, folder.join("index.html"));
    fs::write(
        folder.join("check.js"),
        format!("{}\ncheck({MARK:?}, {modules});", include_str!("browser.js")),
    )?;
    fs::write(&page, r#"<!doctype html><meta charset="utf-8"><script src="check.js"></script>"#)?;

    let mut profile = OsString::from("--user-data-dir=");
    profile.push(folder.join("profile"));
    // Chromium refuses to start as root with its sandbox.
    #[cfg(unix)]
    let is_root = std::os::unix::fs::MetadataExt::uid(&fs::metadata(&page)?) == 0;
    #[cfg(not(unix))]
    let is_root = false;
    let usual = || ["chromium", "chromium-browser", "google-chrome", "chrome"].map(OsString::from).to_vec();
    let started =
        env::var_os("CHROMIUM").map_or_else(usual, |own| vec![own]).into_iter().find_map(|program| {
            let mut command = Command::new(program);
            command.args(FLAGS).arg(&profile).args(is_root.then_some("--no-sandbox")).arg(&page);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()
        });
    started.context("cannot start Chromium; install the `chromium` package, or set CHROMIUM to its path")
}

fn listen(chromium: &mut Child) -> Result<Vec<Fault>> {
    let log = BufReader::new(chromium.stderr.take().context("Chromium has no log")?);
    let (sender, reports) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = log.split(b'\n').map_while(Result::ok);
        let mut own =
            lines.filter_map(|line| Some(String::from_utf8_lossy(&line).split_once(MARK)?.1.to_owned()));
        own.try_for_each(|report| sender.send(report))
    });
    let mut faults = Vec::new();
    loop {
        let report =
            reports.recv_timeout(PATIENCE).context("Chromium stopped before it had compiled everything")?;
        let first = serde_json::Deserializer::from_str(&report).into_iter().next();
        let (kind, index, line, message): (String, _, _, _) =
            first.context("Chromium's report is empty")??;
        match &*kind {
            "passed" => {}
            "fault" => faults.push((index, line, message)),
            "done" => return Ok(faults),
            _ => bail!("Chromium cannot compile shaders: {message}"),
        }
    }
}
