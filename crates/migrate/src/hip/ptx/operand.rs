//! PTX's types and operands in C++.

use super::instruction::Translator;

pub fn cpp_type(ptx: &str) -> Option<&'static str> {
    Some(match ptx {
        "pred" => "bool",
        "u8" | "b8" => "uint8_t",
        "u16" | "b16" => "uint16_t",
        "u32" | "b32" => "uint32_t",
        "u64" | "b64" => "uint64_t",
        "s8" => "int8_t",
        "s16" => "int16_t",
        "s32" => "int32_t",
        "s64" => "int64_t",
        "f16" => "_Float16",
        "bf16" => "__bf16",
        "f32" => "float",
        "f64" => "double",
        _ => return None,
    })
}

pub fn is_float(cpp_type: &str) -> bool {
    !cpp_type.contains("int") && cpp_type != "bool"
}

/// The name in C++ of a register that the PTX declares.
pub fn register_name(ptx: &str) -> String {
    format!("ptx_{}", ptx.replace(['%', '$'], "r_"))
}

/// Cuts at the commas that are outside braces.
pub fn split(operands: &str) -> Vec<&str> {
    let mut in_braces = false;
    let parts = operands.split(|character| {
        in_braces = (in_braces || character == '{') && character != '}';
        character == ',' && !in_braces
    });
    parts
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect()
}

/// The elements of `{a, b}`, or the operand by itself.
pub fn elements(operand: &str) -> Vec<&str> {
    split(operand.trim_start_matches('{').trim_end_matches('}'))
}

fn special_register(name: &str) -> Option<String> {
    let (base, axis) = name.split_once('.').unwrap_or((name, ""));
    let vector = |cpp| matches!(axis, "x" | "y" | "z").then(|| format!("uint32_t({cpp}.{axis})"));
    let scalar = match base {
        "%tid" => return vector("threadIdx"),
        "%ntid" => return vector("blockDim"),
        "%ctaid" => return vector("blockIdx"),
        "%nctaid" => return vector("gridDim"),
        "%laneid" => "wavelift::lane()",
        "%warpid" => "((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32",
        "%lanemask_eq" => "1u << wavelift::lane()",
        "%lanemask_lt" => "(1u << wavelift::lane()) - 1",
        "%lanemask_le" => "(2u << wavelift::lane()) - 1",
        "%lanemask_gt" => "~1u << wavelift::lane()",
        "%lanemask_ge" => "~0u << wavelift::lane()",
        "%clock" | "%clock64" => "clock64()",
        "%globaltimer" => "wavelift::ptx::nanoseconds()",
        "WARP_SZ" => "32",
        _ => return None,
    };
    Some(scalar.to_owned())
}

fn literal(text: &str) -> Option<String> {
    let is_number = text
        .trim_start_matches('-')
        .starts_with(|first: char| first.is_ascii_digit())
        && text
            .chars()
            .all(|part| part.is_ascii_alphanumeric() || "-+.".contains(part));
    is_number.then(|| match text.split_at_checked(2) {
        // The bits of a float or a double.
        Some(("0f" | "0F", bits)) => format!("0x{bits}u"),
        Some(("0d" | "0D", bits)) => format!("0x{bits}ull"),
        _ => text.to_owned(),
    })
}

impl Translator {
    pub(super) fn operand(&mut self, text: &str) -> Result<String, String> {
        if let Some(predicate) = text.strip_prefix('!') {
            return Ok(format!("!{}.value", self.operand(predicate)?));
        }
        let number = text
            .strip_prefix('%')
            .and_then(|digits| digits.parse::<usize>().ok());
        if let Some((expression, uses)) = number.and_then(|number| self.operands.get_mut(number)) {
            *uses += 1;
            return Ok(expression.clone());
        }
        let declared = self.registers.contains(text).then(|| register_name(text));
        let found = declared
            .or_else(|| special_register(text))
            .or_else(|| literal(text));
        found.ok_or_else(|| format!("the operand `{text}`"))
    }

    pub(super) fn list(&mut self, operands: &[&str]) -> Result<String, String> {
        let operands: Result<Vec<_>, _> = operands.iter().map(|text| self.operand(text)).collect();
        Ok(operands?.join(", "))
    }

    /// `_` discards a result.
    pub(super) fn assign(&mut self, destination: &str, value: &str) -> Result<String, String> {
        if destination == "_" {
            return Ok(format!("(void){value}"));
        }
        Ok(format!("{} = {value}", self.operand(destination)?))
    }
}
