//! `--html` and `--sarif`. `cargo xtask report` looks at the pages in a browser.

use std::{fs, path::Path};

use serde_json::Value;

use crate::support::*;

/// The page's text and its first SARIF run, after checking that no input became markup.
fn documents(folder: &Path, status: i32, command: &str, rest: &[&str]) -> (String, Value) {
    wavelift(&format!("{command} --html out.html --sarif out.sarif"))
        .args(rest)
        .current_dir(folder)
        .finish()
        .expect(status, &[]);
    let html = fs::read_to_string(folder.join("out.html")).unwrap();
    let options = roxmltree::ParsingOptions {
        allow_dtd: true,
        ..Default::default()
    };
    let page = roxmltree::Document::parse_with_options(&html, options).unwrap();
    for node in page.descendants() {
        assert!(!["script", "img", "link"].contains(&node.tag_name().name()));
        if let Some(link) = node.attribute("href") {
            let id = link.strip_prefix('#').unwrap();
            assert!(
                page.descendants()
                    .any(|node| node.attribute("id") == Some(id)),
                "{link}"
            );
        }
    }
    assert!(!html.contains("NaN"));
    let text = page.descendants().filter(|node| node.is_text());
    let mut sarif: Value =
        serde_json::from_slice(&fs::read(folder.join("out.sarif")).unwrap()).unwrap();
    assert_eq!(sarif["version"], "2.1.0");
    let run = sarif["runs"][0].take();
    for result in run["results"].as_array().unwrap() {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert!(
            rule["id"] == result["ruleId"] && rule["help"]["text"].is_string(),
            "{rule}"
        );
    }
    (text.filter_map(|node| node.text()).collect(), run)
}

#[track_caller]
fn assert_holds(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// The file and line of the first result with this code.
fn place(run: &Value, code: &str) -> String {
    let mut results = run["results"].as_array().unwrap().iter();
    let result = results.find(|result| result["ruleId"] == code).expect(code);
    let place = &result["locations"][0]["physicalLocation"];
    format!(
        "{}:{}",
        place["artifactLocation"]["uri"].as_str().unwrap(),
        place["region"]["startLine"]
    )
}

#[test]
fn names_source_and_output_stay_text_in_every_report() {
    let source = fs::read_to_string(repository("tests/report/row_sums.hip")).unwrap();
    let folder = project(&[("<b> é.hip", &source)]);
    let folder = folder.path().canonicalize().unwrap();
    let work = tempfile::tempdir().unwrap();
    let program = work.path().join("bin/<b> é");
    let (program, work) = (program.to_str().unwrap(), work.path().to_str().unwrap());
    let kernel = "transpose<script>(";

    let (text, _) = documents(&folder, 1, "verify . --arch gfx942", &["--work-dir", work]);
    assert_holds(
        &text,
        &[
            "1 of 1 run failed",
            "<img src=x> the first sum is 128: FAIL",
            kernel,
        ],
    );

    let (text, run) = documents(&folder, 0, "run --profile", &["--", program]);
    assert_holds(
        &text,
        &[
            kernel,
            "// </td><script>alert(1)</script>",
            "Lanes by LDS bank",
            "FLOPs per byte",
        ],
    );
    assert_eq!(place(&run, "lds-bank-conflict"), "%3Cb%3E%20%C3%A9.hip:14");

    let (text, run) = documents(&folder, 0, "inspect --disassemble", &[program]);
    assert_holds(
        &text,
        &[
            kernel,
            "8 of 8 waves per SIMD",
            "ds_bpermute_b32",
            "Each lane below reads",
        ],
    );
    assert!(place(&run, "shuffle-could-be-dpp").ends_with(".hip:21"));
}

#[test]
fn a_migration_shows_its_diff_even_in_place() {
    let source = "#include <cuda_runtime.h>\r\n#include <npp.h>\r\nvoid f(int *p) { cudaFree(p); } // <i>\r\n";
    let folder = project(&[("app/a.cu", source)]);
    let (text, run) = documents(folder.path(), 1, "migrate app --in-place", &[]);
    assert_holds(
        &text,
        &["{ cudaFree(p); } // <i>", "{ hipFree(p); } // <i>"],
    );
    assert_eq!(
        place(&run, run["results"][0]["ruleId"].as_str().unwrap()),
        "app/a.cu:2"
    );

    for (file, phrase) in [
        ("missing/a.html", "check its folder"),
        ("app", "is a folder"),
    ] {
        wavelift("migrate app -o out --html")
            .arg(file)
            .current_dir(&folder)
            .finish()
            .expect(2, &[phrase]);
        assert!(!folder.path().join("out").exists());
    }
}
