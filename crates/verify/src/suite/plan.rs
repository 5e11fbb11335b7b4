//! `wavelift.toml`: how a project builds, and which tests it has.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    num::NonZero,
    path::{Component, Path, PathBuf},
};

use serde::Deserialize;
use wavelift_arch::Machine;

use crate::{AtPath, Criteria, Error, Result};

pub const PLAN_FILE: &str = "wavelift.toml";
const VERSION: u32 = 1;
const MAX_MEBIBYTES: u64 = 1;

/// A project's configurations and tests, as in `wavelift.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    version: u32,
    #[serde(rename = "configuration")]
    pub(crate) configurations: Vec<Configuration>,
    #[serde(rename = "test", default)]
    pub(crate) tests: Vec<Test>,
}

/// What a project builds itself with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildSystem {
    Make,
    Cmake,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Configuration {
    pub name: String,
    pub build: BuildSystem,
    /// Commands to run before the build.
    #[serde(default)]
    pub prepare: Vec<Vec<String>>,
    /// Arguments of `make`, or of CMake's configure step.
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Test {
    pub name: String,
    pub command: Vec<String>,
    /// Empty for all of them.
    pub configurations: Vec<String>,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
    pub expect: Vec<String>,
    pub reject: Vec<String>,
    pub allow: Vec<String>,
    pub timeout: Option<NonZero<u32>>,
    pub gpus: Option<NonZero<usize>>,
    pub recorded: Option<PathBuf>,
    pub tolerance: Option<f64>,
    pub ignore: Vec<String>,
}

impl BuildSystem {
    fn marker_files(self) -> &'static [&'static str] {
        match self {
            Self::Make => &["GNUmakefile", "makefile", "Makefile"],
            Self::Cmake => &["CMakeLists.txt"],
        }
    }

    /// The build file of this kind in `folder`.
    pub fn file_in(self, folder: &Path) -> Option<PathBuf> {
        let mut files = self.marker_files().iter().map(|name| folder.join(name));
        files.find(|file| file.is_file())
    }
}

impl fmt::Display for BuildSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Make => "make",
            Self::Cmake => "cmake",
        })
    }
}

impl Plan {
    /// The text of a plan with one configuration, whose tests are found by the build.
    pub fn draft(build: BuildSystem) -> String {
        let (options, program) = match build {
            BuildSystem::Make => ("arguments of make", "./app"),
            BuildSystem::Cmake => ("arguments of cmake", "build/app"),
        };
        format!(
            "# How `wavelift verify` builds and tests this project.\n\
             version = {VERSION}\n\n\
             [[configuration]]\nname = \"default\"\nbuild = \"{build}\"\noptions = [] # {options}\n\n\
             # Without a [[test]], the project's own tests run, or else each GPU program that it builds.\n\
             # [[test]]\n# name = \"small\"\n# command = [\"{program}\", \"1024\"]\n# expect = [\"PASS\"]\n"
        )
    }

    pub fn for_build(build: BuildSystem) -> Self {
        toml::from_str(&Self::draft(build)).expect("the draft is a plan")
    }

    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |cause: String| Error::Plan {
            path: path.to_owned(),
            cause,
        };
        let text = wavelift_text::read(path, MAX_MEBIBYTES).at(path)?;
        Self::parse(&text).map_err(invalid)
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        // A later format has keys that this one would only call unknown.
        if let Ok(Versioned {
            version: later @ 2..,
        }) = toml::from_str(text)
        {
            return Err(format!(
                "it has format version {later}; install a newer Wavelift"
            ));
        }
        let plan: Self =
            toml::from_str(text).map_err(|error| error.to_string().trim_end().to_owned())?;
        plan.check()?;
        Ok(plan)
    }

    fn check(&self) -> std::result::Result<(), String> {
        let require = |holds: bool, remedy: String| if holds { Ok(()) } else { Err(remedy) };
        require(self.version == VERSION, format!("set version = {VERSION}"))?;
        require(
            !self.configurations.is_empty(),
            "add a [[configuration]]".to_owned(),
        )?;
        let (mut configurations, mut tests) = (BTreeSet::new(), BTreeSet::new());
        for Configuration { name, prepare, .. } in &self.configurations {
            require(
                !name.is_empty() && configurations.insert(name),
                format!("give the configuration `{name}` a name of its own"),
            )?;
            require(
                !prepare.iter().any(Vec::is_empty),
                format!("remove the empty command from `prepare` of `{name}`"),
            )?;
        }
        for test in &self.tests {
            let name = &test.name;
            require(
                !name.is_empty() && tests.insert(name),
                format!("give the test `{name}` a name of its own"),
            )?;
            require(
                !test.command.is_empty(),
                format!("give the test `{name}` a command, such as [\"./app\"]"),
            )?;
            let is_inside = test
                .folder
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            require(
                is_inside,
                format!("give the test `{name}` a folder inside the project"),
            )?;
            let gpus = test.gpus.map_or(1, NonZero::get);
            require(
                gpus <= Machine::MAX_GPUS,
                format!("give the test `{name}` at most {} GPUs", Machine::MAX_GPUS),
            )?;
            let compares =
                test.recorded.is_some() || test.tolerance.is_none() && test.ignore.is_empty();
            require(
                compares,
                format!(
                    "give the test `{name}` the `recorded` output that its tolerance or `ignore` is for"
                ),
            )?;
            for wanted in &test.configurations {
                require(
                    configurations.contains(wanted),
                    format!("the test `{name}` names `{wanted}`; add that configuration"),
                )?;
            }
            Criteria::new(&test.expect, &test.reject, &test.allow)
                .map_err(|error| format!("in the test `{name}`, {error}"))?;
        }
        Ok(())
    }

    /// Gives `NAME=VALUE` to Make or to CMake's cache in every configuration.
    #[must_use]
    pub fn with_setting(mut self, setting: &str) -> Self {
        for configuration in &mut self.configurations {
            configuration.options.push(match configuration.build {
                BuildSystem::Make => setting.to_owned(),
                BuildSystem::Cmake => format!("-D{setting}"),
            });
        }
        self
    }

    /// Keeps only the configurations with these names, if any are given.
    pub fn select(mut self, names: &[String]) -> Result<Self> {
        let known: Vec<_> = self
            .configurations
            .iter()
            .map(|one| one.name.clone())
            .collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name)) {
            return Err(Error::UnknownConfiguration {
                name: name.clone(),
                known,
            });
        }
        self.configurations
            .retain(|one| names.is_empty() || names.contains(&one.name));
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_in_a_draft_is_valid_once_uncommented() {
        let draft = Plan::draft(BuildSystem::Cmake);
        let (head, example) = draft.split_once("# [[test]]").unwrap();
        let plan = Plan::parse(&format!("{head}[[test]]{}", example.replace("# ", ""))).unwrap();
        assert_eq!(plan.tests[0].command, ["build/app", "1024"]);
    }

    #[test]
    fn mistakes_are_named() {
        let test = "[[test]]\nname = 'a'\ncommand = ['x']\n";
        for (addition, message) in [
            (format!("{test}expects = []"), "unknown field `expects`"),
            (format!("{test}{test}"), "a name of its own"),
            (format!("{test}folder = '../up'"), "inside the project"),
            (
                format!("{test}configurations = ['debug']"),
                "add that configuration",
            ),
            (format!("{test}expect = ['(']"), "regular expression"),
            (format!("{test}tolerance = 0.1"), "`recorded`"),
            ("[[test]]\nname = 'a'".to_owned(), "a command"),
        ] {
            let error = Plan::parse(&(Plan::draft(BuildSystem::Make) + &addition)).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
        assert!(
            Plan::parse("version = 2\nnew = 1")
                .unwrap_err()
                .contains("newer Wavelift")
        );
    }
}
