//! DWARF line tables, and the calls that an instruction was inlined through.

use addr2line::gimli;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Result, demangle, elf};

/// A line that the line tables name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// One function of an inline stack, and the line in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Demangled; empty if the debug information has no name.
    pub function: String,
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// Parts of the paths of the compiler's, ROCm's and Wavelift's own headers.
const LIBRARY_PATHS: [&str; 14] = [
    "/include/hip/",
    "/lib/clang/",
    "/include/c++/",
    "/include/x86_64-linux-gnu/",
    "/wavelift/include/",
    "include/wavelift/",
    "/include/rocprim/",
    "/include/hipcub/",
    "/include/thrust/",
    "/include/rocrand/",
    "/include/hiprand/",
    "/include/rocwmma/",
    "/include/sycl/",
    "/device-libs/",
];

/// Whether a source file is a header of the compiler, of ROCm or of Wavelift, and so not the user's.
pub fn is_library_file(path: &str) -> bool {
    // Ported projects keep their copy of the support headers in a folder of this name.
    let is_support_header = path.ends_with(".h") && path.rsplit('/').nth(1) == Some("wavelift");
    is_support_header || LIBRARY_PATHS.iter().any(|part| path.contains(part))
}

impl Frame {
    /// The frame to show for a stack: the user wants their own line, not the one inside
    /// `atomicAdd`. In a kernel that belongs to a library it is the outermost.
    pub fn users(stack: &[Self]) -> Option<&Self> {
        let own = stack.iter().find(|frame| !is_library_file(&frame.file));
        own.or(stack.last())
    }
}

type Context<'a> = addr2line::Context<gimli::EndianSlice<'a, gimli::LittleEndian>>;

/// The parsed debug information of one ELF file. Keep it to look up many addresses.
pub struct DebugInfo<'a> {
    /// `None` if it is damaged.
    context: Option<Context<'a>>,
    /// Start, length and mangled name.
    functions: Vec<(u64, u64, &'a str)>,
}

impl<'a> DebugInfo<'a> {
    /// Reads any 64-bit ELF file, such as a host program or a shared library.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        elf::parse_file(bytes).map(|file| Self::of(&file))
    }

    pub(crate) fn of(file: &elf::File<'a>) -> Self {
        let dwarf = gimli::Dwarf::load(|id| -> gimli::Result<_> {
            let section = file.section_by_name(id.name());
            let bytes = section.and_then(|section| section.data().ok());
            Ok(gimli::EndianSlice::new(
                bytes.unwrap_or_default(),
                gimli::LittleEndian,
            ))
        });
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let functions = symbols
            .filter(|symbol| symbol.kind() == object::SymbolKind::Text)
            .filter_map(|symbol| Some((symbol.address(), symbol.size(), symbol.name().ok()?)));
        Self {
            context: dwarf.and_then(Context::from_dwarf).ok(),
            functions: functions.collect(),
        }
    }

    /// The instruction's own frame first, then the calls that it was inlined through. Frames to
    /// which the compiler gave no line are left out, so it is empty without line tables.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        self.read_frames(address).unwrap_or_default()
    }

    /// Whether the instruction has a line of its own. One that the compiler moved may have none.
    pub fn has_line(&self, address: u64) -> bool {
        let location = |context: &Context| context.find_location(address).ok()??.line;
        self.context.as_ref().and_then(location).is_some()
    }

    /// The demangled name of the function that holds `address`, from the symbol table.
    pub fn function_at(&self, address: u64) -> Option<String> {
        let mut functions = self.functions.iter();
        let found = functions.find(|&&(start, len, _)| address.wrapping_sub(start) < len);
        found.map(|(.., name)| demangle(name))
    }

    fn read_frames(&self, address: u64) -> Option<Vec<Frame>> {
        let lookup = self.context.as_ref()?.find_frames(address);
        let (mut frames, mut stack) = (lookup.skip_all_loads().ok()?, Vec::new());
        while let Some(frame) = frames.next().ok()? {
            let name = frame
                .function
                .as_ref()
                .and_then(|name| name.raw_name().ok());
            // With line tables alone, a function that holds no inlined call has no entry.
            let function = || {
                name.map(|name| demangle(&name))
                    .or_else(|| self.function_at(address))
            };
            stack.extend(frame.location.and_then(|location| {
                Some(Frame {
                    file: location.file?.to_owned(),
                    line: location.line?,
                    function: function().unwrap_or_default(),
                })
            }));
        }
        Some(stack)
    }
}
