//! One file in and one file out, for scripts that were written for hipify-perl.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use wavelift_diagnostic::Finding;

use crate::edit::Edits;
use crate::outcome::Outcome;
use crate::syntax::{Kind, Source};
use crate::tree::{self, Input, Reading, SUPPORT_FOLDER};
use crate::{Error, Options, hip};

/// Where [`hipify`] puts each migrated text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum HipifyOutput {
    /// Nowhere. It is returned with the support headers that it needs written into it.
    #[default]
    Text,
    /// Into this file, with the support folder beside it.
    File(PathBuf),
    /// Into the source itself. The original stays as `NAME.prehip`, which a later run starts from.
    InPlace,
}

/// One file that [`hipify`] migrated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hipified {
    /// The migrated text.
    pub text: Vec<u8>,
    /// How many lines the original has.
    pub lines: usize,
    /// How often each name or header became each other.
    pub renames: BTreeMap<(String, String), usize>,
    /// What was left as it is, or needs a look.
    pub findings: Vec<Finding>,
}

/// Migrates each of `files`, whatever its name, and none of the headers that they include.
///
/// With `launch_macro`, `<<<…>>>` becomes `hipLaunchKernelGGL`.
pub fn hipify(
    files: &[PathBuf],
    output: &HipifyOutput,
    launch_macro: bool,
) -> Result<Vec<Hipified>, Error> {
    let mut reading = Reading::default();
    let mut paths = Vec::new();
    for file in files {
        let path = tree::locate(file).map_err(Error::reading(file))?;
        if !path.is_file() {
            return Err(Error::Invalid {
                path: file.clone(),
                cause: "it is not a file; name the files one by one, or use `wavelift migrate`"
                    .to_owned(),
            });
        }
        let from = Some(backup(&path))
            .filter(|old| matches!(output, HipifyOutput::InPlace) && old.exists());
        reading
            .sources
            .insert(path.clone(), from.unwrap_or(path.clone()));
        paths.push(path);
    }
    let mut input = Input::read(files, &reading, &Options::default())?;
    let root = paths
        .iter()
        .map(|path| path.with_file_name(""))
        .reduce(|root, next| tree::shared_folder(&root, &next).to_owned());
    let root = root.ok_or(Error::NoInput)?;
    for entry in &mut input.entries {
        entry.relative = match (output, entry.path.strip_prefix(&root)) {
            (HipifyOutput::InPlace, Ok(relative)) => relative.to_owned(),
            _ => PathBuf::new(),
        };
    }
    let ported = hip::port(&input);
    let (mut all, mut headers) = (Vec::new(), Vec::new());
    for path in &paths {
        let number = input.entries.partition_point(|entry| entry.path < *path);
        let (entry, file) = (&input.entries[number], &ported.files[number]);
        let original = match entry.bytes() {
            Some(bytes) => bytes.to_vec(),
            None => fs::read(&reading.sources[path]).map_err(Error::reading(path))?,
        };
        let mut renames = BTreeMap::new();
        for (bytes, text) in &file.edits {
            let [old, new] = [&original[bytes.clone()], text]
                .map(|text| String::from_utf8_lossy(text).into_owned());
            if !old.is_empty() && old != new && !new.contains(' ') {
                *renames.entry((old, new)).or_default() += 1;
            }
        }
        let mut text = file.text.clone().unwrap_or(original.clone());
        if launch_macro {
            text = with_launch_macro(&Source::new(text));
        }
        let source = Source::new(text);
        headers.extend(
            source
                .includes()
                .filter_map(|include| support_header(include.path)),
        );
        let text = match output {
            HipifyOutput::Text => with_support_inside(&source),
            _ => source.bytes,
        };
        let unread = input
            .findings
            .iter()
            .filter(|one| one.file.as_ref() == Some(&entry.shown));
        let findings = unread
            .chain(&file.findings)
            .cloned()
            .chain(crate::damage::check(entry))
            .collect();
        let lines = original.iter().filter(|&&byte| byte == b'\n').count();
        all.push((
            original,
            Hipified {
                text,
                lines,
                renames,
                findings,
            },
        ));
    }
    let folder = match output {
        HipifyOutput::Text => return Ok(all.into_iter().map(|(_, one)| one).collect()),
        HipifyOutput::File(path) => path.with_file_name(""),
        HipifyOutput::InPlace => root,
    };
    let kept = write_support(&folder, headers)?;
    all[0].1.findings.extend(kept);
    for (path, (original, one)) in paths.iter().zip(&all) {
        let write = |path: &Path, text| tree::replace(path, text).map_err(Error::changing(path));
        match output {
            HipifyOutput::File(path) => write(path, &one.text)?,
            _ if backup(path).exists() => write(path, &one.text)?,
            _ => write(&backup(path), original).and_then(|()| write(path, &one.text))?,
        }
    }
    Ok(all.into_iter().map(|(_, one)| one).collect())
}

fn backup(path: &Path) -> PathBuf {
    path.with_added_extension("prehip")
}

fn support_header(path: &[u8]) -> Option<&'static str> {
    let (_, name) = str::from_utf8(path)
        .ok()?
        .rsplit_once(&format!("{SUPPORT_FOLDER}/"))?;
    hip::support_header(name)
}

fn write_support(folder: &Path, headers: Vec<&'static str>) -> Result<Vec<Finding>, Error> {
    let support = hip::support_closure(headers).into_iter();
    let mut outcome = Outcome {
        added: support.map(|(path, text)| (path, text.into())).collect(),
        ..Outcome::default()
    };
    outcome.keep_support_in(folder);
    for (relative, text) in outcome.added {
        let path = folder.join(relative);
        if !path.exists() {
            fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| tree::replace(&path, &text))
                .map_err(Error::changing(&path))?;
        }
    }
    Ok(outcome.findings)
}

/// Nobody knows where standard output ends up, so it must need no file beside it.
fn with_support_inside(source: &Source) -> Vec<u8> {
    let mut edits = Edits::new(&source.bytes);
    for include in source.includes() {
        let directive = source
            .directive_at(include.token)
            .filter(|one| source.keyword(one) == "include");
        if let (Some(header), Some(directive)) = (support_header(include.path), directive) {
            // The compiler's messages go on counting the lines as if the header were not there.
            let line = source.line(directive.end) + 1;
            let text = format!("{}#line {line}", expand(header, &mut Vec::new()));
            edits.replace(
                source.span_of(directive.start..include.token + 1),
                text.replace('\n', source.newline()),
            );
        }
    }
    edits.render(0..source.bytes.len())
}

/// `seen` headers are left out: each is first included where everything that follows can see it.
fn expand(header: &'static str, seen: &mut Vec<&'static str>) -> String {
    if seen.contains(&header) {
        return String::new();
    }
    seen.push(header);
    let own = hip::support_closure([header])
        .into_iter()
        .find(|(path, _)| path.ends_with(header));
    let lines = own
        .into_iter()
        .flat_map(|(_, text)| text.split_inclusive('\n'));
    let lines = lines.map(|line| {
        let name = line
            .strip_prefix("#include \"")
            .and_then(|rest| rest.split('"').next());
        name.and_then(hip::support_header)
            .map_or(line.to_owned(), |name| expand(name, seen))
    });
    lines.collect()
}

fn with_launch_macro(source: &Source) -> Vec<u8> {
    let mut edits = Edits::new(&source.bytes);
    let is_chevron =
        |token: usize, bracket| (token..token + 3).all(|part| source.text(part) == bracket);
    for open in (1..source.tokens.len())
        .filter(|&token| is_chevron(token, "<") && source.before(token, 1) != "operator")
    {
        let mut statement =
            (open + 3..source.tokens.len()).take_while(|&token| source.text(token) != ";");
        let close =
            statement.find(|&token| is_chevron(token, ">") && source.text(token + 3) == "(");
        let (Some(start), Some(close)) = (kernel_start(source, open), close) else {
            continue;
        };
        let given = source.split(open + 3..close, ",").len();
        // A comma between template arguments would be counted, so such a launch stays as it is.
        if !(2..=4).contains(&given) || (open + 3..close).any(|token| source.text(token) == "<") {
            continue;
        }
        let arguments = if source.text(close + 4) == ")" {
            ""
        } else {
            ", "
        };
        edits.insert(source.span(start).start, "hipLaunchKernelGGL((");
        edits.replace(source.span_of(open..open + 3), "), ");
        edits.replace(
            source.span_of(close..close + 4),
            format!("{}{arguments}", ", 0".repeat(4 - given)),
        );
    }
    edits.render(0..source.bytes.len())
}

/// The first token of the `space::name<arguments>` that ends before `end`.
fn kernel_start(source: &Source, end: usize) -> Option<usize> {
    let mut token = end;
    loop {
        let mut depth = 0;
        while depth > 0 || source.before(token, 1) == ">" {
            token = token.checked_sub(1)?;
            match source.text(token) {
                ">" => depth += 1,
                "<" => depth -= 1,
                ";" => return None,
                _ => {}
            }
        }
        token = token
            .checked_sub(1)
            .filter(|&name| source.is(name, Kind::Name))?;
        let is_global =
            source.span(token.saturating_sub(2)).end < source.span(token.saturating_sub(1)).start;
        match source.before(token, 1) {
            "::" if is_global => return Some(token - 1),
            "::" | "##" => token -= 1,
            "." | "->" => return None,
            _ => return Some(token),
        }
    }
}
