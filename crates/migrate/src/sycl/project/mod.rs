//! What the rewriting of one file must know of all the others.

mod calls;
mod files;
mod own;

use std::collections::{HashMap, HashSet};

use self::calls::Calls;
pub use self::calls::{UNNAMED, node};
pub use self::files::Files;
pub use self::own::Own;
use super::outline::tokens::Tokens;
use super::outline::{Markers, Outline, Side};
use super::variables::{self, Globals};
use super::{barriers, includes, launch, support};
use crate::parallel;
use crate::symbols::Index;
use crate::syntax::{Kind, Source};
use crate::tree::Entry;

/// A source that CUDA's compiler sees, or that uses CUDA's headers.
pub struct Unit<'a> {
    /// Its place among the input's entries.
    pub number: usize,
    pub source: &'a Source,
    pub outline: Outline<'a>,
}

pub struct Project<'a> {
    pub units: Vec<Unit<'a>>,
    pub files: Files,
    pub markers: Markers<'a>,
    pub own: Own<'a>,
    /// The `__device__`, `__constant__`, `__managed__` and `__shared__` variables outside functions.
    pub globals: Globals<'a>,
    /// The functions and macros that device code uses.
    pub on_device: HashSet<&'a str>,
    /// Each kernel's parameter names, where it has just one list of them.
    pub kernels: HashMap<&'a str, Vec<&'a str>>,
    /// The device functions that are called from another source than their own.
    pub external: HashSet<&'a str>,
    /// The functions, macros and built-in names that lead to a warp operation, a barrier, a value
    /// that differs between threads, and dynamic shared memory.
    pub uses_lanes: HashSet<&'a str>,
    pub uses_barrier: HashSet<&'a str>,
    pub uses_thread: HashSet<&'a str>,
    pub uses_dynamic: HashSet<&'a str>,
    /// Whether every function on the way to dynamic shared memory can be given a parameter.
    pub passes_dynamic: bool,
    /// The aliases of CUDA's namespaces; the empty name holds those that `using namespace` opens.
    pub namespaces: HashSet<(&'a str, &'a str)>,
    /// Whether a macro pastes the names of vector types together, so that they must stay.
    pub pastes_vectors: bool,
    /// Whether `std::min` or `std::max` may be named without their namespace.
    pub opens_std: bool,
    words: HashSet<&'a str>,
}

/// The namespaces whose members have rows in the table.
pub const NAMESPACES: [&str; 3] = ["cooperative_groups", "thrust", "cub"];

const LANE_WORDS: [&str; 18] = [
    "__shfl",
    "__ballot",
    "__any",
    "__all",
    "__uni_",
    "__syncwarp",
    "__activemask",
    "__match_",
    "__reduce_",
    "warpSize",
    "tiled_partition",
    "thread_block_tile",
    "coalesced_",
    "WarpReduce",
    "WarpScan",
    "volatile",
    "asm",
    "__asm",
];
const THREAD_WORDS: [&str; 7] = [
    "threadIdx",
    "thread_rank",
    "thread_index",
    "meta_group_rank",
    "atomic",
    "__shfl",
    "asm",
];

impl<'a> Project<'a> {
    pub fn new(entries: &'a [Entry], index: &Index) -> Self {
        let files = Files::new(entries);
        let sources = entries.iter().enumerate().filter_map(|(number, entry)| {
            Some((
                number,
                entry.source().filter(|_| !support::is_header(entry))?,
            ))
        });
        let sources: Vec<_> = sources.collect();
        let roots = sources
            .iter()
            .filter(|&&(number, source)| is_cuda(&entries[number], source, number, index));
        let cuda = files.below(files.above(roots.map(|&(number, _)| number)));
        let sources: Vec<_> = sources
            .into_iter()
            .filter(|(number, _)| cuda.contains(number))
            .collect();
        let markers = markers(sources.iter().map(|&(_, source)| source));
        let units = parallel::map(sources.len(), |place| {
            let (number, source) = sources[place];
            Unit {
                number,
                source,
                outline: Outline::new(source, &markers),
            }
        });
        let words: HashSet<_> = units
            .iter()
            .flat_map(|unit| unit.source.names())
            .map(|(_, word)| word)
            .collect();
        let calls = Calls::new(&units);
        let users = |starts: &[&str]| {
            let words = words.iter().copied();
            calls.users(words.filter(|word| starts.iter().any(|start| word.starts_with(start))))
        };
        let functions = || {
            units
                .iter()
                .flat_map(|unit| unit.outline.functions.iter().map(move |one| (unit, one)))
        };
        let device = functions().filter(|(_, one)| !matches!(one.side, Side::Host | Side::Macro));
        let waiting = functions().filter(|(unit, one)| {
            let mut body = one.body.clone().unwrap_or_default();
            one.side != Side::Host && body.any(|token| barriers::is_barrier(unit, token))
        });
        let globals = Globals::new(&units, &files);
        let uses_dynamic = calls.users(variables::dynamic_users(&units));
        Self {
            own: Own::new(&units, &files, index),
            on_device: calls.used_by(device.map(|(unit, one)| node(unit.source, one))),
            kernels: kernels(&units),
            external: external(&units, &files),
            uses_lanes: users(&LANE_WORDS),
            uses_thread: users(&THREAD_WORDS),
            uses_barrier: calls.users(waiting.map(|(unit, one)| node(unit.source, one))),
            passes_dynamic: can_pass(&units, &uses_dynamic),
            namespaces: namespaces(&units),
            pastes_vectors: units.iter().any(|unit| pastes_vectors(unit.source)),
            opens_std: units.iter().any(|Unit { source, .. }| {
                source.names().any(|(token, word)| {
                    word == "std" && matches!(source.before(token, 1), "using" | "namespace")
                })
            }),
            uses_dynamic,
            globals,
            words,
            markers,
            files,
            units,
        }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether a launch of `name`, which need not be a kernel's own, may lead to one of `users`.
    pub fn may_reach(&self, name: &str, users: &HashSet<&str>) -> bool {
        let is_any = || self.kernels.keys().any(|kernel| users.contains(kernel));
        users.contains(name)
            || users.contains(UNNAMED)
            || (!self.kernels.contains_key(name) && is_any())
    }

    /// `base`, changed if the project has a name like it.
    pub fn fresh(&self, base: &str) -> String {
        let mut name = base.to_owned();
        while self.mentions(&name) {
            name.push('_');
        }
        name
    }
}

fn is_cuda(entry: &Entry, source: &Source, number: usize, index: &Index) -> bool {
    const SIGNS: [&str; 5] = [
        "__global__",
        "__device__",
        "__host__",
        "__CUDACC__",
        "__CUDA_ARCH__",
    ];
    let extension = entry.path.extension().unwrap_or_default();
    let is_foreign =
        |include: &crate::syntax::Include| !entry.local_includes.contains(&include.token);
    extension == "cu"
        || extension == "cuh"
        || source
            .includes()
            .filter(is_foreign)
            .any(|include| includes::library(include.path).is_some())
        || source.names().any(|(_, word)| SIGNS.contains(&word))
        || index
            .cuda_uses(number, source)
            .iter()
            .any(|(_, name)| name.library == "runtime")
}

fn markers<'a>(sources: impl Iterator<Item = &'a Source>) -> Markers<'a> {
    let mut macros = Vec::new();
    for source in sources {
        let short = source
            .macros()
            .filter(|definition| !source.has(definition.body.clone(), "{"));
        macros.extend(short.map(|definition| (source, definition)));
    }
    let [kernel, device, host] = ["__global__", "__device__", "__host__"].map(|keyword| {
        let mut names = HashSet::from([keyword]);
        // Aliases of aliases are rarely deeper than this.
        for _ in 0..3 {
            for (source, definition) in &macros {
                if source
                    .words(definition.body.clone())
                    .any(|word| names.contains(word))
                {
                    names.insert(source.text(definition.name));
                }
            }
        }
        names
    });
    Markers {
        kernel,
        device,
        host,
    }
}

fn kernels<'a>(units: &[Unit<'a>]) -> HashMap<&'a str, Vec<&'a str>> {
    let mut kernels: HashMap<_, Vec<_>> = HashMap::new();
    for Unit {
        source, outline, ..
    } in units
    {
        for kernel in outline
            .functions
            .iter()
            .filter(|one| one.side == Side::Kernel)
        {
            let names = kernel
                .parameters
                .clone()
                .filter(|token| outline.declared.contains(token));
            let known = kernels.entry(node(source, kernel)).or_default();
            if known.is_empty() {
                known.extend(names.map(|token| source.text(token)));
            }
        }
    }
    kernels
}

/// A device function that one file declares and another, which nothing includes, defines.
fn external<'a>(units: &[Unit<'a>], files: &Files) -> HashSet<&'a str> {
    let (mut declared, mut defined) = (HashSet::new(), Vec::new());
    let mut declarers: HashMap<_, Vec<_>> = HashMap::new();
    for unit in units {
        for function in &unit.outline.functions {
            let mut head = unit.source.words(function.head.clone());
            let is_local = head.any(|word| matches!(word, "static" | "inline" | "__forceinline__"));
            let name = super::qualifiers::link_name(unit.source, function);
            match (function.side, &function.body) {
                (Side::Host | Side::Macro, _) => {}
                (_, None) => declarers.entry(name).or_default().push(unit.number),
                _ if !is_local && !files.is_included(unit.number) => {
                    defined.push((name, unit.number))
                }
                _ => {}
            }
        }
    }
    for (name, file) in defined {
        if declarers
            .get(name)
            .is_some_and(|all| all.iter().any(|&other| other != file))
        {
            declared.insert(name);
        }
    }
    declared
}

/// Whether each of `users` is a device function that is only ever declared, called or launched.
fn can_pass(units: &[Unit], users: &HashSet<&str>) -> bool {
    let mut functions = HashSet::new();
    for Unit {
        source, outline, ..
    } in units
    {
        for function in outline
            .functions
            .iter()
            .filter(|one| users.contains(node(source, one)))
        {
            let is_pasted = function.name.is_some_and(|name| {
                source.before(name, 1) == "##" || outline.is_macro_parameter(name)
            });
            match function.side {
                Side::Host => {}
                Side::Device | Side::Kernel if function.name.is_some() && !is_pasted => {
                    functions.insert(node(source, function));
                }
                _ => return false,
            }
        }
    }
    units.iter().all(
        |Unit {
             source, outline, ..
         }| {
            let launches: Vec<_> = launch::find(source).collect();
            let is_indirect = |one: &launch::Launch| {
                let name = one.name(source);
                one.configuration.len() > 2
                    && (outline.is_macro_parameter(name) || source.has(one.kernel.clone(), "##"))
            };
            let uses = source.names().filter(|(_, word)| functions.contains(word));
            !launches.iter().any(is_indirect)
                && uses.map(|(token, _)| token).all(|token| {
                    source.call_after(token).is_some()
                        || outline.local(token).is_some()
                        || source.before(token, 2).starts_with("cudaFunc")
                        || launches.iter().any(|one| one.kernel.contains(&token))
                })
        },
    )
}

fn namespaces<'a>(units: &[Unit<'a>]) -> HashSet<(&'a str, &'a str)> {
    let mut found = HashSet::from(NAMESPACES.map(|name| (name, name)));
    for Unit { source, .. } in units {
        for (token, name) in source.names().filter(|(_, name)| NAMESPACES.contains(name)) {
            if let Some(start) = super::names::namespace_statement(source, token) {
                let is_alias = source.text(start) == "namespace";
                found.insert((if is_alias { source.text(start + 1) } else { "" }, name));
            }
        }
    }
    found
}

pub fn pastes_vectors(source: &Source) -> bool {
    let mut pastes = source
        .macros()
        .flat_map(|definition| definition.body)
        .filter(|&token| source.text(token) == "##");
    pastes.any(|token| {
        let (before, after) = (source.before(token, 1), source.text(token + 1));
        let is_element = source.is(token - 1, Kind::Name)
            && !super::table::rows_for(&format!("{before}4")).is_empty();
        before.starts_with("make_")
            || is_element
            || (matches!(after, "2" | "3" | "4") && source.text(token + 2) != "##")
    })
}
