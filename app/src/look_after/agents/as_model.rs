//! Choosing an installed agent as the model, so that good pages need no key.

use lore_engine::{Code, Error, Result};
use lore_inference::chat::Agent;
use lore_skills::find_program;
use serde_json::json;

use crate::context::Context;

/// The programs that could be the model. None if there is one already.
pub fn offered(context: &Context) -> Vec<&'static str> {
    let programs = Agent::ALL.map(Agent::program).into_iter().filter(|_| matches!(context.model(), Ok(None)));
    programs.filter(|program| find_program(program, &context.search_path).is_some()).collect()
}

pub fn choose(context: &Context, name: &str) -> Result<()> {
    let program = Agent::named(name).map(Agent::program).ok_or_else(|| {
        Error::new(Code::UnsupportedAgent, format!("{name:?} cannot be the model"), "Choose claude, codex or gemini")
    })?;
    if find_program(program, &context.search_path).is_none() {
        return Err(Error::invalid(format!("`{program}` is not on your PATH"), "Install it, or choose another"));
    }
    let (config, model) = (context.config()?, json!({ "provider": program }));
    if config.model().is_some_and(|set| *set != model) {
        let cause = format!("{} sets a model already", config.path().display());
        return Err(Error::new(Code::Conflict, cause, format!("Change it there, to `model: {{provider: {program}}}`")));
    }
    config.set("model", model)?;
    context.notice(format!("`ingest`, `ask` and `lint --deep` now send text to `{program}`, on your account with it."));
    Ok(())
}
