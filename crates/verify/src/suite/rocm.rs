//! Makes Wavelift's toolchain look like an installed ROCm to a project's own build.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use wavelift_arch::Target;
use wavelift_toolchain::{Availability, Library, Origin, Toolchain, write_launcher};

use crate::{AtPath, Context, Result};

/// Enough of ROCm's CMake packages for the HIP language and for `find_package(hip)`.
const CMAKE_PACKAGES: [(&str, &str); 2] = [
    ("hip-lang", include_str!("hip-lang-config.cmake")),
    ("hip", include_str!("hip-config.cmake")),
];

/// Puts a source line in each finding. It comes first, so the project's own `-g` options win.
const LINES: &str = "-gline-tables-only";

pub(super) struct Rocm {
    /// Holds `hipcc`, and `hip-clang++` for CMake, which refuses `hipcc`.
    bin: PathBuf,
    pub root: PathBuf,
    origin: Origin,
}

impl Rocm {
    pub fn lay_out(wavelift: &Path, context: &Context) -> Result<Self> {
        let folder = context.work_dir.path().join("rocm");
        let (bin, include) = (folder.join("bin"), context.toolchain.include_dir());
        write_launcher(
            &bin.join("hipcc"),
            Command::new(wavelift).args(["cc", LINES]),
        )?;
        write_launcher(
            &bin.join("hip-clang++"),
            context.toolchain.clang().arg(LINES),
        )?;
        let origin = context.toolchain.origin();
        if origin == Origin::Rocm {
            return Ok(Self {
                bin,
                root: include.with_file_name(""),
                origin,
            });
        }
        write_cmake_packages(&folder, context.toolchain)?;
        write_tools(&folder, context.toolchain)?;
        let mut links = vec![
            (include, "include".into()),
            ("lib".into(), "lib64".into()),
            // Where older releases kept HIP.
            (".".into(), "hip".into()),
        ];
        let stand_ins = context.toolchain.stand_in_dir();
        for libraries in stand_ins.into_iter().chain([context.runtime_dir]) {
            for library in fs::read_dir(libraries).at(libraries)?.flatten() {
                links.push((library.path(), Path::new("lib").join(library.file_name())));
            }
        }
        for (target, name) in links {
            link(&target, &folder.join(name))?;
        }
        Ok(Self {
            bin,
            root: folder,
            origin,
        })
    }

    /// Lets Makefiles find the compiler, and the host's own compiler find HIP.
    pub fn offer_to(&self, command: &mut Command, target: Target) {
        for (name, first) in [
            ("PATH", self.bin.clone()),
            ("CPATH", self.root.join("include")),
            ("LIBRARY_PATH", self.root.join("lib")),
        ] {
            let mut paths = OsString::from(first);
            if let Some(inherited) = env::var_os(name).filter(|paths| !paths.is_empty()) {
                paths.extend([OsStr::new(":"), &inherited]);
            }
            command.env(name, paths);
        }
        command.envs(["HCC_AMDGPU_TARGET", "HIP_ARCHS"].map(|name| (name, target.name())));
        // A migrated Makefile keeps its own name for the toolkit's folder.
        command.envs(["ROCM_PATH", "CUDA_PATH", "CUDA_HOME"].map(|name| (name, &self.root)));
        // Or `hipcc` would take this layout for an installed ROCm.
        command.env("WAVELIFT_TOOLCHAIN", self.origin.to_string());
        if self.origin != Origin::Rocm {
            command.env_remove("HIP_PATH");
        }
    }

    pub fn cmake_options(&self, target: Target) -> Vec<OsString> {
        let compiler = self.bin.join("hip-clang++");
        let values: [(&str, &OsStr); 7] = [
            ("CMAKE_HIP_COMPILER", compiler.as_ref()),
            ("CMAKE_CXX_COMPILER", compiler.as_ref()),
            ("CMAKE_HIP_COMPILER_ROCM_ROOT", self.root.as_ref()),
            ("CMAKE_PREFIX_PATH", self.root.as_ref()),
            ("CMAKE_HIP_PLATFORM", "amd".as_ref()),
            ("CMAKE_HIP_ARCHITECTURES", target.name().as_ref()),
            ("GPU_TARGETS", target.name().as_ref()),
        ];
        values
            .map(|(name, value)| [OsStr::new(&format!("-D{name}=")), value].join(OsStr::new("")))
            .into()
    }
}

fn link(target: &Path, link: &Path) -> Result<()> {
    let _ = fs::remove_file(link);
    symlink(target, link).at(link)
}

fn write_cmake_packages(root: &Path, toolchain: &Toolchain) -> Result<()> {
    let own = CMAKE_PACKAGES.map(|(package, text)| (package, text.to_owned()));
    let libraries = Library::ALL
        .iter()
        .filter(|library| toolchain.availability(library) != Availability::Absent)
        .filter_map(cmake_package);
    for (package, text) in own.into_iter().chain(libraries) {
        let folder = root.join("lib/cmake").join(package);
        let file = folder.join(format!("{package}-config.cmake"));
        // CMake configures again when one of these is newer than its cache.
        if fs::read_to_string(&file).ok().as_ref() != Some(&text) {
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&file, text))
                .at(&file)?;
        }
        // The packaged one, so that a version is accepted or refused as by an installed ROCm.
        let version = format!("{package}-config-version.cmake");
        let share = toolchain.include_dir().with_file_name("share");
        for packaged in toolchain.library_dirs().into_iter().chain([share]) {
            let packaged = packaged.join("cmake").join(package).join(&version);
            if packaged.exists() {
                link(&packaged, &folder.join(&version))?;
            }
        }
    }
    Ok(())
}

fn cmake_package(library: &Library) -> Option<(&'static str, String)> {
    let (package, targets) = library.cmake_names.split_first()?;
    let links = match library.link_name {
        Some(name) => format!("${{CMAKE_CURRENT_LIST_DIR}}/../../lib{name}.so;hip::host"),
        None => "hip::device".to_owned(),
    };
    let text = include_str!("library-config.cmake")
        .replace("@PACKAGE@", package)
        .replace("@UPPER_CASE@", &package.to_uppercase())
        .replace("@TARGETS@", &targets.join(" "))
        .replace("@TARGET@", targets.first()?)
        .replace("@LINKS@", &links);
    Some((package, text))
}

/// The programs by which builds ask about ROCm and the machine's GPUs.
fn write_tools(root: &Path, toolchain: &Toolchain) -> Result<()> {
    const HIPCONFIG: &str = r#"case $2 in
        -p|--path|-R|--rocmpath) printf %s "$0";;
        -v|--version) printf %s "$1";;
        -P|--platform) printf amd;;
        -c|--compiler) printf clang;;
        -C|--cpp_config) printf %s "-D__HIP_PLATFORM_AMD__= -I$0/include";;
        *) echo "hipconfig $2 is not available in a verification" >&2; exit 1;;
    esac"#;
    let bin = root.join("bin");
    let version = toolchain.hip_version().map(|part| part.to_string());
    let mut hipconfig = Command::new("sh");
    hipconfig
        .args(["-c", HIPCONFIG])
        .arg(root)
        .arg(version.join("."));
    write_launcher(&bin.join("hipconfig"), &hipconfig)?;
    for name in ["amdgpu-arch", "offload-arch", "rocm_agent_enumerator"] {
        let script = ["-c", r#"echo "$HCC_AMDGPU_TARGET""#];
        write_launcher(&bin.join(name), Command::new("sh").args(script))?;
    }
    for path in ["bin/amdclang++", "llvm/bin/clang++", "lib/llvm/bin/clang++"] {
        write_launcher(&root.join(path), &toolchain.clang())?;
    }
    Ok(())
}
