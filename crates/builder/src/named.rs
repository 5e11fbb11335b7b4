//! Enumerations whose variants cannot exist without their names.

/// Declares an enumeration with, for each variant, our name and Composable Kernel's.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal, $ck:literal;)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name, alias = $ck)] $variant,)*
        }

        impl $type {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in specs and reports.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The name in Composable Kernel.
            pub const fn ck_name(self) -> &'static str {
                match self {
                    $(Self::$variant => $ck,)*
                }
            }
        }

        impl $crate::named::Named for $type {
            const VARIANTS: &[Self] = Self::ALL;

            fn word(self) -> &'static str {
                self.ck_name()
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

/// What an instance string can name.
pub(crate) trait Named: Copy + 'static {
    const VARIANTS: &[Self];

    fn word(self) -> &'static str;
}
