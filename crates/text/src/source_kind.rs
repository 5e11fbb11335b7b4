use std::path::Path;

/// What a file of C, C++, CUDA or HIP is, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    C,
    Cpp,
    Cuda,
    Hip,
    CudaHeader,
    Header,
}

impl SourceKind {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "C" => Some(Self::Cpp),
            "cu" => Some(Self::Cuda),
            "hip" => Some(Self::Hip),
            "cuh" => Some(Self::CudaHeader),
            "h" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "inc" | "ipp" | "tpp" | "tcc" | "txx" => {
                Some(Self::Header)
            }
            _ => None,
        }
    }
}
