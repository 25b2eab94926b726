//! Lore 0.6's lock and journals: whether it is writing now, and finishing what a crash of its left.

use lore_engine::text::{decode, names};
use lore_engine::{Code, Error, Result, yaml};
use lore_projections::disk::Disk;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::clock::now;
use crate::vault::switch::is_inside;

const LOCK: &str = ".lore/mutation.lock";

#[derive(Default)]
pub(crate) struct Journals {
    /// Each unfinished journal, by its path. Newest first.
    pub pending: Vec<(String, Value)>,
    pub corrupt: Vec<String>,
    pub lock: Option<Value>,
    pub is_owner_alive: bool,
}

#[derive(Deserialize)]
struct Journal {
    status: String,
    backup_root: String,
    changed_files: Vec<String>,
}

pub(crate) fn survey(disk: &Disk) -> Result<Journals> {
    let mut survey = Journals::default();
    // Backups hold copies of journals, deeper down.
    let is_journal = |path: &String| {
        names::file_name(path) == "transaction.yaml"
            && path.split('/').count() <= 4
            && !path.starts_with(".lore/migrating/")
    };
    for path in disk.walk(".lore")?.into_iter().map(|(path, _)| path).filter(is_journal) {
        let value = disk.read(&path)?.and_then(|bytes| yaml::parse::<Value>(&decode(&bytes)?).ok()).unwrap_or_default();
        match Journal::deserialize(&value) {
            Ok(journal) if journal.status != "prepared" => {}
            Ok(journal) if journal.changed_files.iter().chain([&journal.backup_root]).all(|path| is_inside(path)) => {
                survey.pending.push((path, value))
            }
            _ => survey.corrupt.push(path),
        }
    }
    survey.pending.sort_by(|(_, a), (_, b)| b["created_at"].as_str().cmp(&a["created_at"].as_str()));
    (survey.lock, survey.is_owner_alive) = lock(disk)?;
    Ok(survey)
}

fn lock(disk: &Disk) -> Result<(Option<Value>, bool)> {
    let lock = disk.read(LOCK)?.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    let is_alive = lock.as_ref().and_then(|lock| lock["pid"].as_i64()).is_some_and(is_running);
    Ok((lock, is_alive))
}

#[cfg(unix)]
fn is_running(pid: i64) -> bool {
    let pid = i32::try_from(pid).ok().filter(|pid| *pid > 0).and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
fn is_running(pid: i64) -> bool {
    let listed =
        std::process::Command::new("tasklist").args(["/NH", "/FO", "CSV", "/FI", &format!("PID eq {pid}")]).output();
    listed.is_ok_and(|listed| String::from_utf8_lossy(&listed.stdout).contains(&format!("\"{pid}\"")))
}

pub(super) fn refuse_if_lore_runs(disk: &Disk) -> Result<()> {
    let (Some(lock), true) = lock(disk)? else { return Ok(()) };
    let cause = format!("Lore 0.6 (process {}) is writing to this vault", lock["pid"]);
    let next_step = format!("Let it finish. If that process is something else, delete {LOCK}");
    Err(Error::new(Code::MutationLockHeld, cause, next_step).with_details(lock))
}

/// Puts back the files of each unfinished journal, as Lore would, and returns the journals' ids.
pub(crate) fn recover(disk: &Disk) -> Result<Vec<String>> {
    refuse_if_lore_runs(disk)?;
    let Journals { pending, corrupt, .. } = survey(disk)?;
    if let Some(first) = corrupt.first() {
        let details = json!({"pending_transactions": pending.iter().map(|(_, journal)| journal).collect::<Vec<_>>(), "corrupt_journals": corrupt});
        let next_step = "Compare the vault with the backup beside that file, then delete the file";
        return Err(Error::new(Code::RecoveryRequired, format!("Lore's journal {first} cannot be read"), next_step)
            .with_details(details));
    }
    let mut recovered = Vec::new();
    for (path, mut value) in pending {
        let journal = Journal::deserialize(&value).map_err(Error::internal)?;
        for file in &journal.changed_files {
            // It may have been edited since the crash.
            disk.path(file).is_file().then(|| disk.copy_aside(file)).transpose()?;
            match disk.read(&format!("{}/{file}", journal.backup_root))? {
                Some(bytes) => disk.write_durably(file, &bytes)?,
                None => disk.remove(file)?,
            }
        }
        (value["status"], value["updated_at"]) = ("recovered".into(), now().to_string().into());
        disk.write_durably(&path, yaml::write(&value).as_bytes())?;
        recovered.push(value["transaction_id"].as_str().unwrap_or(&path).to_owned());
    }
    disk.remove(LOCK)?;
    Ok(recovered)
}
