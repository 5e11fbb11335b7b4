//! Reflection: a spec as a line, a tree or JSON, and the difference between two.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

use crate::{
    Algorithm, Instance, Problem, Signature, Spec, Support,
    kernel::admit,
    nearest::{label, leaves},
    rules,
};

/// Everything that a spec says or implies. It prints as a tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The spec's name.
    pub name: String,
    /// The signature in a line.
    pub summary: String,
    /// What is computed.
    pub signature: Signature,
    /// The spec's sizes.
    pub problem: Option<Problem>,
    /// The instance string that it was read from.
    pub instance: Option<String>,
    /// What each target does with the signature's type.
    pub support: std::collections::BTreeMap<Target, Support>,
    /// The targets that were asked for.
    pub targets: Vec<TargetDescription>,
}

/// A spec on one target.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TargetDescription {
    /// The target.
    pub target: Target,
    /// Whether a kernel can be built.
    pub valid: bool,
    /// The completed algorithm, even if it breaks a rule.
    pub algorithm: Option<Algorithm>,
    /// The LDS that a valid kernel takes.
    pub lds_bytes: Option<u32>,
    /// A valid kernel's instance string, if it has one.
    pub instance: Option<String>,
    /// Broken rules, or parameters that have no effect.
    pub findings: Vec<Finding>,
}

/// A parameter on which two specs disagree. A value is null where a spec has none.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `algorithm.a.global_width`.
    pub parameter: String,
    /// In the first spec.
    pub left: Value,
    /// In the second.
    pub right: Value,
}

impl Spec {
    fn algorithm(&self, target: Target) -> Option<Algorithm> {
        let (context, choices) = (self.context(target), self.choices_for(target));
        admit(context, choices).ok()?;
        rules::apply(context, choices).0
    }

    /// Describes the spec, with its algorithm and findings on each of `targets`.
    pub fn describe(&self, targets: &[Target]) -> Description {
        let on_target = |&target: &Target| {
            let kernel = self.kernel(target);
            let valid = kernel.as_ref().ok();
            TargetDescription {
                target,
                valid: valid.is_some(),
                algorithm: self.algorithm(target),
                lds_bytes: valid.map(|kernel| kernel.lds_bytes()),
                instance: valid
                    .and_then(Instance::of)
                    .map(|instance| instance.to_string()),
                findings: kernel.map_or_else(|refusal| refusal.to_vec(), |kernel| kernel.notes),
            }
        };
        Description {
            name: self.name.clone(),
            summary: self.signature.to_string(),
            signature: self.signature.clone(),
            problem: self.problem.clone(),
            instance: self.instance().map(Instance::to_string),
            support: Target::ALL
                .map(|target| (target, self.signature.types[0].support(target)))
                .into(),
            targets: targets.iter().map(on_target).collect(),
        }
    }

    /// Where this spec on `targets[0]` differs from `other` on `targets[1]`, once both are completed.
    pub fn differences(&self, other: &Self, targets: [Target; 2]) -> Vec<Difference> {
        let both_are_strings = self.instance().and(other.instance()).is_some();
        let both_have_sizes = self.problem.is_some() && other.problem.is_some();
        let [left, right] = [(self, targets[0]), (other, targets[1])].map(|(spec, target)| {
            let parts = [
                json!({"target": target}),
                json!({"signature": spec.signature}),
                json!({"algorithm": spec.algorithm(target)}),
                json!({"instance": spec.instance().filter(|_| both_are_strings).map(|instance| &instance.meaning.unused)}),
                json!({"problem": spec.problem.as_ref().filter(|_| both_have_sizes)}),
            ];
            parts.iter().flat_map(|part| leaves(part, false)).collect::<Vec<_>>()
        });
        let find = |side: &[(String, Value)], key: &str| {
            side.iter()
                .find(|(each, _)| each == key)
                .map(|(_, value)| value.clone())
        };
        let only_right = right.iter().filter(|(key, _)| find(&left, key).is_none());
        let pair = |(key, _): &(String, Value)| Difference {
            parameter: label(key),
            left: find(&left, key).unwrap_or_default(),
            right: find(&right, key).unwrap_or_default(),
        };
        left.iter()
            .chain(only_right)
            .map(pair)
            .filter(|pair| pair.left != pair.right)
            .collect()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = [&self.left, &self.right]
            .map(|value| value.to_string().replace('"', "").replace(',', ", "));
        write!(f, "{}: {left} -> {right}", self.parameter)
    }
}

struct Node(String, Vec<Node>);

fn leaf(name: &str, value: impl fmt::Display) -> Node {
    Node(format!("{name}: {value}"), Vec::new())
}

fn by(sizes: &[u32]) -> String {
    sizes
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(" x ")
}

impl Node {
    fn write_children(&self, f: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        for (index, child) in self.1.iter().enumerate() {
            let (branch, below) = if index + 1 == self.1.len() {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            writeln!(f, "{indent}{branch}{}", child.0)?;
            child.write_children(f, &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}

impl Description {
    /// The signature and each target's algorithm, in one line.
    pub fn line(&self) -> String {
        let on_target = |each: &TargetDescription| match &each.algorithm {
            Some(algorithm) if each.valid => format!("{}: {algorithm}", each.target),
            _ => format!("{}: refused", each.target),
        };
        let parts: Vec<_> = [self.summary.clone()]
            .into_iter()
            .chain(self.targets.iter().map(on_target))
            .collect();
        parts.join("; ")
    }

    fn signature_node(&self) -> Node {
        let signature = &self.signature;
        let ([a, b], names) = (signature.types, signature.tensor_names());
        let tensors = signature
            .roles()
            .into_iter()
            .zip([a.stored(), b.stored(), signature.result]);
        let mut nodes: Vec<_> = tensors
            .map(|(tensor, stored)| {
                leaf(
                    names[tensor],
                    format!("{stored}, {}", signature.layouts[tensor]),
                )
            })
            .collect();
        nodes[2].0 += " (the result)";
        nodes.push(leaf(
            "multiplied as",
            if a == b {
                a.to_string()
            } else {
                format!("{a} x {b}")
            },
        ));
        nodes.push(leaf("summed as", a.accumulator()));
        nodes.push(leaf("fused operation", signature.fused));
        if let extras @ [_, ..] = signature.fused.extras() {
            nodes.push(leaf(
                &extras.join(", "),
                format!("{}, {}", signature.result, signature.extra_layout),
            ));
        }
        Node("signature".to_owned(), nodes)
    }
}

impl TargetDescription {
    fn node(&self) -> Node {
        let mut nodes = self
            .algorithm
            .as_ref()
            .map(algorithm_nodes)
            .unwrap_or_default();
        nodes.extend(
            self.lds_bytes
                .map(|bytes| leaf("LDS", format!("{bytes} bytes"))),
        );
        nodes.extend(self.findings.iter().map(|finding| {
            let remedy = finding.is_error().then(|| leaf("remedy", &finding.remedy));
            Node(
                format!("{}[{}]: {}", finding.severity, finding.code, finding.cause),
                remedy.into_iter().collect(),
            )
        }));
        let state = if self.valid { "" } else { " (refused)" };
        Node(format!("algorithm on {}{state}", self.target), nodes)
    }
}

fn algorithm_nodes(algorithm: &Algorithm) -> Vec<Node> {
    let [m, n] = algorithm.instruction;
    let mut nodes = vec![
        leaf(
            "block",
            format!(
                "{} threads, {} waves",
                algorithm.block,
                by(&algorithm.waves())
            ),
        ),
        leaf("tile", by(&algorithm.tile)),
        leaf(
            "instruction",
            format!(
                "{} {}",
                algorithm.unit,
                by(&[m, n, algorithm.instruction_k])
            ),
        ),
        leaf("repeats", by(&algorithm.repeats)),
        leaf(
            "pipeline",
            format!(
                "{}, {}, {} in flight",
                algorithm.pipeline,
                algorithm.scheduler,
                algorithm.stages()
            ),
        ),
        leaf("specialization", algorithm.specialization),
    ];
    for (side, transfer, rows) in algorithm.operands() {
        let tile = by(&[algorithm.tile[2] / transfer.k1, rows, transfer.k1]);
        nodes.push(Node(
            format!("transfer of {}", side.to_uppercase()),
            vec![
                leaf("tile", format!("{tile} (k0, rows, k1)")),
                leaf(
                    "cluster",
                    format!(
                        "{}, order {:?}",
                        by(&transfer.cluster),
                        transfer.cluster_order
                    ),
                ),
                leaf(
                    "loads",
                    format!(
                        "width {} along dimension {}, order {:?}",
                        transfer.global_width, transfer.vector_dim, transfer.access_order
                    ),
                ),
                leaf(
                    "LDS",
                    format!(
                        "width {}, {}, padding {}",
                        transfer.lds_width, transfer.lds_layout, transfer.lds_padding
                    ),
                ),
            ],
        ));
    }
    let output = &algorithm.output;
    let parts = vec![
        leaf("shuffle", by(&output.shuffle)),
        leaf("cluster", by(&output.cluster)),
        leaf("stores", format!("width {}", output.width)),
    ];
    nodes.push(Node("output".to_owned(), parts));
    nodes
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut nodes = vec![self.signature_node()];
        nodes.extend(self.problem.iter().map(|problem| leaf("problem", problem)));
        let support = self
            .support
            .iter()
            .map(|(target, support)| leaf(target.name(), support));
        nodes.push(Node(
            format!("{} on each target", self.signature.types[0]),
            support.collect(),
        ));
        nodes.extend(self.targets.iter().map(TargetDescription::node));
        writeln!(f, "{}: {}", self.name, self.summary)?;
        Node(String::new(), nodes).write_children(f, "")
    }
}
