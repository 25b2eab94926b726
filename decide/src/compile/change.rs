//! One change of a Change Set: its evidence, its blocks, what supports each, and its fields.

use std::collections::BTreeSet;

use lore_engine::events::{Ground, Quote, VaultEvent, by_block};
use lore_engine::page::Piece;
use lore_engine::page::SCHEMA_VERSION;
use lore_engine::profile::Profile;
use lore_engine::provenance::{Reason, flags_of};
use lore_engine::state::Liveness;
use lore_engine::text::names::fold;
use lore_engine::text::{counted, one_line, shorten};
use lore_engine::{Code, Result, VaultDraft, VaultLog, lore_id};
use serde_json::{Value, json};

use super::quotes::SnapshotTexts;
use super::{Change, ChangeAction, ChangeSet, Findings, Prepared, Run, body, fact, rules};
use crate::edit::PageEdit;
use crate::relink::aim_at_files;

pub(super) struct Compiler<'a> {
    pub log: &'a VaultLog,
    pub liveness: &'a Liveness<'a>,
    pub profile: &'a Profile,
    pub run: &'a Run,
    pub set: &'a ChangeSet,
    pub prepared: &'a Prepared,
    pub snapshots: SnapshotTexts,
}

impl Compiler<'_> {
    pub(super) fn compile(&mut self, index: usize, change: &Change, draft: &mut VaultDraft) -> Result<Findings> {
        let (log, path) = (self.log, &change.target.path);
        let page = log.page_at(path)?;
        let errors = rules::check_change(log, self.profile, self.set, index, page.as_ref())?;
        let mut findings = Findings { errors, warnings: Vec::new() };
        let is_review = self.run.review.as_ref() == Some(path);
        let quotes = self.check_quotes(change, is_review, draft, &mut findings)?;
        if !findings.errors.is_empty() {
            return Ok(findings);
        }

        let mut edit = match page {
            Some(page) => PageEdit::open(log, draft, page)?,
            None => PageEdit::create(log, draft, path)?,
        };
        edit.source = Some((self.run.source.clone(), self.liveness.withdrawals(&self.run.source)?));
        if edit.before.is_placeholder() {
            edit.new.pieces.retain(|piece| !piece.kind.is_content());
        }
        let listed = edit.before.revision.iter().flat_map(|revision| &revision.fields.evidence);
        let ids = listed.chain(quotes.iter().map(|quote| &quote.evidence)).map(|item| item.id.to_lowercase()).collect();
        let pieces = self.prepared.bodies.get(path).cloned().unwrap_or_else(|| body::read(&change.concept.body, &ids));
        if pieces.is_empty() {
            findings.errors.push("body holds nothing but its evidence".into());
        }
        let stale = self.prepared.stale.get(&edit.before.id).filter(|_| change.action == ChangeAction::Append);
        stale.into_iter().for_each(|stale| body::drop_stale(&mut edit, stale, &change.concept, &pieces));
        let mut placed = match change.action {
            ChangeAction::Append => body::append_by_section(&mut edit, change, pieces, stale),
            _ => body::replace(&mut edit, &change.concept, pieces, change.replace_hand_edits),
        };
        stale.into_iter().for_each(|stale| body::drop_bare_headings(&mut edit, stale));
        if change.action == ChangeAction::Append && edit.before.revision.is_none() {
            findings.warnings.push("there was no such page, so this makes it".into());
        }
        self.judge_removals(&edit, change, &mut findings);
        change.fact.iter().for_each(|own| fact::position(&mut edit, own, &mut placed));
        let appends = change.action == ChangeAction::Append;
        let cited = self.support(&mut edit, draft, appends, &placed, &quotes, &mut findings)?;
        change.fact.iter().try_for_each(|own| fact::rest_on_lines(&mut edit, self.liveness, own, &placed))?;
        self.set_fields(&mut edit, change);
        self.aim_links(&mut edit)?;

        // A rewrite of a flagged page is its review. A quote that is still gone stays flagged.
        let mut flags = if is_review { flags_of(log, &edit.before)? } else { Vec::new() };
        flags.retain(|flag| flag.reason != Reason::Outdated);
        let (page, flags) = (edit.before.id, flags.into_iter().map(|flag| flag.id).collect::<Vec<_>>());
        edit.forgive(flags.clone());
        match edit.compose(log, draft, change.action.into(), &cited) {
            Err(error) if error.code == Code::InvalidArgument => findings.errors.push(error.cause),
            other => other?,
        }
        if !flags.is_empty() {
            draft.events.push(VaultEvent::ReviewResolved { page, flags });
        }
        Ok(findings)
    }

    fn aim_links(&self, edit: &mut PageEdit) -> Result<()> {
        let in_set = |name: &str| {
            let is_named = |other: &&Change| {
                let mut names = other.concept.title.iter().chain(other.concept.aliases.iter().flatten());
                names.any(|own| fold(own) == fold(name))
            };
            self.set.changes.iter().find(is_named).map(|other| other.target.path.clone())
        };
        let added = edit.added_blocks();
        for piece in edit.new.pieces.iter_mut().filter(|piece| added.contains(&piece.id) && piece.text.contains("[[")) {
            aim_at_files(self.log, &edit.path, piece, in_set)?;
        }
        Ok(())
    }

    fn check_quotes(
        &mut self,
        change: &Change,
        is_review: bool,
        draft: &VaultDraft,
        findings: &mut Findings,
    ) -> Result<Vec<Quote>> {
        let (run, citations) = (self.run, change.concept.lore.evidence.as_deref().unwrap_or_default());
        let (mut quotes, mut refused) = (Vec::<Quote>::new(), 0);
        for (n, citation) in citations.iter().enumerate().take(rules::MAX_LIST_ITEMS) {
            let checked = self.snapshots.check(self.log, draft, run, citation)?.and_then(|quote| {
                let clashes = |other: &Quote| {
                    other.evidence.id.eq_ignore_ascii_case(&quote.evidence.id)
                        && other.evidence.place() != quote.evidence.place()
                };
                if quotes.iter().any(clashes) { Err("an earlier item has the same id".to_owned()) } else { Ok(quote) }
            });
            match checked {
                Ok(quote) => quotes.push(quote),
                Err(cause) => {
                    findings.errors.push(format!("evidence {}: {cause}", n + 1));
                    refused += 1;
                }
            }
            // Each refusal searches the source for the nearest lines.
            if refused == 10 {
                break;
            }
        }
        let is_own =
            |quote: &Quote| quote.evidence.source_id == run.source && quote.evidence.snapshot_id == run.snapshot;
        if self.profile.compile.require_evidence
            && refused == 0
            && !quotes.iter().any(|quote| is_review || is_own(quote))
        {
            let example = "such as `lore: {evidence: [{quote: exact words}]}`";
            findings.errors.push(format!("it needs evidence from the run's snapshot {}, {example}", run.snapshot));
        }
        Ok(quotes)
    }

    /// What a person wrote may go only on purpose. What another source gave may go, with a warning.
    fn judge_removals(&self, edit: &PageEdit, change: &Change, findings: &mut Findings) {
        let supports = by_block(&edit.before.supports);
        let grounds = |piece: &Piece| supports.get(&piece.id).into_iter().flatten().map(|support| &support.ground);
        let removed = edit.removed();
        let by_hand: Vec<_> =
            removed.iter().filter(|piece| grounds(piece).any(|ground| *ground == Ground::Author)).collect();
        if let Some(first) = by_hand.first().filter(|_| !change.replace_hand_edits) {
            findings.errors.push(format!(
                "it drops or rewords {} written by hand, such as \"{}\"; keep what was written, or set replace_hand_edits: true",
                counted(by_hand.len(), "block"),
                shorten(&one_line(&first.text), 80),
            ));
        }
        let content = removed.iter().filter(|piece| piece.kind.is_content());
        let others =
            content.flat_map(|piece| grounds(piece)).filter(|ground| ground.keeps_alive()).filter_map(|ground| {
                ground.source().map(|source| &**source).or((*ground == Ground::Import).then_some("an import"))
            });
        let others: BTreeSet<&str> = others.filter(|source| **source != *self.run.source).collect();
        if !others.is_empty() {
            findings.warnings.push(format!("it drops or replaces text from {}", Vec::from_iter(others).join(", ")));
        }
    }

    fn set_fields(&self, edit: &mut PageEdit, change: &Change) {
        let (concept, lore, run) = (&change.concept, &change.concept.lore, self.run);
        let fields = edit.before.revision.as_ref().map(|revision| revision.fields.clone()).unwrap_or_default();
        let timestamp = concept.timestamp.clone().unwrap_or_else(|| run.submitted_at.to_string());
        let keeps_type = change.action == ChangeAction::Append && fields.page_type.is_some();
        let supplied: [(&str, Value); 11] = [
            ("type", json!(concept.page_type.as_ref().filter(|_| !keeps_type))),
            ("resource", json!(concept.resource)),
            ("timestamp", json!(timestamp)),
            ("generated", json!({"by": run.submitted_by, "at": run.submitted_at.to_string()})),
            ("lore.id", json!(lore.id)),
            ("lore.schema_version", json!(lore.schema_version.unwrap_or(SCHEMA_VERSION))),
            ("lore.status", json!(lore.status)),
            ("lore.confidence", json!(lore.confidence)),
            ("lore.merge_key", json!(lore.merge_key)),
            ("lore.supersedes", json!(lore.supersedes)),
            ("lore.superseded_by", json!(lore.superseded_by)),
        ];
        let front = &mut edit.new.front;
        for (key, value) in supplied.into_iter().filter(|(_, value)| !value.is_null()) {
            front.set(key, Some(value));
            edit.supplied_keys.insert(key.into());
        }
        // A placeholder is a draft only until it is filled.
        if edit.before.is_placeholder() && lore.status.is_none() {
            front.set("lore.status", Some("active".into()));
        }
        let status = front.string("lore.status").or(fields.status).unwrap_or_else(|| "active".into());
        let id = lore_id("con", &[&run.id, &change.target.path]);
        for (key, default) in [("type", "concept"), ("lore.id", &id), ("lore.status", &status)] {
            if front.get(key).is_none() {
                front.set(key, Some(default.into()));
            }
        }
        // OKF's own status follows ours, unless the page uses that key for something else.
        let okf = match status.as_str() {
            "draft" => "draft",
            "stale" | "superseded" => "deprecated",
            _ => "stable",
        };
        if front.get("status").is_none_or(|own| ["draft", "stable", "deprecated"].iter().any(|known| own == known)) {
            front.set("status", Some(okf.into()));
            edit.supplied_keys.extend(lore.status.as_ref().map(|_| "status".into()));
        }
    }
}
