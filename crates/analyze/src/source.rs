//! The text of source files and kernel names, for showing.

use std::{collections::HashMap, path::Path};

/// Source files, each read when it is first asked for.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    /// Counted from 1; `None` if the file is gone or shorter.
    pub fn line(&mut self, file: &str, line: u32) -> Option<&str> {
        let lines = self.0.entry(file.to_owned()).or_insert_with(|| {
            let text = wavelift_text::read_named_source(Path::new(file)).unwrap_or_default();
            text.lines().map(str::to_owned).collect()
        });
        lines.get(line.checked_sub(1)? as usize).map(String::as_str)
    }
}

/// A demangled name without its result and parameters, cut short if it is long.
pub fn short_name(name: &str) -> String {
    const MAX_CHARACTERS: usize = 120;
    let name = name.replace("(anonymous namespace)::", "");
    let name = name.strip_prefix("void ").unwrap_or(&name);
    let mut depth = 0;
    let parameters = name.find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == '(' && depth == 0
    });
    let name = &name[..parameters.unwrap_or(name.len())];
    match name.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_lose_their_parameters() {
        let name = "void (anonymous namespace)::sum<(Mode)1, float>(float*, int)";
        assert_eq!(super::short_name(name), "sum<(Mode)1, float>");
        assert_eq!(super::short_name("plain"), "plain");
    }
}
