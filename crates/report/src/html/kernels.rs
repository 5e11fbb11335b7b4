//! Kernels: what each takes, and what it did.

use wavelift_analyze::{
    Counters, KernelProfile, KernelReport, Mix, Occupancy, Resource, Resources,
};

use super::{
    Section,
    findings::place,
    markup::{Markup, count, each, metric, omitted, open_if, table, tiles, with_unit},
    plots,
    source::{Sources, coloured, shortened},
};
use crate::Report;

const MAX_ROWS: usize = 2000;
const MAX_CARDS: usize = 60;
const OPEN_CARDS: usize = 2;

pub(super) fn inspected(report: &Report, sources: &Sources) -> Option<Section> {
    let inspection = report.inspection?;
    let mut kernels: Vec<_> = inspection.kernels.iter().collect();
    // Only the first get a card, so those with most to gain go first.
    kernels.sort_by_key(|kernel| {
        let Occupancy {
            waves_per_simd,
            max_waves_per_simd,
            ..
        } = kernel.occupancy;
        (
            kernel.resources.spilled_vgprs == 0,
            waves_per_simd * 100 / max_waves_per_simd.max(1),
        )
    });
    let rows = each(
        kernels.iter().take(MAX_ROWS).enumerate(),
        |(index, kernel)| {
            let (takes, name) = (&kernel.resources, name(&kernel.name));
            let (waves, most) = (
                kernel.occupancy.waves_per_simd,
                kernel.occupancy.max_waves_per_simd,
            );
            html!(
                "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>",
                if index < MAX_CARDS {
                    html!(r##"<a href="#kernel-{}">{}</a>"##, index, name)
                } else {
                    name
                },
                kernel.target_id,
                takes.vgprs,
                takes.sgprs,
                alarming(
                    takes.spilled_vgprs > 0,
                    (takes.spilled_vgprs + takes.spilled_sgprs).to_string()
                ),
                takes.lds_bytes,
                bar(waves.into(), most.into(), &format!("{waves} of {most}"))
            )
        },
    );
    let cards = each(
        kernels.iter().take(MAX_CARDS).enumerate(),
        |(index, kernel)| {
            let body = html!(
                "{}{}{}",
                occupancy(&kernel.resources, 0, &kernel.occupancy),
                mix(&kernel.mix),
                disassembly(kernel, sources)
            );
            let place = place(report, kernel.file.as_deref(), kernel.line);
            card(
                &format!("kernel-{index}"),
                index,
                &kernel.name,
                html!("{}", place),
                &kernel.target_id,
                body,
            )
        },
    );
    let mut summary = format!("{}, counting each target", count(kernels.len(), "kernel"));
    if !inspection.skipped_targets.is_empty() {
        summary += &format!("; not read: {}", inspection.skipped_targets.join(", "));
    }
    let overview = table(
        "figures",
        "Kernel|Target|VGPRs|SGPRs|Spills|LDS bytes|Waves per SIMD",
        rows,
    );
    Some(Section {
        title: "Kernels",
        summary,
        body: html!(
            r#"<div class="card">{}{}</div>{}"#,
            overview,
            omitted(kernels.len(), MAX_ROWS, "kernel"),
            cards
        ),
    })
}

pub(super) fn profiled(report: &Report, sources: &Sources) -> Option<Section> {
    let kernels = &report.profile?.kernels;
    let cards = each(
        kernels.iter().take(MAX_CARDS).enumerate(),
        |(index, kernel)| {
            let counters = &kernel.counters;
            let figures = tiles([
                ("launches", metric(kernel.launches as f64)),
                ("accesses watched", percent(Some(kernel.watched_share))),
                ("wave instructions", metric(counters.instructions as f64)),
                ("FLOPs", metric(counters.flops as f64)),
                (
                    "memory traffic",
                    with_unit(counters.memory_bytes as f64, "B"),
                ),
                ("lanes active", percent(counters.lane_use())),
                ("coalescing", percent(counters.coalescing())),
                (
                    "conflict cycles",
                    metric(counters.lds_conflict_cycles as f64),
                ),
            ]);
            let occupancy = occupancy(
                &kernel.resources,
                kernel.launch.dynamic_lds_bytes,
                &kernel.occupancy,
            );
            let body = html!(
                "{}{}{}{}",
                figures,
                lines(report, kernel, sources),
                mix(&kernel.mix),
                occupancy
            );
            let shape = |sizes: [u32; 3]| sizes.map(|size| size.to_string()).join("×");
            let launch = html!(
                r#"<span class="place">{} blocks of {}</span>"#,
                shape(kernel.launch.workgroups),
                shape(kernel.launch.workgroup_size)
            );
            card(
                &format!("profile-{}", index + 1),
                index,
                &kernel.name,
                launch,
                &kernel.product,
                body,
            )
        },
    );
    Some(Section {
        title: "Profile",
        summary: format!(
            "{} ran; most instructions first",
            count(kernels.len(), "kernel")
        ),
        body: html!("{}{}", cards, omitted(kernels.len(), MAX_CARDS, "kernel")),
    })
}

pub(super) fn comparison(report: &Report) -> Option<Section> {
    let comparison = report.inspection?.comparison.as_ref()?;
    let changes = &comparison.changes;
    let rows = each(changes.iter().take(MAX_ROWS), |change| {
        html!(
            "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>",
            name(&change.kernel),
            change.target.to_string(),
            change.metric,
            change.before,
            alarming(change.is_regression, change.after.to_string())
        )
    });
    let others = [
        ("added", &comparison.added),
        ("removed", &comparison.removed),
    ];
    let others = each(others, |(verb, kernels)| {
        each(kernels.iter().take(MAX_ROWS), |kernel| {
            html!(
                r#"<tr><td>{}</td><td colspan="4">{}</td></tr>"#,
                name(kernel),
                verb
            )
        })
    });
    let regressions = comparison.regressions();
    let table = table(
        "figures",
        "Kernel|Target|What|Before|After",
        html!("{}{}", rows, others),
    );
    Some(Section {
        title: "Comparison",
        summary: format!(
            "{} in {}, against {}",
            count(regressions, "regression"),
            count(comparison.compared, "kernel"),
            comparison.baseline
        ),
        body: html!(
            r#"<div class="card">{}{}</div>"#,
            table,
            omitted(changes.len(), MAX_ROWS, "change")
        ),
    })
}

fn name(kernel: &str) -> Markup {
    html!(
        r#"<code class="name" title="{0}">{0}</code>"#,
        shortened(kernel)
    )
}

fn card(id: &str, index: usize, kernel: &str, place: Markup, tag: &str, body: Markup) -> Markup {
    html!(
        r#"<details class="card" id="{}"{}><summary><b>{}</b>{}<span class="tags"><span>{}</span></span></summary><div>{}</div></details>"#,
        id,
        open_if(index < OPEN_CARDS),
        name(kernel),
        place,
        tag,
        body
    )
}

fn percent(share: Option<f64>) -> String {
    share.map_or("–".to_owned(), |share| format!("{:.0}%", share * 100.0))
}

fn alarming(is_bad: bool, text: String) -> Markup {
    html!(
        r#"<span class="{}">{}</span>"#,
        is_bad.then_some("pill bad"),
        text
    )
}

fn bar(value: u64, most: u64, label: &str) -> Markup {
    let share = value as f64 * 100.0 / most.max(1) as f64;
    html!(
        r#"{}<span class="bar"><i style="width:{}%"></i></span>"#,
        label,
        share
    )
}

fn occupancy(takes: &Resources, dynamic_lds_bytes: u32, occupancy: &Occupancy) -> Markup {
    let lds_bytes = takes.lds_bytes.saturating_add(dynamic_lds_bytes);
    let limits = occupancy.limited_by.iter().map(|resource| match resource {
        Resource::Vgprs => "vector registers",
        Resource::Sgprs => "scalar registers",
        Resource::Lds => "LDS",
        Resource::WorkgroupSize => "the workgroup size",
    });
    let mut sentence = match limits.collect::<Vec<_>>().join(" and ") {
        limits if limits.is_empty() => "as many as a SIMD holds.".to_owned(),
        limits => format!("limited by {limits}."),
    };
    if let Some(next) = occupancy.next_step {
        let savings = [
            (next.fewer_vgprs, "VGPRs"),
            (next.fewer_sgprs, "SGPRs"),
            (next.fewer_lds_bytes, "bytes of LDS"),
        ];
        let savings = savings.iter().filter(|(amount, _)| *amount > 0);
        let savings: Vec<_> = savings
            .map(|(amount, what)| format!("{amount} fewer {what}"))
            .collect();
        if !savings.is_empty() {
            sentence += &format!(
                " With {} it would be {}.",
                savings.join(" and "),
                next.waves_per_simd
            );
        }
    }
    html!(
        r#"<h3>Occupancy</h3><p><b>{} of {} waves per SIMD</b>, {}</p><div class="plots">{}{}</div>{}"#,
        occupancy.waves_per_simd,
        occupancy.max_waves_per_simd,
        sentence,
        plots::staircase(
            "vector registers",
            &occupancy.vgpr_steps,
            takes.vgprs,
            occupancy
        ),
        plots::staircase("bytes of LDS", &occupancy.lds_steps, lds_bytes, occupancy),
        tiles([
            ("VGPRs", takes.vgprs.to_string()),
            ("of them AGPRs", takes.agprs.to_string()),
            ("SGPRs", takes.sgprs.to_string()),
            (
                "spilled",
                (takes.spilled_vgprs + takes.spilled_sgprs).to_string()
            ),
            (
                "scratch per lane",
                with_unit(takes.scratch_bytes.into(), "B")
            ),
            ("LDS", with_unit(lds_bytes.into(), "B")),
            ("code", with_unit(takes.code_bytes as f64, "B")),
        ])
    )
}

fn mix(mix: &Mix) -> Markup {
    let share = |number: u64| number as f64 * 100.0 / mix.total.max(1) as f64;
    let parts = each(&mix.classes, |(class, &number)| {
        html!(
            r#"<i class="{0}" style="flex:{1}" title="{0}"></i>"#,
            class.name(),
            share(number)
        )
    });
    let legend = each(&mix.classes, |(class, &number)| {
        html!(
            r#"<li><i class="{0}"></i>{0} <b>{1}</b></li>"#,
            class.name(),
            metric(number as f64)
        )
    });
    html!(
        r#"<h3>Instruction mix</h3><div class="mix"><div>{}</div><ul>{}</ul></div>"#,
        parts,
        legend
    )
}

/// The source line, or where it would be found.
fn code_at(file: Option<&str>, line: Option<u32>, sources: &Sources) -> Option<Markup> {
    let text = sources.line(file?, line?);
    Some(text.map_or_else(|| html!("{}", file), |text| coloured(text.trim_start())))
}

fn lines(report: &Report, kernel: &KernelProfile, sources: &Sources) -> Markup {
    let most = kernel
        .lines
        .iter()
        .map(|line| line.counters.instructions)
        .max();
    let mut current_file = None;
    let rows = each(kernel.lines.iter().take(MAX_ROWS), |line| {
        let Counters {
            instructions,
            lds_conflict_cycles: conflicts,
            flops,
            ..
        } = line.counters;
        let file = line.file.as_deref();
        let heading = (std::mem::replace(&mut current_file, file) != file).then(|| {
            html!(
                r#"<tr><td colspan="7">{}</td></tr>"#,
                place(report, file, None)
            )
        });
        let or_nothing = |number: u64| {
            if number > 0 {
                metric(number as f64)
            } else {
                String::new()
            }
        };
        let coalescing = line.counters.coalescing();
        html!(
            r#"{}<tr><th>{}</th><td class="text">{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>"#,
            heading,
            line.line,
            code_at(file, line.line, sources)
                .unwrap_or_else(|| html!("offset {}", format!("{:#x}", line.offset))),
            bar(
                instructions,
                most.unwrap_or(0),
                &metric(instructions as f64)
            ),
            percent(line.counters.lane_use()),
            or_nothing(flops),
            coalescing.map(|share| alarming(share < 0.5, percent(coalescing))),
            alarming(conflicts > 0, or_nothing(conflicts))
        )
    });
    html!(
        "<h3>By line</h3>{}{}",
        table(
            "figures lines",
            "||Instructions|Lanes|FLOPs|Coalescing|Conflicts",
            rows
        ),
        omitted(kernel.lines.len(), MAX_ROWS, "line")
    )
}

/// Each run of instructions beside the line that it came from.
fn disassembly(kernel: &KernelReport, sources: &Sources) -> Option<Markup> {
    let shown = &kernel.disassembly[..kernel.disassembly.len().min(MAX_ROWS)];
    let rows = each(
        shown.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)),
        |run| {
            let instructions = each(run, |one| {
                html!(
                    r#"<i class="c">{}</i>  {}{}"#,
                    format!("{:5x}", one.offset),
                    one.text,
                    "\n"
                )
            });
            let source = code_at(run[0].file.as_deref(), run[0].line, sources);
            html!(
                "<tr><th>{}</th><td>{}</td><td>{}</td></tr>",
                run[0].line,
                source,
                instructions
            )
        },
    );
    (!shown.is_empty()).then(|| {
        html!(
            r#"<details class="more"><summary>Disassembly</summary><div class="scroll"><table class="code beside">{}</table></div>{}</details>"#,
            rows,
            omitted(kernel.disassembly.len(), MAX_ROWS, "instruction")
        )
    })
}
