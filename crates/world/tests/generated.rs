//! Keeps generated parts of the manual current. Each part stands between `<!-- generated: NAME -->` and `<!-- end -->`.

const BEGIN: &str = "<!-- generated: ";
const END: &str = "<!-- end -->";

/// Asserts that each marked part of `page`, a path from the repository's root, is the Markdown that `parts` gives for
/// its name. With `UPDATE_DOCS` set, rewrites the page instead.
#[track_caller]
pub fn assert_current(page: &str, parts: &[(&str, String)]) {
    let path = format!("{}/../../{page}", env!("CARGO_MANIFEST_DIR"));
    let written = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, regenerate(&written, parts)).unwrap();
    } else {
        assert_same(page, &written, parts);
    }
}

#[track_caller]
fn assert_same(page: &str, written: &str, parts: &[(&str, String)]) {
    let current = regenerate(written, parts);
    let line = 1 + written.lines().zip(current.lines()).take_while(|(old, new)| old == new).count();
    assert!(
        written == current,
        "{page}:{line} is out of date. Edit the table in the source, not the page, and then run\n\
         UPDATE_DOCS=1 scripts/test --test world docs"
    );
}

fn regenerate(page: &str, parts: &[(&str, String)]) -> String {
    assert_eq!(page.matches(BEGIN).count(), parts.len(), "the page must have one marker for each part");
    parts.iter().fold(page.to_owned(), |page, (name, markdown)| {
        let marker = format!("{BEGIN}{name} -->\n");
        let (before, rest) = page.split_once(&marker).unwrap_or_else(|| panic!("the page lacks {marker}"));
        let ended = rest.split_once(END).filter(|(old, _)| !old.contains(BEGIN));
        let (_, after) = ended.unwrap_or_else(|| panic!("no {END} follows {marker}"));
        [before, &marker, markdown, END, after].concat()
    })
}

/// A Markdown table.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line =
        |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let head = format!("{}{}|\n", line(header.map(str::to_owned)), "|---".repeat(N));
    head + &rows.into_iter().map(line).collect::<String>()
}

#[test]
#[should_panic(expected = "a.md:4 is out of date")]
fn a_stale_page_fails_at_its_first_stale_line() {
    let page = "Text.\n<!-- generated: a -->\nsame\nold\n<!-- end -->\nText.\n";
    assert_same("a.md", page, &[("a", "same\nnew\n".to_owned())]);
}
