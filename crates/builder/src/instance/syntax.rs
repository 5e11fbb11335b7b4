//! The grammar of instance strings: a name, and fields that are words or lists of words.

use std::fmt;

use crate::{Error, Result, named::Named};

/// Ten times the longest that is known.
const MAX_LENGTH: usize = 4096;
const REMEDY: &str = "copy the whole string, as Composable Kernel's GetInstanceString() prints it";

/// `word`, or `word(item,item)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub word: String,
    pub items: Vec<String>,
}

impl Field {
    pub fn word(word: impl ToString) -> Self {
        Self::list(&word.to_string(), [""; 0])
    }

    pub fn list(word: &str, items: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            word: word.to_owned(),
            items: items.into_iter().map(|item| item.to_string()).collect(),
        }
    }

    pub fn tuple(item: &str, count: usize) -> Self {
        Self::list(
            if count == 0 { "EmptyTuple" } else { "Tuple" },
            vec![item; count],
        )
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.items[..] {
            [] => f.write_str(&self.word),
            items => write!(f, "{}({})", self.word, items.join(",")),
        }
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl Scanner<'_> {
    fn error(&self, expected: &str) -> Error {
        let found = self.text[self.at..].chars().next();
        let found = found.map_or("ends".to_owned(), |found| format!("has {found:?}"));
        let cause = format!(
            "the instance string {found} at character {}, where {expected} should be",
            self.at + 1
        );
        Error::input(cause, REMEDY)
    }

    fn take(&mut self, mark: char) -> bool {
        let is_there = self.text[self.at..].starts_with(mark);
        self.at += usize::from(is_there);
        is_there
    }

    fn word(&mut self) -> Result<String> {
        let rest = self.text[self.at..].chars();
        let word: String = rest
            .take_while(|&c| c.is_ascii_alphanumeric() || c == '_')
            .collect();
        if word.is_empty() {
            return Err(self.error("a name or a number"));
        }
        self.at += word.len();
        Ok(word)
    }

    fn list<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(',') {
            items.push(item(self)?);
        }
        if !self.take(end) {
            return Err(self.error(&format!("`,` or `{end}`")));
        }
        Ok(items)
    }
}

pub(super) fn parse(text: &str) -> Result<(String, Vec<Field>)> {
    if text.len() > MAX_LENGTH {
        return Err(Error::input(
            format!("an instance string has at most {MAX_LENGTH} characters"),
            REMEDY,
        ));
    }
    let mut scanner = Scanner { text, at: 0 };
    let name = scanner.word()?;
    if !scanner.take('<') {
        return Err(scanner.error("`<`"));
    }
    let fields = scanner.list('>', |scanner| {
        let word = scanner.word()?;
        let items = if scanner.take('(') {
            scanner.list(')', Scanner::word)?
        } else {
            Vec::new()
        };
        Ok(Field { word, items })
    })?;
    if scanner.at < text.len() {
        return Err(scanner.error("the end"));
    }
    Ok((name, fields))
}

/// Reads fields in order, each as the kind of value that its place calls for.
pub(super) struct Reader<'a> {
    pub fields: &'a [Field],
    pub read: usize,
}

impl<'a> Reader<'a> {
    pub fn next<T>(
        &mut self,
        what: &str,
        expected: &str,
        convert: impl FnOnce(&'a Field) -> Option<T>,
    ) -> Result<T> {
        let field = &self.fields[self.read];
        self.read += 1;
        convert(field).ok_or_else(|| {
            let cause = format!(
                "field {} of the instance string, {what}, is `{field}`",
                self.read
            );
            Error::input(cause, format!("write {expected}"))
        })
    }

    pub fn word<T>(
        &mut self,
        what: &str,
        expected: &str,
        convert: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        self.next(what, expected, |field| {
            convert(&field.word).filter(|_| field.items.is_empty())
        })
    }

    pub fn number(&mut self, what: &str) -> Result<u32> {
        self.word(what, "a whole number", |word| word.parse().ok())
    }

    pub fn numbers<const N: usize>(&mut self, what: &str) -> Result<[u32; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.number(what)?;
        }
        Ok(numbers)
    }

    /// A number, where `false` and `true` are 0 and 1.
    pub fn flag(&mut self, what: &str) -> Result<u32> {
        let convert = |word: &str| word.parse::<bool>().map(u32::from).or(word.parse()).ok();
        self.word(what, "true, false or a whole number", convert)
    }

    pub fn sequence<const N: usize>(&mut self, what: &str) -> Result<[u32; N]> {
        self.next(what, &format!("Seq(...) with {N} whole numbers"), |field| {
            let numbers: Option<Vec<_>> =
                field.items.iter().map(|item| item.parse().ok()).collect();
            numbers.filter(|_| field.word == "Seq")?.try_into().ok()
        })
    }

    /// The items of a tuple. A bare word is a tuple of one.
    pub fn tuple(&mut self, what: &str) -> Result<&'a [String]> {
        self.next(what, "EmptyTuple or Tuple(...)", items)
    }

    pub fn named<T: Named>(&mut self, what: &str) -> Result<T> {
        self.word(what, &one_of::<T>(), find)
    }

    pub fn named_tuple<T: Named>(&mut self, what: &str) -> Result<Vec<T>> {
        self.next(what, &one_of::<T>(), |field| {
            items(field)?.iter().map(|item| find(item)).collect()
        })
    }
}

fn items(field: &Field) -> Option<&[String]> {
    match (field.word.as_str(), &field.items[..]) {
        ("EmptyTuple", []) => Some(&[]),
        (_, []) => Some(std::slice::from_ref(&field.word)),
        ("Tuple", items) => Some(items),
        _ => None,
    }
}

fn find<T: Named>(word: &str) -> Option<T> {
    T::VARIANTS
        .iter()
        .copied()
        .find(|variant| variant.word() == word)
}

fn one_of<T: Named>() -> String {
    let words: Vec<_> = T::VARIANTS.iter().map(|variant| variant.word()).collect();
    format!("one of {}", words.join(", "))
}
