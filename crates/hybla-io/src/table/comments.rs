//! Tells a comment from a cell that has `#` or `%` in it, which must not vanish.

/// Excel's `#N/A` in the languages that write it with neither a slash nor a mark at its end.
const MISSING: [&str; 5] = ["NV", "NB", "YOK", "HIÁNYZIK", "SAKNAS"];

/// The line up to any comment.
pub(super) fn strip(line: &str) -> &str {
    // A spreadsheet quotes a comment that has a separator in it.
    let start = line.trim_start().trim_start_matches('"');
    let is_code_fence = start.starts_with("```");
    if is_code_fence || start.starts_with('%') || is_hash_comment(start) {
        return "";
    }
    let marks = line.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'#' | b'%'));
    let comment = marks.map(|(position, _)| line.split_at(position)).find(|(before, rest)| {
        before.ends_with(char::is_whitespace) && (is_hash_comment(rest) || is_percent_comment(rest))
    });
    comment.map_or(line, |(before, _)| before)
}

/// It is not a spreadsheet's error, such as `#DIV/0!`, `#NAME?`, `#N/A` or `#####`.
fn is_hash_comment(text: &str) -> bool {
    text.strip_prefix('#').is_some_and(|rest| {
        let word = rest.split([' ', '\t', ',', ';', '"']).next().unwrap_or(rest);
        let is_capitals = word.contains(char::is_uppercase) && !word.contains(char::is_lowercase);
        let is_error = word.ends_with(['!', '?']) || word.contains('/') || MISSING.contains(&word);
        // A cell too narrow for its number, with others beside it.
        let after = rest.trim_start_matches('#').strip_prefix([',', ';', '\t']);
        let is_hidden = word.starts_with("##")
            && after
                .is_some_and(|cells| cells.starts_with(|c: char| c.is_ascii_digit() || c == '-'));
        !(is_capitals && is_error || is_hidden)
    })
}

/// Words follow, so it is not the unit of `12,5 %`.
fn is_percent_comment(text: &str) -> bool {
    text.starts_with('%')
        && text.trim_start_matches('%').trim_start().starts_with(char::is_alphabetic)
}
