//! Occupancy staircases and rooflines.

use std::collections::BTreeMap;

use wavelift_analyze::{Bound, KernelProfile, Occupancy, Step};

use super::{
    Section,
    markup::{Markup, each, metric, with_unit},
    source::shortened,
};
use crate::Report;

const MAX_POINTS: usize = 12;

/// Maps two ranges of values onto a drawing, leaving room for the axes' labels.
struct Frame {
    size: [f64; 2],
    left: f64,
    x: [f64; 2],
    y: [f64; 2],
}

impl Frame {
    const TOP: f64 = 12.0;
    const RIGHT: f64 = 18.0;
    const BOTTOM: f64 = 38.0;

    fn x(&self, value: f64) -> f64 {
        let share = (value - self.x[0]) / (self.x[1] - self.x[0]);
        self.left + share.clamp(0.0, 1.0) * (self.size[0] - self.left - Self::RIGHT)
    }

    fn y(&self, value: f64) -> f64 {
        let share = (self.y[1] - value) / (self.y[1] - self.y[0]);
        Self::TOP + share.clamp(0.0, 1.0) * (self.size[1] - Self::TOP - Self::BOTTOM)
    }

    /// The grid and the axes around `drawing`. A tick is a value with its label.
    fn draw(
        &self,
        [x_title, y_title]: [&str; 2],
        x_ticks: impl Iterator<Item = (f64, String)>,
        y_ticks: impl Iterator<Item = (f64, String)>,
        drawing: Markup,
    ) -> Markup {
        let (floor, right) = (self.y(self.y[0]), self.x(self.x[1]));
        let columns = each(x_ticks, |(value, label)| {
            html!(
                r#"<path class="grid" d="M{0} {1}V{2}"/><text x="{0}" y="{3}">{4}</text>"#,
                self.x(value),
                Self::TOP,
                floor,
                floor + 15.0,
                label
            )
        });
        let rows = each(y_ticks, |(value, label)| {
            html!(
                r#"<path class="grid" d="M{} {}H{}"/><text class="end" x="{}" y="{}">{}</text>"#,
                self.left,
                self.y(value),
                right,
                self.left - 6.0,
                self.y(value) + 4.0,
                label
            )
        });
        html!(
            r#"<svg class="plot" viewBox="0 0 {0} {1}" role="img" aria-label="{2} against {3}">{4}{5}<text x="{6}" y="{7}">{3}</text><text transform="translate(11 {8}) rotate(-90)">{2}</text>{9}</svg>"#,
            self.size[0],
            self.size[1],
            y_title,
            x_title,
            columns,
            rows,
            (self.left + right) / 2.0,
            floor + 32.0,
            (Self::TOP + floor) / 2.0,
            drawing
        )
    }
}

/// How many waves each amount of one resource allows, and where the kernel stands.
pub(super) fn staircase(
    title: &str,
    steps: &[Step],
    used: u32,
    occupancy: &Occupancy,
) -> Option<Markup> {
    let (most, waves) = (
        steps.last()?.at_most.max(4),
        occupancy.max_waves_per_simd.max(1),
    );
    let frame = Frame {
        size: [440.0, 190.0],
        left: 42.0,
        x: [0.0, most.into()],
        y: [0.0, waves.into()],
    };
    let outline = each(steps, |step| {
        html!(
            "V{}H{}",
            frame.y(step.waves_per_simd.into()),
            frame.x(step.at_most.into())
        )
    });
    let allowed = steps.iter().find(|step| used <= step.at_most);
    let allowed = allowed.map_or(0, |step| step.waves_per_simd);
    let limits = allowed == occupancy.waves_per_simd && allowed < waves;
    let (x, y) = (frame.x(used.into()), frame.y(allowed.into()));
    let drawing = html!(
        r#"<path class="area" d="M{0} {1}{2}V{1}Z"/><path class="line" d="M{0} {3}{2}"/><g class="point {4}"><path d="M{5} {6}V{1}"/><circle cx="{5}" cy="{6}" r="5"/></g>"#,
        frame.x(0.0),
        frame.y(0.0),
        outline,
        frame.y(steps[0].waves_per_simd.into()),
        if limits { "warn" } else { "good" },
        x,
        y,
    );
    let quarters = (0..=4).map(|quarter| most / 4 * quarter);
    let label = |value: u32| match value % 1024 {
        0 if value > 0 => format!("{} KiB", value / 1024),
        _ => value.to_string(),
    };
    let levels = (0..=waves).step_by(waves.div_ceil(4) as usize);
    Some(frame.draw(
        [
            &format!("{title}: the {used} in use allow {allowed} waves"),
            "waves per SIMD",
        ],
        quarters.map(|value| (value.into(), label(value))),
        levels.map(|value| (value.into(), value.to_string())),
        drawing,
    ))
}

pub(super) fn rooflines(report: &Report) -> Option<Section> {
    let mut products = BTreeMap::<&str, Vec<_>>::new();
    let kernels = report.profile?.kernels.iter().enumerate();
    for (index, kernel) in kernels.take(MAX_POINTS) {
        products
            .entry(&kernel.product)
            .or_default()
            .push((index, kernel));
    }
    (!products.is_empty()).then(|| Section {
        title: "Roofline",
        summary: "a bound on speed, and no prediction of it".to_owned(),
        body: each(products, |(product, kernels)| roofline(product, &kernels)),
    })
}

/// Both axes hold powers of ten.
fn roofline(product: &str, kernels: &[(usize, &KernelProfile)]) -> Markup {
    let intensity =
        |kernel: &KernelProfile| kernel.roofline.flops_per_byte.filter(|&value| value > 0.0);
    let roofs = kernels.iter().map(|(_, kernel)| &kernel.roofline);
    let bandwidth = kernels[0].1.roofline.peak_bytes_per_second.max(1.0).log10();
    let mut peaks: Vec<_> = roofs
        .map(|roof| roof.peak_flops_per_second.max(1.0).log10())
        .collect();
    peaks.sort_by(|a, b| b.total_cmp(a));
    // Roofs this close would print over each other.
    peaks.dedup_by(|a, b| (*a - *b).abs() < 0.15);
    let points = kernels
        .iter()
        .filter_map(|(_, kernel)| intensity(kernel))
        .map(f64::log10);
    let from = points
        .clone()
        .fold(-1.0, |least: f64, x| least.min(x - 0.2))
        .max(-6.0)
        .floor();
    let to = points
        .fold(peaks[0] - bandwidth + 1.0, |most, x| most.max(x + 0.2))
        .clamp(1.0, 7.0)
        .ceil();
    let frame = Frame {
        size: [600.0, 320.0],
        left: 66.0,
        x: [from, to],
        y: [(from + bandwidth).floor(), (peaks[0] + 0.3).ceil()],
    };
    let roofs = each(peaks.iter().enumerate(), |(index, &peak)| {
        let path = html!(
            "M{} {}L{} {}H{}",
            frame.x(from),
            frame.y(from + bandwidth),
            frame.x(peak - bandwidth),
            frame.y(peak),
            frame.x(to)
        );
        let area = (index == 0).then(|| {
            html!(
                r#"<path class="area" d="{}V{}H{}Z"/>"#,
                path,
                frame.y(0.0),
                frame.x(from)
            )
        });
        html!(
            r#"{}<path class="line" d="{}"/><text class="label end" x="{}" y="{}">{}</text>"#,
            area,
            path,
            frame.x(to) - 4.0,
            frame.y(peak) - 6.0,
            with_unit(10f64.powf(peak), "FLOP/s")
        )
    });
    // Kernels of one intensity share a point, so their numbers are stacked above it.
    let mut taken: Vec<(f64, f64)> = Vec::new();
    let dots = kernels.iter().filter_map(|&(index, kernel)| {
        let x = frame.x(intensity(kernel)?.log10());
        let on_roof = frame.y(kernel.roofline.attainable_flops_per_second.max(1.0).log10());
        let mut y = on_roof;
        while y > 30.0 && taken.iter().any(|&(a, b)| (a - x).hypot(b - y) < 18.0) {
            y -= 19.0;
        }
        taken.push((x, y));
        Some(html!(
            r#"<g class="dot"><path d="M{0} {1}V{2}"/><circle cx="{0}" cy="{1}" r="9"/><text x="{0}" y="{3}">{4}</text></g>"#,
            x, y, on_roof, y + 4.0, index + 1
        ))
    });
    let dots: Vec<_> = dots.collect();
    let ticks = |[low, high]: [f64; 2]| {
        (low as i32..=high as i32).map(|power| (power.into(), metric(10f64.powi(power))))
    };
    let drawing = html!("{}{}", roofs, dots.into_iter().rev().collect::<Markup>());
    let plot = frame.draw(
        ["FLOPs per byte of memory traffic", "FLOP/s at most"],
        ticks(frame.x),
        ticks(frame.y),
        drawing,
    );
    let legend = each(kernels, |&(index, kernel)| {
        let position = match (intensity(kernel), kernel.roofline.bound) {
            (None, _) if kernel.counters.flops == 0 => {
                "no floating-point work, so not plotted".to_owned()
            }
            (None, _) => "no memory traffic, so not plotted".to_owned(),
            (Some(value), Bound::Memory) => {
                format!("{} FLOPs per byte, bound by memory", metric(value))
            }
            (Some(value), Bound::Compute) => {
                format!("{} FLOPs per byte, bound by arithmetic", metric(value))
            }
        };
        html!(
            r##"<li><b>{0}</b><div><a href="#profile-{0}"><code>{1}</code></a><small>{2}</small></div></li>"##,
            index + 1,
            shortened(&kernel.name),
            position
        )
    });
    html!(
        r#"<div class="card roofline"><figure>{}<figcaption>{}, with {} of memory bandwidth.</figcaption></figure><ol>{}</ol></div>"#,
        plot,
        product.to_uppercase(),
        with_unit(10f64.powf(bandwidth), "B/s"),
        legend
    )
}
