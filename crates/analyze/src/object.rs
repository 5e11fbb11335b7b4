//! One code object, indexed for finding kernels, functions and source lines.

use std::{
    cell::{OnceCell, RefCell},
    ops::Range,
};

use rustc_hash::FxHashMap;
use wavelift_arch::Target;
use wavelift_codeobj::{CodeObject, DebugInfo, Error, Frame, KernelMetadata, SymbolKind};
use wavelift_isa::KernelDescriptor;

use crate::Sources;

pub(crate) struct Object<'a> {
    pub target: Target,
    pub target_id: String,
    pub kernels: Vec<KernelMetadata>,
    pub sources: RefCell<Sources>,
    file: CodeObject<'a>,
    text: (u64, &'a [u8]),
    /// By address; empty if the symbol has no size.
    functions: Vec<Range<u64>>,
    variables: FxHashMap<&'a str, u64>,
    debug: OnceCell<DebugInfo<'a>>,
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8], target: Target) -> Result<Self, Error> {
        let file = CodeObject::parse(bytes)?;
        let (mut functions, mut variables) = (Vec::new(), FxHashMap::default());
        for symbol in file.symbols() {
            match symbol.kind {
                SymbolKind::Function => {
                    functions.push(symbol.address..symbol.address.saturating_add(symbol.len));
                }
                SymbolKind::Variable => drop(variables.insert(symbol.name, symbol.address)),
            }
        }
        functions.sort_unstable_by_key(|function| (function.start, function.end));
        // No sum of an address and an offset can overflow.
        let text = file.text().filter(|(address, _)| *address < 1 << 62);
        Ok(Self {
            target,
            target_id: file.target_id()?.to_string(),
            kernels: file.metadata()?.kernels,
            text: text.unwrap_or_default(),
            file,
            functions,
            variables,
            debug: OnceCell::new(),
            sources: RefCell::default(),
        })
    }

    /// A kernel's descriptor, and the address of its first instruction.
    pub fn descriptor(&self, kernel: &KernelMetadata) -> Result<(KernelDescriptor, u64), Error> {
        let found = self.variables.get(&*kernel.symbol).and_then(|&address| {
            let bytes = self.file.bytes_at(address, KernelDescriptor::SIZE as u64)?;
            let descriptor = KernelDescriptor::parse(self.target, bytes.as_array()?);
            let entry = address.wrapping_add_signed(descriptor.entry_offset);
            self.is_code(entry).then_some((descriptor, entry))
        });
        found.ok_or_else(|| {
            Error::Malformed(format!("`{}` is missing, or names no code", kernel.symbol))
        })
    }

    pub fn is_code(&self, address: u64) -> bool {
        address.wrapping_sub(self.text.0) < self.text.1.len() as u64
    }

    /// The function around `address`. Without a symbol, the code from there to the next one.
    pub fn routine_at(&self, address: u64) -> Range<u64> {
        if !self.is_code(address) {
            return 0..0;
        }
        let next = (self.functions).partition_point(|function| function.start <= address);
        let text_end = self.text.0 + self.text.1.len() as u64;
        let range = match self.functions[..next].last() {
            Some(function) if function.contains(&address) => function.clone(),
            _ => address..self.functions.get(next).map_or(text_end, |next| next.start),
        };
        range.start.max(self.text.0)..range.end.min(text_end)
    }

    pub fn text_in(&self, range: Range<u64>) -> &'a [u8] {
        let [start, end] = [range.start, range.end].map(|at| at.wrapping_sub(self.text.0) as usize);
        self.text.1.get(start..end).unwrap_or_default()
    }

    /// The inline stack of an instruction, innermost first.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let debug = self.debug.get_or_init(|| self.file.debug_info());
        let mut frames = debug.frames(address);
        frames.retain(|frame| frame.line > 0);
        frames
    }

    /// The user's file and line for an instruction, not those of an inlined header.
    pub fn line(&self, address: u64) -> Option<(String, u32)> {
        let frames = self.frames(address);
        Frame::users(&frames).map(|frame| (frame.file.clone(), frame.line))
    }
}
