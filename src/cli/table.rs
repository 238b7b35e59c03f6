//! Prints rows: aligned under headings on a terminal, tab-separated in a pipe.

use std::io::IsTerminal;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::output;
use super::output::{BOLD, DIM};
use crate::text::{one_line, printable};

const GAP: usize = 2;
/// No column is squeezed below this to fit the terminal.
const NARROWEST: usize = 14;

pub fn print<const N: usize>(headings: [&str; N], rows: &[[String; N]]) {
    let rows: Vec<_> = rows
        .iter()
        .map(|row| {
            row.each_ref()
                .map(|cell| printable(&one_line(cell)).into_owned())
        })
        .collect();
    if !std::io::stdout().is_terminal() {
        return rows.iter().for_each(|row| output::say(&row.join("\t")));
    }
    let columns = terminal_size::terminal_size().map_or(100, |(width, _)| usize::from(width.0));
    let headings = headings.map(str::to_owned);
    let widths = widths(rows.iter().chain([&headings]), columns);
    let cells = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| pad(cell, width))
            .collect::<Vec<_>>()
    };
    let gap = " ".repeat(GAP);
    output::say(&format!(
        "{DIM}{}{DIM:#}",
        cells(&headings).join(&gap).trim_end()
    ));
    for mut row in rows.iter().map(cells) {
        row[0] = format!("{BOLD}{}{BOLD:#}", row[0]);
        output::say(row.join(&gap).trim_end());
    }
}

/// Narrows the widest columns until all fit. The first holds ids, which are never cut.
fn widths<'a, const N: usize>(
    rows: impl Iterator<Item = &'a [String; N]>,
    columns: usize,
) -> [usize; N] {
    let mut widths = rows.fold([0; N], |widths, row| {
        std::array::from_fn(|i| widths[i].max(row[i].width().min(columns)))
    });
    while widths.iter().sum::<usize>() + GAP * (N - 1) > columns {
        match widths[1..].iter_mut().max() {
            Some(widest) if *widest > NARROWEST => *widest -= 1,
            _ => break,
        }
    }
    widths
}

fn pad(cell: &str, width: usize) -> String {
    let mut text = cell.to_owned();
    if cell.width() > width {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used < width
        };
        text = cell.chars().take_while(fits).chain(['…']).collect();
    }
    let padding = width.saturating_sub(text.width());
    text + &" ".repeat(padding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_text_is_cut_and_padded_by_its_width_on_screen() {
        assert_eq!([pad("次の手順です", 6), pad("次", 4)], ["次の… ", "次  "]);
        let row = ["i".repeat(20), "short".to_owned(), "x".repeat(90)];
        assert_eq!(widths([&row].into_iter(), 60), [20, 5, 31]);
    }
}
