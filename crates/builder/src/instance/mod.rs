//! Composable Kernel's instance strings.

mod meaning;
mod syntax;

use std::{fmt, str::FromStr};

use syntax::Field;

use crate::{Error, Fused, Kernel, LdsLayout, Operation, Pipeline, Result, Transfer, Unit};
pub(crate) use meaning::Meaning;

named! {
    /// One of Composable Kernel's forward convolution templates.
    Family {
        /// With block pipelines v1 to v5. It has had 48, 49 and 50 fields.
        V3 = "xdl-v3", "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle_V3";
        /// Classic XDL, with 49 fields.
        Classic = "xdl", "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle";
        /// Classic XDL without the groups to merge.
        LargeTensor = "xdl-large-tensor", "DeviceGroupedConvFwdMultipleD_Xdl_CShuffle_Large_Tensor";
    }
}

/// A parsed instance string, which prints as it was written. It may still break rules.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    family: Family,
    fields: Vec<Field>,
    pub(crate) meaning: Meaning,
}

impl Instance {
    fn new(family: Family, fields: Vec<Field>) -> Result<Self> {
        let (counts, expected) = match family {
            Family::V3 => (48..=50, "48, 49 or 50"),
            Family::Classic => (49..=49, "49"),
            Family::LargeTensor => (48..=48, "48"),
        };
        if !counts.contains(&fields.len()) {
            return Err(Error::input(
                format!(
                    "the instance string has {} fields, and {} has {expected}",
                    fields.len(),
                    family.ck_name()
                ),
                "look for a missing or a doubled field",
            ));
        }
        let meaning = Meaning::of(family, &fields)?;
        Ok(Self {
            family,
            fields,
            meaning,
        })
    }

    /// The template that it names.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The 48-field V3 string of a kernel, if one can say all of it: a forward convolution on MFMA,
    /// whose LDS layouts and prefetch are those that such strings imply.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let (signature, algorithm) = (kernel.signature(), kernel.algorithm());
        let is_implied =
            |side: &Transfer| (side.lds_layout == LdsLayout::Xor) == (side.lds_padding == 0);
        let is_expressible = signature.operation == Operation::Forward
            && algorithm.unit == Unit::Mfma
            && (algorithm.pipeline != Pipeline::V2 || algorithm.prefetch == 2)
            && is_implied(&algorithm.a)
            && is_implied(&algorithm.b);
        if !is_expressible {
            return None;
        }
        let ([input, weights, output], [a, b]) = (&signature.layouts, signature.types);
        let (extras, result) = (signature.fused.extras().len(), signature.result.ck_name());
        let mut fields = vec![
            Field::word(signature.dimensions),
            Field::word(input),
            Field::word(weights),
        ];
        fields.extend([
            Field::tuple(&signature.extra_layout, extras),
            Field::word(output),
        ]);
        fields.extend(
            [
                a.stored().ck_name(),
                b.stored().ck_name(),
                a.accumulator().ck_name(),
                result,
            ]
            .map(Field::word),
        );
        fields.extend([Field::tuple(result, extras), Field::word(result)]);
        fields.extend(
            [Fused::None, Fused::None, signature.fused].map(|fused| Field::word(fused.ck_name())),
        );
        fields.extend([algorithm.specialization.ck_name(), meaning::EVERY_EDGE].map(Field::word));
        let sizes = [
            &[algorithm.block][..],
            &algorithm.tile,
            &[algorithm.a.k1, algorithm.b.k1],
            &algorithm.instruction,
            &algorithm.repeats,
        ];
        fields.extend(sizes.concat().into_iter().map(Field::word));
        for side in [&algorithm.a, &algorithm.b] {
            fields.extend(
                [side.cluster, side.cluster_order, side.access_order]
                    .map(|list| Field::list("Seq", list)),
            );
            fields.extend(
                [
                    side.vector_dim,
                    side.global_width,
                    side.lds_width,
                    side.lds_padding,
                ]
                .map(Field::word),
            );
        }
        let [m, n] = algorithm.output.cluster;
        fields.extend(algorithm.output.shuffle.map(Field::word));
        fields.extend([
            Field::list("Seq", [1, m, 1, n]),
            Field::word(algorithm.output.width),
        ]);
        fields.extend(
            [
                algorithm.scheduler.ck_name(),
                algorithm.pipeline.ck_name(),
                a.ck_name(),
                b.ck_name(),
            ]
            .map(Field::word),
        );
        Self::new(Family::V3, fields).ok()
    }
}

impl FromStr for Instance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, fields) = syntax::parse(text)?;
        let Some(&family) = Family::ALL.iter().find(|family| family.ck_name() == name) else {
            let names: Vec<_> = Family::ALL.iter().map(|family| family.ck_name()).collect();
            return Err(Error::input(
                format!("the fields of `{name}` are not known"),
                format!("write a TOML spec, or use one of {}", names.join(", ")),
            ));
        };
        Self::new(family, fields)
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<_> = self.fields.iter().map(Field::to_string).collect();
        write!(f, "{}<{}>", self.family.ck_name(), fields.join(","))
    }
}
