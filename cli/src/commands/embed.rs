//! `embed` on a terminal: a bar for the download, and then one for the passages.

use std::process::ExitCode;

use lore_app::context::Context;
use lore_app::find::embed::{self, Step};
use lore_engine::Result;

use super::output::Output;
use super::progress::count;
use super::prompt::agrees;
use super::screen::printable;

#[derive(Default, clap::Args)]
pub(super) struct EmbedArgs {
    /// A BERT or XLM-R sentence model, by its id on Hugging Face or its folder [default: the one in use, else
    /// ibm-granite/granite-embedding-107m-multilingual, 223 MB]
    #[arg(long, value_name = "ID_OR_DIR")]
    model: Option<String>,
    /// Search by words alone again; the vectors are kept for next time
    #[arg(long, conflicts_with = "model")]
    off: bool,
}

pub(super) fn run(args: EmbedArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    if args.off {
        return out.reply(embed::turn_off(context)?);
    }
    out.reply(out.showing("{spinner} Checking the model {elapsed}", |bar| {
        embed::embed(context, args.model.as_deref(), &|step| match step {
            Step::WillFetch(what) if out.json => context.notice(what),
            Step::WillFetch(what) => bar.suspend(|| eprintln!("{}", printable(&what))),
            Step::Fetched { bytes, of } => count(bar, "{decimal_bytes}/{decimal_total_bytes}", bytes, of),
            Step::Embedded { passages, of } => count(bar, "{pos}/{len} passages", passages as u64, of as u64),
        })
    })?)
}

pub(super) fn is_wanted() -> bool {
    agrees(&format!(
        "\nSearch by meaning too, in any language? This fetches {} from Hugging Face.",
        embed::default_model()
    ))
}
