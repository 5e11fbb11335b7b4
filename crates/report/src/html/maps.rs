//! Pictures of one instruction: where its lanes fall among the LDS banks, and which lanes they read.

use std::collections::BTreeMap;

use wavelift_analyze::{BankMap, LaneMap};

use super::markup::{Markup, count, each, prose};

const WIDTH: f64 = 900.0;
/// A taller pile is cut, and says how much is missing.
const TALLEST_PILE: usize = 8;
const CELL_HEIGHT: f64 = 17.0;

/// The worst phase. A bank serves one word in a cycle, so each cell of a pile is one cycle.
pub(super) fn banks(map: &BankMap) -> Option<Markup> {
    let phase = map.phases.iter().rev().max_by_key(|phase| phase.cycles)?;
    let banks = map.banks.clamp(1, 128);
    // By bank, then by word: the first lane that asks for it.
    let mut piles = BTreeMap::<u32, BTreeMap<u32, u32>>::new();
    for lane in &phase.lanes {
        for word in 0..map.bytes_per_lane.div_ceil(4).min(banks) {
            let pile = piles.entry((lane.bank % banks + word) % banks).or_default();
            pile.entry(lane.address / 4 + word).or_insert(lane.lane);
        }
    }
    let tallest = piles.values().map(BTreeMap::len).max()?;
    let (step, floor) = (
        WIDTH / f64::from(banks),
        tallest.min(TALLEST_PILE + 1) as f64 * CELL_HEIGHT + 2.0,
    );
    let cell = |class: &str, bank: u32, level: usize, label: String| {
        let (x, y) = (
            f64::from(bank) * step,
            floor - (level + 1) as f64 * CELL_HEIGHT,
        );
        html!(
            r#"<g class="cell {}"><rect x="{}" y="{}" width="{}" height="{}" rx="3"/><text x="{}" y="{}">{}</text></g>"#,
            class,
            x + 1.0,
            y,
            step - 2.0,
            CELL_HEIGHT - 2.0,
            x + step / 2.0,
            y + 11.0,
            label
        )
    };
    let cells = each(0..banks, |bank| {
        let Some(pile) = piles.get(&bank) else {
            return cell("idle", bank, 0, String::new());
        };
        let class = if pile.len() > 1 { "bad" } else { "good" };
        each(
            pile.values().enumerate().take(TALLEST_PILE + 1),
            |(level, lane)| match level {
                TALLEST_PILE if pile.len() > level + 1 => {
                    cell("rest", bank, level, format!("+{}", pile.len() - level))
                }
                _ => cell(class, bank, level, lane.to_string()),
            },
        )
    });
    let labels = each(0..banks, |bank| {
        html!(
            r#"<text class="index" x="{}" y="{}">{}</text>"#,
            (f64::from(bank) + 0.5) * step,
            floor + 12.0,
            bank
        )
    });
    let caption = format!(
        "Lanes by LDS bank, for `{}`. Lanes in one column wait for each other: this phase, the worst of {}, takes {}.{}",
        map.instruction,
        map.phases.len(),
        count(phase.cycles as usize, "cycle"),
        if map.is_estimate {
            " AMD has not published these phases, so they are estimated."
        } else {
            ""
        }
    );
    Some(figure(floor + 18.0, html!("{}{}", cells, labels), &caption))
}

pub(super) fn lanes(map: &LaneMap) -> Markup {
    const ROWS: [f64; 2] = [1.0, 91.0];
    let step = WIDTH / map.sources.len().max(1) as f64;
    let middle = |lane: usize| (lane as f64 + 0.5) * step;
    let drawing = each(map.sources.iter().enumerate(), |(lane, source)| {
        let cells = each(ROWS, |y| {
            html!(
                r#"<g class="cell {}"><rect x="{}" y="{}" width="{}" height="16" rx="3"/><text x="{}" y="{}">{}</text></g>"#,
                match source {
                    None => "idle",
                    Some(_) if lane / 16 % 2 == 0 => "info",
                    Some(_) => "plain",
                },
                lane as f64 * step + 0.5,
                y,
                step - 1.0,
                middle(lane),
                y + 11.5,
                lane
            )
        });
        let wire = source.map(|source| {
            let class = if usize::from(source) < lane {
                "wire"
            } else {
                "wire back"
            };
            html!(
                r#"<path class="{0}" d="M{1} 17C{1} 54 {2} 54 {2} 91"/>"#,
                class,
                middle(source.into()),
                middle(lane)
            )
        });
        html!("{}{}", wire, cells)
    });
    let caption = format!(
        "Each lane below reads the lane above it that it is joined to, in `{}`. Colours mark rows of 16 lanes.",
        map.instruction,
    );
    figure(108.0, drawing, &caption)
}

fn figure(height: f64, drawing: Markup, caption: &str) -> Markup {
    html!(
        r#"<figure class="map"><div class="scroll"><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg></div><figcaption>{}</figcaption></figure>"#,
        WIDTH,
        height,
        caption,
        drawing,
        prose(caption)
    )
}
