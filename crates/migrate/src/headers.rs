//! The files of `include/`, as a back end carries them.

use std::collections::BTreeMap;

/// Each one's name and text.
pub type Headers = &'static [(&'static str, &'static str)];

/// The [`Headers`] of these names, in a folder of `include/`.
macro_rules! embed {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../include/", $folder, "/", $name)))),*]
    };
}

pub(crate) use embed;

pub fn text_of(headers: Headers, name: &str) -> Option<&'static str> {
    Some(headers.iter().find(|&&(own, _)| own == name)?.1)
}

/// `wanted` and what those include, by name.
pub fn with_includes(
    wanted: impl IntoIterator<Item = &'static str>,
    text_of: impl Fn(&str) -> Option<&'static str>,
) -> BTreeMap<&'static str, &'static str> {
    let (mut pending, mut found) = (Vec::from_iter(wanted), BTreeMap::new());
    while let Some(name) = pending.pop() {
        if let Some(text) = text_of(name)
            && found.insert(name, text).is_none()
        {
            let includes = text
                .lines()
                .filter_map(|line| line.strip_prefix("#include \""));
            pending.extend(includes.filter_map(|rest| rest.split('"').next()));
        }
    }
    found
}

/// One that is not listed would never reach the output.
#[cfg(test)]
pub fn assert_all_are_listed(headers: Headers, folder: &str) {
    let include = concat!(env!("CARGO_MANIFEST_DIR"), "/../../include");
    for entry in std::fs::read_dir(format!("{include}/{folder}")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(path.is_dir() || text_of(headers, name).is_some(), "{name}");
    }
}
