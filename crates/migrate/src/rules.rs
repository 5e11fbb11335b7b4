//! The user's own rules, which come before the tables.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;
use crate::syntax::{Kind, Source};

/// Read by default, from the top of the first input.
const FILE: &str = "wavelift-rules.toml";
const VERSION: u32 = 1;
const MAX_MEBIBYTES: u64 = 1;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rules {
    version: u32,
    pub exclude: Vec<PathBuf>,
    keep: Vec<String>,
    pub code: Vec<CodeRule>,
    #[serde(rename = "header")]
    pub headers: Vec<HeaderRule>,
    /// The folder that the rules' paths start from.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeRule {
    from: String,
    to: String,
    /// The header that declares what `to` uses.
    pub include: Option<String>,
    #[serde(skip)]
    pattern: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeaderRule {
    pub from: String,
    pub to: String,
}

/// Where a rule applies.
pub struct Match<'a> {
    pub rule: &'a CodeRule,
    pub tokens: Range<usize>,
    /// The tokens that each `$name` stands for.
    pub holes: Vec<(&'a str, Range<usize>)>,
}

impl Rules {
    pub fn find(given: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, Error> {
        let default = inputs.first().map(|input| input.join(FILE));
        let Some(path) = given.or(default.as_deref().filter(|path| path.is_file())) else {
            return Ok(Self::default());
        };
        let invalid = |cause| Error::Invalid {
            path: path.to_owned(),
            cause,
        };
        let text = wavelift_text::read(path, MAX_MEBIBYTES).map_err(Error::reading(path))?;
        let mut rules = Self::parse(&text).map_err(invalid)?;
        let path = path.canonicalize().map_err(Error::reading(path))?;
        rules.folder = path.with_file_name("");
        for excluded in &mut rules.exclude {
            *excluded = rules.folder.join(&excluded);
        }
        Ok(rules)
    }

    fn parse(text: &str) -> Result<Self, String> {
        // A later format has keys that this one would only call unknown.
        let table: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(version) if version > VERSION.into() => {
                return Err(format!(
                    "it has format version {version}; install a newer Wavelift"
                ));
            }
            _ => {}
        }
        let mut rules: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        if rules.version != VERSION {
            return Err(format!("start it with version = {VERSION}"));
        }
        let kept = rules.keep.drain(..).map(|name| CodeRule {
            from: name.clone(),
            to: name,
            include: None,
            pattern: Vec::new(),
        });
        rules.code.extend(kept);
        for rule in &mut rules.code {
            rule.compile()?;
        }
        let headers = rules.headers.iter().map(|rule| &rule.to);
        let includes = rules.code.iter().flat_map(|rule| &rule.include);
        let is_bad = |name: &&String| name.is_empty() || name.contains(['<', '>', '"', '\n', '\r']);
        match headers.chain(includes).find(is_bad) {
            Some(name) => Err(format!(
                "`{name}` is not a header's path; write it without brackets or quotes"
            )),
            None => Ok(rules),
        }
    }

    /// Those within a hole of another come after it. Of two rules at one place, the first wins.
    pub fn matches<'a>(&'a self, source: &Source) -> Vec<Match<'a>> {
        let mut found: Vec<Match> = Vec::new();
        if self.code.is_empty() {
            return found;
        }
        let mut taken = std::collections::HashSet::new();
        for (token, name) in source.names() {
            if taken.contains(&token) || matches!(source.before(token, 1), "." | "->") {
                continue;
            }
            let mut rules = self.code.iter().filter(|rule| rule.pattern[0] == name);
            if let Some(one) = rules.find_map(|rule| rule.match_at(source, token)) {
                taken.extend(one.own_tokens());
                found.push(one);
            }
        }
        found
    }
}

fn is_hole(word: &str) -> bool {
    word.len() > 1 && word.starts_with('$')
}

impl CodeRule {
    fn compile(&mut self) -> Result<(), String> {
        let (from, to) = (
            Source::new(self.from.clone().into()),
            Source::new(self.to.clone().into()),
        );
        self.pattern = (0..from.tokens.len())
            .map(|token| from.text(token).to_owned())
            .collect();
        let fault = |remedy: &str| Err(format!("in the rule for `{}`, {remedy}", self.from));
        if !from.is(0, Kind::Name) || is_hole(from.text(0)) {
            return fault("start `from` with a name");
        }
        if self.to.contains(['\n', '\r']) {
            return fault("write `to` on one line, because it may go into a macro");
        }
        for (token, hole) in from.names().filter(|(_, word)| is_hole(word)) {
            if !matches!(from.text(token + 1), "," | ")" | "]" | ">" | ";") {
                return fault(&format!("follow {hole} with one of , ) ] > ;"));
            }
            if self.pattern[..token].iter().any(|earlier| earlier == hole) {
                return fault(&format!("use {hole} only once in `from`"));
            }
        }
        let is_unknown = |word: &str| is_hole(word) && !self.pattern.iter().any(|own| own == word);
        match to.names().find(|(_, word)| is_unknown(word)) {
            Some((_, hole)) => fault(&format!("put {hole} in `from` too")),
            None => Ok(()),
        }
    }

    fn match_at(&self, source: &Source, start: usize) -> Option<Match<'_>> {
        let (mut at, mut holes) = (start, Vec::new());
        for (index, word) in self.pattern.iter().enumerate() {
            if !is_hole(word) {
                at += (source.text(at) == word).then_some(1)?;
                continue;
            }
            let first = at;
            while source.text(at) != self.pattern[index + 1] {
                at = 1 + match source.text(at) {
                    "(" | "[" | "{" => source.closing(at)?,
                    "" | "," | ";" | ")" | "]" | "}" | "#" => return None,
                    _ => at,
                };
            }
            holes.push((word.as_str(), Some(first..at).filter(|_| first < at)?));
        }
        Some(Match {
            rule: self,
            tokens: start..at,
            holes,
        })
    }
}

impl Match<'_> {
    /// The tokens that the rule spells out.
    pub fn own_tokens(&self) -> impl Iterator<Item = usize> {
        let mut start = self.tokens.start;
        let end = self.tokens.end..self.tokens.end;
        let holes = self.holes.iter().map(|(_, hole)| hole.clone());
        holes
            .chain([end])
            .flat_map(move |hole| std::mem::replace(&mut start, hole.end)..hole.start)
    }

    /// The rule's `to`, with `text_of` the tokens of each hole.
    pub fn replacement(&self, text_of: impl Fn(Range<usize>) -> Vec<u8>) -> Vec<u8> {
        let template = Source::new(self.rule.to.clone().into());
        let mut edits = crate::edit::Edits::new(&template.bytes);
        for (token, word) in template.names() {
            if let Some((_, hole)) = self.holes.iter().find(|(name, _)| *name == word) {
                edits.replace(template.span(token), text_of(hole.clone()));
            }
        }
        edits.render(0..template.bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = "version = 1\nkeep = ['cudaFree']\n[[code]]\nfrom = 'f($a, g[$b])'\n\
                         to = 'h($b, $a)'\ninclude = 'h.h'\n[[header]]\nfrom = 'a.h'\nto = 'b.h'\n";

    #[test]
    fn mistakes_are_named() {
        for (old, new, message) in [
            ("version = 1", "", "version = 1"),
            ("version = 1", "version = 2\nnew = 1", "newer Wavelift"),
            ("keep", "kept", "unknown field `kept`"),
            ("'f(", "'$f(", "with a name"),
            ("g[$b]", "$a", "only once"),
            ("$a, g", "$a g", "follow $a"),
            ("h($b", "h($c", "put $c"),
            ("'b.h'", "'<b.h>'", "without brackets"),
        ] {
            let error = Rules::parse(&RULES.replace(old, new)).err().unwrap();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn damaged_rules_are_refused_or_match_within_the_source() {
        let source = Source::new("f(f(1, g[2]), g[(3, 4)]); cudaFree f(1, g[".into());
        assert_eq!(Rules::parse(RULES).unwrap().matches(&source).len(), 3);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut text = RULES.as_bytes().to_vec();
            for _ in 0..2 {
                text[random.usize(..RULES.len())] = random.choice(*b"$(),[] a'#/*").unwrap();
            }
            let rules = Rules::parse(&String::from_utf8(text).unwrap()).unwrap_or_default();
            for one in rules.matches(&source) {
                assert!(one.tokens.end <= source.tokens.len());
                one.replacement(|hole| source.bytes[source.span_of(hole)].to_vec());
            }
        }
    }
}
