//! One code object: an ELF shared object for one GPU target.

use object::{
    LittleEndian as Le, Object, ObjectSection, elf,
    read::elf::{ElfFile64, FileHeader, ProgramHeader, Rela, SectionHeader, Sym},
};
use wavelift_arch::Target;

use crate::{DebugInfo, Error, Frame, Metadata, Result, SourceLine, TargetId, slice};

/// A code object whose segments span more is refused. Zeroed variables count, though they take no
/// room in the file.
pub const MAX_LOADED_BYTES: u64 = 64 << 30;

pub(crate) type File<'a> = ElfFile64<'a, Le>;

/// A checked view of a code object. Addresses are relative to where it is loaded.
pub struct CodeObject<'a> {
    file: File<'a>,
    segments: Vec<Segment<'a>>,
    file_len: usize,
}

/// A part of the loaded image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    pub address: u64,
    /// Whatever exceeds `bytes` is zero.
    pub len: u64,
    pub bytes: &'a [u8],
    pub is_writable: bool,
    pub is_executable: bool,
}

/// A named address, counted from where the object is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Mangled. A kernel's code is `NAME`, and its descriptor is the variable `NAME.kd`.
    pub name: &'a str,
    pub kind: SymbolKind,
    pub address: u64,
    pub len: u64,
}

/// What a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Variable,
}

fn malformed(error: object::Error) -> Error {
    Error::Malformed(error.to_string())
}

/// Any 64-bit ELF file, with truncation told apart from other damage.
pub(crate) fn parse_file(bytes: &[u8]) -> Result<File<'_>> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(Error::UnknownFormat);
    }
    slice(bytes, 0, 64, "the ELF header")?;
    let header = elf::FileHeader64::<Le>::parse(bytes).map_err(malformed)?;
    slice(bytes, 0, section_table_end(header), "the section table")?;
    File::parse(bytes).map_err(malformed)
}

fn section_table_end(header: &elf::FileHeader64<Le>) -> u64 {
    let len = u64::from(header.e_shnum(Le)) * u64::from(header.e_shentsize(Le));
    header.e_shoff(Le).saturating_add(len)
}

pub(crate) fn is_amdgpu(file: &File) -> bool {
    file.elf_header().e_machine(Le) == elf::EM_AMDGPU
}

impl<'a> CodeObject<'a> {
    /// Checks the headers of the code object that `bytes` starts with.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = parse_file(bytes)?;
        let header = file.elf_header();
        if !is_amdgpu(&file) {
            return Err(Error::Unsupported("an ELF file for another machine".into()));
        }
        if header.e_type(Le) != elf::ET_DYN {
            return Err(Error::Unsupported(
                "a code object that is not linked".into(),
            ));
        }
        let version = u32::from(header.e_ident.abi_version) + 2;
        if !(4..=6).contains(&version) {
            return Err(Error::Unsupported(format!("code object version {version}")));
        }
        let mut file_len = section_table_end(header);
        for section in file.elf_section_table().iter() {
            if let Some((offset, len)) = section.file_range(Le) {
                slice(bytes, offset, len, "a section")?;
                file_len = file_len.max(offset + len);
            }
        }
        let mut segments = Vec::new();
        for header in file.elf_program_headers() {
            let (offset, len) = header.file_range(Le);
            let bytes = slice(bytes, offset, len, "a segment")?;
            file_len = file_len.max(offset + len);
            if header.p_type(Le) == elf::PT_LOAD {
                segments.push(Segment::new(header, bytes)?);
            }
        }
        Ok(Self {
            file,
            segments,
            file_len: file_len as usize,
        })
    }

    /// Where the file ends, for an image that came without a length.
    pub fn file_len(&self) -> usize {
        self.file_len
    }

    /// Parses the metadata note, so call it once.
    pub fn metadata(&self) -> Result<Metadata> {
        let mut merged: Option<Metadata> = None;
        for header in self.file.elf_program_headers() {
            let Some(mut notes) = header.notes(Le, self.file.data()).map_err(malformed)? else {
                continue;
            };
            while let Some(note) = notes.next().map_err(malformed)? {
                const NT_AMDGPU_METADATA: u32 = 32;
                if note.name() == b"AMDGPU" && note.n_type(Le).0 == NT_AMDGPU_METADATA {
                    // Linking several objects leaves one note for each.
                    let metadata = Metadata::parse(note.desc())?;
                    match &mut merged {
                        Some(merged) => merged.append(metadata),
                        None => merged = Some(metadata),
                    }
                }
            }
        }
        merged.ok_or_else(|| Error::Malformed("it has no AMDGPU metadata note".into()))
    }

    /// The target in the ELF header, which is what the real loader trusts.
    pub fn target_id(&self) -> Result<TargetId> {
        let flags = self.file.elf_header().e_flags(Le).0;
        let is_it = |target: &Target| target.facts().elf_machine == flags as u8;
        let processor = match flags & 0xff {
            _ if let Some(target) = Target::ALL.into_iter().find(is_it) => target.name(),
            0x53 => "gfx10-3-generic",
            0x54 => "gfx11-generic",
            0x59 => "gfx12-generic",
            0x5f => "gfx9-4-generic",
            _ => return Ok(TargetId::parse(&self.metadata()?.target)),
        };
        // 0 is unsupported, 1 any, 2 off and 3 on.
        let feature = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        Ok(TargetId {
            processor: processor.to_owned(),
            xnack: feature(8),
            sramecc: feature(10),
        })
    }

    pub fn segments(&self) -> &[Segment<'a>] {
        &self.segments
    }

    /// The address and the bytes of the `.text` section.
    pub fn text(&self) -> Option<(u64, &'a [u8])> {
        let section = self.file.section_by_name(".text")?;
        Some((section.address(), section.data().ok()?))
    }

    /// The file's bytes for an address range, before relocation.
    pub fn bytes_at(&self, address: u64, len: u64) -> Option<&'a [u8]> {
        self.segments.iter().find_map(|segment| {
            slice(
                segment.bytes,
                address.checked_sub(segment.address)?,
                len,
                "",
            )
            .ok()
        })
    }

    /// Whether [`Self::symbols`] lacks those that are not exported.
    pub fn is_stripped(&self) -> bool {
        self.file.elf_symbol_table().is_empty()
    }

    /// Defined functions and variables; only the exported ones if the file is stripped.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'a>> + '_ {
        let table = match self.file.elf_symbol_table() {
            table if table.is_empty() => self.file.elf_dynamic_symbol_table(),
            table => table,
        };
        let defined = table.iter().filter(|symbol| !symbol.is_undefined(Le));
        defined.filter_map(|symbol| {
            Some(Symbol {
                name: str::from_utf8(symbol.name(Le, table.strings()).ok()?).ok()?,
                kind: match symbol.st_type() {
                    elf::STT_FUNC => SymbolKind::Function,
                    elf::STT_OBJECT => SymbolKind::Variable,
                    _ => return None,
                },
                address: symbol.st_value(Le),
                len: symbol.st_size(Le),
            })
        })
    }

    /// The source lines of an instruction: its own first, then the calls that it was inlined
    /// through. Empty without line tables.
    pub fn source_lines(&self, address: u64) -> Vec<SourceLine> {
        let frames = self.debug_info().frames(address).into_iter();
        let line = |Frame { file, line, .. }| SourceLine { file, line };
        frames.map(line).collect()
    }

    /// Parses the line tables, for inline stacks with the names of their functions.
    pub fn debug_info(&self) -> DebugInfo<'a> {
        DebugInfo::of(&self.file)
    }

    /// How much memory [`Self::load`] needs.
    pub fn loaded_len(&self) -> u64 {
        let ends = self.segments.iter().map(|s| s.address + s.len);
        ends.max().unwrap_or(0)
    }

    /// Copies the segments into `memory`, which is zeroed and [`Self::loaded_len`] long, and
    /// relocates them for the device address `base`.
    pub fn load(&self, base: u64, memory: &mut [u8]) -> Result<()> {
        let mut write = |address: u64, bytes: &[u8]| {
            let rest = memory.get_mut(address as usize..);
            rest.and_then(|rest| rest.get_mut(..bytes.len()))
                .map(|place| place.copy_from_slice(bytes))
                .ok_or_else(|| Error::Malformed("a relocation is outside the image".into()))
        };
        for segment in &self.segments {
            write(segment.address, segment.bytes)?;
        }
        let symbols = self.file.elf_dynamic_symbol_table();
        for section in self.file.elf_section_table().iter() {
            let relocations = section.rela(Le, self.file.data()).map_err(malformed)?;
            let Some((relocations, _)) = relocations.filter(|(_, link)| *link == symbols.section())
            else {
                continue;
            };
            for relocation in relocations {
                let symbol = match relocation.symbol(Le, false) {
                    None => base,
                    Some(index) => match symbols.symbol(index).map_err(malformed)? {
                        symbol if !symbol.is_undefined(Le) => {
                            base.wrapping_add(symbol.st_value(Le))
                        }
                        symbol if symbol.is_weak() => 0,
                        symbol => {
                            let name = symbol.name(Le, symbols.strings()).map_err(malformed)?;
                            let name = crate::demangle(&String::from_utf8_lossy(name));
                            return Err(Error::UndefinedSymbol(name));
                        }
                    },
                };
                let value = symbol.wrapping_add_signed(relocation.r_addend(Le));
                let bytes = relocated_bytes(relocation.r_type(Le, false).0)?;
                write(relocation.r_offset(Le), &value.to_le_bytes()[bytes])?;
            }
        }
        Ok(())
    }
}

/// Which bytes of an address a dynamic relocation stores.
fn relocated_bytes(kind: u32) -> Result<std::ops::Range<usize>> {
    const NONE: u32 = 0;
    const ABS32_LO: u32 = 1;
    const ABS32_HI: u32 = 2;
    const ABS64: u32 = 3;
    const ABS32: u32 = 6;
    const RELATIVE64: u32 = 13;
    match kind {
        NONE => Ok(0..0),
        ABS32_LO | ABS32 => Ok(0..4),
        ABS32_HI => Ok(4..8),
        ABS64 | RELATIVE64 => Ok(0..8),
        _ => Err(Error::Unsupported(format!("relocation type {kind}"))),
    }
}

impl<'a> Segment<'a> {
    fn new(header: &elf::ProgramHeader64<Le>, bytes: &'a [u8]) -> Result<Self> {
        let (address, len) = (header.p_vaddr(Le), header.p_memsz(Le));
        if len < bytes.len() as u64 {
            return Err(Error::Malformed(
                "a segment is smaller than its data".into(),
            ));
        }
        let end = address.saturating_add(len);
        if end > MAX_LOADED_BYTES {
            return Err(Error::TooLarge {
                what: "the loaded code object",
                bytes: end,
                limit: MAX_LOADED_BYTES,
            });
        }
        Ok(Self {
            address,
            len,
            bytes,
            is_writable: header.p_flags(Le).contains(elf::PF_W),
            is_executable: header.p_flags(Le).contains(elf::PF_X),
        })
    }
}
