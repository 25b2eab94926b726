//! Writes a vault as Lore 0.6 lays one out, to be migrated.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use lore_engine::{sha256, yaml};
use serde_json::{Value, json};

use crate::{page_path, tree};

pub struct OldVault {
    pub root: PathBuf,
    format: u32,
    seconds: u32,
}

/// A source and one of its snapshots.
#[derive(Clone)]
pub struct OldSource {
    pub id: String,
    pub snapshot: String,
    text: String,
}

impl OldVault {
    pub fn new(root: PathBuf, format: u32) -> Self {
        let vault = Self { root, format, seconds: 0 };
        vault.record("lore.yaml", json!({"name": "old", "wiki_dir": "wiki"}));
        let limits = json!({"max_changes": 8, "max_new_pages": 5});
        vault.record("schema/profile.yaml", json!({"page_types": ["concept"], "compile": limits, "mine": true}));
        vault.write("schema/change-set.schema.json", "{}\n");
        vault.write(".gitignore", ".lore/\nmine\n");
        vault.write("wiki/index.md", "# Index\n");
        vault.write("wiki/log.md", "# Log\n");
        vault
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), content).unwrap();
    }

    /// With the vault's format as its `version`.
    pub fn record(&self, path: &str, mut fields: Value) {
        fields["version"] = self.format.into();
        self.write(path, yaml::write_pinned(&fields));
    }

    pub fn now(&mut self) -> String {
        self.seconds += 1;
        format!("2026-01-01T00:{:02}:{:02}.000Z", self.seconds / 60, self.seconds % 60)
    }

    /// Adding a name again gives its source a new snapshot.
    pub fn add(&mut self, name: &str, text: &str) -> OldSource {
        let uri = format!("file:///notes/{name}");
        let id = format!("src_{}", &sha256(format!("file\0{uri}"))[..12]);
        let (snapshot, folder, now) = (format!("snp_{}", &sha256(text)[..12]), format!("raw/sources/{id}"), self.now());
        if !self.root.join(&folder).exists() {
            let source = json!({"source_id": id, "kind": "file", "canonical_uri": uri, "title": name, "status": "active", "sync_policy": "manual", "created_at": now});
            self.record(&format!("{folder}/source.yaml"), source);
        }
        let manifest = json!({
            "snapshot_id": snapshot, "source_id": id, "captured_at": now, "media_type": "text/html",
            "content_path": "content.html", "content_sha256": sha256(text), "collector": "lore-file@0.6.0",
        });
        self.record(&format!("{folder}/snapshots/{snapshot}/manifest.yaml"), manifest);
        self.write(&format!("{folder}/snapshots/{snapshot}/content.html"), text);
        let latest = json!({"source_id": id, "snapshot_id": snapshot, "updated_at": self.now()});
        self.record(&format!("{folder}/latest.yaml"), latest);
        OldSource { id, snapshot, text: text.into() }
    }

    /// A page that cites the first line of `source`. Format 1 has no hash for that.
    pub fn page(&self, source: &OldSource, slug: &str, body: &str) -> String {
        let hash = (self.format > 1).then(|| sha256(source.text.lines().next().unwrap()));
        let evidence = json!({"id": "ev", "source_id": source.id, "snapshot_id": source.snapshot, "locator": "line:1-1", "quote_sha256": hash});
        let lore = json!({"id": format!("con_{slug}"), "schema_version": self.format, "status": "active", "evidence": [evidence]});
        let front = yaml::write_pinned(&json!({"type": "concept", "title": slug, "lore": lore}));
        let (id, snapshot) = (&source.id, &source.snapshot);
        format!(
            "---\n{front}---\n\n{body}\n\n## 证据\n\n- [{id}/{snapshot}](lore://source/{id}/snapshot/{snapshot}#line:1-1)\n"
        )
    }

    fn wiki_hash(&self) -> String {
        let files: BTreeMap<_, _> =
            tree(&self.root, &["wiki"]).into_iter().map(|(path, bytes)| (path, sha256(bytes))).collect();
        sha256(json!(files).to_string())
    }

    pub fn run(&mut self, source: &OldSource, status: &str) -> String {
        let (run, now) = (format!("run_{:016x}", self.seconds), self.now());
        let fields = json!({
            "run_id": run, "operation": "compile", "status": status, "source_id": source.id, "snapshot_id": source.snapshot,
            "base_revision": {"wiki_sha256": self.wiki_hash()}, "created_at": now, "updated_at": now,
        });
        self.record(&format!(".lore/runs/{run}/run.yaml"), fields);
        run
    }

    /// Applies a run that makes `body` the page, and returns the run's id.
    pub fn compile(&mut self, source: &OldSource, slug: &str, body: &str) -> String {
        let (run, before, path) = (self.run(source, "applied"), self.wiki_hash(), page_path(slug));
        let (old, new) = (fs::read(self.root.join(&path)).ok(), self.page(source, slug, body));
        old.iter().for_each(|old| self.write(&format!(".lore/runs/{run}/backup/{path}"), old));
        self.write(&format!(".lore/runs/{run}/staging/{path}"), &new);
        self.write(&path, &new);
        let log = fs::read_to_string(self.root.join("wiki/log.md")).unwrap();
        self.write("wiki/log.md", format!("{log}* **知识编译**（{run}）：Wrote {slug}\n"));
        let change = json!({"action": if old.is_some() { "update" } else { "create" }, "path": path, "content_sha256": sha256(new)});
        let record = json!({
            "run_id": run, "status": "applied", "source_id": source.id, "snapshot_id": source.snapshot, "applied_at": self.now(),
            "wiki_revision_before": before, "wiki_revision_after": self.wiki_hash(), "changes": [change],
        });
        self.record(&format!("raw/sources/{}/compilations/{}/{run}.yaml", source.id, source.snapshot), record);
        run
    }

    pub fn replace(&self, path: &str, from: &str, to: &str) {
        let old = fs::read_to_string(self.root.join(path)).unwrap();
        assert!(old.contains(from), "{from:?} is not in {path}");
        self.write(path, old.replacen(from, to, 1));
    }
}
