//! Prints rows: aligned under headings on a terminal, tab-separated in a pipe.

use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, Width, presets};

use super::output::{self, BOLD, DIM};
use crate::text::{clip_at_word, one_line, printable};

const GAP: u16 = 2;
/// No column is squeezed below this to fit the terminal.
const NARROWEST: u16 = 14;

/// Prints a line for each row, with tabs between its cells and no headings.
pub fn print_for_pipe<const N: usize>(rows: impl Iterator<Item = [String; N]>) {
    let lines: Vec<_> = rows.map(|row| safe_cells(&row).join("\t")).collect();
    output::say(&lines.join("\n"));
}

/// Prints the rows in columns that fit the terminal. Each comes with the lines to print under it.
pub fn print_for_terminal<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = ([String; N], Vec<String>)>,
) {
    let (rows, details): (Vec<_>, Vec<_>) = rows
        .map(|(row, details)| (safe_cells(&row), details))
        .unzip();
    let width = terminal_size::terminal_size().map_or(100, |(width, _)| width.0);
    let detail_width = usize::from(width.max(NARROWEST)) - 2;
    let mut lines = aligned(headings, &rows, width).into_iter();
    output::say(&format!("{DIM}{}{DIM:#}", lines.next().unwrap_or_default()));
    for ((line, row), details) in lines.zip(&rows).zip(details) {
        let id = &row[0];
        let rest = line.strip_prefix(id).unwrap_or_default();
        output::say(&format!("{BOLD}{id}{BOLD:#}{rest}"));
        for detail in details {
            output::say(&format!(
                "  {}",
                clip_at_word(&safe_line(&detail), detail_width)
            ));
        }
    }
}

fn safe_cells<const N: usize>(row: &[String; N]) -> [String; N] {
    row.each_ref().map(|cell| safe_line(cell))
}

/// Returns `text` on one line, with its control characters spelled out.
fn safe_line(text: &str) -> String {
    printable(&one_line(text)).into_owned()
}

/// Returns a line for the headings and for each row. The first column holds ids, which are never cut.
fn aligned<const N: usize>(headings: [&str; N], rows: &[[String; N]], width: u16) -> Vec<String> {
    let single_line = |mut row: Row| {
        row.max_height(1);
        row
    };
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        // The gap after the last column is trimmed.
        .set_width(width.saturating_add(GAP))
        // No cell holds this, so a cell is cut at its column's edge and not at a space.
        .set_delimiter('\n')
        .set_truncation_indicator("…")
        .set_header(single_line(headings.into()))
        .add_rows(rows.iter().map(|row| single_line(row.into())));
    let contents = table.column_max_content_widths();
    for (column, content) in table.column_iter_mut().zip(contents) {
        let constraint = if column.index == 0 || content <= NARROWEST {
            ColumnConstraint::ContentWidth
        } else {
            ColumnConstraint::LowerBoundary(Width::Fixed(NARROWEST + GAP))
        };
        column.set_padding((0, GAP)).set_constraint(constraint);
    }
    table
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_cut_by_their_width_on_screen_but_ids_never() {
        let rows = [
            [
                "ck-0123456789abcdefg",
                "open",
                "Rotate the refresh tokens of every client",
            ],
            ["7", "", "次の手順です次の手順です次の手順です"],
        ]
        .map(|row| row.map(str::to_owned));
        let at = |width| aligned(["ISSUE", "STATE", "TITLE"], &rows, width).join("\n");
        insta::assert_snapshot!([100, 50, 10].map(at).join("\n\n"), @r"
        ISSUE                 STATE  TITLE
        ck-0123456789abcdefg  open   Rotate the refresh tokens of every client
        7                            次の手順です次の手順です次の手順です

        ISSUE                 STATE  TITLE
        ck-0123456789abcdefg  open   Rotate the refresh t…
        7                            次の手順です次の手順…

        ISSUE                 STATE  TITLE
        ck-0123456789abcdefg  open   Rotate the re…
        7                            次の手順です…
        ");
    }
}
