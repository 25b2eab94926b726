//! Runs another process with a deadline, and a limit on what it may print.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How much of the end of standard error is kept.
const STDERR_BYTES: usize = 4096;
/// How long standard error may stay open after a process has failed.
const STDERR_GRACE: Duration = Duration::from_millis(200);

pub enum Ended {
    /// `stderr` is its end, and is read only on failure.
    Exited {
        success: bool,
        stdout: Vec<u8>,
        stderr: Vec<u8>,
    },
    TimedOut,
    PrintedTooMuch,
}

/// Windows finds `name.exe` by itself, but not the `name.cmd` that npm installs.
pub fn command(program: impl AsRef<Path>) -> Command {
    let program = program.as_ref();
    let search_path = std::env::var_os("PATH").filter(|_| cfg!(windows) && program.extension().is_none());
    let in_folder = |folder: PathBuf| ["exe", "cmd"].map(|extension| folder.join(program).with_extension(extension));
    let found = search_path.iter().flat_map(std::env::split_paths).flat_map(in_folder).find(|path| path.is_file());
    Command::new(found.as_deref().unwrap_or(program))
}

pub fn run(command: &mut Command, input: &[u8], deadline: Duration, max_output: usize) -> io::Result<Ended> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("it has no pipes"));
    };
    let input = input.to_vec();
    detached(move || stdin.write_all(&input));
    let complaint = detached(move || end_of(stderr));
    let printed = detached(move || {
        let mut bytes = Vec::new();
        stdout.take(max_output as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let mut wait = || {
        let Ok(stdout) = printed.recv_timeout(deadline).map(Result::unwrap_or_default) else {
            return Ok(Ended::TimedOut);
        };
        while stdout.len() <= max_output && start.elapsed() < deadline {
            if let Some(status) = child.try_wait()? {
                let stderr = (!status.success()).then(|| complaint.recv_timeout(STDERR_GRACE).ok()).flatten();
                return Ok(Ended::Exited { success: status.success(), stdout, stderr: stderr.unwrap_or_default() });
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(if stdout.len() > max_output { Ended::PrintedTooMuch } else { Ended::TimedOut })
    };
    let ended = wait();
    let _ = child.kill().and_then(|()| child.wait());
    ended
}

/// Never joined: a process that the child started can keep a pipe open after the child is killed.
fn detached<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> mpsc::Receiver<T> {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()).is_ok());
    result
}

fn end_of(mut stream: impl Read) -> Vec<u8> {
    let (mut end, mut buffer) = (Vec::new(), [0; STDERR_BYTES]);
    while let Ok(count @ 1..) = stream.read(&mut buffer) {
        end.extend(&buffer[..count]);
        end.drain(..end.len().saturating_sub(STDERR_BYTES));
    }
    end
}
