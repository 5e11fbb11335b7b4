//! Finds the smallest change of one parameter that mends a broken rule.

use serde::Serialize;
use serde_json::{Value, json};
use wavelift_diagnostic::Finding;

use crate::{
    Algorithm, Choices, Pipeline, Scheduler,
    defaults::Context,
    rules::{self, Violation},
};

pub(crate) fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("the builder's types have only strings as keys")
}

/// Every value that is not an object, with its JSON pointer; with `in_arrays`, arrays are opened too.
pub(crate) fn leaves(value: &impl Serialize, in_arrays: bool) -> Vec<(String, Value)> {
    let (mut pending, mut found) = (vec![(String::new(), to_json(value))], Vec::new());
    while let Some((pointer, value)) = pending.pop() {
        match value {
            Value::Object(fields) => {
                let fields = fields.into_iter().rev();
                pending.extend(fields.map(|(key, value)| (format!("{pointer}/{key}"), value)));
            }
            Value::Array(items) if in_arrays => {
                let items = items.into_iter().enumerate().rev();
                pending.extend(items.map(|(index, value)| (format!("{pointer}/{index}"), value)));
            }
            leaf => found.push((pointer, leaf)),
        }
    }
    found
}

/// A parameter's name for people: `/tile/2` is `tile.k`.
pub(crate) fn label(pointer: &str) -> String {
    let name = pointer[1..].replace('/', ".");
    let Some((array, index @ ("0" | "1" | "2"))) = name.rsplit_once('.') else {
        return name;
    };
    let parts = match array {
        "a.cluster" => ["k0", "m", "k1"],
        "b.cluster" => ["k0", "n", "k1"],
        _ => ["m", "n", "k"],
    };
    format!("{array}.{}", parts[usize::from(index.as_bytes()[0] - b'0')])
}

/// Other values for a parameter, each with its distance from `current`.
fn alternatives(context: Context, knob: &str, current: &Value) -> Vec<(f64, Value)> {
    let ratio = |a: &Value, b: &Value| {
        let [a, b] = [a, b].map(|number| number.as_f64().unwrap_or_default().max(0.5));
        (a / b).ln().abs()
    };
    let values: Vec<Value> = match knob {
        "/scheduler" => vec![json!(Scheduler::Intrawave)],
        "/pipeline" => vec![json!(Pipeline::V3), json!(Pipeline::V1)],
        "/instruction" => {
            let sizes = [[32, 32], [16, 16], [8, context.lanes() / 2]];
            sizes.map(|size| json!(size)).to_vec()
        }
        _ if current.is_array() => {
            let orders = [
                [1, 0, 2],
                [0, 1, 2],
                [0, 2, 1],
                [1, 2, 0],
                [2, 0, 1],
                [2, 1, 0],
            ];
            orders.map(|order| json!(order)).to_vec()
        }
        _ => {
            let small = (0..=8)
                .chain((12..32).step_by(4))
                .chain((32..256).step_by(16));
            small
                .chain((256..=1024).step_by(64))
                .map(Value::from)
                .collect()
        }
    };
    let distance = |value: &Value| match (value, current) {
        (Value::Array(new), Value::Array(old)) => {
            new.iter().zip(old).map(|(a, b)| ratio(a, b)).sum()
        }
        (Value::Number(_), _) => ratio(value, current),
        _ => 0.0,
    };
    values
        .into_iter()
        .map(|value| (distance(&value), value))
        .collect()
}

/// The finding for `broken`. Its remedy is the change that leaves the fewest rules broken; among
/// those, of a parameter that was chosen and not derived; and among those, the smallest.
pub(crate) fn finding(
    context: Context,
    choices: &Choices,
    algorithm: Option<&Algorithm>,
    broken: &Violation,
) -> Finding {
    let (chosen, complete) = (to_json(choices), algorithm.map(to_json));
    let mut best: Option<((usize, bool, f64), &str, Value)> = None;
    for knob in &broken.knobs {
        let mut base = chosen.clone();
        let whole = knob
            .trim_end_matches(['0', '1', '2'])
            .strip_suffix('/')
            .unwrap_or(knob);
        let Some(slot) = base.pointer_mut(whole) else {
            continue;
        };
        let is_derived = slot.is_null();
        if let Some(value) = complete
            .as_ref()
            .and_then(|complete| complete.pointer(whole))
        {
            *slot = value.clone();
        }
        let current = base.pointer(knob).cloned().unwrap_or_default();
        for (distance, value) in alternatives(context, knob, &current) {
            if best
                .as_ref()
                .is_some_and(|(rank, ..)| *rank <= (0, is_derived, distance))
            {
                continue;
            }
            let mut changed = base.clone();
            if let Some(slot) = changed.pointer_mut(knob) {
                *slot = value.clone();
            }
            let Ok(changed) = serde_json::from_value(changed) else {
                continue;
            };
            let (_, left) = rules::apply(context, &changed);
            if left.iter().any(|other| other.knobs.contains(knob)) {
                continue;
            }
            let rank = (left.len(), is_derived, distance);
            if best.as_ref().is_none_or(|(best, ..)| rank < *best) {
                best = Some((rank, knob, value));
            }
        }
    }
    let remedy = match best {
        Some(((0, ..), knob, value)) => {
            format!("the nearest valid choice is {} = {value}", label(knob))
        }
        Some((_, knob, value)) => format!(
            "the nearest choice that meets this rule is {} = {value}",
            label(knob)
        ),
        None => {
            let names: Vec<_> = broken.knobs.iter().map(|knob| label(knob)).collect();
            format!(
                "no single change meets this rule; change several of {}, or leave them out",
                names.join(", ")
            )
        }
    };
    broken.code.finding(&broken.cause, remedy)
}
