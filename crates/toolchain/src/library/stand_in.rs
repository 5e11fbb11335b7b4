//! Builds a stand-in for each library, from its headers.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{Library, Linked, Supply};
use crate::{Cache, Result, Toolchain, cache, error::AtPath, output_of, sysroot::LOADER};

/// Lists the folders of the installed real libraries. The first one's loader is used.
pub(super) const PATH_VARIABLE: &str = "WAVELIFT_LIBRARY_PATH";
/// Names the file to which a stand-in appends its file name and the function that was called.
pub(super) const LOG_VARIABLE: &str = "WAVELIFT_STAND_IN_LOG";
const BODY: &str = include_str!("stand_in.cpp");

/// The folder with all the stand-ins, built on first use.
pub(crate) fn folder(toolchain: &Toolchain, cache: &Cache) -> Result<PathBuf> {
    let key = format!("{BODY}{:?}", Library::ALL);
    cache.entry(&cache::keyed("hip7-stand-ins", &key), |folder| {
        for library in Library::ALL {
            if let (Supply::Linked(linked), Some(name)) = (&library.supply, library.link_name) {
                build(toolchain, library, linked, &format!("lib{name}.so"), folder)?;
            }
        }
        Ok(())
    })
}

fn build(
    toolchain: &Toolchain,
    library: &Library,
    linked: &Linked,
    file_name: &str,
    folder: &Path,
) -> Result<()> {
    // The headers' package holds a link to the real library, which tells its versioned name.
    let links = toolchain.library_dirs().map(|dir| dir.join(file_name));
    let Some(soname) = links.iter().find_map(|link| fs::read_link(link).ok()) else {
        return Ok(());
    };
    let soname = soname.file_name().unwrap_or_default().to_string_lossy();
    let headers = toolchain.include_dir().join(library.headers[0]);
    let mut functions = linked.undeclared.iter().map(|&name| name.into()).collect();
    add_functions(&headers.with_file_name(""), linked.prefix, &mut functions)?;

    let definitions = [
        ("LIBRARY", library.name),
        ("SONAME", &soname),
        ("LOADER", LOADER),
        ("PATH_VARIABLE", PATH_VARIABLE),
        ("LOG_VARIABLE", LOG_VARIABLE),
    ];
    let lines = functions.iter().map(|name| format!("FUNCTION({name})\n"));
    let source = folder.join("stand_in.cpp");
    fs::write(&source, BODY.to_owned() + &lines.collect::<String>()).at(&source)?;
    output_of(
        toolchain
            .clang()
            .args(definitions.map(|(name, value)| format!("-D{name}=\"{value}\"")))
            .args(["-shared", "-fPIC", "-fno-exceptions", "-nostdlib++", "-ldl"])
            .args([format!("-Wl,-soname,{soname}"), "-o".to_owned()])
            .args([&folder.join(&*soname), &source]),
    )?;
    fs::remove_file(&source).at(&source)?;
    // Builds name many libraries that they never call, and those must cost no download.
    let script = folder.join(file_name);
    fs::write(&script, format!("INPUT(AS_NEEDED({soname}))\n")).at(&script)
}

fn add_functions(folder: &Path, prefix: &str, functions: &mut BTreeSet<String>) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let path = entry.at(folder)?.path();
        if path.is_dir() {
            add_functions(&path, prefix, functions)?;
        } else {
            let text = fs::read(&path).at(&path)?;
            functions.extend(called_names(&String::from_utf8_lossy(&text), prefix).map(Into::into));
        }
    }
    Ok(())
}

/// Each name that starts with `prefix` and has a parenthesis after it. A few are macros or inline
/// functions, which does no harm.
fn called_names<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(prefix).filter_map(move |(start, _)| {
        let after = text[start..].trim_start_matches(is_in_name);
        let is_whole = !text[..start].ends_with(is_in_name);
        (is_whole && after.trim_start().starts_with('('))
            .then(|| &text[start..text.len() - after.len()])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_declared_functions_and_no_types() {
        let header =
            "ncclResult_t ncclSend(int);\nncclResult_t pncclSend(int);\nint\nncclRecv\n (é);nccl";
        let names: Vec<_> = called_names(header, "nccl").collect();
        assert_eq!(names, ["ncclSend", "ncclRecv"]);
    }
}
