//! What the fields of an instance string say.

use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

use super::{
    Family,
    syntax::{Field, Reader},
};
use crate::{
    Choices, DataType, Fused, LdsLayout, Operation, Pipeline, Result, Scheduler, Signature,
    TransferChoices, Unit, codes, effects::note,
};

/// The GEMM padding that every generated kernel has.
pub(super) const EVERY_EDGE: &str = "MNKPadding";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Meaning {
    pub signature: Signature,
    pub choices: Choices,
    pub unused: Unused,
    /// Rules that only an instance string can break.
    errors: Vec<Finding>,
}

/// The fields that no algorithm has.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct Unused {
    family: Family,
    shuffle_type: DataType,
    gemm_padding: String,
    direct_load: bool,
    groups_to_merge: u32,
}

impl Meaning {
    pub(super) fn of(family: Family, fields: &[Field]) -> Result<Self> {
        let (mut reader, mut errors) = (Reader { fields, read: 0 }, Vec::new());
        let (mut signature, stored, shuffle_type) = read_signature(&mut reader, &mut errors)?;
        let mut choices = Choices {
            unit: Some(Unit::Mfma),
            specialization: Some(reader.named("the specialization")?),
            ..Choices::default()
        };
        let gemm_padding = reader.word(
            "the GEMM padding",
            "Default, or a name such as MNKPadding",
            |word| {
                let edges = word.strip_suffix("Padding").unwrap_or_default();
                let in_order: String = "MNKO"
                    .chars()
                    .filter(|&edge| edges.contains(edge))
                    .collect();
                (word == "Default" || !edges.is_empty() && edges == in_order)
                    .then(|| word.to_owned())
            },
        )?;
        if family != Family::V3 {
            let stages = reader.number("the prefetch stages")?;
            choices.pipeline = Some(if stages == 1 {
                Pipeline::V1
            } else {
                Pipeline::V2
            });
            choices.prefetch = (stages != 1).then_some(stages);
        }
        read_tuning(&mut reader, family, &mut choices, &mut errors)?;
        if family == Family::V3 {
            choices.scheduler = Some(reader.named("the scheduler")?);
            choices.pipeline = Some(reader.named("the pipeline")?);
        }
        signature.types = [
            reader.named("A's compute type")?,
            reader.named("B's compute type")?,
        ];
        for (stored, computed) in stored.iter().zip(signature.types) {
            if stored[..] != [computed.stored()] {
                let names: Vec<_> = stored.iter().map(|each| each.name()).collect();
                errors.push(codes::TYPES.finding(
                    format!(
                        "an operand is stored as ({}) and multiplied as {computed}",
                        names.join(", ")
                    ),
                    format!("store it as one tensor of {}", computed.stored()),
                ));
            }
        }
        let mut direct_load = false;
        if family != Family::V3 {
            choices.scheduler = Some(reader.word(
                "the loop scheduler",
                "Default or Interwave",
                |word| match word {
                    "Default" => Some(Scheduler::Intrawave),
                    "Interwave" => Some(Scheduler::Interwave),
                    _ => None,
                },
            )?);
        } else if fields.len() > reader.read {
            direct_load = reader.flag("the direct load")? != 0;
        }
        let groups_to_merge = if fields.len() > reader.read {
            reader.number("the groups to merge")?
        } else {
            1
        };
        if groups_to_merge == 0 {
            errors.push(
                codes::RANGE.finding("the groups to merge are 0", "the nearest valid choice is 1"),
            );
        }
        let unused = Unused {
            family,
            shuffle_type,
            gemm_padding,
            direct_load,
            groups_to_merge,
        };
        Ok(Self {
            signature,
            choices,
            unused,
            errors,
        })
    }

    /// Errors and notes about the fields that the signature and the choices do not hold.
    pub fn findings(&self, target: Target) -> Vec<Finding> {
        let Unused {
            family,
            shuffle_type,
            gemm_padding,
            direct_load,
            groups_to_merge,
        } = &self.unused;
        let mut findings = self.errors.clone();
        if *direct_load && target != Target::Gfx950 {
            findings.push(codes::UNAVAILABLE.finding(
                format!("direct loads run on gfx950, not on {target}"),
                "set the direct load to false",
            ));
        }
        let sum = self.signature.types[0].accumulator();
        let notes = [
            (
                !target.is_cdna(),
                format!(
                    "the tuning has no effect on {target}, which has no MFMA: the builder picks an algorithm"
                ),
            ),
            (
                *shuffle_type != sum,
                format!(
                    "the shuffle type {shuffle_type} has no effect: sums stay {sum} until they are stored"
                ),
            ),
            (
                gemm_padding != EVERY_EDGE,
                format!("the GEMM padding {gemm_padding} has no effect: every edge is guarded"),
            ),
            (
                *direct_load,
                "the direct load has no effect: tiles pass through registers".to_owned(),
            ),
            (
                *groups_to_merge > 1,
                format!(
                    "merging {groups_to_merge} groups has no effect: each group has its own workgroups"
                ),
            ),
            (
                *family == Family::LargeTensor,
                "the large-tensor form has no effect: the launcher refuses tensors over 2 GiB"
                    .to_owned(),
            ),
        ];
        findings.extend(
            notes
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, cause)| note(cause)),
        );
        findings
    }
}

/// Also gives the stored types of A and B, and the shuffle's.
fn read_signature(
    reader: &mut Reader,
    errors: &mut Vec<Finding>,
) -> Result<(Signature, [Vec<DataType>; 2], DataType)> {
    let dimensions = reader.number("the spatial dimensions")?;
    let mut signature = Signature::new(Operation::Forward, dimensions as usize, DataType::F32);
    let layout =
        |reader: &mut Reader, what| reader.word(what, "a layout", |word| Some(word.to_owned()));
    signature.layouts[0] = layout(reader, "the input's layout")?;
    signature.layouts[1] = layout(reader, "the weights' layout")?;
    let extra_layouts = reader.tuple("the extra inputs' layouts")?;
    signature.layouts[2] = layout(reader, "the output's layout")?;
    let stored: [Vec<DataType>; 2] = [
        reader.named_tuple("A's type")?,
        reader.named_tuple("B's type")?,
    ];
    let sum: DataType = reader.named("the accumulator's type")?;
    let shuffle_type = reader.named("the shuffle's type")?;
    let extra_types: Vec<DataType> = reader.named_tuple("the extra inputs' types")?;
    signature.result = reader.named("the output's type")?;
    for operand in ["A", "B"] {
        let fused: Fused = reader.named(&format!("{operand}'s operation"))?;
        if fused != Fused::None {
            errors.push(codes::TYPES.finding(
                format!(
                    "{operand} has the operation {}, and only the output can have one",
                    fused.ck_name()
                ),
                "use PassThrough",
            ));
        }
    }
    signature.fused = reader.named("the output's operation")?;

    if let Some(a) = stored[0].first().filter(|a| a.accumulator() != sum) {
        errors.push(codes::TYPES.finding(
            format!("{a} is not summed as {sum}"),
            format!("use the accumulator {}", a.accumulator().ck_name()),
        ));
    }
    let (count, result) = (signature.fused.extras().len(), signature.result);
    let layout = extra_layouts
        .first()
        .unwrap_or(&signature.extra_layout)
        .clone();
    if extra_types != vec![result; count] || extra_layouts != vec![layout.clone(); count] {
        errors.push(codes::TYPES.finding(
            format!(
                "{} takes {count} extra inputs of one layout and of the output's type",
                signature.fused.ck_name()
            ),
            format!(
                "write {} and {}",
                Field::tuple(&layout, count),
                Field::tuple(result.ck_name(), count)
            ),
        ));
    }
    signature.extra_layout = layout;
    Ok((signature, stored, shuffle_type))
}

fn read_tuning(
    reader: &mut Reader,
    family: Family,
    choices: &mut Choices,
    errors: &mut Vec<Finding>,
) -> Result<()> {
    choices.block = Some(reader.number("the block size")?);
    choices.tile = Some(reader.numbers("a size of the tile")?);
    let k1: [u32; 2] = reader.numbers("a k1")?;
    choices.instruction = Some(reader.numbers("a size of the instruction")?);
    choices.repeats = Some(reader.numbers("a number of repeats")?);
    for (side, k1) in [&mut choices.a, &mut choices.b].into_iter().zip(k1) {
        *side = TransferChoices {
            k1: Some(k1),
            cluster: Some(reader.sequence("a cluster")?),
            cluster_order: Some(reader.sequence("a cluster order")?),
            access_order: Some(reader.sequence("an access order")?),
            vector_dim: Some(reader.number("a vector dimension")?),
            global_width: Some(reader.number("a source width")?),
            lds_width: Some(reader.number("an LDS width")?),
            lds_padding: Some(reader.flag("an LDS padding")?),
            lds_layout: (family != Family::V3).then_some(LdsLayout::Plain),
        };
    }
    choices.output.shuffle = Some(reader.numbers("a number of shuffle repeats")?);
    let cluster @ [blocks_m, m, blocks_n, n] = reader.sequence("the output's cluster")?;
    if [blocks_m, blocks_n] != [1, 1] {
        errors.push(codes::CLUSTER.finding(
            format!("the output's cluster {cluster:?} does not divide its tile, whose first and third lengths are 1"),
            format!("the nearest valid choice is Seq(1,{m},1,{n})"),
        ));
    }
    choices.output.cluster = Some([m, n]);
    choices.output.width = Some(reader.number("the output's width")?);
    Ok(())
}
