//! The TOML form of a spec.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use wavelift_arch::Target;

use crate::{
    Choices, DataType, Error, Fused, Kernel, Operation, Pipeline, Problem, Result, Signature, Spec,
    Window, nearest::to_json,
};

const VERSION: i64 = 1;
const REMEDY: &str = "see docs/kernels.md, or start from a file in examples/kernels";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    name: Option<String>,
    signature: SignatureTable,
    #[serde(default)]
    algorithm: Choices,
    #[serde(default)]
    target: BTreeMap<Target, Choices>,
    problem: Option<ProblemTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignatureTable {
    operation: Operation,
    dimensions: Option<usize>,
    r#type: DataType,
    b_type: Option<DataType>,
    result_type: Option<DataType>,
    layouts: Option<[String; 3]>,
    fused: Option<Fused>,
    extra_layout: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProblemTable {
    m: Option<u32>,
    n: Option<u32>,
    k: Option<u32>,
    batch: Option<u32>,
    groups: Option<u32>,
    channels: Option<u32>,
    filters: Option<u32>,
    image: Option<Vec<u32>>,
    filter: Option<Vec<u32>>,
    stride: Option<Vec<u32>>,
    dilation: Option<Vec<u32>>,
    padding: Option<Vec<u32>>,
    padding_after: Option<Vec<u32>>,
}

pub(super) fn parse(name: &str, text: &str) -> Result<Spec> {
    let malformed = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map_or(1, |before| before.matches('\n').count() + 1);
        Error::input(format!("line {line}: {}", error.message()), REMEDY)
    };
    // The version comes first, because a later one may have keys that this one refuses.
    let table: toml::Table = toml::from_str(text).map_err(malformed)?;
    if let Some(version) = table
        .get("version")
        .and_then(toml::Value::as_integer)
        .filter(|&v| v != VERSION)
    {
        return Err(Error::input(
            format!("the spec has version {version}, and this Wavelift reads version {VERSION}"),
            "upgrade Wavelift",
        ));
    }
    let file: File = toml::from_str(text).map_err(malformed)?;
    // Fixed-size arrays are read without a look at what follows them.
    for (key, value) in &table {
        refuse_long_arrays(key, value)?;
    }
    let mut spec = Spec::new(file.name.as_deref().unwrap_or(name), file.signature.read()?);
    spec.choices = file.algorithm;
    spec.target_choices = file.target;
    spec.problem = file
        .problem
        .map(|table| table.read(&spec.signature))
        .transpose()?;
    Ok(spec)
}

pub(super) fn parse_problem(keys: &str, signature: &Signature) -> Result<Problem> {
    let inline = format!("{{{keys}}}");
    let table = toml::de::ValueDeserializer::parse(&inline).and_then(ProblemTable::deserialize);
    let remedy = "write it like `m=64, n=64, k=256` or `channels=64, filters=64, image=[56,56], filter=[3,3]`";
    table
        .map_err(|error| {
            Error::input(format!("the problem `{keys}`: {}", error.message()), remedy)
        })?
        .read(signature)
}

fn refuse_long_arrays(path: &str, value: &toml::Value) -> Result<()> {
    let pairs = [".instruction", ".repeats", ".shuffle", ".output.cluster"];
    let most = if pairs.iter().any(|key| path.ends_with(key)) {
        2
    } else {
        3
    };
    match value {
        toml::Value::Table(table) => table
            .iter()
            .try_for_each(|(key, value)| refuse_long_arrays(&format!("{path}.{key}"), value)),
        toml::Value::Array(items) if items.len() > most => Err(Error::input(
            format!("{path} has {} items, and takes {most}", items.len()),
            REMEDY,
        )),
        _ => Ok(()),
    }
}

impl SignatureTable {
    fn read(self) -> Result<Signature> {
        let is_gemm = self.operation == Operation::Gemm;
        if is_gemm == self.dimensions.is_some() {
            return Err(Error::input(
                "signature.dimensions is needed for a convolution, and only there",
                if is_gemm {
                    "leave it out"
                } else {
                    "set it to 1, 2 or 3"
                },
            ));
        }
        let mut signature =
            Signature::new(self.operation, self.dimensions.unwrap_or(0), self.r#type);
        signature.types[1] = self.b_type.unwrap_or(self.r#type);
        signature.result = self.result_type.unwrap_or(signature.result);
        signature.layouts = self.layouts.unwrap_or(signature.layouts);
        signature.fused = self.fused.unwrap_or(signature.fused);
        if self.extra_layout.is_some() && signature.fused.extras().is_empty() {
            return Err(Error::input(
                format!(
                    "signature.extra_layout is set, but fused = \"{}\" reads no extra input",
                    signature.fused
                ),
                "leave it out",
            ));
        }
        signature.extra_layout = self.extra_layout.unwrap_or(signature.extra_layout);
        Ok(signature)
    }
}

impl ProblemTable {
    fn read(self, signature: &Signature) -> Result<Problem> {
        let is_gemm = signature.operation == Operation::Gemm;
        let remedy = match is_gemm {
            true => "give m, n and k, and perhaps batch",
            false => {
                "give channels, filters, image and filter, and perhaps groups, batch, stride, dilation, padding and padding_after"
            }
        };
        let bad = |cause: String| Error::input(cause, remedy);
        let lists = [
            &self.image,
            &self.filter,
            &self.stride,
            &self.dilation,
            &self.padding,
            &self.padding_after,
        ];
        let has_convolution = lists.iter().any(|list| list.is_some())
            || self.groups.or(self.channels).or(self.filters).is_some();
        if if is_gemm {
            has_convolution
        } else {
            self.m.or(self.n).or(self.k).is_some()
        } {
            return Err(bad(format!(
                "the problem has keys that are not a {}'s",
                signature.title()
            )));
        }
        let size = |name: &str, value: Option<u32>| match value {
            Some(value @ 1..=0x7fff_ffff) => Ok(value),
            Some(value) => Err(bad(format!(
                "problem.{name} = {value} is not between 1 and 2^31 - 1"
            ))),
            None => Err(bad(format!("problem.{name} is missing"))),
        };
        let batch = size("batch", self.batch.or(Some(1)))?;
        let problem = if is_gemm {
            Problem {
                groups: batch,
                ..Problem::gemm(size("m", self.m)?, size("n", self.n)?, size("k", self.k)?)
            }
        } else {
            let rank = signature.dimensions.min(3);
            let item = |name: &str, list: &Option<Vec<u32>>, d: usize| match list {
                Some(list) if list.len() != rank => Err(bad(format!(
                    "problem.{name} has {} sizes for {rank} dimensions",
                    list.len()
                ))),
                list => Ok(list.as_ref().map(|list| list[d])),
            };
            let window = |d| {
                let before = item("padding", &self.padding, d)?.unwrap_or(0);
                let window = Window {
                    image: size("image", item("image", &self.image, d)?)?,
                    filter: size("filter", item("filter", &self.filter, d)?)?,
                    stride: size("stride", item("stride", &self.stride, d)?.or(Some(1)))?,
                    dilation: size("dilation", item("dilation", &self.dilation, d)?.or(Some(1)))?,
                    padding: [
                        before,
                        item("padding_after", &self.padding_after, d)?.unwrap_or(before),
                    ],
                };
                match window.output() {
                    0 => Err(Error::input(
                        "the problem's dilated filter is larger than its padded image",
                        "pad it more",
                    )),
                    _ => Ok(window),
                }
            };
            Problem {
                groups: size("groups", self.groups.or(Some(1)))?,
                batch,
                channels: size("channels", self.channels)?,
                filters: size("filters", self.filters)?,
                windows: (0..rank).map(window).collect::<Result<_>>()?,
            }
        };
        let types = [signature.types[0], signature.types[1], signature.result];
        for (tensor, data_type) in signature.roles().into_iter().zip(types) {
            if problem
                .elements(tensor)
                .saturating_mul(data_type.bytes().into())
                > 1 << 31
            {
                let name = signature.tensor_names()[tensor];
                return Err(Error::input(
                    format!("the problem's {name} tensor is over 2 GiB"),
                    "split it along the batch",
                ));
            }
        }
        Ok(problem)
    }
}

pub(super) fn print(spec: &Spec, kernels: &[Kernel]) -> String {
    let signature = &spec.signature;
    let is_gemm = signature.operation == Operation::Gemm;
    let [a, b] = signature.types;
    let mut text = format!("version = {VERSION}\nname = {}\n", json!(spec.name));
    let table = json!({
        "operation": signature.operation,
        "dimensions": (!is_gemm).then_some(signature.dimensions),
        "type": a,
        "b_type": (a != b).then_some(b),
        "result_type": signature.result,
        "layouts": signature.layouts,
        "fused": signature.fused,
        "extra_layout": (!signature.fused.extras().is_empty()).then_some(&signature.extra_layout),
    });
    print_table(&mut text, "signature", &table);
    if let Some(p) = &spec.problem {
        let list = |each: fn(&Window) -> u32| p.windows.iter().map(each).collect::<Vec<_>>();
        let table = match is_gemm {
            true => json!({"m": p.batch, "n": p.filters, "k": p.channels, "batch": p.groups}),
            false => json!({
                "groups": p.groups, "batch": p.batch, "channels": p.channels, "filters": p.filters,
                "image": list(|w| w.image), "filter": list(|w| w.filter),
                "stride": list(|w| w.stride), "dilation": list(|w| w.dilation),
                "padding": list(|w| w.padding[0]), "padding_after": list(|w| w.padding[1]),
            }),
        };
        print_table(&mut text, "problem", &table);
    }
    for kernel in kernels {
        let mut table = to_json(kernel.algorithm());
        if kernel.algorithm().pipeline != Pipeline::V2 {
            table["prefetch"] = Value::Null;
        }
        print_table(&mut text, &format!("target.{}", kernel.target()), &table);
    }
    text
}

/// JSON's strings, numbers and arrays are TOML's too.
fn print_table(text: &mut String, path: &str, table: &Value) {
    *text += &format!("\n[{path}]\n");
    let fields = table.as_object().into_iter().flatten();
    for (key, value) in fields
        .clone()
        .filter(|(_, value)| !value.is_object() && !value.is_null())
    {
        *text += &format!("{key} = {}\n", value.to_string().replace(',', ", "));
    }
    for (key, value) in fields.filter(|(_, value)| value.is_object()) {
        print_table(text, &format!("{path}.{key}"), value);
    }
}
