//! An operation is a plain function of one lane's values. Its argument types say how operands are
//! read, so a table entry states the arithmetic and nothing else.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::Cpu;
use crate::formula::{Recipe, Type};
use crate::lanewise::{self, Wiring};
use crate::number::{F16, HalfPair};
use crate::step::Step;
use crate::wave::{join, slot, split};

/// An operation that is compiled to host vector code. Keep its body free of calls and early exits.
///
/// A leading list such as `[0b00, 0b01]` adds a faster copy for each of these sets of uniform
/// sources, source 0 lowest. Each copy lengthens the build, so only the most common forms get one.
macro_rules! hot {
    ([$($uniform:literal),*] $($lane_function:tt)*) => {
        $crate::operation::Operation::vectorised(
            #[inline(always)] $($lane_function)*,
            |cpu, wiring, function, uniform| match uniform {
                $($uniform => $crate::lanewise::vectorised::<_, _, $uniform>(cpu, wiring, function),)*
                _ => $crate::lanewise::vectorised::<_, _, { $crate::lanewise::ANY }>(cpu, wiring, function),
            },
        )
    };
    ($($lane_function:tt)*) => {
        hot!([] $($lane_function)*)
    };
}

/// Like `hot!`, and the compiler gets the same function too. Its body may use only what
/// [`crate::formula::Term`] offers.
macro_rules! compiled {
    ([$($uniform:literal),*] $($lane_function:tt)*) => {
        hot!([$($uniform),*] $($lane_function)*).with_recipe(recipe!($($lane_function)*))
    };
    ($($lane_function:tt)*) => {
        compiled!([] $($lane_function)*)
    };
}

/// A lane function over terms, if the compiler knows all its types.
macro_rules! recipe {
    ($(move)? |$($argument:tt: $type:ty),*| $body:expr) => {
        $crate::formula::Recipe::new([$(<$type as $crate::operation::Value>::TYPE),*], move |[$($argument),*]| $body)
    };
}

/// An operation that runs one lane at a time: for the rare, and for what cannot be vectorised.
macro_rules! cold {
    ($lane_function:expr) => {
        $crate::operation::Operation::per_lane($lane_function)
    };
}

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Int16,
    Int32,
    Int64,
    /// Differs from `Int64` in how a 32-bit literal is extended.
    SignedInt64,
    Half,
    HalfPair,
    Single,
    Double,
    /// A lane's bit of a scalar mask. For scalar operations, SCC.
    Flag,
}

impl Kind {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Flag => 1,
            Self::Int16 | Self::Half => 16,
            Self::Int32 | Self::HalfPair | Self::Single => 32,
            Self::Int64 | Self::SignedInt64 | Self::Double => 64,
        }
    }

    pub const fn is_wide(self) -> bool {
        self.bits() == 64
    }

    pub const fn dwords(self) -> u8 {
        self.bits().div_ceil(32) as u8
    }

    /// For a step's registers; a recipe knows its own types.
    pub const fn as_type(self) -> Type {
        match self {
            Self::Flag => Type::Flag,
            _ if self.is_wide() => Type::Unsigned64,
            _ => Type::Unsigned,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Single | Self::Double)
    }
}

/// The low and high dword of a value.
pub(crate) type Bits = [u32; 2];

pub(crate) trait Value: Copy + Send + Sync + 'static {
    const KIND: Kind;
    const TYPE: Option<Type>;
    fn decode(bits: Bits) -> Self;
    fn encode(self) -> Bits;
}

macro_rules! values {
    ($($type:ty: $kind:ident, $term:expr, |$bits:pat_param| $decode:expr, |$value:ident| $encode:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;
            const TYPE: Option<Type> = $term;

            #[inline(always)]
            fn decode($bits: Bits) -> Self {
                $decode
            }

            #[inline(always)]
            fn encode(self) -> Bits {
                let $value = self;
                $encode
            }
        }
    )*};
}

values! {
    bool: Flag, Some(Type::Flag), |[low, _]| low != 0, |x| [x.into(), 0];
    u16: Int16, None, |[low, _]| low as u16, |x| [x.into(), 0];
    i16: Int16, None, |[low, _]| low as i16, |x| [(x as u16).into(), 0];
    u32: Int32, Some(Type::Unsigned), |[low, _]| low, |x| [x, 0];
    i32: Int32, Some(Type::Signed), |[low, _]| low as i32, |x| [x as u32, 0];
    u64: Int64, Some(Type::Unsigned64), |[low, high]| join(low, high), |x| split(x);
    i64: SignedInt64, Some(Type::Signed64), |[low, high]| join(low, high) as i64, |x| split(x as u64);
    F16: Half, None, |[low, _]| F16::from_bits(low), |x| [x.to_bits(), 0];
    HalfPair: HalfPair, None, |[low, _]| HalfPair(low), |x| [x.0, 0];
    f32: Single, Some(Type::Single), |[low, _]| f32::from_bits(low), |x| [x.to_bits(), 0];
    f64: Double, Some(Type::Double), |[low, high]| f64::from_bits(join(low, high)), |x| split(x.to_bits());
}

/// What a lane function returns: a value, a flag, or a value and a flag.
pub(crate) trait Outcome {
    const RESULT: Option<Kind>;
    const HAS_FLAG: bool;
    fn into_parts(self) -> (Bits, bool);
}

impl<T: Value> Outcome for T {
    const HAS_FLAG: bool = matches!(T::KIND, Kind::Flag);
    const RESULT: Option<Kind> = if Self::HAS_FLAG { None } else { Some(T::KIND) };

    #[inline(always)]
    fn into_parts(self) -> (Bits, bool) {
        let bits = self.encode();
        (bits, Self::HAS_FLAG && bits[0] != 0)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const HAS_FLAG: bool = true;
    const RESULT: Option<Kind> = Some(T::KIND);

    #[inline(always)]
    fn into_parts(self) -> (Bits, bool) {
        (self.0.encode(), self.1)
    }
}

pub(crate) const MAX_SOURCES: usize = 4;
pub(crate) type Arguments = [Bits; MAX_SOURCES];

/// A function of one to four [`Value`]s. `A` is the tuple of their types.
pub(crate) trait LaneFunction<A>: Copy + Send + Sync + 'static {
    const SOURCES: &'static [Kind];
    type Output: Outcome;
    fn apply(&self, arguments: Arguments) -> (Bits, bool);
}

macro_rules! lane_function {
    ($($type:ident $index:tt),*) => {
        impl<F, R: Outcome, $($type: Value),*> LaneFunction<($($type,)*)> for F
        where
            F: Fn($($type),*) -> R + Copy + Send + Sync + 'static,
        {
            const SOURCES: &'static [Kind] = &[$($type::KIND),*];
            type Output = R;

            #[inline(always)]
            fn apply(&self, arguments: Arguments) -> (Bits, bool) {
                self($($type::decode(arguments[$index])),*).into_parts()
            }
        }
    };
}

lane_function!(A 0);
lane_function!(A 0, B 1);
lane_function!(A 0, B 1, C 2);
lane_function!(A 0, B 1, C 2, D 3);

#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub sources: &'static [Kind],
    pub result: Option<Kind>,
    pub has_flag: bool,
}

impl Signature {
    pub fn of<A, F: LaneFunction<A>>() -> Self {
        Self {
            sources: F::SOURCES,
            result: F::Output::RESULT,
            has_flag: F::Output::HAS_FLAG,
        }
    }
}

/// A lane function with its types erased.
#[derive(Clone)]
pub(crate) struct Operation {
    pub signature: Signature,
    /// Reads its inputs as they are, whatever the denormal mode.
    pub keeps_denormals: bool,
    pub recipe: Option<Recipe>,
    pub usual_case: Option<Arc<UsualCase>>,
    meaning: Arc<dyn Meaning>,
}

/// A quicker way that is right for a wave if no lane is an exception.
pub(crate) struct UsualCase {
    pub is_exception: Operation,
    pub operation: Operation,
}

trait Meaning: Send + Sync {
    fn evaluate(&self, arguments: Arguments) -> (Bits, bool);

    fn compile(&self, _: Cpu, _: &Wiring) -> Option<Step> {
        None
    }
}

struct PerLane<A, F>(F, PhantomData<fn(A)>);
struct Vectorised<A, F>(F, Compiler<F>, PhantomData<fn(A)>);

/// Makes the step for a lane function, given a bit for each source that is uniform.
type Compiler<F> = fn(Cpu, &Wiring, F, u8) -> Option<Step>;

impl<A, F: LaneFunction<A>> Meaning for PerLane<A, F> {
    fn evaluate(&self, arguments: Arguments) -> (Bits, bool) {
        self.0.apply(arguments)
    }
}

impl<A, F: LaneFunction<A>> Meaning for Vectorised<A, F> {
    fn evaluate(&self, arguments: Arguments) -> (Bits, bool) {
        self.0.apply(arguments)
    }

    fn compile(&self, cpu: Cpu, wiring: &Wiring) -> Option<Step> {
        self.1(cpu, wiring, self.0, wiring.uniform_sources(F::SOURCES))
    }
}

struct Adjusted<F>(Arc<dyn Meaning>, F);

impl<F: Fn(Arguments, u32) -> u32 + Send + Sync> Meaning for Adjusted<F> {
    fn evaluate(&self, arguments: Arguments) -> (Bits, bool) {
        let ([low, high], flag) = self.0.evaluate(arguments);
        ([self.1(arguments, low), high], flag)
    }
}

impl Operation {
    pub fn vectorised<A: 'static, F: LaneFunction<A>>(function: F, compiler: Compiler<F>) -> Self {
        Self::new(
            Signature::of::<A, F>(),
            Arc::new(Vectorised(function, compiler, PhantomData)),
        )
    }

    pub fn per_lane<A: 'static, F: LaneFunction<A>>(function: F) -> Self {
        Self::new(
            Signature::of::<A, F>(),
            Arc::new(PerLane(function, PhantomData)),
        )
    }

    fn new(signature: Signature, meaning: Arc<dyn Meaning>) -> Self {
        Self {
            signature,
            keeps_denormals: false,
            usual_case: None,
            recipe: None,
            meaning,
        }
    }

    #[must_use]
    pub fn keeping_denormals(self) -> Self {
        Self {
            keeps_denormals: true,
            ..self
        }
    }

    #[must_use]
    pub fn with_recipe(self, recipe: Option<Recipe>) -> Self {
        Self { recipe, ..self }
    }

    /// Both take the same sources as `self`, or the first few.
    #[must_use]
    pub fn with_usual_case(self, is_exception: Self, operation: Self) -> Self {
        Self {
            usual_case: Some(Arc::new(UsualCase {
                is_exception,
                operation,
            })),
            ..self
        }
    }

    /// Passes the low dword of each result, with the arguments, through `adjust`.
    #[must_use]
    pub fn then(self, adjust: impl Fn(Arguments, u32) -> u32 + Send + Sync + 'static) -> Self {
        Self {
            meaning: Arc::new(Adjusted(self.meaning, adjust)),
            usual_case: None,
            recipe: None,
            ..self
        }
    }

    pub fn evaluate(&self, arguments: Arguments) -> (Bits, bool) {
        self.meaning.evaluate(arguments)
    }

    pub fn step(&self, cpu: Cpu, wiring: &Wiring) -> Step {
        let general = self
            .meaning
            .compile(cpu, wiring)
            .unwrap_or_else(|| lanewise::per_lane(*wiring, self.clone()));
        // The plainest level is the reference, so it takes no short cut.
        let Some(usual) = self
            .usual_case
            .as_ref()
            .filter(|_| cpu != Cpu::BASELINE || !cfg!(target_arch = "x86_64"))
        else {
            return general;
        };
        let test = usual.is_exception.step(
            cpu,
            &Wiring {
                flags: slot::SINK,
                ..*wiring
            },
        );
        let quick = usual.operation.step(cpu, wiring);
        Box::new(move |wave, context| {
            test(wave, context);
            if wave.mask(slot::SINK) == 0 {
                quick(wave, context)
            } else {
                general(wave, context)
            }
        })
    }
}
