//! The libraries that a project uses: said before building, installed before running, and named
//! in each verdict that they limit.

use std::{
    fs,
    path::Path,
    sync::{LazyLock, atomic::Ordering},
};

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use wavelift_arch::Target;
use wavelift_toolchain::{Availability, Library, RealLibraries};

use crate::{Context, Error, Result, RunOptions, Status, TargetResult};

/// A library that a program uses.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct LibraryUse {
    pub name: String,
    /// `runnable`, `compile-only` or `absent`.
    pub availability: String,
}

/// The libraries whose headers a project's sources include.
pub(crate) struct Named(Vec<&'static Library>);

/// What one build's programs run with.
pub(crate) struct Libraries {
    pub real: RealLibraries,
    used: Vec<(&'static Library, Availability)>,
}

/// The paths that a source includes, in any `#if` branch.
pub(crate) fn includes(text: &[u8]) -> impl Iterator<Item = &str> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m-u)^(?:\xEF\xBB\xBF)?[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)"#)
            .expect("it is valid")
    });
    let paths = INCLUDE.captures_iter(text).filter_map(|found| found.get(1));
    paths.filter_map(|path| str::from_utf8(path.as_bytes()).ok())
}

impl Named {
    /// Reads the sources and headers among `files`, and says what it found.
    pub fn announce(
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        targets: &[Target],
        run: Option<&RunOptions>,
        context: &Context,
    ) -> Self {
        let mut found = Vec::new();
        for file in files.into_iter().filter(|file| is_code(file.as_ref())) {
            // The compiler will say what is wrong with a file that cannot be read.
            let text = fs::read(file).unwrap_or_default();
            found.extend(reached_from(&text));
            found.extend(includes(&text).filter_map(Library::of_header));
        }
        let named: Vec<_> = Library::ALL.iter().filter(|l| found.contains(l)).collect();
        for &library in &named {
            let on = |&target: &Target| availability(library, target, run, context);
            let (runs, others): (Vec<_>, Vec<_>) = targets
                .iter()
                .partition(|t| on(t) == Availability::Runnable);
            let mut line = format!("library {}: ", library.name);
            line += &match (runs.first(), others.first()) {
                (None, Some(other)) => on(other).to_string(),
                (_, Some(other)) => format!("runnable ({} on {other})", on(other)),
                (_, None) => "runnable".to_owned(),
            };
            let megabytes = RealLibraries::download_megabytes(context.toolchain, &[library]);
            if run.is_some() && !runs.is_empty() && megabytes > 0 {
                line += &format!(
                    ", after a download of about {megabytes} MB if a program calls it (--no-download declines)"
                );
            }
            (context.progress)(&line);
        }
        Self(named)
    }

    /// Installs what `binaries` need in order to run, unless they are only being built.
    pub fn prepare(
        &self,
        binaries: impl IntoIterator<Item = impl AsRef<Path>>,
        target: Target,
        run: Option<&RunOptions>,
        context: &Context,
    ) -> Result<Libraries> {
        let mut linked = Vec::new();
        for binary in binaries {
            linked.extend(linked_by(&fs::read(binary).unwrap_or_default()));
        }
        let used: Vec<_> = Library::ALL
            .iter()
            .filter(|library| self.0.contains(library) || linked.contains(library))
            .map(|library| (library, availability(library, target, run, context)))
            .collect();
        linked
            .retain(|&library| run.is_some() && used.contains(&(library, Availability::Runnable)));
        let real = RealLibraries::get(context.toolchain, &linked);
        if context.interrupted.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(Libraries { real: real?, used })
    }
}

impl Libraries {
    /// Lists them in a result that has its status.
    pub fn note_in(&self, result: &mut TargetResult) {
        for &(library, availability) in &self.used {
            let name = library.name.to_owned();
            if result.status == Status::Passed && availability != Availability::Runnable {
                result.left_out.push(format!(
                    "code that calls {name}, which is {availability} and was not called"
                ));
            }
            let availability = availability.to_string();
            result.libraries.push(LibraryUse { name, availability });
        }
    }
}

/// Whether a file is a source or a header, by its name.
pub fn is_code(file: &Path) -> bool {
    wavelift_text::SourceKind::of(file).is_some()
}

fn availability(
    library: &Library,
    target: Target,
    run: Option<&RunOptions>,
    context: &Context,
) -> Availability {
    let is_declined = run.is_some_and(|run| !run.download_libraries)
        && RealLibraries::download_megabytes(context.toolchain, &[library]) > 0;
    match context.toolchain.availability_on(library, target) {
        Availability::Runnable if is_declined => Availability::CompileOnly,
        availability => availability,
    }
}

/// The libraries that a program or a shared library asks the loader for, or reaches through those.
pub fn linked_by(binary: &[u8]) -> Vec<&'static Library> {
    static FILE_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\x00(lib\w+\.so\.\d+)").expect("it is valid"));
    FILE_NAME
        .captures_iter(binary)
        .filter_map(|name| Library::of_file(str::from_utf8(&name[1]).ok()?))
        .chain(reached_from(binary))
        .collect()
}

/// The libraries behind the functions of others that a source or a binary names.
fn reached_from(text: &[u8]) -> impl Iterator<Item = &'static Library> {
    static SERVED: LazyLock<Vec<(&Library, Regex)>> = LazyLock::new(|| {
        let compiled = |library: &'static Library| {
            Some((library, Regex::new(library.serves?).expect("it is valid")))
        };
        Library::ALL.iter().filter_map(compiled).collect()
    });
    let reached = SERVED
        .iter()
        .filter(|(_, functions)| functions.is_match(text));
    reached.map(|&(library, _)| library)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rocsolver_is_wanted_only_by_the_functions_that_need_it() {
        let names =
            |binary: &[u8]| -> Vec<_> { linked_by(binary).iter().map(|l| l.name).collect() };
        assert_eq!(
            names(b"\0hipblasSgemm\0libhipblas.so.3\0libc.so.6\0"),
            ["hipBLAS"]
        );
        assert_eq!(
            names(b"\0hipblasDgetrfBatched\0libhipblas.so.3\0"),
            ["hipBLAS", "rocSOLVER"]
        );
    }
}
