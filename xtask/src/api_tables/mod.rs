//! Derives the migrator's table of names from the real CUDA and ROCm headers.
//!
//! CUDA's headers say which names exist. A counterpart is proposed by hipify-perl or by the
//! library's prefix rule, and is kept only if the preprocessed ROCm headers declare it.

mod headers;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use self::headers::{Declared, declarations, without_prose, words};
use crate::repository;

const TABLES: &str = "crates/migrate/tables";
const SUPPORT: &str = "include/wavelift";

#[derive(clap::Args)]
pub struct Args {
    /// The CUDA toolkit's include folder, with the libraries' headers
    #[arg(long)]
    cuda_include: PathBuf,
    /// The hipify-perl script
    #[arg(long)]
    hipify: PathBuf,
    /// Fail if the table is stale, and leave it as it is
    #[arg(long)]
    check: bool,
    /// A HIP compiler that finds ROCm's library headers, such as `wavelift cc -I DIR`
    #[arg(last = true, required = true)]
    compiler: Vec<String>,
}

struct Library {
    name: String,
    pattern: Regex,
    /// CUDA's prefixes, each with HIP's.
    prefixes: Vec<(String, String)>,
    declared: Declared,
}

pub fn run(args: &Args) -> Result<()> {
    let libraries = libraries(&args.cuda_include)?;
    let hip_text = preprocess_rocm(&args.compiler)?;
    let hip = Hip {
        names: words(&hip_text),
        functions: declarations(&hip_text),
        support: support_names()?,
    };
    let proposals = hipify_pairs(&read(&args.hipify)?)?;

    let mut owners: BTreeMap<&str, &Library> = BTreeMap::new();
    for library in &libraries {
        for name in library
            .declared
            .keys()
            .filter(|name| library.pattern.is_match(name) && *name != "__declspec")
        {
            owners.entry(name).or_insert(library);
        }
    }
    // Names of other CUDA versions than the one at hand.
    for name in proposals.keys() {
        if let Some(library) = libraries
            .iter()
            .find(|library| library.pattern.is_match(name))
        {
            owners.entry(name).or_insert(library);
        }
    }
    let mut rows: Vec<_> = owners
        .iter()
        .map(|(name, library)| hip.row(library, name, proposals.get(*name)))
        .collect();
    rows.sort();
    let table = format!(
        "# Written by `cargo xtask api-tables`; corrections go in adapted.tsv.\n\
         # Many counterparts were proposed by AMD's HIPIFY (MIT licence).\n\
         # library, CUDA name, HIP name, support header, note\n{}",
        rows.concat()
    );

    for row in rows_of("adapted.tsv")? {
        let exists = match row.get(3).filter(|header| *header != "-") {
            Some(header) => {
                words(&read(&repository().join(SUPPORT).join(header))?).contains(&row[2])
            }
            None => {
                ["-", "__HIPCC_RTC__"].contains(&row[2].as_str())
                    || hip.support.contains_key(&row[2])
                    || hip.names.contains(&row[2])
            }
        };
        ensure!(
            exists,
            "adapted.tsv maps {} to {}, which does not exist",
            row[1],
            row[2]
        );
    }
    check_coverage(&proposals, &owners, &hip)?;
    let path = repository().join(TABLES).join("names.tsv");
    if args.check {
        ensure!(
            read(&path)? == table,
            "{} is stale; run this without --check",
            path.display()
        );
        return Ok(());
    }
    fs::write(&path, table).with_context(|| format!("cannot write {}", path.display()))
}

/// Each name that hipify-perl changes has a row, or is defined by a support header.
fn check_coverage(
    proposals: &BTreeMap<String, String>,
    derived: &BTreeMap<&str, &Library>,
    hip: &Hip,
) -> Result<()> {
    // These are Caffe2's names, not CUDA's.
    const FOREIGN: [&str; 4] = [
        "CUDAContext",
        "REGISTER_CUDA_OPERATOR",
        "REGISTER_CUDA_OPERATOR_CREATOR",
        "cuda_stream",
    ];
    let written = [rows_of("adapted.tsv")?, rows_of("cutensor.tsv")?].concat();
    let missing: Vec<_> = (proposals.iter())
        .filter(|(cuda, proposal)| cuda != proposal && !FOREIGN.contains(&cuda.as_str()))
        .map(|(cuda, _)| cuda)
        .filter(|cuda| !derived.contains_key(cuda.as_str()) && !hip.support.contains_key(*cuda))
        .filter(|cuda| written.iter().all(|row| row[1] != **cuda))
        .collect();
    ensure!(
        missing.is_empty(),
        "hipify-perl maps names that the tables lack: {missing:?}"
    );
    Ok(())
}

struct Hip {
    names: BTreeSet<String>,
    functions: Declared,
    /// Each word of the support headers, with the first header that has it.
    support: BTreeMap<String, String>,
}

impl Hip {
    fn row(&self, library: &Library, cuda: &str, proposal: Option<&String>) -> String {
        let arities = |hip: &str| {
            let sides = [library.declared.get(cuda)?, self.functions.get(hip)?];
            let [ours, theirs] = sides.map(BTreeSet::last);
            sides[0].is_disjoint(sides[1]).then_some((ours?, theirs?))
        };
        let by_rule = library.prefixes.iter().find_map(|(from, to)| {
            let hip = format!("{to}{}", cuda.strip_prefix(from)?);
            (self.names.contains(&hip) && (from == to || arities(&hip).is_none())).then_some(hip)
        });
        // A few of hipify's spellings differ from the headers' in case.
        let declared = |hip: &String| {
            self.names.get(hip).or_else(|| {
                self.names
                    .iter()
                    .find(|name| name.eq_ignore_ascii_case(hip) && hip != cuda)
            })
        };
        let hip = proposal.and_then(declared).cloned().or(by_rule);
        let is_kept = library.prefixes.iter().any(|(from, to)| from == to);
        let rest = match (hip, self.support.get(cuda).filter(|_| is_kept)) {
            (Some(hip), _) => match arities(&hip).filter(|_| hip != cuda) {
                Some((ours, theirs)) => {
                    format!("{hip}\t-\tHIP's has {theirs} parameters where CUDA's has {ours}.")
                }
                None => hip,
            },
            (None, Some(header)) => format!("{cuda}\t{header}"),
            (None, None) => "-".to_owned(),
        };
        format!("{}\t{cuda}\t{rest}\n", library.name)
    }
}

fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn rows_of(table: &str) -> Result<Vec<Vec<String>>> {
    let text = read(&repository().join(TABLES).join(table))?;
    let rows = text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(rows
        .map(|line| line.split('\t').map(str::to_owned).collect())
        .collect())
}

fn libraries(include: &Path) -> Result<Vec<Library>> {
    let library = |row: Vec<String>| {
        let [name, pattern, prefixes, headers] = &row[..] else {
            anyhow::bail!("libraries.tsv: {row:?} needs four columns")
        };
        let headers = headers.split(' ').filter(|header| *header != "-");
        let text = headers
            .map(|header| read(&include.join(header)))
            .collect::<Result<String>>()?;
        let prefixes = prefixes.split(' ').filter_map(|rule| rule.split_once('>'));
        Ok(Library {
            name: name.clone(),
            pattern: Regex::new(&format!("^(?:{pattern})"))?,
            prefixes: prefixes
                .map(|(from, to)| (from.to_owned(), to.to_owned()))
                .collect(),
            declared: declarations(&without_prose(&text)?),
        })
    };
    rows_of("libraries.tsv")?.into_iter().map(library).collect()
}

/// Every ROCm header that the table of headers names, preprocessed with its macros kept. This
/// also proves that those headers exist.
fn preprocess_rocm(compiler: &[String]) -> Result<String> {
    let behind_support_headers = [
        "hip/hip_runtime.h",
        "hip/hip_fp16.h",
        "hip/hip_bf16.h",
        "hip/hip_fp8.h",
        "hip/hip_gl_interop.h",
        "hip/hiprtc.h",
        "hipblas/hipblas.h",
    ];
    let mut includes = Vec::from(behind_support_headers.map(str::to_owned));
    let headers = rows_of("headers.tsv")?
        .into_iter()
        .filter(|row| row[0] != "cutensor")
        .map(|mut row| row.swap_remove(2));
    includes.extend(
        headers.filter(|hip| hip != "-" && !hip.starts_with("wavelift/") && !hip.ends_with('*')),
    );
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("all.hip");
    fs::write(
        &source,
        includes
            .iter()
            .map(|header| format!("#include <{header}>\n"))
            .collect::<Vec<_>>()
            .concat(),
    )?;
    let output = Command::new(&compiler[0])
        .args(&compiler[1..])
        .args([
            "--offload-arch=gfx942",
            "--cuda-device-only",
            "-E",
            "-dD",
            "-P",
            "-o",
            "-",
        ])
        .arg(&source)
        .output()
        .with_context(|| format!("cannot run {}", compiler[0]))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn support_names() -> Result<BTreeMap<String, String>> {
    let mut headers = fs::read_dir(repository().join(SUPPORT))?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<Result<Vec<_>>>()?;
    headers.retain(|header| repository().join(SUPPORT).join(header).is_file());
    headers.sort();
    let mut names = BTreeMap::new();
    for header in headers {
        for word in words(&without_prose(&read(
            &repository().join(SUPPORT).join(&header),
        )?)?) {
            names
                .entry(word)
                .or_insert_with(|| header.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

/// The renamings for HIP's portable libraries, and MIOpen's for cuDNN.
fn hipify_pairs(script: &str) -> Result<BTreeMap<String, String>> {
    let pair = Regex::new(r#"subst\("(\w+)", "(\w+)""#)?;
    let mut pairs = BTreeMap::new();
    for (section, prefix) in [("simple", ""), ("experimental", ""), ("MIOpen", "cudnn")] {
        let body = script
            .split(&format!("\nsub {section}Substitutions"))
            .nth(1);
        let body = body
            .and_then(|rest| rest.split("\nsub ").next())
            .context("this is not hipify-perl")?;
        let found = pair
            .captures_iter(body)
            .filter(|pair| pair[1].to_lowercase().starts_with(prefix));
        // hipify proposes gfx942's FNUZ formats of fp8, whose bits mean other numbers than CUDA's.
        let as_cuda = |hip: &str| hip.replace("_FNUZ", "").replace("_fnuz", "");
        pairs.extend(found.map(|pair| (pair[1].to_owned(), as_cuda(&pair[2]))));
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_support_headers_can_be_read() {
        let names = super::support_names().unwrap();
        assert_eq!(names["waveliftCtxEnablePeerAccess"], "driver.h");
    }
}
