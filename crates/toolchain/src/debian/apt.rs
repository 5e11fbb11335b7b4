//! `apt-get` with lists of its own, and the machine's mirror, proxy and credentials.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

use super::{Package, Release};
use crate::{
    Cache, Error, Result,
    error::AtPath,
    host::{self, Distribution},
    output_of, progress,
};

/// Versions move between these, so all are searched.
const NEWER_SUITES: [&str; 3] = ["experimental", "unstable", "testing"];
const KEYRING: &str = "usr/share/keyrings/debian-archive-keyring.gpg";
const LISTS_STAY_FRESH: Duration = Duration::from_secs(24 * 60 * 60);

/// Read after the machine's configuration. Its hooks would act on the system's own lists.
const OVERRIDES: &str = r#"
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Default-Release "";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::PDiffs "false";
Acquire::GzipIndexes "false";
Acquire::IndexTargets::deb::Packages::KeepCompressed "false";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Acquire::IndexTargets::deb::DEP-11-icons-small::DefaultEnabled "false";
Acquire::IndexTargets::deb::DEP-11-icons::DefaultEnabled "false";
Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled "false";
Acquire::IndexTargets::deb::CNF::DefaultEnabled "false";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
"#;

pub(crate) struct Apt<'a> {
    cache: &'a Cache,
    name: String,
    /// Where the packages come from, in words.
    pub origin: String,
    /// A sources list to use in place of the machine's.
    sources: Option<String>,
}

impl<'a> Apt<'a> {
    /// The machine's own suites, whose binaries run here.
    pub fn of_host(cache: &'a Cache) -> Result<Self> {
        require_apt()?;
        Ok(Self {
            cache,
            name: format!("apt-{}", Distribution::of_host().tag()),
            origin: "this machine's apt sources".to_owned(),
            sources: None,
        })
    }

    /// Debian's newer suites, which carry current ROCm.
    pub fn of_newer_suites(cache: &'a Cache) -> Result<Self> {
        require_apt()?;
        let mirror = debian_mirror()?;
        let keyring = debian_keyring(cache)?;
        let sources = format!(
            "Types: deb\nURIs: {mirror}\nSuites: {}\nComponents: main\nSigned-By: {}\n",
            NEWER_SUITES.join(" "),
            keyring.display(),
        );
        Ok(Self {
            cache,
            name: format!("apt-newer-{}", env::consts::ARCH),
            origin: format!("Debian's newer suites at {}", without_credentials(&mirror)),
            sources: Some(sources),
        })
    }

    fn state(&self, name: &str) -> PathBuf {
        self.cache.path(&self.name).join(name)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env("LC_ALL", "C")
            .arg("-c")
            .arg(self.state("apt.conf"));
        let mut set = |option: &str, name: &str| {
            let mut setting = OsString::from(format!("-o{option}="));
            setting.push(self.state(name));
            command.arg(setting);
        };
        set("Dir::State::Lists", "lists");
        set("Dir::Cache", "cache");
        if self.sources.is_some() {
            set("Dir::Etc::SourceList", "empty");
            set("Dir::Etc::SourceParts", "sources");
            set("Dir::Etc::Preferences", "empty");
            set("Dir::State::status", "empty");
        }
        command
    }

    pub fn has_fresh_lists(&self) -> bool {
        let age = self.updated().and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age < LISTS_STAY_FRESH)
    }

    fn updated(&self) -> Option<SystemTime> {
        fs::metadata(self.state("updated")).ok()?.modified().ok()
    }

    /// Fetches the package lists, and returns apt's complaints about any that it could not get.
    pub fn update(&self) -> Result<String> {
        let before_waiting = self.updated();
        let lock = self.cache.lock(&self.name)?;
        if self.updated() != before_waiting {
            return Ok(String::new());
        }
        for folder in ["lists/partial", "cache/archives/partial", "sources"] {
            let folder = self.state(folder);
            fs::create_dir_all(&folder).at(&folder)?;
        }
        let write = |name: &str, text: &str| {
            let (draft, path) = (self.state("draft"), self.state(name));
            fs::write(&draft, text)
                .and_then(|()| fs::rename(&draft, &path))
                .at(&path)
        };
        write("apt.conf", OVERRIDES)?;
        write("empty", "")?;
        if let Some(sources) = &self.sources {
            write("sources/debian.sources", sources)?;
        }
        progress(format_args!("reading the package lists of {}", self.origin));
        let mut update = self.command("apt-get");
        update.args(["-q", "-oAPT::Update::Error-Mode=any", "update"]);
        // As its input, apt holds the lock too, and keeps it if this process is killed.
        update.stdin(lock.try_clone().at(&self.state(""))?);
        match output_of(&mut update) {
            Ok(_) => write("updated", "").map(|()| String::new()),
            // An unrelated source may be broken; what matters is whether our packages are listed.
            Err(Error::Tool { output, .. }) => Ok(output),
            Err(error) => Err(error),
        }
    }

    /// Every version of the named packages, each package's newest first.
    pub fn releases<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<Release>> {
        let mut show = self.command("apt-cache");
        show.args(["-oAPT::Cmd::Pattern-Only=true", "show"])
            .args(names);
        match output_of(&mut show) {
            Ok(records) => Ok(Release::parse_all(&records)),
            Err(Error::Tool { output, .. }) if output.contains("No packages found") => Ok(vec![]),
            Err(error) => Err(error),
        }
    }

    /// The newest acceptable version of each package. Those in `optional` may be absent.
    pub fn choose(&self, required: &[Package], optional: &[Package]) -> Result<Vec<Release>> {
        let offered = self.releases(required.iter().chain(optional).map(|p| p.name))?;
        let newest = |package: &Package| offered.iter().find(|r| package.accepts(r)).cloned();
        let require = |package: &Package| {
            newest(package).ok_or_else(|| {
                Error::unavailable(
                    format!("the package {package} is not in {}", self.origin),
                    "check the network and the mirror; WAVELIFT_DEBIAN_MIRROR names another one",
                )
            })
        };
        let optional = optional.iter().filter_map(newest).map(Ok);
        required.iter().map(require).chain(optional).collect()
    }

    /// Adds what `chosen` depends on, apart from `left_out` and what only those need.
    pub fn add_dependencies(&self, chosen: &mut Vec<Release>, left_out: &[&str]) -> Result<()> {
        let mut done = 0;
        while done < chosen.len() {
            let parents = chosen[done..].to_vec();
            done = chosen.len();
            let wanted = || parents.iter().flat_map(Release::dependencies);
            if wanted().next().is_none() {
                break;
            }
            let offered = self.releases(wanted().map(|dependency| dependency.name))?;
            for dependency in wanted() {
                let name = dependency.name;
                let is_named = |pattern: &&str| match pattern.strip_suffix('*') {
                    Some(start) => name.starts_with(start),
                    None => name == *pattern,
                };
                if left_out.iter().any(is_named)
                    || chosen.iter().any(|release| release.name == name)
                {
                    continue;
                }
                let fits = |release: &&Release| {
                    release.name == name && dependency.bound.is_none_or(|(r, v)| release.is(r, v))
                };
                chosen.extend(offered.iter().find(fits).cloned());
            }
        }
        Ok(())
    }

    /// The packages that installing `names` would add to this machine.
    pub fn missing_for<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<Vec<Release>> {
        let mut simulate = self.command("apt-get");
        simulate
            .args(["--simulate", "--no-install-recommends", "install"])
            .args(names);
        let plan = output_of(&mut simulate)?;
        // `Inst NAME (VERSION ...)`; an upgrade has `[OLD]` before the parenthesis.
        let exact: Vec<String> = plan
            .lines()
            .filter_map(|line| {
                let name = line.strip_prefix("Inst ")?.split(' ').next()?;
                let version = line.split_once('(')?.1.split(' ').next()?;
                Some(format!("{name}={version}"))
            })
            .collect();
        if exact.is_empty() {
            return Ok(vec![]);
        }
        self.releases(exact.iter().map(String::as_str))
    }

    /// Downloads packages, checked against the signed lists, into `folder`.
    pub fn download(&self, releases: &[Release], folder: &Path) -> Result<()> {
        let mut download = self.command("apt-get");
        download.current_dir(folder).arg("download");
        download.args(
            releases
                .iter()
                .map(|release| format!("{}={}", release.name, release.version)),
        );
        if releases.iter().any(Release::is_large) && io::stderr().is_terminal() {
            download.stdout(io::stderr());
        }
        output_of(&mut download).map(drop)
    }
}

fn require_apt() -> Result<()> {
    match host::find_program("apt-get").and(host::find_program("dpkg-deb")) {
        Some(_) => Ok(()),
        None => Err(Error::unavailable(
            "this system has no apt-get to fetch ROCm's packages with",
            Distribution::of_host().toolchain_remedy(),
        )),
    }
}

/// The mirror that this machine takes its own release from, if that is Debian.
fn debian_mirror() -> Result<String> {
    let configured = || {
        let distribution = Distribution::of_host();
        if distribution.field("ID") != "debian" {
            return None;
        }
        let own = [
            distribution.field("VERSION_CODENAME"),
            "stable",
            "oldstable",
            "sid",
        ];
        let mut targets = Command::new("apt-get");
        targets.args(["indextargets", "--no-release-info", "--format"]);
        let listing = output_of(targets.arg("$(RELEASE) $(COMPONENT) $(REPO_URI)")).ok()?;
        let mirrors: Vec<&str> = listing
            .lines()
            .filter_map(|line| line.split_once(" main "))
            .filter(|(suite, _)| own.contains(suite) || NEWER_SUITES.contains(suite))
            .map(|(_, uri)| uri)
            .collect();
        // Vendors' repositories use Debian's suite names too.
        let usual = mirrors.iter().find(|uri| uri.ends_with("/debian/"));
        usual.or(mirrors.first()).map(|uri| (*uri).to_owned())
    };
    env::var("WAVELIFT_DEBIAN_MIRROR")
        .ok()
        .filter(|mirror| !mirror.is_empty())
        .or_else(configured)
        .ok_or_else(|| Error::unavailable(
    "HIP's headers come from Debian, and this machine's apt sources name no Debian mirror",
    "run `export WAVELIFT_DEBIAN_MIRROR=URL` with the URL of any Debian mirror, which ends in /debian; or install ROCm",
))
}

fn without_credentials(uri: &str) -> String {
    match (uri.split_once("://"), uri.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, place))) => format!("{scheme}://{place}"),
        _ => uri.to_owned(),
    }
}

/// Debian's signing keys. Derivatives such as Ubuntu package them but do not install them.
fn debian_keyring(cache: &Cache) -> Result<PathBuf> {
    let installed = Path::new("/").join(KEYRING);
    if installed.is_file() {
        return Ok(installed);
    }
    let tree = cache.entry("debian-keyring", |tree| {
        let choose = |apt: &Apt| apt.choose(&[Package::new("debian-archive-keyring")], &[]);
        super::install(&Apt::of_host(cache)?, "Debian's signing keys", tree, choose)
    })?;
    Ok(tree.join(KEYRING))
}
