//! C++ preprocessing tokens from bytes. Any input has a tokenisation.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// A string or character literal, with its quotes.
    Literal,
    /// The `<file>` or `"file"` of an include.
    Header,
    Punctuation,
    DirectiveStart,
    /// Empty, at the end of a directive's last line.
    DirectiveEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

/// Every other operator is one token per character, which is all that migration needs.
const PAIRS: [&[u8]; 9] = [
    b"::", b"->", b"##", b"&&", b"||", b"==", b"!=", b"<=", b">=",
];

pub fn text_start(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\xEF\xBB\xBF") {
        3
    } else {
        0
    }
}

/// Whether the byte at `at` is the last of a line.
pub fn ends_line(bytes: &[u8], at: usize) -> bool {
    bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
}

pub fn tokens(bytes: &[u8]) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 6);
    let token = |kind, start: usize, end: usize| Token {
        kind,
        start: start as u32,
        end: end as u32,
    };
    let mut at = text_start(bytes);
    let (mut line_is_blank, mut in_directive) = (true, false);
    while at < bytes.len() {
        let rest = &bytes[at..];
        if matches!(rest[0], b'\n' | b'\r') {
            if in_directive {
                tokens.push(token(Kind::DirectiveEnd, at, at));
            }
            (line_is_blank, in_directive) = (true, false);
            at += 1;
        } else if let Some(length) = blank(rest) {
            at += length;
        } else {
            let header = (in_directive && expects_header(bytes, &tokens)).then(|| header(rest));
            let (kind, length) = if line_is_blank && rest[0] == b'#' {
                in_directive = true;
                (Kind::DirectiveStart, 1)
            } else if let Some(length) = header.flatten() {
                (Kind::Header, length)
            } else {
                ordinary(rest)
            };
            tokens.push(token(kind, at, at + length));
            line_is_blank = false;
            at += length;
        }
    }
    if in_directive {
        tokens.push(token(Kind::DirectiveEnd, at, at));
    }
    tokens
}

/// The length of the space, comment or line splice that `rest` starts with.
pub fn blank(rest: &[u8]) -> Option<usize> {
    match rest {
        [b' ' | b'\t' | 0x0B | 0x0C, ..] => Some(1),
        [b'\\', ..] => splice(rest),
        [b'/', b'*', body @ ..] => Some(find(body, b"*/").map_or(rest.len(), |end| end + 4)),
        [b'/', b'/', ..] => {
            let mut at = 2;
            while at < rest.len() && !matches!(rest[at], b'\n' | b'\r') {
                at += splice(&rest[at..]).unwrap_or(1);
            }
            Some(at)
        }
        _ => None,
    }
}

fn splice(rest: &[u8]) -> Option<usize> {
    let after = rest.strip_prefix(b"\\")?;
    let spaces = after
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count();
    match after[spaces..] {
        [b'\r', b'\n', ..] => Some(spaces + 3),
        [b'\n' | b'\r', ..] => Some(spaces + 2),
        _ => None,
    }
}

fn expects_header(bytes: &[u8], tokens: &[Token]) -> bool {
    let text = |token: &Token| &bytes[token.start as usize..token.end as usize];
    let [.., first, second] = tokens else {
        return false;
    };
    matches!(
        (text(first), text(second)),
        (b"#", b"include" | b"include_next") | (b"__has_include", b"(")
    )
}

fn header(rest: &[u8]) -> Option<usize> {
    let close = match rest[0] {
        b'<' => b'>',
        b'"' => b'"',
        _ => return None,
    };
    let end = 1 + rest[1..]
        .iter()
        .position(|&byte| byte == close || byte == b'\n')?;
    (rest[end] == close).then_some(end + 1)
}

fn ordinary(rest: &[u8]) -> (Kind, usize) {
    match rest {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number(rest)),
        [b'"' | b'\'', ..] => {
            quoted(rest).map_or((Kind::Punctuation, 1), |length| (Kind::Literal, length))
        }
        [first, ..] if in_name(*first) => {
            let length = rest.iter().take_while(|&&byte| in_name(byte)).count();
            match (&rest[..length], raw_string(&rest[length..])) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(raw)) => (Kind::Literal, length + raw),
                _ => (Kind::Name, length),
            }
        }
        _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Kind::Punctuation, 2),
        _ => (Kind::Punctuation, 1),
    }
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn number(rest: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match rest[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', digit, ..] if digit.is_ascii_alphanumeric() => 2,
            [byte, ..] if in_name(byte) || byte == b'.' => 1,
            _ => return at,
        };
    }
}

/// `None` for a quote that its line does not close, as in prose under `#if 0`.
fn quoted(rest: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *rest.get(at)? {
            b'\\' => at += splice(&rest[at..]).unwrap_or(2),
            b'\n' | b'\r' => return None,
            byte if byte == rest[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn raw_string(rest: &[u8]) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let inside = rest.strip_prefix(b"\"")?;
    let open = inside
        .iter()
        .take(LONGEST_DELIMITER + 1)
        .position(|&byte| byte == b'(')?;
    let terminator = [b")", &inside[..open], b"\""].concat();
    Some(find(inside, &terminator).map_or(rest.len(), |end| 1 + end + terminator.len()))
}

fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    haystack
        .windows(needle.len())
        .position(|window| window == needle)
}
