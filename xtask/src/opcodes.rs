//! Writes the decoder's opcode table by probing LLVM's disassembler.
//!
//! For every number of every encoding it first looks for fields that make a valid instruction.
//! Then it changes one field at a time, and sees which operand of the text changes.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result, ensure};
use wavelift_arch::{Generation, Target, WaveSize};
use wavelift_isa::{
    Class, Opcode, Slot,
    layout::{Encoding, Field, Layout},
};

use crate::llvm::Mc;

const HEADER: &str = "\
# Written by `cargo xtask opcodes` from the answers of LLVM's disassembler. Do not edit.
# targets encoding sample name field:class[dwords]... modifier&bits...
";

const MODIFIERS: [Field; 7] = {
    use Field::*;
    [Neg, Abs, NegHi, OpSel, OpSelHi, Clamp, Omod]
};

#[derive(clap::Args)]
pub struct Args {
    /// Fail if the committed table differs, and write nothing
    #[arg(long)]
    pub check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let path = crate::repository().join("crates/isa/data/opcodes.txt");
    let mut rows = BTreeMap::<_, Vec<&str>>::new();
    for target in Target::ALL {
        let opcodes = probe(&Mc::get(target, target.facts().wave_size)?)?;
        println!("{target}: {} opcodes", opcodes.len());
        for (number, opcode) in opcodes {
            let targets = rows.entry((opcode.encoding, number, opcode.to_string()));
            targets
                .or_default()
                .push(target.name().trim_start_matches("gfx"));
        }
    }
    let mut table = HEADER.to_owned();
    for ((_, _, row), targets) in rows {
        table += &format!("{} {row}\n", targets.join(","));
    }
    if args.check {
        let fresh = fs::read_to_string(&path)? == table;
        ensure!(fresh, "the table is stale: run `cargo xtask opcodes`");
        return Ok(());
    }
    fs::write(&path, table).with_context(|| format!("cannot write {}", path.display()))
}

/// An instruction to show to LLVM.
#[derive(Clone, Copy)]
struct Probe {
    layout: &'static Layout,
    word: u128,
}

impl Probe {
    fn with(self, fields: &[(Field, u32)]) -> Self {
        let write = |word, &(field, value)| self.layout.write(word, field, value);
        let word = fields.iter().fold(self.word, write);
        Self { word, ..self }
    }

    fn flip(self, field: Field, bits: u32) -> Self {
        self.with(&[(field, self.layout.read(self.word, field) ^ bits)])
    }
}

/// The text of each probe; of a dual instruction, only that of the half being probed.
fn texts(mc: &Mc, probes: &[Probe]) -> Result<Vec<Option<String>>> {
    let code = |p: &Probe| p.word.to_le_bytes()[..usize::from(p.layout.dwords + 1) * 4].to_vec();
    let answers = mc.disassemble(&probes.iter().map(code).collect::<Vec<_>>())?;
    let half = |probe: &Probe, text: &str| {
        let index = usize::from(probe.layout.encoding == Encoding::VopdY);
        text.split(" :: ").nth(index).map(str::to_owned)
    };
    let pairs = probes.iter().zip(answers);
    Ok(pairs.map(|(p, answer)| half(p, &answer?.text)).collect())
}

/// Instructions with this opcode, of which one should be valid if the opcode exists.
fn candidates(target: Target, layout: &'static Layout, number: u32) -> Vec<Probe> {
    use Field::*;
    const V0: u32 = 256;
    let generation = target.generation();
    let null = [127, 125, 124, 124][generation as usize];
    let word = layout.blank(number);
    let blank = Probe { layout, word };
    let each = |sets: &[&[(Field, u32)]]| sets.iter().map(|set| blank.with(set)).collect();
    let sources = [
        [V0, V0, V0],
        [V0, V0, 0],
        [V0, 0, 0],
        [0, 0, 0],
        [V0, 0, V0],
    ]
    .map(|[a, b, c]| blank.with(&[(Src0, a), (Src1, b), (Src2, c)]));
    let or_with = |probes: &[Probe], field, value| -> Vec<Probe> {
        let changed = probes.iter().map(|probe| probe.with(&[(field, value)]));
        probes.iter().copied().chain(changed).collect()
    };
    // The other half of a dual instruction is `v_dual_mov_b32`.
    let beside_move = |other| {
        let moved = Layout::of(target, other).map_or(0, |other| other.blank(8));
        let word = word | moved;
        vec![Probe { layout, word }.with(&[(Src0, V0)])]
    };
    match layout.encoding {
        Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => each(&[&[(Src0, V0)], &[]]),
        Encoding::Vop3 | Encoding::Interpolate => sources.to_vec(),
        Encoding::Vop3p => or_with(&sources, OpSelHi, 7),
        Encoding::VopdX => beside_move(Encoding::VopdY),
        Encoding::VopdY => beside_move(Encoding::VopdX),
        Encoding::Smem => each(&[&[(HasOffset, 1), (HasSoffset, 1)], &[]]),
        Encoding::Ds => each(&[&[], &[(Gds, 1)]]),
        // Atomics show their result only with `glc`.
        Encoding::Flat | Encoding::Global | Encoding::Scratch => {
            let sve = layout.encoding == Encoding::Scratch && target.facts().architected_scratch;
            let probes = [(null, 1), (null, 0), (0, 1), (0, 0)];
            let probe = |(saddr, glc)| blank.with(&[(Saddr, saddr), (Glc, glc), (Sve, sve.into())]);
            probes.map(probe).to_vec()
        }
        Encoding::Mubuf | Encoding::Mtbuf => {
            each(&[&[(Offen, 1)], &[(Offen, 1), (Glc, 1)], &[], &[(Lds, 1)]])
        }
        Encoding::Image | Encoding::Sample => {
            // Ray tracing instructions need unnormalised coordinates and a short descriptor.
            let rays = match generation {
                Generation::Gfx9 | Generation::Gfx10 => 0x9000,
                Generation::Gfx11 => 0x8080,
                Generation::Gfx12 => 0x10,
            };
            let mut probes: Vec<_> = each(&[&[(Dmask, 1)], &[(Dmask, 3)], &[(Dmask, 15)]]);
            let word = probes[2].word | rays;
            probes.push(Probe { layout, word });
            probes
        }
        _ => vec![blank],
    }
}

/// A valid instance of every opcode of the target.
fn samples(mc: &Mc) -> Result<Vec<(Probe, String)>> {
    let own = |probe: &Probe| {
        let found = Layout::identify(mc.target, probe.word as u32).map(|l| l.encoding);
        found == Some(probe.layout.encoding) || probe.layout.encoding == Encoding::VopdY
    };
    let probes: Vec<_> = Layout::all(mc.target)
        .flat_map(|layout| (0..1 << layout.opcode.width()).map(move |number| (layout, number)))
        .flat_map(|(layout, number)| candidates(mc.target, layout, number))
        .filter(own)
        .collect();
    let answers = probes.iter().zip(texts(mc, &probes)?);
    // LLVM lets a vector register pass for a lane mask.
    let mut samples: Vec<_> = answers
        .filter_map(|(probe, text)| Some((*probe, text?)))
        .filter(|(p, text)| !reads_mask(text) || p.layout.read(p.word, Field::Src2) == 0)
        .collect();
    samples.dedup_by_key(|(p, _)| (p.layout.encoding, p.layout.opcode.read(p.word)));
    // Assembling the text clears the fields that the opcode does not use.
    let lines: Vec<_> = samples.iter().map(|(_, text)| text.as_str()).collect();
    let canonical = mc.assemble(&lines)?;
    for ((probe, _), code) in samples.iter_mut().zip(canonical) {
        let long = matches!(probe.layout.encoding, Encoding::Vop3 | Encoding::Vop3p);
        if let Some(code) = code.filter(|_| long).and_then(|code| code.try_into().ok()) {
            probe.word = u64::from_le_bytes(code).into();
        }
    }
    Ok(samples)
}

/// The changes that reveal a sample's operands and modifiers.
fn changes(layout: &Layout) -> Vec<(Field, u32)> {
    if layout.encoding.is_graphics() {
        return Vec::new();
    }
    let fields = layout.fields.iter();
    let operands = fields.clone().filter(|(field, _)| field.is_operand());
    let modifiers = fields
        .filter(|(field, _)| MODIFIERS.contains(field))
        .flat_map(|&(field, bits)| (0..bits.width()).map(move |bit| (field, 1 << bit)));
    let operands = operands.map(|&(field, _)| (field, if field == Field::Simm16 { 1 } else { 8 }));
    let literal = [(Field::Literal, 0x1234)];
    operands.chain(literal).chain(modifiers).collect()
}

fn probe(mc: &Mc) -> Result<Vec<(u32, Opcode)>> {
    let samples = samples(mc)?;
    let originals: Vec<_> = samples.iter().map(|(probe, _)| *probe).collect();
    let wide_texts = texts(&Mc::get(mc.target, WaveSize::Wave64)?, &originals)?;
    let flipped = |probe: Probe| {
        let changes = changes(probe.layout).into_iter();
        changes.map(move |(field, bits)| probe.flip(field, bits))
    };
    let probes: Vec<_> = originals.iter().copied().flat_map(flipped).collect();
    let mut answers = texts(mc, &probes)?.into_iter();
    let mut opcodes = Vec::new();
    for ((probe, text), wide) in samples.iter().zip(&wide_texts) {
        let changed: Vec<_> = changes(probe.layout)
            .into_iter()
            .zip(&mut answers)
            .collect();
        let changed = changed
            .iter()
            .filter_map(|(change, answer)| Some((*change, answer.as_deref()?)))
            // With bits that it does not know, LLVM falls back to a reading without halves.
            .filter(|(_, answer)| answer != text && answer.contains('.') == text.contains('.'));
        let opcode = describe(*probe, text, wide.as_deref().unwrap_or(text), changed);
        opcodes.push((probe.layout.opcode.read(probe.word), opcode));
    }
    Ok(opcodes)
}

/// The operands of an instruction's text, without the modifiers that follow them.
fn operands(text: &str) -> Vec<&str> {
    let (_, list) = text.split_once(' ').unwrap_or_default();
    let is_named = |word: &&str| word.contains(':') && !word.contains("[") || word.contains(":[");
    list.split(", ")
        .filter_map(|operand| operand.split_whitespace().next())
        .filter(|word| !is_named(word))
        .collect()
}

fn describe<'a>(
    probe: Probe,
    text: &str,
    wave64_text: &str,
    changed: impl Iterator<Item = ((Field, u32), &'a str)>,
) -> Opcode {
    let name = text.split(' ').next().unwrap_or_default();
    let words = operands(text);
    let mut fields = BTreeMap::new();
    let mut modifiers = BTreeMap::new();
    for ((field, bits), answer) in changed {
        if MODIFIERS.contains(&field) {
            let changes_mask = fields.values().any(|&known| known == Field::Sdst);
            if !(changes_mask && matches!(field, Field::Abs | Field::OpSel)) {
                *modifiers.entry(field).or_default() |= bits as u8;
            }
            continue;
        }
        let after = operands(answer);
        let differs = |&i: &usize| words.get(i) != after.get(i);
        match (0..after.len().max(words.len())).find(differs) {
            // The 16-bit field has syntaxes of its own, which may hold commas.
            _ if field == Field::Simm16 => {
                let first = !fields.contains_key(&0);
                fields.insert(if first { 0 } else { 1 }, field)
            }
            Some(index) => fields.insert(index, field),
            None => None,
        };
    }
    let is_compare = name.starts_with("v_cmp");
    for (index, _) in (0..).zip(&words).filter(|(_, w)| w.starts_with("vcc")) {
        let written = index == usize::from(!is_compare);
        fields.insert(index, if written { Field::VccOut } else { Field::VccIn });
    }
    let wide_words = operands(wave64_text);
    let slot = |(index, field): (usize, Field)| {
        let shape_in = |words: &[&str]| shape(words.get(index).unwrap_or(&""));
        let (wide, narrow) = (shape_in(&wide_words), shape_in(&words));
        let is_mask = matches!(field, Field::VccIn | Field::VccOut)
            || field == Field::Src2 && reads_mask(name)
            || field == Field::Vdst && is_compare
            || field == Field::Sdst && probe.layout.encoding == Encoding::Vop3;
        let (class, dwords) = match wide {
            _ if is_mask => (Class::LaneMask, 1),
            _ if matches!(field, Field::Simm16 | Field::Literal) => (Class::Number, 1),
            (Class::Vector, dwords) if wide != narrow => (Class::Matrix, dwords),
            _ => wide,
        };
        Slot {
            field,
            class,
            dwords,
        }
    };
    // Matrix instructions give the modifiers' bits other meanings.
    if name.contains("mfma") && !name.contains("ld_scale") {
        modifiers.clear();
    }
    Opcode {
        encoding: probe.layout.encoding,
        sample: probe.word,
        name: name.to_owned().leak(),
        operands: fields.into_iter().map(slot).collect(),
        modifiers: modifiers.into_iter().collect(),
    }
}

fn reads_mask(name: &str) -> bool {
    let families = ["cndmask", "v_addc", "v_subb", "_co_ci_"];
    families.iter().any(|family| name.contains(family))
}

/// The kind and width of an operand such as `v[0:3]`, `s0` or `v0.l`.
fn shape(word: &str) -> (Class, u8) {
    let (letter, rest) = word.split_at_checked(1).unwrap_or_default();
    let range = rest.trim_matches(['[', ']']).trim_end_matches(".l");
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (Ok(first), Ok(last)) = (first.parse::<u8>(), last.parse::<u8>()) else {
        return (Class::Number, 1);
    };
    let class = match letter {
        "v" if word.ends_with(".l") => Class::Half,
        "v" => Class::Vector,
        "a" => Class::Accumulator,
        "s" => Class::Scalar,
        _ => Class::Number,
    };
    (class, last - first + 1)
}
