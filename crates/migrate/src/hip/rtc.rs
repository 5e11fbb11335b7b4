//! The tables that `wavelift/rtc.h` applies to a source that is compiled while the program runs.

use std::fmt::Write;

use crate::{api, build};

pub const TABLES: &str = "rtc_tables.h";

/// `headers` are the support headers that hipRTC can compile, with their texts.
pub fn tables(headers: &[(&str, &str)]) -> String {
    let is_offered = |name: &str| headers.iter().any(|&(own, _)| own == name);
    let mut text = String::from(
        "// Written by Wavelift for rtc.h: the support headers as text, and CUDA's names and options.\n\
         // SPDX-License-Identifier: MIT OR Apache-2.0\n\
         namespace wavelift {\nnamespace rtc {\n\n\
         static const struct { const char *name, *text; } headers[] = {\n",
    );
    for (name, header) in headers {
        let _ = writeln!(
            text,
            "{{\"wavelift/{name}\", R\"header({header})header\"}},"
        );
    }
    for header in api::headers().filter(|header| !header.cuda.ends_with('*')) {
        let own = header.hip.and_then(|hip| hip.strip_prefix("wavelift/"));
        if let Some(own) = own.filter(|own| is_offered(own)) {
            let cuda = header.cuda;
            let _ = writeln!(text, "{{\"{cuda}\", \"#include <wavelift/{own}>\\n\"}},");
        }
    }

    text += "};\n\nstatic const struct { const char *cuda, *hip, *header; } names[] = {\n";
    let mut names: Vec<_> = api::names()
        .filter(|name| name.library == "device")
        .filter_map(|name| Some((name.cuda, name.hip?, name.support?)))
        .filter(|(.., header)| is_offered(header))
        .collect();
    names.sort_unstable();
    for (cuda, hip, header) in names {
        let _ = writeln!(text, "{{\"{cuda}\", \"{hip}\", \"{header}\"}},");
    }

    text += "};\n\n// A null value stands for any.\n\
             static const struct { const char *spelling, *value, *replacement; } options[] = {\n";
    for (spelling, value, replacement) in build::compiler_options() {
        let value = value.map_or("nullptr".to_owned(), |value| format!("\"{value}\""));
        let _ = writeln!(text, "{{\"{spelling}\", {value}, \"{replacement}\"}},");
    }
    text + "};\n\n}  // namespace rtc\n}  // namespace wavelift\n"
}
