//! Runs another process with a deadline, and a limit on what it may print.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub(crate) enum Ended {
    Exited { success: bool, stdout: Vec<u8> },
    TimedOut,
    PrintedTooMuch,
}

pub(crate) fn run(command: &mut Command, input: &[u8], deadline: Duration, max_output: usize) -> io::Result<Ended> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut stdin, stdout) =
        child.stdin.take().zip(child.stdout.take()).ok_or_else(|| io::Error::other("it has no pipes"))?;
    let (sender, printed) = mpsc::channel();
    // Not joined: a process that the child started can keep the pipe open after the child is killed.
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.take(max_output as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)).is_ok()
    });
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input).is_ok());
        let mut wait = || {
            let Ok(stdout) = printed.recv_timeout(deadline).map(Result::unwrap_or_default) else {
                return Ok(Ended::TimedOut);
            };
            while stdout.len() <= max_output && start.elapsed() < deadline {
                match child.try_wait()? {
                    Some(status) => return Ok(Ended::Exited { success: status.success(), stdout }),
                    None => std::thread::sleep(Duration::from_millis(1)),
                }
            }
            Ok(if stdout.len() > max_output { Ended::PrintedTooMuch } else { Ended::TimedOut })
        };
        let ended = wait();
        let _ = child.kill().and_then(|()| child.wait());
        ended
    })
}
