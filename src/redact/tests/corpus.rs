//! Measures redaction on the cases in `tests/fixtures/redaction`. Add `--nocapture` to see the rates.

use super::{MASK, redactor};

const SECRETS: &str = include_str!("../../../tests/fixtures/redaction/secrets.txt");
const INNOCENT: &str = include_str!("../../../tests/fixtures/redaction/innocent.txt");

fn cases(file: &str) -> Vec<String> {
    let lines = file.lines().filter(|line| !line.starts_with("==="));
    lines.map(|line| line.replace('↵', "\n")).collect()
}

/// Returns the text of a case, and what masking should make of it.
fn text_and_expected(case: &str) -> (String, String) {
    let expected = match (case.split_once('«'), case.split_once('»')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{MASK}{after}"),
        _ => case.to_owned(),
    };
    (case.replace(['«', '»'], ""), expected)
}

/// Prints the cases that come out wrong, and returns their share in percent.
fn percent_wrong(cases: &[String]) -> f64 {
    let redactor = redactor(&[], &[]);
    let mut wrong = 0;
    for case in cases {
        let (text, expected) = text_and_expected(case);
        let masked = redactor.mask(&text).text;
        assert_eq!(redactor.mask(&masked).text, masked, "masked twice");
        if masked != expected {
            println!("{case:?} became {masked:?}");
            wrong += 1;
        }
    }
    println!("{wrong} of {} are wrong", cases.len());
    100.0 * f64::from(wrong) / cases.len() as f64
}

#[test]
fn at_least_95_percent_of_secrets_are_masked() {
    let cases = cases(SECRETS);
    assert!(cases.len() >= 100 && cases.iter().all(|case| case.contains('«')));
    assert!(percent_wrong(&cases) <= 5.0);
}

#[test]
fn at_most_2_percent_of_innocent_lines_are_changed() {
    let cases = cases(INNOCENT);
    assert!(cases.len() >= 150 && !cases.iter().any(|case| case.contains('«')));
    assert!(percent_wrong(&cases) <= 2.0);
}
