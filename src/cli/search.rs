//! `search`.

use std::io::IsTerminal;

use clap::Args;

use super::output::{self, BOLD, DIM, WARNING, styled};
use super::table;
use crate::error::Result;
use crate::ops::{Project, SearchHit};
use crate::text::printable;

#[derive(Debug, Args)]
pub struct Search {
    /// Words that must all be in the note; or a path or a commit's hash, to learn why it changed
    #[arg(required = true)]
    words: Vec<String>,
}

impl Search {
    pub fn run(&self, project: &Project, json: bool) -> Result<()> {
        let hits = output::notices(project.search(&self.words.join(" ")))?;
        output::report(&hits, json, |hits| {
            if hits.is_empty() {
                output::note(BOLD, "note", "no note matches; try fewer or shorter words");
            } else if std::io::stdout().is_terminal() {
                hits.iter().for_each(print_whole);
            } else {
                table::print_for_pipe(hits.iter().map(row));
            }
        });
        Ok(())
    }
}

fn row(hit: &SearchHit) -> [String; 5] {
    let date = hit.time.map_or_else(
        || "-".to_owned(),
        |time| time.strftime("%Y-%m-%d").to_string(),
    );
    let state = match (hit.dropped, hit.replaced) {
        (true, _) => "dropped",
        (_, true) => "replaced",
        _ => "current",
    };
    [
        hit.issue.to_string(),
        date,
        hit.section.to_owned(),
        state.to_owned(),
        hit.text.clone(),
    ]
}

/// The note is what was asked for, so no column cuts it.
fn print_whole(hit: &SearchHit) {
    let [issue, date, section, state, text] = row(hit);
    let state = styled(if hit.dropped { WARNING } else { DIM }, &state);
    let text = printable(&text).replace('\n', "\n  ");
    output::say(&format!(
        "{}  {DIM}{date}  {section}{DIM:#}  {state}\n  {text}",
        styled(BOLD, &issue)
    ));
}
