//! Loads and stores whose addresses are a ramp: one check of the bounds serves the whole wave.

use wavelift_isa::sgpr;

use super::Assumption;
use super::build::{Builder, Touch};
use super::graph::{Fetch, Id, Kind, Shuffle, WIDTH};
use super::lanes::{Lanes, Ramp};
use super::profile::as_row;
use crate::form::{Address, Memory, ScalarLoad};
use crate::formula::Op;
use crate::wave::{Row, lanes};

const MAX_SPAN: u32 = 1 << 30;
const VECTOR_BYTES: i32 = 4 * WIDTH as i32;

/// Checked memory.
#[derive(Clone, Copy)]
struct Window {
    pointer: Id,
    bytes: i32,
    is_global: bool,
}

/// Each lane's offset in a window, if it takes part.
type Places = [Option<i32>; WIDTH];

fn evenly_spaced(places: &Places, stride: i32) -> Option<i32> {
    let first = places[0]?;
    (0..)
        .zip(places)
        .all(|(lane, &place)| place == Some(first + lane * stride))
        .then_some(first)
}

impl Builder<'_> {
    pub fn memory(&mut self, memory: &Memory) -> Option<()> {
        let (is_store, bytes) = (memory.writes.is_empty(), memory.bytes);
        if !memory.is_plain || memory.enable != sgpr::EXEC {
            return None;
        }
        // Lanes that may be inactive can load too, if their addresses pass the check.
        let active = self
            .known_mask(sgpr::EXEC)
            .or((!is_store).then_some(self.all_lanes()))?;
        let pattern = self
            .seen()
            .and_then(|seen| seen.pattern.winner())
            .map(as_row);
        let ramp = self.as_ramp(memory.address.offsets(), pattern.as_ref())?;
        let least = lanes(active).map(|lane| ramp.offset(lane)).min()?;
        let extent = lanes(active)
            .map(|lane| ramp.offset(lane) - least)
            .max()
            .filter(|&extent| extent < MAX_SPAN)?;
        let place =
            |lane: usize| (active >> lane & 1 == 1).then(|| (ramp.offset(lane) - least) as i32);
        let groups: Vec<Places> = self
            .groups()
            .map(|group| std::array::from_fn(|lane| place(WIDTH * group + lane)))
            .collect();
        if !is_store
            && bytes < 4
            && groups
                .iter()
                .any(|places| evenly_spaced(places, bytes as i32).is_none())
        {
            return None;
        }
        let window = match memory.address {
            Address::Lds { addend, .. } => {
                let start =
                    self.graph
                        .with_constant(Op::Add, ramp.base, addend.wrapping_add(least));
                self.locate(&[start], 0, extent + bytes, is_store)?
            }
            Address::Global {
                offsets,
                base,
                addend,
            } => {
                let [low, high] = match base {
                    Some(base) => [0, 1].map(|dword| self.uniform(base, dword)),
                    None => [
                        self.graph.constant(0),
                        self.as_ramp(offsets + 1, pattern.and(Some(&Row::ZERO)))
                            .filter(Ramp::is_uniform)?
                            .base,
                    ],
                };
                let offset = self.unwrapped(ramp.base, &ramp, false)?;
                self.locate(
                    &[low, high, offset],
                    addend + i64::from(least),
                    extent + bytes,
                    is_store,
                )?
            }
        };
        if is_store {
            let data: Vec<Lanes> = memory
                .reads
                .iter()
                .map(|&row| self.row(row, false))
                .collect();
            for (group, places) in groups.iter().enumerate() {
                let dwords: Vec<Id> = data.iter().map(|lanes| self.vector(lanes, group)).collect();
                self.store_group(window, places, &dwords, bytes as u8);
            }
            return Some(());
        }
        let loaded: Vec<Vec<Id>> = groups
            .iter()
            .map(|places| self.load_group(window, places, bytes))
            .collect();
        for (dword, row) in memory.writes.clone().enumerate() {
            let mut value: Lanes = loaded.iter().map(|dwords| dwords[dword]).collect();
            if extent == 0 {
                let scalar = Lanes::uniform(self.load(window, Kind::LoadScalar(4 * dword as i32)));
                // Another thread could write global memory between two loads of it.
                value = Lanes {
                    vectors: value.vectors.filter(|_| !window.is_global),
                    ..scalar
                };
            }
            self.set_row(row, value, sgpr::EXEC);
        }
        Some(())
    }

    pub fn scalar_load(&mut self, load: &ScalarLoad) -> Option<()> {
        let [low, high] = [0, 1].map(|dword| self.scalar(load.base + dword));
        let offset = self.uniform(load.offset, 0);
        // The hardware ignores an address's lowest bits, which compilers leave clear.
        let any = self.graph.scalar(Op::Or, &[low, offset]);
        let operands = [
            self.graph.with_constant(Op::And, any, 3),
            self.graph.constant(0),
        ];
        self.assumption = Some(Assumption::Step(self.step))
            .filter(|&assumption| !(self.brief.refuted)(assumption));
        let low = self
            .assuming(low, Op::Equal, operands, true)
            .filter(|_| load.addend % 4 == 0)?;
        let window = self.locate(
            &[low, high, offset],
            load.addend,
            4 * u32::from(load.dwords),
            false,
        )?;
        for dword in 0..load.dwords {
            let value = self.load(window, Kind::LoadScalar(4 * i32::from(dword)));
            self.set_scalar(load.data + dword, value);
        }
        Some(())
    }

    fn as_ramp(&mut self, row: u16, pattern: Option<&Row>) -> Option<Ramp> {
        let lanes = self.row(row, false);
        if lanes.ramp.is_some() {
            return lanes.ramp;
        }
        // Inactive lanes hold anything.
        self.known_mask(sgpr::EXEC)
            .filter(|&exec| exec == self.all_lanes())?;
        let ramp = self.discover(&lanes, pattern?)?;
        self.rows.insert(
            row,
            Lanes {
                ramp: Some(ramp.clone()),
                ..lanes
            }
            .into(),
        );
        Some(ramp)
    }

    /// The check stays even if nothing uses the data, for a bad address must fault.
    fn locate(&mut self, start: &[Id], addend: i64, span: u32, is_store: bool) -> Option<Window> {
        let (assumption, is_global) = (Assumption::Step(self.step), start.len() > 1);
        let addend = addend
            .try_into()
            .ok()
            .filter(|_| !(self.brief.refuted)(assumption))?;
        if !is_store && self.stores.iter().any(|store| store.is_global == is_global) {
            self.commit(|_| false);
        }
        let exit = self.retreat(assumption);
        let pointer = self.require(
            Kind::Locate {
                is_global,
                is_store,
                addend,
                span,
                exit,
            },
            start,
        );
        Some(Window {
            pointer,
            bytes: span as i32,
            is_global,
        })
    }

    fn load(&mut self, window: Window, kind: Kind) -> Id {
        let node = self.graph.fresh(kind, &[window.pointer]);
        self.loads.push(Touch {
            node,
            is_global: window.is_global,
        });
        node
    }

    /// A vector for each dword.
    fn load_group(&mut self, window: Window, places: &Places, bytes: u32) -> Vec<Id> {
        let at = |lane: usize| places[lane].unwrap_or(0);
        let halves = |builder: &mut Self, lane: usize| {
            builder.load(window, Kind::Load(Fetch::Halves(at(lane + 4)), at(lane)))
        };
        let is_simple = [0, 4]
            .iter()
            .any(|&stride| evenly_spaced(places, stride).is_some());
        match bytes {
            1 | 2 => vec![self.load(window, Kind::Load(Fetch::Run(bytes as u8), at(0)))],
            8 if evenly_spaced(places, 8).is_some() => {
                let pairs = [0, 2].map(|lane| halves(self, lane));
                [false, true]
                    .map(|odd| self.graph.vector(Op::Unzip { odd }, &pairs))
                    .to_vec()
            }
            16 if !is_simple => {
                let elements = [0, 1, 2, 3].map(|lane| halves(self, lane));
                self.transpose(elements).to_vec()
            }
            _ => (0..bytes as i32)
                .step_by(4)
                .map(|byte| self.load_dwords(window, places.map(|place| Some(place? + byte))))
                .collect(),
        }
    }

    /// Covers the places with as few loads as it can find.
    fn load_dwords(&mut self, window: Window, mut places: Places) -> Id {
        let mut result = None;
        while let Some((lane, place)) = (0..)
            .zip(places)
            .filter_map(|(lane, place)| Some((lane, place?)))
            .min_by_key(|&(_, place)| place)
        {
            let covered = |serves: &dyn Fn(i32, i32) -> bool| {
                (0..).zip(places).fold(0u8, |bits, (lane, place)| {
                    bits | u8::from(place.is_some_and(|place| serves(lane, place))) << lane
                })
            };
            let fits = |start: i32| start >= 0 && start + VECTOR_BYTES <= window.bytes;
            let (run, near) = (place - 4 * lane, place.min(window.bytes - VECTOR_BYTES));
            let repeated = covered(&|_, other| other == place);
            let in_order = covered(&|lane, other| fits(run) && other == run + 4 * lane);
            let in_reach = covered(&|_, other| {
                fits(near) && other - near < VECTOR_BYTES && (other - near) % 4 == 0
            });
            let (part, bits) = if in_reach.count_ones()
                > repeated.count_ones().max(in_order.count_ones()) + 1
            {
                let order = self.graph.table(
                    places.map(|place| (place.unwrap_or(near) - near) as u32 / 4 % WIDTH as u32),
                );
                let loaded = self.load(window, Kind::Load(Fetch::Run(4), near));
                (
                    self.graph.shuffle(Shuffle::Permute, &[order, loaded]),
                    in_reach,
                )
            } else if in_order.count_ones() > repeated.count_ones() {
                (self.load(window, Kind::Load(Fetch::Run(4), run)), in_order)
            } else {
                (
                    self.load(window, Kind::Load(Fetch::Repeat, place)),
                    repeated,
                )
            };
            result = Some(result.map_or(part, |rest| {
                self.graph.shuffle(Shuffle::Blend(bits), &[rest, part])
            }));
            lanes(bits.into()).for_each(|lane| places[lane] = None);
        }
        result.unwrap_or_else(|| self.graph.table([0; WIDTH]))
    }

    /// Transposes the four-by-four squares in the lower halves, and those in the upper halves.
    fn transpose(&mut self, [a, b, c, d]: [Id; 4]) -> [Id; 4] {
        [0, 1, 2, 3].map(|index| {
            let pairs = [[a, b], [c, d]]
                .map(|pair| self.graph.vector(Op::Zip { upper: index >= 2 }, &pair));
            self.graph.shuffle(
                Shuffle::ZipPairs {
                    upper: index % 2 == 1,
                },
                &pairs,
            )
        })
    }

    /// An element of 8 or 16 bytes is stored whole, as other threads may rely on.
    fn store_group(&mut self, window: Window, places: &Places, dwords: &[Id], bytes: u8) {
        let store = |builder: &mut Self, vector: Id, offset: i32, bytes: u8, from: u8| {
            let node = builder.graph.fresh(
                Kind::Store {
                    offset,
                    bytes,
                    from,
                },
                &[window.pointer, vector],
            );
            builder.stores.push(Touch {
                node,
                is_global: window.is_global,
            });
        };
        if let (4, Some(first)) = (bytes, evenly_spaced(places, 4)) {
            return store(self, dwords[0], first, VECTOR_BYTES as u8, 0);
        }
        for (lane, place) in places
            .iter()
            .enumerate()
            .filter_map(|(lane, place)| Some((lane, (*place)?)))
        {
            let (vector, from) = match *dwords {
                [only] => (only, 4 * (lane % 4)),
                [low, high] => (
                    self.graph.vector(
                        Op::Zip {
                            upper: lane % 4 >= 2,
                        },
                        &[low, high],
                    ),
                    8 * (lane % 2),
                ),
                _ => (
                    self.transpose([0, 1, 2, dwords.len() - 1].map(|dword| dwords[dword]))
                        [lane % 4],
                    0,
                ),
            };
            let half = self.half_with(vector, lane);
            if bytes == 12 {
                store(self, half, place, 8, 0);
                store(self, half, place + 8, 4, 8);
            } else {
                store(self, half, place, bytes, from as u8);
            }
        }
    }
}
