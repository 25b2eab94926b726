//! `lore dashboard`.

use std::process::ExitCode;

use clap::{Args, value_parser};
use lore_app::context::Context;
use lore_app::look_after::usage::MAX_DAYS;
use lore_engine::Result;

use super::output::Output;
use super::screen::Screen;
use super::views::View;
use crate::dashboard::{Dashboard, Days, Listening};

#[derive(Args)]
pub(super) struct DashboardArgs {
    /// 127.0.0.1, ::1 or localhost
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free port
    #[arg(long, default_value_t = 4317)]
    port: u16,
    /// The days of recalls to count
    #[arg(long, default_value_t = 30, value_name = "DAYS", value_parser = value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
    window: u32,
    /// Days without a recall before something is cold [default: the profile's, 90]
    #[arg(long, value_name = "DAYS", value_parser = value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
    cold: Option<u32>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl View for Listening {
    fn show(&self, screen: &mut Screen) {
        screen.heading(&self.url);
        screen.dim(format!("Showing {}. Ctrl-C stops it.", self.root.display()));
    }
}

pub(super) fn run(args: DashboardArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    let (mut dashboard, listening) =
        Dashboard::bind(context, &args.host, args.port, Days { window: args.window, cold: args.cold })?;
    if !args.no_open && open::that_detached(dashboard.url_for_launch()?).is_err() {
        context.notice("No browser could be opened. Open the address yourself.");
    }
    out.reply(listening)?;
    dashboard.serve().map(|()| ExitCode::SUCCESS)
}
