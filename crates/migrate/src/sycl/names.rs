//! Replaces CUDA's names and calls as the table says.

use std::collections::HashSet;
use std::ops::Range;

use super::conditions::{is_statement, suits};
use super::form::{self, Call};
use super::outline::tokens::{KEYWORDS, Tokens};
use super::project::{NAMESPACES, pastes_vectors};
use super::table::{Row, rows_for};
use super::{File, groups, qualifiers, support, work_items};
use crate::syntax::{Kind, Source};
use crate::{api, codes};

/// `cuda_uses` are the tokens that the shared front end takes for names of CUDA's.
/// It goes backwards, so that a call's arguments are done before the call.
pub(super) fn rewrite(file: &mut File, cuda_uses: &HashSet<usize>) {
    let source = file.source;
    if pastes_vectors(source) {
        open_vectors(file);
    }
    for (token, word) in file.text.names().into_iter().rev() {
        if let Some(line) = source
            .directive_at(token)
            .filter(|line| source.keyword(line) != "define")
        {
            if matches!(source.keyword(line), "if" | "elif" | "ifdef" | "ifndef") {
                condition(file, token);
            }
        } else if source.text(token + 1) == "##" || source.before(token, 1) == "##" {
            if matches!(word, "cuda" | "cu" | "cublas" | "CUDA_")
                && !file.outline.is_macro_parameter(token)
            {
                file.refuse(
                    token,
                    "CUDA's names are pasted together here, and SYCL's follow no such pattern",
                    "spell out each call, and migrate again",
                );
            }
        } else if source.is_member(token) && source.text(token + 1) != "{" {
            groups::method(file, token);
        } else if !is_the_users(file, token) {
            name(file, token, cuda_uses.contains(&token));
        }
    }
}

/// Lets the vector types keep their names, which a macro builds.
fn open_vectors(file: &mut File) {
    file.preamble
        .insert("using namespace wavelift::vectors::names;".to_owned());
    file.need(support::PRELUDE);
}

fn is_the_users(file: &File, token: usize) -> bool {
    let outline = file.outline;
    outline.declared.contains(&token)
        || outline.local(token).is_some()
        || outline.is_macro_parameter(token)
}

/// A macro that `#if` asks about and SYCL lacks is rightly undefined.
fn condition(file: &mut File, token: usize) {
    let source = file.source;
    let asks = |distance| {
        matches!(
            source.before(token, distance),
            "ifdef" | "ifndef" | "defined"
        )
    };
    let is_asked = asks(1) || (asks(2) && source.before(token, 1) == "(");
    match (source.text(token), rows_for(source.text(token))) {
        ("__CUDA_ARCH__", _) if is_asked => file.text.replace(token, "__SYCL_DEVICE_ONLY__"),
        (word, [row, ..]) if word.contains("CUDA") || word == "__NVCC__" => {
            if let Some(name) = row.new_name() {
                file.text.replace(token, name);
                file.text.support.extend(row.header);
            }
        }
        _ => {}
    }
}

/// Where `namespace a = NAME;` or `using namespace NAME;` starts, if the name at `token` is in one.
pub fn namespace_statement(source: &Source, token: usize) -> Option<usize> {
    let is_statement = |length, words: [&str; 2]| {
        source.before(token, length) == words[0] && source.before(token, 1) == words[1]
    };
    let length = [(3, ["namespace", "="]), (2, ["using", "namespace"])]
        .into_iter()
        .find(|&(length, words)| is_statement(length, words))?
        .0;
    (source.text(token + 1) == ";").then(|| token - length)
}

/// The table's key for the name that ends at `token`, and the token where its qualifiers start.
/// `None` for a member of another namespace.
fn key(file: &File, token: usize) -> Option<(String, usize)> {
    let source = file.source;
    let mut start = token;
    while start >= 2
        && source.before(start, 1) == "::"
        && source.is(start - 2, Kind::Name)
        && !KEYWORDS.contains(&source.before(start, 2))
        && source.span(start - 2).end == source.span(start - 1).start
    {
        start -= 2;
    }
    let is_global = source.before(start, 1) == "::";
    if is_global && source.before(start, 2) == ">" {
        return None;
    }
    let (first, word) = (source.text(start), source.text(token));
    let rest: String = source.words(start + 1..token + 1).collect();
    let opened = |alias| {
        NAMESPACES
            .into_iter()
            .filter(move |&name| file.project.namespaces.contains(&(alias, name)))
    };
    let key = match opened(first).next() {
        Some(namespace) if start < token => format!("{namespace}{rest}"),
        _ if start < token
            && (api::name(first).is_some() || (first, word) == ("std", "printf")) =>
        {
            word.to_owned()
        }
        _ => {
            let mut members = opened("").map(|namespace| format!("{namespace}::{first}{rest}"));
            let is_used = matches!(source.text(token + 1), "(" | "<" | ",")
                || source.is(token + 1, Kind::Name);
            let member = members
                .find(|key| is_used && rows_for(word).is_empty() && !rows_for(key).is_empty());
            member.or((start == token).then(|| word.to_owned()))?
        }
    };
    Some((key, start - usize::from(is_global)))
}

fn name(file: &mut File, token: usize, is_cuda: bool) {
    let (source, own) = (file.source, &file.project.own);
    let word = source.text(token);
    if let Some(start) = namespace_statement(source, token).filter(|_| NAMESPACES.contains(&word)) {
        return file.remove(start..token + 2);
    }
    let Some((key, start)) = key(file, token) else {
        return;
    };
    let rows = rows_for(&key);
    let is_scope =
        source.text(token + 1) == "::" && source.span(token).end == source.span(token + 1).start;
    if rows.is_empty() {
        let is_ours = qualifiers::is_qualifier(word) || own.has_macro(word) || own.declares(word);
        let is_member =
            key.contains("::") && !is_scope && !(start..token).any(|part| has_rows(file, part));
        if is_member || (is_cuda && !is_ours) {
            unsupported(file, start, &key, None);
        }
        return;
    }
    let is_shadowed = api::name(word).is_some_and(|name| !name.is_kept())
        && !is_cuda
        && key == word
        && !own.declares(word);
    let is_index = work_items::QUERIES.iter().any(|(name, _)| *name == word);
    if (is_scope && !key.contains("::"))
        || is_shadowed
        || (is_index && !work_items::is_builtin(file, token))
        || (key == word && own.has_other(word, file.unit.number))
    {
        return;
    }
    if groups::refuse_grid_barrier(file, token, &key) {
        return;
    }
    let open = source.call_after(token);
    let close = open.and_then(|open| source.closing(open));
    let arguments = open
        .zip(close)
        .map(|(open, close)| source.list(open + 1..close));
    let call = Call {
        tokens: start..close.unwrap_or(token) + 1,
        arguments: std::iter::once(start..start)
            .chain(arguments.iter().flatten().cloned())
            .collect(),
        is_complex: word.strip_prefix("cublas").is_some_and(|rest| {
            rest.starts_with(['C', 'Z'])
                || ["Ic", "Iz", "Sc", "Dz"]
                    .iter()
                    .any(|start| rest.starts_with(start) && rest != "Scopy")
        }),
    };
    // A macro may stand for several arguments, and then the call cannot be taken apart.
    let is_list = |one: &Range<usize>| {
        one.len() == 1
            && (source.text(one.start) == "__VA_ARGS__" || own.is_list(source.text(one.start)))
    };
    let count = arguments
        .filter(|all| word == "printf" || !all.iter().any(is_list))
        .map(|all| all.len());

    let Some(row) = rows.iter().find(|row| suits(file, row, &call, count)) else {
        return unsuited(file, token, &key, &rows[0], count, is_cuda);
    };
    let is_own_macro = own.has_macro(word) && !word.starts_with("__") && key == word;
    let is_overloaded =
        start + 1 >= token && count.is_some_and(|count| own.has_function(word, count));
    let competes_with_std = matches!(key.as_str(), "min" | "max")
        && !file.is_on_device(token)
        && file.project.opens_std;
    if is_own_macro || is_overloaded || competes_with_std {
        return bridge(file, word, row, count);
    }
    if file.project.pastes_vectors
        && row.form.as_deref() == Some(&format!("wavelift::{word}"))
        && word.ends_with(['1', '2', '3', '4'])
        && word != "dim3"
        && row.header == Some(support::PRELUDE)
    {
        return open_vectors(file);
    }
    replace(file, token, &key, row, call);
}

/// Whether the qualified name that ends at `token` is in the table.
pub(super) fn has_rows(file: &File, token: usize) -> bool {
    file.source.is(token, Kind::Name)
        && key(file, token).is_some_and(|(key, _)| !rows_for(&key).is_empty())
}

pub(super) fn replace(file: &mut File, token: usize, key: &str, row: &Row, mut call: Call) {
    let source = file.source;
    let start = call.tokens.start;
    let Some(form) = &row.form else {
        if key != "texture" || source.text(token + 1) == "<" {
            unsupported(file, start, key, row.note());
        }
        return;
    };
    if let Some(name) = row.new_name() {
        let is_tagged = matches!(source.before(start, 1), "struct" | "enum");
        let has_stream =
            name.ends_with("policy()") && source.words(token + 1..token + 4).eq([".", "on", "("]);
        let (name, end) = if has_stream {
            (name.trim_end_matches(')'), token + 4)
        } else {
            (name, token + 1)
        };
        file.replace(start - usize::from(is_tagged)..end, name);
    } else if call
        .tokens
        .clone()
        .any(|part| source.is(part, Kind::DirectiveStart))
    {
        return file.refuse(
            start,
            "a directive stands among the arguments of this call",
            "move it outside the call, and migrate again",
        );
    } else {
        let form = row.with_status(form, is_statement(source, &call.tokens));
        // A null stream is the default one.
        let is_null = |last: &Range<usize>| {
            last.len() == 1 && matches!(source.text(last.start), "0" | "NULL" | "nullptr")
        };
        if form.contains(&format!("queue(${}..)", call.arguments.len() - 1)) {
            call.arguments.pop_if(|last| is_null(last));
        }
        form::apply(file, &call, &form, row.needs("lvalue"));
    }
    file.text.support.extend(row.header);
    if let Some(caution) = row.caution() {
        let cause = format!("{key} means something else in SYCL");
        file.text
            .report(token, codes::CHANGED_MEANING.finding(cause, caution));
    }
}

/// A function that is not called here, or not with arguments that the table knows.
fn unsuited(
    file: &mut File,
    token: usize,
    key: &str,
    row: &Row,
    count: Option<usize>,
    is_cuda: bool,
) {
    let (source, own) = (file.source, &file.project.own);
    let word = source.text(token);
    let is_alias = source.before(token, 2) == "define" && source.is(token + 1, Kind::DirectiveEnd);
    let is_common = matches!(word, "min" | "max")
        || !(is_cuda || (count.is_none() && word.starts_with("make_")));
    let is_own = count.is_some_and(|count| own.has_function(word, count)) || own.has_macro(word);
    if row.needs("device") || is_own {
        return;
    }
    if key != word {
        unsupported(file, token, &format!("this form of {key}"), None);
    } else if is_alias || !is_common {
        match (count, &row.form) {
            (None, Some(_)) => {
                let plain = rows_for(key)
                    .iter()
                    .find(|row| !row.needs("statement") && !row.needs("full"));
                let row = plain.unwrap_or(row);
                bridge(
                    file,
                    word,
                    row,
                    row.arity.as_ref().map(|arity| *arity.start()),
                );
            }
            _ => unsupported(file, token, &format!("this form of {key}"), None),
        }
    }
}

/// Leaves a call to C++, which chooses between the project's own overloads and one for CUDA's.
fn bridge(file: &mut File, word: &str, row: &Row, count: Option<usize>) {
    let row = rows_for(word)
        .iter()
        .rfind(|other| other.arity == row.arity && !other.needs("statement"))
        .unwrap_or(row);
    let (Some(count), Some(form), false) = (count, &row.form, row.needs("device")) else {
        return;
    };
    let list = |pattern: &str| {
        (1..=count)
            .map(|number| pattern.replace('#', &number.to_string()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let declaration = if *form == format!("wavelift::{word}") {
        format!("using {form};")
    } else {
        let call = row.new_name().map_or_else(
            || form::with_names(form, count),
            |name| format!("{name}({})", list("arg#")),
        );
        let call = row.with_status(&call, false);
        let head = if count == 0 {
            "inline".to_owned()
        } else {
            format!("template <{}>", list("class T#"))
        };
        let guard = format!("WAVELIFT_OVERLOADS_{word}_{count}");
        format!(
            "#if !defined({word}) && !defined({guard})\n#define {guard}\n{head} auto {word}({}) {{ return {call}; }}\n#endif",
            list("T# arg#")
        )
    };
    file.preamble.insert(declaration);
    file.text.support.extend(row.header);
}

fn unsupported(file: &mut File, token: usize, what: &str, remedy: Option<&str>) {
    let cause = format!("{what} has no counterpart in SYCL");
    let is_texture = ["tex", "Tex", "Array", "surf", "Surf"]
        .iter()
        .any(|part| what.contains(part));
    let of_textures = rows_for("cudaTextureObject_t")[0]
        .note()
        .filter(|_| is_texture);
    let remedy = remedy
        .or(of_textures)
        .unwrap_or("rewrite this use, or put it behind #ifndef SYCL_LANGUAGE_VERSION");
    file.text
        .refuse(token, codes::UNSUPPORTED_API.finding(cause, remedy));
}
