//! Says which chosen parameters do not shape a kernel's code.

use wavelift_diagnostic::Finding;

use crate::{Choices, Kernel, LdsLayout, Operation, Pipeline, Specialization, codes};

pub(crate) fn note(cause: String) -> Finding {
    codes::NO_EFFECT.finding(cause, "nothing needs to change; the results are the same")
}

pub(crate) fn notes(kernel: &Kernel, choices: &Choices) -> Vec<Finding> {
    let (signature, algorithm) = (kernel.signature(), kernel.algorithm());
    let mut causes = Vec::new();
    if choices.prefetch.is_some() && algorithm.pipeline != Pipeline::V2 {
        causes.push(format!(
            "prefetch has no effect in pipeline {}",
            algorithm.pipeline
        ));
    }
    let reason = match algorithm.specialization {
        Specialization::Default => None,
        _ if signature.operation == Operation::Gemm => Some("a GEMM has no filter"),
        Specialization::OddC => Some("every kernel takes any number of channels"),
        Specialization::Filter3x3 => Some("only the launcher tests it"),
        Specialization::Filter1x1Pad0 | Specialization::Filter1x1Stride1Pad0 => None,
    };
    if let Some(reason) = reason {
        causes.push(format!(
            "specialization = {} has no effect: {reason}",
            algorithm.specialization
        ));
    }

    for (index, chosen) in [&choices.a, &choices.b].into_iter().enumerate() {
        let (side, transfer, _) = algorithm.operands()[index];
        let used = &kernel.geometry.operands[index];
        let (asked, width) = (transfer.global_width, used.global_width);
        if width == 1 && asked > 1 {
            let layout = &signature.layouts[signature.roles()[index]];
            causes.push(format!(
                "{side}.global_width = {asked} has no effect: {layout} is not contiguous along dimension {}, so loads take one element",
                transfer.vector_dim
            ));
        } else if width != asked {
            causes.push(format!("{side}.global_width = {asked} acts as {width}: a load takes a power of two, up to 16 bytes"));
        }
        if used.lds_width != transfer.lds_width {
            causes.push(format!(
                "{side}.lds_width = {} acts as {}: a write takes a power of two",
                transfer.lds_width, used.lds_width
            ));
        }
        if chosen.vector_dim.is_some()
            && chosen.cluster.is_some()
            && chosen.cluster_order.is_some()
            && width == 1
        {
            causes.push(format!(
                "{side}.vector_dim has no effect: loads take one element"
            ));
        }
        let spans_one =
            |lengths: [u32; 3]| lengths.iter().filter(|&&length| length > 1).count() <= 1;
        if chosen.cluster_order.is_some() && spans_one(transfer.cluster) {
            causes.push(format!(
                "{side}.cluster_order has no effect: the cluster lies along one dimension"
            ));
        }
        let mut loads = used.slice;
        loads[transfer.vector_dim as usize] /= width;
        if chosen.access_order.is_some() && spans_one(loads) {
            causes.push(format!(
                "{side}.access_order has no effect: a thread's loads lie along one dimension"
            ));
        }
        let tile = used.tile;
        let moves_rows = tile.slots > 1 && (tile.spread > 0 || tile.row_run > 1);
        if chosen.lds_layout == Some(LdsLayout::Xor) && !moves_rows {
            causes.push(format!(
                "{side}.lds_layout = xor has no effect: this transfer needs no rows to move"
            ));
        }
    }

    let (asked, width) = (algorithm.output.width, kernel.geometry.store_width);
    if choices.output.width.is_some() && asked > 1 && !signature.is_result_contiguous() {
        causes.push(format!("output.width = {asked} shapes only the reads from LDS: the result is not contiguous along n"));
    } else if width != asked {
        causes.push(format!(
            "output.width = {asked} acts as {width}: a store takes a power of two, up to 16"
        ));
    }
    causes.into_iter().map(note).collect()
}
