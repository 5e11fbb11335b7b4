//! Damages an input in the ways that find faults in parsers of text and of binary formats.

use fastrand::Rng;

const TOKENS: [&[u8]; 30] = [
    b"(",
    b")",
    b"{",
    b"}",
    b"[",
    b"]",
    b"<<<",
    b">>>",
    b"\"",
    b"'",
    b"\\\n",
    b"\r\n",
    b"\n#if 0\n",
    b"\n#else\n",
    b"\n#endif\n",
    b"\n#define F(x) F(x##x) ",
    b"/*",
    b"R\"(",
    b"$(",
    b"${",
    b"%",
    b"%99",
    b",",
    b"-1",
    b"18446744073709551615",
    b"\xc3\xa9",
    b"\xff",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\xef\xbb\xbf",
];

pub fn mutated(seeds: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut input = seeds[rng.usize(..seeds.len())].clone();
    for _ in 0..1 << rng.u8(..4) {
        let (start, token) = (rng.usize(..=input.len()), TOKENS[rng.usize(..TOKENS.len())]);
        let reach = 1 << rng.u8(..7);
        let range = start..input.len().min(start + rng.usize(..=reach));
        match rng.u8(..16) {
            0..3 => input[range]
                .iter_mut()
                .take(2)
                .for_each(|byte| *byte ^= 1 << rng.u8(..8)),
            3..6 => input[start..]
                .iter_mut()
                .zip(token)
                .for_each(|(byte, new)| *byte = *new),
            6..9 => drop(input.splice(start..start, token.iter().copied())),
            9..12 => drop(input.drain(range)),
            12 | 13 => {
                let other = &seeds[rng.usize(..seeds.len())];
                input.splice(
                    range,
                    other
                        .iter()
                        .skip(rng.usize(..other.len()))
                        .take(4 * reach)
                        .copied(),
                );
            }
            14 => drop(input.splice(start..start, token.repeat(rng.usize(..3000)))),
            _ => input.truncate(start),
        }
    }
    input
}
